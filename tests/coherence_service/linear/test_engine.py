"""Each representation against the exact oracle. Set INDICANT_SWEEP to a number of models for a longer run."""

import os
from dataclasses import replace
from fractions import Fraction
from itertools import combinations, product

import numpy as np
import pytest

from coherence_service.language.formulas import holds
from coherence_service.language.parser import parse_model
from coherence_service.language.statements import Assessment, Constraint
from coherence_service.linear.engine import Engine
from coherence_service.linear.layers import Agreement, Refutation
from coherence_service.programs.highs import Guess, run_simplex
from service_runtime.budget import Budget
from tests.coherence_service.random_models import random_model

WAYS = ["enumeration", "clique tree", "counts", "column generation"]
MODELS = int(os.environ.get("INDICANT_SWEEP", 100))
FOREVER = Budget()


def worlds(atom):
    """The atom's assignments with their masses, a count being spread over its patterns."""
    panels = [[dict.fromkeys(true, 1) for true in combinations(events, count)] for events, count in atom.counts.items()]
    patterns = [atom.values | {k: v for part in parts for k, v in part.items()} for parts in product(*panels)]
    return [(values, atom.mass / len(patterns)) for values in patterns]


def value_in(layers, term):
    for layer in layers:
        if inside := [(values, mass) for values, mass in layer if holds(term.condition, values)]:
            return sum(mass for values, mass in inside if holds(term.event, values)) / sum(mass for _, mass in inside)
    return None


def assert_agrees(agreement, model):
    layers = [[world for atom in layer.atoms() for world in worlds(atom)] for layer in agreement.layers]
    assert all(sum(mass for _, mass in layer) == 1 and min(mass for _, mass in layer) > 0 for layer in layers)
    for statement in model.statements:
        if isinstance(statement, Constraint):
            assert all(holds(statement.formula, values) for layer in layers for values, _ in layer)
        if isinstance(statement, Assessment):
            value = value_in(layers, statement.term)
            assert (statement.lower or 0) <= value <= (1 if statement.upper is None else statement.upper)
    for query in model.queries:
        assert agreement.probability(query.term) == value_in(layers, query.term)


def assert_always_loses(stakes, model):
    logic = [statement.formula for statement in model.statements if isinstance(statement, Constraint)]
    gains = []
    for choice in product(*(range(len(variable.values)) for variable in model.variables)):
        values = dict(zip(model.variables, choice, strict=True))
        live = [(s.amount, s.assessment) for s in stakes if holds(s.assessment.term.condition, values)]
        if live and all(holds(rule, values) for rule in logic):
            gains.append(sum(n * (holds(a.term.event, values) - (a.lower if n > 0 else a.upper)) for n, a in live))
    assert max(gains) < 0


def compare(seed, way):
    reference = random_model(seed)
    model = parse_model(reference.text())
    engine = Engine(model.statements, way=way)
    structure = {statement.source.line for statement in model.statements if not isinstance(statement, Assessment)}
    outcome = engine.check(FOREVER)
    assert isinstance(outcome, Agreement) == reference.consistent()
    if isinstance(outcome, Refutation):
        logic = {statement.source.line for statement in model.statements if isinstance(statement, Constraint)}
        assert not reference.only(logic | {source.line for source in outcome.sources}).consistent()
        if outcome.sources and engine.effort.way != "counts":
            assert_always_loses(outcome.stakes(FOREVER), model)
        return engine.effort.way
    assert_agrees(outcome, model)
    for query, term in zip(model.queries, reference.queries, strict=True):
        for index, side in enumerate(("lower", "upper")):
            expected = reference.bounds(term)[index]
            bound = engine.bound(query.term, side, FOREVER)
            assert bound.value == pytest.approx(expected, abs=1e-9)
            witness = bound.witness(FOREVER)
            assert_agrees(witness, model)
            assert witness.probability(query.term) == pytest.approx(expected, abs=1e-9)
            support = reference.only(structure | {source.line for source in bound.sources})
            assert support.bounds(term)[index] == pytest.approx(expected, abs=1e-9)
            outer = engine.bound(query.term, side, FOREVER, engine.assessments[::-1], outer=True).value
            plain = all(
                limit.denominator < 10**6 for each in engine.assessments for limit in (each.lower, each.upper) if limit
            )
            assert -1e-15 <= (Fraction(outer) - expected) * (1 if index else -1) <= (1e-9 if plain else 1)
    return engine.effort.way


@pytest.mark.parametrize("way", WAYS)
def test_every_representation_agrees_with_the_oracle(way):
    taken = set()
    for seed in range(MODELS // 3 if way == "column generation" else MODELS):
        try:
            taken.add(compare(seed, way))
        except Exception as error:
            error.add_note(f"seed {seed}:\n{random_model(seed).text()}")
            raise
    assert way in taken


def test_exact_pivots_alone_give_the_same_answers(monkeypatch):
    def give_up(problem, start, budget):
        return Guess(False, np.zeros(len(problem.costs)), np.zeros(len(problem.row_limits[0])), [])

    monkeypatch.setattr("coherence_service.programs.units.run_simplex", give_up)
    for seed in range(1000, 1015):
        compare(seed, "clique tree")


def test_wrong_bases_and_duals_from_the_solver_change_no_answer(monkeypatch):
    draw = np.random.default_rng(0)

    def mislead(problem, start, budget):
        noisy = replace(problem, costs=problem.costs + draw.uniform(0, 0.1, len(problem.costs)))
        return run_simplex(noisy, start, budget)

    monkeypatch.setattr("coherence_service.programs.units.run_simplex", mislead)
    for seed in range(2000, 2025):
        compare(seed, "enumeration")


def test_layers_kept_from_earlier_queries_save_programs_and_change_no_bound():
    random, tests = np.random.default_rng(5), [f"T{number}" for number in range(8)]
    lines = [f"events D, {', '.join(tests)}", "P(D) = 0.3"]
    lines += [f"P({t} | D) in [0.7, 0.9{i}]\nP({t} | not D) in [0.2{i}, 0.4]" for i, t in enumerate(tests)]
    for _ in range(40):
        findings = [random.choice(["", "not "]) + test for test in random.permutation(tests)[: random.integers(1, 7)]]
        lines.append(f"ask P(D | {' and '.join(findings)})")
    model = parse_model("\n".join(lines))
    warm, saved = Engine(model.statements), 0
    warm.check(FOREVER)
    for query in model.queries:
        fresh = Engine(model.statements)
        fresh.check(FOREVER)
        saved -= fresh.effort.programs - warm.effort.programs
        for side in ("lower", "upper"):
            bound, expected = (engine.bound(query.term, side, FOREVER) for engine in (warm, fresh))
            assert bound.value == pytest.approx(expected.value, abs=1e-9)
        saved += fresh.effort.programs - warm.effort.programs
        assert_agrees(witness := bound.witness(FOREVER), model)
        assert witness.probability(query.term) == pytest.approx(bound.value, abs=1e-9)
    assert saved > 0
