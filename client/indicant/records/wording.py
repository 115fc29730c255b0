"""The phrases and figures that the views of models and comparisons share."""

from indicant.files.cells import listing
from indicant.results import Posterior, Record


class States(Record):
    """The column that held the diagnosis, and which of its values counted as what."""

    column: str
    diseased: tuple[str, ...]
    healthy: tuple[str, ...]

    def rows(self) -> list[list[str]]:
        named = {"Diseased": self.diseased, "Healthy": self.healthy}
        return [[state, f"{self.column} = {listing(values, 30)}"] for state, values in named.items()]


def signed(weight: float | None) -> str:
    return "" if weight is None else f"{weight:+.2f}"


def with_sd(quantity: Posterior) -> str:
    return f"{quantity.mean:.2f}" + ("" if quantity.sd is None else f" (SD {quantity.sd:.2f})")
