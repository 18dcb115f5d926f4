"""A table whose columns are found by meaning, and whose mistakes are reported by place."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rayprint.errors import RayprintError

Cells: TypeAlias = NDArray[Any] | pd.api.extensions.ExtensionArray
"""Numbers are always a NumPy array."""
NO_VALUE = ("", "-", "--", "–", "NA", "N/A", "n/a", "na", "#N/A", "NaN", "nan", "NAN", "null", "NULL", "None")
FORMULA_START = r"'*[=+\-@\t\r]"
"""What makes a spreadsheet run a cell. Such text is written after an apostrophe, which reading removes."""

_METRIC = {("", ""): 1.0, ("k", "kilo"): 1000.0, ("c", "centi"): 0.01, ("m", "milli"): 0.001}
METRES_PER_UNIT = {
    "": 1.0,
    **{f"{short}m": metres for (short, _), metres in _METRIC.items()},
    **{f"{long}met{end}": metres for (_, long), metres in _METRIC.items() for end in ("re", "res", "er", "ers")},
    **dict.fromkeys(("ft", "foot", "feet"), 0.3048),
    **dict.fromkeys(("in", "inch", "inches"), 0.0254),
    **dict.fromkeys(("yd", "yard", "yards"), 0.9144),
}
SECONDS_PER_UNIT = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "us": 1e-6, "μs": 1e-6, "ns": 1e-9}
UNITS = {
    *METRES_PER_UNIT,
    *SECONDS_PER_UNIT,
    "db",
    "dbm",
    "mw",
    "ghz",
    "mhz",
    "hz",
    "deg",
    "°",
    "px",
    "pixels",
    "%",
} - {""}

_NAME_AND_UNIT = re.compile(r"(.+?)[\s_(\[/]+([^\s_(\[/)\]]+)[)\]]?")
_COMMA_NUMBER = re.compile(r"[-+−]?\d*,\d+(?:[eE][-+]?\d+)?")
_POINT_NUMBER = re.compile(r"[-+−]?\d*\.\d+(?:[eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}")


@lru_cache(maxsize=50_000)
def split_unit(name: str) -> tuple[str, str]:
    """A column's name without case, spaces or punctuation, and its unit: 'Pos X (mm)' gives ('posx', 'mm')."""
    name, unit = unicodedata.normalize("NFKC", name).casefold(), ""
    if len(name) < 200 and (match := _NAME_AND_UNIT.fullmatch(name)) and match[2] in UNITS:
        name, unit = match.groups()
    return re.sub(r"[\W_]+", "", name), unit


def axis_names(letter: str) -> tuple[str, ...]:
    """What people call a coordinate's column."""
    forms = ("{}", "pos {}", "{} pos", "position {}", "{} position", "{} coord", "coord {}", "{} coordinate", "loc {}")
    return tuple(form.format(letter) for form in (*forms, "location {}"))


def with_ids(*names: str) -> tuple[str, ...]:
    """What people call a column that tells such things apart."""
    return tuple(name + suffix for name in names for suffix in ("", " id", " name", " number", " no"))


def clean_text(cell: object) -> str:
    """A cell as its writer meant it, whatever type a parser gave it."""
    if not isinstance(cell, str):
        return "" if pd.isna(cell) else str(cell).removesuffix(".0")
    text = unicodedata.normalize("NFC", cell.strip())
    return text[1:] if re.match(f"'{FORMULA_START}", text) else text


def has_decimal_commas(cells: Iterable[str], separator: str) -> bool:
    """Whether the cells leave no doubt. 1,234 alone does, unless semicolons separate the columns."""
    cells = list(cells)
    numbers = [cell for cell in cells if "," in cell and _COMMA_NUMBER.fullmatch(cell)]
    if not numbers or any(map(_POINT_NUMBER.fullmatch, cells)):
        return False
    return separator == ";" or not all(map(_THOUSANDS.fullmatch, numbers))


def named_columns(frame: pd.DataFrame, names: Sequence[str]) -> dict[str, Cells]:
    """Those that have a name, as arrays, since each look into a frame costs as much as parsing a thousand cells."""
    return {name: _cells(column) for name, (_, column) in zip(names, frame.items(), strict=True) if name}


def _cells(column: pd.Series) -> Cells:
    cells = column.values
    if cells.dtype.kind in "iuf":
        return cells if isinstance(cells, np.ndarray) else column.to_numpy(np.float64, na_value=np.nan)
    return column.array


