"""From a text, Excel or Parquet file to a Table."""

import bz2
import csv
import gzip
import io
import lzma
import re
import warnings
import zipfile
import zlib
from collections.abc import Callable, Collection
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rayprint.errors import RayprintError, import_extra
from rayprint.files import PathLike
from rayprint.tables.layout import check_names, find_header, find_separator, first_lines
from rayprint.tables.table import NO_VALUE, Cells, Table, clean_text, has_decimal_commas, named_columns, split_unit
from rayprint.tables.workbooks import Suits, read_sheet

MAX_BYTES = 2 * 1024**3
"""After decompression."""
MAX_CELLS = 1_000_000_000
"""Of a Parquet file, which can pack them into a few bytes."""

DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError)
"""What unpacking raises; RuntimeError for an archive with a password or an unknown method."""

_BLOCK_BYTES = 1 << 22
_LETTER = re.compile(r"[^\W\d_eE]")
_SUMMARY_LABEL = re.compile(r"(?i)(grand )?totals?:?|sum|average|mean")


def read_table(
    source: PathLike | pd.DataFrame, *, text_columns: Collection[str] = (), suits: Suits | None = None
) -> Table:
    """Read delimited UTF-8 text (also .gz, .bz2, .xz, .zip), a sheet of an .xlsx file, or Parquet.

    Titles above the header, a row of units below it, empty rows and a last row of totals are left out.
    Columns named in `text_columns`, matched as by `Table.find`, keep their spelling: room 007 does not become 7.
    Of several sheets, `suits` picks one by its first rows.
    """
    if isinstance(source, pd.DataFrame):
        return _from_frame("The data frame", source)
    path = Path(source)
    if not path.is_file():
        raise RayprintError(f"{path} is a folder. Name a file in it." if path.is_dir() else f"{path}: No such file.")
    suffix = path.suffix.lower()
    if suffix in (".xls", ".ods", ".numbers"):
        raise RayprintError(f"{path}: {suffix} files cannot be read. Save the sheet as .xlsx or as CSV.")
    if suffix in (".parquet", ".pq"):
        return _read_parquet(path)
    if suffix in (".xlsx", ".xlsm"):
        return _read_excel(path, suits)
    try:
        return _read_text(path, {split_unit(name)[0] for name in text_columns})
    except UnicodeDecodeError as error:
        raise RayprintError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8' or as .xlsx.") from error
    except (csv.Error, pd.errors.ParserError) as error:
        raise RayprintError(f"{path} is not a table ({str(error).strip()}). Look for an unclosed quote.") from error


