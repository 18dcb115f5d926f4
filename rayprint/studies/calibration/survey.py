"""Bringing a survey into a scene's frame."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from rayprint.datasets.scans import Scans
from rayprint.errors import RayprintError, listed
from rayprint.scenes.plan import StoreyPlan, floor_at, label_points, storeys_of_floors
from rayprint.scenes.schema import Scene

_OUTSIDE_M = 5.0


class Aligned(NamedTuple):
    scans: Scans
    """With the scene's transmitters, floors and rooms, and a full position each."""
    notes: list[str]
    """What was left out."""


def align(scans: Scans, scene: Scene, source: str = "The survey") -> Aligned:
    """Match transmitters by name, fill in heights, and leave out the scans that have no place in the building."""
    columns = scans.columns_of(scene.transmitter_names)
    if max(columns, default=-1) < 0:
        raise RayprintError(
            f"{source} names none of the scene's transmitters. It has {listed(scans.transmitters)}; "
            f"{scene.name} has {listed(scene.transmitter_names) or 'none'}. Use the same names in both."
        )
    notes: list[str] = []
    matched = set(columns)
    if unknown := [name for column, name in enumerate(scans.transmitters) if column not in matched]:
        notes.append(f"Left out the transmitters that the scene lacks: {listed(unknown)}.")
    placed = np.isfinite(scans.position[:, :2]).all(axis=1)
    if not placed.any():
        raise RayprintError(f"{source} has no positions. Give each scan an x and a y, in the scene's metres.")
    if not placed.all():
        notes.append(f"Scans left out for lack of a position: {(~placed).sum():,}.")
    scans = scans[np.flatnonzero(placed)].with_transmitters(scene.transmitter_names)
    position = np.column_stack([scans.position[:, :2], _heights_m(scans, scene, source, notes)])
    inside = _near_building(scene, position)
    if inside.mean() < 0.5:
        low, high = position.min(axis=0).round(1).tolist(), position.max(axis=0).round(1).tolist()
        raise RayprintError(
            f"{source} lies mostly outside {scene.name}: its positions run from {low} to {high}. "
            "Use the scene's origin and axes, and metres."
        )
    if not inside.all():
        notes.append(f"Scans left out as over {_OUTSIDE_M:g} m outside the building: {(~inside).sum():,}.")
    if (enclosed := inside & in_furniture(scene, position)).any() and (inside & ~enclosed).any():
        notes.append(f"Scans left out as inside the scene's furniture: {enclosed.sum():,}.")
        inside &= ~enclosed
    floor, room = label_points(scene, position)
    scans = replace(scans, position=position, floor=floor, room=room, building=0 * floor, room_names=scene.room_names)
    if np.isnan(scans.rss[inside]).all():
        raise RayprintError(f"{source} hears none of the scene's transmitters. Check its readings and their names.")
    return Aligned(scans[inside], notes)


def in_furniture(scene: Scene, position: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which points lie inside a box, where no one can have stood."""
    points, enclosed = shapely.points(position[:, :2]), np.zeros(len(position), bool)
    for storey, floor_m in zip(scene.storeys, scene.elevations_m, strict=True):
        if boxes := [item for item in storey.furniture if item.shape == "box"]:
            point, box = shapely.STRtree([item.footprint for item in boxes]).query(points, "within")
            bottom_m, height_m = np.array([(floor_m + item.elevation, item.size[2]) for item in boxes])[box].T
            enclosed[point[(position[point, 2] > bottom_m) & (position[point, 2] < bottom_m + height_m)]] = True
    return enclosed


def _heights_m(scans: Scans, scene: Scene, source: str, notes: list[str]) -> NDArray[np.float64]:
    """A missing z is the receivers' height. If most z lie outside their scans' storeys, they are above the floor."""
    z_m, labels = scans.position[:, 2], np.unique(scans.floor)
    if not scene.storeys:
        return np.nan_to_num(z_m, nan=scene.receivers.height)
    storeys, floor = scene.storeys, storeys_of_floors(scene, scans.floor)
    if floor is None:
        if np.isfinite(z_m).all():
            return z_m
        raise RayprintError(
            f"{source} has the floors {listed([str(label) for label in labels])}, and {scene.name} has "
            f"{len(storeys)} storeys. Number the floors from 0 as the scene lists them, or give each scan a z."
        )
    base_m, room_m = np.array([scene.elevations_m, [storey.height for storey in storeys]])[:, floor]
    as_absolute, as_above_floor = (((above_m >= 0) & (above_m < room_m)).sum() for above_m in (z_m - base_m, z_m))
    if as_above_floor > as_absolute and (labels.any() or len(storeys) == 1):
        z_m = z_m + base_m
    z_m = np.where(np.isnan(z_m), base_m + scene.receivers.height, z_m)
    if len(labels) < len(storeys):
        used = np.unique(floor_at(scene, np.column_stack([scans.position[:, :2], z_m])))
        notes.append(f"The survey is taken to lie on {listed([StoreyPlan(scene, int(n)).name for n in used])}.")
    return z_m


def _near_building(scene: Scene, position: NDArray[np.float64]) -> NDArray[np.bool_]:
    if not scene.storeys:
        return np.ones(len(position), bool)
    area = shapely.union_all([shapely.Polygon(storey.outline) for storey in scene.storeys]).convex_hull
    top_m = scene.elevations_m[-1] + scene.storeys[-1].height
    level = (position[:, 2] > scene.elevations_m[0] - _OUTSIDE_M) & (position[:, 2] < top_m + _OUTSIDE_M)
    return level & shapely.contains_xy(area.buffer(_OUTSIDE_M), *position[:, :2].T)
