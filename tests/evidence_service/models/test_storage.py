import json
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pytest
from google.protobuf import json_format

from indicant.errors import InputError
from indicant_api.evidence.v1 import models_pb2 as m
from tests.evidence_service.models.calls import BILIARY, EMBEDDED, FULL, LEARNED, NONE, fit, score

STORED = Path(__file__).with_name("format-1")
"""Models of the biliary records as they were first written. They must never be written again."""


def stored(name):
    return json.loads((STORED / f"{name}.json").read_text())


def describe(content, services=EMBEDDED):
    request = m.DescribeRequest(model=json_format.ParseDict(content, m.Model()))
    return services.call(request, m.DescribeResponse).summary


def test_a_stored_tree_keeps_its_meaning(services):
    assert describe(stored("full"), services).diagnosability.mean == pytest.approx(3.110974, abs=1e-6)  # the paper's


def test_a_stored_learned_model_keeps_its_meaning():
    """Worked from the file by the formulas of docs/models.md."""
    first, second = np.log((48 / 54) / (12 / 50)), np.log((30 / 47) / (5 / 50))
    in_context = np.log(((28 + 10 * 30 / 47) / 50) / ((2 + 10 * 5 / 50) / 21))
    weight = 0.7796 * first + 0.7085 * second + 0.2167 * (in_context - second)
    scores = score([json_format.ParseDict(stored("learned"), m.Model())], [[1, 0], [1, 1]])
    assert scores.weight == pytest.approx([weight, second])


@pytest.mark.parametrize("dependence", [FULL, NONE, LEARNED])
def test_a_model_read_back_from_json_says_what_the_fit_said(dependence):
    reply = fit(**BILIARY, dependence=dependence)
    assert describe(json_format.MessageToDict(reply.model)) == reply.summary


SECOND = "contrast", "factors", 1


@pytest.mark.parametrize(
    ("name", "path", "value", "message"),
    [
        ("full", ["format_version"], 2, "reads models of format 1, not 2"),
        ("full", ["dependence"], 0, "model.dependence"),
        ("full", ["dependence"], NONE, "must be empty in an independent model"),
        ("full", ["prior"], "NaN", "model.prior"),
        ("full", ["questions", 0, "answers"], ["positive", "positive"], "an earlier answer"),
        ("full", ["questions", 0, "cuts"], [2, 1], "rising cut"),
        ("full", ["questions", 0, "cuts"], ["Infinity"], "finite"),
        ("full", ["contrast", "healthy"], 0, "both diseased and healthy"),
        ("full", ["contrast", "healthy"], 47, "more patients than the model"),
        ("full", ["contrast", "misfit"], 1, "no meaning"),
        ("full", ["diseases"], [{}], "at least two"),
        ("full", [*SECOND, "question"], "Test1", "each question once"),
        ("full", [*SECOND, "contexts"], [], "all the earlier questions"),
        ("full", [*SECOND, "margin", "given"], ["Test1"], "must be empty"),
        ("full", [*SECOND, "margin", "healthy"], [4], "2 counts"),
        ("full", [*SECOND, "contexts", 0, "healthy"], [3, 9, 2, 35], "more patients than its margin"),
        ("full", [*SECOND, "contexts", 0, "healthy"], [4, 9, 0, 35], "more patients than its context"),
        ("learned", [*SECOND, "shrinkage"], -1, "from 0 to 2"),
        ("learned", [*SECOND, "context_shrinkage"], None, "from 0 to 2"),
        ("learned", ["contrast", "misfit"], "NaN", "misfit"),
        ("learned", [*SECOND, "contexts", 0, "given"], ["Test2"], "another earlier question"),
    ],
)
def test_a_damaged_model_is_refused(name, path, value, message):
    content = stored(name)
    reduce(getitem, path[:-1], content)[path[-1]] = value
    with pytest.raises(InputError, match=message):
        describe(content)
