"""Labelled scans, simulated or measured."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    import pandas as pd

# Each per-scan label: its type, and its value where it is not known.
LABELS: dict[str, tuple[type, float]] = {
    "room": (np.int32, -1),
    "floor": (np.int16, 0),
    "building": (np.int16, 0),
    "device": (np.int16, -1),
    "trajectory": (np.int32, -1),
    "time": (np.float64, np.nan),
}
_VALUES_CHECKED = 100_000


@dataclass(frozen=True, eq=False)
class Scans:
    """One row per scan. The rows of a walk are consecutive and in time order. Build one with `Scans.of`."""

    rss: NDArray[np.float32] = field(repr=False)
    """(scans, transmitters), dBm; NaN where not heard."""
    transmitters: tuple[str, ...]
    position: NDArray[np.float64] = field(repr=False)
    """(scans, 3), metres; NaN where not known."""
    room: NDArray[np.int32] = field(repr=False)
    """Index in `room_names`; -1 for none."""
    floor: NDArray[np.int16] = field(repr=False)
    building: NDArray[np.int16] = field(repr=False)
    device: NDArray[np.int16] = field(repr=False)
    """Index in `device_names`; -1 where not known."""
    trajectory: NDArray[np.int32] = field(repr=False)
    """Number of the walk; -1 for a scan that is part of none."""
    time: NDArray[np.float64] = field(repr=False)
    """Seconds; NaN where not known."""
    room_names: tuple[str, ...] = ()
    device_names: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        rss: ArrayLike,
        transmitters: Sequence[str],
        position: ArrayLike | None = None,
        *,
        room_names: Sequence[str] = (),
        device_names: Sequence[str] = (),
        **labels: ArrayLike,
    ) -> Self:
        """Scans from arrays. `position` is (scans, 2 or 3), and labels that are left out are unknown."""
        readings = np.asarray(rss, np.float32)
        count = len(readings)
        xyz = np.full((count, 3), np.nan) if position is None else np.asarray(position, float)
        if xyz.shape[1] == 2:
            xyz = np.column_stack([xyz, np.full(count, np.nan)])
        columns: dict[str, Any] = {
            name: np.asarray(labels.pop(name), dtype) if name in labels else np.full(count, unknown, dtype)
            for name, (dtype, unknown) in LABELS.items()
        }
        columns.update(labels, room_names=tuple(room_names), device_names=tuple(device_names))
        return cls(readings, tuple(transmitters), xyz, **columns)

    def flaw(self) -> str | None:
        """What shows that these arrays, as read from a file, are not scans. Long ones are looked at in a sample."""
        count = self.rss.shape[0] if self.rss.ndim else 0
        shapes = {"rss": (count, len(self.transmitters)), "position": (count, 3)}
        for name in ("rss", "position", *LABELS):
            values, kinds = getattr(self, name), "f" if name in ("rss", "position", "time") else "i"
            if values.shape != (expected := shapes.get(name, (count,))):
                return f"{name} has the shape {values.shape}, where {expected} belongs"
            if values.dtype.kind != kinds:
                return f"{name} holds values of the type {values.dtype}"
            sample, names = values[:: 1 + values.size // _VALUES_CHECKED], getattr(self, f"{name}_names", ())
            if np.isinf(sample).any():
                return f"{name} holds an infinite value, where NaN stands for none"
            if names and sample.max(initial=0) >= len(names):
                return f"{name} holds the number {sample.max()}, and there are {len(names)} names"
        return None

    def __len__(self) -> int:
        return len(self.rss)

    def __getitem__(self, rows: slice | NDArray[np.integer] | NDArray[np.bool_]) -> Self:
        return replace(self, **{name: getattr(self, name)[rows] for name in ("rss", "position", *LABELS)})

    @property
    def has_position(self) -> NDArray[np.bool_]:
        """Which scans have an x and a y."""
        return np.isfinite(self.position[:, 0]) & np.isfinite(self.position[:, 1])

    def positioned(self) -> Self:
        """The scans that have an x and a y. If that is all of them, nothing is copied."""
        return self if (known := self.has_position).all() else self[known]

    def with_transmitters(self, names: Sequence[str]) -> Self:
        """The same scans with these columns, matched by name. A transmitter that they lack is not heard.

        Letter case, separators and a prefix such as `rssi_` are ignored where that leaves no doubt.
        """
        if tuple(names) == self.transmitters:
            return self
        padded = np.column_stack([self.rss, np.full(len(self), np.nan, np.float32)])
        return replace(self, rss=padded[:, self.columns_of(names)], transmitters=tuple(names))

    def columns_of(self, names: Sequence[str]) -> list[int]:
        """The column of each name as `with_transmitters` matches it, or -1."""
        exact = {name: column for column, name in enumerate(self.transmitters)}
        loose = {_bare(name): column for name, column in exact.items()}
        ours, theirs = Counter(map(_bare, self.transmitters)), Counter(map(_bare, names))
        certain = {bare: column for bare, column in loose.items() if ours[bare] == theirs[bare] == 1}
        return [exact.get(name, certain.get(_bare(name), -1)) for name in names]

    def windows(self, length: int) -> NDArray[np.intp]:
        """(windows, length) row numbers of every run of consecutive scans that lies within one walk."""
        ends = np.flatnonzero(self._steps_into_walk() >= length - 1)
        return ends[:, None] + np.arange(1 - length, 1)

    def history(self, length: int) -> NDArray[np.intp]:
        """(scans, length) row numbers of each scan's window, oldest first; a walk's first scan fills in before it."""
        steps_back = np.minimum(np.arange(length - 1, -1, -1), self._steps_into_walk()[:, None])
        return np.arange(len(self))[:, None] - steps_back

    def to_pandas(self) -> "pd.DataFrame":
        """A row per scan: its labels, then a column per transmitter in dBm, NaN where not heard."""
        from rayprint.datasets.frames import scans_frame

        return scans_frame(self)

    def to_torch(self, **options: Any) -> Any:
        """A torch `Dataset` of (inputs, target). `rayprint.datasets.examples.Examples` lists the options."""
        from rayprint.datasets.torch_adapter import TorchScans

        return TorchScans(self, **options)

    def to_tensorflow(self, **options: Any) -> Any:
        """A `tf.data.Dataset` of (inputs, target), with the options of `to_torch`."""
        from rayprint.datasets.tensorflow_adapter import tensorflow_dataset

        return tensorflow_dataset(self, **options)

    def _steps_into_walk(self) -> NDArray[np.intp]:
        rows = np.arange(len(self))
        starts = (np.diff(self.trajectory, prepend=-2) != 0) | (self.trajectory < 0)
        return rows - np.maximum.accumulate(np.where(starts, rows, 0))


def _bare(name: str) -> str:
    return re.sub(r"^(rssi|rss|rsrp)_|[\s_:-]", "", name.casefold())
