"""The look that all plots share, and saving them."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import matplotlib
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from rayprint.files import PathLike, atomic_files, atomic_path

# Okabe and Ito's palette, which people with any common colour blindness can tell apart.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#000000")
_SOFTWARE = "rayprint"
_HEADER_BYTES = 200


@contextmanager
def plot_style() -> Iterator[None]:
    """Build figures inside this block. Users' names stay text, even with dollar signs."""
    settings = {
        "text.parse_math": False,
        "font.size": 9,
        "axes.titlesize": 10,
        "axes.prop_cycle": cycler(color=PALETTE),
        "axes.formatter.useoffset": False,
        "axes.formatter.limits": (-9, 9),
        "figure.constrained_layout.use": True,
        "legend.frameon": False,
    }
    with matplotlib.rc_context(settings):  # type: ignore[arg-type]
        yield


def render_png(figure: Figure, file: IO[bytes]) -> None:
    with plot_style(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(file, format="png", dpi=120, metadata={"Software": _SOFTWARE})


def save_figure(figure: Figure, path: PathLike) -> None:
    with atomic_path(path) as partial, partial.open("wb") as file:
        render_png(figure, file)


def save_figures(figures: Iterable[tuple[str, Figure]], folder: PathLike, *, earlier: str) -> list[Path]:
    """Write figures under their names, in place of all that an earlier run drew under names like `earlier`."""
    paths = []
    with atomic_files(folder, stale=filter(is_own_picture, Path(folder).glob(earlier))) as new:
        for name, figure in figures:
            save_figure(figure, new / name)
            paths.append(Path(folder, name))
    return paths


def is_own_picture(path: PathLike) -> bool:
    """Whether `save_figure` wrote the file, which can then be replaced unasked."""
    with Path(path).open("rb") as file:
        return f"Software\0{_SOFTWARE}".encode() in file.read(_HEADER_BYTES)
