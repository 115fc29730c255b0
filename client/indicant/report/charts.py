"""A figure with its caption, drawn in one house style as SVG or PDF."""

import io
import threading
import warnings
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import matplotlib.style
from matplotlib.figure import Figure

FOR, AGAINST, INK, GREY = "#b8480f", "#14669e", "#1f2933", "#7b8794"
"""The first two stay apart for colour-blind readers."""
WIDTH = 4.4
"""In inches: small enough for a telephone's screen or a journal's column."""

STYLE = {
    "font.size": 8.5,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "text.color": INK,
    "text.parse_math": False,  # a $ in a user's name is a dollar
    "axes.labelcolor": INK,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "grid.color": "#e4e7eb",
    "legend.frameon": False,
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
}
NO_METADATA = {"svg": dict.fromkeys(["Creator", "Date", "Format", "Type"]), "pdf": {"CreationDate": None}}
_drawing = threading.Lock()  # matplotlib's style is global


class Chart(NamedTuple):
    """`name` becomes a file's name, so it never holds a user's text."""

    name: str
    caption: str
    draw: Callable[[Figure], None]

    def render(self, form: Literal["svg", "pdf"]) -> bytes:
        style: list[Any] = ["default", STYLE | {"svg.hashsalt": self.name}]
        with _drawing, matplotlib.style.context(style), warnings.catch_warnings():
            if form == "svg":  # its text is set by the viewer, who has other fonts
                warnings.filterwarnings("ignore", "Glyph .* missing from font|Matplotlib currently does not support")
            figure, content = Figure(figsize=(WIDTH, 3.3)), io.BytesIO()
            self.draw(figure)
            figure.savefig(content, format=form, metadata=NO_METADATA[form])
        return content.getvalue()
