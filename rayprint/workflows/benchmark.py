"""Compare localization methods on one dataset or many, and write the report."""

from collections.abc import Callable, Iterable
from pathlib import Path

import pandas as pd

from rayprint.datasets.sources import DataSource, load_data
from rayprint.errors import RayprintError
from rayprint.files import PathLike, atomic_files, refuse_overwrite
from rayprint.localization.benchmark import tables
from rayprint.localization.benchmark.cache import RunCache
from rayprint.localization.benchmark.runner import Methods, labelled_methods, run_limits, run_methods, seed_list
from rayprint.localization.benchmark.runs import Run
from rayprint.localization.benchmark.sources import Data, Sources, find_sources
from rayprint.localization.benchmark.task import Task
from rayprint.progress import Progress, quiet
from rayprint.scenes.loading import SceneLike, load_scene
from rayprint.tables import write_csv

_FILES = ("results.csv", "runs.csv", "report.html")
_QUICK_LIMIT_READINGS = 100_000


def benchmark(
    data: Data,
    *,
    test: DataSource | None = None,
    methods: Methods | None = None,
    seeds: int | Iterable[int] = 3,
    scene: SceneLike | None = None,
    limit: bool | None = None,
    output: PathLike | None = None,
    progress: Progress = quiet,
) -> pd.DataFrame:
    """Train each method, score all on the same test scans, and give a row for each, the best first.

    A method that fails has the cause under `failure`. Datasets of a corpus that could not be used are in
    `attrs["left_out"]`, with the reason; `attrs["limit_skipped"]` says that the default left the limit out.

    Args:
        data: A dataset, a survey or a corpus folder; or several, in a list or a dict by name.
        test: The scans to test on. By default the data's test split, or a fifth of a survey's positions.
        methods: Names such as "knn:k=5" or "module:Class", localizers or scikit-learn regressors, in a list or a
            dict by label. By default a quick set.
        seeds: How many seeds, or which.
        scene: The building of a survey, for the pictures and for methods that use its plan.
        limit: For generated data, add rows for the Bayes estimator that knows how the data was drawn. By default only
            where that is quick: for one dataset with up to 100,000 test scans × transmitters.
        output: The folder for report.html, results.csv and runs.csv. Finished runs are kept there and reused.
    """
    sources, chosen, seeds = find_sources(data), labelled_methods(methods), seed_list(seeds)
    folder = None if output is None else _prepared_folder(Path(output), [*sources.by_name.values(), test, scene])
    test_data, building = None if test is None else load_data(test), None if scene is None else load_scene(scene)
    cache = RunCache(folder and folder / "cache")
    limit_skipped = False

    def evaluate(name: str) -> tuple[Task, list[Run]]:
        nonlocal limit_skipped
        task = Task.of(name, load_data(sources.by_name[name]), test_data, building)
        runs = run_methods(task, chosen, seeds, cache, progress)
        is_quick = len(sources.by_name) == 1 and task.test.rss.size <= _QUICK_LIMIT_READINGS
        if limit or (limit is None and is_quick):
            return task, runs + run_limits(task, runs, cache, progress)
        limit_skipped |= limit is None and task.origin is not None
        return task, runs

    if len(sources.by_name) == 1:
        results, each_run, write_report = _on_one(*evaluate(*sources.by_name), sources)
    else:
        results, each_run, write_report = _on_many(evaluate, sources, progress)
    if folder is not None:
        progress("Writing the report", 0)
        with atomic_files(folder, main=("report",)) as new:
            write_csv(each_run.round(6), new / "runs.csv")
            write_csv(results.round(6), new / "results.csv")
            write_report(new / "report.html")
        progress("Writing the report", 1)
    results.attrs.update(left_out=sources.left_out, limit_skipped=limit_skipped)
    return results


_Outcome = tuple[pd.DataFrame, pd.DataFrame, Callable[[Path], None]]


def _on_one(task: Task, runs: list[Run], sources: Sources) -> _Outcome:
    each_run = tables.run_table(task, runs)
    _require_a_result(each_run)
    results = tables.rank_on_one_dataset(task, runs)

    def write_report(path: Path) -> None:
        from rayprint.report.benchmark import write_dataset_report  # Matplotlib is slow to load.

        write_dataset_report(path, sources.title, task, runs, results, each_run)

    return results, each_run, write_report


def _on_many(evaluate: Callable[[str], tuple[Task, list[Run]]], sources: Sources, progress: Progress) -> _Outcome:
    """One dataset is in memory at a time, and only its rows of figures are kept."""
    parts = []
    for number, name in enumerate(sources.by_name):
        progress("Datasets", number / len(sources.by_name))
        try:
            parts.append(tables.run_table(*evaluate(name)))
        except RayprintError as error:
            sources.left_out[name] = str(error)
    progress("Datasets", 1)
    if not parts:
        raise RayprintError(sources.left_out[next(iter(sources.by_name))])
    each_run = pd.concat(parts, ignore_index=True)
    _require_a_result(each_run)
    by_dataset = tables.dataset_table(each_run)
    results = tables.rank_across_datasets(by_dataset)

    def write_report(path: Path) -> None:
        from rayprint.report.benchmark_many import write_corpus_report

        write_corpus_report(path, sources, results, by_dataset, each_run)

    return results, each_run, write_report


def _prepared_folder(folder: Path, inputs: list[object]) -> Path:
    """A bad output stops the benchmark before its work, not after."""
    for name in _FILES:
        refuse_overwrite(folder / name, *inputs)
    try:
        (folder / "cache").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise RayprintError(f"Cannot make the folder {folder}: {error.strerror}. Choose another output.") from error
    return folder


def _require_a_result(each_run: pd.DataFrame) -> None:
    methods = each_run[~each_run["is_limit"]]
    if methods["failure"].notna().all():
        causes = methods.drop_duplicates("method")
        raise RayprintError("\n".join(["No method finished.", *(causes["method"] + ": " + causes["failure"])]))
