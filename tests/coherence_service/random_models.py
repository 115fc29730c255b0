"""Seeded small models for the oracle, drawn around a hidden conditional probability so that many only just agree."""

import math
import random
from collections import defaultdict
from fractions import Fraction

from tests.coherence_service.oracle import TRUE, Always, Exchangeable, Model, Range, Term, holds

HAIRS = [Fraction(1, 10**digits) for digits in (6, 9, 12, 18)]
ROUND_NUMBERS = [*(Fraction(tenths, 10) for tenths in range(11)), Fraction(0), Fraction(1), Fraction(1, 3)]


def random_model(seed):
    """Up to 48 atoms, with zero layers, point values, variables, logic, exchangeability and masses down to 1e-18."""
    draw = random.Random(seed)
    variables, structure, formula = (_raters if draw.random() < 0.15 else _general)(draw)
    skeleton = Model(variables, tuple(structure))
    if not skeleton.worlds:
        return skeleton
    layers = _hidden_layers(draw, skeleton)

    def term():
        condition = TRUE if draw.random() < 0.3 else formula()
        return Term(formula(), condition) if any(holds(condition, world) for world in skeleton.worlds) else term()

    mistakes = draw.choice((0, 0, 0.15, 0.4))
    terms = [term() for _ in range(draw.randint(1, 7))]
    statements = structure + [_range(draw, stated, _value(stated, layers), mistakes) for stated in terms]
    draw.shuffle(statements)
    return Model(variables, tuple(statements), tuple(term() for _ in range(draw.randint(1, 3))))


def _general(draw):
    events = list("ABCDE"[: draw.choice((2, 3, 3, 4, 4, 5))])
    variables = dict.fromkeys(events)
    if len(events) < 5 and draw.random() < 0.25:
        variables["V"] = ("low", "mid", "high")

    def literal():
        name = draw.choice(list(variables))
        plain = ("is", name, draw.choice(variables[name])) if variables[name] else ("event", name)
        return ("not", plain) if draw.random() < 0.3 else plain

    def formula(depth=2):
        if not depth or draw.random() < 0.55:
            return literal()
        word = draw.choice(("and", "and", "and", "or", "or", "->", "<->", "atleast", "atmost", "exactly"))
        if word in ("atleast", "atmost", "exactly"):
            return (word, draw.randint(1, 2), literal(), literal(), literal())
        return (word, formula(depth - 1), formula(depth - 1))

    structure = [Always((draw.choice(("or", "->")), formula(1), formula(1))) for _ in range(draw.choice((0, 0, 1, 2)))]
    if draw.random() < 0.25:
        condition = draw.choice((TRUE, literal()))
        if any(holds(condition, world) for world in Model(variables, tuple(structure)).worlds):
            structure.append(Exchangeable(tuple(draw.sample(events, min(len(events), draw.randint(2, 3)))), condition))
    return variables, structure, formula


def _raters(draw):
    """Raters who are exchangeable with the disease and without it, so that counting them is enough."""
    raters = tuple(f"R{number}" for number in range(draw.randint(2, 4)))
    diseased = ("event", "D")
    events = [("event", name) for name in raters]

    def formula():
        votes = (draw.choice(("atleast", "atmost", "exactly")), draw.randint(1, len(raters) - 1), *events)
        state = draw.choice((diseased, ("not", diseased)))
        return draw.choice((state, state, votes, draw.choice(events), ("and", state, votes)))

    structure = [Exchangeable(raters, diseased), Exchangeable(raters, ("not", diseased))]
    return dict.fromkeys(("D", *raters)), structure, formula


def _hidden_layers(draw, skeleton):
    """Layers of (world, weight). Worlds that an exchangeability swaps share their layer and weight."""
    swapped = next((stated.events for stated in skeleton.statements if isinstance(stated, Exchangeable)), ())
    depth = draw.choice((1, 1, 2, 3, 6))
    scales = draw.choice(([1], [1], [1, 1, 10**6, 10**12, 10**18]))
    places = defaultdict(lambda: (draw.randrange(depth), Fraction(draw.randint(1, 5), draw.choice(scales))))
    layers = [[] for _ in range(depth)]
    for world in skeleton.worlds:
        others = [value for name, value in world.items() if name not in swapped]
        layer, weight = places[sum(world[name] for name in swapped), *others]
        layers[layer].append((world, weight))
    return layers


def _value(term, layers):
    for layer in layers:
        if inside := [(world, weight) for world, weight in layer if holds(term.condition, world)]:
            return sum(weight for world, weight in inside if holds(term.event, world)) / sum(w for _, w in inside)
    raise AssertionError("every world is in a layer")


def _range(draw, term, value, mistakes):
    if draw.random() < mistakes:
        hair = draw.choice(HAIRS)
        value = min(1, max(0, draw.choice((value + hair, value - hair, hair, 1 - hair, draw.choice(ROUND_NUMBERS)))))
    steps = draw.choice((10, 100))
    lower = draw.choice((value, value / Fraction(2), Fraction(math.floor(value * steps), steps)))
    upper = draw.choice((value, min(1, value * 2), Fraction(math.ceil(value * steps), steps)))
    limits = draw.choice(((value, value), (value, value), (lower, upper), (lower, upper), (lower, None), (None, upper)))
    return Range(term, *(limit if limit is None else Fraction(limit) for limit in limits))
