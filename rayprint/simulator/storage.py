"""The HDF5 file: its header, its scene and its radio map. A dataset file adds `splits` to these."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from rayprint.errors import RayprintError
from rayprint.files import PathLike, atomic_path
from rayprint.scenes.loading import scene_from_dict
from rayprint.scenes.schema import Scene
from rayprint.simulator.radio_map import RadioMap

FORMAT_VERSION = 1
_COMPRESSED_BYTES = 2 * 10**9
"""By how much the arrays may exceed their file, which a user may have compressed."""
_LIBRARIES = ("rayprint", "sionna-rt", "mitsuba", "drjit", "numpy", "scipy", "shapely", "h5py")
_UNITS = {
    "positions": "m",
    "power_dbm": "dBm",
    "direct_power_dbm": "dBm",
    "delay_spread_ns": "ns",
    "standard_error_db": "dB",
    "coherent_power_dbm": "dBm",
}


class _Sink(io.FileIO):
    """HDF5 crashes the process if a write fails while it closes a file, so those failures are raised afterwards."""

    is_closing = False
    _failure: OSError | None = None

    def write(self, data: Any) -> int:
        rest = memoryview(data)
        with self._failure_kept():
            while rest:
                rest = rest[super().write(rest) :]
        return len(data)

    def truncate(self, size: int | None = None) -> int:
        with self._failure_kept():
            super().truncate(size)
        return size or 0

    def __exit__(self, *details: Any) -> None:
        self.close()
        if self._failure:
            raise self._failure

    @contextmanager
    def _failure_kept(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._failure = error
            if not self.is_closing:
                raise


def is_hdf5(source: object) -> bool:
    return isinstance(source, str | Path) and Path(source).is_file() and h5py.is_hdf5(source)


@contextmanager
def create_file(path: PathLike) -> Iterator[h5py.File]:
    """A new file with rayprint's header, which appears under its name only when complete."""
    with atomic_path(path) as partial, _Sink(partial, "w+") as sink, h5py.File(sink, "w") as file:
        file.attrs["format"] = "rayprint"
        file.attrs["format_version"] = FORMAT_VERSION
        file.attrs["versions"] = json.dumps({library: version(library) for library in _LIBRARIES})
        try:
            yield file
        finally:
            sink.is_closing = True


@contextmanager
def open_file(path: PathLike) -> Iterator[h5py.File]:
    """Open a map or dataset file for reading. Damage found inside the block is reported as such."""
    if not Path(path).is_file():
        raise RayprintError(f"{path}: No such file.")
    if not h5py.is_hdf5(path):
        raise RayprintError(f"{path} is not an HDF5 file. Give a file from 'rayprint simulate' or 'rayprint generate'.")
    try:
        with h5py.File(path, "r") as file:
            if file.attrs.get("format") != "rayprint":
                raise RayprintError(f"{path} is an HDF5 file, but rayprint did not write it.")
            if (found := file.attrs["format_version"]) > FORMAT_VERSION:
                raise RayprintError(
                    f"{path} has format {found}, and this rayprint reads up to {FORMAT_VERSION}. Upgrade rayprint."
                )
            _check_contents(file, path)
            yield file
    except RayprintError:
        raise
    except BlockingIOError as error:
        raise RayprintError(f"{path} is open for writing in another program. Close it there.") from error
    except (OSError, KeyError, TypeError, ValueError, AttributeError, RuntimeError) as error:
        raise RayprintError(f"{path} is damaged or incomplete ({error}). Copy or make it again.") from error


def _check_contents(file: h5py.File, path: PathLike) -> None:
    """A small HDF5 file can declare arrays of any size, or have them read from any other file."""
    links: list[tuple[str, object]] = []
    file.visititems_links(lambda name, link: links.append((name, link)))
    bytes_left = _COMPRESSED_BYTES + Path(path).stat().st_size
    for name, link in links:
        entry: Any = file[name] if isinstance(link, h5py.HardLink) else None
        is_array = isinstance(entry, h5py.Dataset)
        if isinstance(link, h5py.ExternalLink) or (is_array and (entry.external or entry.is_virtual)):
            raise RayprintError(f"{path}: {name} refers to another file. Store its values in this one.")
        if is_array and (bytes_left := bytes_left - entry.nbytes) < 0:
            raise ValueError(f"{name} declares {entry.nbytes / 1e9:,.1f} GB, far more than the file holds")


def write_scene(file: h5py.Group, scene: Scene) -> None:
    file["scene"] = scene.model_dump_json()


def read_scene(file: h5py.Group) -> Scene:
    return scene_from_dict(json.loads(file["scene"][()]), f"{file.file.filename}, stored scene")


def write_radio_map(file: h5py.Group, radio_map: RadioMap) -> None:
    """Store the map and its scene."""
    write_scene(file, radio_map.scene)
    group = file.create_group("radio_map")
    group.attrs["quantity"] = radio_map.scene.quantity
    group.attrs["settings"] = json.dumps(radio_map.settings)
    group.create_dataset("transmitters", data=radio_map.transmitters, dtype=h5py.string_dtype())
    for name, units in _UNITS.items():
        if (values := getattr(radio_map, name)) is not None:
            group.create_dataset(name, data=values).attrs["units"] = units


def read_radio_map(file: h5py.Group) -> RadioMap:
    if "radio_map" not in file:
        raise RayprintError(f"{file.file.filename} holds no radio map. Make one with 'rayprint simulate'.")
    group = file["radio_map"]
    arrays = {name: group[name][()] for name in _UNITS if name in group or name != "coherent_power_dbm"}
    scene, points = read_scene(file), len(arrays["positions"])
    for name, values in arrays.items():
        shape = (points, 3 if name == "positions" else len(scene.transmitters))
        if values.shape != shape or values.dtype.kind != "f":
            raise ValueError(f"{group.name}/{name} is {values.dtype} {values.shape}, where floats {shape} belong")
    if not np.isfinite(arrays["positions"]).all() or not (arrays["power_dbm"] < np.inf).all():
        raise ValueError(f"{group.name} holds a position or a power that is not a number")
    return RadioMap(scene=scene, settings={**json.loads(group.attrs["settings"])}, **arrays)


def save_radio_map(radio_map: RadioMap, path: PathLike) -> None:
    with create_file(path) as file:
        write_radio_map(file, radio_map)


def open_radio_map(path: PathLike) -> RadioMap:
    """Read the radio map of a map file or a dataset file."""
    with open_file(path) as file:
        return read_radio_map(file)
