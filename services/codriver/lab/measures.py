"""Measures of a learning run, and intervals over seeds."""

import math
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

RISK_LINE, RISK_WINDOW, HITTING_LINE = 0.65, 250, 0.70
Series = NDArray[np.float64]


class Estimate(NamedTuple):
    mean: float
    margin: float  # Half the width of its 95% interval.

    def __format__(self, spec: str) -> str:
        return f"{self.mean:{spec}} ± {self.margin:{spec}}".removesuffix(" ± nan")


def moving_mean(values: ArrayLike, window: int) -> tuple[NDArray[np.intp], Series]:
    """The mean of each full window along the last axis, with the count at which it ends."""
    series = np.asarray(values, float)
    window = min(window, series.shape[-1])
    sums = np.insert(series.cumsum(axis=-1), 0, 0.0, axis=-1)
    ends = np.arange(window, series.shape[-1] + 1)
    return ends, (sums[..., window:] - sums[..., :-window]) / window


def margin(by_seed: ArrayLike) -> Series:
    """Student's t, down the first axis."""
    from scipy.stats import t  # Slow to import, and only studies need it.

    samples = np.asarray(by_seed, float)
    count = len(samples)
    if count < 2:
        return np.full(samples.shape[1:], math.nan)
    return np.asarray(t.ppf(0.975, count - 1) * samples.std(axis=0, ddof=1) / math.sqrt(count))


def estimate(by_seed: ArrayLike) -> Estimate:
    return Estimate(float(np.asarray(by_seed).mean()), float(margin(by_seed)))


def paired_p(first: ArrayLike, second: ArrayLike) -> float:
    """The two-sided p of a paired t-test."""
    from scipy.stats import ttest_1samp

    differences = np.asarray(first, float) - np.asarray(second, float)
    if np.ptp(differences) < 1e-9:  # No spread, so t is undefined.
        return float(abs(differences[0]) < 1e-9)
    return float(ttest_1samp(differences, 0.0).pvalue)


def worst_window(success_by_seed: ArrayLike, window: int) -> Estimate:
    """The lowest point of the mean curve. One seed's own lowest would mostly measure chance."""
    curves = moving_mean(success_by_seed, window)[1]
    return estimate(curves[:, curves.mean(axis=0).argmin()])


def risk_index(success: ArrayLike) -> Series:
    """Chang et al.'s: the area between a success line and the training curve, where it is below."""
    shortfall = np.maximum(0.0, RISK_LINE - moving_mean(success, RISK_WINDOW)[1])
    return np.asarray(shortfall.sum(axis=-1))


def hitting_time(dialogues: Sequence[int], success: Series) -> float:
    """Chang et al.'s: when a - b·exp(-(t/c)²), fitted to the tests, reaches a success line."""
    from scipy.optimize import OptimizeWarning, curve_fit

    def curve(t: Series, a: float, b: float, c: float) -> Series:
        return a - b * np.exp(-((t / c) ** 2))

    last = float(dialogues[-1])
    guess, bounds = (0.7, 0.3, last / 4), (1e-6, (1, 1, 10 * last))
    with warnings.catch_warnings(action="ignore", category=OptimizeWarning):
        (a, b, c), _ = curve_fit(curve, dialogues, success, guess, bounds=bounds, max_nfev=10_000)
    if a <= HITTING_LINE:
        return math.inf
    return float(c * math.sqrt(max(0.0, math.log(b / (a - HITTING_LINE)))))
