"""Models that keep the solver busy for as long as their size says."""

import numpy as np


def clauses(seed: int, events: int, statements: int) -> str:
    """Ranges on random three-event clauses, around their chances under a hidden mixture of worlds."""
    random = np.random.default_rng(seed)
    worlds = random.random((20, events)) < 0.5
    lines = ["events " + ", ".join(f"E{event}" for event in range(events))]
    for _ in range(statements):
        chosen, signs = random.choice(events, 3, replace=False), random.random(3) < 0.5
        chance = (worlds[:, chosen] == signs).any(axis=1).mean()
        clause = " or ".join(f"{'' if sign else 'not '}E{event}" for event, sign in zip(chosen, signs, strict=True))
        lines.append(f"P({clause}) in [{max(chance - 0.01, 0):.2f}, {min(chance + 0.01, 1):.2f}]")
    return "\n".join(lines)
