"""Why a model got its verdict, and why a bound is where it is."""

import math
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import Any, Self

from indicant.display import Block, Paragraph, Table, percent
from indicant.results import Record

SHOWN_ATOMS = 12
SHOWN_FACTS = 12


class Statement(Record):
    line: int
    text: str


def by_line(statements: Iterable[Statement]) -> Table:
    return Table("rl", (), [(f"line {statement.line}:", statement.text) for statement in statements])


class Stake(Record):
    """Tickets bought, or sold when negative, that pay 1 if the event of `term` happens. Numbers are exact text."""

    line: int
    term: str
    price: str
    tickets: str


class Clash(Record):
    """Line `line` limits `term` at `stated`, but the rest of its conflict allows nothing nearer than `implied`."""

    line: int
    term: str
    stated: float
    implied: float

    def __str__(self) -> str:
        places = max(1, -1 - math.floor(math.log10(abs(self.implied - self.stated))))
        above = self.implied > self.stated
        demand, allowance, outwards = ("least", "most", math.floor) if above else ("most", "least", math.ceil)
        implied = outwards(round(Fraction(self.implied) * 10 ** (places + 2), 3)) / 10**places
        return (
            f"{self.term} has to be at {demand} {implied:.12g}%, "
            f"but line {self.line} says that it is at {allowance} {self.stated * 100:.{min(places + 4, 12)}g}%."
        )


class Conflict(Record):
    """Statements that cannot all hold. When `minimal`, the rest agree once any one is dropped."""

    lines: tuple[int, ...]
    statements: tuple[Statement, ...]
    minimal: bool
    mendable: bool
    clash: Clash | None
    stakes: tuple[Stake, ...]

    @classmethod
    def from_message(cls, message: Any, **given: Any) -> Self:
        return super().from_message(message, lines=tuple(statement.line for statement in message.statements))

    def view(self) -> Iterator[Block]:
        if len(self.lines) == 1:
            yield Paragraph("This statement cannot be true:")
        elif self.minimal:
            yield Paragraph(
                f"These {len(self.lines)} statements cannot all be true of the same population. "
                "Without any one of them, the others could be:"
            )
        else:
            yield Paragraph("These statements cannot all be true. Time ran out while looking for fewer that conflict:")
        yield by_line(self.statements)
        if self.clash:
            yield Paragraph(f"{'If the others are true' if len(self.lines) > 1 else 'By logic alone'}, {self.clash}")
        if not self.mendable:
            yield Paragraph("No change to a stated probability can mend this. Correct or remove one of these lines.")
        if self.stakes:
            yield Paragraph(
                "Whoever believed them would accept all the bets below, and would lose money in every possible case, "
                "unless every bet were called off. A ticket on P(E | C) pays 1 if E is true; if C is false, the bet is "
                "called off and the price returned."
            )
            yield Table("rlrrl", ("Line", "Bet", "Tickets", "Price", "On"), [_bet(stake) for stake in self.stakes])


def _bet(stake: Stake) -> tuple[str, ...]:
    side = "sell" if stake.tickets.startswith("-") else "buy"
    return str(stake.line), side, stake.tickets.removeprefix("-"), stake.price, stake.term


class Replacement(Record):
    """`text` is to be pasted over `old`, on line `line`."""

    line: int
    old: str
    text: str


class Repair(Record):
    """Wider ranges that end every conflict of a model. `widening` is the largest amount by which one was widened."""

    replacements: tuple[Replacement, ...]
    widening: float
    rounding_only: bool | None

    def view(self) -> Iterator[Block]:
        if self.rounding_only:
            yield Paragraph(
                "Rounding alone can explain this: there are numbers that round to the written ones and agree. "
                "If they come from counts, write them as fractions, such as 5/13."
            )
        elif self.rounding_only is not None:
            yield Paragraph(
                "This is more than rounding. Check these numbers against their sources, and whether the sources "
                "describe the same population."
            )
        yield Paragraph(
            f"If all are equally in doubt, widening them by up to {self.widening * 100:.3g} percentage points "
            "ends every conflict. To do so, paste these lines over the old ones:"
        )
        yield Table("ll", (), [(new.text, f"# line {new.line}") for new in self.replacements])


class Tally(Record):
    """`count` of the exchangeable `events` are true, and each choice of them is equally likely."""

    events: tuple[str, ...]
    count: int


class Atom(Record):
    """What is true in one possible case. `mass` is exact text, and `share` the same as a float."""

    holds: tuple[str, ...]
    tallies: tuple[Tally, ...]
    mass: str
    share: float

    def __str__(self) -> str:
        counted = (f"any {tally.count} of {tally.events[0]} ... {tally.events[-1]}" for tally in self.tallies)
        facts = [*self.holds, *counted]
        more = f" and {len(facts) - SHOWN_FACTS} more" if len(facts) > SHOWN_FACTS else ""
        return (", ".join(facts[:SHOWN_FACTS]) or "none of the events") + more


class Layer(Record):
    atoms: tuple[Atom, ...]

    def table(self) -> Table:
        shares = sorted(((atom.share, str(atom)) for atom in self.atoms), reverse=True)
        rows = [(percent(share), case) for share, case in shares[:SHOWN_ATOMS]]
        if rest := shares[SHOWN_ATOMS:]:
            rows.append((percent(sum(share for share, _ in rest)), f"{len(rest)} rarer cases, listed in the JSON"))
        return Table("rl", ("Share", "What is true"), rows)


class Reason(Record):
    """Statements that imply a bound, and the zero layers of a conditional probability that attains it."""

    statements: tuple[Statement, ...]
    witness: tuple[Layer, ...]

    def view(self, claim: str) -> Iterator[Block]:
        if self.statements:
            yield Paragraph(f"{claim}, because of:")
            yield by_line(self.statements)
        else:
            yield Paragraph(f"{claim}, as any probability is.")
        for depth, layer in enumerate(self.witness):
            yield Paragraph(
                "and, for conditions that never occur above:"
                if depth
                else "A population that fits every statement and reaches this bound:"
            )
            yield layer.table()
