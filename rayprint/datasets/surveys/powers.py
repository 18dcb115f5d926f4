"""Which columns of a survey table hold received powers, and their values."""

import logging
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rayprint.datasets.surveys import columns
from rayprint.errors import suggest
from rayprint.tables import Table, split_unit

MAX_READINGS = 1_000_000_000
"""Scans times transmitters."""

_log = logging.getLogger(__name__)


def transmitter_columns(table: Table, wanted: Sequence[str] | None) -> list[str]:
    """The columns of a wide table that hold powers."""
    if wanted is not None:
        by_name = {columns.transmitter_name(column): column for column in table.names}
        if unknown := [name for name in wanted if name not in by_name]:
            raise table.error(f"There is no column '{unknown[0]}'. {suggest(unknown[0], by_name)}")
        return [by_name[name] for name in wanted]
    verdicts = {column: columns.named_as_transmitter(column) for column in table.names}
    named_otherwise = [column for column, verdict in verdicts.items() if verdict is False]
    undecided = [column for column, verdict in verdicts.items() if verdict is None]
    verdicts |= {column: _holds_powers(table, column) for column in undecided}
    # A column that was never heard, or is very strong, goes with those whose names differ from it only in a number.
    families = {re.sub(r"\d+", "#", column) for column, verdict in verdicts.items() if verdict}
    for column in undecided:
        if re.sub(r"\d+", "#", column) in families:
            verdicts[column] = True
        elif verdicts[column] is None:
            remedy = f"If it is a transmitter, name it '{columns.MARKER}{column}'; if not, remove it."
            raise table.error(f"These values are negative, but too strong for received powers. {remedy}", column=column)
    found = [column for column, verdict in verdicts.items() if verdict]
    _check_left_out(table, named_otherwise, found)
    if not found:
        raise table.error(
            f"No column holds received powers. The columns are {', '.join(map(repr, table.names[:12]))}. Give a column "
            "of dBm (such as -67) for each transmitter, or the columns 'transmitter' and 'rssi' with a row per reading."
        )
    if len(found) == 1 and columns.is_bare_reading(found[0]):
        _check_one_transmitter(table, found[0], [name for name in undecided if name not in found])
    if twice := [name for name, count in Counter(map(columns.transmitter_name, found)).items() if count > 1]:
        raise table.error(f"Two columns are the transmitter '{twice[0]}'. Remove or rename one.")
    return found


def has_powers(table: Table) -> bool:
    """Whether any column could hold received powers."""
    return any(columns.named_as_transmitter(name) is not False and _holds_powers(table, name) for name in table.names)


def _check_one_transmitter(table: Table, reading: str, unknown: list[str]) -> None:
    """A lone 'rssi' beside a column that takes turns, such as 'minor', is a row per reading under an unknown name."""
    for column in filter(None, (table.find(*columns.ALIASES["device"]), *unknown)):
        if 1 < len(table.labels(column)[1]) < len(table):
            raise table.error(
                f"If this column says whose reading each row holds, name it 'transmitter'. "
                f"If all are of one transmitter, rename '{reading}' to '{columns.MARKER}NAME'.",
                column=column,
            )


def _check_left_out(table: Table, by_name: list[str], found: list[str]) -> None:
    """A column whose name speaks of another quantity may still be a transmitter's, as in the X-ray room."""
    noted = []
    for column in by_name:
        if columns.is_reserved(column) or not _holds_powers(table, column):
            continue
        owner = columns.owner_words(column)
        if all(map(str.isdigit, owner)):
            noted.append(column)
        elif owner not in map(columns.owner_words, found):
            remedy = f"If it is a transmitter, name it '{columns.MARKER}{column}'; if not, remove it."
            raise table.error(f"These values look like received powers, but the name does not. {remedy}", column=column)
    if noted:
        _log.warning(
            "%s: Left out %s, named like other quantities. To read one as a transmitter, name it '%s%s'.",
            *(table.source, ", ".join(map(repr, noted[:10])), columns.MARKER, noted[0]),
        )


def _holds_powers(table: Table, column: str) -> bool | None:
    values, wrong = table.parse_numbers(column)
    values = values[~np.isnan(values)]
    if not len(values) or len(wrong) > 3 * len(values):
        # Text, unless it is powers in a notation that must be reported: (67), 67- or -67 dB.
        cells = table.text(column)[wrong[:20]] if len(wrong) else ()
        return any(re.fullmatch(r"\(\d\d[\d.,]*\)|\d\d[\d.,]*-|[-–]\s?\d\d[\d.,]* ?(?i:dbm?)?", cell) for cell in cells)
    return bool(len(values) > 1 and (values == 100).all()) or columns.looks_like_powers(values)


def read_powers(table: Table, names: Sequence[str], not_heard: float | None, *, exported: bool) -> NDArray[np.float32]:
    """(rows, columns) in dBm, NaN where not heard. Nothing is guessed about a table that rayprint `exported`."""
    for name in () if exported else names:
        if (unit := split_unit(name)[1]) in ("mw", "%") and not name.startswith(columns.MARKER):
            raise table.error(f"Powers must be in dBm, not '{unit}'. Convert the column.", column=name)
    numbers = [
        cells if (cells := table.columns[name]).dtype.kind in "iuf" else table.numbers(name, allow_infinite=True)
        for name in names
    ]
    with np.errstate(over="ignore"):
        rss = np.array(numbers, np.float32).T.copy()
    rss[columns.is_code(rss)] = np.nan
    if not_heard is None and not exported:
        not_heard = columns.guess_fill_value(rss)
    if not_heard is not None:
        rss[rss == np.float32(not_heard)] = np.nan
    # With no negative value at all, these are percentages or powers without their sign.
    wrong = rss > (columns.STRONGEST_DBM if exported or (rss < 0).any() else 0)
    if wrong.any():
        row, column = np.argwhere(wrong)[0]
        remedy = "Give dBm, such as -67, and leave the cell empty where the transmitter was not heard."
        raise table.error(f"{rss[row, column]:g} is not a received power. {remedy}", row=row, column=names[column])
    return rss
