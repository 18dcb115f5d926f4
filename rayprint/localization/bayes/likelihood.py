"""How likely a scan is in each cell, with readings that are missed or wild, from a device of unknown gain."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayprint.localization.bayes.hearing import Heard, Hearing, Profile

_WIDE_GAIN_DB = 8.0
WIDE_EVERY = 5
_WILD_NATS = 8.0
"""No reading counts more than this against a cell, since its transmitter may have been moved or changed."""
_WILD_SPREADS = 6.0


class Belief(NamedTuple):
    """What particles, (scans, particles), have learnt from earlier scans of a walk."""

    gain_db: NDArray[np.float32]
    gain_db2: NDArray[np.float32]
    slow: NDArray[np.floating]
    """(links, scans, particles): the part of the next residual that is expected, in standard deviations."""
    known: NDArray[np.floating]
    """The share of that residual's variance which this explains."""


class Evidence(NamedTuple):
    """The log likelihood of the levels, (scans, particles), and what updates a belief."""

    levels: NDArray[np.float32]
    gain_db: NDArray[np.float32]
    gain_db2: NDArray[np.float32]
    surprise: NDArray[np.floating]
    """(links, scans, particles): the residual less its expected part, in standard deviations, with outliers cut."""


@dataclass(frozen=True, eq=False)
class Likelihood:
    """Link arrays are (transmitters, cells)."""

    level_dbm: NDArray[np.float32]
    spread_db: NDArray[np.float32]
    hearing: Hearing
    profile: Profile
    log_prior: NDArray[np.float32]
    """(cells,): where people are, before any scan."""
    gain_db: float
    """The spread of the offset that all readings of a scan share."""
    freedom: float
    """The degrees of freedom of a reading's t distribution."""
    weight: float
    """Of the levels. Below 1, it allows for links that err together."""

    def first_belief(self, particles: int) -> Belief:
        """Some particles allow for a device that is unlike any in training."""
        gain_db = np.where(np.arange(particles) % WIDE_EVERY, self.gain_db, max(self.gain_db, _WIDE_GAIN_DB))
        nothing = np.zeros((), np.float32)
        # The weight is for links that repeat each other. This keeps it from widening the gain too.
        return Belief(nothing, self.weight * gain_db.astype(np.float32) ** 2, nothing, nothing)

    def evidence(self, heard: Heard, cells: NDArray[np.intp], belief: Belief) -> Evidence:
        """For each scan, in each of its (scans, particles) cells."""
        links = heard.transmitter * len(self.log_prior) + cells
        spread_db = self.spread_db.take(links)
        residual = (heard.reading_dbm - belief.gain_db - self.level_dbm.take(links)) / spread_db - belief.slow
        precision = heard.is_heard / (1 - belief.known)
        # A wild reading must not drag the gain with it.
        pull = precision / spread_db / (1 + np.square(np.square(residual / _WILD_SPREADS)))
        gain_db2 = 1 / (1 / belief.gain_db2 + (pull / spread_db).sum(axis=0))
        change_db = gain_db2 * (pull * residual).sum(axis=0)
        residual -= change_db / spread_db
        excess = 1 + residual**2 * precision / self.freedom
        penalty = np.minimum((self.freedom + 1) * np.log(excess), 2 * _WILD_NATS)
        penalty += heard.is_heard * np.log(spread_db**2 * (1 - belief.known))
        levels = -0.5 * (penalty.sum(axis=0) + change_db**2 / belief.gain_db2 + np.log(belief.gain_db2 / gain_db2))
        return Evidence(levels, belief.gain_db + change_db, gain_db2, residual / np.sqrt(excess))

    def weigh(
        self, heard: Heard, cells: NDArray[np.intp], evidence: Evidence, novelty: NDArray[np.float32] | float = 1.0
    ) -> NDArray[np.float32]:
        """The levels allow for what earlier scans have shown. The patterns do not, so they count by `novelty`."""
        return self.weight * evidence.levels + novelty * (self.hearing(heard, cells) + self.profile(heard, cells))
