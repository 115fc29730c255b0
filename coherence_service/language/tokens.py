"""One line of `.prob` text as tokens, however it was typed or pasted, and a cursor that says what went wrong."""

import json
import re
import unicodedata
from contextlib import suppress
from itertools import islice

from service_runtime.errors import LimitExceeded

MAX_TOKENS = 200_000
MAX_NAME_LENGTH = 500

NAME, QUOTED, NUMBER, END, STRAY = "<name>", "<quoted>", "<number>", "<end>", "<stray>"
RESERVED = frozenset({"and", "or", "not", "true", "false", "is", "given", "atleast", "atmost", "exactly"})

_SPELLINGS = {
    "not": "¬ ~ !",
    "and": "∧ & &&",
    "or": "∨",
    "->": "-> → ⇒ ⟶ ⟹",
    "<->": "<-> ↔ ⇔ ⟷ ⟺",
    ">=": ">= ≥ ≧ ⩾",
    "<=": "<= ≤ ≦ ⩽",
    "=": "= ==",
    "|": "| ∣",
    "*": "* × · ⋅ ∗",
    "∈": "∈ ∊",
} | {sign: sign for sign in ("(", ")", "[", "]", "{", "}", ",", "/", "%", "<", ">", "-", ";", "||", "=>", "!=")}
_SIGNS = {spelling: sign for sign, spellings in _SPELLINGS.items() for spelling in spellings.split()}

# Look-alikes that word processors and keyboards put in. Each stands for one character, so columns stay true.
_PLAIN = (
    {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F) if chr(code) not in "＂＼"}
    | dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060"), ord(" "))
    | dict.fromkeys(map(ord, "\u2010\u2011\u2013\u2014\u2212"), ord("-"))
)
_TOKEN = re.compile(
    rf"""(?P<word>(?![0-9])[^\s!-/:-@\[-^`{{-~“”„{"".join(sign for sign in _SIGNS if not sign.isascii())}]+)
    | (?P<sign>{"|".join(map(re.escape, sorted(_SIGNS, key=len, reverse=True)))})
    | (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    | (?P<quoted>"(?:[^"\\]|\\.)*+"|[“„”][^“”„"]*+[”“"])
    | (?P<comment>\#.*)
    | (?P<stray>".*|\S)""",
    re.VERBOSE | re.DOTALL,
)

_STRICT = "the agreeing class is closed, so a strict inequality cannot be kept: write `{}=`"
_BAR = "the bar only means 'given', once in a probability; for 'either' write `or`"
_ADVICE = {
    "<": _STRICT.format("<"),
    ">": _STRICT.format(">"),
    "|": _BAR,
    "||": _BAR,
    "=>": "write `>=` for 'at least' or `->` for 'implies'",
    "-": "numbers are never negative, a range is written `in [0.1, 0.2]`, and a name with a hyphen needs double quotes",
    "?": "a query is written `ask P(A | B)`, with no question mark",
    "∩": "write `and`",
    "∪": "write `or`",
    "±": "a range is written `in [0.1, 0.2]`",
    "≈": "a range is written `in [0.1, 0.2]`",
}
_ODD_NAME = "a name with other signs than letters, digits and `_` needs a pair of double quotes"
_SUM = "probabilities and numbers cannot be added, and a range is written `in [0.1, 0.2]`"


def folded(name: str) -> str:
    """The form in which names are matched, whatever their letter case and Unicode normal form."""
    if name.isascii() or len(name) > 2 * MAX_NAME_LENGTH:  # normalising a long run of accents takes quadratic time
        return name.lower()
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold())


class Mistake(Exception):
    """What is wrong at one column of a line."""

    def __init__(self, column: int, description: str) -> None:
        super().__init__(description)
        self.column = column
        self.description = description


