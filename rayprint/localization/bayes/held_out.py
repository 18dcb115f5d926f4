"""Cross-validation inside `fit`: every setting comes from scans that the map in question has not seen."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import minimize
from scipy.special import logsumexp

from rayprint.datasets.scans import Scans
from rayprint.localization.bayes.answers import Widening, summarised
from rayprint.localization.bayes.cells import Cells
from rayprint.localization.bayes.change import changed
from rayprint.localization.bayes.guide import Guide
from rayprint.localization.bayes.likelihood import WIDE_EVERY, Likelihood
from rayprint.localization.bayes.motion import FEWEST_STEPS, Motion, Persistence
from rayprint.localization.bayes.occupancy import log_occupancy
from rayprint.localization.bayes.posterior import DRAWS, blocks, weighted_draws
from rayprint.localization.bayes.scatter import Scatter
from rayprint.localization.bayes.simulated import Prior
from rayprint.localization.bayes.surveyed import Fields, SurveyedMap
from rayprint.localization.bayes.tracker import Tracker
from rayprint.localization.preprocessing import at_most
from rayprint.localization.resampling import normalised

_FOLDS, _THREADS = 10, 2
_ENOUGH_PLACES = 250
_MOST_SCANS, _MOST_STEPS = 800, 1000
_STRETCH_SCANS = 100
_STEP_WORTH = 0.3
_WEIGHT_STRENGTH, _WEIGHT_RANGES = 10, [(0.05, 1.2), *3 * [(0.0, 1.2)]]


class _Fold(NamedTuple):
    rows: NDArray[np.intp]
    asked: NDArray[np.intp]
    """Some of the rows."""
    fields: Fields
    log_prior: NDArray[np.float32]


class _Trials(NamedTuple):
    """Held-out scans, each with the cells that the guide proposes, (scans, draws), scored against its true cell."""

    rows: NDArray[np.intp]
    cell: NDArray[np.intp]
    log_weights: NDArray[np.float32]
    terms: NDArray[np.float32]
    """(scans, draws, 4): the log likelihood ratios of the levels and of each pattern."""

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def scores(self, weights: ArrayLike) -> NDArray[np.float32]:
        return self.log_weights + self.terms @ np.asarray(weights, np.float32)


class HeldOut:
    """Maps that each leave out some places, or some stretches of the walks. A large survey needs only a few.

    The held-out scans are changed as time would change them. As they are, they would be too like the map.
    """

    def __init__(self, scans: Scans, cells: Cells, prior: Prior | None) -> None:
        self._scans, self._cells = scans, cells
        self._map = SurveyedMap(scans, cells, prior.fields if prior else None)
        cell, fold = self._map.cell, _folds(scans, self._map.cell)
        places = np.cumsum([len(np.unique(cell[fold == number])) for number in range(fold.max() + 1)])
        count = min(len(places), int(np.searchsorted(places, _ENOUGH_PLACES)) + 1)
        *log_priors, self._log_prior = log_occupancy(cells, cell, fold, count)
        with ThreadPoolExecutor(_THREADS) as threads:
            kept = (np.flatnonzero(fold != number) for number in [*range(count), -1])
            *partial_fields, self._fields = threads.map(self._map.fields, kept)
        self._folds = []
        for number, (fields, log_prior) in enumerate(zip(partial_fields, log_priors, strict=True)):
            rows = np.flatnonzero(fold == number)
            self._folds.append(_Fold(rows, rows[at_most(_MOST_SCANS // count, len(rows))], fields, log_prior))
        self._worth = min(1.0, places[count - 1] / sum(len(fold.asked) for fold in self._folds))

        scatter = self._fitted_scatter()
        with ThreadPoolExecutor(_THREADS) as threads:
            trials = _Trials.joined(threads.map(partial(self._trials, scatter), range(count)))
        weights = _best_weights(trials, self._worth)
        self._scatter = replace(scatter, weights=weights)
        draws = weighted_draws(np.arange(len(trials.rows)), trials.cell, trials.scores(weights))
        answers = summarised(cells, [draws], len(trials.rows)), scans[trials.rows]
        self.widening = Widening().fitted([answers], self._worth)
        """For answers from one scan."""

    def likelihood(self) -> Likelihood:
        """From all the scans."""
        return self._scatter.likelihood(self._fields, self._log_prior)

    def tracking(self, motion: Motion, window: int | None, seed: int) -> tuple[Persistence, Widening] | None:
        """None unless the held-out scans include walks."""
        walks = [self._walks(fold) for fold in self._folds]
        if sum(len(scans.windows(2)) for scans, _ in walks) < FEWEST_STEPS:
            return None
        persistence, answers = Persistence.of(walks, motion), []
        for number, ((scans, _), fold) in enumerate(zip(walks, self._folds, strict=True)):
            likelihood = self._scatter.likelihood(fold.fields, fold.log_prior)
            scans = scans[: _MOST_STEPS // len(walks) // (window or 1) + 2 * (window or 1)]
            scans = replace(scans, rss=changed(scans.rss, scans.trajectory, self._scatter.noise_db2, number))
            tracker = Tracker(self._cells, likelihood, Guide(likelihood), motion, persistence, seed)
            answers.append((summarised(self._cells, tracker.track(scans, window), len(scans)), scans))
        return persistence, Widening().fitted(answers, _STEP_WORTH)

    def _levelled(self, rows: NDArray[np.intp]) -> NDArray[np.float32]:
        """(transmitters, rows): as a device without gain would read them."""
        return self._scans.rss[rows].T - self._map.gain_db[rows]

    def _fitted_scatter(self) -> Scatter:
        rss = np.hstack([self._levelled(fold.asked) for fold in self._folds])
        expected = zip(*(fold.fields.at(self._map.cell[fold.asked]) for fold in self._folds), strict=True)
        centre_dbm = float(np.nanmedian(rss if np.isfinite(rss).any() else self._scans.rss))
        guess = Scatter(centre_dbm, float(self._map.kernel.variances[-2:].sum()))
        scatter = guess.fitted(rss, Fields(*map(np.hstack, expected)), self._worth)
        return replace(scatter, gain_db=float(np.hypot(scatter.gain_db, self._map.device_gains_db.std())))

    def _walks(self, fold: _Fold) -> tuple[Scans, NDArray[np.float32]]:
        """The fold's stretches, and their residuals in standard deviations."""
        rows = fold.rows[self._scans.trajectory[fold.rows] >= 0][:_MOST_STEPS]
        starts = (np.diff(rows, prepend=-2) != 1) | (np.diff(self._scans.trajectory[rows], prepend=-1) != 0)
        expected = fold.fields.at(self._map.cell[rows])
        residuals = (self._levelled(rows) - expected.level_dbm) / self._scatter.spread_db(expected)
        return replace(self._scans[rows], trajectory=starts.cumsum(dtype=np.int32)), residuals.T

    def _trials(self, scatter: Scatter, number: int) -> _Trials:
        fold, parts = self._folds[number], []
        patterns = scatter.patterns(fold.fields)
        likelihood = scatter.likelihood(fold.fields, fold.log_prior, patterns)
        guide, every = Guide(likelihood), np.arange(len(fold.asked))
        rss = changed(self._scans.rss[fold.asked], every, scatter.noise_db2, number)
        for rows, heard in blocks(rss, every):
            cell, log_weights = guide.propose(rss[rows], DRAWS)
            true_cell = self._map.cell[fold.asked[rows], None]
            drawn = likelihood.evidence(heard, cell, likelihood.first_belief(DRAWS))
            true = likelihood.evidence(heard, true_cell.repeat(WIDE_EVERY, 1), likelihood.first_belief(WIDE_EVERY))
            levels = drawn.levels - logsumexp(true.levels, axis=1, b=1 / WIDE_EVERY, keepdims=True)
            terms = [levels, *(pattern(heard, cell) - pattern(heard, true_cell) for pattern in patterns)]
            log_weights -= fold.log_prior[true_cell]
            parts.append(_Trials(fold.asked[rows], cell, log_weights, np.stack(terms, axis=-1, dtype=np.float32)))
        return _Trials.joined(parts)


