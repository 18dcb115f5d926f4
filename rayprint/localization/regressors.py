"""Localizers made of scikit-learn estimators: any regressor, the random forest and the support vector machine."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PositiveFloat, PositiveInt
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import RandomForestRegressor
from sklearn.multioutput import MultiOutputRegressor
from sklearn.svm import SVC, SVR

from rayprint.datasets.holding_out import with_validation
from rayprint.datasets.scans import Scans
from rayprint.localization.base import Estimates, Localizer
from rayprint.localization.preprocessing import PositionScale, RssScale, at_most
from rayprint.progress import Progress
from rayprint.scenes.schema import Scene

_SEARCH_SCANS = 1500


@dataclass(eq=False, kw_only=True)
class Regressor(Localizer):
    """Any object with scikit-learn's `fit(X, y)` and `predict(X)`.

    X is (scans, transmitters) from 0 (not heard) to 1, and y the standardised x and y. With several floors a second
    copy learns an indicator of each. The room is that of the nearest surveyed point on the floor.
    """

    regressor: Any
    missing_dbm: float | None = None

    def _fit(self, train: Scans, validation: Scans | None, scene: Scene | None, progress: Progress) -> None:
        self.scale_, self.position_scale_ = RssScale.of(train, self.missing_dbm), PositionScale.of(train)
        self._configure(train, validation)
        features = self._features(train)
        self.position_model_ = self._fitted(features, self.position_scale_(train.position))
        if self.places_.level_count > 1:
            self._fit_levels(features, self.places_.level[self.places_.index_of(train)])

    def _locate(self, scans: Scans) -> Estimates | NDArray[np.float64]:
        features = self._features(scans)
        scaled = np.asarray(self._predict(self.position_model_, features), float)
        if scaled.shape != (len(scans), 2) or not np.isfinite(scaled).all():
            return scaled  # For `locate` to refuse.
        level = self._predict_levels(features) if self.places_.level_count > 1 else None
        return self.places_.by_nearest_point(self.position_scale_.to_metres(scaled), level)

    def _configure(self, train: Scans, validation: Scans | None) -> None:
        """Choose the settings that are left open."""

    def _features(self, scans: Scans) -> Any:
        return self.scale_(scans.rss)

    def _template(self) -> Any:
        return self.regressor

    def _fitted(self, features: Any, targets: NDArray[np.floating]) -> Any:
        model = clone(self._template(), safe=False)
        settings = model.get_params() if isinstance(model, BaseEstimator) else {}
        for name in [name for name in settings if name.endswith("random_state") and settings[name] is None]:
            model.set_params(**{name: self.seed})
        try:
            model.fit(features, targets.astype(float))
        except ValueError:
            if not isinstance(model, BaseEstimator):
                raise
            # Many regressors take one target only, and few outside scikit-learn declare whether they do.
            return MultiOutputRegressor(model).fit(features, targets.astype(float))
        return model

    def _predict(self, model: Any, features: Any) -> Any:
        return model.predict(features)

    def _fit_levels(self, features: Any, level: NDArray[np.intp]) -> None:
        self.level_model_ = self._fitted(features, np.eye(self.places_.level_count)[level])

    def _predict_levels(self, features: Any) -> NDArray[np.intp]:
        return np.argmax(self._predict(self.level_model_, features), axis=1)


@dataclass(eq=False, kw_only=True)
class RandomForest(Regressor):
    """A forest of regression trees."""

    regressor: None = None
    trees: PositiveInt = 100
    leaf_scans: PositiveInt = 2

    def _template(self) -> RandomForestRegressor:
        tried = max(1, min(len(self.transmitters_) // 3, 30))
        return RandomForestRegressor(self.trees, min_samples_leaf=self.leaf_scans, max_features=tried)

    def _predict(self, model: RandomForestRegressor, features: NDArray[np.float32]) -> Any:
        # The forest's own predict spends many times longer on handing out the trees than they need for one scan.
        return sum(tree.tree_.predict(features)[..., 0] for tree in model) / len(model)


@dataclass(eq=False, kw_only=True)
class Svm(Regressor):
    """Support vector regression of x and y, and classification of the floor, with a Gaussian kernel."""

    regressor: None = None
    c: PositiveFloat | None = None
    """The penalty. None chooses it on validation scans."""
    gamma: PositiveFloat | None = None
    """The kernel's sharpness, in units of one over the readings' total variance. None chooses it likewise."""

    @property
    def is_deterministic(self) -> bool:
        return True

    def _configure(self, train: Scans, validation: Scans | None) -> None:
        variance = float(self.scale_(train.rss).var(axis=0).sum()) or 1.0
        gammas = [gamma / variance for gamma in ([self.gamma] if self.gamma else [0.2, 0.6, 2.0])]
        choices = list(product([self.c] if self.c else [0.5, 3.0], gammas))
        known, asked = (s[at_most(_SEARCH_SCANS, len(s))] for s in with_validation(train, validation))

        def error(choice: tuple[float, float]) -> float:
            self.c_, self.gamma_ = choice
            model = self._fitted(self._features(known), self.position_scale_(known.position))
            return np.hypot(*(model.predict(self._features(asked)) - self.position_scale_(asked.position)).T).mean()

        self.c_, self.gamma_ = min(choices, key=error) if len(choices) > 1 else choices[0]

    def _features(self, scans: Scans) -> Any:
        # On a campus a scan hears few of the transmitters, and libsvm is many times faster if it skips the rest.
        return csr_array(self.scale_(scans.rss))

    def _template(self) -> SVR:
        return SVR(C=self.c_, gamma=self.gamma_, epsilon=0.05)

    def _fit_levels(self, features: Any, level: NDArray[np.intp]) -> None:
        self.level_model_ = SVC(C=10 * self.c_, gamma=self.gamma_).fit(features, level)

    def _predict_levels(self, features: Any) -> NDArray[np.intp]:
        return self.level_model_.predict(features)
