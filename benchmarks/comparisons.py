"""Models with comparisons against SCIP, and independent tests against pyAgrum's credal sampling."""

import random
from itertools import count, cycle
from pathlib import Path

import pyagrum as gum

import indicant
from benchmarks.timing import Row, main, race
from coherence_service.language.parser import parse_model
from tests.coherence_service.comparisons.bilinear import scip_bound

MODELS = Path(__file__).parents[1] / "examples" / "models"
NAMES = ["two-tests-positive", "two-tests-limited", "two-tests-independent", "asbestosis-comparisons"]
GAP = 1e-4

_runs = count()


def bounds(client, text):
    """The verdict and every bound. A fresh comment keeps the service from reusing its last answer."""
    result = client.bounds(f"{text}\n# run {next(_runs)}")
    assert result.verdict == "coherent"
    assert all(bound.gap <= GAP for bound in result.bounds)
    return [value for bound in result.bounds for value in (bound.lower, bound.upper)]


def against_scip(client, name):
    text = (MODELS / f"{name}.prob").read_text()
    model = parse_model(text)

    def scip():
        sides = [(query.term, side) for query in model.queries for side in ("lower", "upper")]
        return [scip_bound(model, term, side, gap=GAP)[0] for term, side in sides]

    # SCIP knows no zero layers, so its ranges are wider where the prevalence may be 0, as for asbestosis.
    excess = [(ours - theirs) * sign for ours, theirs, sign in zip(bounds(client, text), scip(), cycle((1, -1)))]
    assert min(excess) >= -3 * GAP
    assert max(excess) <= 3 * GAP or name.startswith("asbestosis")
    return Row(f"`{name}`, to 1e-4", "SCIP", *race(lambda: bounds(client, text), scip, repeats=3), 2)


def against_sampling(client, seed, size=10):
    rng = random.Random(seed)

    def interval(least, most):
        lower = rng.randint(least, most)
        return lower / 100, (lower + rng.randint(2, 8)) / 100

    prevalence = interval(5, 30)
    tests = {f"T{n}": (interval(60, 90), interval(5, 30), rng.random() < 0.55) for n in range(size)}
    lines = [f"events D, {', '.join(tests)}", f"P(D) in {list(prevalence)}"]
    for test, (diseased, healthy, _) in tests.items():
        lines += [f"P({test} | D) in {list(diseased)}", f"P({test} | not D) in {list(healthy)}"]
    lines += [f"independent {', '.join(tests)} given {state}" for state in ("D", "not D")]
    findings = " and ".join(test if positive else f"not {test}" for test, (_, _, positive) in tests.items())
    text = "\n".join([*lines, f"ask P(D | {findings})"])

    (lower, upper), (least, greatest) = bounds(client, text), sample(prevalence, tests)
    assert 0 < lower - 1e-9 <= least <= greatest <= upper + 1e-9 < 1
    seconds = race(lambda: bounds(client, text), lambda: sample(prevalence, tests), repeats=3)
    return Row(f"{size} independent tests with interval accuracies, seed {seed}", "pyAgrum sampling", *seconds, 2)


def sample(prevalence, tests):
    """The least and greatest probability that sampling comes upon, under pyAgrum's default stopping rule."""
    structure = ";".join(f"D->{test}" for test in tests)
    lowest, highest = gum.fastBN(structure), gum.fastBN(structure)
    for network, end in ((lowest, 0), (highest, 1)):
        network.cpt("D").fillWith([1 - prevalence[1 - end], prevalence[end]])
        for test, (diseased, healthy, _) in tests.items():
            network.cpt(test).fillWith([1 - healthy[1 - end], healthy[end], 1 - diseased[1 - end], diseased[end]])
    credal = gum.CredalNet(lowest, highest)
    credal.intervalToCredal()
    sampler = gum.CNMonteCarloSampling(credal)
    sampler.setEvidence({test: int(positive) for test, (_, _, positive) in tests.items()})
    sampler.makeInference()
    return sampler.marginalMin("D")[1], sampler.marginalMax("D")[1]


def rows():
    with indicant.connect() as client:
        yield from (against_scip(client, name) for name in NAMES)
        yield from (against_sampling(client, seed) for seed in (1, 2))


if __name__ == "__main__":
    main(rows)
