"""Finding the table in an Excel workbook, and its rows as the sheet shows them."""

import logging
import re
import warnings
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rayprint.errors import RayprintError, import_extra
from rayprint.tables.layout import HEAD_ROWS, Header, find_header
from rayprint.tables.table import Table, clean_text, named_columns

Suits = Callable[[Table], bool]
"""Whether a sheet's first rows are of the table that is wanted."""

_MERGED_DOWN = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d+):\1(\d+)"')
_log = logging.getLogger(__name__)


def read_sheet(path: Path, suits: Suits | None) -> tuple[str, pd.DataFrame, Header]:
    """The sheet's title, the rows under its header, and that header."""
    openpyxl = import_extra("openpyxl", "excel")
    with warnings.catch_warnings(action="ignore", category=UserWarning), path.open("rb") as file:
        sheets = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
        sheet, header = _table_sheet(path, sheets, suits)
        rows = list(map(list, sheet.iter_rows(min_row=header.rows + 1, max_col=len(header.names), values_only=True)))
    # A cell merged over several rows, such as the position of several scans, is stored in the first alone.
    # openpyxl's fast, read-only mode does not list them.
    with zipfile.ZipFile(path) as archive:
        merged = _MERGED_DOWN.findall(archive.read(sheet._worksheet_path))
    for letters, top, bottom in merged:
        column, first = openpyxl.utils.column_index_from_string(letters.decode()) - 1, int(top) - header.rows - 1
        if first >= 0 and column < len(header.names):
            for row in rows[first + 1 : int(bottom) - header.rows]:
                row[column] = rows[first][column]
    frame = pd.DataFrame(rows, columns=range(len(header.names)))
    return sheet.title, frame, header


def _table_sheet(path: Path, sheets: list[Any], suits: Suits | None) -> tuple[Any, Header]:
    """The visible sheet that suits, or else the first with a table. Covers and notes have fewer than three columns."""
    heads = {}
    for sheet in (sheet for sheet in sheets if sheet.sheet_state == "visible"):
        sheet.reset_dimensions()
        heads[sheet] = [list(map(clean_text, row)) for row in sheet.iter_rows(max_row=HEAD_ROWS, values_only=True)]
    widths = {one: min(3, max((len(row) - row.count("") for row in head), default=0)) for one, head in heads.items()}
    tables = [one for one in heads if widths[one] == max(widths.values())]
    suitable = [one for one in tables if suits and len(tables) > 1 and _head_suits(heads[one], suits)]
    sheet, *others = suitable or tables
    header = find_header(str(path), heads[sheet])
    if alike := [other for other in others if suitable or heads[sheet][header.rows - 1] in heads[other]]:
        raise RayprintError(
            f"{path}: The sheets '{sheet.title}' and '{alike[0].title}' hold the same kind of table. "
            "Put all the rows on one sheet, or hide the sheets that you do not want."
        )
    if others:
        _log.warning("%s: Read the sheet '%s' alone. For another, move it to the front.", path, sheet.title)
    return sheet, header


def _head_suits(head: list[list[str]], suits: Suits) -> bool:
    with suppress(RayprintError):
        header = find_header("", head)
        frame = pd.DataFrame(head[header.rows :], dtype=object).reindex(columns=range(len(header.names)))
        return suits(Table("", named_columns(frame, header.names), np.arange(len(frame))))
    return False
