"""How often the 95% interval holds a patient's true probability. Run as `python -m benchmarks.coverage`."""

import numpy as np
from scipy.special import expit, logit

import indicant
from benchmarks.cohorts import KINDS, Population, frame

MODELS = {"full": [2, 3, 2], "learned": [2, 3, 2, 2, 4, 2, 2, 3, 2, 2]}
RECORDS = (200, 2000, 20_000)
STUDIES = {"full": 100, "learned": 30}
PATIENTS = 300


def coverage(client, dependence, kind, records, studies):
    """For patients with every answer, and for patients who lack half of them."""
    held = []
    for seed in range(studies):
        population = Population(np.random.default_rng([seed, records]), MODELS[dependence], kind)
        cuts = {f"Q{place}": np.arange(1, size).tolist() for place, size in enumerate(population.sizes)}
        study = frame(*population.draw(records, missing=0.1))
        model = client.fit(study, disease="ill=1", dependence=dependence, cut=cuts)
        codes = np.hstack([population.draw(PATIENTS, missing)[0] for missing in (0, 0.5)])
        scores = client.score(model, frame(codes), prevalence=population.prevalence)
        truth = expit(population.weights(codes) + logit(population.prevalence))
        inside = (scores["lower"].to_numpy() <= truth) & (truth <= scores["upper"].to_numpy())
        held.append(np.mean(inside.reshape(2, -1), axis=1, where=codes.any(axis=0).reshape(2, -1)))
    return np.mean(held, axis=0)


def main():
    print("| Model | True dependence |", " | ".join(f"{records:,} records" for records in RECORDS), "|")
    print("|---|---|" + "--:|" * len(RECORDS))
    with indicant.connect(evidence="") as client:
        for dependence, studies in STUDIES.items():
            for kind in KINDS:
                found = (coverage(client, dependence, kind, records, studies) for records in RECORDS)
                cells = " | ".join(f"{whole:.0%} / {half:.0%}" for whole, half in found)
                print(f"| `{dependence}` | {kind} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
