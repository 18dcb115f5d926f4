"""`rayprint import`."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any

from rayprint.errors import RayprintError
from rayprint.files import PathLike, atomic_files, atomic_path, check_output, safe_name, write_text
from rayprint.progress import Progress, quiet
from rayprint.report.figures import is_own_picture, save_figure
from rayprint.report.plans import building_figure
from rayprint.scenes.importers.draft import Draft, Options
from rayprint.scenes.importers.material_names import MaterialNames
from rayprint.scenes.importers.palette import Palette
from rayprint.scenes.importers.reading import read_model
from rayprint.scenes.loading import changed_scene, scene_to_yaml
from rayprint.scenes.mesh_files import ply_bytes
from rayprint.scenes.meshes import Mesh
from rayprint.scenes.placement import place_transmitters, usual_transmitter_count
from rayprint.scenes.schema import Scene

DEFAULT_FREQUENCY_GHZ = 2.4
_MOST_INDOORS = 200
_MOST_IN_THE_OPEN = 6


def import_model(
    model: PathLike,
    output: PathLike | None = None,
    *,
    units: str | None = None,
    up: str | None = None,
    layers: Mapping[str, str] | Sequence[str] | str = (),
    height_m: float | None = None,
    max_thickness_m: float = Options.max_thickness_m,
    materials: Mapping[str, str] | PathLike | None = None,
    transmitters: int | PathLike | None = None,
    frequency_ghz: float | None = None,
    on_note: Callable[[str], object] = lambda note: None,
    progress: Progress = quiet,
) -> Scene:
    """Turn an IFC, DXF, mesh, Sionna or Wireless InSite model into a scene, in metres, from the model's own origin.

    With `output`, write the scene file, its drawing (`.png`) and a folder for its larger meshes. What was assumed
    or left out heads the scene file, and is passed to `on_note` line by line.

    `units` (m, cm, mm, in, ft) and `up` (x, y, z) override the file. `layers` names a plan's wall layers, or maps
    layers to wall, window, door, opening, stair or ignore; `height_m` is the plan's storey height. Faces up to
    `max_thickness_m` apart are one wall. `materials` maps the model's names to ITU names, or is a table of them.
    `transmitters` is a table, or how many to place; by default the model's own, or one for each 120 m².
    """
    path = Path(model)
    drawing = None if output is None else Path(output).with_suffix(".png")
    if output is not None and Path(output).suffix.lower() not in (".yaml", ".yml"):
        raise RayprintError(f"{output}: A scene is a YAML file. End its name with .yaml.")
    for target in (output, drawing):
        check_output(target, path, materials, transmitters, suffixes=(".yaml", ".yml"))
    if drawing is not None and drawing.exists() and not is_own_picture(drawing):
        raise RayprintError(f"The scene's drawing would replace {drawing}. Move that, or give the scene another name.")
    options = Options(units, up and up.lower(), _layer_roles(layers), height_m, max_thickness_m)
    draft = Draft(
        path, Palette(MaterialNames(materials), DEFAULT_FREQUENCY_GHZ if frequency_ghz is None else frequency_ghz)
    )
    draft.frequency_is_chosen = frequency_ghz is not None
    progress("Importing", 0)
    scene = read_model(draft, options)
    progress("Importing", 0.7)
    scene = _with_transmitters(scene, transmitters, draft.notes)
    if not draft.frequency_is_chosen:
        draft.notes.append(f"Assumed Wi-Fi at {scene.frequency_ghz:g} GHz. Set another frequency with --frequency.")
    notes = list(dict.fromkeys(draft.notes))
    if output is not None:
        scene = _write(scene, Path(output), "\n".join([f"Imported from {path.name}. Lengths are metres.", *notes]))
    progress("Importing", 1)
    for note in notes:
        on_note(note)
    return scene


def _layer_roles(layers: Mapping[str, str] | Sequence[str] | str) -> dict[str, str]:
    """Names are written NAME, for walls, or NAME=ROLE, with commas between them."""
    if isinstance(layers, Mapping):
        return dict(layers)
    entries = [entry.partition("=") for entry in (layers if isinstance(layers, str) else ",".join(layers)).split(",")]
    return {name.strip(): role.strip().lower() or "wall" for name, _, role in entries if name.strip()}


def _with_transmitters(scene: Scene, transmitters: Any, notes: list[str]) -> Scene:
    if transmitters is None and scene.transmitters:
        return scene
    if transmitters is None or isinstance(transmitters, Integral):
        most = _MOST_INDOORS if scene.room_names else _MOST_IN_THE_OPEN
        count = min(usual_transmitter_count(scene), most) if transmitters is None else int(transmitters)
        notes.append(f"Placed {count} transmitters automatically. Give a count or a table with --transmitters.")
        return place_transmitters(scene, count)
    from rayprint.scenes.importers.transmitters import read_transmitters  # It loads pandas.

    rows = read_transmitters(transmitters, scene, notes)
    return changed_scene(scene, {"transmitters": rows}, str(transmitters))


def _write(scene: Scene, output: Path, comment: str) -> Scene:
    """Mesh files are named after their content, so an earlier scene file stays whole until the new one replaces it."""
    figure, meshes = building_figure(scene), []
    for mesh in scene.meshes:
        if mesh.data:
            content = ply_bytes(*mesh.model_copy(update={"position": (0, 0, 0)}).arrays())
            file = f"{safe_name(output.stem)}_meshes/{mesh.material}-{hashlib.sha256(content).hexdigest()[:8]}.ply"
            with atomic_path(output.parent / file) as partial:
                partial.write_bytes(content)
            entry = mesh.model_dump(exclude_unset=True, exclude={"data"}) | {"file": file}
            mesh = Mesh.model_validate(entry, context={"folder": output.parent})
        meshes.append(mesh)
    scene = scene.model_copy(update={"meshes": tuple(meshes)}) if meshes else scene
    with atomic_files(output.parent) as new:
        save_figure(figure, new / output.with_suffix(".png").name)
        write_text(new / output.name, scene_to_yaml(scene, output.parent, comment=comment))
    return scene
