"""How likely a scan is for each particle, and what it says about the noise that persists to the next scan.

Each link of a particle holds a Gaussian belief about its slow noise. The rest of the noise is not Gaussian, and a
reading may be lost or clipped, so the belief is updated from the slope and curvature of the exact log likelihood
(Masreliez's filter), which reduces to Kalman's filter for Gaussian noise. All of it is tabulated.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from rayprint.datasets.law import BIN_DB, HEARD, ReadingLaw, events
from rayprint.datasets.truth import Truth
from rayprint.localization.limit.pool import Pool
from rayprint.scenes.measurement import Body, Measurement, Noise, Reporting
from rayprint.scenes.sampling import Survey

_VARIANCES = 5
_POOL_SPACING_DB = 0.3
"""The true place lies between the pool's, so even a noiseless reading fits none of them exactly."""


class SlowNoise(NamedTuple):
    """What particles expect of each link's next slow noise: (chains, particles, transmitters); zeros at first."""

    mean_bins: NDArray[np.float32]
    variance_start: NDArray[np.int32]
    """Where the tables for its variance start."""


class ReadingFilter:
    def __init__(self, truth: Truth, survey: Survey, pool: Pool) -> None:
        model, noise = truth.measurement, truth.measurement.noise
        self.threshold_dbm = truth.noise_floor_dbm + np.float32(model.detection.snr_db)
        self._reporting, self._level_bins = model.reporting, pool.level_dbm / np.float32(BIN_DB)
        self._half = int((48 + 5 * (noise.sigma_db + model.calibration.sigma_db)) / BIN_DB)
        offsets_db = np.arange(-self._half, self._half + 1) * BIN_DB
        k, branches, kind = _kinds_of_fading(pool)
        white = model.model_copy(update={"noise": Noise()} | ({"body": Body()} if survey.is_walk else {}))
        chances = _event_chances(white, k, branches, offsets_db)
        self._kind_start, self._event_size = (kind * len(offsets_db)).astype(np.int32), chances[0].size

        pmf = chances[HEARD] / chances[HEARD].sum(axis=1, keepdims=True)
        mean_db = pmf @ offsets_db
        self.mean_dbm = pool.level_dbm + (mean_db - model.reporting.shortfall_db).astype(np.float32)[kind]
        """(states, transmitters): of a reading from a device with no gain."""
        self.variance_db2 = (pmf @ offsets_db**2 - mean_db**2 + noise.sigma_db**2).astype(np.float32)[kind]

        self._memory = noise.correlation_after(1 / survey.rate_hz) if survey.is_walk else 0.0
        blur_db = BIN_DB / 2 if survey.kind == "grid" else _POOL_SPACING_DB
        self._tabulate(chances, (noise.sigma_db / BIN_DB) ** 2, (blur_db / BIN_DB) ** 2)

    def weigh(
        self, rss: NDArray[np.float32], states: NDArray[np.intp], gain_db: NDArray[np.float32], slow: SlowNoise | None
    ) -> tuple[NDArray[np.float32], NDArray[np.int32]]:
        """For a scan of each chain and (chains, particles): the log likelihoods, and each link's table entry."""
        event, reading_dbm = events(rss, self._reporting, self.threshold_dbm)
        reading_bins = reading_dbm / np.float32(BIN_DB) + (self._half + 0.5)
        offset = reading_bins[:, None] - self._level_bins.take(states, axis=0)
        offset -= gain_db[..., None] / np.float32(BIN_DB)
        if slow is not None:
            offset -= slow.mean_bins
        entries = offset.clip(0, 2 * self._half, out=offset).astype(np.int32)
        entries += self._kind_start.take(states, axis=0)
        entries += (event * self._event_size).astype(np.int32)[:, None]
        if slow is not None:
            entries += slow.variance_start
        return self._log_chance.take(entries) @ np.ones(rss.shape[1], np.float32), entries

    def predict(self, entries: NDArray[np.int32], slow: SlowNoise | None, chosen: NDArray[np.intp]) -> SlowNoise:
        """The next belief of the `chosen` particles, from the entries that `weigh` gave and the belief it was given."""
        links = entries.shape[-1]
        entries = entries.reshape(-1, links).take(chosen, axis=0)
        mean_bins = self._shift.take(entries)
        if slow is not None:
            mean_bins += slow.mean_bins.reshape(-1, links).take(chosen, axis=0)
        return SlowNoise(mean_bins * np.float32(self._memory), self._next_start.take(entries))

    def _tabulate(self, chances: NDArray[np.float64], stationary: float, blur: float) -> None:
        """For each variance of the belief, in bins squared, from the stationary one down to one step's own."""
        fresh_share = max(1 - self._memory**2, 1e-6)
        shares = np.geomspace(1, fresh_share, _VARIANCES if self._memory and stationary else 1)
        variance = stationary * shares[:, None, None, None]
        spreads = np.sqrt(np.maximum(variance.ravel(), blur))
        log_chance = np.log([gaussian_filter1d(chances, spread, mode="nearest", truncate=7) for spread in spreads])
        slope = np.gradient(log_chance, axis=-1)
        next_share = fresh_share + self._memory**2 * shares[:, None, None, None] * (
            1 + variance * np.gradient(slope, axis=-1)
        )
        nearest = np.digitize(next_share, np.sqrt(shares[:-1] * shares[1:])[::-1])
        self._log_chance, self._shift = log_chance.astype(np.float32), (-variance * slope).astype(np.float32)
        self._next_start = ((len(shares) - 1 - nearest) * chances.size).astype(np.int32)


def _kinds_of_fading(pool: Pool) -> tuple[NDArray[np.float32], NDArray[np.float32], NDArray[np.intp]]:
    """The distinct K factors and branches, with K + 1 and branches to half an octave, and each link's kind."""
    k_steps, branch_steps = (np.rint(2 * np.log2(values)).astype(np.intp) for values in (pool.k + 1, pool.branches))
    codes = k_steps * 64 + branch_steps
    used = np.bincount(codes.ravel()) > 0
    k_plus_one, branches = np.exp2(np.array(np.divmod(np.flatnonzero(used), 64), np.float32) / 2)
    return k_plus_one - 1, branches, (used.cumsum() - 1)[codes]


def _event_chances(
    model: Measurement, k: NDArray[np.float32], branches: NDArray[np.float32], offsets_db: NDArray[np.floating]
) -> NDArray[np.float64]:
    """(events, kinds, offsets), up to a factor for each event, by the reading or the threshold less the level.

    The law depends on that difference alone, so one made-up link with its threshold at 0 dBm stands for all.
    """
    model = model.model_copy(update={"reporting": Reporting(step_db=model.reporting.step_db, range_dbm=(-1, 1))})
    level_dbm, k, branches = (
        values.reshape(-1, 1).astype(np.float32)
        for values in np.broadcast_arrays(-offsets_db, k[:, None], branches[:, None])
    )
    law = ReadingLaw(model, level_dbm, np.array([-model.detection.snr_db], np.float32), k, branches)
    log_chances = law.log_likelihood(np.array([[0], [-1], [1], [np.nan]], np.float32), gain_db=[0, -1, 1, 0])
    return np.exp(log_chances.astype(float)).reshape(4, -1, len(offsets_db))
