"""Finding the table in a file's first rows: its separator, its header and where its data starts."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice, zip_longest
from typing import NamedTuple

from rayprint.errors import RayprintError
from rayprint.tables.table import UNITS, clean_text, split_unit

HEAD_ROWS = 50
MAX_COLUMNS = 20_000
_HEAD_CHARACTERS = 4000

# In order of preference, since decimal commas can also split every line evenly.
_SEPARATORS = ";\t|,"
_NUMBER = re.compile(r"[-+−]?[\d.,]*\d(?:[eE][-+]?\d+)?")


class Header(NamedTuple):
    names: list[str]
    """'' for a column without one."""
    rows: int
    """How many rows come before the data."""


def first_lines(lines: Iterable[str]) -> list[str]:
    """Enough to hold the header and some data: few lines of a wide table."""
    head: list[str] = []
    filled, lines_beyond = 0, 0
    for line in islice(lines, HEAD_ROWS):
        head.append(line)
        filled += len(line.rstrip(_SEPARATORS + "\r\n"))
        if (lines_beyond := lines_beyond + (filled > _HEAD_CHARACTERS)) > 4:
            break
    return head


def find_separator(lines: Sequence[str]) -> str:
    """The separator that gives the most rows the same number of cells."""

    def even_rows(separator: str) -> float:
        if not any(separator in line for line in lines):
            return 0
        widths = Counter(len(row) for row in csv.reader(lines, delimiter=separator, skipinitialspace=True))
        count = max((rows for width, rows in widths.items() if width > 1), default=0)
        # Titles and dates hold spaces too, so spaces must be far the better fit.
        return count / 3 - 0.4 if separator == " " else count

    best = max(_SEPARATORS + " ", key=even_rows)
    return best if any(best in line for line in lines) else ","


def find_header(source: str, head: Sequence[Sequence[str]]) -> Header:
    """The header is the row with the most distinct words: titles, group names, units and data all have fewer."""

    if not any(map(any, head)):
        raise RayprintError(f"{source} is empty. Save or export it again.")
    index = _most_varied(head)
    if _is_data(head[index]):
        raise RayprintError(f"{source} has no header in its first {HEAD_ROWS} rows. Add a row that names the columns.")
    rows = [[], *head, [], []]
    above, names, below = rows[index : index + 3]
    # Merged cells spread a header over two rows: x and y in the upper, and each transmitter under 'RSSI' in the lower.
    if not any(map(_NUMBER.fullmatch, below)) and any(b and not a for a, b in zip_longest(names[1:], below[1:])):
        index += 1
        above, names, below = rows[index : index + 3]
    if sum(map(bool, above)) > 1:
        names = [name or upper for name, upper in zip_longest(names, above[: len(names)], fillvalue="")]
    names = [clean_text(cell) for cell in names]
    while not names[-1] and not any(below[len(names) - 1 : len(names)]):
        names.pop()
    below = [cell.strip("()[] ") for cell in below]
    if any(cell.casefold() in UNITS for cell in below) and not any(map(_NUMBER.fullmatch, below)):
        for column, (name, unit) in enumerate(zip(names, below, strict=False)):
            if name and unit.casefold() in UNITS and not split_unit(name)[1]:
                names[column] = f"{name} ({unit})"
        index += 1
    check_names(source, names)
    return Header(names, index + 1)


def check_names(source: str, names: Sequence[str]) -> None:
    if len(names) > MAX_COLUMNS:
        raise RayprintError(f"{source} has {len(names):,} columns; the limit is {MAX_COLUMNS:,}. Remove some.")
    if twice := [name for name, count in Counter(names).items() if name and count > 1]:
        raise RayprintError(f"{source}: Two columns are named '{twice[0]}'. Remove or rename one.")


def _most_varied(head: Sequence[Sequence[str]]) -> int:
    """A distinct word counts 2 and a distinct number 1. A row is dropped as soon as its numbers put it behind."""
    index, most = 0, 0
    for number, row in enumerate(head):
        cells = set(row) - {""}
        lead = max(2 * len(cells) - most, 0)
        if (numbers := len(list(islice(filter(_NUMBER.fullmatch, cells), lead)))) < lead:
            index, most = number, 2 * len(cells) - numbers
    return index


def _is_data(row: Sequence[str]) -> bool:
    """Whole numbers can name columns; negative ones cannot, nor can a row of numbers with a fraction among them."""
    filled = [cell for cell in row if cell]
    numbers = [cell for cell in filled if _NUMBER.fullmatch(cell)]
    return any(cell[0] in "-−" for cell in numbers) or (numbers == filled and not all(map(str.isdigit, filled)))
