"""`rayprint calibrate`"""

import os
from pathlib import Path

from rayprint.datasets.sources import DataSource, load_scans
from rayprint.files import PathLike, check_output, write_text
from rayprint.progress import Progress, quiet
from rayprint.scenes.loading import SceneLike, load_scene, scene_to_yaml
from rayprint.studies.calibration.fitting import Calibration, calibrate_scene
from rayprint.studies.calibration.survey import align


def calibrate(
    scene: SceneLike,
    survey: DataSource,
    output: PathLike | None = None,
    *,
    fit_heights: bool = False,
    fit_positions: bool = False,
    seed: int = 0,
    progress: Progress = quiet,
) -> Calibration:
    """Fit a scene's powers, materials, clutter, residual and measurement model to measured scans.

    The result's `scene` is the calibrated scene, and its `summary()` gives the errors before and after.

    Args:
        scene: A `Scene`, a scene file or a bundled name.
        survey: Scans with positions in the scene's frame, or their file. Of a dataset, the training split.
        output: The scene file to write.
        fit_heights: Also fit each transmitter's height.
        fit_positions: Also fit heights and positions, and move the transmitters that seem to be in the wrong place.
        seed: Of the rays and the folds.
        progress: Called with the task and the fraction done.
    """
    check_output(output, scene, survey, suffixes=(".yaml", ".yml"))
    scene = load_scene(scene)
    aligned = align(load_scans(survey, "train"), scene, source_name(survey))
    result = calibrate_scene(
        scene, aligned, fit_heights=fit_heights, fit_positions=fit_positions, seed=seed, progress=progress
    )
    if output is not None:
        write_text(output, calibrated_yaml(result, Path(output).parent))
    return result


def calibrated_yaml(result: Calibration, folder: Path) -> str:
    heading = "Calibrated by rayprint. Materials and residual hold for the surveyed band: for another, calibrate again."
    return scene_to_yaml(result.scene, folder, comment="\n".join([heading, *result.summary()]))


def source_name(survey: DataSource) -> str:
    return str(survey) if isinstance(survey, str | os.PathLike) else "The survey"
