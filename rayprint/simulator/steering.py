"""Learning from the rays so far in which directions the next ones are needed, and how far to follow them."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from rayprint.simulator.rays import BANDS, BEAMS, SECTORS

_BLUR_BEAMS = 1.2
_ROULETTE_RANGE = 0.002, 0.2
_SEGMENTS_A_RAY = 60
"""Where thin walls make rays branch more than this, more rays with harsher roulette do as well."""
_EDGE_EFFORT_RANGE = 0.1, 1.0
"""More would not help: the rest of their variance lies in which rays light the edges."""
_EVEN_SHARE = 0.25
"""Spread over all beams, so that a direction which has shown nothing yet is still explored."""


class BeamRecord:
    """What the rays of each transmitter's beams have cost and contributed."""

    def __init__(self, source_count: int) -> None:
        self._rays, self._variance, self._segments = np.zeros((3, source_count, BEAMS))
        self.roulette_below = np.full(source_count, 0.01)
        """A path weaker than this share of the power where it is going is followed with odds in proportion."""
        self.edge_effort = np.ones(source_count)
        """A diffracted path faces that roulette as if it had only this share of its power."""

    def add(self, rays: NDArray[np.float64], by_kind: NDArray[np.float64]) -> None:
        """`rays` (sources, BEAMS) gave (undiffracted and diffracted, sources, BEAMS, 2) variance and segments."""
        sums, (variance, segments) = by_kind.sum(axis=0), np.moveaxis(by_kind.sum(axis=2), -1, 0).astype(np.float32)
        # Time is best spent where a segment of each kind adds as much variance.
        plain, diffracted = (variance + 1e-9) / (segments + 1)
        self.edge_effort = (self.edge_effort * (diffracted / plain) ** 0.7).clip(*_EDGE_EFFORT_RANGE)
        self._rays += rays
        # Variance falls as 1 / rays. So this is what one ray would leave, weighted by the rays that measured it.
        self._variance += sums[..., 0].astype(np.float32) * rays**2
        self._segments += sums[..., 1]
        excess = sums[..., 1].sum(axis=1) / np.maximum(rays.sum(axis=1), 1) / _SEGMENTS_A_RAY
        self.roulette_below = np.where(excess > 0, self.roulette_below * excess, self.roulette_below).clip(
            *_ROULETTE_RANGE
        )

    def shares(self) -> NDArray[np.float64]:
        """(sources, BEAMS). Rays in proportion to √(variance / cost) leave the least variance for their time."""
        variance, segments = np.stack([self._variance, self._segments]) / np.maximum(self._rays, 1e-9)
        # Blurring the root, not the variance, keeps one lucky ray from drawing all the others to its neighbourhood.
        grid = np.stack([np.sqrt(variance), segments]).reshape(2, -1, BANDS, SECTORS)
        spread, cost = ndimage.gaussian_filter(grid, _BLUR_BEAMS, mode=("nearest", "wrap"), truncate=2.5, axes=(2, 3))
        need = (spread / np.sqrt(cost + 0.1)).reshape(-1, BEAMS) + 1e-30
        return need / need.sum(axis=1, keepdims=True) * (1 - _EVEN_SHARE) + _EVEN_SHARE / BEAMS
