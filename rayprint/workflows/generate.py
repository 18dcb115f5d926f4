"""`generate`: from a scene or a radio map to labelled scans."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from rayprint.datasets.dataset import Dataset
from rayprint.datasets.storage import (
    HDF5_SUFFIXES,
    create_array,
    create_split,
    names_hdf5,
    open_dataset,
    open_map_or_dataset,
    require_room,
    write_header,
)
from rayprint.datasets.synthesis import Synthesis
from rayprint.errors import RayprintError
from rayprint.files import PathLike, check_output
from rayprint.progress import Progress, quiet
from rayprint.scenes.loading import SceneLike, changed_scene, load_recipe, load_scene
from rayprint.scenes.measurement import Measurement
from rayprint.scenes.recipe import Recipe
from rayprint.scenes.sampling import Sampling
from rayprint.scenes.schema import Scene
from rayprint.simulator.radio_map import RadioMap
from rayprint.simulator.storage import create_file

MAX_SEED = 2**63 - 1


def generate(
    source: SceneLike | RadioMap | Dataset,
    *,
    seed: int | None = None,
    output: PathLike | None = None,
    like: SceneLike | Recipe | None = None,
    measurement: Measurement | Mapping[str, Any] | str | None = None,
    sampling: Sampling | Mapping[str, Any] | None = None,
    tolerance_db: float | None = None,
    rays: int | None = None,
    progress: Progress = quiet,
) -> Dataset:
    """Draw the scans that a receiver would have logged, and write them to `output` if it is given.

    `source` is a scene, which is traced, or a radio map or a dataset, or the file of either, which is not.
    A dataset is made again with its own settings and seed; otherwise the seed is 0 by default.

    `like` is a scene, or a file with only a `measurement` or `sampling` section, whose sections replace the source's.
    `measurement` and `sampling` then change the keys that they give, as in `measurement={"fading": "off"}`;
    a preset's name replaces the model.

    `tolerance_db` or `rays` sets the accuracy of the tracing, as in `simulate`.
    """
    check_output(output, source, like, suffixes=HDF5_SUFFIXES)
    if seed is not None and not 0 <= seed <= MAX_SEED:
        raise RayprintError(f"The seed is {seed}. Give a whole number from 0 to {MAX_SEED}.")
    earlier = _open(source)
    scene = earlier if isinstance(earlier, Scene) else _scene_as_generated(earlier)
    scene = _with_changes(scene, None if like is None else load_recipe(like), measurement, sampling)
    accuracy = {key: value for key, value in (("tolerance_db", tolerance_db), ("rays", rays)) if value is not None}
    if isinstance(earlier, Scene):
        earlier = Dataset({}, _trace(scene, **accuracy, progress=progress))
    elif accuracy:
        raise RayprintError("A stored map is not traced again. Give the scene, or leave out the tolerance and rays.")
    assert earlier.radio_map
    radio_map = replace(earlier.radio_map, scene=scene)
    seed = int(earlier.settings.get("seed", 0) if seed is None else seed)
    synthesis = Synthesis(radio_map, seed, _moved_map(radio_map, earlier.moved_map, progress))
    if output is None:
        return synthesis.in_memory(progress)
    with create_file(output) as file:
        require_room(output, sum(synthesis.sizes.values()), len(scene.transmitters))
        write_header(file, synthesis.header)
        for split in synthesis.sizes:
            create_split(file, split, synthesis.names)
        synthesis.fill(partial(create_array, file), progress)
    return open_dataset(output)


def _open(source: SceneLike | RadioMap | Dataset) -> Scene | Dataset:
    if isinstance(source, RadioMap):
        return Dataset({}, source)
    if isinstance(source, Dataset):
        return source
    return load_scene(source) if isinstance(source, Scene) or not names_hdf5(source) else open_map_or_dataset(source)


def _scene_as_generated(dataset: Dataset) -> Scene:
    """A dataset's recorded values count, even if a preset or a default has changed since."""
    if dataset.scene is None:
        raise RayprintError("This dataset was measured, so it has no radio map to draw from. Give a scene or a map.")
    recorded: dict[str, Any] = {
        key: dataset.settings[key] for key in ("measurement", "sampling") if key in dataset.settings
    }
    return changed_scene(dataset.scene, recorded)


def _with_changes(scene: Scene, like: Recipe | None, measurement: object, sampling: object) -> Scene:
    if like:
        scene = changed_scene(scene, {key: section for key, section in like if section})
    if measurement is not None:
        changes = changed_scene(scene, {"measurement": measurement}).measurement
        scene = changed_scene(scene, {"measurement": scene.measurement.changed(changes)})
    if isinstance(sampling, Mapping):
        sampling = {**scene.sampling.model_dump(exclude_unset=True), **sampling}
    return scene if sampling is None else changed_scene(scene, {"sampling": sampling})


def _moved_map(radio_map: RadioMap, stored: RadioMap | None, progress: Progress) -> RadioMap | None:
    """The moved transmitters' map: the stored one if it is theirs, or else traced as the first map was."""
    scene, moved = radio_map.scene, radio_map.scene.measurement.faults.moved
    transmitters = [tx.model_copy(update={"position": moved[tx.name]}) for tx in scene.transmitters if tx.name in moved]
    if not transmitters:
        return None
    if stored and {tx.name: tx.position for tx in stored.scene.transmitters} == moved:
        return stored
    scene = changed_scene(scene, {"transmitters": transmitters, "measurement": {}})
    return _trace(scene, **radio_map.settings | {"points": radio_map.positions}, progress=progress)


def _trace(scene: Scene, **settings: Any) -> RadioMap:
    from rayprint.workflows.simulate import simulate  # Drawing from a stored map needs no ray tracer.

    return simulate(scene, **settings)
