"""How many rays each transmitter gets, round by round."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

DB_PER_RELATIVE = 10 / np.log(10)
SHARE_WITHIN_TOLERANCE = 0.9

_LEAST_RAYS_AT_1_DB = 32_768
"""With fewer rays, a path could be missed altogether and so not show in the error."""
_MOST_OVER_LEAST = 16
"""Links that only rare paths reach could take hours. They keep their larger standard error instead."""
_PILOT_RAYS = 1024
_GROWTH = 4

Rays = NDArray[np.int64]


@dataclass(frozen=True)
class Budget:
    """A fixed number of rays a transmitter if `rays` is given, else as many as the tolerance takes."""

    tolerance_db: float
    rays: int | None

    def needed(self, spent: Rays, relative_error: NDArray[np.floating] | None) -> Rays:
        """The total that each transmitter should reach. `relative_error` is (links, sources), NaN where it is moot."""
        least = self.rays or round(_LEAST_RAYS_AT_1_DB / self.tolerance_db**2)
        if self.rays or relative_error is None:
            return np.full_like(spent, least)
        counted = (errors[~np.isnan(errors)] for errors in relative_error.T)
        error = np.array([np.quantile(errors, SHARE_WITHIN_TOLERANCE) if len(errors) else 0 for errors in counted])
        excess = error * DB_PER_RELATIVE / self.tolerance_db
        # Aim a little past the tolerance, since one more round costs more than that.
        return np.where(excess > 1, spent * excess**2 * 1.1, 0).clip(least, least * _MOST_OVER_LEAST).astype(np.int64)

    def next_round(self, spent: Rays, needed: Rays) -> Rays:
        """Grow in steps, so that most rays are steered by a good picture, and land on `needed`."""
        ratio = needed / np.maximum(spent, 1)
        growth = ratio ** (1 / np.ceil(np.log(ratio) / np.log(_GROWTH)).clip(1))
        total = np.where(spent == 0, np.minimum(_PILOT_RAYS, needed // 4 + 1), spent * growth)
        if not self.rays:
            total = np.maximum(total, 1.3 * spent)
        return np.where(needed > spent, np.rint(total) - spent, 0).astype(np.int64)
