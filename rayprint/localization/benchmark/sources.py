"""The datasets that a benchmark's DATA stands for, named but not yet read."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from rayprint.datasets.dataset import Dataset
from rayprint.datasets.sources import DataSource
from rayprint.errors import RayprintError
from rayprint.tables import read_table

Data = DataSource | Iterable[DataSource] | Mapping[str, DataSource]
"""A dataset, a survey or a corpus folder; or several, in a list or by name."""

_INDEX = "index.csv"


class Sources(NamedTuple):
    title: str
    by_name: dict[str, DataSource]
    left_out: dict[str, str]
    """Buildings of a corpus that have no dataset, with the reason."""


def find_sources(data: Data) -> Sources:
    if isinstance(data, Mapping) and not isinstance(data, Dataset):
        given = [(str(name), source) for name, source in data.items()]
    else:
        given = [(_name(source), source) for source in (data if isinstance(data, list | tuple | Iterator) else [data])]
    found, left_out = [], {}
    for name, source in given:
        if (index := _corpus_index(source)) is None:
            found.append((name, source))
            continue
        table, prefix = read_table(index, text_columns=("building", "status", "dataset")), f"{name}/" * (len(given) > 1)
        for building, status, dataset in zip(*map(table.text, ("building", "status", "dataset")), strict=True):
            if status == "done":
                found.append((prefix + building, index.parent / dataset))
            else:
                left_out[prefix + building] = f"The corpus lists it as {status}."
        if not found:
            raise RayprintError(f"{index} lists no finished building. Run 'rayprint corpus' again to make them.")
    if not found:
        raise RayprintError("The list of data is empty. Give a dataset, a survey or a corpus folder.")
    by_name, seen = {}, Counter[str]()
    for name, source in found:
        seen[name] += 1
        if seen[name] == 1 or not isinstance(source, str | os.PathLike):
            by_name[name if seen[name] == 1 else f"{name} ({seen[name]})"] = source
    name, source = given[0]
    title = Path(name).resolve().name if name == str(source) else name
    return Sources(title if len(given) == 1 else f"{len(by_name):,} datasets", by_name, left_out)


def _name(source: DataSource) -> str:
    if isinstance(source, str | os.PathLike):
        if not Path(source).exists():
            raise RayprintError(f"There is no file {source}. Give a dataset from 'rayprint generate', or a survey.")
        return str(source)
    return source.scene.name if isinstance(source, Dataset) and source.scene else "survey"


def _corpus_index(source: DataSource) -> Path | None:
    if not isinstance(source, str | os.PathLike):
        return None
    index = Path(source) if Path(source).name == _INDEX else Path(source) / _INDEX
    return index if index.is_file() and {"building", "status", "dataset"} <= {*read_table(index).names} else None
