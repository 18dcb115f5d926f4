"""Pictures of a radio map over the floor plan."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from numpy.typing import NDArray

from rayprint.files import PathLike, safe_name
from rayprint.progress import Progress, quiet
from rayprint.report.figures import PALETTE, plot_style, save_figures
from rayprint.report.plans import draw_plan, draw_transmitters, panel_size_in
from rayprint.scenes.plan import StoreyPlan, floor_at, storey_plans
from rayprint.simulator.radio_map import RadioMap

_MOST_PIXELS = 20_000_000


@dataclass(frozen=True)
class _Panel:
    axes: Axes
    plan: StoreyPlan | None
    points: NDArray[np.intp]


def save_map_pictures(radio_map: RadioMap, folder: PathLike, *, progress: Progress = quiet) -> list[Path]:
    """Write `best-server.png`, and a `power-….png` for each transmitter."""
    names = radio_map.transmitters

    def figures() -> Iterator[tuple[str, Figure]]:
        yield "best-server.png", best_server_figure(radio_map)
        for number, figure in enumerate(power_figures(radio_map), 1):
            yield f"power-{number:0{len(str(len(names)))}}-{safe_name(names[number - 1])}.png", figure
            progress("Drawing", number / len(names))

    return save_figures(figures(), folder, earlier="power-*.png")


def power_figures(radio_map: RadioMap) -> Iterator[Figure]:
    """One figure, redrawn for each transmitter on the same colour scale. Use each before taking the next."""
    scene, heard = radio_map.scene, radio_map.power_dbm[np.isfinite(radio_map.power_dbm)]
    low, high = (heard.min(), heard.max()) if len(heard) else (-100, 0)
    scale = Normalize(min(max(low, radio_map.noise_floor_dbm.min()), high - 1), high)
    colours = ScalarMappable(scale, matplotlib.colormaps["viridis"].with_extremes(under="#D9D9D9"))
    with plot_style():
        figure, panels = _panels(radio_map)
        below = low < radio_map.noise_floor_dbm.min() or len(heard) < radio_map.power_dbm.size
        label = f"{scene.quantity} (dBm)" + ", grey below the noise floor" * bool(below)
        figure.colorbar(colours, ax=figure.axes, label=label, shrink=0.8, extend="min" if below else "neither")
        plain = {artist for panel in panels for artist in panel.axes.get_children()}
    for name, power_dbm in zip(radio_map.transmitters, radio_map.power_dbm.T, strict=True):
        with plot_style():
            figure.suptitle(f"{scene.name}: power from {name}")
            _paint(radio_map, panels, np.maximum(power_dbm, -999), colours, (name,))
        yield figure
        figure.set_layout_engine("none")
        for artist in {artist for panel in panels for artist in panel.axes.get_children()} - plain:
            artist.remove()


def best_server_figure(radio_map: RadioMap) -> Figure:
    """The strongest transmitter at each point; grey where none is above the noise floor."""
    names = radio_map.transmitters
    heard = radio_map.power_dbm > radio_map.noise_floor_dbm
    best = np.where(heard.any(axis=1), np.where(heard, radio_map.power_dbm, -np.inf).argmax(axis=1), -1)
    few = len(names) < len(PALETTE)
    palette = PALETTE[: len(names)] if few else matplotlib.colormaps["tab20"](np.arange(len(names)) * 7 % 20)
    colours = ScalarMappable(Normalize(-0.5, len(names) - 0.5), ListedColormap(palette).with_extremes(under="#D9D9D9"))
    with plot_style():
        figure, panels = _panels(radio_map)
        _paint(radio_map, panels, best, colours, None)
        figure.suptitle(f"{radio_map.scene.name}: best server")
        if len(names) <= 20:
            figure.colorbar(colours, ax=figure.axes, shrink=0.8).set_ticks(range(len(names)), labels=names)
    return figure


def _panels(radio_map: RadioMap) -> tuple[Figure, list[_Panel]]:
    """A panel for each storey that has points."""
    plans, floors = storey_plans(radio_map.scene), floor_at(radio_map.scene, radio_map.positions)
    shown = np.unique(floors)
    width_in, height_in = panel_size_in(plans[0], 8 if len(shown) == 1 else 4.5) if plans else (7, 6)
    columns = min(len(shown), 3)
    rows = -(-len(shown) // columns)
    figure, panels = Figure(figsize=(columns * width_in + 1.2, max(rows * height_in, 3.5))), []
    for number, floor in enumerate(shown, 1):
        axes = figure.add_subplot(rows, columns, number, aspect="equal", xlabel="x (m)", ylabel="y (m)")
        panels.append(_Panel(axes, plans[floor] if plans else None, np.flatnonzero(floors == floor)))
        if plans:
            axes.update_datalim(radio_map.positions[panels[-1].points, :2])
            draw_plan(axes, plans[floor])
            axes.set(title=plans[floor].name, autoscale_on=False)
    return figure, panels


def _paint(
    radio_map: RadioMap,
    panels: list[_Panel],
    values: NDArray[Any],
    colours: ScalarMappable,
    marked: tuple[str, ...] | None,
) -> None:
    """Colour a grid's cells, or mark points that are not on the grid."""
    spacing_m = radio_map.scene.receivers.spacing
    style: dict[str, Any] = {"cmap": colours.cmap, "norm": colours.norm}
    for panel in panels:
        xy = radio_map.positions[panel.points, :2]
        steps = (xy - xy.min(axis=0)) / spacing_m
        cells = np.rint(steps).astype(int)
        shape = cells.max(axis=0) + 1
        if np.allclose(steps, cells, rtol=0, atol=1e-3) and shape.prod() < _MOST_PIXELS:
            image = np.full(shape[::-1], np.nan)
            image[cells[:, 1], cells[:, 0]] = values[panel.points]
            (left, bottom), (right, top) = xy.min(axis=0) - spacing_m / 2, xy.max(axis=0) + spacing_m / 2
            panel.axes.imshow(
                image, origin="lower", extent=(left, right, bottom, top), interpolation="nearest", **style
            )
        else:
            panel.axes.scatter(
                xy[:, 0], xy[:, 1], c=values[panel.points], s=np.clip(2e4 / len(xy), 4, 50), linewidths=0, **style
            )
        if panel.plan:
            draw_transmitters(panel.axes, panel.plan, marked)
