"""`rayprint gap`"""

from dataclasses import replace
from pathlib import Path

from rayprint.datasets.dataset import Dataset
from rayprint.datasets.sources import DataSource, load_data
from rayprint.errors import RayprintError
from rayprint.files import PathLike, atomic_files, check_output, write_text
from rayprint.localization.benchmark.runner import Methods, labelled_methods
from rayprint.localization.benchmark.task import Task
from rayprint.progress import Progress, quiet
from rayprint.scenes.loading import SceneLike, load_scene
from rayprint.scenes.schema import Scene
from rayprint.studies.calibration.fitting import calibrate_scene
from rayprint.studies.calibration.survey import Aligned, align
from rayprint.studies.gap.study import Gap, study_gap
from rayprint.studies.gap.twin import Twin
from rayprint.tables import write_csv
from rayprint.workflows.calibrate import calibrated_yaml, source_name

DEFAULT_METHODS = ("knn", "bayes")
_TABLES = ("results", "signal", "noise", "cost", "sensitivity")


def gap(
    scene: SceneLike,
    survey: DataSource | None = None,
    *,
    test: DataSource | None = None,
    methods: Methods | None = None,
    fit_positions: bool = False,
    seed: int = 0,
    output: PathLike | None = None,
    progress: Progress = quiet,
) -> Gap:
    """Measure how far a scene's simulation is from a survey, before and after calibration.

    Args:
        scene: A `Scene`, a scene file or a bundled name.
        survey: Measured scans in the scene's frame. Without them, a perturbed twin of the scene stands in.
        test: The scans to test on. By default the data's test split, or a fifth of the survey's positions.
        methods: As for `benchmark`; by default knn and bayes. The first is used for the cost of surveying.
        fit_positions: Let calibration move the transmitters.
        seed: Of the rays, the simulated scans and the methods.
        output: The folder for report.html, calibrated.yaml and a CSV file of each table.
        progress: Called with the task and the fraction done.
    """
    if survey is None and test is not None:
        raise RayprintError("Test scans need a survey to calibrate and train on. Give one after the scene.")
    inputs, scene, chosen = (scene, survey, test), load_scene(scene), labelled_methods(methods or DEFAULT_METHODS)
    folder = None if output is None else Path(output)
    for name in ("report.html", "calibrated.yaml", *(f"{table}.csv" for table in _TABLES)):
        check_output(folder and folder / name, *inputs, suffixes=(Path(name).suffix,))
    twin = Twin(scene, seed) if survey is None else None
    task, notes = _task(scene, twin.survey() if twin else survey, test)
    calibration = calibrate_scene(
        scene, Aligned(task.train, notes), fit_positions=fit_positions, seed=seed, progress=progress
    )
    found = study_gap(task, calibration, chosen, seed, progress)
    if twin:
        failed = set(found.results.dropna(subset="failure")["method"])
        working = {label: method for label, method in chosen.items() if label not in failed}
        found = replace(found, sensitivity=twin.sensitivity(working, progress))
    if folder is not None:
        _write(folder, task, found, progress)
    return found


def _task(scene: Scene, survey: DataSource | None, test: DataSource | None) -> tuple[Task, list[str]]:
    """The scans in the scene's frame, split for training and testing, and notes on what was left out."""
    notes: list[str] = []

    def aligned(source: DataSource) -> Dataset:
        data = load_data(source)
        parts = {name: align(scans, scene, source_name(source)) for name, scans in data.items() if len(scans)}
        notes.extend(note for part in parts.values() for note in part.notes if note not in notes)
        return Dataset({name: part.scans for name, part in parts.items()}, settings=data.settings)

    return Task.of(source_name(survey), aligned(survey), None if test is None else aligned(test), scene), notes


def _write(folder: Path, task: Task, found: Gap, progress: Progress) -> None:
    from rayprint.report.gap import write_gap_report  # Matplotlib is slow to load.

    progress("Writing the report", 0)
    with atomic_files(folder, main=("report",), stale=[folder / f"{name}.csv" for name in _TABLES]) as new:
        for name in _TABLES:
            if (table := getattr(found, name)) is not None:
                write_csv(table.round(6), new / f"{name}.csv")
        write_text(new / "calibrated.yaml", calibrated_yaml(found.calibration, folder))
        write_gap_report(new / "report.html", task, found)
    progress("Writing the report", 1)
