"""The report on a file of tables."""

from collections.abc import Iterator
from functools import partial

import polars as pl

from indicant.display import Heading, Paragraph
from indicant.errors import LimitError
from indicant.files.table import Table
from indicant.report import forest, posteriors
from indicant.report.charts import Chart
from indicant.report.forest import Row
from indicant.report.page import Page, Part
from indicant.results import Posterior
from indicant.tables import batches
from indicant.tables.operations import table_request, weigh_table
from indicant.tables.requests import CELLS, Assumptions
from indicant.transport import Services
from indicant_api.evidence.v1.tables_pb2 import TraceRequest, TraceResponse

MAX_TABLES = 1_000
MAX_DETAILED = 10


def tables_page(services: Services, table: Table, title: str, assumptions: Assumptions) -> Page:
    if len(table.frame) > MAX_TABLES:
        raise LimitError(f"a report holds at most {MAX_TABLES:,} tables; for more, use `indicant weigh`")
    results, labels = batches.weigh_rows(services, table, assumptions), batches.labels(table)
    counts = pl.DataFrame({cell: table.counts(cell) for cell in CELLS}).to_dicts()
    parts: list[Part] = []
    if len(labels) > 1:
        parts += [_overview(labels, counts, results), *batches.view(table, results, assumptions)]
    if len(labels) > MAX_DETAILED:
        parts.append(Paragraph(f"A file of up to {MAX_DETAILED} tables also gets the details and figures of each."))
    else:
        for number, (label, cells) in enumerate(zip(labels, counts, strict=True), 1):
            details = _details(services, cells, assumptions, f"table-{number}")
            parts += _under(label, details) if len(labels) > 1 else details
    named = len(labels) == 1 and table.frame.width > len(CELLS)
    return Page("Weights of evidence", labels[0] if named else title, "", parts)


def _overview(labels: list[str], counts: list[dict[str, float]], results: pl.DataFrame) -> Chart:
    rows: list[Row] = []
    for label, cells, found in zip(labels, counts, results.iter_rows(named=True), strict=True):
        rows.append(label)
        for answer, diseased, healthy in (("positive", "tp", "fp"), ("negative", "fn", "tn")):
            weight = Posterior(**{key: found[f"{answer}.weight.{key}"] for key in ("mean", "sd", "lower", "upper")})
            rows.append(forest.weight_span(answer, weight, (cells[diseased], cells[healthy])))
    caption = f"The weight of each answer, with its credible interval. {forest.GREY_ANSWERS}"
    return Chart("weights", caption, partial(forest.weights, rows))


def _details(services: Services, counts: dict[str, float], assumptions: Assumptions, name: str) -> Iterator[Part]:
    weighing = weigh_table(services, counts, assumptions, modes=True)
    traced = services.call(TraceRequest(table=table_request(counts, assumptions)), TraceResponse)
    yield from weighing.evidence_view()
    yield from weighing.predictive_view()
    yield from posteriors.charts(weighing, traced, name)
    yield from weighing.accuracy_view()


def _under(label: str, parts: Iterator[Part]) -> Iterator[Part]:
    """The parts under a table's name, which each of their headings repeats."""
    yield Heading(label)
    for part in parts:
        yield Heading(f"{label}: {part.text.lower()}") if isinstance(part, Heading) else part
