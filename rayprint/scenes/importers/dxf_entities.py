"""A DXF file's model space as plain segments, door swings and labels, in the drawing's own units."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

from rayprint.errors import RayprintError, import_extra

MAX_ENTITIES = 2_000_000
MAX_BLOCK_DEPTH = 32
_CURVES = {
    "LINE",
    "ARC",
    "CIRCLE",
    "ELLIPSE",
    "SPLINE",
    "LWPOLYLINE",
    "POLYLINE",
    "SOLID",
    "TRACE",
    "HATCH",
    "MPOLYGON",
}
# $INSUNITS codes; the others are far from a building's size.
_METRES_BY_CODE = {1: 0.0254, 2: 0.3048, 4: 0.001, 5: 0.01, 6: 1.0, 7: 1000.0, 10: 0.9144, 14: 0.1, 21: 1200 / 3937}


class Label(NamedTuple):
    text: str
    position: tuple[float, float]
    height: float
    layer: str


@dataclass
class Drawing:
    unit_m: float | None
    segments: dict[str, NDArray[np.float64]]
    """(n, 2 ends, xy) by layer."""
    hidden: set[str]
    """Layers that are frozen or switched off."""
    swings: NDArray[np.float64]
    """(n, 3): centre and radius of each arc that is about a quarter turn."""
    labels: list[Label]
    unread: dict[str, Counter[str]]
    """By layer, the kinds of entity that are no lines, such as 3D solids."""
    references: list[str]
    """Other drawings that this one shows but does not hold."""


class _Placed(NamedTuple):
    entity: Any
    layer: str
    shown: shapely.Geometry | None
    """What the clipping of its blocks leaves; None for all."""


def read_drawing(path: Path) -> Drawing:
    ezdxf = import_extra("ezdxf", "dxf")
    try:
        document = ezdxf.readfile(path)
        space = document.modelspace()
        _count(space, path, {}, 0)
        return _drawing(document, _flattened(space, None, _layers(document, lambda layer: layer.is_frozen())))
    except RayprintError:
        raise
    except (ezdxf.DXFError, OSError, ValueError, ArithmeticError, LookupError, StopIteration, TypeError) as error:
        raise RayprintError(
            f"{path}: This is not a whole DXF file ({str(error).strip() or 'it ends early'}). Export it again."
        ) from error


def _count(entities: Iterable[Any], path: Path, sizes: dict[str, int], depth: int) -> int:
    """How many entities the blocks unfold to, found without unfolding them."""
    total = 0
    for entity in entities:
        if entity.dxftype() == "INSERT" and (block := entity.block()) is not None:
            if depth >= MAX_BLOCK_DEPTH:
                raise RayprintError(f"{path}: Block {block.name} holds itself, or is nested too deep. Explode it.")
            if block.name not in sizes:
                sizes[block.name] = _count(block, path, sizes, depth + 1)
            total += (sizes[block.name] + 1) * entity.mcount
        total += 1
    if total > MAX_ENTITIES:
        raise RayprintError(f"{path}: This unfolds to over {MAX_ENTITIES:,} entities. Export only the plan's layers.")
    return total


def _layers(document: Any, test: Callable[[Any], bool]) -> set[str]:
    return {layer.dxf.name.casefold() for layer in document.layers if test(layer)}


def _flattened(
    entities: Iterable[Any], parent_layer: str | None, frozen: set[str], shown: shapely.Geometry | None = None
) -> Iterator[_Placed]:
    """A block's layer stands in for layer 0 within it, and for all if it is frozen."""
    for entity in entities:
        # Another program's own objects, such as AutoCAD Architecture's walls, are stored as bare tags.
        get = (entity.dxf if entity.dxf.is_supported("layer") else entity.graphic_properties()).get
        if get("invisible", 0):  # A dynamic block keeps its other states so.
            continue
        layer = get("layer", "0")
        if parent_layer and (layer == "0" or parent_layer.casefold() in frozen):
            layer = parent_layer
        if entity.dxftype() == "INSERT":
            yield from _flattened(entity.attribs, layer, frozen, shown)
            for copy in entity.multi_insert() if entity.mcount > 1 else [entity]:
                parts = copy.virtual_entities() if copy.block() is not None else ()
                yield from _flattened(parts, layer, frozen, _clipped(copy, shown))
        elif entity.dxftype() == "MLINE":
            yield from (_Placed(part, layer, shown) for part in entity.virtual_entities())
        else:
            yield _Placed(entity, layer, shown)


