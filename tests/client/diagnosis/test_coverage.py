"""The promise itself: the truth lies inside the bounds in at least 95% of cohorts, however the tests depend."""

import itertools

import numpy as np
import pytest

from indicant.diagnosis import bound_patients, fit_profile
from indicant.transport import Services
from tests.client.diagnosis.entries import table

COHORTS = 100
RECORDS = '[[study]]\nrecords = "cohort.csv"\ndisease = "state=ill"\ncount = "n"\n'


def draw_studies(rng, laws, folder):
    """A and B are studied together, and C in other patients."""
    joint = [rng.multinomial(rng.integers(30, 400), law.sum(axis=2).ravel()) for law in laws]
    rows = zip(itertools.product(("ill", "well"), "yn", "yn"), np.concatenate(joint), strict=True)
    (folder / "cohort.csv").write_text("state,A,B,n\n" + "".join(f"{','.join(row)},{n}\n" for row, n in rows))
    alone = [rng.multinomial(rng.integers(30, 400), law.sum(axis=(0, 1))) for law in laws]
    return RECORDS + table("C", *np.concatenate(alone))


@pytest.mark.parametrize("concentration", [0.3, 1.0])
def test_bounds_cover_the_truth(profile, tmp_path, concentration):
    rng, services = np.random.default_rng(1990), Services()
    patients = [codes for codes in itertools.product((0, 1, 2), repeat=3) if any(codes)]
    covered, informative = 0, 0
    for _ in range(COHORTS):
        laws, prevalence = rng.dirichlet([concentration] * 8, size=2).reshape(2, 2, 2, 2), rng.uniform(0.05, 0.7)
        loaded = profile(draw_studies(rng, laws, tmp_path), f"prevalence = {prevalence}")
        bounds = bound_patients(services, fit_profile(services, loaded), patients)
        cells = [tuple(code - 1 if code else slice(None) for code in codes) for codes in patients]
        ill, well = (np.array([law[cell].sum() for cell in cells]) for law in laws)
        truth = prevalence * ill / (prevalence * ill + (1 - prevalence) * well)
        covered += all(b.lower <= p <= b.upper for b, p in zip(bounds, truth, strict=True))
        informative += sum(b.upper - b.lower < 0.5 for b in bounds)
    print(f"all {len(patients)} patients covered at once in {covered} of {COHORTS} cohorts")
    assert covered >= 0.95 * COHORTS
    assert informative > 0.15 * COHORTS * len(patients)
