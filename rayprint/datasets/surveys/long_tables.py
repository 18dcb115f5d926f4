"""A table with a row per reading, gathered into scans."""

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rayprint.datasets.grouping import group_numbers
from rayprint.datasets.surveys import columns
from rayprint.datasets.surveys.labels import Labels
from rayprint.datasets.surveys.powers import MAX_READINGS
from rayprint.tables import Table, split_unit

_PACKET_WINDOW_S = 1.0
_PARTS_OF_A_NAME = {
    "ssid": ("channel", "frequency", "freq"),
    "pci": ("arfcn", "nr arfcn", "earfcn", "band", "frequency", "freq", "ssb index", "beam", "beam index"),
}


def gather_scans(
    table: Table, labels: Labels, transmitter_column: str, rss: NDArray[np.float32]
) -> tuple[NDArray[np.float32], list[str], NDArray[np.intp]]:
    """From a row per reading: the (scans, transmitters) powers, the transmitters, and each scan's first row."""
    transmitter, names = _transmitters(table, transmitter_column)
    if len(unnamed := np.flatnonzero((transmitter < 0) & ~np.isnan(rss))) or not names:
        row = unnamed[0] if len(unnamed) else 0
        raise table.error("This reading has no transmitter. Name it.", row=row, column=transmitter_column)
    transmitter = transmitter.clip(0)
    scan = _scan_numbers(table, labels, transmitter)
    first_rows = np.flatnonzero(np.diff(np.maximum.accumulate(scan), prepend=-1))
    if len(first_rows) * len(names) > MAX_READINGS:
        raise table.error(
            f"{len(first_rows):,} scans of {len(names):,} transmitters are over the limit of {MAX_READINGS:,} values. "
            "Remove the transmitters that are rarely heard."
        )
    heard = ~np.isnan(rss)
    cells, values = (scan * len(names) + transmitter)[heard], rss[heard]
    powers = np.full((len(first_rows), len(names)), np.nan, np.float32)
    powers.ravel()[cells] = values
    if (powers.ravel()[cells] != values).any():
        means = pd.Series(values).groupby(cells).mean()
        powers.ravel()[means.index] = means
    return powers, names, first_rows


def _transmitters(table: Table, column: str) -> tuple[NDArray[np.intp], list[str]]:
    """As `Table.labels`, with one name for each MAC address, however the phones spelt it."""
    numbers, names = table.labels(column)
    keys = [re.sub("[:-]", "", name).lower() if columns.MAC_ADDRESS.fullmatch(name) else name for name in names]
    merged = pd.factorize(np.array(keys, object))[0]
    numbers, names = np.append(merged, -1)[numbers], [names[n] for n in np.unique(merged, return_index=True)[1]]
    # Many access points share a network's name, and the cells of several bands, or a cell's beams, share a PCI.
    for other in filter(None, map(table.find, _PARTS_OF_A_NAME.get(split_unit(column)[0], ()))):
        part = table.labels(other)[0]
        known = (numbers >= 0) & (part >= 0)
        if len(np.unique(numbers[known] * len(table) + part[known])) > len(np.unique(numbers[known])):
            remedy = "Add a column 'transmitter' that joins the two, or keep the rows of one."
            raise table.error(
                f"One name here stands for several signals, which differ in '{other}'. {remedy}", column=column
            )
    return numbers, names


def _scan_numbers(table: Table, labels: Labels, transmitter: NDArray[np.intp]) -> NDArray[np.intp]:
    """The scan of each reading, numbered in order of appearance."""
    who = [
        labels.values[name] for name in ("building", "floor", "room", "device", "trajectory") if name in labels.values
    ]
    where = [*labels.position.T, *_identifiers(table, "point")]
    numbered, time = _identifiers(table, "scan"), labels.values.get("time")
    _check_filled_down(table, labels, numbered[0] if numbered else time)
    if numbered:
        return group_numbers([*who, *numbered, *where])
    group = group_numbers([*who, *where] if time is None else [*who, *where, time])
    if time is not None and transmitter.any() and group.max() + 1 > 0.9 * len(group) and np.isnan(time).mean() < 0.5:
        # A log of packets, each with its own time. One that lost it goes with the packet before.
        elapsed_s = pd.Series(time - np.nanmin(time)).ffill().fillna(0).to_numpy()
        return group_numbers([*who, elapsed_s // _PACKET_WINDOW_S, *([] if _moves(where) else where)])
    return _split_repeats(group, transmitter)


def _check_filled_down(table: Table, labels: Labels, scan: NDArray[Any] | None) -> None:
    """In a spreadsheet, people give a scan's position on its first row alone, or merge the cells."""
    blank = np.isnan(labels.position[:, 0])
    if blank.all():
        return
    if scan is not None and blank.any():
        blank &= pd.isna(scan) | (scan == -1) | np.isin(scan, scan[~blank])
    if blank.any():
        raise table.error("This reading has no position. Repeat its scan's position on every row.", row=blank.argmax())


def _moves(where: list[NDArray[Any]]) -> bool:
    return bool(np.mean(np.diff(group_numbers(where)) != 0) > 0.5)


def _identifiers(table: Table, role: str) -> list[NDArray[Any]]:
    if not (column := table.find(*columns.ALIASES[role])):
        return []
    cells = table.columns[column]
    return [np.asarray(cells) if cells.dtype.kind in "iuf" else table.labels(column)[0]]


def _split_repeats(group: NDArray[np.intp], transmitter: NDArray[np.intp]) -> NDArray[np.intp]:
    """Where one place has several readings of a transmitter and nothing tells them apart, each is another scan."""
    link = pd.Series(group * (transmitter.max() + 1) + transmitter)
    if link.is_unique:
        return group
    if np.mean(np.diff(link) == 0) > 0.5:
        # Listed transmitter by transmitter: the nth readings belong together.
        return group_numbers([group, link.groupby(link).cumcount().to_numpy()])
    # Listed scan by scan: a scan ends where one of its transmitters comes again.
    comes_again = pd.Series(np.arange(len(link))).groupby(link).shift(-1, fill_value=len(link)).to_numpy()
    scan_end = np.minimum.accumulate(comes_again[::-1])[::-1]
    starts = np.diff(group, prepend=-1) != 0
    run_starts = np.append(np.flatnonzero(starts), len(link))
    scan_end = np.minimum(scan_end, run_starts[np.cumsum(starts)])
    row = 0
    while row < len(link):
        starts[row], row = True, scan_end[row]
    return np.cumsum(starts) - 1
