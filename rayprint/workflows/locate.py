"""Apply a trained method to new scans."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rayprint.datasets.scans import Scans
from rayprint.datasets.sources import DataSource, load_scans
from rayprint.files import PathLike, blaming, check_output
from rayprint.localization.base import Estimates, Localizer, load_localizer
from rayprint.tables import write_csv


def locate(
    model: Localizer | PathLike,
    scans: DataSource,
    output: PathLike | None = None,
    *,
    split: str | None = None,
    trust: Sequence[str] = (),
) -> pd.DataFrame:
    """Place each scan, and write the table to `output` as CSV if that is given.

    Args:
        scans: A survey, which needs no positions, or a dataset.
        split: Which of a dataset's splits; by default "test".
        trust: Modules of one's own that the model file may import.

    Returns:
        A row per scan: `scan` (from 1), `x`, `y`, `floor`, `building`, `room`, and `heard`, the number of the model's
        transmitters that the scan hears. Where the method had no reading to go by, the answer is left empty.
        `device`, `trajectory`, `time`, `spread_m` (the root-mean-square error that the method expects) and `error_m`
        are there when they are known.
    """
    check_output(output, model, scans, suffixes=(".csv",))
    localizer = model if isinstance(model, Localizer) else load_localizer(model, trust=trust)
    asked = load_scans(scans, split)
    with blaming(scans):
        table = _table(localizer, asked, localizer.locate(asked))
    if output is not None:
        write_csv(table, output)
    return table


def _table(localizer: Localizer, scans: Scans, estimates: Estimates) -> pd.DataFrame:
    heard = np.count_nonzero(~np.isnan(scans.with_transmitters(localizer.transmitters_).rss), axis=1)
    heard_before = np.concatenate([[0], heard.cumsum()])
    has_readings = heard_before[1:] > heard_before[scans.history(localizer.history or 10)[:, 0]]
    spread_m = np.nan if estimates.covariance is None else np.sqrt(np.trace(estimates.covariance, axis1=1, axis2=2))
    answers = pd.DataFrame(
        {
            "x": estimates.position[:, 0].round(3),
            "y": estimates.position[:, 1].round(3),
            "floor": pd.array(estimates.floor, "Int16"),
            "building": pd.array(estimates.building, "Int16"),
            "room": _names(estimates.room, estimates.room_names),
            "spread_m": np.round(spread_m, 3),
            "error_m": np.hypot(*(estimates.position - scans.position[:, :2]).T).round(3),
        }
    ).where(pd.Series(has_readings), axis=0)
    walk = pd.Series(scans.trajectory, dtype="Int32").where(scans.trajectory >= 0)
    device = _names(scans.device, scans.device_names)
    asked = pd.DataFrame({"scan": np.arange(len(scans)) + 1, "device": device, "trajectory": walk, "time": scans.time})
    table = pd.concat([asked, answers], axis=1).assign(heard=heard)
    unknown = [name for name in ("device", "trajectory", "time", "spread_m", "error_m") if table[name].isna().all()]
    return table.drop(columns=unknown)


def _names(numbers: NDArray[np.integer], names: tuple[str, ...]) -> NDArray[np.object_]:
    return np.array([*names, None])[numbers.clip(max=len(names))]
