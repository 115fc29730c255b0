"""Checks an answer's reasons on their own terms, in exact arithmetic. Only the parser is borrowed from the service."""

import itertools
import math
from fractions import Fraction

import pytest

from coherence_service.language import formulas, statements
from coherence_service.language.parser import parse_model
from tests.coherence_service import oracle

NONLINEAR_TOLERANCE = Fraction(1, 10**9)


def formula(parsed):
    if isinstance(parsed, formulas.Is):
        name, values = parsed.variable.name, parsed.variable.values
        return ("is", name, bool(parsed.value) if values == formulas.TRUTH else values[parsed.value])
    if isinstance(parsed, formulas.Not):
        return ("not", formula(parsed.part))
    parts = [formula(part) for part in parsed.parts]
    return ("and", ("atleast", parsed.least, *parts), ("atmost", parsed.most, *parts))


def term(parsed):
    return oracle.Term(formula(parsed.event), formula(parsed.condition))


def linear(parsed):
    match parsed:
        case statements.Constraint():
            return oracle.Always(formula(parsed.formula))
        case statements.Assessment():
            return oracle.Range(term(parsed.term), parsed.lower, parsed.upper)
        case statements.Exchangeability():
            return oracle.Exchangeable(tuple(event.variable.name for event in parsed.events), formula(parsed.condition))
    return None


def pasted(text, repair):
    lines = text.split("\n")
    for replacement in repair.replacements:
        assert lines[replacement.line - 1].startswith(replacement.old)
        lines[replacement.line - 1] = replacement.text
    return "\n".join(lines)


class Audit:
    def __init__(self, text):
        self.text = text
        parsed = parse_model(text)
        self.variables = {v.name: None if v.values == formulas.TRUTH else v.values for v in parsed.variables}
        self.queries = [term(query.term) for query in parsed.queries]
        self.linear = {s.source.line: linear(s) for s in parsed.statements if linear(s)}
        self.nonlinear = [s for s in parsed.statements if not linear(s)]

    def model(self, lines=None):
        return oracle.Model(self.variables, tuple(self.linear[n] for n in (self.linear if lines is None else lines)))

    def everything(self, result):
        """For an answer with `explain`. What needs the oracle's verdict is checked on linear models only."""
        for query, bound in zip(self.queries, result.bounds, strict=not result.conflict):
            for side, reason in enumerate((bound.lower_reason, bound.upper_reason)):
                value = (bound.lower, bound.upper)[side]
                attained = self.probability(query, self.witness(reason.witness))
                assert float(attained) == pytest.approx(value, abs=bound.gap + 1e-9)
                if not self.nonlinear:
                    implied = self.model([statement.line for statement in reason.statements]).bounds(query)[side]
                    assert float(implied) == pytest.approx(value, abs=2e-9)
        if result.conflict and not self.nonlinear:
            conflicts = (result.conflict, *result.further_conflicts)
            for conflict in conflicts:
                self.conflict(conflict)
                self.bet(conflict)
            if result.repair:
                assert Audit(pasted(self.text, result.repair)).model().consistent()
            else:
                assert not all(conflict.mendable for conflict in conflicts)

    def conflict(self, conflict):
        assert conflict.minimal
        assert not self.model(conflict.lines).consistent()
        for dropped in conflict.lines:
            assert self.model([line for line in conflict.lines if line != dropped]).consistent()
        structure = [line for line in conflict.lines if not isinstance(self.linear[line], oracle.Range)]
        assert conflict.mendable == self.model(structure).consistent()

    def bet(self, conflict):
        """Each price is one that its line accepts, and the bets lose wherever any of them is on."""
        model = self.model(conflict.lines)
        assert conflict.stakes or not model.worlds
        terms = Audit(self.text + "".join(f"\nask {stake.term}" for stake in conflict.stakes)).queries
        bets = [
            (bet, Fraction(stake.tickets), Fraction(stake.price))
            for bet, stake in zip(terms[len(self.queries) :], conflict.stakes, strict=True)
        ]
        for (bet, tickets, price), stake in zip(bets, conflict.stakes, strict=True):
            stated = self.linear[stake.line]
            assert stake.line in conflict.lines
            if isinstance(stated, oracle.Range):
                assert (bet, price) == (stated.term, stated.lower if tickets > 0 else stated.upper)
            elif self.model([stake.line]).consistent():
                assert self.model([stake.line]).bounds(bet) == (price, price)
        for world in model.worlds:
            on = [(bet, tickets, price) for bet, tickets, price in bets if oracle.holds(bet.condition, world)]
            assert not on or sum(tickets * (oracle.holds(bet.event, world) - price) for bet, tickets, price in on) < 0
        assert not bets or any(oracle.holds(bet.condition, world) for bet, _, _ in bets for world in model.worlds)

    def witness(self, witness):
        """The layers, as lists of (world, mass), once they are seen to satisfy every statement."""
        layers = [[pair for atom in layer.atoms for pair in self.worlds(atom)] for layer in witness]
        for layer in layers:
            assert sum(mass for _, mass in layer) == 1
            assert all(mass > 0 for _, mass in layer)
        for statement in self.linear.values():
            if isinstance(statement, oracle.Always):
                assert all(oracle.holds(statement.formula, world) for layer in layers for world, _ in layer)
            elif isinstance(statement, oracle.Range):
                upper = 1 if statement.upper is None else statement.upper
                assert (statement.lower or 0) <= self.probability(statement.term, layers) <= upper
            else:
                self.symmetry(statement, layers)
        for statement in self.nonlinear:
            (self.comparison if isinstance(statement, statements.Comparison) else self.independence)(statement, layers)
        return layers

    def worlds(self, atom):
        world = {
            name: next(value for value in values if f"{name} is {value}" in atom.holds)
            if values
            else name in atom.holds
            for name, values in self.variables.items()
        }
        choices = list(itertools.product(*(itertools.combinations(t.events, t.count) for t in atom.tallies)))
        return [(world | dict.fromkeys(itertools.chain(*c), True), Fraction(atom.mass) / len(choices)) for c in choices]

    @staticmethod
    def probability(query, layers):
        for layer in layers:
            if inside := [(world, mass) for world, mass in layer if oracle.holds(query.condition, world)]:
                return sum(m for w, m in inside if oracle.holds(query.event, w)) / sum(mass for _, mass in inside)
        raise AssertionError(f"no layer gives mass to the condition of {query}")

    @staticmethod
    def symmetry(statement, layers):
        pairs = [(depth, world, mass) for depth, layer in enumerate(layers) for world, mass in layer]
        for given, rows in statement.groups([world for _, world, _ in pairs]):
            first = min(depth for (depth, _, _), inside in zip(pairs, given, strict=True) if inside)
            for row in rows:
                assert sum(a * mass for a, (depth, _, mass) in zip(row, pairs, strict=True) if depth == first) == 0

    def comparison(self, statement, layers):
        left, right = (self.probability(term(side), layers) for side in (statement.left, statement.right))
        k = statement.factor
        excess = left - (k * right / (1 - right + k * right) if statement.odds else k * right)
        assert {">=": -excess, "<=": excess, "=": abs(excess)}[statement.relation] <= NONLINEAR_TOLERANCE

    def independence(self, statement, layers):
        condition = formula(statement.condition)
        for pattern in itertools.product(*((formula(event), ("not", formula(event))) for event in statement.events)):
            margins = (self.probability(oracle.Term(part, condition), layers) for part in pattern)
            joint = self.probability(oracle.Term(("and", *pattern), condition), layers)
            assert abs(joint - math.prod(margins)) <= NONLINEAR_TOLERANCE
