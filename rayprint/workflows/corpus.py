"""`rayprint corpus`."""

import os
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from rayprint.errors import RayprintError
from rayprint.files import PathLike
from rayprint.progress import Progress, quiet
from rayprint.scenes.generator import check_request, generate_building
from rayprint.scenes.loading import SceneLike, load_recipe, recipe_from_dict
from rayprint.scenes.schema import Scene
from rayprint.simulator.solve import DEFAULT_TOLERANCE_DB, check_settings
from rayprint.studies.corpus.folder import INDEX_NAME, Parcel, claim_folder, pack_dataset
from rayprint.studies.corpus.jobs import Job, Settings, list_members
from rayprint.studies.corpus.run import complete_corpus
from rayprint.studies.corpus.workers import dask_workers, local_workers
from rayprint.workflows.generate import generate
from rayprint.workflows.simulate import simulate


def corpus(
    scenes: SceneLike | Iterable[SceneLike] = (),
    *,
    output: PathLike,
    count: int = 0,
    seed: int = 0,
    kind: str | None = None,
    storeys: int | None = None,
    area_m2: float | None = None,
    transmitters: int | None = None,
    technology: str = "wifi",
    tolerance_db: float = DEFAULT_TOLERANCE_DB,
    rays: int | None = None,
    like: SceneLike | None = None,
    measurement: Mapping[str, Any] | str | None = None,
    sampling: Mapping[str, Any] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = quiet,
) -> pd.DataFrame:
    """Write a dataset for each of many buildings into the folder `output`, and return its index.

    The same call resumes a stopped run. A building that fails has the `status` "failed" and an `error`; only if all
    fail is that raised.

    Args:
        scenes: Scenes, scene files, bundled names, or folders of scene files.
        count: How many buildings to generate as well.
        seed: Corpora with different seeds share no generated building.
        kind, storeys, area_m2, transmitters, technology: For generated buildings, as in `rayprint.building`.
        tolerance_db, rays: As in `rayprint.simulate`.
        like, measurement, sampling: As in `rayprint.generate`.
        workers: Processes on this machine. By default one a core, up to four.
        scheduler: The address of a Dask scheduler, whose workers are used instead.
    """
    building: dict[str, Any] = {"kind": kind, "storeys": storeys, "area_m2": area_m2, "transmitters": transmitters}
    building["technology"] = technology
    check_request(**building)
    if not count and (technology != "wifi" or any((kind, storeys, area_m2, transmitters))):
        raise RayprintError(
            "Kind, storeys, area, transmitters and technology shape generated buildings, and change no scene file. "
            "Give a count of buildings to generate, or leave them out."
        )
    if workers is not None and (scheduler or workers < 1):
        raise RayprintError("Give either a number of workers on this machine, 1 or more, or a cluster's scheduler.")
    # A mistake here would otherwise show only after each building had been traced.
    recipe_from_dict({"measurement": measurement, "sampling": sampling}, "corpus")
    check_settings(tolerance_db=tolerance_db, rays=rays)
    settings = Settings(
        seed=seed,
        building=building,
        tolerance_db=tolerance_db,
        rays=rays,
        like=None if like is None else load_recipe(like),
        measurement=measurement,
        sampling=sampling,
    )
    members = list_members(count, [scenes] if isinstance(scenes, Scene | str | os.PathLike) else scenes, settings)
    with claim_folder(output, settings) as folder:
        pool = dask_workers(scheduler) if scheduler else local_workers(workers)
        index = complete_corpus(folder, members, settings, make_dataset, pool, progress)
    if not (index["status"] == "done").any():
        raise RayprintError(
            f"No building succeeded; {Path(output, INDEX_NAME)} gives each reason. "
            f"The first, for {index['building'][0]}: {index['error'][0]}"
        )
    return index


def make_dataset(job: Job) -> Parcel:
    """A worker's part: one building, from its seed or its scene to the bytes of its dataset file."""
    settings = job.settings
    if (installed := version("rayprint")) != settings.rayprint_version:
        raise RayprintError(f"The worker has rayprint {installed}. Install {settings.rayprint_version} on it.")
    scene = job.scene or generate_building(job.seed, **settings.building)
    radio_map = simulate(scene, seed=job.seed, tolerance_db=settings.tolerance_db, rays=settings.rays)
    dataset = generate(
        radio_map, seed=job.seed, like=settings.like, measurement=settings.measurement, sampling=settings.sampling
    )
    return pack_dataset(dataset, job)