def _read_text(path: Path, text_keys: set[str]) -> Table:
    data = _read_bytes(path)
    lines = first_lines(_lines(data))
    if b"\0" in data:
        raise RayprintError(f"{path} holds NUL bytes, so it is not plain text. Save it as 'CSV UTF-8' or as .xlsx.")
    separator = find_separator(lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    head, line_ends = [], []
    for row in reader:
        is_marked = separator == " " and row[:1] == ["#"]  # As numpy.savetxt writes a header.
        head.append(list(map(str.strip, row[is_marked:])))
        line_ends.append(reader.line_num)
    header = find_header(str(path), head)
    cells = set(chain.from_iterable(head[header.rows :]))
    decimal = "," if has_decimal_commas(cells, separator) else "."
    skipped = line_ends[header.rows - 1]
    body = io.BytesIO(data)
    body.seek(len("".join(lines[:skipped]).encode()))
    if not re.compile(rb"\S").search(data, body.tell()):
        raise _no_rows(str(path))
    columns = range(len(header.names))
    if ragged := not _is_rectangular(data, separator, len(columns), skipped):
        _check_widths(path, data, separator, len(columns), skipped)
    texts = {column for column in columns if split_unit(header.names[column])[0] in text_keys}
    # These options slow pandas down, so they are set only where the file calls for them.
    padded = ragged or separator == " " or any(f"{separator} " in line for line in lines)
    no_value: Any = [""]
    if cells.intersection(NO_VALUE[1:]):
        no_value = {column: [""] if column in texts else NO_VALUE for column in columns}
    keeping_text: dict[str, Any] = {"dtype": dict.fromkeys(texts, "category") or None}
    if len(data) < _BLOCK_BYTES:
        # A dtype costs time for every column. Read in one piece, a column that holds a word stays text anyway.
        whole_rows = [row for row in head[header.rows :] if len(row) >= len(columns)]
        numeric = [column for column in texts if not any(_LETTER.search(row[column]) for row in whole_rows)]
        keeping_text = {"converters": dict.fromkeys(numeric, str), "low_memory": False}
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        frame = pd.read_csv(
            body,
            sep=separator,
            decimal=decimal,
            header=None,
            names=columns,
            usecols=columns if ragged else None,
            index_col=False,
            na_values=no_value,
            keep_default_na=False,
            skipinitialspace=padded,
            skip_blank_lines=False,
            **keeping_text,
        )
    return Table(str(path), *_data_rows(str(path), frame, header.names, skipped), separator, decimal)


def _lines(data: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")


def _read_bytes(path: Path) -> bytes:
    openers: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": _open_zip}
    too_large = RayprintError(f"{path} holds over {MAX_BYTES / 1024**3:g} GiB of text. Split it, or use Parquet.")
    if (stored_bytes := path.stat().st_size) > MAX_BYTES:
        raise too_large
    blocks: list[bytes] = []
    try:
        with openers.get(path.suffix.lower(), open)(path, "rb") as file:
            while block := file.read(max(stored_bytes, _BLOCK_BYTES)):
                blocks.append(block)
                if sum(map(len, blocks)) > MAX_BYTES:
                    raise too_large
    except DAMAGE as error:
        raise RayprintError(f"Cannot read {path} ({error}). Copy or save it again.") from error
    return b"".join(blocks).removeprefix(b"\xef\xbb\xbf")


def _open_zip(path: Path, mode: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not re.search(r"/$|(^|/)\.", name)]
        if len(names) != 1:
            raise RayprintError(f"{path} holds {len(names)} files. Unpack it, and name the table.")
        return archive.open(names[0])


def _is_rectangular(data: bytes, separator: str, width: int, header_lines: int) -> bool:
    """A quick look that passes most files: every line has as many separators as the header."""
    outline = data.translate(None, bytes(set(range(256)) - {ord(separator), ord("\n")}))
    *header, rows = (outline if data.endswith(b"\n") else outline + b"\n").split(b"\n", header_lines)
    line = (separator * (width - 1) + "\n").encode()
    return bool(rows) and len(header) == header_lines and rows == line * (len(rows) // len(line))


def _check_widths(path: Path, data: bytes, separator: str, width: int, lines_before: int) -> None:
    """pandas pads short rows in silence, though a lost or added cell shifts every later value to the wrong column."""
    reader = csv.reader(islice(_lines(data), lines_before, None), delimiter=separator, skipinitialspace=True)
    for row in reader:
        if len(row) != width and "".join(row[width:] if len(row) > width else row).strip():
            remedy = f"Put quotes around cells that hold '{separator}'" if len(row) > width else "Complete or remove it"
            raise RayprintError(
                f"{path}, line {lines_before + reader.line_num}: This row has {len(row)} cells, "
                f"but the header names {width} columns. {remedy}."
            )


def _read_excel(path: Path, suits: Suits | None) -> Table:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise ValueError(f"it unpacks to over {MAX_BYTES / 1024**3:g} GiB")
        title, frame, header = read_sheet(path, suits)
    except RayprintError:
        raise
    except (*DAMAGE, KeyError, ValueError, TypeError, SyntaxError) as error:
        raise RayprintError(f"{path} cannot be read as a workbook ({error}). Save it again, or as CSV.") from error
    source = f"{path}, sheet '{title}'"
    return Table(source, *_data_rows(source, frame, header.names, header.rows))


def _read_parquet(path: Path) -> Table:
    pyarrow, parquet = import_extra("pyarrow", "parquet"), import_extra("pyarrow.parquet", "parquet")
    try:
        layout = parquet.read_metadata(path)
        if (cells := layout.num_rows * layout.num_columns) > MAX_CELLS:
            raise RayprintError(f"{path} holds {cells:,} values, and the limit is {MAX_CELLS:,}. Split it.")
        columns = parquet.read_table(path)
        columns.validate(full=True)
        frame = columns.to_pandas()
    except RayprintError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
        raise RayprintError(f"{path} cannot be read as Parquet ({error}). Copy or make it again.") from error
    return _from_frame(str(path), frame)


def _from_frame(source: str, frame: pd.DataFrame) -> Table:
    frame = frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True)
    names = [str(name) for name in frame.columns]
    check_names(source, names)
    if frame.empty:
        raise _no_rows(source)
    return Table(source, named_columns(frame, names), np.arange(len(frame)) + 1)


def _data_rows(
    source: str, frame: pd.DataFrame, names: list[str], lines_before: int
) -> tuple[dict[str, Cells], NDArray[np.intp]]:
    """The named columns and the line numbers, without empty rows, repeats of the header and a row of totals."""
    columns, rows = named_columns(frame, names), np.arange(len(frame))
    empty = rows
    for cells in sorted(columns.values(), key=lambda cells: cells.dtype.kind == "O"):
        left = cells[empty]
        blank = [clean_text(cell) in NO_VALUE for cell in left] if cells.dtype.kind == "O" else pd.isna(left)
        if not len(empty := empty[np.array(blank, bool)]):
            break
    rows = np.delete(rows, empty)
    if columns and all(cells.dtype.kind == "O" for cells in columns.values()):  # As when files were joined.
        headers = np.all([pd.Series(cells).isin([name]) for name, cells in columns.items()], axis=0)
        rows = rows[~headers[rows]]
    if len(rows) and any(_is_summary(cells, rows[-1]) for cells in columns.values() if cells.dtype.kind == "O"):
        rows = rows[:-1]
    if not len(rows):
        raise _no_rows(source)
    if len(rows) < len(frame):
        columns = {name: cells[rows] for name, cells in columns.items()}
    return columns, rows + lines_before + 1


def _is_summary(cells: Cells, row: int) -> bool:
    return bool(_SUMMARY_LABEL.fullmatch(clean_text(cells[row])) and (cells == cells[row]).sum() == 1)


def _no_rows(source: str) -> RayprintError:
    return RayprintError(f"{source} has a header but no rows of data. Save or export it again.")
