"""Comparing results as far as bounds are accurate. Their last digits depend on what the solver solved before."""

import re

import pytest


def assert_agree(found, expected, accuracy=1e-9):
    found, expected = leaves(found), leaves(expected)
    places = found.keys() | expected.keys()
    found, expected = ({place: side.get(place, 0) for place in places} for side in (found, expected))
    assert found == pytest.approx(expected, abs=accuracy)


def leaves(node, path=""):
    """The values that protobuf would not leave out, with enums as the JSON's words."""
    if isinstance(node, dict | list):
        items = node.items() if isinstance(node, dict) else enumerate(node)
        return {place: leaf for key, inner in items for place, leaf in leaves(inner, f"{path}.{key}").items()}
    enum = isinstance(node, str) and re.fullmatch("(?:DECISION|BASIS)_(.*)", node)
    return {path: enum[1].lower() if enum else node} if node else {}
