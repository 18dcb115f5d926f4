"""Where people are before any scan: near where the survey went, as far as held-out positions bear that out."""

import numpy as np
from numpy.typing import NDArray

from rayprint.localization.bayes.cells import Cells

_BLUR_STEPS = (1, 4, 16, 64)
_LEAST_UNIFORM = 0.02
_ROUNDS = 30


def log_occupancy(cells: Cells, cell: NDArray[np.intp], fold: NDArray[np.intp], folds: int) -> NDArray[np.float32]:
    """(folds + 1, cells): from the scans in these cells less each fold in turn, and last from all of them.

    It mixes the surveyed cells, spread along the floor by several amounts, with the whole floor.
    """
    spread = cells.diffusion()
    density = np.column_stack(
        [np.bincount(cell[fold != number], minlength=len(cells)) > 0 for number in [*range(folds), -1]]
    )
    density = density / density.sum(axis=0).clip(1)
    parts = [np.full(density.shape, 1 / len(cells))]
    for step in range(1, _BLUR_STEPS[-1] + 1):
        density = spread @ density
        if step in _BLUR_STEPS:
            parts.append(density)
            # Where the survey is dense, this fills its gaps and keeps its edge sharp.
            filled = density >= 0.4 * (density**2).sum(axis=0)
            parts.append(filled / filled.sum(axis=0))

    held_out = np.unique(np.column_stack([cell, fold])[fold < folds], axis=0)
    chances, shares = np.array(parts)[:, held_out[:, 0], held_out[:, 1]], np.ones(len(parts))
    for _ in range(_ROUNDS):
        shares = 0.5 + shares * (chances / (shares @ chances)).sum(axis=1)
        shares /= shares.sum()
    shares[0] += _LEAST_UNIFORM
    return np.log(np.tensordot(shares / shares.sum(), parts, 1)).T.astype(np.float32, order="C")
