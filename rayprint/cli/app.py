"""The command group, and what its commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from rayprint.progress import Progress

app = typer.Typer(
    help="Turn a building into indoor-localization data, and compare localizers on it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)

SceneArgument = Annotated[
    str, typer.Argument(help="A scene file, or room-407, room-512, room-308, wifi-building or hall.")
]
SeedOption = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]
ToleranceOption = Annotated[
    float | None, typer.Option(help="The tracing's standard error, as in simulate. 2 is a quicker draft.  [default: 1]")
]
LikeOption = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="Take measurement and sampling from a scene, or a file of just those."),
]
RaysOption = Annotated[int | None, typer.Option(help="Rays for each transmitter, in place of the tolerance.")]


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A bar for each task on a terminal, and nothing in a pipe."""
    import rich.console
    import rich.progress

    console = rich.console.Console(stderr=True)
    columns = (
        rich.progress.TextColumn("{task.description}", markup=False),
        rich.progress.BarColumn(),
        rich.progress.TaskProgressColumn(),
        rich.progress.TimeElapsedColumn(),
    )
    with rich.progress.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bars:
        tasks: dict[str, rich.progress.TaskID] = {}

        def show(task: str, fraction_done: float) -> None:
            if task not in tasks:
                tasks[task] = bars.add_task(task, total=1)
            bars.update(tasks[task], completed=fraction_done, visible=fraction_done < 1)

        yield show
