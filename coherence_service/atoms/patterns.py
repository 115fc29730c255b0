"""How many patterns of some events make a formula true, by the number of true events from each group."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from math import comb, prod
from typing import NamedTuple

from flint import fmpq, fmpz_poly

from coherence_service.language.formulas import Formula, Is, Not, Scope, Variable, substitute
from service_runtime.errors import LimitExceeded

MAX_CASES = 20_000
MAX_REPEATED_EVENTS = 100


class Patterns(NamedTuple):
    """`mentioned` is how many events the formula takes from each group. It is true in `satisfying[i]` of their patterns
    whose counts are the digits of i."""

    groups: tuple[int, ...]
    mentioned: tuple[int, ...]
    satisfying: tuple[int, ...]

    @classmethod
    def of(cls, formula: Formula, groups: Sequence[Scope]) -> "Patterns":
        mentioned = tuple(len(formula.scope & group) for group in groups)
        powers: dict[Variable, fmpz_poly] = {}
        for index, group in enumerate(groups):
            place = prod(size + 1 for size in mentioned[:index])
            powers |= dict.fromkeys(formula.scope & group, fmpz_poly([0, 1]) ** place)
        return cls(tuple(map(len, groups)), mentioned, tuple(map(int, _polynomial(formula, powers).coeffs())))

    def share(self, counts: Sequence[int]) -> fmpq:
        """The fraction of the whole groups' patterns with these counts in which the formula is true."""
        total = 0
        for digits, ways in enumerate(self.satisfying):
            for size, mentioned, count in zip(self.groups, self.mentioned, counts, strict=True) if ways else ():
                digits, true = divmod(digits, mentioned + 1)
                ways *= comb(size - mentioned, count - true) if count >= true else 0
            total += ways
        return fmpq(total, prod(map(comb, self.groups, counts)))


def _polynomial(whole: Formula, powers: Mapping[Variable, fmpz_poly]) -> fmpz_poly:
    """The sum, over the assignments that make the formula true, of the product of the true events' powers."""

    def every(scope: Scope) -> fmpz_poly:
        return prod((1 + powers[variable] for variable in scope), start=fmpz_poly([1]))

    @cache
    def true(formula: Formula) -> fmpz_poly:
        if isinstance(formula, Is):
            return powers[formula.variable] ** formula.value
        if isinstance(formula, Not):
            return every(formula.scope) - true(formula.part)
        mentions = Counter(variable for part in formula.parts for variable in part.scope)
        if shared := [variable for variable, count in mentions.items() if count > 1]:
            if len(shared) > MAX_REPEATED_EVENTS or true.cache_info().misses > MAX_CASES:
                raise LimitExceeded("a formula repeats too many exchangeable events for its patterns to be counted")
            rests = [substitute(formula, {shared[0]: value}) for value in (0, 1)]
            no, yes = [true(rest) * every(formula.scope - rest.scope - {shared[0]}) for rest in rests]
            return no + powers[shared[0]] * yes
        exactly = {0: fmpz_poly([1])}
        for done, part in enumerate(formula.parts, 1):
            yes, no = true(part), true(Not(part))
            counts = range(max(0, formula.least - len(formula.parts) + done), min(done, formula.most) + 1)
            exactly = {count: no * exactly.get(count, 0) + yes * exactly.get(count - 1, 0) for count in counts}
        return sum((ways for count, ways in exactly.items() if count >= formula.least), fmpz_poly())

    return true(whole)
