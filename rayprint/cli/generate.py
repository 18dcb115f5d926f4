"""`rayprint generate`."""

from pathlib import Path
from typing import Annotated

import typer

from rayprint.cli.app import LikeOption, RaysOption, ToleranceOption, app, progress_bars


@app.command()
def generate(
    source: Annotated[
        str,
        typer.Argument(
            metavar="SCENE", help="A scene file or bundled scene; or a map or dataset file, which is not traced again."
        ),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The dataset file to write.")],
    seed: Annotated[
        int | None, typer.Option(min=0, help="The same seed gives the same scans. By default 0, or a dataset's own.")
    ] = None,
    preset: Annotated[
        str | None, typer.Option(help="Replace the measurement model: ideal, wifi, ble, 5g, wifi-paper or 5g-paper.")
    ] = None,
    split_by: Annotated[
        str | None,
        typer.Option(help="What splits do not share: positions, devices, time (with commas); or rows, which leaks."),
    ] = None,
    like: LikeOption = None,
    tolerance_db: ToleranceOption = None,
    rays: RaysOption = None,
) -> None:
    """Draw labelled scans and walks, as a phone would have logged them.

    Example: rayprint generate hall -o data.h5 --seed 1
    """
    from rayprint.workflows.generate import generate as run

    sampling = None if split_by is None else {"split_by": [name.strip() for name in split_by.split(",")]}
    with progress_bars() as progress:
        dataset = run(
            source,
            seed=seed,
            output=output,
            like=like,
            measurement=preset,
            sampling=sampling,
            tolerance_db=tolerance_db,
            rays=rays,
            progress=progress,
        )
    sizes = ", ".join(f"{len(scans):,} {split}" for split, scans in dataset.items())
    typer.echo(f"Wrote {output}: {sizes} scans.")
