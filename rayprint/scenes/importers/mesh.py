"""Mesh files, and the units and up axis of any model made of triangles."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rayprint.errors import RayprintError
from rayprint.scenes.fields import MAX_SIZE_M
from rayprint.scenes.importers.draft import Draft, Options
from rayprint.scenes.importers.structure import add_structure
from rayprint.scenes.importers.units import UNITS, unit_scale
from rayprint.scenes.mesh_files import Part, read_mesh_file, stated_up
from rayprint.scenes.triangles import Triangles, area_vectors, z_up


class _Stance(NamedTuple):
    """How a model looks if a given axis is up, in its own units."""

    height: float
    level_area: float
    tallest_gap: float
    """Between two large level surfaces: a storey's height, if the axis is right."""


def read_mesh(draft: Draft, options: Options) -> None:
    parts, up = read_mesh_file(draft.path), stated_up(draft.path)
    with draft.path.open("rb") as file:
        # SketchUp and Rhino note the units in a comment. glTF is in metres by definition.
        comment = re.search(r"(?im)^(?:#|comment)[^\n]*\bunits?\W+(\w+)", file.read(2000).decode("latin-1"))
    unit_m = 1.0 if up else UNITS.get(comment[1].lower()) if comment else None
    add_structure(draft, upright_metres(draft, options, parts, unit_m, up), options.max_thickness_m)


def upright_metres(
    draft: Draft, options: Options, parts: Sequence[Part], unit_m: float | None, stated: str | None
) -> list[Part]:
    """The parts in metres with z up. `unit_m` and `stated` are the file's own word, where it has one."""
    triangles = np.concatenate([part.triangles for part in parts])
    stances = _stances(triangles)
    likely, is_sure = _likely_up(stances)
    up = options.up or stated or likely
    size = (*(stances[axis].height for axis in "xyz" if axis != up), stances[up].height)
    storey = stances[options.up or (likely if is_sure else up)].tallest_gap or max(size) / 4
    if not storey:
        raise RayprintError(f"{draft.path}: All of this model lies at one point. Export it again.")
    scale = unit_scale(
        draft,
        options.units,
        unit_m,
        size,
        lambda scale: abs(math.log(storey * scale / 3)),
        lambda scale: not 0.3 < max(size) * scale <= MAX_SIZE_M or storey * scale > (200 if unit_m else 40),
    )
    if max(size) * scale > MAX_SIZE_M:
        raise RayprintError(
            f"{draft.path}: The model spans {max(size) * scale:,.0f} m, and the limit is {MAX_SIZE_M:,.0f} m. "
            "Check --units."
        )
    if not options.up and up != likely and is_sure and stances[likely].height * scale > 2.2:
        raise RayprintError(
            f"{draft.path}: In this format {up} is up, but then the building lies on its side, {size[2] * scale:.1f} m "
            f"high. Probably {likely} is up: add --up {likely}, or --up {up} if the file is right."
        )
    if not options.up and not stated:
        draft.notes.append(f"The file does not state its up axis: assumed {up}, from its shape. Set it with --up.")
    return [part._replace(triangles=z_up(part.triangles, up) * scale) for part in parts]


def _stances(triangles: Triangles) -> dict[str, _Stance]:
    vectors = np.abs(area_vectors(triangles))
    areas = np.linalg.norm(vectors, axis=1)
    stances = {}
    for index, axis in enumerate("xyz"):
        low, high = triangles[..., index].min(), triangles[..., index].max()
        level = vectors[:, index] > 0.999 * areas
        by_height, edges = np.histogram(triangles[level, 0, index] - low, 500, (0, high - low), weights=areas[level])
        marks = np.array([0, *edges[:-1][by_height > 0.15 * by_height.max()].clip(0, high - low), high - low])
        stances[axis] = _Stance(float(high - low), float(areas[level].sum()), float(np.diff(marks).max()))
    return stances


def _likely_up(stances: dict[str, _Stance]) -> tuple[str, bool]:
    """y or z, and whether that is clear. Most buildings are low, and have more floor than wall along any one axis."""
    lower, other = sorted("zy", key=lambda axis: stances[axis].height)
    low, high = stances[lower], stances[other]
    if low.level_area >= high.level_area:
        return lower, high.height > 1.3 * low.height and high.tallest_gap > 1.3 * low.tallest_gap
    # Less level area means a tower on its side, unless there is so little that the model has only walls.
    is_tower = low.level_area > 0.35 * high.level_area and high.tallest_gap < low.tallest_gap
    return other if is_tower else lower, False
