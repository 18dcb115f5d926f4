"""`read_survey`: one way in for every kind of survey file."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from rayprint.datasets.scans import Scans
from rayprint.datasets.surveys.columns import (
    ALIASES,
    MARKER,
    TEXT_COLUMNS,
    TIDY_COLUMNS,
    looks_like_powers,
    slot_columns,
    transmitter_name,
)
from rayprint.datasets.surveys.insite import power_files, read_p2m
from rayprint.datasets.surveys.labels import read_labels
from rayprint.datasets.surveys.long_tables import gather_scans
from rayprint.datasets.surveys.names import Names, read_names
from rayprint.datasets.surveys.npz import read_npz
from rayprint.datasets.surveys.powers import has_powers, read_powers, transmitter_columns
from rayprint.datasets.surveys.walks import as_walks, detect_walks, in_walk_order
from rayprint.errors import RayprintError, suggest
from rayprint.files import PathLike
from rayprint.tables import Table, read_table

SurveySource: TypeAlias = PathLike | Sequence[PathLike] | pd.DataFrame

_UJI_NUMBERS = {"SPACEID": "room", "PHONEID": "device", "USERID": "trajectory"}


def read_survey(
    source: SurveySource,
    *,
    transmitters: Sequence[str] | None = None,
    not_heard: float | None = None,
    walks: bool | None = None,
) -> Scans:
    """Read measured scans: a table with a column per transmitter, or with a row per reading.

    Args:
        source: A CSV (also compressed), Excel, Parquet or NPZ file, a data frame, or Wireless InSite power files:
            one, several or a folder. Positions are optional.
        transmitters: Read these and no others. By default they are found by their names and values.
        not_heard: The value that stands for not heard, where it is not one that is recognised.
        walks: True takes the rows as a walk, and False as separate scans. By default a `trajectory` column decides,
            or else the times and positions.
    """
    paths = [] if isinstance(source, pd.DataFrame) else _paths(source)
    if paths and all(path.suffix.lower() == ".p2m" for path in paths):
        scans = read_p2m(paths)
    elif len(paths) > 1:
        raise RayprintError(f"Only .p2m files can be read together. Read {paths[0]} and the others one at a time.")
    elif paths and paths[0].suffix.lower() == ".npz":
        scans = read_npz(paths[0])
    else:
        table = read_table(paths[0] if paths else source, text_columns=TEXT_COLUMNS, suits=has_powers)
        exported = read_names(paths[0]) if paths and _UJI_NUMBERS.keys() <= set(table.names) else None
        scans = _read_scans(table, transmitters, not_heard, exported)
    if transmitters is not None:
        if unknown := [name for name in transmitters if name not in scans.transmitters]:
            raise RayprintError(
                f"The survey has no transmitter '{unknown[0]}'. {suggest(unknown[0], scans.transmitters)}"
            )
        scans = scans.with_transmitters(transmitters)
    if walks is False:
        return replace(scans, trajectory=np.full(len(scans), -1, np.int32))
    if walks and (scans.trajectory < 0).all():
        return replace(scans, trajectory=as_walks(scans))
    return in_walk_order(scans)


def _paths(source: PathLike | Sequence[PathLike]) -> list[Path]:
    paths = [Path(source)] if isinstance(source, str | os.PathLike) else [Path(path) for path in source]
    if not paths:
        raise RayprintError("The list of survey files is empty. Name at least one.")
    if len(paths) > 1 or not paths[0].is_dir():
        return paths
    if not (files := power_files(paths[0])):
        raise RayprintError(f"{paths[0]} is a folder without Wireless InSite power files. Name a survey file in it.")
    return files


def _read_scans(table: Table, wanted: Sequence[str] | None, not_heard: float | None, exported: Names | None) -> Scans:
    rows: Any = slice(None)
    for column in slot_columns(table.names):
        if len(table.labels(column)[1]) > 1:
            remedy = "Give each reading a row of its own, under 'transmitter' and 'rssi'."
            raise table.error(f"This names another transmitter from row to row. {remedy}", column=column)
    if long_columns := _long_columns(table):
        labels = read_labels(table, long_columns)
        readings = read_powers(table, long_columns[1:], not_heard, exported=table.names == TIDY_COLUMNS)[:, 0]
        rss, names, rows = gather_scans(table, labels, long_columns[0], readings)
    else:
        columns = transmitter_columns(table, None if exported else wanted)
        labels = read_labels(table, columns, in_metres=exported is not None)
        marked = all(column.startswith(MARKER) for column in columns)
        rss = read_powers(table, columns, not_heard, exported=marked or exported is not None)
        names = [transmitter_name(column) for column in columns]
    values: dict[str, Any] = {name: column[rows] for name, column in labels.values.items()}
    scans = Scans.of(rss, names, np.ascontiguousarray(labels.position[rows]), **labels.names, **values)
    if exported:
        return _with_exported_names(scans, table, exported)
    return scans if "trajectory" in values else replace(scans, trajectory=detect_walks(scans))


def _long_columns(table: Table) -> tuple[str, str] | None:
    """The columns that name the transmitter and give its power, if the table has a row per reading."""
    transmitter = table.find(*ALIASES["transmitter"])
    if not transmitter or not (reading := table.find(*ALIASES["reading"])):
        return None
    # Android calls the power 'level', and builders the floor.
    if reading == table.find("level") and not looks_like_powers(table.parse_numbers(reading)[0][:1000]):
        return None
    return transmitter, reading


def _with_exported_names(scans: Scans, table: Table, exported: Names) -> Scans:
    """Undo the numbering of a UJIIndoorLoc-style export, in which 0 means none."""
    names = {f"WAP{number:03d}": name for number, name in enumerate(exported.transmitters, 1)}
    counts = {"room": len(exported.rooms), "device": len(exported.devices), "trajectory": 2**31 - 1}
    numbers: dict[str, Any] = {}
    for column, role in _UJI_NUMBERS.items():
        values = table.numbers(column)
        if not ((values >= 0) & (values <= counts[role])).all() or len(values) != len(scans):
            raise table.error("This does not match names.json. Export again, or remove that file.", column=column)
        numbers[role] = (values - 1).astype(getattr(scans, role).dtype)
    return replace(
        scans,
        transmitters=tuple(names.get(name, name) for name in scans.transmitters),
        room_names=tuple(exported.rooms),
        device_names=tuple(exported.devices),
        **numbers,
    )
