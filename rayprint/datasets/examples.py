"""Scans as (input, target) pairs, made a batch at a time. The torch and TensorFlow adapters serve these."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from rayprint.datasets.images import HEATMAP_SIZE, Heatmap, RangeDbm, grayscale
from rayprint.datasets.scans import Scans
from rayprint.errors import RayprintError, suggest
from rayprint.scenes.schema import Scene

Inputs = Literal["rss", "grayscale", "heatmap"]
Target = Literal["position", "room", "floor", "building"]

FULL_RANGE_DBM = (-157.0, 0.0)
"""Covers every technology, so that all splits share one scale without being told."""

_FLOAT32_CENTIMETRES_M = 1e5


class Examples:
    """Pairs for supervised learning. Scans that lack the target are left out.

    Args:
        inputs: "rss" gives (transmitters,) in dBm. "grayscale" and "heatmap" give (side, side, channels) from 0 to 1.
        target: "position" gives (x, y) in metres, and the others a class number.
        window: Give this many consecutive scans of a walk, along a leading axis, with the target of the last.
        range_dbm: The ends of an image's scale. Not heard becomes the low end, also for "rss".
        scene: Where the transmitters are, for heatmaps.
        size: A heatmap's side in pixels.
    """

    def __init__(
        self,
        scans: Scans,
        *,
        inputs: Inputs = "rss",
        target: Target = "position",
        window: int | None = None,
        range_dbm: RangeDbm = FULL_RANGE_DBM,
        scene: Scene | None = None,
        size: int = HEATMAP_SIZE,
    ) -> None:
        self._rss, self._not_heard_dbm = scans.rss, range_dbm[0]
        self._draw = None if inputs == "rss" else image_maker(inputs, scans.transmitters, range_dbm, scene, size)
        self._targets, known = _targets(scans, target)
        self._rows = np.flatnonzero(known)
        if window is not None:
            windows = scans.windows(max(window, 1))
            self._rows = windows[known[windows[:, -1]]]
            if window < 1 or not len(self._rows):
                raise RayprintError(f"These scans have no walk of {window} scans. Choose another window, or none.")

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: int | NDArray[np.integer]) -> tuple[NDArray[np.float32], NDArray[Any]]:
        rows = self._rows[index]
        rss, targets = self._rss[rows], self._targets[rows[..., -1] if self._rows.ndim == 2 else rows]
        if self._draw is None:
            return np.where(np.isnan(rss), np.float32(self._not_heard_dbm), rss), np.array(targets)
        pixels = np.divide(self._draw(rss), 255, dtype=np.float32)
        return pixels if pixels.ndim == rss.ndim + 2 else pixels[..., None], np.array(targets)


def image_maker(
    kind: str, transmitters: tuple[str, ...], range_dbm: RangeDbm, scene: Scene | None, size: int
) -> Callable[[NDArray[np.float32]], NDArray[np.uint8]]:
    """The function that draws readings of these transmitters as "grayscale" or "heatmap" images."""
    if kind == "grayscale":
        return partial(grayscale, range_dbm=range_dbm)
    if kind != "heatmap":
        raise RayprintError(f"Unknown inputs '{kind}'. {suggest(kind, ('rss', 'grayscale', 'heatmap'))}")
    if scene is None:
        raise RayprintError("Heatmaps need the transmitters' positions. Give the scene, or use grayscale images.")
    names = scene.transmitter_names
    matches = Scans.of(np.empty((0, len(names))), names).columns_of(transmitters)
    if -1 in matches:
        unknown = transmitters[matches.index(-1)]
        raise RayprintError(f"The scene has no transmitter '{unknown}'. {suggest(unknown, names)}")
    outlines = [corner for storey in scene.storeys for corner in storey.outline]
    positions = [scene.transmitters[match].position for match in matches]
    return Heatmap.of(positions, range_dbm=range_dbm, size=size, plan_xy=outlines)


def _targets(scans: Scans, target: str) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    if target == "position":
        xy, known = scans.position[:, :2], scans.has_position
        # float32 would round map coordinates, such as UJIIndoorLoc's, to half a metre.
        values = xy if (np.abs(xy) > _FLOAT32_CENTIMETRES_M).any() else xy.astype(np.float32)
    elif target in ("room", "floor", "building"):
        values = getattr(scans, target).astype(np.int64)
        known = values >= 0 if target == "room" else np.ones(len(scans), bool)
    else:
        raise RayprintError(f"Unknown target '{target}'. {suggest(target, ('position', 'room', 'floor', 'building'))}")
    if not known.any():
        raise RayprintError(f"None of these scans has a {target}. Choose another target.")
    return values, known
