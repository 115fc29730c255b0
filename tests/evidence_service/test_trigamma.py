import numpy as np
import pytest
from scipy.special import polygamma

from evidence_service.trigamma import trigamma


def test_the_series_for_long_arrays_agrees_with_scipy():
    x = np.geomspace(1e-7, 1e11, 1000)
    assert trigamma(x) == pytest.approx(polygamma(1, x), rel=1e-13, abs=0)
