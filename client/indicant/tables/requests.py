"""From a user's arguments to the fields of a request. Types are checked here, and values by the service."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from indicant.arguments import as_number
from indicant.errors import InputError

CELLS = ("tp", "fn", "fp", "tn")


class Assumptions(NamedTuple):
    """What the user adds to the counts."""

    prevalence: float | None = None
    prior: float | None = None
    sensitivity_prior: Sequence[float] | None = None
    specificity_prior: Sequence[float] | None = None
    level: float | None = None

    def fields(self) -> dict[str, Any]:
        return {
            name: _beta(name, value) if name.endswith("_prior") else as_number(name, value)
            for name, value in zip(self._fields, self, strict=True)
            if value is not None
        }

    def prior_cells(self) -> dict[str, float]:
        """The imagined patients in each cell."""
        each = (1 if self.prior is None else self.prior,) * 2
        (tp, fn), (tn, fp) = (
            each if pair is None else pair for pair in (self.sensitivity_prior, self.specificity_prior)
        )
        return dict(zip(CELLS, map(float, (tp, fn, fp, tn)), strict=True))


def _beta(name: str, pair: Any) -> dict[str, float]:
    try:
        right, wrong = pair
    except (TypeError, ValueError):
        raise InputError(name, "must be two numbers: imagined patients classed rightly, then wrongly") from None
    return {"right": as_number(name, right), "wrong": as_number(name, wrong)}
