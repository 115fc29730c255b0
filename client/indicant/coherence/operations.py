"""The calls to the coherence service."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, get_args

from google.protobuf.message import Message

from indicant.arguments import optional_number
from indicant.coherence.verdicts import Assumption, Bounds, Judgement, Restriction
from indicant.errors import InputError, placed
from indicant.files.text import read_text
from indicant.transport import Services
from indicant.transport.services import Reply
from indicant_api.coherence.v1 import coherence_pb2 as api

if TYPE_CHECKING:
    from indicant.diagnosis import Profile

Model: TypeAlias = "str | os.PathLike[str] | Profile"

METHODS = ("global", "relaxation")


def check(
    services: Services, model: Model, *, explain: bool = False, seconds: float | None = None, gap: float | None = None
) -> Judgement:
    """Whether a model's statements can hold together. If not, which of them conflict, and how to mend them.

    `model` is `.prob` text, the `Path` of a `.prob` file or of a profile, or a loaded profile. `explain` adds the bet
    that a conflict loses. `seconds` and `gap` are as in `bounds`.
    """
    request = api.CheckRequest(model=_text(services, model), explain=bool(explain), search=_search(seconds, gap))
    return Judgement.from_message(_call(services, request, api.CheckResponse).judgement)


def bounds(
    services: Services,
    model: Model,
    ask: str | Iterable[str] = (),
    *,
    explain: bool = False,
    seconds: float | None = None,
    gap: float | None = None,
    method: Literal["global", "relaxation"] = "global",
    without: Assumption | Iterable[Assumption] = (),
    ask_only: bool = False,
) -> Bounds:
    """The least and the greatest value that a model allows for each of its `ask` lines, then for each of `ask`.

    `model` is as in `check`. `explain` adds the statements that hold up each bound, and a witness that attains it.
    `seconds` is the time budget, 30 by default. With comparisons or independence, the search goes on until each bound
    is within `gap` (1e-4) of an attained value, unless `method` is Capotorti's one-shot `"relaxation"`.
    `without` leaves out the model's `"exchangeability"`, `"comparisons"` or `"independence"`, to show what they add.
    `ask_only` answers `ask` and nothing else: it skips the model's own queries and the examination of its limits.
    """
    request = api.BoundsRequest(
        model=_text(services, model),
        ask=[_checked_text(f"ask[{index}]", query) for index, query in enumerate(_several(ask))],
        ask_only=bool(ask_only),
        explain=bool(explain),
        search=_search(seconds, gap),
        method=_choice("method", method, METHODS, "METHOD"),
        without=[_choice("without", kind, get_args(Assumption), "ASSUMPTION") for kind in _several(without)],
    )
    return Bounds.from_response(_call(services, request, api.BoundsResponse))


def restrict(
    services: Services, model: Model, query: str, *, seconds: float | None = None, gap: float | None = None
) -> Restriction:
    """A narrower range for `query`, such as `"P(K | F)"`, that leaves every stated limit within reach.

    It is the intersection of the query's ranges with each limit pinned in turn (Capotorti 2005, section 3.3).
    Adopting it is a judgement, not a consequence of the model. The other arguments are as in `bounds`.
    """
    request = api.RestrictRequest(
        model=_text(services, model), query=_checked_text("query", query), search=_search(seconds, gap)
    )
    return Restriction.from_response(_call(services, request, api.RestrictResponse))


def _call(services: Services, request: Message, reply: type[Reply]) -> Reply:
    with placed(lambda field: field.removeprefix("search.")):
        return services.call(request, reply)


def _text(services: Services, model: Model) -> str:
    if isinstance(model, str):
        if "\n" not in model and model.lower().endswith((".prob", ".toml")):
            raise InputError("model", f"a string is a model's text; to read the file, pass Path({model!r})")
        return _checked_text("model", model)
    if isinstance(model, os.PathLike) and Path(model).suffix.lower() != ".toml":
        return read_text(model)
    from indicant.diagnosis import Profile, export, load_profile

    profile = load_profile(model) if isinstance(model, os.PathLike) else model
    if not isinstance(profile, Profile):
        raise InputError("model", f"must be text, a Path or a profile, but is of type {type(model).__name__}")
    return export(services, profile)


def _checked_text(place: str, text: object) -> str:
    """Undecodable characters, as a shell can pass them, become `?` for the service to point at."""
    if not isinstance(text, str):
        raise InputError(place, f"must be text, but is of type {type(text).__name__}")
    return text.encode(errors="replace").decode()


def _several(given: object) -> Iterable[object]:
    return given if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _choice(place: str, word: object, words: tuple[str, ...], enum: str) -> Any:
    if word not in words:
        raise InputError(place, f"must be {' or '.join(map(repr, words))}, but is {word!r}")
    return f"{enum}_{word}".upper()


def _search(seconds: float | None, gap: float | None) -> api.Search:
    return api.Search(seconds=optional_number("seconds", seconds), gap=optional_number("gap", gap))
