"""Where a scan was taken, from the walk so far: a particle filter that runs on many stretches at once."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayprint.datasets.scans import Scans
from rayprint.localization.bayes.cells import Cells
from rayprint.localization.bayes.guide import Guide
from rayprint.localization.bayes.hearing import Heard
from rayprint.localization.bayes.likelihood import Belief, Evidence, Likelihood
from rayprint.localization.bayes.motion import Motion, Persistence, Walkers
from rayprint.localization.bayes.posterior import DRAWS, Draws
from rayprint.localization.resampling import evenly_drawn, normalised

_FEWEST_PARTICLES, _MOST_PARTICLES = 1024, 4096
_LINKS_OF_A_WALK, _LINKS_AT_ONCE = 30_000, 100_000
_NEWCOMERS, _NEWCOMERS_EVERY = 128, 4
_LOST = 1e-3
"""The odds that the particles have lost the walker, or that it has changed floors, since the last newcomers."""
_SHORT_S, _FORGETTING_S = 1.5, 6.0
_NEWCOMER_GAIN_DB2, _GAIN_DRIFT_DB2_S = 2.0, 0.02


class _Cloud(NamedTuple):
    walkers: Walkers
    belief: Belief
    log_weights: NDArray[np.float32]

    def joined(self, other: "_Cloud") -> "_Cloud":
        def both(first: Any, second: Any) -> NDArray:
            return np.concatenate([first, second], axis=-1)

        walkers, belief = map(both, self.walkers, other.walkers), map(both, self.belief, other.belief)
        return _Cloud(Walkers(*walkers), Belief(*belief), both(self.log_weights, other.log_weights))


class Tracker(NamedTuple):
    """Each particle has a place, a speed and a heading, and Kalman filters for the gain and for each link's error."""

    cells: Cells
    likelihood: Likelihood
    guide: Guide
    motion: Motion
    persistence: Persistence
    seed: int

    def track(self, scans: Scans, window: int | None) -> Iterator[Draws]:
        """Every scan of a walk once, from the last `window` scans or from the whole walk so far."""
        starts_walk = np.diff(scans.trajectory, prepend=-2) != 0
        ends = np.append(np.flatnonzero(starts_walk)[1:], len(scans))[starts_walk.cumsum() - 1]
        ahead = ends - np.arange(len(scans))
        firsts = np.flatnonzero((scans.trajectory >= 0) & (starts_walk | (ahead >= (window or np.inf))))
        firsts = firsts[np.argsort(-ahead[firsts], kind="stable")]

        links, most = len(scans.transmitters), _MOST_PARTICLES // (2 if window else 1)
        count = min(max(_LINKS_OF_A_WALK // links // DRAWS * DRAWS, _FEWEST_PARTICLES), most)
        at_once, intervals_s = max(1, _LINKS_AT_ONCE // (count * links)), self.motion.intervals_s(scans)
        for start in range(0, len(firsts), at_once):
            batch = firsts[start : start + at_once]
            steps = self._follow(scans.rss, intervals_s, batch, ahead[batch].clip(max=window), count)
            for step, draws in enumerate(steps):
                # Near a walk's start, the window is the walk so far.
                if (answered := starts_walk[draws.rows - step] | (step + 1 == window)).any():
                    yield Draws(draws.rows[answered], draws.cell[answered], draws.offset[answered])

    def _follow(
        self,
        rss: NDArray[np.float32],
        intervals_s: NDArray[np.float32],
        rows: NDArray[np.intp],
        lengths: NDArray[np.intp],
        count: int,
    ) -> Iterator[Draws]:
        """One step after another, of stretches that start at these rows and come longest first."""
        cloud = self._fresh(rss[rows], count, np.random.default_rng(self.seed))
        novelty, usual_m_s = np.ones((len(rows), 1), np.float32), np.float32(np.median(self.motion.speeds_m_s))
        for step in range(1, lengths[0] + 1):
            rng, heard = np.random.default_rng([self.seed, step]), Heard.every(rss[rows])
            evidence = self.likelihood.evidence(heard, cloud.walkers.cell, cloud.belief)
            log_weights = cloud.log_weights + self.likelihood.weigh(heard, cloud.walkers.cell, evidence, novelty)
            chosen = evenly_drawn(normalised(log_weights), count, rng.random())
            few = chosen[:, :: count // DRAWS]
            yield Draws(rows, cloud.walkers.cell.take(few), cloud.walkers.offset.take(few))

            if going_on := np.count_nonzero(lengths > step):
                rows, chosen = rows[:going_on] + 1, chosen[:going_on]
                cloud = self._moved_on(cloud, heard, evidence, chosen, intervals_s[rows, None], rng)
                novelty = self.persistence.novelty(usual_m_s * intervals_s[rows, None], intervals_s[rows, None])
                if (odds := _odds_of_being_lost(step, intervals_s[rows, None])).any():
                    cloud = cloud.joined(self._newcomers(rss[rows], cloud.belief, odds, rng))

    def _moved_on(
        self,
        cloud: _Cloud,
        heard: Heard,
        evidence: Evidence,
        chosen: NDArray[np.intp],
        interval_s: NDArray[np.float32],
        rng: np.random.Generator,
    ) -> _Cloud:
        """The chosen particles, one interval later."""
        walkers = Walkers._make(part.take(chosen) for part in cloud.walkers)
        walkers = self.motion.step(walkers, interval_s, self.cells, self.likelihood.log_prior, rng)
        doubt = self.persistence.share - cloud.belief.known
        learning = heard.is_heard * doubt / (1 - cloud.belief.known)
        slow, known = (
            part.reshape(len(part), -1).take(chosen, axis=1)
            for part in (cloud.belief.slow + learning * evidence.surprise, cloud.belief.known + learning * doubt)
        )
        memory = self.persistence.memory(walkers.speed_m_s * interval_s, interval_s)
        gain_db2 = evidence.gain_db2.take(chosen) + _GAIN_DRIFT_DB2_S * interval_s
        belief = Belief(evidence.gain_db.take(chosen), gain_db2, slow * memory, known * memory**2)
        return _Cloud(walkers, belief, np.full(chosen.shape, -np.log(chosen.shape[1]), np.float32))

    def _fresh(self, rss: NDArray[np.float32], count: int, rng: np.random.Generator) -> _Cloud:
        cell, log_weights = self.guide.propose(rss, count)
        shapes = 2 * [cell.shape] + 2 * [(rss.shape[1], *cell.shape)]
        belief = Belief(*map(np.broadcast_to, self.likelihood.first_belief(count), shapes))
        return _Cloud(self.motion.start(cell, rng), belief, log_weights)

    def _newcomers(
        self, rss: NDArray[np.float32], others: Belief, odds: NDArray[np.float32], rng: np.random.Generator
    ) -> _Cloud:
        """Particles that owe nothing to earlier scans but the device's gain."""
        walkers, belief, log_weights = self._fresh(rss, _NEWCOMERS, rng)
        gain_db = np.broadcast_to(others.gain_db.mean(axis=1, keepdims=True), log_weights.shape)
        belief = belief._replace(gain_db=gain_db, gain_db2=np.full_like(log_weights, _NEWCOMER_GAIN_DB2))
        return _Cloud(walkers, belief, log_weights + np.log(odds + np.float32(1e-30)))


def _odds_of_being_lost(step: int, interval_s: NDArray[np.float32]) -> NDArray[np.float32]:
    """Given time, people round corners and find doors, which particles that go straight seldom do."""
    long_odds = np.where(interval_s > _SHORT_S, (interval_s / _FORGETTING_S) ** 3, 0)
    return np.add(long_odds, _LOST * (step % _NEWCOMERS_EVERY == 0), dtype=np.float32)
