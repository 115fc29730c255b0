"""Display blocks as GitHub Flavored Markdown, which cards and FHIR notes are written in."""

import re
from collections.abc import Iterable, Sequence

from indicant.display import Block, Heading, Paragraph, Table, Verbatim, printable

# Signs that mean something anywhere; what would make a bare address a link; and what would begin a list.
_MARKUP = re.compile(r"[\\`*_\[\]<>#|~&$@]|:(?=//)|\.(?<=[Ww]{3}.)|[-+=](?<!..)(?!\d)|[.)](?<=\d.)(?!\S)")


def escaped(text: str) -> str:
    """Markdown that shows the text as it is, on one line."""
    return _MARKUP.sub(lambda sign: "\\" + sign[0], printable(text).strip())


def as_markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join("\n".join(_lines(block)) for block in blocks)


def _lines(block: Block) -> list[str]:
    match block:
        case Heading(text):
            return [f"#### {escaped(text)}"]
        case Paragraph(text):
            return [escaped(text)]
        case Verbatim(lines):
            return [f"    {printable(line)}" for line in lines]
        case Table(align, header, rows):
            rule = "".join("|--:" if side == "r" else "|:--" for side in align) + "|"
            return [_row(header or [""] * len(align)), rule, *map(_row, rows)]


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(map(escaped, cells))} |"
