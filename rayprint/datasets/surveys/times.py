"""A survey's times, however they are written, as seconds."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rayprint.tables import Table, split_unit
from rayprint.tables.table import SECONDS_PER_UNIT

_SECONDS_PER_DAY = 86_400
_SPREADSHEET_DAY_OF_1970 = 25_569
# Times without a date: the form, what completes it, and its period. Excel saves fractions of a second as 05:01.5.
_CLOCKS = (
    (r"\d\d?:\d\d(:[\d.]+)?( ?[AP]M)?", "1970-01-01 ", _SECONDS_PER_DAY),
    (r"\d\d:\d\d\.\d+", "1970-01-01 00:", 3600),
)
_DATE_OR_CLOCK = re.compile(r"\d[-/.]\w+[-/.]\d|\d:\d|[a-zA-Z]{3}.*\d{4}")


def read_seconds(table: Table, column: str) -> NDArray[np.float64]:
    cells = table.columns[column]
    if cells.dtype.kind == "M":
        return _since_1970(pd.to_datetime(pd.Series(cells), utc=True))
    if cells.dtype.kind == "m":
        return pd.Series(cells).dt.total_seconds().to_numpy()
    if cells.dtype.kind == "O" and any(_DATE_OR_CLOCK.search(str(cell)) for cell in cells[~pd.isna(cells)][:5]):
        return _parse_dates(table, column)
    values = table.numbers(column)
    if (unit := split_unit(column)[1]) in SECONDS_PER_UNIT:
        return values * SECONDS_PER_UNIT[unit]
    largest = np.fmax.reduce(np.abs(values), initial=0)
    if 1.97e13 < largest < 2.1e13:  # 20240131140500; as milliseconds it would be centuries ahead.
        return _parse_dates(table, column)
    if 30_000 < largest < 70_000 and len(steps := np.diff(np.unique(values[values > 0]))) and np.median(steps) < 0.005:
        return np.round((values - _SPREADSHEET_DAY_OF_1970) * _SECONDS_PER_DAY, 3)
    # Counted from 1970, the size of a time shows its unit.
    return values / next((per_s for per_s in (1e9, 1e6, 1e3) if largest > 1e8 * per_s), 1)


def _parse_dates(table: Table, column: str) -> NDArray[np.float64]:
    codes, texts = table.labels(column)
    written = pd.Series(texts, dtype=object)
    period_s = 0
    for pattern, before, seconds in _CLOCKS:
        if re.fullmatch(pattern, texts[0]):
            written, period_s = before + written, seconds
    options: list[dict[str, Any]] = [{"format": "%Y%m%d%H%M%S" if re.fullmatch(r"\d{14}", texts[0]) else "ISO8601"}]
    if not pd.to_datetime(written[:1], utc=True, errors="coerce", **options[0]).notna().all():
        options = [{"dayfirst": True}] if re.match(r"\d\d?\.", texts[0]) else [{"dayfirst": False}, {"dayfirst": True}]
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        readings = [_since_1970(pd.to_datetime(written, utc=True, errors="coerce", **option)) for option in options]
    best, *others = sorted(readings, key=lambda seconds: np.isnan(seconds).sum())
    wrong, problem = np.isnan(best), "is not a time"
    if not wrong.any() and others and not np.isnan(others[0]).any():
        wrong, problem = best != others[0], "could have the day or the month first"
    if wrong.any():
        message = f"{texts[wrong.argmax()][:60]!r} {problem}. Write times like 2024-01-31 14:05:00, or as seconds."
        raise table.error(message, row=np.argmax(codes == wrong.argmax()), column=column)
    times_s = np.append(best, np.nan)[codes]
    if period_s:  # A clock starts again at midnight.
        times_s[codes >= 0] = np.unwrap(times_s[codes >= 0], 0.95 * period_s, period=period_s)
    return times_s


def _since_1970(times: pd.Series) -> NDArray[np.float64]:
    return (times - pd.Timestamp(0, unit="s", tz="UTC")).dt.total_seconds().to_numpy()
