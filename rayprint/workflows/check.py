"""`rayprint check`"""

from dataclasses import dataclass
from pathlib import Path

from rayprint.files import PathLike
from rayprint.scenes.loading import SceneLike, load_scene
from rayprint.scenes.plan import floor_at, storey_plans
from rayprint.scenes.receivers import receiver_positions
from rayprint.scenes.schema import Scene
from rayprint.scenes.summary import summarise


@dataclass(frozen=True)
class Checked:
    scene: Scene
    summary: str
    pictures: list[Path]


def check(scene: SceneLike, *, output: PathLike | None = None) -> Checked:
    """Validate and summarise a scene, and draw each storey into the folder `output` if it is given.

    Raises `RayprintError` with the file, line and remedy of each mistake.
    """
    scene = load_scene(scene)
    receivers, pictures = receiver_positions(scene), []
    if output is not None:
        from rayprint.report.figures import save_figures  # Matplotlib is slow to load.
        from rayprint.report.plans import storey_figure

        floors, plans = floor_at(scene, receivers), storey_plans(scene)
        figures = ((f"floor-{plan.index}.png", storey_figure(plan, receivers[floors == plan.index])) for plan in plans)
        pictures = save_figures(figures, output, earlier="floor-*.png")
    return Checked(scene, summarise(scene, receivers), pictures)
