"""The measurement model that gives generated scans a survey's noise."""

from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import digamma, polygamma

from rayprint.datasets.fading import frequency_branches, k_factor, measured_bandwidth_hz
from rayprint.datasets.repeats import is_fresh
from rayprint.datasets.scans import Scans
from rayprint.scenes.measurement import Measurement
from rayprint.simulator.budget import DB_PER_RELATIVE
from rayprint.simulator.radio_map import RadioMap
from rayprint.studies.calibration.links import STAY_M, Values, cells, steady_deviations_db
from rayprint.studies.calibration.regression import FINE, Regression, Solution

_LONGEST_LAG, _FEWEST_PAIRS = 5, 50
_MOST_BRANCHES = 1000.0


def fit_measurement(scans: Scans, regression: Regression, solution: Solution, radio_map: RadioMap) -> Measurement:
    """The scene's model, with all that the survey can tell replaced. `radio_map` is at the links' rows.

    A survey cannot tell passing people from noise, or the carrier's body from fading, so those count in the latter.
    """
    scene, hearing, links = radio_map.scene, regression.hearing, regression.links
    given, scans = scene.measurement.resolved(scene.technology), scans[is_fresh(scans)]
    fine_db2, noise_db = regression.variances_db2[FINE], links.noise_db
    if noise_db is None:
        noise_db = min(given.noise.sigma_db, np.sqrt(fine_db2 / 2))
        fine_db2 -= noise_db**2
    branches, fading_loss_db = _fading(radio_map, links.blend.T @ links.heard > 0, fine_db2)
    doubts_db2 = [
        (block.doubt_db2 - regression.variances_db2[FINE] / links.stays[block.spots])[
            links.heard[block.spots, block.column] > 0
        ]
        for block in regression.blocks
    ]
    readings = scans.rss[~np.isnan(scans.rss)]
    step_db = next((step for step in (2.0, 1.0, 0.5) if (readings % step == 0).mean() > 0.99), 0.0)
    fitted: dict[str, dict[str, Any]] = {
        # The map is the mean of readings in dB, so the bias puts back what fading takes from that mean.
        "calibration": {
            "sigma_db": np.sqrt(np.median(np.concatenate(doubts_db2)).clip(0, 1600)),
            "bias_db": fading_loss_db,
        },
        "fading": {"branches": branches},
        "noise": {"sigma_db": np.sqrt(max(noise_db**2 - step_db**2 / 12, 0)), **_persistence(scans)},
        "people": {"share": 0.0},
        "body": {"loss_db": 0.0},
        "detection": {
            "snr_db": np.clip(hearing.threshold_dbm - np.median(radio_map.noise_floor_dbm), -200, 100),
            "softness_db": hearing.softness_db,
            "dropped": hearing.dropped,
        },
        "reporting": {"step_db": step_db},
    }
    fitted = {name: {key: round(float(value), 3) for key, value in keys.items()} for name, keys in fitted.items()}
    fitted["calibration"] |= {"kind": "field", "splits": "all"}
    fitted["reporting"] |= {"rounding": "nearest"}  # The map is fitted to values as they were reported.
    if len(gains_db := solution.effects.devices_db) > 1:
        fitted["devices"] = {"count": len(gains_db), "sigma_db": round(min(float(gains_db.std(ddof=1)), 40), 2)}
    elif np.ptp(links.device) == 0:
        fitted["devices"] = {"count": 1, "sigma_db": 0.0}
    return scene.measurement.changed(Measurement.model_validate(fitted))


def _fading(radio_map: RadioMap, heard: np.ndarray, variance_db2: float) -> tuple[float, float]:
    """The branches that give this variance on the heard links, and the mean loss in dB, by Nakagami's approximation."""
    carriers = map(radio_map.scene.carrier, radio_map.scene.transmitters)
    k = k_factor(radio_map.power_dbm, radio_map.direct_power_dbm).astype(float)
    in_band = frequency_branches(k, radio_map.delay_spread_ns, np.array(list(map(measured_bandwidth_hz, carriers))))
    shapes = np.quantile((in_band * (k + 1) ** 2 / (2 * k + 1))[heard], np.linspace(0.01, 0.99, 50))

    def excess_db2(branches: float) -> float:
        return DB_PER_RELATIVE**2 * polygamma(1, branches * shapes).mean() - variance_db2

    if excess_db2(_MOST_BRANCHES) > 0:
        return 0.0, 0.0
    branches = 1.0 if excess_db2(1) < 0 else brentq(excess_db2, 1, _MOST_BRANCHES)
    return branches, DB_PER_RELATIVE * np.mean(np.log(branches * shapes) - digamma(branches * shapes))


def _persistence(scans: Scans) -> dict[str, float]:
    """From how much less a stay's successive scans differ than those further apart. Without times, a scan is 1 s."""
    stay = cells(scans.position, STAY_M, scans.device)
    deviations_db = steady_deviations_db(scans.rss, stay)

    def changes_db2(lag: int) -> Values:
        changes = (deviations_db[lag:] - deviations_db[:-lag])[stay[lag:] == stay[:-lag]] ** 2
        return changes[np.isfinite(changes)]

    lag = next((lag for lag in range(_LONGEST_LAG, 1, -1) if len(changes_db2(lag)) >= _FEWEST_PAIRS), None)
    if lag is None or not (later := changes_db2(lag)).any():
        return {}
    ratio = changes_db2(1).mean() / later.mean()
    if ratio > 0.95:
        return {"correlation_s": 0.0}
    memories = np.linspace(0.01, 0.95, 95)
    memory = np.interp(-ratio, -(1 - memories) / (1 - memories**lag), memories)
    steps_s = np.diff(scans.time)[stay[1:] == stay[:-1]]
    step_s = np.median(steps_s[steps_s > 0]) if (steps_s > 0).any() else 1.0
    return {"correlation_s": min(-step_s / np.log(memory), 1e6)}
