"""`rayprint corpus`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from rayprint.cli.app import LikeOption, RaysOption, SeedOption, ToleranceOption, app, progress_bars
from rayprint.cli.building import AreaOption, KindOption, StoreysOption, TechnologyOption, TransmittersOption

_MOST_FAILURES_SHOWN = 10


@app.command()
def corpus(
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder for the datasets and index.csv.")],
    scenes: Annotated[
        list[str] | None, typer.Argument(help="Scene files, bundled names, or folders of scenes.")
    ] = None,
    count: Annotated[int, typer.Option(help="How many buildings to generate.")] = 0,
    seed: SeedOption = 0,
    kind: KindOption = None,
    storeys: StoreysOption = None,
    area_m2: AreaOption = None,
    transmitters: TransmittersOption = None,
    technology: TechnologyOption = "wifi",
    tolerance_db: ToleranceOption = None,
    rays: RaysOption = None,
    preset: Annotated[str | None, typer.Option(help="Replace the measurement model, as in generate.")] = None,
    like: LikeOption = None,
    workers: Annotated[
        int | None, typer.Option(help="Processes on this machine. By default one a core, up to 4.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Use this Dask cluster in place of this machine.")
    ] = None,
) -> None:
    """Make a dataset for each of many buildings, generated or given.

    Run the same command again to resume. The exit code is 1 if some buildings failed.

    Example: rayprint corpus --count 50 -o corpus
    """
    from rayprint.workflows.corpus import corpus

    tolerance: dict[str, Any] = {} if tolerance_db is None else {"tolerance_db": tolerance_db}
    with progress_bars() as progress:
        index = corpus(
            scenes or (),
            output=output,
            count=count,
            seed=seed,
            kind=kind,
            storeys=storeys,
            area_m2=area_m2,
            transmitters=transmitters,
            technology=technology,
            **tolerance,
            rays=rays,
            like=like,
            measurement=preset,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
        )
    failed = index[index["status"] == "failed"]
    for row in failed.head(_MOST_FAILURES_SHOWN).itertuples():
        typer.echo(f"{row.building} failed: {row.error}", err=True)
    typer.echo(f"Wrote {output / 'index.csv'}: {len(index) - len(failed):,} of {len(index):,} buildings are done.")
    if len(failed):
        raise typer.Exit(1)
