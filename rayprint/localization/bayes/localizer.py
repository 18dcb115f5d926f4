"""The `bayes` method."""

import copy
from dataclasses import dataclass, replace
from itertools import chain, compress
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import InstanceOf, PositiveFloat, PositiveInt
from threadpoolctl import threadpool_limits

from rayprint.datasets.repeats import is_fresh
from rayprint.datasets.scans import Scans
from rayprint.datasets.site import Site
from rayprint.errors import RayprintError
from rayprint.files import PathLike
from rayprint.localization.base import Estimates, Localizer
from rayprint.localization.bayes.answers import Widening, summarised
from rayprint.localization.bayes.cells import Cells
from rayprint.localization.bayes.guide import Guide
from rayprint.localization.bayes.held_out import HeldOut
from rayprint.localization.bayes.motion import Motion, Persistence
from rayprint.localization.bayes.posterior import alone
from rayprint.localization.bayes.simulated import simulated_prior
from rayprint.localization.bayes.tracker import Tracker
from rayprint.progress import Progress, quiet
from rayprint.scenes.schema import Scene
from rayprint.simulator.radio_map import RadioMap
from rayprint.simulator.storage import open_radio_map

_TASK = "Training bayes"
_TRACKED_WIDENING = 1.2
"""A filter is surer of itself than it should be by about this much, where no labelled walk can tell."""
_LEFT_OUT = "(not stored)"