@dataclass(frozen=True, eq=False)
class Table:
    """The data rows of a file. Rows count from 0 in every method; messages give the file's own line numbers."""

    source: str
    columns: dict[str, Cells]
    lines: NDArray[np.intp]
    """Each row's number in the file."""
    separator: str = ""
    """Empty where the source is not text."""
    decimal: str = "."

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def names(self) -> list[str]:
        return list(self.columns)

    def find(self, *aliases: str) -> str | None:
        """The column with the first of these names that the table has, ignoring case, spacing and punctuation.

        'x' also finds 'X (mm)'. 'frequency_ghz' finds 'Frequency' and 'Frequency (GHz)', but not 'Frequency (MHz)'.
        """
        for key, unit in map(split_unit, aliases):
            found = [name for name in self._names_by_key.get(key, ()) if not unit or split_unit(name)[1] in ("", unit)]
            if len(found) > 1:
                raise self.error(f"The columns '{found[0]}' and '{found[1]}' mean the same. Remove or rename one.")
            if found:
                return found[0]
        return None

    def labels(self, column: str) -> tuple[NDArray[np.intp], list[str]]:
        """Each row's index in the column's distinct texts, -1 if empty; and those texts, as they first appear."""
        codes, cells = pd.factorize(self.columns[column])
        texts = [clean_text(cell) for cell in cells.tolist()]
        # pandas writes a column of whole numbers this way once it has a gap.
        if all(re.fullmatch(r"\d+\.0", text) for text in texts):
            texts = [text.removesuffix(".0") for text in texts]
        merged, distinct = pd.factorize(np.array([*(text or None for text in texts), None], object))
        return merged[codes], list(distinct)

    def text(self, column: str) -> NDArray[np.object_]:
        """The column as strings; '' where a cell is empty."""
        codes, texts = self.labels(column)
        return np.array([*texts, ""], object)[codes]

    def parse_numbers(self, column: str) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
        """The column's numbers, NaN where there is none; and the rows that hold something else."""
        cells = self.columns[column]
        if cells.dtype.kind in "iuf":
            return np.asarray(cells, np.float64), np.empty(0, np.intp)
        codes, texts = self.labels(column)
        texts = [unicodedata.normalize("NFKC", text).replace("−", "-") for text in texts]
        texts = [text.removesuffix("dBm").rstrip() for text in texts]
        if self.decimal == "," or has_decimal_commas(texts, self.separator):
            texts = [text.replace(".", "?").replace(",", ".") for text in texts]
        written = pd.Series([*texts, ""], dtype=object)
        values = pd.to_numeric(written, errors="coerce").to_numpy(np.float64)
        return values[codes], np.flatnonzero((np.isnan(values) & ~written.isin(NO_VALUE).to_numpy())[codes])

    def numbers(self, column: str, *, allow_infinite: bool = False) -> NDArray[np.float64]:
        """The column's numbers, NaN where a cell is empty. Anything else is an error."""
        values, wrong = self.parse_numbers(column)
        if not allow_infinite and not len(wrong):
            wrong = np.flatnonzero(np.isinf(values))
        if len(wrong):
            cell = clean_text(self.columns[column][wrong[0]])[:60]
            example = f"-1234{self.decimal}5"
            remedy = f"Write it like {example}, with no unit or thousands separator, or leave the cell empty."
            raise self.error(f"{cell!r} is not a plain number. {remedy}", row=wrong[0], column=column)
        return values

    def metres(self, column: str) -> NDArray[np.float64]:
        """Lengths, converted from the unit in the column's name."""
        unit = split_unit(column)[1]
        if unit not in METRES_PER_UNIT:
            raise self.error(f"'{unit}' is not a length. Convert the column to metres.", column=column)
        return self.numbers(column) * METRES_PER_UNIT[unit]

    def error(self, message: str, *, row: int | np.integer | None = None, column: str | None = None) -> RayprintError:
        place = [self.source]
        if row is not None:
            place.append(f"{'line' if self.separator else 'row'} {self.lines[row]}")
        if column is not None:
            place.append(f"column '{column}'")
        return RayprintError(f"{', '.join(place)}: {message}")

    @cached_property
    def _names_by_key(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for name in self.names:
            names[split_unit(name)[0]].append(name)
        return names
