"""Random models with comparisons: `python -m tests.coherence_service.comparisons.sweep FIRST_SEED LAST_SEED`.

Where no condition can be null they are compared with SCIP, and elsewhere with linear special cases of themselves.
"""

import math
import random
import sys
from collections import Counter
from fractions import Fraction
from functools import partial
from itertools import chain, combinations, product

from coherence_service.agreeing import DEFAULT_GAP, AgreeingClass
from coherence_service.language.formulas import all_of
from coherence_service.language.parser import parse_model
from coherence_service.language.statements import Assessment, Comparison, Conditional, Independence
from coherence_service.linear.engine import Engine
from coherence_service.linear.layers import Refutation
from service_runtime.budget import Budget
from service_runtime.errors import OutOfTime
from tests.coherence_service.comparisons.bilinear import scip_bound

SCIP_TOLERANCE = 2e-5


def random_text(seed, floor=0.01):
    """Three or four events. With a floor under every world, no condition can be null."""
    rng = random.Random(seed)
    events = "ABCD"[: rng.choice([3, 3, 4])]

    def formula(names):
        literals = [rng.choice(["", "", "not "]) + name for name in names]
        return rng.choice([" and ", " and ", " or "]).join(literals)

    def term():
        names, size = rng.sample(events, len(events)), rng.choice([1, 1, 1, 2])
        condition = formula(names[size : size + rng.randrange(3)])
        return f"({formula(names[:size])}{condition and ' | '}{condition})"

    lines = [f"events {', '.join(events)}"]
    if floor:
        worlds = product(*((name, f"not {name}") for name in events))
        lines += [f"P({' and '.join(world)}) >= {floor}" for world in worlds]
    for _ in range(rng.randint(2, 5)):
        lower = rng.randrange(10, 70, 5) if floor else rng.choice([0, 0, 20, 50, 70, 100])
        lines.append(f"P{term()} in [{lower}%, {min(100, lower + rng.choice([0, 5, 10, 20, 30]))}%]")
    for _ in range(rng.randint(1, 3)):
        names, scale = rng.sample(events, len(events)), rng.choice(["P", "odds"])
        size, relation = rng.randint(2, 3), rng.choice([">=", "<=", ">=", "<=", "="])
        given = "".join(f" given {formula([name])}" for name in names[size:][: rng.randrange(2)])
        comparison = f"{scale}{term()} {relation} {rng.choice(['1', '1', '2', '2/3', '1.2'])} * {scale}{term()}"
        structure = f"{rng.choice(['independent'] * 4 + ['exchangeable'])} {', '.join(names[:size])}{given}"
        lines.append(comparison if rng.random() < 0.65 else structure)
    return "\n".join([*lines, f"ask P{term()}"])


def assert_agrees(model, member):
    """Checks a witness in exact arithmetic, from its layers alone."""

    def probability(event, condition):
        layer = next((layer for layer in member.layers if layer.mass(condition)), None)
        return layer and layer.mass(all_of(event, condition)) / layer.mass(condition)

    for statement in model.statements:
        if isinstance(statement, Assessment):
            value = probability(statement.term.event, statement.term.condition)
            assert (statement.lower or 0) <= value <= (1 if statement.upper is None else statement.upper)
        elif isinstance(statement, Comparison):
            p, q = (probability(term.event, term.condition) for term in (statement.left, statement.right))
            k = statement.factor
            excess = p - (k * q / (1 - q + k * q) if statement.odds else k * q)
            assert {">=": -excess, "<=": excess, "=": abs(excess)}[statement.relation] <= 1e-9
        elif isinstance(statement, Independence):
            for size in range(2, len(statement.events) + 1):
                for *earlier, last in combinations(statement.events, size):
                    joint, first, second = (
                        probability(event, statement.condition) or 0
                        for event in (all_of(*earlier, last), all_of(*earlier), last)
                    )
                    assert abs(joint - first * second) <= 1e-9


def compare(model, reference, tolerance, seconds):
    """`reference(term, side)` gives a value that no member passes and one that a member has, or None for no member."""
    agreeing, term, closed = AgreeingClass(model.statements), model.queries[0].term, True
    try:
        outcome = agreeing.check(Budget(seconds))
    except OutOfTime:
        return "undecided"
    if isinstance(outcome, Refutation):
        assert reference(term, "lower") is None
        return "incoherent"
    for side, sign in (("lower", 1), ("upper", -1)):
        extreme = agreeing.extreme(term, side, Budget(seconds))
        if found := reference(term, side):
            outer, inner = found
            assert sign * (inner - extreme.value) >= -tolerance, "a member lies beyond the outer bound"
            assert sign * (outer - extreme.value) <= extreme.gap + tolerance, "the gap is too small"
        if witness := extreme.witness(Budget()):
            assert_agrees(model, witness)
            assert abs(witness.probability(term) - extreme.value) <= extreme.gap + 2e-9
        closed &= bool(witness) and extreme.gap <= DEFAULT_GAP
    return ("agreed" if found else "witnessed only") if closed else "wider gap"


def compare_with_scip(seed, seconds=5):
    model = parse_model(random_text(seed))
    return compare(model, partial(scip_bound, model, gap=1e-5, seconds=seconds), SCIP_TOLERANCE, seconds)


def compare_with_fixed_values(seed, seconds=5):
    model, rng = parse_model(random_text(seed, floor=0)), random.Random(seed)
    engine = Engine(model.statements)
    cases = [case for _ in range(8) if (case := special_case(model, engine, rng))]

    def reference(term, side):
        values = [engine.bound(term, side, Budget(), case).value for case in cases]
        return None if not values else (0, min(values)) if side == "lower" else (1, max(values))

    return compare(model, reference, 2e-9, seconds)


def special_case(model, engine, rng):
    """Coherent assessments that fix each right side and each margin at a value drawn from its range, or None."""
    case = list(engine.assessments)

    def fix(source, term):
        ends = [engine.bound(term, side, Budget(), case) for side in ("lower", "upper")]
        lower, upper = (Fraction(end.value if end else 0).limit_denominator(10_000) for end in ends)
        value = lower + (upper - lower) * Fraction(rng.randint(0, 4), 4)
        case.append(Assessment(source, term, value, value))
        return value

    for each in model.statements:
        if isinstance(each, Comparison):
            t, k = fix(each.source, each.right), each.factor
            limit = k * t / (1 - t + k * t) if each.odds else k * t
            limits = {">=": (limit, None), "<=": (None, limit), "=": (limit, limit)}[each.relation]
            case.append(Assessment(each.source, each.left, *limits))
        elif isinstance(each, Independence):
            margins = {event: fix(each.source, Conditional(event, each.condition)) for event in each.events}
            for subset in chain(combinations(margins, 2), combinations(margins, 3)):
                value = math.prod(margins[event] for event in subset)
                case.append(Assessment(each.source, Conditional(all_of(*subset), each.condition), value, value))
    return None if isinstance(engine.check(Budget(), case), Refutation) else case


if __name__ == "__main__":
    for comparison in (compare_with_scip, compare_with_fixed_values):
        print(comparison.__name__, dict(Counter(map(comparison, range(int(sys.argv[1]), int(sys.argv[2]))))))
