"""The report of a benchmark on one dataset."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rayprint.datasets.holding_out import point_numbers
from rayprint.files import PathLike
from rayprint.localization.base import Estimates
from rayprint.localization.benchmark.runs import Run
from rayprint.localization.benchmark.tables import errors_by_method, estimates_by_method
from rayprint.localization.benchmark.task import Task
from rayprint.report import ranking
from rayprint.report.page import Picture, Section, write_page
from rayprint.report.position_figures import error_map_figure, walk_figure
from rayprint.report.score_figures import cdf_figure, confusion_figure, interval_figure, short, training_figure
from rayprint.scenes.plan import StoreyPlan

_WALK_SCANS, _MOST_FLOORS = 25, 6


def write_dataset_report(
    path: PathLike, title: str, task: Task, runs: Sequence[Run], results: pd.DataFrame, each_run: pd.DataFrame
) -> None:
    finished = results[results["seeds"] > 0]
    methods, styles = list(finished["method"][~finished["is_limit"]]), ranking.styles_of(results)
    errors_m, answers = errors_by_method(runs, task.truth), estimates_by_method(runs)
    means = interval_figure(results, "mean_error_m", "mean error (m), with 95 % interval", styles)
    cdfs = cdf_figure({name: errors_m[name] for name in finished["method"]}, styles, "error (m)", "scans")
    curves = {run.method: run.training_curve for run in reversed(runs) if any(run.training_curve.values())}
    sections = [
        ranking.failure_section(each_run),
        Section(
            "Ranking",
            "Errors are horizontal. Small figures are 95 % intervals over seeds and over blocks of neighbouring "
            "scans; the gap behind the best is paired, scan by scan." + ranking.limit_text(results),
            [ranking.ranking_table(results)],
            [Picture.of(means, "Mean error of each method"), Picture.of(cdfs, "Distribution of each method's error")],
        ),
        ranking.cost_section(results),
        Section(
            "Error on the plan",
            "At the true positions, on one colour scale: every method on the floor with the most test scans, "
            "then the best method on the others.",
            pictures=list(_error_maps(task, {name: errors_m[name].mean(axis=0) for name in methods})),
        ),
        Section(
            "Walks",
            f"The stretch of up to {_WALK_SCANS} test scans that ranges widest, with the first seed's answers.",
            pictures=list(_walks(task, {name: answers[name][0].position for name in methods})),
        ),
        Section(
            "Confusion",
            "Each row sums to 100 %, over all seeds. A method that found every floor has no picture of floors.",
            pictures=list(_confusions(task, {name: answers[name] for name in methods})),
        ),
        Section(
            "Training curves",
            "Of the first seed.",
            pictures=[
                Picture.of(training_figure(short(name), curves[name]), f"Loss of {name} by epoch")
                for name in methods
                if name in curves
            ],
        ),
    ]
    write_page(path, f"Benchmark on {title}", ranking.verdict(results), _facts(task), sections)


def _facts(task: Task) -> dict[str, str]:
    splits = {"Training": task.train, "Validation": task.validation, "Test": task.truth}
    facts = {
        name: f"{len(scans):,} scans at {point_numbers(scans).max() + 1:,} points"
        for name, scans in splits.items()
        if scans
    }
    if unscored := len(task.test) - len(task.truth):
        facts["Test"] += f"; {unscored:,} more lack a position or a full window before them, and are not scored"
    points = np.split(point_numbers(task.train, task.truth), [len(task.train)])
    if (revisited := np.isin(points[1], points[0]).mean()) >= 0.01:
        facts["Test"] += f"; {revisited:.0%} are at training points"
    return {"Transmitters": f"{len(task.train.transmitters):,}", **facts, "Split": task.split_note}


def _plan(task: Task, floor: int) -> StoreyPlan | None:
    return StoreyPlan(task.scene, floor) if task.scene and 0 <= floor < len(task.scene.storeys) else None


def _floor_name(task: Task, floor: int) -> str:
    return short(plan.name, 20) if (plan := _plan(task, floor)) else f"floor {floor}"


def _error_maps(task: Task, errors_m: Mapping[str, NDArray[np.float64]]) -> Iterator[Picture]:
    truth, best = task.truth, next(iter(errors_m))
    busiest, *others = pd.Series(truth.floor).value_counts().index[:_MOST_FLOORS]
    top_m = float(np.median([np.quantile(errors, 0.95) for errors in errors_m.values()])) or 1
    for method, floor in [*((method, busiest) for method in errors_m), *((best, floor) for floor in sorted(others))]:
        here = truth.floor == floor
        title = short(method) + (f", {_floor_name(task, floor)}" if others else "")
        figure = error_map_figure(title, truth.position[here, :2], errors_m[method][here], top_m, _plan(task, floor))
        yield Picture.of(figure, f"Error on the plan: {title}")


def _walks(task: Task, estimated: Mapping[str, NDArray[np.float64]]) -> Iterator[Picture]:
    truth = task.truth
    windows = next((found for scans in range(_WALK_SCANS, 2, -1) if len(found := truth.windows(scans))), None)
    if windows is None:
        return
    windows = windows[:: len(windows) // 1000 + 1]
    on_one_floor = np.ptp(truth.floor[windows], axis=1) == 0
    rows = windows[(truth.position[windows, :2].var(axis=1).sum(axis=1) * on_one_floor).argmax()]
    true, answers = truth.position[rows, :2], np.array([positions[rows] for positions in estimated.values()])
    view = np.vstack([true, *answers[: (len(answers) + 1) // 2]])  # The worse half may stray out of the picture.
    for method, positions in zip(estimated, answers, strict=True):
        figure = walk_figure(short(method), true, positions, view, _plan(task, truth.floor[rows[0]]))
        yield Picture.of(figure, f"A true walk and the estimates of {method}")


def _confusions(task: Task, answers: Mapping[str, list[Estimates]]) -> Iterator[Picture]:
    truth, in_room = task.truth, task.truth.room >= 0
    if len(np.unique(truth.room[in_room])) > 1:
        names = [*(truth.room_names or map(str, range(1 + max(task.train.room.max(), truth.room.max())))), "no room"]
        for method, seeds in answers.items():
            answered = np.concatenate([estimates.room[in_room] for estimates in seeds]) % len(names)
            figure = confusion_figure(short(method), np.tile(truth.room[in_room], len(seeds)), answered, names, "room")
            yield Picture.of(figure, f"Rooms that {method} confuses")
    for method, seeds in answers.items():
        pairs = np.hstack([(truth.building, truth.floor), *((seed.building, seed.floor) for seed in seeds)]).T
        levels, level = np.unique(pairs, axis=0, return_inverse=True)
        true, answered = np.split(level.ravel(), [len(truth)])
        if (answered.reshape(len(seeds), -1) != true).any():
            several = levels[0, 0] != levels[-1, 0]
            names = [
                f"bldg {building}, floor {floor}" if several else _floor_name(task, floor) for building, floor in levels
            ]
            figure = confusion_figure(short(method), np.tile(true, len(seeds)), answered, names, "floor")
            yield Picture.of(figure, f"Floors that {method} confuses")
