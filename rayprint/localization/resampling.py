"""Weighted particles, for many scans at once: a row of weights for each."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def normalised(log_weights: NDArray[np.float32]) -> NDArray[np.float32]:
    # The floor keeps clear of subnormal numbers, which are slow.
    weights = np.exp((log_weights - log_weights.max(axis=1, keepdims=True)).clip(-50))
    return weights / weights.sum(axis=1, keepdims=True)


def evenly_drawn(chances: NDArray[np.float32], count: int, offset: ArrayLike = 0.5) -> NDArray[np.intp]:
    """(rows, count) flat indices in `chances`, at evenly spaced quantiles of each row.

    `offset`, from 0 to 1, shifts the quantiles of all rows, or as (rows, 1) those of each.
    """
    totals = chances.cumsum(axis=1)
    ends = (totals * (count / totals[:, -1:]) + np.asarray(offset, np.float32)).astype(np.int32)
    ends[:, -1] = count
    times = np.diff(ends.clip(max=count), axis=1, prepend=0).ravel()
    drawn = np.flatnonzero(times)
    return drawn.repeat(times[drawn]).reshape(-1, count)


def resample(chances: NDArray[np.float32], count: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """Systematic resampling. The margin keeps a rounding error from drawing a particle that has no weight."""
    return evenly_drawn(chances, count, rng.uniform(1e-3, 1 - 1e-3, (len(chances), 1)))
