"""What every method of a benchmark is given, and the scans on which all are scored."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from rayprint.datasets.dataset import Dataset
from rayprint.datasets.holding_out import split_scans
from rayprint.datasets.scans import Scans
from rayprint.datasets.sources import with_shared_names
from rayprint.errors import RayprintError
from rayprint.localization.base import Estimates, Localizer
from rayprint.scenes.sampling import Shares
from rayprint.scenes.schema import Scene

_SURVEY_SHARES = Shares(train=0.8, test=0.2)


@dataclass(frozen=True, eq=False)
class Task:
    """Training and test scans, with rooms under the same numbers. Build one with `Task.of`."""

    name: str
    train: Scans
    validation: Scans | None
    test: Scans
    scene: Scene | None = None
    window: int = 1
    """A scan of a walk is scored only if it ends a window this long, whatever history the method uses."""
    split_note: str = ""
    origin: Dataset | None = None
    """The generated dataset whose test split this is, if there is one. No method sees it."""

    @classmethod
    def of(cls, name: str, data: Dataset, test: Dataset | None = None, scene: Scene | None = None) -> Self:
        """Test on `test`, or else on the data's own test split, or else on a fifth of its positions."""
        if "train" not in data:
            raise RayprintError(f"{name} has no training split. Give data that has one, and this as --test.")
        source = data if test is None else test
        splits = {split: data[split] for split in ("train", "validation") if data.get(split)}
        if "test" in source:
            splits["test"], note = source["test"], "The dataset's own" if test is None else "Separate test data"
        elif test is None:
            splits |= split_scans(data["train"].positioned(), _SURVEY_SHARES)
            note = "A fifth of the positions, and of each walk in stretches, is set aside for the test"
        elif len(test) == 1:
            splits["test"], note = next(iter(test.values())), "Separate test data"
        else:
            raise RayprintError(
                f"The test data has the splits {', '.join(test)}, and none named test. Give other data."
            )
        window = source.settings.get("sampling", {}).get("window") or 1
        _check(name, splits, window)
        if len({scans.room_names for scans in splits.values()}) > 1:
            # Transmitters stay as they are, since a method must not learn which ones the test will hear.
            rooms = with_shared_names(splits)
            splits = {s: replace(splits[s], room=rooms[s].room, room_names=rooms[s].room_names) for s in splits}
        origin = source if "test" in source and source.radio_map and "measurement" in source.settings else None
        note += "; the test scans are simulated" * (origin is not None)
        train, validation = splits["train"], splits.get("validation")
        return cls(name, train, validation, splits["test"], scene or data.scene, window, note, origin)

    @cached_property
    def scored(self) -> NDArray[np.intp]:
        return scored_rows(self.test, self.window)

    @cached_property
    def truth(self) -> Scans:
        """The test scans that are scored."""
        return self.test[self.scored]

    @cached_property
    def has_walks(self) -> bool:
        return len(self.test.windows(2)) > 0

    def history_of(self, localizer: Localizer) -> float:
        """The scans behind each of its answers here; infinite for the whole walk so far."""
        return (localizer.history or math.inf) if self.has_walks else 1

    def scored_estimates(self, estimates: Estimates) -> Estimates:
        """From answers to `test`, those to `truth`."""
        rows, covariance = self.scored, estimates.covariance
        labels = estimates.floor[rows], estimates.building[rows], estimates.room[rows]
        return Estimates(estimates.position[rows], *labels, None if covariance is None else covariance[rows])


def scored_rows(scans: Scans, window: int) -> NDArray[np.intp]:
    """The scans with a true position, less those at the start of a walk that end no full window."""
    complete = scans.trajectory < 0
    complete[scans.windows(window)[:, -1]] = True
    return np.flatnonzero(complete & scans.has_position)


def _check(name: str, splits: dict[str, Scans], window: int) -> None:
    if "train" not in splits or splits["train"].has_position.sum() < 2:
        raise RayprintError(f"{name}: Training needs 2 or more scans with a position. Give data with x and y columns.")
    if "test" not in splits:
        raise RayprintError(f"{name} has too few positions to set some aside for a test. Give test scans with --test.")
    train, test = splits["train"], splits["test"]
    if not test.has_position.any():
        raise RayprintError(f"{name}: No test scan has a position to score against. Give data with x and y columns.")
    if not len(scored_rows(test, window)):
        raise RayprintError(f"{name}: No test walk has {window} scans. Lower sampling.window, or lengthen the walks.")
    if np.isnan(test.rss).all():
        raise RayprintError(f"{name}: No test scan hears any transmitter. Check the readings, powers and faults.")
    if np.isnan(test.with_transmitters(train.transmitters).rss).all():
        raise RayprintError(
            f"{name}: The test scans hear none of the training transmitters. They have "
            f"{', '.join(test.transmitters[:3])}, …; training has {', '.join(train.transmitters[:3])}, …. "
            "Use the same names in both."
        )
