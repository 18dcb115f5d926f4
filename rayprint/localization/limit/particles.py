"""A particle filter over place, heading and device, run on many stretches of scans at once."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from rayprint.datasets.truth import Truth
from rayprint.localization.limit.pool import Pool
from rayprint.localization.limit.readings import ReadingFilter, SlowNoise
from rayprint.localization.limit.starts import Particles, Starts
from rayprint.localization.resampling import normalised, resample
from rayprint.scenes.sampling import Survey

_WINDOW_PARTICLES, _WALK_PARTICLES, _NEWCOMERS = 1024, 2048, 64
_LINKS_AT_ONCE, _SCANS_AT_ONCE = 100_000, 32
_LOST = 1e-3
"""The odds, at each step, that the particles have lost the walker and that a newcomer stands nearer."""


class ParticleFilter:
    """For the scans `rss` of one survey, taken with devices of these gains."""

    def __init__(self, truth: Truth, survey: Survey, rss: NDArray[np.float32], gains_db: NDArray[np.float32]) -> None:
        self.pool, self._rss = Pool(truth, survey), rss
        self._readings = ReadingFilter(truth, survey, self.pool)
        self._starts = Starts(self.pool, self._readings, gains_db, truth.measurement.detection)

    def follow(
        self, firsts: NDArray[np.intp], lengths: NDArray[np.intp], most_steps: float
    ) -> Iterator[tuple[int, NDArray[np.intp], NDArray[np.intp]]]:
        """Filter the stretches with these first rows and lengths, for at most so many steps.

        Yields a step's number, its rows, and (rows, particles) states from the posterior given the stretch so far.
        """
        count = _WALK_PARTICLES if most_steps == np.inf else _WINDOW_PARTICLES
        order, lengths = np.argsort(-lengths, kind="stable"), np.minimum(lengths, most_steps).astype(np.intp)
        at_once = max(1, _LINKS_AT_ONCE // (count * self._rss.shape[1]))
        for batch in np.split(order, range(at_once, len(order), at_once)):
            rng = np.random.default_rng(batch[0])  # So that no step depends on how many follow it.
            rows, slow = firsts[batch], None
            particles = self._starts.draw(self._rss[rows], count, rng)
            for step in range(lengths[batch[0]]):
                states, gain_db, log_weights = particles
                log_likelihood, entries = self._readings.weigh(self._rss[rows], states, gain_db, slow)
                chosen = resample(normalised(log_weights + log_likelihood), count, rng)
                yield step, rows, states.take(chosen)

                # The longest stretches come first, so those that go on are the leading ones.
                going_on = np.count_nonzero(lengths[batch] > step + 1)
                rows, chosen = rows[:going_on] + 1, chosen[:going_on]
                if going_on:
                    means, variances = self._readings.predict(entries, slow, chosen)
                    unknown = np.zeros((going_on, _NEWCOMERS, means.shape[2]), np.int8)
                    slow = SlowNoise(np.hstack([means, unknown]), np.hstack([variances, unknown]))
                    equal = np.full(chosen.shape, -np.log(count), np.float32)
                    moved = Particles(self.pool.step(states.take(chosen), rng), gain_db.take(chosen), equal)
                    particles = moved.joined_by(self._newcomers, rows)

    @cached_property
    def _newcomers(self) -> Particles:
        """A few particles for each scan that owe nothing to earlier ones. A finite cloud can lose the walker."""
        rng, blocks = (
            np.random.default_rng(0),
            np.split(self._rss, range(_SCANS_AT_ONCE, len(self._rss), _SCANS_AT_ONCE)),
        )
        drawn = [self._starts.draw(rss, _NEWCOMERS, rng) for rss in blocks]
        states, gain_db, log_weights = map(np.concatenate, zip(*drawn, strict=True))
        return Particles(states, gain_db, log_weights + np.log(_LOST, dtype=np.float32))
