"""Mitsuba XML scenes, as written for Sionna RT 0.x (ITU names on any BSDF) and from 1.0 (radio materials)."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray

from rayprint.errors import RayprintError, listed
from rayprint.scenes.fields import MAX_THICKNESS_M
from rayprint.scenes.importers.draft import Draft, Options
from rayprint.scenes.importers.mesh import upright_metres
from rayprint.scenes.importers.mitsuba_xml import MAX_DEPTH, SceneFile, mistake, numbers, setting, to_world
from rayprint.scenes.importers.structure import add_structure
from rayprint.scenes.materials import ITU_MATERIALS
from rayprint.scenes.mesh_files import Part, check_triangle_count, read_mesh_file, transformed
from rayprint.scenes.triangles import Triangles, polygon_triangles

_MAX_SHAPES = 200_000
_SQUARE = np.array([(-1.0, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)])
_CUBE = np.array([np.roll(_SQUARE[::side] + np.array([0, 0, side]), axis, 1) for axis in range(3) for side in (1, -1)])
_DISK = np.array([(np.cos(angle), np.sin(angle), 0) for angle in np.radians(range(0, 360, 6))])
_PRIMITIVES = {"rectangle": _SQUARE[None], "cube": _CUBE, "disk": _DISK[None]}
# Sionna's name for each number of a material: ours, Sionna's default, and the range that it can have.
_PROPERTIES = {
    "relative_permittivity": ("permittivity", "1", 1, 1000),
    "conductivity": ("conductivity", "0", 0, 1e12),
    "thickness": ("thickness", "0.1", 1e-9, 1e6),
    "scattering_coefficient": ("scattering", "", 0, 1),
}
_OPAQUE = {"conductivity": 1e8, "thickness": MAX_THICKNESS_M}
"""The most that a scene takes. Sionna's scenes use more to mean a perfect conductor, or the ground."""


def read_sionna(draft: Draft, options: Options) -> None:
    file = SceneFile(draft.path)
    reader = _Shapes(draft, file)
    parts = list(reader.parts(file.root, np.eye(4), 0))
    if reader.skipped:
        draft.notes.append(f"Shapes left out, of types that cannot be read: {listed(sorted(reader.skipped))}.")
    if not parts:
        raise RayprintError(f"{draft.path}: This scene has no mesh shapes. Export it again with its geometry.")
    add_structure(draft, upright_metres(draft, options, parts, 1.0, "z"), options.max_thickness_m)


class _Shapes:
    """Walks a scene's shapes, through groups and instances."""

    def __init__(self, draft: Draft, file: SceneFile) -> None:
        self.draft, self.file = draft, file
        self.by_id: dict[str, Element] = {}
        for element in file.root.iter():
            if element.tag in ("bsdf", "shape") and "id" in element.attrib:
                self.by_id[element.attrib["id"]] = element
            elif element.tag == "alias":
                self.by_id[element.get("as", "")] = self._named(element)
        self.mesh = cache(_mesh)
        self.skipped: set[str] = set()
        self.shapes = self.triangles = 0

    def parts(self, parent: Element, matrix: NDArray[np.float64], depth: int) -> Iterator[Part]:
        for shape in parent:
            kind = shape.get("type", "")
            self.shapes += 1
            if depth > MAX_DEPTH or self.shapes > _MAX_SHAPES:
                raise mistake(shape, f"Shapes hold themselves, or number over {_MAX_SHAPES:,}. Merge them.")
            if shape.tag == "include" or kind == "merge":
                yield from self.parts(shape, matrix, depth + 1)
            elif shape.tag != "shape" or kind == "shapegroup":
                continue
            elif kind == "instance":
                for group in self._referred(shape, "shape"):
                    yield from self.parts(group, to_world(shape, matrix), depth + 1)
            elif kind in ("ply", "obj", *_PRIMITIVES):
                triangles = transformed(self._triangles(shape, kind), to_world(shape, matrix))
                self.triangles += len(triangles)
                check_triangle_count(self.draft.path, self.triangles)
                yield Part((self._material(shape), shape.get("id", "")), triangles)
            else:
                self.skipped.add(kind)

    def _named(self, reference: Element) -> Element:
        if (name := reference.get("id", "")) not in self.by_id:
            raise mistake(reference, f"Nothing has the id {name[:60]!r}. Define it, or correct the name.")
        return self.by_id[name]

    def _referred(self, shape: Element, tag: str) -> list[Element]:
        return [element for element in [*shape, *map(self._named, shape.findall("ref"))] if element.tag == tag]

    def _triangles(self, shape: Element, kind: str) -> Triangles:
        if kind in _PRIMITIVES:
            return polygon_triangles(_PRIMITIVES[kind])
        return self.mesh(self.file.find(shape, setting(shape, "filename")))

    def _material(self, shape: Element) -> str:
        if not (bsdfs := self._referred(shape, "bsdf")):
            return ""
        bsdf = bsdfs[0]
        name = re.sub(r"^mat-|\.\d+$", "", bsdf.get("id") or bsdf.get("name") or "unnamed")
        # As in Sionna, an id such as itu_brick overrules the BSDF's own type.
        named_itu = name[4:] if re.match("itu[_-]", name) else ""
        itu, keys = setting(bsdf, "type", named_itu), list(_PROPERTIES)
        substance: dict[str, Any] = {}
        if named_itu or bsdf.get("type") != "radio-material":
            if itu not in ITU_MATERIALS:
                return itu or name
            substance, keys = {"itu": self.draft.palette.in_band(itu)}, keys[2:]
        for key in keys:
            ours, default, low, high = _PROPERTIES[key]
            if text := setting(bsdf, key) or default:
                if not low <= (value := numbers(bsdf, text, 1).item()) <= high:
                    raise mistake(bsdf, f"{key} is {value:g}. Give {low:g} to {high:g}.")
                substance[ours] = min(value, _OPAQUE.get(ours, value))
        return self.draft.palette.state(name, substance)


def _mesh(path: Path) -> Triangles:
    return np.concatenate([part.triangles for part in read_mesh_file(path)])
