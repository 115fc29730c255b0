"""The report on a `.prob` model: its verdict, and its bounds as each kind of judgement is added."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import get_args

from indicant.coherence import Bounds, bounds
from indicant.coherence.verdicts import Assumption
from indicant.display import Heading, Paragraph, Table, Verbatim, percent_range
from indicant.report import forest
from indicant.report.charts import INK, Chart
from indicant.report.forest import Row, Span
from indicant.report.page import Page, Part
from indicant.transport import Services

SHADES = ("#b8c1cb", "#7b8794", "#52606d")


def bounds_page(services: Services, text: str, title: str, ask: str | Sequence[str], seconds: float | None) -> Page:
    found = bounds(services, text + "\n", ask, seconds=seconds)
    kinds = [kind for kind in get_args(Assumption) if kind in found.assumptions] if found.bounds else []
    names = ["Numbers alone", *(f"+ {kind}" for kind in kinds)]
    earlier = [
        bounds(services, text + "\n", ask, seconds=seconds, without=kinds[count:]) for count in range(len(kinds))
    ]
    parts = list[Part](found.view())
    lead = verdict.text if isinstance(verdict := parts.pop(0), Paragraph) else ""
    if found.bounds:
        parts += _narrowing(dict(zip(names, [*earlier, found], strict=True)))
    lines = [f"{number:>4}  {line}" for number, line in enumerate(text.rstrip().split("\n"), 1)]
    return Page("Coherence and bounds", title, lead, [*parts, Heading("The model"), Verbatim(lines)], found.exit_status)


def _narrowing(stages: Mapping[str, Bounds]) -> Iterator[Part]:
    """As in Capotorti (2005), Table 8."""
    colours, rows, cells = [*SHADES[: len(stages) - 1], INK], list[Row](), []
    for found in zip(*(stage.bounds for stage in stages.values()), strict=True):
        rows.append(name := found[0].label or found[0].query)
        rows += [
            Span(stage, b.lower, b.upper, None, colour) for stage, b, colour in zip(stages, found, colours, strict=True)
        ]
        cells.append([name, *(percent_range(bound.lower, bound.upper) for bound in found)])
    caption = "Every value that the statements allow lies inside the bar."
    if len(stages) > 1:
        yield Heading("What each kind of judgement adds")
        yield Table("l" + "r" * len(stages), ["Probability", *stages], cells)
        caption += " The first bar uses the numbers and the logic alone, and each later one adds a kind of judgement."
    yield Chart("bounds", caption, partial(forest.probabilities, rows))