@dataclass(eq=False, kw_only=True)
class Bayes(Localizer):
    """The posterior over positions, from a smooth radio map, with a particle filter along walks.

    It learns from labelled scans, from a simulated map, or from both. With a simulated map it also uses scans that
    have no position, and needs no scans at all. Of a scene that is not traced it uses only the floor plan.
    """

    window: PositiveInt | None = None
    """How many scans of a walk each answer uses. None is the whole walk so far, and 1 turns tracking off."""
    radio_map: str | Path | InstanceOf[RadioMap] | None = None
    """A simulated map of the site, or its file, as the prior."""
    trace: bool | None = None
    """Simulate the scene for that prior. By default only `train` does, and only a scene that it is expressly given."""
    fit_decay: bool = True
    """Let the scans correct how fast the simulated power falls with distance, as well as its offsets."""
    interval_s: PositiveFloat | None = None
    """The time between scans of a walk that have no times. By default as in the training walks, or else 1 s."""

    @property
    def history(self) -> int | None:
        return self.window

    def fit(
        self, train: Scans, validation: Scans | None = None, *, scene: Scene | None = None, progress: Progress = quiet
    ) -> Self:
        """Learn from `train`. Settings are cross-validated within it, so `validation` is not used."""
        self.check_settings()
        if not isinstance(train, Scans) or (self.radio_map is None and not self.trace):
            return super().fit(train, scene=scene, progress=progress)
        radio_map = self._simulated(scene, progress)
        columns = train.columns_of(radio_map.transmitters)
        if len(train) and max(columns) < 0:
            raise RayprintError(
                f"The scans name none of the scene's transmitters. They have {', '.join(train.transmitters[:3])}, …; "
                f"the scene has {', '.join(radio_map.transmitters[:3])}, …. Use the same names in both."
            )
        if len(train) and np.isnan(train.rss).all():
            raise RayprintError("No training scan hears any transmitter. Check the readings and the not-heard value.")
        if not radio_map.scene.storeys:
            raise RayprintError(f"{radio_map.scene.name} has no storeys, and so no floor to place scans on. Add one.")
        surveyed = np.isfinite(train.rss[train.has_position]).sum(axis=0)
        others = [name for column, name in enumerate(train.transmitters) if surveyed[column] and column not in columns]
        logged = [
            name for name, column in zip(radio_map.transmitters, columns, strict=True) if column >= 0 or not len(train)
        ]
        train = train.with_transmitters([*logged, *others])
        if not train.room_names and (train.room < 0).all():
            train = replace(train, room_names=radio_map.scene.room_names)
        self.transmitters_, self.room_names_, self.training_curve_ = train.transmitters, train.room_names, {}
        self._learn(train, radio_map.scene, Site(radio_map), progress)
        return self

    def _fit(self, train: Scans, validation: Scans | None, scene: Scene | None, progress: Progress) -> None:
        # A transmitter that the survey never heard says nothing of place, if it is heard later.
        self.transmitters_ = tuple(compress(train.transmitters, np.isfinite(train.rss).sum(axis=0)))
        self._learn(train.with_transmitters(self.transmitters_), scene, None, progress)

    @threadpool_limits.wrap(limits=1, user_api="blas")  # On these small matrices, threads only get in the way.
    def _learn(self, train: Scans, scene: Scene | None, site: Site | None, progress: Progress) -> None:
        progress(_TASK, 0)
        self.motion_ = Motion.of(train)
        useful = is_fresh(train) & ~np.isnan(train.rss).all(axis=1) | (train.trajectory >= 0)
        train = train[useful] if useful.sum() >= 2 else train
        labelled, unlabelled = train.positioned(), train[~train.has_position]
        self.cells_ = Cells.of(train, scene, site)
        self.places_ = self.cells_.places
        prior = simulated_prior(site, self.cells_, labelled, unlabelled, self.fit_decay) if site else None
        progress(_TASK, 0.2)
        tracking = None
        if prior and (len(labelled) < 2 or np.isnan(labelled.rss).all()):
            self.likelihood_, self.widening_ = prior.likelihood(), Widening()
        else:
            held_out = HeldOut(labelled, self.cells_, prior)
            progress(_TASK, 0.6)
            self.likelihood_, self.widening_ = held_out.likelihood(), held_out.widening
            tracking = held_out.tracking(self.motion_, self.window, self.seed) if self.window != 1 else None
        untested = replace(self.widening_, factor=self.widening_.factor * _TRACKED_WIDENING)
        self.persistence_, self.tracked_widening_ = tracking or (Persistence(), untested)
        self.guide_ = Guide(self.likelihood_)
        progress(_TASK, 1)

    def _locate(self, scans: Scans) -> Estimates:
        tracked = (scans.trajectory >= 0) & (self.window != 1)
        draws = alone(self.likelihood_, self.guide_, scans.rss, np.flatnonzero(~tracked))
        if tracked.any():
            motion = replace(self.motion_, interval_s=self.interval_s or self.motion_.interval_s)
            tracker = Tracker(self.cells_, self.likelihood_, self.guide_, motion, self.persistence_, self.seed)
            draws = chain(draws, tracker.track(scans, self.window))
        estimates = summarised(self.cells_, draws, len(scans))
        widened = (widening(estimates) for widening in (self.tracked_widening_, self.widening_))
        return replace(estimates, covariance=np.where(tracked[:, None, None], *widened))

    def _simulated(self, scene: Scene | None, progress: Progress) -> RadioMap:
        if self.radio_map == _LEFT_OUT:
            raise RayprintError("A model file does not hold its simulated map. Set radio_map to train it again.")
        if self.radio_map is not None:
            return self.radio_map if isinstance(self.radio_map, RadioMap) else open_radio_map(self.radio_map)
        if scene is None:
            raise RayprintError("bayes has no scene to trace. Give one with --scene, or leave out trace.")
        from rayprint.simulator.solve import compute_radio_map

        return compute_radio_map(scene, progress=progress)

    def save(self, path: PathLike) -> None:
        """The file holds what was learnt from the simulated map, but not that map."""
        stored = copy.copy(self)
        stored.radio_map = _LEFT_OUT if isinstance(self.radio_map, RadioMap) else self.radio_map and str(self.radio_map)
        Localizer.save(stored, path)

    def __getstate__(self) -> dict[str, Any]:
        """The guide is large, and quick to make again."""
        return {name: value for name, value in vars(self).items() if name != "guide_"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if "likelihood_" in state:
            self.guide_ = Guide(self.likelihood_)
