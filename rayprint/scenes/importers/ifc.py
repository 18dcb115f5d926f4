"""IFC building models."""

import os
from collections import Counter, defaultdict
from typing import Any

import numpy as np

from rayprint.errors import RayprintError, import_extra, listed
from rayprint.scenes.fields import MAX_SIZE_M
from rayprint.scenes.importers.draft import Draft, Options, Space
from rayprint.scenes.importers.ifc_elements import add_other, add_wall, plan_of
from rayprint.scenes.importers.ifc_materials import makeup
from rayprint.scenes.importers.joints import join, straighten
from rayprint.scenes.importers.storeys import LOWEST_STOREY_M
from rayprint.scenes.importers.structure import add_structure
from rayprint.scenes.importers.units import unit_scale
from rayprint.scenes.mesh_files import Part, check_triangle_count
from rayprint.scenes.triangles import Triangles

# The first class that an element belongs to counts. Others, such as railings, rafters and pipes, are left out.
_ROLES = {
    "IfcWall": "wall",
    "IfcDoor": "door",
    "IfcWindow": "window",
    "IfcPlate": "window",
    "IfcCurtainWall": "window",
    "IfcSlab": "floor",
    "IfcRoof": "floor",
    "IfcCovering": "covering",
    "IfcColumn": "column",
    "IfcStair": "column",
    "IfcStairFlight": "column",
    "IfcRamp": "column",
    "IfcRampFlight": "column",
    "IfcFurnishingElement": "furniture",
    "IfcBuildingElementProxy": "furniture",
    "IfcSpace": "room",
}


