"""CSV files that spreadsheets open without running any of their text."""

import csv
import re
from collections.abc import Iterable
from typing import TextIO

import numpy as np
import pandas as pd

from rayprint.files import PathLike, atomic_path
from rayprint.tables.table import FORMULA_START

_CELLS_AT_A_TIME = 2_000_000


def write_csv(rows: pd.DataFrame | Iterable[pd.DataFrame], path: PathLike) -> None:
    """Write a frame without its index, or several with the same columns as one table. Missing values are empty.

    Text that a spreadsheet would run, such as =1+1, gets a leading apostrophe, which `read_table` removes.
    """
    with atomic_path(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        write_rows(rows, file)


def write_rows(rows: pd.DataFrame | Iterable[pd.DataFrame], file: TextIO, line_end: str = "\r\n") -> None:
    """`write_csv` into an open file."""
    writer = csv.writer(file, lineterminator=line_end)
    for number, frame in enumerate([rows] if isinstance(rows, pd.DataFrame) else rows):
        if number == 0:
            writer.writerow(map(_cell, frame.columns))
        step = max(1, _CELLS_AT_A_TIME // max(1, frame.shape[1]))
        for start in range(0, len(frame), step):
            columns = [_cells(column) for _, column in frame.iloc[start : start + step].items()]
            writer.writerows(zip(*columns, strict=True))


def _cells(column: pd.Series) -> list[str]:
    """Formatting is the slow part, and readings and labels repeat, so each distinct value is formatted once."""
    codes, values = pd.factorize(column.to_numpy() if isinstance(column.dtype, np.dtype) else column)
    if isinstance(values, np.ndarray) and values.dtype.kind in "iuf":
        texts = [text.removesuffix(".0") for text in values.astype(str).tolist()]
    else:
        texts = [_cell(value) for value in values]
    return np.array([*texts, ""], object)[codes].tolist()


def _cell(value: object) -> str:
    return f"'{value}" if isinstance(value, str) and re.match(FORMULA_START, value) else str(value)
