"""`rayprint locate`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from rayprint.cli.app import app


@app.command()
def locate(
    model: Annotated[Path, typer.Argument(help="A file from 'rayprint train'.")],
    scans: Annotated[str, typer.Argument(help="A table of scans, which needs no positions, or a dataset file.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The CSV file to write. Without it the table is printed.")
    ] = None,
    split: Annotated[str | None, typer.Option(help="Which split of a dataset.  [default: test]")] = None,
    trust: Annotated[
        list[str] | None, typer.Option(help="A module of your own that the model may import, which runs its code.")
    ] = None,
) -> None:
    """Place new scans with a trained localizer.

    Example: rayprint locate site.model scans.csv -o positions.csv
    """
    from rayprint.tables.writing import write_rows
    from rayprint.workflows.locate import locate

    table = locate(model, scans, output, split=split, trust=trust or ())
    if output is None:
        write_rows(table, sys.stdout, line_end="\n")
    summary = f"Located {table['x'].count():,} of {len(table):,} scans"
    if "error_m" in table:
        summary += f", with a mean error of {table['error_m'].mean():.2f} m"
    typer.echo(f"{summary}. Wrote {output}" if output else f"{summary}.", err=output is None)
