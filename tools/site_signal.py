"""Calibration against its targets: on the public sites, and on synthetic twins whose truth is known.

RAYPRINT_DATA=FOLDER python tools/site_signal.py [sites] [defaults] [twins] [time]
"""

import sys
import time
from itertools import product

import numpy as np
import pandas as pd
from sites import load_site, traced

import rayprint
from rayprint import Scans, Scene
from rayprint.scenes.materials import Material
from rayprint.studies.calibration.fitting import FLOOR_DBM
from rayprint.studies.calibration.links import Links, groups
from rayprint.studies.gap.baselines import path_loss_models
from rayprint.workflows.calibrate import calibrate

TARGETS_DB = {"ble-flat": 5.3, "hcxy": 6.5, "auckland-tower": 4.5}
FOLDS = 10
TWIN_SCANS, AUDIBLE_DBM = 10, -85
TWIN_NOISE = {
    "2 dB of noise": {"preset": "ideal", "noise": {"sigma_db": 2}, "detection": {"snr_db": 2, "softness_db": 1.9}},
    "fading and noise": {"preset": "wifi", "calibration": "off", "devices": "off", "body": "off"},
}


def signal_rows() -> pd.DataFrame:
    """Each model's RMSE on each site: on single scans for ble-flat, and on point means for the others."""
    rows = []
    for name, target_db in TARGETS_DB.items():
        site = load_site(name)
        if site.test is None:
            fold = np.random.default_rng(0).permutation(len(site.train)) % FOLDS
            splits = [(site.train[fold != number], site.train[fold == number]) for number in range(FOLDS)]
        else:
            splits = [(site.train, site.test if name == "ble-flat" else point_means(site.test))]
        errors_db = pd.concat([link_errors_db(site.scene, train, test) for train, test in splits])
        for model, rmse_db in np.sqrt((errors_db**2).mean()).items():
            rows.append((name, model, rmse_db, target_db if model == "calibrated" else np.nan))
    return pd.DataFrame(rows, columns=["site", "model", "rmse_db", "target_db"])


def point_means(scans: Scans) -> Scans:
    point = groups(*scans.position.T)
    rss, position = (pd.DataFrame(values).groupby(point).mean() for values in (scans.rss, scans.position))
    return Scans.of(rss, scans.transmitters, position)


def link_errors_db(scene: Scene, train: Scans, test: Scans) -> pd.DataFrame:
    """On the heard test links. A model gets a test scan's position and nothing else, not even its device."""
    heard, result = ~np.isnan(test.rss), calibrate(scene, train)
    print(scene.name, *result.summary(), file=sys.stderr)
    links = Links.of(train)
    models = path_loss_models(scene, links, test.position, heard)
    plain_dbm = traced(scene, points=np.vstack([links.position, test.position])).power_dbm.clip(FLOOR_DBM)
    models["ray traced, one offset"] = plain_dbm[-len(test) :] + np.nanmean(links.mean_dbm - plain_dbm[: -len(test)])
    models["calibrated"] = traced(result.scene, points=test.position).power_dbm.clip(FLOOR_DBM)
    return pd.DataFrame({name: (test.rss - levels_dbm)[heard] for name, levels_dbm in models.items()})


def default_rows() -> pd.DataFrame:
    """How well each choice of partitions and clutter fits the training links, with an offset for each transmitter."""
    rows = []
    for site, partition, clutter_db_per_m in product(map(load_site, TARGETS_DB), ("plasterboard", "brick"), (0, 0.2)):
        used = {name: site.scene.material(name) for _, name in site.scene.material_uses()}
        swapped = {name: old.model_copy(update={"itu": partition}) for name, old in used.items() if old.itu == "brick"}
        scene = site.scene.model_copy(update={"materials": used | swapped, "clutter_db_per_m": clutter_db_per_m})
        links = Links.of(site.train)
        errors_db = links.mean_dbm - traced(scene, points=links.position).power_dbm.clip(FLOOR_DBM)
        errors_db = errors_db[:, np.isfinite(errors_db).any(axis=0)]
        rmse_db = np.sqrt(np.nanmean((errors_db - np.nanmean(errors_db, axis=0)) ** 2))
        rows.append((site.name, partition, clutter_db_per_m, rmse_db))
    return pd.DataFrame(rows, columns=["site", "partitions", "clutter_db_per_m", "rmse_db"])


