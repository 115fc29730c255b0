"""The profile file: all that is known about diagnosing one disease."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any

import msgspec

from indicant.errors import InputError
from indicant.files.text import FilePath, read_text
from indicant.results import DEFAULT_LEVEL

Name = Annotated[str, msgspec.Meta(pattern=r"\S")]
Prevalence = float | tuple[float, float]


class QuestionEntry(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What asking a question costs, and where an EHR keeps its answer."""

    cost: float = 1.0
    codes: tuple[str, ...] = ()
    unit: str | None = None
    max_age: str | None = None
    values: dict[str, tuple[str, ...]] = {}


class Contents(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """The keys of a profile file. The services judge the numbers."""

    title: str = ""
    disease: Name
    prevalence: Prevalence
    thresholds: tuple[float, float] | None = None
    knowledge: str = ""
    independent_studies: bool = False
    level: float = DEFAULT_LEVEL
    k: float | None = None
    k_prime: float | None = None
    study: tuple[dict[str, Any], ...] = ()
    question: dict[str, QuestionEntry] = {}


class Profile(Contents, frozen=True, kw_only=True, dict=True):
    """A profile file's contents. Its studies are read and fitted at first use, and kept."""

    path: Path

    def place(self, key: str) -> str:
        return f"{self.path}, {key}" if key else str(self.path)


def load_profile(path: FilePath) -> Profile:
    """Read a profile. Load it once and use it for many patients, from any thread."""
    try:
        document = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(str(path), f"is not valid TOML: {error}") from None
    if isinstance(questions := document.get("question"), dict):
        for name, entry in questions.items():  # one by one, since msgspec's errors leave out a mapping's keys
            read_keys(entry, QuestionEntry, f"{path}, question.{name}")
    contents = read_keys(document, Contents, str(path))
    return Profile(path=Path(path).absolute(), **msgspec.structs.asdict(contents))


def read_keys(table: object, shape: Any, place: str) -> Any:
    """A TOML table as an instance of `shape`, or an error that names the key at fault."""
    try:
        return msgspec.convert(table, shape)
    except msgspec.ValidationError as error:
        cause, _, key = str(error).partition(" - at `$.")
        if unknown := re.match(r"Object contains unknown field `(.*)`", cause):
            raise unknown_key(place, unknown[1], shape.__struct_fields__) from None
        cause = cause.replace("Object missing required field", "needs the key").replace("`object`", "a table")
        raise InputError(f"{place}, {key[:-1]}" if key else place, cause[0].lower() + cause[1:]) from None


def unknown_key(place: str, key: str, known: tuple[str, ...]) -> InputError:
    if key in Contents.__struct_fields__ and key not in ("study", "question"):
        return InputError(place, f"{key} belongs at the top of the file, before the first line in [brackets]")
    return InputError(place, f"has the unknown key {key}; the keys are {', '.join(known)}")
