"""Dataset files: a map file with `splits` added."""

import json
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import DTypeLike, NDArray
from pydantic import ValidationError

from rayprint.datasets.dataset import Dataset
from rayprint.datasets.scans import LABELS, Scans
from rayprint.errors import RayprintError
from rayprint.files import PathLike
from rayprint.scenes.measurement import Measurement
from rayprint.scenes.sampling import Sampling
from rayprint.simulator.storage import create_file, is_hdf5, open_file, read_radio_map, write_radio_map

ARRAYS = ("rss", "position", *LABELS)
NAME_LISTS = ("transmitters", "room_names", "device_names")
HDF5_SUFFIXES = (".h5", ".hdf5")

_UNITS = {"rss": "dBm", "position": "m", "time": "s"}
_MAPPED_FROM_BYTES = 16_000_000
_READ_ONLY_FROM_BYTES = 1_000_000_000


def save_dataset(dataset: Dataset, path: PathLike) -> None:
    """Write a dataset, simulated or measured. The file appears only when it is complete."""
    with create_file(path) as file:
        write_header(file, dataset)
        for split, scans in dataset.items():
            create_split(file, split, {name: getattr(scans, name) for name in NAME_LISTS})
            for name in ARRAYS:
                values = getattr(scans, name)
                create_array(file, split, name, values.shape, values.dtype)[...] = values


def open_dataset(path: PathLike) -> Dataset:
    """Open a dataset file. Large arrays are read from disk as they are used; changing them leaves the file alone."""
    with open_file(path) as file:
        if "splits" not in file:
            raise RayprintError(f"{path} holds a radio map but no scans. Draw them with 'rayprint generate {path}'.")
        return Dataset(
            {split: _read_split(group) for split, group in file["splits"].items()},
            read_radio_map(file) if "radio_map" in file else None,
            _read_settings(file),
            read_radio_map(file["moved"]) if "moved" in file else None,
        )


def open_map_or_dataset(path: PathLike) -> Dataset:
    """A map file gives a dataset without splits."""
    with open_file(path) as file:
        if "splits" not in file:
            return Dataset({}, read_radio_map(file))
    return open_dataset(path)


def names_hdf5(path: PathLike) -> bool:
    """Whether the file is HDF5, or by its name should be."""
    return Path(path).suffix.lower() in HDF5_SUFFIXES or is_hdf5(Path(path))


def require_room(path: PathLike, scans: int, transmitters: int) -> None:
    """Stop at once, rather than fill the disk, if so many scans cannot fit."""
    scan_bytes = 4 * transmitters + 3 * 8 + sum(np.dtype(dtype).itemsize for dtype, _ in LABELS.values())
    disk = shutil.disk_usage(Path(path).parent)
    if disk.total and scans * scan_bytes > disk.free:  # Some network file systems report no size.
        raise RayprintError(
            f"Cannot write {path}: {scans:,} scans take {scans * scan_bytes / 1e6:,.2f} MB, and the disk has "
            f"{disk.free / 1e6:,.2f} MB of space left. Make room, or draw fewer scans."
        )


def write_header(file: h5py.File, dataset: Dataset) -> None:
    """Store all but the splits."""
    file["settings"] = json.dumps(dataset.settings)
    if "seed" in dataset.settings:
        file.attrs["seed"] = dataset.settings["seed"]
    if dataset.radio_map:
        write_radio_map(file, dataset.radio_map)
    if dataset.moved_map:
        write_radio_map(file.create_group("moved"), dataset.moved_map)
    file.create_group("splits", track_order=True)


def create_split(file: h5py.File, split: str, name_lists: Mapping[str, Sequence[str]]) -> None:
    if "/" in split or split in ("", "."):
        raise RayprintError(f"A split cannot be named '{split}'. Use a name without a slash.")
    group = file["splits"].create_group(split)
    for name, names in name_lists.items():
        group.create_dataset(name, data=np.array(names, object), dtype=h5py.string_dtype())


def create_array(file: h5py.File, split: str, name: str, shape: tuple[int, ...], dtype: DTypeLike) -> h5py.Dataset:
    array = file["splits"][split].create_dataset(name, shape, dtype)
    if name in _UNITS:
        array.attrs["units"] = _UNITS[name]
    return array


def _read_settings(file: h5py.File) -> dict[str, Any]:
    settings = {**json.loads(file["settings"][()])}
    if "measurement" in settings:
        try:
            Measurement.model_validate(settings["measurement"])
            Sampling.model_validate(settings["sampling"])
        except ValidationError as error:
            raise RayprintError(
                f"{file.filename} has settings that this rayprint cannot read ({error.errors()[0]['msg']}). "
                "Copy or make it again, or upgrade rayprint."
            ) from None
    return settings


def _read_split(group: h5py.Group) -> Scans:
    names: dict[str, Any] = {name: tuple(group[name].asstr()[()]) for name in NAME_LISTS}
    arrays: dict[str, Any] = {name: _read_array(group[name]) for name in ARRAYS}
    scans = Scans(**arrays, **names)
    if flaw := scans.flaw():
        raise RayprintError(f"{group.file.filename} is damaged: {group.name}/{flaw}. Copy or make it again.")
    return scans


def _read_array(array: h5py.Dataset) -> NDArray:
    offset = array.id.get_offset()
    if array.nbytes < _MAPPED_FROM_BYTES or offset is None or array.dtype.kind not in "if":
        return array[()]
    # Linux refuses a writable copy that could not fit into memory, even if nothing is ever written.
    mode: Any = "c" if array.nbytes < _READ_ONLY_FROM_BYTES else "r"
    return np.asarray(np.memmap(array.file.filename, array.dtype, mode, offset, array.shape))
