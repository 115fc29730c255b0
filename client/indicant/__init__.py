"""Diagnostic evidence without assuming independence. Start with `connect`.

The names of `indicant.api` load at first use, so that a command imports only what it needs.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from indicant.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        """`from indicant import diagnosis` asks here first, and must not load the rest."""
        if not find_spec(f"indicant.{name}") and name in (*__dir__(), "__all__"):
            return getattr(import_module("indicant.api"), name)
        raise AttributeError(f"module 'indicant' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return import_module("indicant.api").__all__
