"""The oracle itself, against values worked out by hand and against SciPy."""

import random
from fractions import Fraction

import pytest
from scipy.optimize import linprog

from tests.coherence_service.oracle import Always, Exchangeable, Model, Range, Term, maximise

A, B, C = (("event", name) for name in "ABC")
EVENTS = dict.fromkeys("ABC")


def stated(event, condition, lower, upper):
    return Range(Term(event, condition), Fraction(lower), Fraction(upper))


def point(event, value):
    return Range(Term(event), Fraction(value), Fraction(value))


def test_frechet_bounds():
    model = Model(EVENTS, (point(A, "0.7"), point(B, "0.6")))
    assert model.verdict() == "coherent"
    assert model.bounds(Term(("and", A, B))) == (Fraction(3, 10), Fraction(3, 5))


def test_a_statement_binds_where_its_condition_is_null():
    model = Model(EVENTS, (point(B, 0), stated(A, B, "0.9", "0.95")))
    assert model.bounds(Term(A, B)) == (Fraction("0.9"), Fraction("0.95"))
    assert Model(EVENTS, (*model.statements, stated(A, B, 0, "0.05"))).verdict() == "incoherent"


def test_symmetry_holds_in_a_later_layer():
    differ = ("exactly", 1, A, B)
    assert Model(EVENTS, (Exchangeable(("A", "B")), point(differ, 0))).bounds(Term(A, differ)) == (0.5, 0.5)


def test_a_limit_out_of_reach_is_tightened():
    model = Model(EVENTS, (Always(("->", A, B)), point(B, "0.5"), Range(Term(A), Fraction(0), Fraction(1))))
    assert model.tightened() == {6: (0, 0.5)}


@pytest.mark.parametrize("seed", range(20))
def test_the_simplex_method_agrees_with_scipy(seed):
    draw = random.Random(seed)
    rows = [[draw.randint(-4, 5) for _ in range(8)] for _ in range(6)]
    objective = [draw.randint(0, 3) for _ in range(8)]
    found = linprog([-a for a in objective], [[-a for a in row] for row in rows] + [[1] * 8], [0] * 6 + [1])
    assert float(maximise(objective, [1] * 8, rows)[0]) == pytest.approx(-found.fun, abs=1e-9)
