"""Where to put particles for a first scan. A rough likelihood guides them, and their weights undo its errors."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit

from rayprint.localization.limit.pool import Pool
from rayprint.localization.limit.readings import ReadingFilter
from rayprint.localization.resampling import normalised, resample
from rayprint.scenes.measurement import Detection

_MOST_CELLS = 10_000
"""Of the floor, times the devices."""
_TEMPERING = 0.6
"""The guide is wider than the truth, so that it misses no likely place."""


class Particles(NamedTuple):
    """Each is (scans, particles)."""

    states: NDArray[np.intp]
    gain_db: NDArray[np.float32]
    log_weights: NDArray[np.float32]

    def joined_by(self, others: "Particles", rows: NDArray[np.intp]) -> "Particles":
        return Particles(
            np.hstack([self.states, others.states[rows]]),
            np.hstack([self.gain_db, others.gain_db[rows]]),
            np.hstack([self.log_weights, others.log_weights[rows]]),
        )


class Starts:
    """Cells of the floor, each with a Gaussian law for each device and link, which scores as one matrix product."""

    def __init__(
        self, pool: Pool, readings: ReadingFilter, gains_db: NDArray[np.float32], detection: Detection
    ) -> None:
        cell = _cells(pool.scans.position, _MOST_CELLS // len(gains_db))
        self._gains_db, self._members, self._sizes = gains_db, np.argsort(cell), np.bincount(cell)
        self._firsts = self._sizes.cumsum() - self._sizes
        self._log_prior = np.tile(np.log(self._sizes / len(cell) / len(gains_db)), len(gains_db)).astype(np.float32)
        average = sparse.csr_array((1 / self._sizes[cell], (cell, np.arange(len(cell)))))
        mean_dbm = average @ readings.mean_dbm
        variance = average @ (readings.variance_db2 + (readings.mean_dbm - mean_dbm[cell]) ** 2) + 0.25
        mean_dbm = mean_dbm + gains_db[:, None, None]
        spread_db = np.sqrt(variance / 3 + detection.softness_db**2)
        missed = 1 - (1 - detection.dropped) * expit((mean_dbm - readings.threshold_dbm) / spread_db)
        terms = np.broadcast_arrays(
            -0.5 / variance,
            mean_dbm / variance,
            -0.5 * (mean_dbm**2 / variance + np.log(variance)),
            np.log(missed + 1e-3),
        )
        self._terms = _TEMPERING * np.concatenate(terms, axis=2).reshape(len(self._log_prior), -1).T.astype(np.float32)

    def draw(self, rss: NDArray[np.float32], count: int, rng: np.random.Generator) -> Particles:
        """Weighted particles that stand for the prior, and lie where each scan is likely."""
        heard_dbm, missed = np.nan_to_num(rss), np.isnan(rss)
        log_guide = np.hstack([heard_dbm**2, heard_dbm, ~missed, missed]) @ self._terms + self._log_prior
        guide = normalised(log_guide)
        chosen = resample(guide, count, rng)
        device, cell = np.divmod(chosen % guide.shape[1], len(self._sizes))
        states = self._members[self._firsts[cell] + rng.integers(self._sizes[cell])]
        log_weights = self._log_prior[cell] - np.log(guide.take(chosen) * count)
        return Particles(states, self._gains_db[device], log_weights)


def _cells(position: NDArray[np.float64], most: int) -> NDArray[np.intp]:
    """Each point's number among at most so many squares, which are as small as that allows."""
    size_m = 0.3
    while True:
        x, y, z = ((position - position.min(axis=0)) / size_m).astype(np.int64).T
        cell = np.unique((z * 2**21 + y) * 2**21 + x, return_inverse=True)[1]
        if cell.max() < most:
            return cell
        size_m *= max(1.1, np.sqrt(cell.max() / most))
