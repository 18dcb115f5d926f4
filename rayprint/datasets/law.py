"""The probability of a reading, given the place."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, ndtr

from rayprint.datasets.fading import fading_cdf
from rayprint.scenes.measurement import Measurement, Reporting

BIN_DB = 0.25
HEARD, _AT_LOWEST, _AT_HIGHEST, _NOT_HEARD = range(4)
_VALUES_AT_ONCE = 200_000


class ReadingLaw:
    """The distribution of one reading on each link, (points, transmitters), from a device with no gain.

    Fading, passing people, the carrier's heading and the noise are unknown, and independent from link to link.
    `Truth.law` makes one for a dataset; one made from arrays scores a measurement model against real scans.
    `k` and `branches` describe the fading, and should take few distinct values, as each pair is tabulated.
    """

    def __init__(
        self,
        measurement: Measurement,
        local_mean_dbm: NDArray[np.float32],
        noise_floor_dbm: NDArray[np.float32],
        k: NDArray[np.float32],
        branches: NDArray[np.float32],
    ) -> None:
        self.local_mean_dbm, self.k, self.branches = local_mean_dbm, k, branches
        self._measurement, self._threshold_dbm = measurement, noise_floor_dbm + measurement.detection.snr_db
        kinds, kind = np.unique((k + 1j * branches).astype(np.complex64), return_inverse=True)
        self._kind = kind.reshape(k.shape)
        self._half = int((64 + 6 * white_noise_db(measurement) + 6 * measurement.detection.softness_db) / BIN_DB)
        self._offsets_db = np.arange(-self._half, self._half + 1) * BIN_DB
        self._pmf = self._offset_pmf(kinds.real.astype(float), kinds.imag.astype(float))
        self._log_tables = self._tabulate()

    @property
    def mean_dbm(self) -> NDArray[np.floating]:
        """The mean of the dB values, before any is lost. Fades and losses put it below the local mean."""
        return (
            self.local_mean_dbm + (self._pmf @ self._offsets_db - self._measurement.reporting.shortfall_db)[self._kind]
        )

    @property
    def std_db(self) -> NDArray[np.float64]:
        """Their standard deviation."""
        variance = self._pmf @ self._offsets_db**2 - (self._pmf @ self._offsets_db) ** 2
        return np.sqrt(variance.clip(0) + self._measurement.reporting.step_db**2 / 12)[self._kind]

    @property
    def heard(self) -> NDArray[np.float32]:
        """The chance of a reading."""
        bins = self._bin((self._threshold_dbm - self._finite_mean_dbm) / BIN_DB + self._half + 0.5)
        return (1 - np.exp(self._log_tables[_NOT_HEARD, self._kind, bins])).clip(0, 1)

    def log_likelihood(self, rss: NDArray[np.float32], gain_db: ArrayLike = 0.0) -> NDArray[np.float32]:
        """(scans, points): the log probability of each scan at each point, given each scan's device gain.

        Readings that are not rounded count as the quarter of a dB around them.
        """
        event, level_dbm = events(rss, self._measurement.reporting, self._threshold_dbm)
        detected = np.where(np.isnan(rss), 1, self._detected(level_dbm - self._threshold_dbm)).clip(1e-12)
        level_dbm = level_dbm - np.reshape(gain_db, (-1, 1))
        level, mean = (level_dbm / BIN_DB + self._half + 0.5).astype(np.float32), self._finite_mean_dbm.T / BIN_DB
        event_start, kind_start = event * self._log_tables[0].size, self._kind.T * len(self._offsets_db)
        total = np.repeat(np.log(detected).sum(axis=1, keepdims=True, dtype=np.float32), mean.shape[1], axis=1)
        at_once = max(1, _VALUES_AT_ONCE // max(1, mean.shape[1]))
        for rows in (slice(start, start + at_once) for start in range(0, len(rss), at_once)):
            for link in range(rss.shape[1]):
                index = self._bin(level[rows, link, None] - mean[link])
                index += kind_start[link]
                index += event_start[rows, link, None]
                total[rows] += self._log_tables.take(index)
        return total

    @property
    def _finite_mean_dbm(self) -> NDArray[np.float32]:
        return np.fmax(self.local_mean_dbm, np.float32(-1000))

    def _bin(self, place: NDArray) -> NDArray[np.intp]:
        return place.clip(0, 2 * self._half).astype(np.intp)

    def _detected(self, margin_db: NDArray) -> NDArray[np.float64]:
        detection = self._measurement.detection
        return (1 - detection.dropped) * expit(margin_db / max(detection.softness_db, 1e-6))

    def _offset_pmf(self, k: NDArray[np.float64], branches: NDArray[np.float64]) -> NDArray[np.float64]:
        """(kinds of fading, offsets): how readings lie round the local mean."""
        model = self._measurement
        edges_db = np.append(self._offsets_db, self._offsets_db[-1] + BIN_DB) - BIN_DB / 2
        step = (edges_db > 0).astype(float)
        fading = fading_cdf(edges_db, k[:, None], branches[:, None]) if model.fading.branches else step[None]
        cdfs = (
            ndtr(edges_db / max(white_noise_db(model), 1e-6)),
            (1 - model.people.share) * step + model.people.share * (edges_db > -model.people.loss_db),
            np.arccos((-2 * edges_db / max(model.body.loss_db, 1e-6) - 1).clip(-1, 1)) / np.pi,
        )
        pmf = np.broadcast_to(np.diff(fading), (len(k), len(self._offsets_db)))
        for cdf in cdfs:
            pmf = _convolved(pmf, np.diff(cdf))
        return pmf

    def _tabulate(self) -> NDArray[np.float32]:
        """(events, kinds, offsets): the log probability of each event, by its level less the local mean."""
        half_step_db = max(self._measurement.reporting.step_db, BIN_DB) / 2
        below = ((half_step_db + self._offsets_db) / BIN_DB + 0.5).clip(0, 1)
        kernels = (below + below[::-1] - 1, below, below[::-1], 1 - self._detected(-self._offsets_db))
        tables = np.array([_convolved(self._pmf, kernel) for kernel in kernels])
        # The floor leans to the centre, so that even a scan that fits nowhere ranks the points.
        return np.log(tables + 1e-9 / (1 + self._offsets_db**2)).astype(np.float32)


def events(
    rss: NDArray[np.float32], reporting: Reporting, threshold_dbm: NDArray[np.float32]
) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """What became of each reading, and the level that this tells of: the middle of its step, or else the threshold."""
    lowest, highest = reporting.range_dbm
    event = np.select([np.isnan(rss), rss <= lowest, rss >= highest], [_NOT_HEARD, _AT_LOWEST, _AT_HIGHEST], HEARD)
    return event, np.where(np.isnan(rss), threshold_dbm, rss + reporting.shortfall_db)


def white_noise_db(measurement: Measurement) -> float:
    """The spread of all the Gaussian noise in one reading."""
    calibration = measurement.calibration
    return float(np.hypot(measurement.noise.sigma_db, calibration.sigma_db * (calibration.kind == "independent")))


def _convolved(rows: NDArray[np.float64], kernel: NDArray[np.float64]) -> NDArray[np.float64]:
    """Both are centred, and the kernel keeps its end values beyond its ends."""
    size = len(kernel)
    padded = np.pad(kernel, size // 2, mode="edge")
    return rows @ np.lib.stride_tricks.sliding_window_view(padded, size)[::-1].copy()
