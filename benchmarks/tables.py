"""Many tables, from a frame: against statsmodels without intervals, and against prob_conf_mat with them."""

from contextlib import closing

import numpy as np
import polars as pl
from prob_conf_mat import Study
from statsmodels.stats.contingency_tables import Table2x2

from benchmarks.timing import Row, main, race
from indicant.tables.operations import weigh
from indicant.transport import Services


def synthetic_tables(count, seed):
    """Groups of 10 to 10,000 patients, with accuracies from poor to perfect, so that some cells are empty."""
    random = np.random.default_rng(seed)
    diseased, healthy = (10 ** random.uniform(1, 4, (2, count))).astype(int)
    tp, tn = random.binomial([diseased, healthy], random.beta(5, 1.5, (2, count)))
    return pl.DataFrame({"tp": tp, "fn": diseased - tp, "fp": healthy - tn, "tn": tn})


def with_statsmodels(tables):
    """Only the positive answer's weight and its SD, which is less than Indicant gives."""
    fitted = (Table2x2(cells) for cells in tables.to_numpy().reshape(-1, 2, 2))
    return np.array([(table.log_riskratio, table.log_riskratio_se) for table in fitted])


def with_prob_conf_mat(tables):
    """The limits of both answers' likelihood ratios, from its default of 10,000 draws under the uniform prior."""
    limits = []
    for cells in tables.to_numpy().reshape(-1, 2, 2):
        study = Study(seed=0, num_samples=10_000, ci_probability=0.95)
        study.add_experiment("all/one", confusion_matrix=cells, prevalence_prior=1, confusion_prior=1)
        for metric in ("plr", "nlr"):
            study.add_metric(metric)
        draws = [study.get_metric_samples(metric, "all/one", "posterior").values[:, 0] for metric in ("plr", "nlr")]
        limits.append(np.log(np.quantile(draws, [0.025, 0.975], axis=1)).T.ravel())
    return np.array(limits)


def rows():
    many, few = synthetic_tables(100_000, seed=1), synthetic_tables(1_000, seed=2)
    with closing(Services(evidence="")) as services:
        large = weigh(services, few).filter(pl.min_horizontal("tp", "fn", "fp", "tn") > 100)
        counts = large.select("tp", "fn", "fp", "tn")
        np.testing.assert_allclose(
            large["positive.weight.mean", "positive.weight.sd"], with_statsmodels(counts), atol=0.01
        )
        np.testing.assert_allclose(large.select(pl.col("^.*(lower|upper)$")), with_prob_conf_mat(counts), atol=0.02)

        seconds = race(lambda: weigh(services, many, intervals=False), lambda: with_statsmodels(many), repeats=3)
        yield Row("100,000 tables: weights, SDs, diagnosability", "statsmodels", *seconds, reach=20)
        seconds = race(lambda: weigh(services, few), lambda: with_prob_conf_mat(few), repeats=3)
        yield Row("1,000 tables with exact intervals", "prob_conf_mat", *seconds, reach=30)


if __name__ == "__main__":
    main(rows)
