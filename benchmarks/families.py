"""Seeded families of linear models at any size, as `.prob` text. Each has a query whose answer is not [0, 1]."""

import random
from itertools import pairwise


def names(prefix, count):
    return [f"{prefix}{number}" for number in range(count)]


def text(events, *lines):
    return "\n".join([f"events {', '.join(events)}", *lines, ""])


def within(draw, least, most, width=0.05, digits=3):
    """A range up to this wide, which starts between the least and the most."""
    lower = draw.uniform(least, most)
    return f"in [{lower:.{digits}f}, {lower + draw.uniform(0.1, 1) * width:.{digits}f}]"


def panel(size, seed=0):
    """One disease and its tests, so sensitive that some patients must have them all positive."""
    draw, tests = random.Random(seed), names("T", size)
    lines = [f"P(D) {within(draw, 0.05, 0.3)}"]
    for test in tests:
        lines.append(f"P({test} | D) {within(draw, 1 - 0.8 / size, 1 - 0.2 / size, 0.1 / size, 2 + len(str(size)))}")
        lines.append(f"P({test} | not D) {within(draw, 0.05, 0.3)}")
    return text(["D", *tests], *lines, f"ask P(D | {' and '.join(tests)})")


def chain(size, seed=0):
    """Each event depends on the one before."""
    draw, links = random.Random(seed), names("X", size)
    lines = [f"P(X0) {within(draw, 0.2, 0.6)}"]
    for before, link in pairwise(links):
        lines.append(f"P({link} | {before}) {within(draw, 0.7, 0.9)}")
        lines.append(f"P({link} | not {before}) {within(draw, 0.05, 0.3)}")
    return text(links, *lines, f"ask P({links[-1]})")


def causes(size, seed=0):
    """Ten diseases, and findings that each depend on two of them. Asked about one disease, given five findings."""
    draw, diseases, findings = random.Random(seed), names("D", 10), names("F", size)
    lines = [f"P({disease}) {within(draw, 0.02, 0.2)}" for disease in diseases]
    pairs = {finding: draw.sample(diseases, 2) for finding in findings}
    for finding, (one, other) in pairs.items():
        lines.append(f"P({finding} | {one} and {other}) {within(draw, 0.92, 0.95)}")
        lines.append(f"P({finding} | {one} and not {other}) {within(draw, 0.85, 0.92)}")
        lines.append(f"P({finding} | not {one} and {other}) {within(draw, 0.85, 0.92)}")
        lines.append(f"P({finding} | not {one} and not {other}) {within(draw, 0.001, 0.01, 0.01)}")
    suspect = pairs["F0"][0]
    shown = [finding for finding in findings if suspect in pairs[finding]][:5]
    return text([*diseases, *findings], *lines, f"ask P({suspect} | {' and '.join(shown)})")


def clauses(size, seed=0, width=0.1):
    """Twice as many random clauses as events, each with a range around its value in a hidden distribution."""
    draw, events = random.Random(seed), names("E", size)
    hidden = [{event: draw.random() < 0.5 for event in events} for _ in range(50)]
    lines = []
    for _ in range(2 * size):
        signs = {event: draw.random() < 0.5 for event in draw.sample(events, 3)}
        value = sum(any(world[event] == sign for event, sign in signs.items()) for world in hidden) / len(hidden)
        clause = " or ".join(event if sign else f"not {event}" for event, sign in signs.items())
        lower, upper = max(0, value - draw.uniform(0, width)), min(1, value + draw.uniform(0, width))
        lines.append(f"P({clause}) in [{lower:.2f}, {upper:.2f}]")
    return text(events, *lines, f"ask P({clause} or {draw.choice(events)})")


def raters(size, seed=0):
    """Raters who are exchangeable with the disease and without it, asked about their majority."""
    draw, readers = random.Random(seed), names("R", size)
    everyone = ", ".join(readers)
    return text(
        ["D", *readers],
        f"P(D) {within(draw, 0.1, 0.3)}",
        f"P(R0 | D) {within(draw, 0.8, 0.9)}",
        f"P(R0 | not D) {within(draw, 0.02, 0.1)}",
        f"exchangeable {everyone} given D",
        f"exchangeable {everyone} given not D",
        f"ask P(D | atleast({size // 2 + 1}, {everyone}))",
    )
