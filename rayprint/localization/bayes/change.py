"""What may happen to a site between its survey and the day when the map is used."""

import numpy as np
from numpy.typing import NDArray

_MOST_GONE, _MOST_MOVED = 0.35, 0.025
_DRIFT_SPREADS = 0.35
"""The root mean square, as a share of a reading's noise."""


def changed(rss: NDArray[np.float32], visit: NDArray[np.integer], noise_db2: float, seed: int) -> NDArray[np.float32]:
    """The scans as they may be taken later, when transmitters have drifted, gone or moved.

    Scans of one visit, numbered from 0, meet the same changes. Some visits come soon after the survey, and some late.
    """
    rng, shape = np.random.default_rng(seed), (visit.max(initial=0) + 1, rss.shape[1])
    age = rng.random((shape[0], 1), np.float32)
    drift_db = _DRIFT_SPREADS * np.sqrt(2 * age * noise_db2) * rng.standard_normal(shape, np.float32)
    drift_db[rng.random(shape, np.float32) < _MOST_GONE * age] = np.nan
    has_moved, later = rng.random(shape, np.float32) < _MOST_MOVED * age, rss + drift_db[visit]
    return np.where(has_moved[visit], np.roll(later, len(rss) // 2, axis=0), later)
