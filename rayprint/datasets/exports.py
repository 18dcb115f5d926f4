"""Splits of scans in the formats that other tools read. Each writer fills an empty folder."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from rayprint.datasets.frames import scans_frame, tidy_frame
from rayprint.datasets.scans import Scans
from rayprint.datasets.surveys.insite import write_p2m
from rayprint.datasets.surveys.names import write_names
from rayprint.datasets.surveys.npz import write_npz
from rayprint.errors import RayprintError, import_extra
from rayprint.progress import Progress
from rayprint.tables import write_csv

UJI_NOT_HEARD = 100
_READINGS_AT_A_TIME = 1_000_000


def write_scans(splits: Mapping[str, Scans], format: str, folder: Path, progress: Progress) -> None:
    """A file for each split; for p2m, a folder."""
    for name, scans in splits.items():
        WRITERS[format](scans, folder / name, progress)
        progress(f"Writing {name}", 1)
    if format == "uji":
        write_names(folder, [f"{name}.csv" for name in splits], next(iter(splits.values())))


def _blocks(scans: Scans, stem: Path, progress: Progress) -> Iterator[slice]:
    step = max(1, _READINGS_AT_A_TIME // len(scans.transmitters))
    for start in range(0, len(scans), step):
        progress(f"Writing {stem.name}", start / len(scans))
        yield slice(start, start + step)


def _write_uji(scans: Scans, stem: Path, progress: Progress) -> None:
    write_csv((_uji_frame(scans[rows]) for rows in _blocks(scans, stem, progress)), stem.with_suffix(".csv"))


def _uji_frame(scans: Scans) -> pd.DataFrame:
    """Rooms, walks and devices count from 1, as the transmitters do, and 0 means none."""
    waps = [f"WAP{number:03d}" for number in range(1, len(scans.transmitters) + 1)]
    labels = {
        "LONGITUDE": scans.position[:, 0],
        "LATITUDE": scans.position[:, 1],
        "FLOOR": scans.floor,
        "BUILDINGID": scans.building,
        "SPACEID": scans.room + 1,
        "RELATIVEPOSITION": (scans.room >= 0).astype(np.int8),
        "USERID": scans.trajectory + 1,
        "PHONEID": scans.device + 1,
        "TIMESTAMP": np.nan_to_num(scans.time),
    }
    powers = pd.DataFrame(np.nan_to_num(scans.rss, nan=UJI_NOT_HEARD), columns=waps)
    return pd.concat([powers, pd.DataFrame(labels)], axis=1)


def _write_csv(scans: Scans, stem: Path, progress: Progress) -> None:
    frame = scans_frame(scans)
    write_csv((frame.iloc[rows] for rows in _blocks(scans, stem, progress)), stem.with_suffix(".csv"))


def _write_tidy(scans: Scans, stem: Path, progress: Progress) -> None:
    frames = (tidy_frame(scans[rows], rows.start) for rows in _blocks(scans, stem, progress))
    write_csv(frames, stem.with_suffix(".csv"))


def _write_parquet(scans: Scans, stem: Path, progress: Progress) -> None:
    import_extra("pyarrow", "parquet")
    scans_frame(scans).to_parquet(stem.with_suffix(".parquet"), index=False)


def _write_npz(scans: Scans, stem: Path, progress: Progress) -> None:
    write_npz(scans, stem.with_suffix(".npz"))


def _write_p2m(scans: Scans, stem: Path, progress: Progress) -> None:
    if not scans.has_position.all():
        raise RayprintError("A .p2m file needs every scan's position, and some have none. Choose another format.")
    write_p2m(scans, stem, project=stem.name)


WRITERS: dict[str, Callable[[Scans, Path, Progress], None]] = {
    "uji": _write_uji,
    "csv": _write_csv,
    "tidy": _write_tidy,
    "parquet": _write_parquet,
    "npz": _write_npz,
    "p2m": _write_p2m,
}
