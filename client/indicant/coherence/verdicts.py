"""The answers of the coherence service, and how they read."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, Self

from indicant.coherence.reasons import Conflict, Reason, Repair
from indicant.display import Block, Heading, Paragraph, Table, Verbatim, percent, percent_range
from indicant.results import Interval, Record, Result
from indicant_api.coherence.v1 import coherence_pb2 as api

Assumption = Literal["exchangeability", "comparisons", "independence"]

MEANINGS = {
    "coherent": "Coherent: the statements can all be true together, and every stated limit can be reached.",
    "loose": "Loose: the statements can all be true together, but they leave less room than these lines state:",
    "incoherent": "Incoherent: the statements contradict each other, so no probability follows from them.",
    "consistent": "Consistent: the statements can all be true together. Whether every stated limit can be reached "
    "was not established.",
    "undecided": "Undecided: time ran out before a verdict was reached. Allow more seconds.",
}
WAYS = {
    "enumeration": "listing every possible case",
    "clique_tree": "listing the cases of small overlapping groups of events (a clique tree)",
    "counts": "counting how many of the exchangeable events are true",
    "column_generation": "generating cases as they were needed (column generation)",
}
WIDEST_QUERY = 100
VISIBLE_GAP = 5e-4


class Tightened(Record):
    """A statement, the part of its range that can be reached, and its limits that cannot, as exact text."""

    line: int
    text: str
    lower: float
    upper: float
    unreached: tuple[str, ...]

    def cells(self) -> tuple[str, ...]:
        return str(self.line), self.text, " and ".join(self.unreached), percent_range(self.lower, self.upper)


class Programs(Record):
    """How the atoms were held, and the size of the largest linear program."""

    representation: Literal["enumeration", "clique_tree", "counts", "column_generation"]
    rows: int
    columns: int

    def __str__(self) -> str:
        return f"Worked out by {WAYS[self.representation]}: {self.columns:,} unknowns, {self.rows:,} constraints."


class Judgement(Result):
    """Whether a model's statements can hold together, with the reasons."""

    verdict: Literal["coherent", "loose", "incoherent", "consistent", "undecided"]
    conflict: Conflict | None
    further_conflicts: tuple[Conflict, ...]
    repair: Repair | None
    tightened: tuple[Tightened, ...]
    assumptions: tuple[Assumption, ...]
    programs: Programs | None

    @property
    def exit_status(self) -> int:
        return {"incoherent": 1, "undecided": 3}.get(self.verdict, 0)

    def view(self) -> Iterator[Block]:
        yield Paragraph(MEANINGS[self.verdict])
        if self.tightened:
            rows = [row.cells() for row in self.tightened]
            yield Table("rlll", ("Line", "Stated", "Out of reach", "Possible"), rows)
        if self.conflict:
            yield from self._conflicts((self.conflict, *self.further_conflicts))
            return
        yield from self._answers()
        if self.programs:
            yield Paragraph(str(self.programs))

    def _conflicts(self, conflicts: Sequence[Conflict]) -> Iterator[Block]:
        for number, conflict in enumerate(conflicts, 1):
            yield Heading(f"Conflict {number}" if self.further_conflicts else "The conflict")
            yield from conflict.view()
        if self.repair:
            yield Heading("What to do")
            yield from self.repair.view()
            named = {line for conflict in conflicts for line in conflict.lines}
            if any(replacement.line not in named for replacement in self.repair.replacements):
                yield Paragraph("Some of these lines are not named above. Left as they are, they would conflict next.")
        elif all(conflict.mendable for conflict in conflicts):
            yield Paragraph("Time ran out before a repair was found. Allow more seconds.")

    def _answers(self) -> Iterable[Block]:
        return ()


