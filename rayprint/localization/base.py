"""The interface that every localization method shares."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache
from typing import Annotated, Any, Self, cast

import numpy as np
import pydantic
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from rayprint.datasets.scans import Scans
from rayprint.errors import RayprintError
from rayprint.files import PathLike
from rayprint.localization.estimates import Estimates, Places
from rayprint.localization.storage import read_model, write_model
from rayprint.progress import Progress, quiet
from rayprint.scenes.schema import Scene

__all__ = ["Estimates", "Localizer", "load_localizer"]


@dataclass(eq=False, kw_only=True)
class Localizer(BaseEstimator, ABC):
    """A method that learns from labelled scans and places new ones.

    As in scikit-learn, the constructor only stores settings, and what `fit` learns ends in an underscore.
    A new method implements `_fit` and `_locate`. By then `transmitters_`, `room_names_` and `places_` are set.
    """

    seed: Annotated[int, pydantic.Field(ge=0, lt=2**32)] = 0

    @abstractmethod
    def _fit(self, train: Scans, validation: Scans | None, scene: Scene | None, progress: Progress) -> None:
        """Learn from scans that all have a position. `validation` has the transmitters and room names of `train`."""

    @abstractmethod
    def _locate(self, scans: Scans) -> Estimates | NDArray[np.floating]:
        """Answer every scan. Bare (scans, 2) positions get the labels of the nearest surveyed point."""

    @property
    def history(self) -> int | None:
        """How many scans of a walk each answer uses, or None for the whole walk so far."""
        return 1

    @property
    def flops(self) -> float | None:
        """Floating-point operations for one answer, a multiply-add being two, where the method can count them."""
        return None

    @property
    def is_deterministic(self) -> bool:
        """Whether every seed gives the same answers, so that one run is enough."""
        return False

    def fit(
        self, train: Scans, validation: Scans | None = None, *, scene: Scene | None = None, progress: Progress = quiet
    ) -> Self:
        """Learn from `train`. A method that needs validation scans and is given none sets some of `train` aside."""
        self.check_settings()
        train = _with_positions(train)
        if len(train) < 2:
            raise RayprintError(f"Training needs 2 or more scans with an x and a y, and found {len(train)}.")
        if np.isnan(train.rss).all():
            raise RayprintError("No training scan hears any transmitter. Check the readings and the not-heard value.")
        self.transmitters_, self.room_names_ = train.transmitters, train.room_names
        self.places_ = Places.of(train)
        self.training_curve_: dict[str, list[float]] = {}
        """The loss in each epoch, under "train" and "validation"; empty for a method without epochs."""
        if validation is not None:
            validation = self._with_known_rooms(self._with_known_transmitters(_with_positions(validation)))
        self._fit(train, validation or None, scene, progress)
        return self

    def locate(self, scans: Scans) -> Estimates:
        """Position, floor, building and room. The method sees only the readings, the walks and their pace."""
        self._require_fitted()
        if not len(scans):
            return self.places_.by_nearest_point(np.empty((0, 2)))
        answer = self._locate(_blinded(self._with_known_transmitters(scans)))
        position = answer.position if isinstance(answer, Estimates) else np.asarray(answer, float)
        if position.shape != (len(scans), 2) or not np.isfinite(position).all():
            found = "NaN or infinity" if position.shape == (len(scans), 2) else f"the shape {position.shape}"
            raise RayprintError(
                f"{type(self).__name__} must give a finite x and y for each of {len(scans)} scans, but gave {found}."
            )
        estimates = answer if isinstance(answer, Estimates) else self.places_.by_nearest_point(position)
        return replace(estimates, room_names=self.room_names_)

    def predict(self, scans: Scans) -> NDArray[np.float64]:
        """(scans, 2) positions in metres."""
        return self.locate(scans).position

    def save(self, path: PathLike) -> None:
        """Write the fitted method to one safetensors file, which `load_localizer` reads."""
        self._require_fitted()
        write_model(self, path)

    def check_settings(self) -> None:
        """Refuse a setting of a built-in method that its annotation does not allow."""
        if not type(self).__module__.startswith("rayprint."):
            return
        for setting in fields(self):
            value = getattr(self, setting.name)
            try:
                _checker(cast(Hashable, setting.type)).validate_python(
                    value.item() if isinstance(value, np.generic) else value
                )
            except pydantic.ValidationError as error:
                reason = error.errors()[0]["msg"]
                raise RayprintError(f"{type(self).__name__}: {setting.name}={value!r}. {reason}.") from None

    def _require_fitted(self) -> None:
        if not hasattr(self, "places_"):
            raise RayprintError(f"This {type(self).__name__} has not been trained. Call fit first.")

    def _with_known_transmitters(self, scans: Scans) -> Scans:
        if scans.transmitters != self.transmitters_ and max(scans.columns_of(self.transmitters_)) < 0:
            raise RayprintError(
                f"The scans name none of the model's transmitters. They have {', '.join(scans.transmitters[:3])}, …; "
                f"it was trained on {', '.join(self.transmitters_[:3])}, …. Use the same names in both."
            )
        return scans.with_transmitters(self.transmitters_)

    def _with_known_rooms(self, scans: Scans) -> Scans:
        number = {name: index for index, name in enumerate(self.room_names_)}
        renumbered = np.array([*(number.get(name, -1) for name in scans.room_names), -1], np.int32)
        room = renumbered[scans.room] if scans.room_names else scans.room
        return replace(scans, room=room, room_names=self.room_names_)


def load_localizer(path: PathLike, *, trust: Sequence[str] = ()) -> Localizer:
    """Read a file from `Localizer.save`. `trust` names the modules of one's own that it may import."""
    localizer = read_model(path, [trust] if isinstance(trust, str) else trust)
    if not isinstance(localizer, Localizer):
        raise RayprintError(f"{path} holds no localizer. Give a file from 'rayprint train'.")
    return localizer


def _blinded(scans: Scans) -> Scans:
    """The readings alone, with walks numbered afresh. Each walk's clock starts at 0, so only intervals are left."""
    starts = np.diff(scans.trajectory, prepend=-2) != 0
    walk, on_walk = np.cumsum(starts) - 1, scans.trajectory >= 0
    elapsed_s = np.where(on_walk, scans.time - scans.time[starts][walk], np.nan)
    return Scans.of(scans.rss, scans.transmitters, trajectory=np.where(on_walk, walk, -1), time=elapsed_s)


def _with_positions(scans: Scans) -> Scans:
    if not isinstance(scans, Scans):
        raise RayprintError(f"fit takes Scans, such as dataset['train'], and not {type(scans).__name__}.")
    return scans.positioned()


@cache
def _checker(annotation: Any) -> pydantic.TypeAdapter[Any]:
    return pydantic.TypeAdapter(annotation, config=pydantic.ConfigDict(strict=True, allow_inf_nan=False))
