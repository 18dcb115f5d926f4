"""Write scans, or a scene, for other tools."""

import os
from pathlib import Path

import numpy as np

from rayprint.datasets.dataset import Dataset
from rayprint.datasets.examples import image_maker
from rayprint.datasets.export_folder import export_folder
from rayprint.datasets.exports import WRITERS, write_scans
from rayprint.datasets.image_folders import write_image_folders
from rayprint.datasets.images import HEATMAP_SIZE, rss_range_dbm
from rayprint.datasets.scans import Scans
from rayprint.datasets.sources import UNSPLIT, DataSource, load_data, with_shared_names
from rayprint.datasets.storage import names_hdf5, open_map_or_dataset
from rayprint.datasets.surveys.columns import WEAKEST_DBM
from rayprint.errors import RayprintError, suggest
from rayprint.files import PathLike, refuse_overwrite, safe_name
from rayprint.progress import Progress, quiet
from rayprint.scenes.export import SCENE_FORMATS, export_scene
from rayprint.scenes.loading import SceneLike, load_scene
from rayprint.scenes.plan import label_points
from rayprint.scenes.schema import Scene
from rayprint.simulator.radio_map import RadioMap
from rayprint.simulator.storage import open_file, read_scene

IMAGE_FORMATS = ("grayscale", "heatmap")
FORMATS = (*WRITERS, *IMAGE_FORMATS, *SCENE_FORMATS)


def export(
    source: DataSource | RadioMap | Scene,
    format: str,
    output: PathLike,
    *,
    scene: SceneLike | None = None,
    classes: str | None = None,
    size: int = HEATMAP_SIZE,
    progress: Progress = quiet,
) -> list[Path]:
    """Write each split of a dataset, a survey or a radio map's mean powers into the folder `output`.

    Args:
        format: "uji", "csv", "tidy", "parquet", "npz", "p2m", "grayscale" or "heatmap". "sionna" and "glb" write
            a scene instead, or the one that a dataset or map was made from.
        scene: Where the transmitters are, for heatmaps of a survey.
        classes: What the folders of images stand for: "room", "floor" or "building".
        size: A heatmap's side in pixels.

    Returns:
        The files and folders that were written.
    """
    if (format := format.lower()) not in FORMATS:
        raise RayprintError(f"Unknown format '{format}'. {suggest(format, FORMATS)}")
    written: list[Path] = []
    if format in SCENE_FORMATS:
        building, table = _load_building(source), Path(output, "transmitters.csv")
        if format == "sionna" and table.exists() and not table.with_name("scene.xml").exists():
            raise RayprintError(f"{table} is not from an export, and would be replaced. Choose another folder.")
        stale = (table,) if format == "sionna" else ()
        with export_folder(Path(output), source, written, stale=stale) as folder:
            export_scene(building, format, folder)
        return written
    if isinstance(source, Scene):
        raise RayprintError(f"A scene has no scans to write as {format}. Make them with 'rayprint generate'.")
    refuse_overwrite(output, source)
    splits, own_scene = _load_splits(source)
    with export_folder(Path(output), source, written) as folder:
        if format in IMAGE_FORMATS:
            train = splits.get("train", next(iter(splits.values())))
            scene = own_scene if scene is None else load_scene(scene)
            draw = image_maker(format, train.transmitters, rss_range_dbm(train.rss), scene, size)
            write_image_folders(splits, draw, classes, folder, progress)
        else:
            write_scans(splits, format, folder, progress)
    return written


def _load_building(source: DataSource | RadioMap | Scene) -> Scene:
    if isinstance(source, str | os.PathLike) and names_hdf5(source):
        with open_file(source) as file:
            if "scene" in file:
                return read_scene(file)
    elif isinstance(source, str | os.PathLike | Scene):
        return load_scene(source)
    elif isinstance(source, Dataset | RadioMap) and source.scene:
        return source.scene
    raise RayprintError("Measured scans have no scene to export. Give a scene file, or choose a format for scans.")


def _load_splits(source: DataSource | RadioMap) -> tuple[dict[str, Scans], Scene | None]:
    if isinstance(source, str | os.PathLike) and names_hdf5(source):
        stored = open_map_or_dataset(source)
        source = stored.radio_map if stored.radio_map and not stored else stored
    if isinstance(source, RadioMap):
        floor, room = label_points(source.scene, source.positions)
        rss = np.where(source.power_dbm > WEAKEST_DBM, source.power_dbm, np.nan)
        names = source.scene.room_names
        scans = Scans.of(rss, source.transmitters, source.positions, floor=floor, room=room, room_names=names)
        return {UNSPLIT: scans}, source.scene
    dataset = load_data(source)
    if not (splits := {safe_name(name): scans for name, scans in dataset.items() if scans.rss.size}):
        raise RayprintError("There are no scans to export.")
    if list(splits) == ["train"] and dataset.radio_map is None:
        splits = {UNSPLIT: splits["train"]}
    return with_shared_names(splits), dataset.scene
