"""Flat parts as triangles. Where parts overlap in one plane, the higher rank counts, and then the later part."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from rayprint.scenes.areas import union_by_group
from rayprint.scenes.building import TOLERANCE_M
from rayprint.scenes.triangles import NO_TRIANGLES, Triangles, triangulated

_SNAP_M = 1e-6

Point = tuple[float, float]


class Upright(NamedTuple):
    """A rectangle that faces left, seen from its start. Without a material it is a hole."""

    start: Point
    end: Point
    bottom_m: float
    top_m: float
    material: str | None
    rank: int


class Level(NamedTuple):
    """An area that faces up. Without a material it is a hole."""

    outline: Sequence[Point]
    z_m: float
    material: str | None
    rank: int


def level_triangles(levels: list[Level], origin: NDArray[np.float64]) -> tuple[Triangles, list[str]]:
    """Triangles relative to `origin`, and the material of each."""
    if not levels:
        return NO_TRIANGLES, []
    heights_m = np.array([level.z_m for level in levels]) - origin[2]
    marks_m = np.unique(heights_m)
    marks_m = marks_m[np.diff(marks_m, prepend=-np.inf) > TOLERANCE_M]
    plane = np.searchsorted(marks_m, heights_m, side="right") - 1
    corners = np.array([corner for level in levels for corner in level.outline]) - origin[:2]
    owners = np.repeat(np.arange(len(levels)), [len(level.outline) for level in levels])
    areas = shapely.polygons(shapely.linearrings(corners, indices=owners))
    flat, part, materials = _visible(levels, areas, plane, np.zeros(len(levels), bool), _SNAP_M)
    return np.dstack([flat, np.repeat(marks_m[plane[part], None], 3, axis=1)]), materials


def upright_triangles(uprights: list[Upright], origin: NDArray[np.float64]) -> tuple[Triangles, list[str]]:
    """Triangles relative to `origin`, and the material of each."""
    if not uprights:
        return NO_TRIANGLES, []
    ends = np.array([(upright.start, upright.end) for upright in uprights]) - origin[:2]
    bottoms_m, tops_m = np.array([(upright.bottom_m, upright.top_m) for upright in uprights]).T - origin[2]
    leader = _longest_in_plane(ends)
    # Along this axis and up, anticlockwise triangles face the leader's left.
    base, axis = ends[leader, 1], ends[leader, 0] - ends[leader, 1]
    axis /= np.linalg.norm(axis, axis=1, keepdims=True)
    starts_m, ends_m = np.vecdot(ends - base[:, None], axis[:, None]).T
    # Boxes on a grid cross on that grid, so they need no snapping afterwards, which is slow.
    sides_m = np.array([np.minimum(starts_m, ends_m), bottoms_m, np.maximum(starts_m, ends_m), tops_m])
    areas = shapely.box(*np.rint(sides_m / _SNAP_M) * _SNAP_M)
    flat, part, materials = _visible(uprights, areas, leader, starts_m < ends_m, None)
    return np.dstack([base[part, None] + flat[..., :1] * axis[part, None], flat[..., 1]]), materials


def _longest_in_plane(ends: NDArray[np.float64]) -> NDArray[np.intp]:
    """For each line (n, 2 ends, xy), the longest of those that touch one another and lie along it."""
    spans, lines = ends[:, 1] - ends[:, 0], shapely.linestrings(ends)
    lengths_m = np.linalg.norm(spans, axis=1)
    normals = spans[:, ::-1] * (1, -1) / lengths_m[:, None]
    first, second = shapely.STRtree(lines).query(lines, predicate="dwithin", distance=2 * TOLERANCE_M)
    may_share = (first != second) & (np.abs(np.vecdot(normals[first], normals[second])) > 0.9)
    neighbours: dict[int, list[int]] = {}
    for line, other in zip(first[may_share].tolist(), second[may_share].tolist(), strict=True):
        neighbours.setdefault(line, []).append(other)
    leaders: dict[int, int] = {}
    points, planes = ends.tolist(), np.column_stack([normals, np.vecdot(normals, ends[:, 0])]).tolist()
    # Each group is measured against its longest member's line, so a gentle curve never flattens.
    for longest in sorted(neighbours, key=lambda line: -lengths_m[line]):
        members, (east, north, offset_m) = [] if longest in leaders else [longest], planes[longest]
        leaders.setdefault(longest, longest)
        for other in (other for member in members for other in neighbours.get(member, ()) if other not in leaders):
            if all(abs(x * east + y * north - offset_m) <= 2 * TOLERANCE_M for x, y in points[other]):
                leaders[other] = longest
                members.append(other)
    return np.array([leaders.get(line, line) for line in range(len(ends))])


def _visible(
    parts: list[Upright] | list[Level],
    areas: NDArray[np.object_],
    plane: NDArray[np.intp],
    flipped: NDArray[np.bool_],
    grid_m: float | None,
) -> tuple[NDArray[np.float64], NDArray[np.intp], list[str]]:
    """What shows of the areas: triangles (n, 3, 2), anticlockwise unless flipped, each with a part and a material."""
    names, material = np.unique([part.material or "" for part in parts], return_inverse=True)
    priority = np.array([part.rank for part in parts]) * len(parts) + np.arange(len(parts))
    # With the planes laid side by side, one search finds the overlaps in all.
    bounds = shapely.bounds(areas) + np.array([1, 1, -1, -1]) * _SNAP_M
    bounds[:, ::2] += plane[:, None] * (np.ptp(bounds[:, ::2]) + 1)
    boxes = shapely.box(*bounds.T)
    under, over = shapely.STRtree(boxes).query(boxes)
    shows = names[material] != ""
    hides = shows[under] & (priority[over] > priority[under])
    covered, covers = union_by_group(areas[over[hides]], under[hides], grid_m)
    areas = areas.copy()
    areas[covered] = shapely.difference(areas[covered], covers, grid_size=grid_m)

    shown = np.flatnonzero(shows)
    kinds = (plane[shown] * len(names) + material[shown]) * 2 + flipped[shown]
    _, first, kind = np.unique(kinds, return_index=True, return_inverse=True)
    flat, owner = triangulated(union_by_group(areas[shown], kind, grid_m)[1])
    part = shown[first[owner]]
    return np.where(flipped[part, None, None], flat[:, [0, 2, 1]], flat), part, names[material[part]].tolist()
