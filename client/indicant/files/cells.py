"""What one cell means: a name, nothing, or a number."""

import math
import re
import unicodedata
from collections.abc import Iterable

MISSING = frozenset({"", "na", "<na>", "n/a", "nan", "?"})
ERROR_CELL = re.compile(r"#(n/a|[a-z/0]+[!?])")

# Such as 1,234 and 1.234: a fraction in one country and over a thousand in the next.
TWO_WAYS = r"^\s*[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}\s*$"
_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)(e[+-]?[0-9]+)?")
_GROUPED = re.compile(r"([+-]?[1-9][0-9]{0,2}([., '])[0-9]{3}(?:\2[0-9]{3})*)((?!\2)[.,][0-9]+)?")


class Unreadable(ValueError):
    """A value that cannot be used. Its `cause` never holds the value, so it may be logged."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.cause = cause


def fold(name: object) -> str:
    """Names and answers are the same when their folds are: case, spacing and Unicode form do not count."""
    text = unicodedata.normalize("NFKC", str(name)).casefold().replace("−", "-")
    text = re.sub(r"^'(?=[=+@-])|[\0\u200b\ufeff]", "", text)  # the quote is what keeps text from being a formula
    return " ".join(text.split())


def match(name: str, names: Iterable[str]) -> str | None:
    """The one of `names` that `name` means, if just one does."""
    if name in (names := list(names)):
        return name
    wanted = fold(name)
    found = [other for other in names if fold(other) == wanted]
    return found[0] if len(found) == 1 else None


def is_missing(raw: object) -> bool:
    return raw is None or fold(raw) in MISSING


def number(raw: object, decimal: str | None = ".") -> float | None:
    """A finite number, or None for a missing one.

    Either decimal mark is read. `decimal` settles only such as 1,234, which is refused unless that is its mark.
    """
    if is_missing(raw):
        return None
    text = fold(raw)
    if isinstance(raw, str) and re.match(TWO_WAYS, text) and text[-4] != decimal:
        raise Unreadable("may be a fraction or have a thousands separator; remove it, or for a file give --decimal")
    if not _NUMBER.fullmatch(text) and (grouped := _GROUPED.fullmatch(text)):
        text = grouped[1].replace(grouped[2], "") + (grouped[3] or "")
    if not _NUMBER.fullmatch(text) or not math.isfinite(value := float(text.replace(",", "."))):
        raise Unreadable("is not a number")
    return value


def is_number(raw: object) -> bool:
    try:
        return number(raw) is not None
    except Unreadable:
        return False


def listing(names: Iterable[object], most: int = 12) -> str:
    words = list(map(str, names))
    return ", ".join(words[:most]) + (f" and {len(words) - most:,} more" if len(words) > most else "")