def read_ifc(draft: Draft, options: Options) -> None:
    model = _open(draft)
    try:
        _read_model(draft, options, model)
    except RayprintError:
        raise
    except (AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
        # IfcOpenShell does not hold a file to its schema, so a damaged entity shows only when it is used.
        raise RayprintError(f"{draft.path}: An entity breaks the IFC schema ({error}). Export it again.") from error


def _read_model(draft: Draft, options: Options, model: Any) -> None:
    from ifcopenshell.util.placement import get_storey_elevation
    from ifcopenshell.util.unit import calculate_unit_scale

    roles, left_out = _roles(model)
    # A door is as large as the opening that it fills, and that is far quicker to mesh than its handles and frame.
    fills = {rel.RelatingOpeningElement: rel.RelatedBuildingElement for rel in model.by_type("IfcRelFillsElement")}
    fills = {opening: fill for opening, fill in fills.items() if _role(fill) in ("door", "window")}
    hosted = defaultdict(list)
    for rel in model.by_type("IfcRelVoidsElement"):
        if rel.RelatedOpeningElement in fills and roles.get(rel.RelatingBuildingElement) == "wall":
            hosted[rel.RelatingBuildingElement].append(rel.RelatedOpeningElement)
    kinds = {opening: _role(fills[opening]) for openings in hosted.values() for opening in openings}
    for opening in kinds:
        roles.pop(fills[opening], None)
    shapes = _shapes(draft, model, [*roles, *kinds])
    declared_m = calculate_unit_scale(model)
    unit_m = _unit_m(
        draft,
        options,
        declared_m,
        [shapes[e] for e in roles if e in shapes and roles[e] == "wall"] or [*shapes.values()],
    )
    shapes = {element: triangles * (unit_m / declared_m) for element, triangles in shapes.items()}
    if not any(roles[element] == "wall" for element in roles if element in shapes):
        draft.notes.append("The model has no IfcWall, so walls and storeys were found from its geometry.")
        parts = [
            Part((makeup(e, draft.palette, unit_m).name,), shapes[e])
            for e in roles
            if e in shapes and roles[e] != "room"
        ]
        if parts:
            add_structure(draft, parts, options.max_thickness_m)
        return
    for element, role in roles.items():
        if element not in shapes:
            left_out[f"{element.is_a()} whose shape cannot be read"] += 1
        elif role == "room":
            name = " ".join(dict.fromkeys(filter(None, (element.LongName, element.Name))))
            draft.spaces.append(Space(name, plan_of(shapes[element]), shapes[element][..., 2].min()))
        elif role in ("wall", "door", "window"):
            openings = [(kinds[o], fills[o], shapes[o]) for o in hosted[element] if o in shapes]
            add_wall(draft, role, shapes[element], makeup(element, draft.palette, unit_m), openings, unit_m)
        elif not add_other(draft, role, shapes[element], makeup(element, draft.palette, unit_m)):
            left_out[f"{element.is_a()} on walls"] += 1
    draft.panels = join(straighten(draft.panels))
    storeys = {get_storey_elevation(storey) * unit_m: storey.Name for storey in model.by_type("IfcBuildingStorey")}
    _choose_levels(draft, storeys)
    if left_out:
        draft.notes.append(f"Left out: {listed([f'{count} {name}' for name, count in left_out.most_common()], 30)}.")


def _open(draft: Draft) -> Any:
    ifcopenshell = import_extra("ifcopenshell", "ifc")
    with draft.path.open("rb") as file:
        file.seek(max(draft.path.stat().st_size - 4096, 0))
        # IfcOpenShell reads as far as it can, and would pass half a building for a whole one.
        if b"END-ISO-10303-21" not in file.read():
            raise RayprintError(f"{draft.path}: This is not a whole IFC file: it lacks its last line. Export it again.")
    try:
        return ifcopenshell.open(str(draft.path), format=".ifc")
    except (ifcopenshell.Error, OSError, RuntimeError) as error:
        raise RayprintError(
            f"{draft.path}: This cannot be read as IFC ({error}). Export it as IFC2X3 or IFC4."
        ) from error


def _role(element: Any) -> Any:
    return next((role for name, role in _ROLES.items() if element.is_a(name)), None)


def _roles(model: Any) -> tuple[dict[Any, Any], Counter[str]]:
    roles, left_out = {}, Counter[str]()
    for element in [*model.by_type("IfcElement"), *model.by_type("IfcSpace")]:
        if element.Representation and not element.is_a("IfcFeatureElement") and not element.is_a("IfcVirtualElement"):
            whole = (
                element.Decomposes[0].RelatingObject
                if element.is_a("IfcBuildingElementPart") and element.Decomposes
                else element
            )
            if role := _role(whole):
                if whole == element or not whole.Representation:
                    roles[element] = role
            else:
                left_out[element.is_a()] += 1
    return roles, left_out


def _shapes(draft: Draft, model: Any, elements: list[Any]) -> dict[Any, Triangles]:
    """In metres by the file's own units, and in the order of `elements`."""
    from ifcopenshell import geom

    settings = geom.settings()
    settings.set("use-world-coords", True)
    settings.set("mesher-linear-deflection", 0.01)
    found, count = {}, 0
    shapes = geom.iterate(settings, model, min(os.cpu_count() or 1, 8), include=elements) if elements else ()
    for shape in shapes:
        faces = np.reshape(shape.geometry.faces, (-1, 3))
        check_triangle_count(draft.path, count := count + len(faces))
        if len(faces):
            found[shape.id] = np.reshape(shape.geometry.verts, (-1, 3))[faces]
    if not found:
        raise RayprintError(f"{draft.path}: This model has no building elements with a shape. Export it with geometry.")
    return {element: found[element.id()] for element in elements if element.id() in found}


def _unit_m(draft: Draft, options: Options, declared_m: float, walls: list[Triangles]) -> float:
    size = tuple(np.ptp(np.concatenate(walls).reshape(-1, 3), axis=0) / declared_m)
    height = float(np.median([np.ptp(wall[..., 2]) for wall in walls])) / declared_m or max(size)
    return unit_scale(
        draft,
        options.units,
        declared_m,
        size,
        lambda scale: abs(np.log(height * scale / 3)),
        lambda scale: not 0.3 < height * scale < 60 or max(size) * scale > MAX_SIZE_M,
    )


def _choose_levels(draft: Draft, storeys: dict[float, str | None]) -> None:
    """Keep the storeys that people can stand in: modellers also make them for foundations, roofs and datum lines."""
    walls = [panel for panel in draft.panels if panel.kind == "wall"]

    def floor_m2(z_m: float) -> float:
        return sum(slab.area.area for slab in draft.slabs if abs(slab.top_m - z_m) < 0.2)

    def has_headroom(z_m: float) -> bool:
        """Under walls; or in an attic, which has a room and a roof."""
        head_m = z_m + LOWEST_STOREY_M
        if any(wall.bottom_m < z_m + 1 and wall.top_m > head_m for wall in walls):
            return True
        has_room = any(abs(space.z_m - z_m) < 0.3 for space in draft.spaces)
        return has_room and any(sheet.triangles[..., 2].max() > head_m for sheet in draft.sheets)

    # Some exporters write one storey, or none, for a building that has several floors.
    largest_m2 = max((slab.area.area for slab in draft.slabs), default=0)
    unnamed_m = [
        slab.top_m for slab in draft.slabs if slab.area.area > 0.5 * largest_m2 and slab.top_m - slab.bottom_m > 0.08
    ]
    lowest_m = min((wall.bottom_m for wall in walls), default=0.0)
    for z_m in [*sorted(storeys, key=lambda z_m: (-floor_m2(z_m), -z_m)), *unnamed_m, lowest_m]:
        if all(abs(z_m - other_m) >= LOWEST_STOREY_M for other_m in draft.levels) and has_headroom(z_m):
            draft.levels[float(z_m)] = storeys.get(z_m)
    if unused := [str(name) for z_m, name in storeys.items() if z_m not in draft.levels]:
        draft.notes.append(f"These levels have no room to stand in, so they are not storeys: {listed(unused)}.")
