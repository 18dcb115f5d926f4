"""The folder of an export: what a new export may replace there, and what it must not."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rayprint.datasets.image_folders import INDEX_NAME
from rayprint.datasets.surveys.names import FILE_NAME as NAMES_FILE
from rayprint.errors import RayprintError
from rayprint.files import atomic_files, refuse_overwrite

_EXPORTED_FILE = re.compile(r"\d+\.png|\d+-[\w-]+\.ply|\w+\.power\.t\d+_01\.r002\.p2m|\.DS_Store|Thumbs\.db")


@contextmanager
def export_folder(output: Path, source: object, written: list[Path], *, stale: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Yield an empty folder whose entries move into `output`, and are listed in `written`, once all are complete."""
    with atomic_files(output, main=("train", "scans", "scene"), stale=stale) as new:
        yield new
        written += [output / entry.name for entry in sorted(new.iterdir())]
        for target in written:
            _check_replaceable(target, source)
        _check_no_split_is_left(written)


def _check_no_split_is_left(written: list[Path]) -> None:
    """An earlier export's split would pass for part of this dataset."""
    for train in (path for path in written if path.stem == "train"):
        for other in map(train.with_stem, ("validation", "test")):
            if other.exists() and other not in written:
                raise RayprintError(f"{other} is not part of this dataset. Remove it, or choose another folder.")


def _check_replaceable(target: Path, source: object) -> None:
    """An earlier export's folder is replaced whole, so that no old image stays among the new. Others are never."""
    refuse_overwrite(target, source)
    if not target.is_dir():
        return
    if isinstance(source, str | os.PathLike) and Path(source).resolve().is_relative_to(target.resolve()):
        raise RayprintError(f"{target} holds the input. Choose another output folder.")
    files = {path.name for path in target.rglob("*") if not path.is_dir()}
    marks = files & {INDEX_NAME, NAMES_FILE}
    marked = marks or (target.name == "meshes" and target.with_name("scene.xml").exists())
    if files and not (marked and all(map(_EXPORTED_FILE.fullmatch, files - marks))):
        raise RayprintError(f"{target} holds files that are not from an export. Move it, or choose another folder.")
