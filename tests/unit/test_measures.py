import math

import numpy as np
import pytest

from codriver.lab.episode import Outcome
from codriver.lab.measures import estimate, hitting_time, risk_index, worst_window
from codriver.lab.report import evaluation_report


def test_the_interval_is_students():
    assert estimate([1, 2, 3]) == pytest.approx((2, 4.3027 / math.sqrt(3)), abs=1e-4)


def test_the_worst_window_is_that_of_the_mean_curve():
    assert worst_window([[0, 0, 1, 1, 1, 1], [1, 1, 1, 1, 0, 0]], 2).mean == 0.5


def test_the_risk_index_is_the_area_below_the_line():
    half = [0, 1] * 500
    assert risk_index([half, [1] * 1_000]) == pytest.approx([0.15 * 751, 0])


def test_the_hitting_time_is_where_the_fitted_curve_reaches_the_line():
    tests = np.arange(0, 6_001, 500)
    rising = np.exp(-((tests / 2_000) ** 2))
    assert hitting_time(list(tests), 0.8 - 0.5 * rising) == pytest.approx(
        2_000 * math.log(5) ** 0.5, rel=1e-3
    )
    assert hitting_time(list(tests), 0.6 - 0.5 * rising) == math.inf
    assert hitting_time(list(tests), 0.9 - 0.1 * rising) == 0


def test_a_report_of_ten_successes_does_not_claim_certainty():
    assert "100.0% (72.2% to 100.0%)" in evaluation_report({}, [Outcome(True, 3, 27.0)] * 10)
