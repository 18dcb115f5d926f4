"""Which transmitters a scan hears, and which of them stand out. Neither depends on the device's gain."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

_KEENNESS_SHAPE = 3.0
_STRAY_SHARE = 0.03
"""Of readings, which come from a transmitter that is not where the map has it."""
_PROFILE_DB, _PROFILE_NATS = 24.0, 30.0


class Heard(NamedTuple):
    """Some links of each scan, among them all that it hears. Each is (links, scans, 1)."""

    transmitter: NDArray[np.intp]
    reading_dbm: NDArray[np.float32]
    is_heard: NDArray[np.float32]

    @classmethod
    def every(cls, rss: NDArray[np.float32]) -> Self:
        readings = np.ascontiguousarray(rss.T[..., None])
        is_heard = (~np.isnan(readings)).astype(np.float32)
        return cls(np.arange(rss.shape[1])[:, None, None], np.nan_to_num(readings), is_heard)

    @classmethod
    def fewest(cls, rss: NDArray[np.float32]) -> Self:
        missed = np.isnan(rss)
        links = np.argsort(missed, axis=1, kind="stable")[:, : max(1, (~missed).sum(axis=1).max())]
        return cls.every(np.take_along_axis(rss, links, axis=1))._replace(transmitter=links.T[..., None].copy())

    def of(self, table: NDArray[np.float32], cells: NDArray[np.intp]) -> NDArray[np.float32]:
        """(links, scans, particles) from a (transmitters, cells) table."""
        return table.take(self.transmitter * table.shape[1] + cells)


@dataclass(frozen=True, eq=False)
class Hearing:
    """The log likelihood of which transmitters a scan hears."""

    if_silent: NDArray[np.float32]
    """(cells,): when it hears none."""
    if_heard: NDArray[np.float32]
    """(transmitters, cells): what each one that it hears adds."""

    @classmethod
    def both_ways(cls, log_odds: NDArray[np.float32]) -> tuple[Self, Self]:
        """With the chances as they stand, and relative to each other.

        The second suits a device of unknown keenness, or a site that has lost transmitters: its links are Poisson
        events whose rates share a factor with a gamma distribution.
        """
        odds = np.exp(log_odds)
        chance = odds / (1 + odds)
        links = chance.sum(axis=0) + _KEENNESS_SHAPE
        relative = cls(-_KEENNESS_SHAPE * np.log(links), np.log(chance / links + _STRAY_SHARE / len(chance)))
        return cls(-np.log1p(odds).sum(axis=0), log_odds), relative

    def __call__(self, heard: Heard, cells: NDArray[np.intp]) -> NDArray[np.float32]:
        return self.if_silent[cells] + (heard.of(self.if_heard, cells) * heard.is_heard).sum(axis=0)


@dataclass(frozen=True, eq=False)
class Profile:
    """Scores the cosine between a scan's links and a cell's, on a scale where the loud ones count most.

    Loud links are the ones that tell floors apart, and that every device hears.
    """

    shape: NDArray[np.float32]
    """(transmitters, cells)"""

    @classmethod
    def of(cls, level_dbm: NDArray[np.float32], log_odds: NDArray[np.float32]) -> Self:
        return cls(_PROFILE_NATS * _unit(level_dbm, 1 / np.sqrt(1 + np.exp(-log_odds))))

    def __call__(self, heard: Heard, cells: NDArray[np.intp]) -> NDArray[np.float32]:
        return (heard.of(self.shape, cells) * _unit(heard.reading_dbm, heard.is_heard)).sum(axis=0)


def _unit(level_dbm: NDArray[np.float32], presence: NDArray[np.float32]) -> NDArray[np.float32]:
    size = presence * np.exp(level_dbm / _PROFILE_DB)
    return size / np.sqrt((size**2).sum(axis=0) + 1e-20)
