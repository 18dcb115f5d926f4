"""From scans to a method's inputs. Whatever is fitted here is fitted on training scans alone."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from rayprint.datasets.scans import Scans

_STRAY_DB = 20


@dataclass(frozen=True)
class RssScale:
    """Min-max scaling, the same for all transmitters: not heard is 0, and the strongest training reading 1."""

    missing_dbm: float
    strongest_dbm: float

    @classmethod
    def of(cls, train: Scans, missing_dbm: float | None = None) -> Self:
        """Unless it is given, not heard lies 1 dB under the weakest training reading that is not a stray value."""
        heard = train.rss[~np.isnan(train.rss)]
        if missing_dbm is None:
            missing_dbm = float(heard[heard >= np.quantile(heard, 0.005, method="lower") - _STRAY_DB].min()) - 1
        return cls(missing_dbm, max(float(heard.max()), missing_dbm + 1))

    @property
    def span_db(self) -> float:
        return self.strongest_dbm - self.missing_dbm

    def __call__(self, rss: NDArray[np.float32]) -> NDArray[np.float32]:
        scaled = rss - np.float32(self.missing_dbm)
        scaled /= np.float32(self.span_db)
        return np.fmax(scaled, 0, out=scaled)


@dataclass(frozen=True, eq=False)
class PositionScale:
    """Centres positions and divides both axes by one length, so that distances and angles keep their meaning."""

    centre_m: NDArray[np.float64]
    unit_m: float

    @classmethod
    def of(cls, train: Scans) -> Self:
        xy = train.position[:, :2]
        return cls(xy.mean(axis=0), float(np.sqrt(xy.var(axis=0).mean())) or 1.0)

    def __call__(self, position: NDArray[np.float64]) -> NDArray[np.float32]:
        return ((position[..., :2] - self.centre_m) / self.unit_m).astype(np.float32)

    def to_metres(self, scaled: NDArray[np.floating]) -> NDArray[np.float64]:
        return scaled.astype(float) * self.unit_m + self.centre_m


def training_windows(scans: Scans, length: int) -> NDArray[np.intp]:
    """(windows, length) rows: each scan's history. A walk that is just one window long counts once."""
    rows = scans.history(length)
    walk = np.cumsum(rows[:, max(length - 2, 0)] == rows[:, -1]) - 1
    is_padded = rows[:, -1] - rows[:, 0] < length - 1
    return rows[~(is_padded & (np.bincount(walk)[walk] == length))]


def smoothed(scans: Scans, length: int) -> NDArray[np.float32]:
    """The mean of what was heard in each scan's history, in which the newest scan weighs `length` times the oldest."""
    total, weight = np.zeros_like(scans.rss), np.zeros_like(scans.rss)
    for recency, rows in enumerate(scans.history(length).T, 1):
        total += recency * np.nan_to_num(rss := scans.rss[rows])
        weight += recency * ~np.isnan(rss)
    return np.divide(total, weight, out=np.full_like(total, np.nan), where=weight > 0)


def at_most(count: int, total: int) -> NDArray[np.intp]:
    """Up to `count` evenly spaced numbers below `total`."""
    return np.linspace(0, total - 1, min(count, total)).astype(np.intp)