class Tokens:
    """A cursor on one line. `kind` is the next token's: a sign, a reserved word, or one of the constants above.

    The messages about a `private` line, which may hold a patient's answers, never quote it.
    """

    def __init__(self, line: str, private: bool = False) -> None:
        self.private = private
        self._line = line
        self._matches = list(
            islice(_TOKEN.finditer(line if line.isascii() else line.translate(_PLAIN)), MAX_TOKENS + 1)
        )
        if len(self._matches) > MAX_TOKENS:
            raise LimitExceeded(f"a line has more than {MAX_TOKENS:,} words and signs")
        if self._matches and self._matches[-1].lastgroup == "comment":
            self._matches.pop()
        self._kinds = [_SIGNS.get(match[0]) or _kind(match) for match in self._matches]
        self._kinds.append(END)
        self.position = 0
        self.kind = self._kinds[0]

    @property
    def column(self) -> int:
        if self.kind == END:
            return self._matches[-1].end() + 1 if self._matches else 1
        return self._matches[self.position].start() + 1

    @property
    def text(self) -> str:
        """The next token, with look-alike characters made plain."""
        return "" if self.kind == END else self._matches[self.position][0]

    def written(self, start: int = 0, stop: int | None = None) -> str:
        """The user's own text between two positions; by default the line without its comment."""
        return self._line[self._matches[start].start() : self._matches[-1 if stop is None else stop - 1].end()]

    def advance(self) -> None:
        self.position += 1
        self.kind = self._kinds[self.position]

    def accept(self, kind: str) -> bool:
        if self.kind != kind:
            return False
        self.advance()
        return True

    def accept_word(self, word: str) -> bool:
        """Pass a keyword that is an ordinary name elsewhere."""
        return self.kind == NAME and folded(self.text) == word and self.accept(NAME)

    def expect(self, kind: str, expected: str = "") -> None:
        if not self.accept(kind):
            raise self.unexpected(expected or f"`{kind}`")

    def expect_word(self, word: str, expected: str = "") -> None:
        if not self.accept_word(word):
            raise self.unexpected(expected or f"`{word}`")

    def expect_end(self) -> None:
        if self.kind != END:
            raise self.unexpected("the end of the line")

    def name(self, expected: str, bare: frozenset[str] = frozenset({NAME})) -> str:
        """Pass a name in quotes, or a token of one of the `bare` kinds, and return the name."""
        if self.kind in bare:
            name = self.text
        elif self.kind == QUOTED:
            name = self._unquoted()
        elif self.kind == NUMBER or (self.kind in RESERVED and self.text.isalpha()):
            raise self.unexpected(expected, "as a name it would need double quotes")
        else:
            raise self.unexpected(expected)
        self.advance()
        return name

    def cited(self, text: str, otherwise: str = "something else") -> str:
        """The user's text, made fit for a message."""
        if self.private:
            return otherwise
        shown = "".join(sign if sign.isprintable() else f"<U+{ord(sign):04X}>" for sign in text[:40])
        return f"`{shown}{'...' if len(text) > 40 else ''}`"

    def unexpected(self, expected: str, advice: str = "") -> Mistake:
        if self.kind == END:
            return Mistake(self.column, f"expected {expected}, but the line ends")
        if self.kind in (",", ";") and re.search(r"(?<![\w.])[0-9]+,[0-9]", self.written()):
            advice = "decimals take a point, not a comma, as in 0.82"
        if self.kind == STRAY:
            advice = _SUM if self.text == "+" and self._kinds[self.position - 1] in (")", "%", NUMBER) else _ODD_NAME
        advice = _ADVICE.get(self.text if self.kind == STRAY else self.kind, advice)
        found = self.cited(self.text)
        return Mistake(self.column, f"expected {expected}, found {found}" + (advice and f": {advice}"))

    def _unquoted(self) -> str:
        text = self.written(self.position, self.position + 1)
        if len(text) == 2:
            raise Mistake(self.column, "expected a name between the quotes")
        if "\\" not in text or text[0] != '"':
            return text[1:-1]
        with suppress(ValueError):
            name: str = json.loads(text, strict=False)
            return name.encode().decode()  # refuses half of a surrogate pair
        raise Mistake(self.column, r"expected the escapes of a JSON string: write \\ for a backslash, \" for a quote")


def _kind(match: re.Match[str]) -> str:
    if match.lastgroup != "word":
        return f"<{match.lastgroup}>"
    word = folded(match[0])
    return word if word in RESERVED else NAME if word.isidentifier() else STRAY
