"""Weighing one table or many."""

from collections.abc import Mapping, Sequence
from typing import Any

from indicant.arguments import as_number
from indicant.errors import InputError
from indicant.tables.requests import CELLS, Assumptions
from indicant.tables.weighing import Weighing
from indicant.transport import Services
from indicant_api.evidence.v1.tables_pb2 import WeighRequest, WeighResponse


def weigh(
    services: Services,
    tables: Any = None,
    *,
    tp: float | None = None,
    fn: float | None = None,
    fp: float | None = None,
    tn: float | None = None,
    prevalence: float | None = None,
    prior: float | None = None,
    sensitivity_prior: Sequence[float] | None = None,
    specificity_prior: Sequence[float] | None = None,
    level: float | None = None,
    modes: bool = False,
    intervals: bool = True,
    columns: str | Sequence[str] | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
) -> "Weighing | Any":
    """Weigh a yes/no question from its four counts, or many questions from a file or frame of them.

    `tp` and `fn` are the diseased with a positive and a negative answer, `fp` and `tn` the healthy. The result is a
    `Weighing`. Predictive values need a `prevalence`; `modes=True` adds their modes and shortest intervals.

    `prior` imagined patients join each cell (default 1, the uniform prior). An expert's `sensitivity_prior` or
    `specificity_prior`, such as `(8, 2)`, gives imagined patients classed rightly and wrongly. `level` is the
    credibility of the intervals (default 0.95).

    `tables` is a path, or a polars or pandas frame, with columns tp, fn, fp and tn. The result is then a frame of the
    same kind, with added columns such as `positive.weight.mean`. `intervals=False` leaves out the credible limits,
    which take most of the time. `columns`, `sheet` and `decimal` say how to read a file.
    """
    counts = {"tp": tp, "fn": fn, "fp": fp, "tn": tn}
    assumptions = Assumptions(prevalence, prior, sensitivity_prior, specificity_prior, level)
    if tables is None:
        return weigh_table(services, counts, assumptions, modes)
    if modes or any(count is not None for count in counts.values()):
        raise InputError("", "counts and modes are for a single table, and cannot go with a file or frame of tables")
    from indicant.files.reading import beside, read_table
    from indicant.tables.batches import weigh_rows

    table = read_table(tables, CELLS, columns=columns, sheet=sheet, decimal=decimal)
    return beside(tables, table, weigh_rows(services, table, assumptions, intervals))


def weigh_table(
    services: Services, counts: Mapping[str, float | None], assumptions: Assumptions, modes: bool
) -> Weighing:
    request = table_request(counts, assumptions)
    request.modes = bool(modes)
    return Weighing.from_message(
        services.call(request, WeighResponse),
        counts={cell: int(getattr(request, cell)) for cell in CELLS},
        prior=assumptions.prior_cells(),
        prevalence=request.prevalence or None,
    )


def table_request(counts: Mapping[str, float | None], assumptions: Assumptions) -> WeighRequest:
    given: dict[str, Any] = {cell: as_number(cell, count) for cell, count in counts.items() if count is not None}
    return WeighRequest(**given | assumptions.fields())
