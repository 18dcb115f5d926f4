"""DXF floor plans. A plan has no heights or materials, so usual ones are assumed."""

import math
import re
from collections import Counter
from dataclasses import replace

import numpy as np
import shapely

from rayprint.errors import RayprintError
from rayprint.scenes.areas import grown
from rayprint.scenes.fields import MAX_SIZE_M
from rayprint.scenes.importers.centre_lines import pair_faces
from rayprint.scenes.importers.draft import Draft, Options, Panel, Slab, Space
from rayprint.scenes.importers.dxf_entities import Drawing, read_drawing
from rayprint.scenes.importers.dxf_layers import ROLES, layer_roles, short_name
from rayprint.scenes.importers.dxf_openings import Segments, find_openings, lengths, read_symbols
from rayprint.scenes.importers.joints import join, lines_of, steps, straighten
from rayprint.scenes.importers.material_names import AIR, Meaning
from rayprint.scenes.importers.rooms import enclosed_floor, partitions
from rayprint.scenes.importers.units import unit_scale

_HEIGHT_M = 3.0
_DOOR_TOP_M = 2.1
_WINDOW_M = (0.9, 2.1)


def read_dxf(draft: Draft, options: Options) -> None:
    drawing = read_drawing(draft.path)
    roles = layer_roles(draft, drawing, options.layers)
    drawn = {
        role: np.concatenate([np.empty((0, 2, 2)), *(drawing.segments[k] for k in roles if roles[k] == role)])
        for role in ROLES
    }
    scale = _scale(draft, options, drawing.unit_m, drawn["wall"])
    drawn = {role: lines * scale for role, lines in drawn.items()}
    loose = (
        drawing.segments["0"] * scale if roles.get("0") == "ignore" and "0" not in options.layers else drawn["wall"][:0]
    )
    symbols = read_symbols(drawn, loose, drawing.swings * scale)
    height_m = options.height_m or _HEIGHT_M
    layers = {layer: drawing.segments[layer] * scale for layer in roles if roles[layer] == "wall"}
    lines = pair_faces(np.concatenate([drawn["wall"], symbols.glazing]), options.max_thickness_m)
    walls = join(straighten(_with_materials(draft, lines, layers, height_m)))
    bridges, openings = find_openings(walls, symbols)
    walls += bridges
    walls += steps(walls)
    draft.panels = walls + [_sized(draft, opening, height_m) for opening in openings]
    everywhere = grown(shapely.multilinestrings(lines_of(walls)).envelope, 1.0)
    floor = enclosed_floor(partitions(walls))
    floor = floor if floor.area > 0.15 * everywhere.area else floor.union(everywhere.buffer(-1.0, join_style="mitre"))
    draft.levels = {0.0: None}
    draft.slabs = [
        Slab(floor, z_m, z_m, draft.palette.name("", role)) for z_m, role in ((0, "floor"), (height_m, "ceiling"))
    ]
    draft.spaces = _room_labels(drawing, scale)
    found = Counter(opening.kind if opening.material else "hole" for opening in openings)
    draft.notes.append(
        f"A plan has no heights: the storey is {height_m:g} m high (set with --height), doors {_DOOR_TOP_M:g} m, and "
        f"windows run from {_WINDOW_M[0]:g} to {_WINDOW_M[1]:g} m. {found['hole']} gaps in walls have no door symbol, "
        "and are open doorways."
    )


def _scale(draft: Draft, options: Options, declared_m: float | None, walls: Segments) -> float:
    lines = shapely.linestrings(walls[np.argsort(-lengths(walls))])
    hull = shapely.multilinestrings(lines).convex_hull
    if not hull.area:
        raise RayprintError(f"{draft.path}: The wall layers hold no plan. Choose others with --layers.")
    size = tuple(np.ptp(walls.reshape(-1, 2), axis=0))
    floor_per_line = hull.area / shapely.length(lines).sum()
    middles = shapely.centroid(lines[:100])
    gaps = (shapely.distance(middle, lines[:5000]) for middle in middles)
    thickness = float(np.median([gap[gap > 1e-4 * floor_per_line].min(initial=np.inf) for gap in gaps]))

    def oddness(scale: float) -> float:
        return abs(math.log(floor_per_line * scale / 1.2)) + min(abs(math.log(thickness * scale / 0.17)), 1.5)

    scale = unit_scale(
        draft,
        options.units,
        declared_m,
        size,
        oddness,
        lambda scale: not 0.15 < floor_per_line * scale < 25 or not 2 < max(size) * scale <= MAX_SIZE_M,
    )
    if max(size) * scale > MAX_SIZE_M:
        raise RayprintError(
            f"{draft.path}: The walls span {max(size) * scale:,.0f} m, and the limit is {MAX_SIZE_M:,.0f} m. "
            "Check --units, and remove stray lines and other plans from the wall layers."
        )
    return scale


def _with_materials(draft: Draft, lines: list[Panel], layers: dict[str, Segments], height_m: float) -> list[Panel]:
    """Each wall is of what its nearest line's layer is named after."""
    # A layer such as A-WALL-CAVITY says how its walls are built, not that they are air.
    sources = [name if draft.palette.names.meaning(name) != Meaning(AIR) else "" for name in map(short_name, layers)]
    names = np.repeat(sources, [len(segments) for segments in layers.values()])
    tree = shapely.STRtree(shapely.linestrings(np.concatenate(list(layers.values()))))
    lines = sorted(lines, key=lambda line: -line.length_m)
    has_two_faces = sum(line.length_m * (1 if line.thickness_m else -2) for line in lines) > 0
    middles = shapely.centroid(lines_of(lines))
    walls = []
    for line, middle, nearest in zip(lines, middles, tree.nearest(middles), strict=True):
        # Among walls with two faces, a lone line is a light screen; and on a window layer, the edge of a sill.
        is_light = has_two_faces and not line.thickness_m
        if not is_light or middle.distance(tree.geometries[nearest]) < 0.02:
            material = draft.palette.name(str(names[nearest]), "screen" if is_light else "wall", line.thickness_m)
            walls.append(replace(line, top_m=height_m, material=material))
    return walls


def _sized(draft: Draft, opening: Panel, height_m: float) -> Panel:
    bottom_m, top_m = _WINDOW_M if opening.kind == "window" else (0.0, _DOOR_TOP_M)
    material = opening.material and draft.palette.name("", opening.kind)
    return replace(opening, bottom_m=bottom_m, top_m=min(top_m, height_m), material=material)


def _room_labels(drawing: Drawing, scale: float) -> list[Space]:
    """Short texts that read like a room's name or number: those on a layer named for rooms, or else the largest."""
    names = [label._replace(text=label.text.strip().partition("\n")[0]) for label in drawing.labels]
    names = [label for label in names if label.layer not in drawing.hidden and len(label.text.split()) <= 3]
    names = [
        label
        for label in names
        if re.search(r"\w", label.text) and not re.search(r"\d\s*(['\"²]|m2|x\s*\d)", label.text)
    ]
    if not (
        chosen := [label for label in names if re.search(r"room|raum|area|space|房间", label.layer, re.IGNORECASE)]
    ):
        worded = [label for label in names if re.match(r"(\d\s)?[^\W\d]", label.text)] or names
        heights = Counter(round(label.height * scale, 3) for label in worded)
        usual = max(heights, key=lambda height: height * heights[height], default=0)
        chosen = [label for label in worded if label.height * scale > 0.7 * usual]
    chosen.sort(key=lambda label: -label.height)
    return [Space(label.text, shapely.Point(np.multiply(label.position, scale)), 0.0) for label in chosen]
