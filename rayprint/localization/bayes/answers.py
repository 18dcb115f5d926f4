"""From draws of the posterior to a position, its labels, and a region that holds the truth as often as it says."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from rayprint.datasets.scans import Scans
from rayprint.localization.bayes.cells import Cells
from rayprint.localization.bayes.posterior import Draws
from rayprint.localization.estimates import Estimates
from rayprint.localization.limit.estimator import geometric_median

_COVERAGE = 0.9
_GUESS_WORTH = 8


def summarised(cells: Cells, all_draws: Iterable[Draws], count: int) -> Estimates:
    """The point with the least expected error, the spread round it, and the likeliest floor and room."""
    position, covariance = np.zeros((count, 2)), np.tile(np.eye(2), (count, 1, 1))
    building, floor, room = np.zeros(count, np.int16), np.zeros(count, np.int16), np.zeros(count, np.int32)
    for rows, cell, offset in all_draws:
        points = cells.position[cell] + cells.spacing_m * np.stack([offset.real, offset.imag], axis=-1)
        position[rows] = centre = geometric_median(points)
        points -= centre[:, None]
        covariance[rows] = points.mT @ points / cell.shape[1] + np.eye(2) * cells.spacing_m**2 / 12
        codes = np.arange(len(rows))[:, None] * len(cells.places) + cells.place[cell]
        votes = np.bincount(codes.ravel(), minlength=len(rows) * len(cells.places)).reshape(len(rows), -1)
        labels = cells.places.by_scores(centre, votes / cell.shape[1])
        building[rows], floor[rows], room[rows] = labels.building, labels.floor, labels.room
    return Estimates(position, floor, building, room, covariance)


@dataclass(frozen=True)
class Widening:
    """What the posterior's covariance needs before its 90 % ellipse holds 90 % of held-out positions."""

    factor: float = 1.05
    added_m2: float = 0.0
    """The sharpest posteriors are the least to be trusted."""

    def fitted(self, answers: list[tuple[Estimates, Scans]], worth: float) -> Self:
        """From answers to held-out scans, each worth so many independent ones. Few leave it near what it was."""
        errors_m = np.vstack([estimates.position - truth.position[:, :2] for estimates, truth in answers])
        covariance = np.vstack([np.asarray(estimates.covariance) for estimates, _ in answers])
        added_m2 = 0.1 * float(np.median(np.trace(covariance, axis1=1, axis2=2)))
        distances = np.vecdot(errors_m, np.linalg.solve(covariance + added_m2 * np.eye(2), errors_m[..., None])[..., 0])
        needed = max(np.quantile(distances, _COVERAGE) / stats.chi2.ppf(_COVERAGE, 2), 0.1)
        trust = worth * len(distances) / (worth * len(distances) + _GUESS_WORTH)
        return replace(self, factor=float(needed**trust * self.factor ** (1 - trust)), added_m2=added_m2)

    def __call__(self, estimates: Estimates) -> NDArray[np.float64]:
        return self.factor * (np.asarray(estimates.covariance) + self.added_m2 * np.eye(2))
