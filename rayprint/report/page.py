"""One self-contained HTML page of sections, tables and pictures. All text is escaped, and nothing is fetched."""

import base64
import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import NamedTuple

import jinja2
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rayprint.files import PathLike, write_text
from rayprint.report.figures import render_png

MISSING = "–"


class Column(NamedTuple):
    """A frame's column in a table. Where `key_low` and `key_high` exist, their interval stands under the value."""

    key: str
    title: str
    """With the unit."""
    format: str = ""
    """As for `format`, such as `.2f` or `.1%`; empty for text."""


class Cell(NamedTuple):
    text: str
    interval: str = ""


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    rows: list[list[Cell]]
    muted: list[bool]

    @classmethod
    def of(cls, frame: pd.DataFrame, columns: Iterable[Column], *, muted: Iterable[bool] | None = None) -> "Table":
        """Leaves out the columns that hold nothing. `muted` marks rows that are there for reference."""
        shown = [column for column in columns if column.key in frame and frame[column.key].notna().any()]
        rows = [[_cell(row, column) for column in shown] for row in frame.to_dict("records")]
        return cls(shown, rows, [False] * len(rows) if muted is None else list(muted))


@dataclass(frozen=True)
class Picture:
    png_base64: str
    description: str
    """For readers who cannot see it."""

    @classmethod
    def of(cls, figure: Figure, description: str) -> "Picture":
        """Pictures stand side by side where there is room. About 4.5 inches wide stays legible on a phone."""
        png = io.BytesIO()
        render_png(figure, png)
        return cls(base64.b64encode(png.getvalue()).decode("ascii"), description)


@dataclass(frozen=True)
class Section:
    """Shown in this order, and only if it has a table or a picture."""

    title: str
    text: str = ""
    tables: Sequence[Table] = ()
    pictures: Sequence[Picture] = ()


def write_page(path: PathLike, title: str, summary: str, facts: dict[str, str], sections: Iterable[Section]) -> None:
    """`summary` is the finding in a sentence or two, and `facts` say what it rests on."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rayprint.report"), autoescape=True, undefined=jinja2.StrictUndefined
    )
    html = environment.get_template("page.html").render(
        title=title,
        summary=summary,
        facts=facts,
        sections=[section for section in sections if section.pictures or any(t.rows for t in section.tables)],
        version=version("rayprint"),
    )
    write_text(path, html)


def _cell(row: dict[str, object], column: Column) -> Cell:
    value, low, high = (row.get(column.key + end, np.nan) for end in ("", "_low", "_high"))
    if pd.isna(value):
        return Cell(MISSING)
    text, *ends = (format(number, column.format).removesuffix("%") for number in (value, low, high) if pd.notna(number))
    return Cell(text if column.format else str(value), " to ".join(ends))