def _clipped(insert: Any, shown: shapely.Geometry | None) -> shapely.Geometry | None:
    from ezdxf.xclip import XClip

    if not (clip := XClip(insert)).is_clipping_enabled:
        return shown
    path = clip.get_wcs_clipping_path()
    area = shapely.Polygon(list(map(tuple, path.inner_polygon()))).buffer(0)
    if path.is_inverted_clip:
        area = shapely.Polygon(list(map(tuple, path.outer_bounds().rect_vertices()))).difference(area)
    return area if shown is None else area.intersection(shown)


def _drawing(document: Any, entities: Iterator[_Placed]) -> Drawing:
    segments: dict[str, list[Any]] = defaultdict(list)
    unread: dict[str, Counter[str]] = defaultdict(Counter)
    spelling: dict[str, str] = {}
    swings, labels = [], []
    for entity, layer, shown in entities:
        kind, layer = entity.dxftype(), spelling.setdefault(layer.casefold(), layer)
        if kind in _CURVES:
            for line in _polylines(entity):
                for part in [line] if shown is None else _within(line, shown):
                    segments[layer] += pairwise(part)
            if kind == "ARC" and 25 <= (entity.dxf.end_angle - entity.dxf.start_angle) % 360 <= 100:
                swings.append((*entity.ocs().to_wcs(entity.dxf.center).xyz[:2], entity.dxf.radius))
        elif kind in ("TEXT", "ATTRIB", "MTEXT"):
            label = _label(entity, layer)
            labels += [label] if shown is None or shapely.contains_xy(shown, *label.position) else []
        else:
            unread[layer][kind] += 1
    off = _layers(document, lambda layer: layer.is_off() or layer.is_frozen())
    arrays = {_text(layer): np.array(lines).reshape(-1, 2, 2) for layer, lines in segments.items()}
    has_header = document.loaded_dxfversion not in (None, "AC1009")  # For R12, which has no units, ezdxf makes some up.
    return Drawing(
        _METRES_BY_CODE.get(document.header.get("$INSUNITS", 0)) if has_header else None,
        {layer: lines[np.isfinite(lines).all(axis=(1, 2))] for layer, lines in arrays.items() if len(lines)},
        {_text(layer) for layer in spelling.values() if layer.casefold() in off},
        np.array(swings).reshape(-1, 3),
        labels,
        {_text(layer): kinds for layer, kinds in unread.items()},
        [block.block.dxf.xref_path for block in document.blocks if block.block.is_xref and not len(block)],
    )


def _text(written: str) -> str:
    """Before 2007, a letter outside the file's code page was written as its number."""
    from ezdxf.lldxf.encoding import decode_dxf_unicode, decode_mif_to_unicode

    return decode_mif_to_unicode(decode_dxf_unicode(written))


def _label(entity: Any, layer: str) -> Label:
    if entity.dxftype() == "MTEXT":
        position, height = entity.dxf.insert, entity.dxf.char_height
    else:
        position, height = entity.ocs().to_wcs(entity.get_placement()[1]), entity.dxf.height
    return Label(_text(entity.plain_text()), position.xyz[:2], height, _text(layer))


def _within(line: ArrayLike, area: shapely.Geometry) -> list[NDArray[np.float64]]:
    return [shapely.get_coordinates(part) for part in shapely.get_parts(area.intersection(shapely.LineString(line)))]


def _polylines(entity: Any) -> Iterator[Any]:
    """Points (n, xy) along a curve, a few degrees apart. A polyline with a width gives its two edges."""
    from ezdxf import path, render

    kind = entity.dxftype()
    if kind == "LINE":
        yield entity.dxf.start.xyz[:2], entity.dxf.end.xyz[:2]
        return
    if kind == "POLYLINE" and not (entity.is_2d_polyline or entity.is_3d_polyline):
        return
    if kind in ("LWPOLYLINE", "POLYLINE") and entity.has_width:
        for face in render.TraceBuilder.from_polyline(entity, segments=48).faces():
            yield np.array([entity.ocs().to_wcs(corner.vec3).xyz[:2] for corner in (*face, face[0])])
        return
    for curve in path.from_hatch(entity) if kind in ("HATCH", "MPOLYGON") else path.make_path(entity).sub_paths():
        controls = np.array([point.xyz[:2] for point in curve.control_vertices()]).reshape(-1, 2)
        if len(controls) > 1 and 0 < (size := np.ptp(controls, axis=0).max()) < np.inf:
            yield np.array([point.xyz[:2] for point in curve.flattening(size / 100, segments=12)])
