"""Forest plots: labelled intervals, one under another, on one scale."""

import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from indicant.display import printable, stated_percent
from indicant.report.charts import AGAINST, FOR, GREY, INK, WIDTH
from indicant.results import Interval, Posterior
from indicant.tables.weighing import speaks

MAX_ROWS = 80
LINE, GAP, TOP, BOTTOM, LETTER = 0.14, 0.07, 0.22, 0.45, 0.07
"""In inches."""
HEADING: dict[str, Any] = {"fontweight": "bold", "bbox": {"color": "white", "pad": 0.5}}
GREY_ANSWERS = "Grey marks an answer whose direction is unclear or comes from the prior."


class Span(NamedTuple):
    """With a `centre` it is drawn as a dot on a line, and otherwise as a bar."""

    label: str
    lower: float
    upper: float
    centre: float | None = None
    colour: str = INK


Row = Span | str
"""A text is a heading for the spans below it."""


def weight_span(label: str, weight: Posterior, patients: Sequence[float] = (1, 1), colour: str | None = None) -> Span:
    """`patients` are the diseased and the healthy who had the answer."""
    mean = weight.mean or 0.0
    lower, upper = (mean if limit is None else limit for limit in (weight.lower, weight.upper))
    colour = colour or {"for": FOR, "against": AGAINST}.get(speaks(weight, *patients), GREY)
    return Span(label, lower, upper, mean, colour)


def sd_span(label: str, posterior: Posterior, colour: str = INK) -> Span:
    mean, sd = posterior.mean or 0.0, posterior.sd or 0.0
    return Span(label, max(0, mean - sd), mean + sd, mean, colour)


def weights(rows: Sequence[Row], figure: Figure) -> None:
    axes = _forest(rows, figure, "Weight of evidence")
    axes.axvline(0, color=INK, linewidth=0.8, zorder=1.5)
    reach = max(map(abs, axes.get_xlim()))
    axes.set_xlim(-reach, reach)
    _at_the_ends(axes, "← against", "for →")


def diagnosabilities(rows: Sequence[Row], figure: Figure) -> None:
    _forest(rows, figure, "Diagnosability").set_xlim(left=0)


def probabilities(rows: Sequence[Row], figure: Figure, thresholds: Interval | None = None) -> None:
    axes = _forest(rows, figure, "Probability")
    highest = max([row.upper for row in rows if isinstance(row, Span)] + [thresholds.upper if thresholds else 0])
    end = 1.25 * highest if 0 < highest < 0.4 else 1
    axes.set_xlim(0, end)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
    if thresholds:
        for limit, edge, colour in ((thresholds.lower, 0, AGAINST), (thresholds.upper, end, FOR)):
            axes.axvspan(limit, edge, color=colour, alpha=0.1, linewidth=0)
            axes.axvline(limit, color=colour, linewidth=0.8, linestyle="--", zorder=1.5)
        _at_the_ends(axes, f"below {stated_percent(thresholds.lower)}", f"above {stated_percent(thresholds.upper)}")


def _at_the_ends(axes: Axes, left: str, right: str) -> None:
    axes.set_title(left, loc="left", color=AGAINST, fontsize="medium", pad=4)
    axes.set_title(right, loc="right", color=FOR, fontsize="medium", pad=4)


def _forest(rows: Sequence[Row], figure: Figure, scale: str) -> Axes:
    """The figure is as tall as its labels need. The vertical unit is the inch, downwards."""
    if len(rows) > MAX_ROWS:
        rows = [*rows[:MAX_ROWS], "The rest are in the table."]
    labels = [_wrapped(row, 52) if isinstance(row, str) else _wrapped(row.label, 24) for row in rows]
    heights = [GAP + LINE * len(lines) for lines in labels]
    longest = max(len(line) for row, lines in zip(rows, labels, strict=True) if isinstance(row, Span) for line in lines)
    left, height = 0.3 + LETTER * longest, sum(heights) + GAP
    figure.set_size_inches(WIDTH, total := TOP + height + BOTTOM)
    axes = figure.add_axes((left / WIDTH, BOTTOM / total, (WIDTH - left - 0.22) / WIDTH, height / total))
    axes.set(xlabel=scale, yticks=[], ylim=(height, 0))
    axes.spines["left"].set_visible(False)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.grid(axis="x")
    top, indent = GAP / 2, 0.12 * any(isinstance(row, str) for row in rows)
    for row, lines, size in zip(rows, labels, heights, strict=True):
        middle, top, heading = top + size / 2, top + size, isinstance(row, str)
        at = (0.04 + indent * (not heading)) / WIDTH, (BOTTOM + height - middle) / total
        figure.text(*at, "\n".join(lines), va="center", **HEADING if heading else {})
        if isinstance(row, Span):
            _draw(axes, row, middle)
    return axes


def _draw(axes: Axes, span: Span, at: float) -> None:
    ends = [span.lower, span.upper]
    if span.centre is None:
        axes.plot(
            ends, [at, at], "|-", color=span.colour, linewidth=7, markersize=7, solid_capstyle="butt", clip_on=False
        )
    else:
        axes.plot(ends, [at, at], color=span.colour, linewidth=1.6, solid_capstyle="butt", clip_on=False)
        axes.plot(span.centre, at, "o", color=span.colour, markersize=5, clip_on=False)


def _wrapped(text: str, width: int) -> list[str]:
    return textwrap.wrap(printable(text), width, max_lines=4, placeholder="…") or [""]
