"""Weighted k nearest neighbours: on one scan, on a window of scans, and on smoothed scans."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import PositiveInt
from scipy.sparse import csr_array

from rayprint.datasets.holding_out import set_aside, with_validation
from rayprint.datasets.scans import Scans
from rayprint.localization.augmentation import WindowLocalizer
from rayprint.localization.base import Estimates, Localizer
from rayprint.localization.preprocessing import RssScale, at_most, smoothed, training_windows
from rayprint.progress import Progress
from rayprint.scenes.schema import Scene

Features: TypeAlias = NDArray[np.float32] | csr_array

_K_CHOICES = np.array([1, 2, 3, 5, 7, 9, 13, 17, 25, 35, 50, 70])
_VALIDATION_SCANS = 500
_BLOCK_DISTANCES = 2**19


@dataclass(eq=False, kw_only=True)
class Knn(Localizer):
    """The mean of the k most similar training scans, weighted by inverse distance, on the floor that they vote for."""

    k: PositiveInt | None = None
    """None chooses it on validation scans."""
    metric: Literal["euclidean", "sorensen"] | None = None
    """Euclidean on dBm, or Sørensen on scaled readings to the power e: the default where most readings are missing."""
    missing_dbm: float | None = None

    @property
    def flops(self) -> float:
        """For a scan that hears every transmitter."""
        return 2.0 * self.columns_.size

    @property
    def is_deterministic(self) -> bool:
        return True

    def _fit(self, train: Scans, validation: Scans | None, scene: Scene | None, progress: Progress) -> None:
        self.scale_ = RssScale.of(train, self.missing_dbm)
        is_sparse = 2 * np.count_nonzero(np.isnan(train.rss)) > train.rss.size
        self.metric_ = self.metric or ("sorensen" if is_sparse else "euclidean")
        rows = training_windows(train, self.history or 1)[:, -1]
        features = self._features(self._readings(train))[rows]
        self.columns_ = csr_array(features.T) if self.metric_ == "sorensen" else np.ascontiguousarray(features.T)
        """(features, training scans), so that a search reads only the transmitters that a scan hears."""
        self.sizes_ = self._sizes(features)
        self.position_, self.place_ = train.position[rows, :2], self.places_.index_of(train)[rows]
        if self.k:
            self.k_ = min(self.k, len(rows))
        elif validation:
            asked = at_most(_VALIDATION_SCANS, len(validation))
            features = self._features(self._readings(validation)[asked])
            self.k_ = self._best_k(features, validation.position[asked, :2], self.sizes_)
        else:
            aside = set_aside(train)[rows]
            asked = np.flatnonzero(aside)[at_most(_VALIDATION_SCANS, aside.sum())]
            self.k_ = self._best_k(features[asked], self.position_[asked], np.where(aside, np.inf, self.sizes_))

    def _locate(self, scans: Scans) -> Estimates:
        return self._vote(*self._nearest(self._features(self._readings(scans)), self.k_, self.sizes_))

    def _readings(self, scans: Scans) -> NDArray[np.float32]:
        return scans.rss

    def _features(self, rss: NDArray[np.float32]) -> Features:
        if self.metric_ == "euclidean":
            return self.scale_(rss) - np.float32(0.5)  # Centred, so that float32 products keep small distances.
        heard = np.flatnonzero(rss > self.scale_.missing_dbm)
        return csr_array((self.scale_(rss.ravel()[heard]) ** np.e, np.divmod(heard, rss.shape[1])), rss.shape)

    def _sizes(self, features: Features) -> NDArray[np.float32]:
        return (features if self.metric_ == "sorensen" else features**2).sum(axis=1) + np.float32(1e-12)

    def _distances(self, features: Features, sizes: NDArray[np.float32]) -> NDArray[np.float32]:
        """The squared Euclidean distance, or Sørensen's Σ|a − b| / Σ(a + b) as 1 − 2 Σ min(a, b) / Σ(a + b)."""
        both = self._sizes(features)[:, None] + sizes
        if not isinstance(features, csr_array):
            return np.add(both, -2 * features @ self.columns_, out=both)
        pairs = self.columns_[features.indices]
        np.minimum(pairs.data, features.data.repeat(np.diff(pairs.indptr)), out=pairs.data)
        # With the rows of one scan's transmitters run together, making the table dense sums them.
        shared = csr_array((pairs.data, pairs.indices, pairs.indptr[features.indptr]), both.shape).toarray()
        shared /= both
        shared *= -2
        return np.add(shared, 1, out=shared)

    def _nearest(
        self, features: Features, k: int, sizes: NDArray[np.float32]
    ) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
        """Rows and weights of the neighbours, nearest first. A training scan of infinite size is never near."""
        count, step = features.shape[0], max(1, _BLOCK_DISTANCES // len(sizes))
        rows, distances = np.empty((count, k), np.intp), np.empty((count, k), np.float32)
        for start in range(0, count, step):
            block = slice(start, start + step)
            rows[block], distances[block] = _smallest(self._distances(features[block], sizes), k)
        return rows, distances.clip(1e-6) ** (-1 if self.metric_ == "sorensen" else -0.5)

    def _vote(self, rows: NDArray[np.intp], weights: NDArray[np.float32]) -> Estimates:
        place, scans = self.place_[rows], np.arange(len(rows))[:, None]
        votes = np.zeros((len(rows), len(self.places_)), np.float32)
        np.add.at(votes, (scans, place), weights)
        level = self.places_.likeliest_level(votes)
        share = weights.astype(float) * (self.places_.level[place] == level[:, None])
        position = np.einsum("sk,skd->sd", share / share.sum(axis=1, keepdims=True), self.position_[rows])
        return self.places_.by_scores(position, votes)

    def _best_k(self, features: Features, truth: NDArray[np.float64], sizes: NDArray[np.float32]) -> int:
        choices = _K_CHOICES[np.isfinite(sizes).sum() >= _K_CHOICES]
        if not len(choices) or not len(truth):
            return 1
        rows, weights = self._nearest(features, choices[-1], sizes)
        errors = [np.hypot(*(self._vote(rows[:, :k], weights[:, :k]).position - truth).T).mean() for k in choices]
        return int(choices[np.argmin(errors)])


@dataclass(eq=False, kw_only=True)
class WindowKnn(WindowLocalizer, Knn):
    """kNN on the last scans of a walk, side by side."""

    @property
    def is_deterministic(self) -> bool:
        return not self.tda

    def _fit(self, train: Scans, validation: Scans | None, scene: Scene | None, progress: Progress) -> None:
        if self.tda:
            train, validation = with_validation(train, validation)
        super()._fit(self._extended(train, progress), validation, scene, progress)

    def _readings(self, scans: Scans) -> NDArray[np.float32]:
        return scans.rss[scans.history(self.window)].reshape(len(scans), -1)


@dataclass(eq=False, kw_only=True)
class SmoothedKnn(WindowKnn):
    """kNN on a moving average of the last scans of a walk."""

    def _readings(self, scans: Scans) -> NDArray[np.float32]:
        return smoothed(scans, self.window)


def _smallest(table: NDArray[np.float32], k: int) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """The columns and values of each row's k smallest entries, smallest first."""
    columns = np.argpartition(table, k - 1)[:, :k]
    values = np.take_along_axis(table, columns, axis=1)
    order = np.lexsort((columns, values))
    return np.take_along_axis(columns, order, axis=1), np.take_along_axis(values, order, axis=1)
