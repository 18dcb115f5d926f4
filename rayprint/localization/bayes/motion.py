"""How walkers move, and how long the errors of their readings last."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

from rayprint.datasets.scans import Scans
from rayprint.localization.bayes.cells import Cells

_LONGEST_INTERVAL_S = 10.0
FEWEST_STEPS = 30
_TRIES = 3
_CORNER_RAD, _CORNER_M = 0.2, 0.3
_EVEN_ENOUGH_NATS, _DARING_NATS = 0.35, 0.4
_ANY_SPEEDS_M_S = (0.0, 0.15, 0.3, 0.5, 0.8, 1.1, 1.4)
_SURVEYED_SPEEDS = 56
_PERSISTENCE_GUESS = (0.5, 3.0, 5.0)
_LAGS = (1, 2, 3, 5, 8, 13, 21)


class Walkers(NamedTuple):
    """Each is (walks, particles)."""

    cell: NDArray[np.intp]
    offset: NDArray[np.complex64]
    """From the cell's centre, in cells."""
    heading_rad: NDArray[np.floating]
    speed_m_s: NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Motion:
    """A walker keeps its speed for a while; its heading drifts, and now and then it turns sharply.

    The defaults suit people and robots alike.
    """

    interval_s: float = 1.0
    """Between scans that have no time."""
    speeds_m_s: tuple[float, ...] = _ANY_SPEEDS_M_S
    """Equally likely."""
    changes_hz: float = 0.1
    """How often the speed is drawn anew."""
    drift_rad2_s: float = 0.2
    turns_hz: float = 0.05

    @classmethod
    def of(cls, scans: Scans) -> Self:
        """From the walks among these scans, as far as they have times and positions."""
        steps = scans.windows(3)
        intervals_s = np.diff(scans.time[steps])
        motion = cls(float(np.median(intervals_s[intervals_s > 0]))) if (intervals_s > 0).any() else cls()
        strides = np.diff(scans.position[steps, :2] @ [1, 1j])
        strides = strides[np.isfinite(strides).all(axis=1)]
        if len(strides) < FEWEST_STEPS:
            return motion
        turn_rad, speeds = abs(np.angle(strides[:, 1] * strides[:, 0].conj())), abs(strides) / motion.interval_s
        is_sharp, moving = turn_rad > np.pi / 2, speeds.prod(axis=1) + 1e-9
        drift_rad2, turns = np.average([~is_sharp * turn_rad**2, is_sharp], axis=1, weights=moving).tolist()
        # A stride that cuts a corner looks slower than it was.
        cuts_corner = (turn_rad > _CORNER_RAD) & (speeds.max(axis=1) * motion.interval_s > _CORNER_M)
        speeds = speeds[~cuts_corner] if np.count_nonzero(~cuts_corner) >= FEWEST_STEPS else speeds
        unsteady = np.mean(np.diff(speeds) ** 2) / (2 * speeds.var() + 0.1)
        usual = np.quantile(speeds, (np.arange(_SURVEYED_SPEEDS) + 0.5) / _SURVEYED_SPEEDS)
        # Whoever is tracked later may walk less evenly than the surveyor did.
        return replace(
            motion,
            speeds_m_s=(*usual.tolist(), *_ANY_SPEEDS_M_S),
            changes_hz=max(cls.changes_hz, float(unsteady) / motion.interval_s),
            drift_rad2_s=max(cls.drift_rad2_s, drift_rad2 / motion.interval_s),
            turns_hz=max(cls.turns_hz, turns / motion.interval_s),
        )

    def start(self, cell: NDArray[np.intp], rng: np.random.Generator) -> Walkers:
        """All walks draw the same numbers, here and in `step`, so that none depends on which others are asked for."""
        count = cell.shape[1]
        offset = (rng.random(2 * count, np.float32) - np.float32(0.5)).view(np.complex64)
        states = offset, 2 * np.pi * rng.random(count, np.float32), self._speeds(count, rng)
        return Walkers(cell, *(np.broadcast_to(state, cell.shape) for state in states))

    def intervals_s(self, scans: Scans) -> NDArray[np.float32]:
        """The time since the scan before."""
        since_s = np.diff(scans.time, prepend=np.nan)
        return np.where(since_s > 0, since_s, self.interval_s).clip(max=_LONGEST_INTERVAL_S).astype(np.float32)

    def step(
        self,
        walkers: Walkers,
        interval_s: NDArray[np.float32],
        cells: Cells,
        log_prior: NDArray[np.float32],
        rng: np.random.Generator,
    ) -> Walkers:
        """Walk on. One who would meet a wall, or floor that is seldom used, tries other headings or else stays."""
        cell, offset, count = walkers.cell.copy(), walkers.offset.copy(), walkers.cell.shape[1]
        till_change, till_turn, daring = rng.standard_exponential((3, count), np.float32)
        speed_m_s = np.where(till_change < self.changes_hz * interval_s, self._speeds(count, rng), walkers.speed_m_s)
        turn_rad = np.where(till_turn < self.turns_hz * interval_s, np.pi, np.sqrt(self.drift_rad2_s * interval_s))
        heading_rad = walkers.heading_rad + turn_rad * rng.standard_normal(count, np.float32)
        new_headings_rad = 2 * np.pi * rng.random((_TRIES, count), np.float32)
        stride_m, allowed_drop = (speed_m_s * interval_s).ravel(), _EVEN_ENOUGH_NATS + _DARING_NATS * daring

        waiting = np.arange(cell.size)
        for new_heading_rad in new_headings_rad:
            here = cell.take(waiting)
            there, ending = cells.walk(here, offset.take(waiting), heading_rad.take(waiting), stride_m[waiting])
            goes = (there >= 0) & (log_prior[here] - log_prior[there] < allowed_drop[waiting % count])
            cell.put(waiting[goes], there[goes])
            offset.put(waiting[goes], ending[goes])
            waiting = waiting[~goes]
            heading_rad.put(waiting, new_heading_rad[waiting % count])
        return Walkers(cell, offset, heading_rad, speed_m_s)

    def _speeds(self, count: int, rng: np.random.Generator) -> NDArray[np.float32]:
        return (
            np.take(self.speeds_m_s, rng.integers(len(self.speeds_m_s), size=count)) * rng.uniform(0.95, 1.05, count)
        ).astype(np.float32)