def hidden(scene: Scene, rng: np.random.Generator) -> Scene:
    """Each wall and slab material becomes another ITU material of another thickness, and each power shifts."""
    swaps = {
        "concrete": ("brick", "concrete"),
        "brick": ("concrete", "plasterboard"),
        "plasterboard": ("brick", "wood", "chipboard"),
        "wood": ("chipboard", "plywood", "glass"),
    }
    materials = dict(scene.materials)
    for name in dict.fromkeys(name for _, name in scene.material_uses()):
        if (material := scene.material(name)).itu in swaps:
            thickness_m = material.thickness_m * rng.uniform(0.7, 1.4)
            materials[name] = Material(itu=str(rng.choice(swaps[material.itu])), thickness=thickness_m)
    transmitters = [
        tx.model_copy(update={"power_dbm": scene.carrier(tx).power_dbm + rng.normal(-3, 4)})
        for tx in scene.transmitters
    ]
    return scene.model_copy(update={"materials": materials, "transmitters": tuple(transmitters)})


def twin_scenes() -> list[Scene]:
    generated = (
        rayprint.building(seed=seed, kind=kind, storeys=1, area_m2=400, transmitters=5)
        for seed, kind in ((1, "office"), (2, "flats"))
    )
    return [rayprint.load_scene("wifi-building"), *generated]


def twin_rows() -> pd.DataFrame:
    """The map's RMSE against the twin's, on every grid link above -85 dBm, before and after calibration."""
    rows = []
    for seed, scene in enumerate(twin_scenes()):
        truth = traced(hidden(scene, np.random.default_rng(seed)), seed=100)

        def rmse_db(scene: Scene, truth=truth) -> float:
            errors_db = traced(scene, points=truth.positions).power_dbm.clip(FLOOR_DBM) - truth.power_dbm
            return float(np.sqrt(np.mean(errors_db[truth.power_dbm > AUDIBLE_DBM] ** 2)))

        for points, noise in ((10, "fading and noise"), *((50, noise) for noise in TWIN_NOISE)):
            plan = {"kind": "points", "scans": points * TWIN_SCANS, "repeats": TWIN_SCANS, "splits": "train"}
            survey = rayprint.generate(truth, seed=seed, measurement=TWIN_NOISE[noise], sampling={"surveys": [plan]})
            result = calibrate(scene, survey)
            rows.append((scene.name, points, noise, rmse_db(scene), rmse_db(result.scene)))
            print(*rows[-1], *result.summary(), file=sys.stderr)
    return pd.DataFrame(rows, columns=["scene", "points", "survey", "before_db", "after_db"])


def time_rows() -> pd.DataFrame:
    """The CPU time of `calibrate` over that of `simulate`, both with their defaults and with compiled kernels."""
    rows = []
    for site in map(load_site, TARGETS_DB):
        rayprint.simulate(site.scene, rays=256)
        start_s = time.process_time()
        rayprint.simulate(site.scene)
        simulated_s = time.process_time()
        calibrate(site.scene, site.train)
        rows.append((site.name, (time.process_time() - simulated_s) / (simulated_s - start_s)))
    return pd.DataFrame(rows, columns=["site", "times_simulate"])


if __name__ == "__main__":
    parts = {"sites": signal_rows, "defaults": default_rows, "twins": twin_rows, "time": time_rows}
    for part in sys.argv[1:] or parts:
        print(parts[part]().to_string(index=False, float_format="{:.2f}".format, na_rep=""), end="\n\n", flush=True)
