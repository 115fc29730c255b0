"""What a result shows a reader, said once as blocks and rendered as text or HTML."""

import html
import math
import re
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from typing import NamedTuple

WIDTH = 100
CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class Heading(NamedTuple):
    text: str


class Paragraph(NamedTuple):
    text: str


class Verbatim(NamedTuple):
    """Lines to read or paste as they are."""

    lines: Sequence[str]


class Table(NamedTuple):
    """`align` has an `l` or an `r` for each column. An empty `header` shows no header."""

    align: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


Block = Heading | Paragraph | Verbatim | Table


def percent(probability: float, outwards: int = 0) -> str:
    """A probability as `94.9%`, with more digits near 0 and 1, so that only certainty reads as certain.

    `outwards` is -1 to round down and 1 to round up, for limits that must still hold once rounded.
    """
    if probability in (0, 1):
        return f"{probability:.0%}"
    rounding = (ROUND_HALF_EVEN, ROUND_CEILING, ROUND_FLOOR)[outwards]
    value = Decimal(f"{100 * probability:.12g}")  # without the last digits' noise, which would round outwards too
    if probability < 1e-9:
        return f"{Context(prec=2, rounding=rounding).plus(value):e}%"
    if probability > 1 - 1e-9:
        return (">99.9999999%", "100%", "99.9999999%")[outwards]
    places = max(1, -1 - math.floor(math.log10(min(value, 100 - value) / 100)))
    return f"{value.quantize(Decimal(10) ** -places, rounding):f}%"


def stated_percent(probability: float) -> str:
    """A level or a threshold with the digits that its user gave it, as `95%` or `99.9%`."""
    return f"{100 * probability:.9g}%"


def percent_range(lower: float, upper: float) -> str:
    """An interval of probabilities, rounded outwards."""
    if math.isclose(lower, upper, rel_tol=1e-9):
        return percent(lower)
    return f"{percent(lower, -1)} to {percent(upper, 1)}"


def as_text(blocks: Iterable[Block]) -> str:
    return "\n\n".join("\n".join(map(printable, _lines(block))) for block in blocks)


def printable(text: str) -> str:
    """The text with its control characters spelled out, so that it cannot drive a terminal."""
    return CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def _lines(block: Block) -> list[str]:
    match block:
        case Heading(text):
            return [text, "-" * _width(text)]
        case Paragraph(text):
            return textwrap.wrap(text, WIDTH, break_long_words=False, break_on_hyphens=False)
        case Verbatim(lines):
            return [f"  {line}" for line in lines]
        case Table(align, header, rows):
            cells = [header, *rows] if header else rows
            widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
            return [("  " + "  ".join(map(_pad, row, widths, align))).rstrip() for row in cells]


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text if not unicodedata.combining(c))


def _pad(text: str, width: int, side: str) -> str:
    padding = " " * (width - _width(text))
    return padding + text if side == "r" else text + padding


def as_html(blocks: Iterable[Block]) -> str:
    return "\n".join(map(_element, blocks))


def _element(block: Block) -> str:
    match block:
        case Heading(text):
            return f"<h2>{html.escape(text)}</h2>"
        case Paragraph(text):
            return f"<p>{html.escape(text)}</p>"
        case Verbatim(lines):
            return "<pre>{}</pre>".format(html.escape("\n".join(lines)))
        case Table(align, header, rows):
            head = f"<thead>{_row('th', header, align)}</thead>" if header else ""
            return f"<table>{head}<tbody>{''.join(_row('td', row, align) for row in rows)}</tbody></table>"


def _row(tag: str, cells: Sequence[str], align: str) -> str:
    sides = ("right" if side == "r" else "left" for side in align)
    pairs = zip(cells, sides, strict=True)
    return "<tr>{}</tr>".format(
        "".join(f'<{tag} style="text-align:{side}">{html.escape(cell)}</{tag}>' for cell, side in pairs)
    )
