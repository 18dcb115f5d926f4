"""Position error and accuracy, with 95 % confidence intervals that allow for correlated scans.

Scans at one point share their fading, and scans along a walk share slow noise and the map's local faults. Treating
them as independent gives intervals that are several times too narrow, so the bootstrap here resamples whole blocks.
Values are (scans,) or (seeds, scans); seeds are resampled too.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from rayprint.datasets.holding_out import point_numbers
from rayprint.datasets.scans import Scans

QUANTILES = {"median_error_m": 0.5, "p80_m": 0.8, "p90_m": 0.9}
_RESAMPLES = 1000
_FEWEST_BLOCKS, _MOST_BLOCKS = 8, 200
_HISTOGRAM_BINS = 256


class Interval(NamedTuple):
    """A figure and its 95 % confidence interval. The ends are NaN where the data cannot give them."""

    value: float
    low: float = np.nan
    high: float = np.nan

    def columns(self, name: str) -> dict[str, float]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


def position_errors_m(estimated: NDArray[np.floating], truth: Scans) -> NDArray[np.float64]:
    """Horizontal distance from estimates (..., scans, 2) to the true positions. Wrong floors are scored apart."""
    return np.linalg.norm(estimated[..., :2] - truth.position[:, :2], axis=-1)


def error_intervals(errors_m: ArrayLike, truth: Scans) -> dict[str, Interval]:
    """The mean, median, 80 % and 90 % error, under their names in results.csv."""
    bootstrap = _Bootstrap(errors_m, truth)
    return {"mean_error_m": bootstrap.mean(), **dict(zip(QUANTILES, bootstrap.quantiles(), strict=True))}


def mean_interval(values: ArrayLike, truth: Scans) -> Interval:
    """The mean of any per-scan value, such as the difference between two methods' errors."""
    return _Bootstrap(values, truth).mean()


def accuracy_interval(correct: ArrayLike, truth: Scans) -> Interval:
    """The share of right answers. Never narrower than Wilson's interval, as a bootstrap is when few are wrong."""
    share, low, high = mean_interval(correct, truth)
    prior = 1.96**2 / (point_numbers(truth).max() + 1)
    centre = (share + prior / 2) / (1 + prior)
    margin = np.sqrt(prior * share * (1 - share) + prior**2 / 4) / (1 + prior)
    return Interval(share, *np.clip([np.minimum(low, centre - margin), np.maximum(high, centre + margin)], 0, 1))


def interval_across(values: ArrayLike, low: float = -np.inf, high: float = np.inf) -> Interval:
    """Student's interval for the mean of independent values, such as one for each building. NaN is left out."""
    known = np.asarray(values, float)
    known = known[~np.isnan(known)]
    if len(known) < 2:
        return Interval(known[0] if len(known) else np.nan)
    margin = special.stdtrit(len(known) - 1, 0.975) * known.std(ddof=1) / np.sqrt(len(known))
    return Interval(known.mean(), max(low, known.mean() - margin), min(high, known.mean() + margin))


def independent_blocks(values: NDArray[np.float64], truth: Scans) -> NDArray[np.intp]:
    """Each scan's block: a run of successive points, long against the correlation of `values` (scans,)."""
    points = point_numbers(truth)
    count = points.max() + 1
    correlation_time = _correlation_time(np.bincount(points, values - values.mean()))
    # Blocks of five correlation times lose about a tenth of the variance at their joins.
    blocks = np.clip(count / (1 + 5 * (correlation_time - 1)), _FEWEST_BLOCKS, _MOST_BLOCKS)
    return points * min(int(blocks), count) // count


def _correlation_time(series: NDArray[np.number]) -> float:
    """How many successive values are worth one independent one, by Geyer's initial positive sequence."""
    even_length = len(series) // 2 * 2
    covariance = np.fft.irfft(np.abs(np.fft.rfft(series, 2 * len(series))) ** 2)[:even_length]
    if not even_length or not covariance[0] > 0:
        return 1.0
    pairs = covariance.reshape(-1, 2).sum(axis=1) / covariance[0]
    return max(1.0, 2 * pairs[np.logical_and.accumulate(pairs > 0)].sum() - 1)


class _Bootstrap:
    """Resamples as weights on each seed's blocks, so that the cost does not grow with the number of scans."""

    def __init__(self, values: ArrayLike, truth: Scans) -> None:
        self.values = np.atleast_2d(np.asarray(values, float))
        block_of = independent_blocks(self.values.mean(axis=0), truth)
        seeds, self.blocks = len(self.values), block_of.max() + 1
        self.cell_of = (np.arange(seeds)[:, None] * self.blocks + block_of).ravel()
        random = np.random.default_rng(0)
        by_seed, by_block = (random.multinomial(n, np.full(n, 1 / n), _RESAMPLES) for n in (seeds, self.blocks))
        self.weights = (by_seed[:, :, None] * by_block[:, None, :]).reshape(_RESAMPLES, -1).astype(float)

    def mean(self) -> Interval:
        totals = self.weights @ np.bincount(self.cell_of, self.values.ravel())
        return self._interval(self.values.mean(), totals / (self.weights @ np.bincount(self.cell_of)))

    def quantiles(self) -> list[Interval]:
        values, cells = self.values.ravel(), self.weights.shape[1]
        edges = np.quantile(values, np.linspace(0, 1, _HISTOGRAM_BINS), method="inverted_cdf")
        counts = np.bincount(
            self.cell_of * _HISTOGRAM_BINS + np.searchsorted(edges, values), minlength=cells * _HISTOGRAM_BINS
        )
        below = self.weights @ counts.reshape(cells, -1).cumsum(axis=1)
        return [
            self._interval(np.quantile(values, share), edges[(below < share * below[:, -1:]).sum(axis=1)])
            for share in QUANTILES.values()
        ]

    def _interval(self, value: float, resampled: NDArray[np.float64]) -> Interval:
        if self.blocks < 2:
            return Interval(float(value))
        # Plain percentiles are too narrow with few blocks; Hesterberg's expansion widens them as Student's t would.
        tail = special.ndtr(special.stdtrit(self.blocks - 1, 0.025) * np.sqrt(self.blocks / (self.blocks - 1)))
        low, high = np.quantile(resampled, [tail, 1 - tail])
        return Interval(float(value), float(min(low, value)), float(max(high, value)))
