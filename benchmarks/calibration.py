"""Ten-fold log loss and calibration slope on three public data sets.

Run as `python -m benchmarks.calibration FOLDER`, where FOLDER holds heart/, mammographic/ and diabetes/.
"""

import sys
from pathlib import Path

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import RepeatedStratifiedKFold

import indicant
from benchmarks.public_data import data_sets
from indicant.records.answers import Coder

REPEATS = 5


def one_hot(rows, model):
    """The same answers as the model sees, for the regression. A missing answer has a zero in every column."""
    coders = list(map(Coder, model.message.questions))
    codes = [np.array([coder.code(cell) for cell in rows[coder.name]]) for coder in coders]
    return np.hstack([column[:, None] == np.unique(column[column > 0]) for column in codes])


def cross_validate(client, rows, options):
    """Log loss and calibration slope, averaged over the repeats: independent Bayes, the defaults, the regression."""
    column, values = options["disease"].split("=")
    diseased = rows[column].is_in(values.split(",")).to_numpy()
    answers = one_hot(rows, client.fit(rows, **options))
    predicted = np.empty((REPEATS, 3, len(rows)))
    folds = RepeatedStratifiedKFold(n_splits=10, n_repeats=REPEATS, random_state=0).split(answers, diseased)
    for fold, (train, test) in enumerate(folds):
        for method, dependence in enumerate(["none", "auto"]):
            model = client.fit(rows[train], dependence=dependence, **options)
            scores = client.score(model, rows[test], prevalence=diseased[train].mean())
            predicted[fold // 10, method, test] = scores["probability"]
        regression = LogisticRegression().fit(answers[train], diseased[train])
        predicted[fold // 10, 2, test] = regression.predict_proba(answers[test])[:, 1]
    return np.mean([[(log_loss(diseased, each), slope(diseased, each)) for each in run] for run in predicted], axis=0)


def slope(diseased, probability):
    return LogisticRegression(C=1e9).fit(logit(probability)[:, None], diseased).coef_[0, 0]


def main(folder):
    print("| Data | Independent Bayes | Indicant | Logistic regression | Against independent | Against regression |")
    print("|---|" + "--:|" * 5)
    with indicant.connect(evidence="") as client:
        for name, rows, options in data_sets(folder):
            results = cross_validate(client, rows, options)
            cells = [f"{loss:.3f} ({fitted:.2f})" for loss, fitted in results]
            cells += [f"{results[1, 0] / results[peer, 0] - 1:+.1%}" for peer in (0, 2)]
            print(f"| {name}, {len(rows)} patients |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
