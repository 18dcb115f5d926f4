"""Every method with every seed on one task, and then its limits."""

import functools
import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from rayprint.errors import RayprintError
from rayprint.localization.base import Localizer
from rayprint.localization.benchmark.cache import RunCache
from rayprint.localization.benchmark.runs import Run, describe_failure, run_method
from rayprint.localization.benchmark.task import Task
from rayprint.localization.limit.estimator import limit_estimates
from rayprint.localization.limit.particles import ParticleFilter
from rayprint.localization.methods import QUICK_METHODS, MethodSpec, make_localizer, method_name
from rayprint.progress import Progress, quiet
from rayprint.scenes.schema import Scene

Methods = Mapping[str, MethodSpec] | Iterable[MethodSpec] | MethodSpec
"""Methods by label, a list of them, one, or names between commas. A setting may hold commas in brackets."""

MAX_SEEDS = 1000
_USUAL_WINDOW = 4


def labelled_methods(methods: Methods | None) -> dict[str, MethodSpec]:
    """Each method under a label of its own. A wrong name or setting is refused here, before any work."""
    if isinstance(methods, str):
        methods = [name.strip() for name in re.split(r",(?![^(\[]*[)\]])", methods) if name.strip()]
    if isinstance(methods, Mapping):
        labelled = {str(label): spec for label, spec in methods.items()}
    else:
        is_one = hasattr(methods, "fit") or not isinstance(methods, Iterable)
        labelled, seen = {}, Counter[str]()
        for spec in QUICK_METHODS if methods is None else [methods] if is_one else methods:
            seen[name := method_name(spec)] += 1
            labelled[name if seen[name] == 1 or isinstance(spec, str) else f"{name}-{seen[name]}"] = spec
    if not labelled:
        raise RayprintError("The list of methods is empty. Name some, or leave it out for the quick set.")
    if reserved := [label for label in labelled if label.startswith("limit-")]:
        raise RayprintError(f"'{reserved[0]}' could be taken for one of the limits. Give the method another label.")
    for spec in labelled.values():
        try:
            make_localizer(spec)
        except RayprintError:
            raise
        except Exception:  # A fault in the method's own code is that method's failure, which its run reports.
            continue
    return labelled


def seed_list(seeds: int | Iterable[int]) -> list[int]:
    """From a count or the seeds themselves."""
    chosen = list(dict.fromkeys(map(int, seeds)) if isinstance(seeds, Iterable) else range(min(seeds, MAX_SEEDS + 1)))
    if not 1 <= len(chosen) <= MAX_SEEDS or min(chosen) < 0:
        raise RayprintError(f"seeds is {seeds}. Give a count from 1 to {MAX_SEEDS}, or a list of seeds from 0 up.")
    return chosen


def run_methods(
    task: Task,
    methods: Mapping[str, MethodSpec],
    seeds: Sequence[int],
    cache: RunCache | None = None,
    progress: Progress = quiet,
) -> list[Run]:
    """A run for each method and seed; only one for a method that no seed changes."""
    cache = cache or RunCache(None)
    data_digest = cache.digest(task.train, task.validation, task.test, task.window, _scene_text(task.scene))
    runs = []
    for number, (label, spec) in enumerate(methods.items()):
        for turn, seed in enumerate(seeds):
            progress("Running methods", (number + turn / len(seeds)) / len(methods))
            try:
                localizer: Localizer = make_localizer(spec, seed=seed)
            except Exception as error:
                runs.append(Run(label, seed, failure=describe_failure(error)))
                break
            runs.append(
                cache.get(
                    label, functools.partial(run_method, task, label, localizer, progress), data_digest, localizer
                )
            )
            if localizer.is_deterministic:
                break
    progress("Running methods", 1)
    return runs


def run_limits(task: Task, runs: Sequence[Run], cache: RunCache | None = None, progress: Progress = quiet) -> list[Run]:
    """For generated test scans, the limit for one scan, a window, the whole walk, and each history among `runs`."""
    if (origin := task.origin) is None:
        return []
    cache, histories = cache or RunCache(None), {1.0}
    if task.has_walks:
        histories |= {task.window if task.window > 1 else _USUAL_WINDOW, math.inf}
        histories |= {run.figures["history_scans"] for run in runs if run.figures}
    answers = functools.cache(functools.partial(limit_estimates, origin, histories, progress))

    def run_limit(name: str, history: float) -> Run:
        try:
            return Run(name, 0, task.scored_estimates(answers()[history]), {"history_scans": history}, is_limit=True)
        except Exception as error:  # As for a method: the finished runs are worth more than the limit.
            return Run(name, 0, failure=describe_failure(error), is_limit=True)

    maps = [
        (m.positions, m.power_dbm, m.direct_power_dbm, m.delay_spread_ns)
        for m in (origin.radio_map, origin.moved_map)
        if m
    ]
    digest = cache.digest(
        ParticleFilter, Task, task.test, task.window, _scene_text(origin.scene), origin.settings, maps
    )
    names = {h: {1: "limit-scan", math.inf: "limit-walk"}.get(h, f"limit-window-{h:g}") for h in sorted(histories)}
    return [cache.get(name, functools.partial(run_limit, name, h), digest, float(h)) for h, name in names.items()]


def _scene_text(scene: Scene | None) -> str | None:
    return scene.model_dump_json() if scene else None
