"""Fitting and scoring a million patients from a frame, against scikit-learn's naive Bayes."""

import numpy as np
from sklearn.naive_bayes import CategoricalNB

import indicant
from benchmarks.cohorts import Population, frame
from benchmarks.timing import Row, main, race
from tests.servers import running

PATIENTS = 1_000_000
POLICY = {"prevalence": 0.4, "thresholds": (0.1, 0.9)}
SHAPES = [  # the questions' sizes, the share of missing answers, and the aim for scoring embedded
    ("10 yes/no questions", [2] * 10, 0.0, 2),
    ("10 questions of 2 to 5 answers", [2, 3, 5, 2, 4, 3, 2, 4, 3, 5], 0.0, 2),
    ("30 questions with 20% missing", [2, 2, 3] * 10, 0.2, 1),
]


def shape_rows(embedded, remote, name, sizes, missing, aim):
    """The peer gets ready-made codes, with "missing" as one more answer, and gives only the probability."""
    codes, healthy = Population(np.random.default_rng(len(name)), sizes, "both").draw(PATIENTS, missing)
    records, patients, matrix = frame(codes, healthy), frame(codes), codes.T.astype(np.int64)
    model, peer = embedded.fit(records, disease="ill=1"), CategoricalNB().fit(matrix, healthy)
    name = f"{name} (`{model.dependence}`)"
    here, there, theirs = race(
        lambda: embedded.score(model, patients, **POLICY),
        lambda: remote.score(model, patients, **POLICY),
        lambda: peer.predict_proba(matrix),
    )
    yield Row(f"Score 1M patients, {name}", "`CategoricalNB.predict_proba`", here, theirs, aim)
    if len(sizes) == 10:
        yield Row(f"Score 1M patients, {name}, over gRPC", "`CategoricalNB.predict_proba`", there, theirs, 1)
        ours, theirs = race(lambda: embedded.fit(records, disease="ill=1"), lambda: peer.fit(matrix, healthy))
        yield Row(f"Fit 1M records, {name}", "`CategoricalNB.fit`", ours, theirs, 1)


def rows():
    with (
        running("-m", "evidence_service") as server,
        indicant.connect(evidence="") as embedded,
        indicant.connect(evidence=server.address) as remote,
    ):
        for shape in SHAPES:
            yield from shape_rows(embedded, remote, *shape)


if __name__ == "__main__":
    main(rows)