def _best_weights(trials: _Trials, worth: float) -> tuple[float, ...]:
    """The weights of the levels and of each pattern under which the true cells are likeliest."""

    def loss(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        # The guide may have passed over the true cell. Counting it in part keeps the loss bounded.
        scores = np.pad(trials.scores(weights), ((0, 0), (0, 1)), constant_values=-2)
        chances, excess = normalised(scores), weights - Scatter.weights
        total = (scores.max(axis=1) - np.log(chances.max(axis=1))).sum(dtype=float)
        slope = chances[:, :-1].ravel() @ trials.terms.reshape(-1, len(weights))
        return worth * total + _WEIGHT_STRENGTH * excess @ excess, worth * slope + 2 * _WEIGHT_STRENGTH * excess

    best = minimize(loss, Scatter.weights, jac=True, bounds=_WEIGHT_RANGES, options={"maxfun": 15, "ftol": 1e-5}).x
    return tuple(best.tolist())


def _folds(scans: Scans, cell: NDArray[np.intp]) -> NDArray[np.intp]:
    """Each scan's fold. Scans in one cell stay together, and so do stretches of a walk, or they would leak."""
    on_walk = scans.trajectory >= 0
    stretch = np.arange(len(scans)) // min(_STRETCH_SCANS, on_walk.sum() // (2 * _FOLDS) + 1)
    groups, group = np.unique(np.where(on_walk, -1 - stretch, cell), return_inverse=True)
    if len(groups) < 2:
        groups = group = np.arange(len(scans))
    return np.random.default_rng(0).permutation(len(groups))[group] % _FOLDS
