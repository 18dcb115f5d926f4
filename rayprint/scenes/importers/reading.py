"""From any model file to a checked scene."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
import shapely

from rayprint.errors import RayprintError
from rayprint.files import safe_name
from rayprint.scenes.importers.draft import Draft, Options
from rayprint.scenes.importers.dxf import read_dxf
from rayprint.scenes.importers.ifc import read_ifc
from rayprint.scenes.importers.insite import INSITE_SUFFIXES, read_insite
from rayprint.scenes.importers.mesh import read_mesh
from rayprint.scenes.importers.sionna import read_sionna
from rayprint.scenes.importers.storeys import assemble
from rayprint.scenes.loading import scene_from_dict
from rayprint.scenes.mesh_files import MESH_SUFFIXES, check_model_file
from rayprint.scenes.meshes import pack
from rayprint.scenes.schema import Scene
from rayprint.scenes.triangles import weld

READERS: dict[str, Callable[[Draft, Options], None]] = {
    ".ifc": read_ifc,
    ".dxf": read_dxf,
    **dict.fromkeys(MESH_SUFFIXES, read_mesh),
    ".xml": read_sionna,
    **dict.fromkeys(INSITE_SUFFIXES, read_insite),
}
_CONVERT_TO = {".dwg": "DXF", ".rvt": "IFC", ".pln": "IFC", ".skp": "OBJ or GLB", ".blend": "GLB", ".fbx": "GLB"}
_MOST_INLINE_TRIANGLES = 24
_MOST_RECEIVERS = 50_000
CLUTTER_DB_PER_M = 0.2


def read_model(draft: Draft, options: Options) -> Scene:
    """The scene for `draft.path`, with only the transmitters that the model has. Large meshes are packed in it."""
    path = draft.path
    check_model_file(path)
    suffix = path.suffix.lower()
    if suffix not in READERS:
        remedy = f"Export it as {_CONVERT_TO[suffix]}" if suffix in _CONVERT_TO else f"Use {', '.join(READERS)}"
        raise RayprintError(f"{path}: rayprint cannot import '{suffix}' files. {remedy}.")
    reader = READERS[suffix]
    for option, value, readers in (
        ("--layers", options.layers, [read_dxf]),
        ("--height", options.height_m, [read_dxf]),
        ("--up", options.up, [read_mesh, read_sionna]),
        ("--units", options.units, [read_dxf, read_ifc, read_mesh, read_sionna]),
    ):
        if value and reader not in readers:
            draft.notes.append(f"{option} has no effect on {suffix} files.")
    reader(draft, options)
    storeys = assemble(draft)
    data = {"name": safe_name(path.stem), "frequency_ghz": draft.palette.frequency_ghz, "storeys": storeys}
    data |= {"materials": draft.palette.materials} | draft.settings
    if meshes := _meshes(draft):
        data["meshes"] = meshes
    if reader in (read_dxf, read_ifc) and not draft.palette.is_furnished:
        data["clutter_db_per_m"] = CLUTTER_DB_PER_M
        draft.notes.append(f"Assumed {CLUTTER_DB_PER_M:g} dB/m for furniture and people. Change clutter_db_per_m.")
    area_m2 = sum(shapely.Polygon(storey["outline"]).area for storey in storeys)
    if "receivers" not in data and (spacing_m := np.ceil(2 * np.sqrt(area_m2 / _MOST_RECEIVERS)) / 2) > 0.5:
        data["receivers"] = {"spacing": float(spacing_m)}
        draft.notes.append(f"The floor is large, so receivers are {spacing_m:g} m apart. Change receivers.spacing.")
    scene = scene_from_dict(data, f"The scene made from {path}")
    used = {name for _, name in scene.material_uses()}
    draft.notes += draft.palette.notes()
    return scene.model_copy(update={"materials": {name: m for name, m in scene.materials.items() if name in used}})


def _meshes(draft: Draft) -> list[dict[str, Any]]:
    by_material = defaultdict(list)
    for sheet in draft.sheets:
        by_material[sheet.material, sheet.hollow].append(sheet.triangles)
    meshes = []
    for (material, hollow), parts in by_material.items():
        vertices, faces = weld(np.concatenate(parts))
        mesh: dict[str, Any] = {"material": material} | ({"hollow": True} if hollow else {})
        if len(faces) > _MOST_INLINE_TRIANGLES:
            # A PLY file holds single precision, so the vertices stay near their own origin.
            position = np.round(vertices.mean(axis=0), -2) + 0.0
            mesh |= {"position": position.tolist()} if position.any() else {}
            meshes.append(mesh | {"data": pack(vertices - position, faces)})
        elif len(faces):
            meshes.append(mesh | {"vertices": (vertices.round(4) + 0.0).tolist(), "faces": faces.tolist()})
    return meshes
