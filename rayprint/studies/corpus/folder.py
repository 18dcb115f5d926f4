"""A corpus on disk. One process writes it, and each file appears only when it is whole."""

import json
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import filelock
import h5py
import pandas as pd

from rayprint.datasets.dataset import Dataset
from rayprint.datasets.storage import save_dataset
from rayprint.errors import RayprintError
from rayprint.files import PathLike, atomic_path, write_text
from rayprint.scenes.plan import storey_plans
from rayprint.simulator.storage import open_file
from rayprint.studies.corpus.jobs import Job, Settings
from rayprint.tables import write_csv

Row = dict[str, Any]

INDEX_NAME = "index.csv"
_COUNTS = ("seed", "storeys", "floor_area_m2", "rooms", "transmitters", "scans")
_COLUMNS = ("building", "status", "dataset", *_COUNTS, "error")


class Parcel(NamedTuple):
    """A finished building on its way from a worker."""

    row: Row
    dataset_file: bytes


def pack_dataset(dataset: Dataset, job: Job) -> Parcel:
    """The file carries its job's fingerprint and its row of the index, so a resumed run needs no other record."""
    scene = dataset.scene
    assert scene
    row = {
        "building": job.name,
        "status": "done",
        "dataset": _dataset_path(job.name),
        "seed": job.seed,
        "storeys": len(scene.storeys),
        "floor_area_m2": round(sum(plan.floor.area for plan in storey_plans(scene))),
        "rooms": len(scene.room_names),
        "transmitters": len(scene.transmitters),
        "scans": sum(map(len, dataset.values())),
    }
    with tempfile.TemporaryDirectory() as scratch:
        save_dataset(dataset, path := Path(scratch, "dataset.h5"))
        with h5py.File(path, "r+") as file:
            file.attrs.update(corpus_fingerprint=job.fingerprint, corpus_row=json.dumps(row))
        return Parcel(row, path.read_bytes())


def _dataset_path(name: str) -> str:
    return f"datasets/{name}.h5"


class CorpusFolder(NamedTuple):
    path: Path

    def holds(self, name: str) -> bool:
        return (self.path / _dataset_path(name)).is_file()

    def finished_row(self, job: Job) -> Row | None:
        """The row of the stored dataset, if it is sound and was made by this very job."""
        try:
            with open_file(self.path / _dataset_path(job.name)) as file:
                same = file.attrs["corpus_fingerprint"] == job.fingerprint
                return json.loads(file.attrs["corpus_row"]) if same else None
        except RayprintError:
            return None

    def store(self, name: str, dataset_file: bytes) -> None:
        with atomic_path(self.path / _dataset_path(name)) as partial:
            partial.write_bytes(dataset_file)

    def write_index(self, rows: Iterable[Row]) -> pd.DataFrame:
        index = pd.DataFrame(rows, columns=_COLUMNS, dtype=object).astype(dict.fromkeys(_COUNTS, "Int64"))
        index = index.fillna({"dataset": "", "error": ""})
        write_csv(index, self.path / INDEX_NAME)
        return index


@contextmanager
def claim_folder(path: PathLike, settings: Settings) -> Iterator[CorpusFolder]:
    """Lock a folder that is new, or that holds a corpus with these settings."""
    path = Path(path)
    if path.exists() and not path.is_dir():
        raise RayprintError(f"{path} is a file. Give the name of a folder for the corpus.")
    path.mkdir(parents=True, exist_ok=True)
    try:
        # The system releases this lock when its process ends, however that happens.
        lock = filelock.FileLock(path / ".lock").acquire(timeout=0)
    except filelock.Timeout:
        raise RayprintError(f"Another run is writing into {path}. Wait for it, or choose another folder.") from None
    with lock:
        _record_settings(path, settings)
        # Under the lock these have no writer, even if they came from another machine.
        for left_by_a_kill in [*path.glob("datasets/.*.partial"), *path.glob(f".{INDEX_NAME}.*.partial")]:
            left_by_a_kill.unlink()
        yield CorpusFolder(path)


def _record_settings(path: Path, settings: Settings) -> None:
    record = path / "corpus.json"
    wanted = settings.model_dump(mode="json")
    wanted |= wanted.pop("building")
    has_datasets = any(path.glob(_dataset_path("*")))
    if not record.exists() and (has_datasets or (path / INDEX_NAME).exists()):
        raise RayprintError(f"{path} holds an {INDEX_NAME} or datasets that are not a corpus's. Choose another folder.")
    if not has_datasets:
        write_text(record, json.dumps(wanted, indent=1) + "\n")
        return
    try:
        earlier = dict(json.loads(record.read_bytes()))
    except (ValueError, TypeError):
        raise RayprintError(f"{record} is damaged. Restore it, or choose another folder.") from None
    changes = [
        f"{key} differs"
        if isinstance(before, dict) or isinstance(now, dict)
        else f"{key} was {before}, and is now {now}"
        for key, now in wanted.items()
        if (before := earlier.get(key)) != now
    ]
    if changes:
        raise RayprintError(
            f"{path} holds a corpus made with other settings: {'; '.join(changes)}. "
            f"Resume it with those in {record.name}, or choose another folder."
        )