class Bound(Record):
    """Every value that the model allows is in [`lower`, `upper`], and values within `gap` of both are attained."""

    query: str
    label: str
    lower: float
    upper: float
    gap: float
    violation: float | None
    lower_reason: Reason | None
    upper_reason: Reason | None

    @property
    def name(self) -> str:
        whole = f"{self.label}: {self.query}" if self.label else self.query
        return textwrap.shorten(whole, WIDEST_QUERY, placeholder=" ...)")

    def cells(self) -> tuple[str, ...]:
        return self.name, percent(self.lower, -1), percent(self.upper, 1), self.remark()

    def remark(self) -> str:
        if self.violation:
            return f"may be too wide: the relaxation breaks a comparison by {self.violation:.2g}"
        if self.gap > VISIBLE_GAP:
            return f"may be too wide, by up to {percent(self.gap, 1).removesuffix('%')} points at each end"
        return "the statements do not narrow this" if (self.lower, self.upper) == (0, 1) else ""

    def reasons(self) -> Iterator[Block]:
        if self.lower_reason and self.upper_reason:
            yield Heading(self.name)
            yield from self.lower_reason.view(f"It is at least {percent(self.lower, -1)}")
            yield from self.upper_reason.view(f"It is at most {percent(self.upper, 1)}")


class Bounds(Judgement):
    """A model's verdict, and the bounds that it implies, in the order asked. An incoherent model has none."""

    bounds: tuple[Bound, ...]

    @classmethod
    def from_response(cls, response: api.BoundsResponse) -> Self:
        return cls.from_message(response.judgement, bounds=tuple(map(Bound.from_message, response.bounds)))

    def rows(self) -> Iterable[Record]:
        return self.bounds

    def _answers(self) -> Iterator[Block]:
        if not self.bounds:
            yield Paragraph('Nothing was asked. Give a query with --ask "P(H | E)", or add an ask line to the model.')
            return
        if self.verdict == "undecided":
            yield Paragraph("If the statements can all be true, these bounds hold:")
        yield Table("lrrl", ("Probability", "At least", "At most", ""), [bound.cells() for bound in self.bounds])
        for bound in self.bounds:
            yield from bound.reasons()


class Pinned(Record):
    """The auxiliary probability's range while `pin`, a limit of line `line`, is met exactly."""

    line: int
    pin: str
    lower: float
    upper: float


class Restriction(Judgement):
    """An auxiliary probability's range with each stated limit pinned, and the values that those ranges share."""

    unpinned: Bound | None
    pinned: tuple[Pinned, ...]
    intersection: Interval | None
    suggestion: str | None

    @classmethod
    def from_response(cls, response: api.RestrictResponse) -> Self:
        return cls.from_message(response, **vars(Judgement.from_message(response.judgement)))

    def rows(self) -> Iterable[Record]:
        return self.pinned

    def _answers(self) -> Iterator[Block]:
        if not self.unpinned:
            return
        query, allowed = self.unpinned.query, percent_range(self.unpinned.lower, self.unpinned.upper)
        if not self.pinned:
            yield Paragraph(f"They allow {query} to be {allowed}. No stated range has a limit to pin.")
            return
        yield Paragraph(f"They allow {query} to be {allowed}. With each stated limit met exactly, it can be:")
        rows = [(str(row.line), row.pin, percent(row.lower, -1), percent(row.upper, 1)) for row in self.pinned]
        yield Table("rlrr", ("Line", "If", "At least", "At most"), rows)
        if not self.intersection:
            yield Paragraph("These ranges have no value in common, so they suggest no narrower one.")
            return
        common = percent_range(self.intersection.lower, self.intersection.upper)
        shared = f"These ranges have {common} in common."
        if common == allowed:
            yield Paragraph("No limit narrows the range, so there is nothing to add.")
        elif self.suggestion:
            yield Paragraph(
                f"{shared} The model does not imply that. If you judge it reasonable, you can add this line, "
                "and no stated limit goes out of reach:"
            )
            yield Verbatim([self.suggestion])
        else:
            yield Paragraph(f"{shared} Adding that to the model could not be confirmed to leave its limits in reach.")