@dataclass(frozen=True)
class Persistence:
    """A share of each residual lasts along a walk: the map's own error, a fade, or slow noise.

    The defaults suit a map that was simulated or thinly surveyed, whose own error is the larger part.
    """

    share: float = 0.7
    length_m: float = 3.0
    time_s: float = 30.0

    def memory(self, distance_m: NDArray[np.floating], interval_s: NDArray[np.floating]) -> NDArray[np.float32]:
        """The correlation of that share between two scans."""
        return np.exp(-distance_m / self.length_m - interval_s / self.time_s, dtype=np.float32)

    def novelty(self, distance_m: NDArray[np.floating], interval_s: NDArray[np.floating]) -> NDArray[np.float32]:
        """What a scan adds to a long run of such scans, as a share of an independent one."""
        memory = self.memory(distance_m, interval_s)
        return np.divide(1 - memory, 1 - memory + 2 * self.share * memory, dtype=np.float32)

    @classmethod
    def of(cls, walks: list[tuple[Scans, NDArray[np.float32]]], motion: Motion) -> Self:
        """From labelled walks and their held-out residuals, (scans, transmitters) in standard deviations."""
        variance = np.nanmean(np.vstack([residuals for _, residuals in walks]).clip(-3, 3) ** 2) + 1e-6
        parts = []
        for scans, residuals in walks:
            pairs = np.vstack([scans.windows(lag + 1)[:, [0, -1]] for lag in _LAGS])
            products = residuals.clip(-3, 3)[pairs].prod(axis=1) / variance
            apart_m = np.hypot(*np.diff(scans.position[pairs, :2], axis=1)[:, 0].T)
            apart_s = np.diff(motion.intervals_s(scans).cumsum(dtype=float)[pairs])[:, 0]
            parts.append([np.isfinite(products).sum(axis=1), np.nansum(products, axis=1), apart_m, apart_s])
        links, sums, distance_m, interval_s = np.hstack(parts)
        correlation = sums / links.clip(1)
        guess = np.log(_PERSISTENCE_GUESS)

        def misfit(logs: NDArray[np.float64]) -> NDArray[np.float64]:
            share, length_m, time_s = np.exp(logs)
            expected = share * np.exp(-distance_m / length_m - interval_s / time_s)
            return np.concatenate([np.sqrt(links) * (expected - correlation), 2 * (logs - guess)])

        best = least_squares(misfit, guess, bounds=(-5, [np.log(0.9), 8, 8]), ftol=1e-4).x
        return cls(*np.exp(best).tolist())
