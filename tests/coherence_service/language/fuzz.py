"""Feeds the parser mutated models: `python -m tests.coherence_service.language.fuzz COUNT`.

Any exception but a refusal ends the run with its seed. Whatever is read must also print and read back.
"""

import random
import re
import sys
import time
from collections import Counter
from pathlib import Path

from coherence_service.language.notation import formula_text
from coherence_service.language.parser import parse_model, parse_queries
from service_runtime.errors import InvalidInput, LimitExceeded

MODELS = [path.read_text() for path in sorted((Path(__file__).parents[3] / "examples" / "models").glob("*.prob"))]
MODELS.append('events "a b", É\nvariable V in {x, 2, "y\\"z"}\nalways V is not 2 <-> É\nask accuracy of "a b" for É')
PIECES = [
    *"()[]{},|=<>*/%#\"\\'.-e0 \t\r\n\0¬∧→≥∈“”„（²½٣ßİ\u0301\u200b\ufeff\u00a0\u2028\U0001f600",
    *re.split(" ", "not and or is in given true -> <-> atleast( exactly(0, P( odds( ask define events variable"),
    *("1e-300", "1e999", "9" * 99, "1/0", "\\u00e9", "\\ud800", "accuracy of", " for "),
]


def mutated(rng):
    pieces = re.findall(r"\w+|.", rng.choice(MODELS), re.DOTALL)
    for _ in range(rng.choice([1, 1, 2, 4, 16])):
        start = rng.randrange(len(pieces) + 1)
        stop = start + rng.choice([0, 0, 1, 1, 5])
        donor = rng.randrange(len(pieces) + 1)
        new = rng.choice([[], [rng.choice(PIECES)], [chr(rng.randrange(0x3000))], pieces[donor : donor + 6]])
        pieces[start:stop] = new * rng.choice([1] * 20 + [2, 99, 1_000])
    return "".join(pieces)


def try_out(rng):
    model = parse_model(mutated(rng))
    for query in model.queries:
        printed = f"P({formula_text(query.term.event)})"
        try:
            parse_queries(model, [printed, query.term.text])
        except InvalidInput as error:
            raise AssertionError(printed) from error
    return model


def fuzz(seeds):
    outcomes = Counter()
    for seed in seeds:
        rng, start = random.Random(seed), time.process_time()
        try:
            model = try_out(rng)
            outcomes["read"] += 1
            parse_queries(model, mutated(rng).split("\n"))
        except InvalidInput as error:
            assert all(re.fullmatch(r"line \d+, column \d+|queries\[\d+\]", field) for field, _ in error.violations)
            str(error.violations).encode()
            outcomes["InvalidInput"] += 1
        except LimitExceeded:
            outcomes["LimitExceeded"] += 1
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise
        outcomes["slowest, ms"] = max(outcomes["slowest, ms"], round(1000 * (time.process_time() - start)))
    return outcomes


if __name__ == "__main__":
    print(dict(fuzz(range(int(sys.argv[1])))))
