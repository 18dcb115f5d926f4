"""The limit against a closed form and against brute force, neither of which shares its filter or its tables."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, special

import rayprint
from rayprint.datasets.truth import Truth
from rayprint.localization.limit import pool
from rayprint.localization.limit.estimator import geometric_median, limit_estimates
from tests.datasets.sites import map_of, open_floor

CORNERS = [{"name": f"ap{n}", "position": [x, y, 2]} for n, (x, y) in enumerate([(1, 1), (5, 1), (1, 5), (5, 5)])]


@pytest.fixture(autouse=True)
def small_pool(monkeypatch):
    monkeypatch.setattr(pool, "_FEWEST_STATES", 20_000)


def dataset_of(survey, measurement, power_dbm=None, size_m=6):
    scene = open_floor(size_m).model_copy(update={"transmitters": ()}).model_dump(exclude_unset=True)
    scene = rayprint.Scene.model_validate(scene | {"transmitters": CORNERS})
    sampling = {"surveys": [survey | {"splits": "test"}]}
    return rayprint.generate(map_of(scene, power_dbm), measurement=measurement, sampling=sampling)


def errors_m(position, scans):
    return np.linalg.norm(position - scans.position[:, :2], axis=1)


def posterior_median(log_likelihood, points):
    """Of weighted points, by Weiszfeld's steps in float64."""
    weights = special.softmax(log_likelihood)
    points, weights = points[weights > 1e-7], weights[weights > 1e-7]
    at = weights @ points
    for _ in range(25):
        pull = weights / (np.linalg.norm(points - at, axis=1) + 1e-6)
        at = pull @ points / pull.sum()
    return at


def test_geometric_median_has_the_least_mean_distance():
    points = np.random.default_rng(0).exponential(size=(1, 200, 2)) ** 2 + 5e6
    best = optimize.minimize(lambda at: np.linalg.norm(points[0] - 5e6 - at, axis=1).mean(), [1, 1]).x
    assert geometric_median(points)[0] - 5e6 == pytest.approx(best, abs=0.01)


def test_one_scan_on_a_linear_map_has_the_least_squares_error():
    slopes = np.array([[2, 0], [-2, 0], [0, 2], [0, -2]])
    noise = {"preset": "ideal", "noise": {"sigma_db": 1.5}}
    dataset = dataset_of({"kind": "points", "scans": 1500}, noise, lambda p: -55 + p[:, :2] @ slopes.T, size_m=12)
    test, answers = dataset["test"], limit_estimates(dataset, [1])[1].position
    inner = (abs(test.position[:, :2] - 6) < 3.5).all(axis=1)
    least_squares = (test.rss + 55) @ slopes / 8
    assert np.linalg.norm(answers - least_squares, axis=1)[inner].mean() < 0.07
    rayleigh_mean_m = 1.5 / np.sqrt(8) * np.sqrt(np.pi / 2)
    assert errors_m(answers, test)[inner].mean() == pytest.approx(rayleigh_mean_m, rel=0.08)


def test_one_scan_with_every_effect_matches_the_sum_over_all_places_and_devices():
    reporting = {"step_db": 2, "rounding": "down", "range_dbm": [-120, -48]}
    effects = {"preset": "wifi", "detection": {"snr_db": 38}, "reporting": reporting}
    dataset = dataset_of({"kind": "points", "scans": 300}, effects)
    truth, test = Truth(dataset, "test"), dataset["test"]
    assert np.isnan(test.rss).mean() > 0.15
    assert (test.rss == -48).mean() > 0.03
    points = truth.area(truth.surveys[0][1]).lattice(0.15)
    law = truth.law(points)
    log_likelihood = special.logsumexp([law.log_likelihood(test.rss, gain) for gain in truth.device_gains_db], axis=0)
    exact = np.array([posterior_median(row, points[:, :2]) for row in log_likelihood])
    answers = limit_estimates(dataset, [1])[1].position
    assert np.median(np.linalg.norm(answers - exact, axis=1)) < 0.15
    assert errors_m(answers, test).mean() == pytest.approx(errors_m(exact, test).mean(), rel=0.02)


def test_windows_and_walks_match_the_sum_over_sampled_paths():
    """With Gaussian noise the likelihood of a whole path is known exactly, its correlation included."""
    steps, sigma_db, correlation_s = 5, 4, 6
    noise = {"preset": "ideal", "noise": {"sigma_db": sigma_db, "correlation_s": correlation_s}}
    dataset = dataset_of({"kind": "random-walk", "scans": 150 * steps, "walk_scans": steps}, noise)
    truth, test = Truth(dataset, "test"), dataset["test"]
    paths = truth.fresh_positions(truth.surveys[0][1], 60_000 * steps, seed=1).position
    mean_dbm, rss = (values.reshape(-1, steps, 4) for values in (truth.local_mean_dbm(paths), test.rss))
    ends, last = paths[steps - 1 :: steps, :2], slice(steps - 1, None, steps)

    def brute_force(history, correlation_s):
        lags = abs(np.subtract.outer(np.arange(history), np.arange(history)))
        whiten = np.linalg.inv(np.linalg.cholesky(sigma_db**2 * np.exp(-lags / correlation_s)))
        means, scans = ((whiten @ values[:, -history:]).reshape(len(values), -1) for values in (mean_dbm, rss))
        return np.array([posterior_median(row, ends) for row in scans @ means.T - (means**2).sum(axis=1) / 2])

    answers = limit_estimates(dataset, [3, math.inf])
    for history, exact in {3: brute_force(3, correlation_s), math.inf: brute_force(steps, correlation_s)}.items():
        ours = answers[history].position[last]
        assert np.median(np.linalg.norm(ours - exact, axis=1)) < 0.2
        assert errors_m(ours, test[last]).mean() == pytest.approx(errors_m(exact, test[last]).mean(), rel=0.04)
    ignoring_correlation = brute_force(steps, 1e-9)
    assert errors_m(ours, test[last]).mean() < 0.95 * errors_m(ignoring_correlation, test[last]).mean()


def test_answers_use_no_later_scan():
    dataset = dataset_of({"kind": "people", "scans": 24, "walk_scans": 12}, "wifi")
    before = limit_estimates(dataset, [1, 3, math.inf])
    dataset["test"].rss[-1] = -90
    after = limit_estimates(dataset, [1, 3, math.inf])
    for history in before:
        assert np.linalg.norm(before[history].position - after[history].position, axis=1)[:-1].mean() < 0.15
        assert not np.allclose(before[history].position[-1], after[history].position[-1], atol=0.3)


def test_scans_from_another_model_get_no_limit():
    dataset = dataset_of({"kind": "points", "scans": 500}, "wifi-paper")
    with pytest.raises(rayprint.RayprintError, match="do not follow"):
        limit_estimates(replace(dataset, settings=dataset.settings | {"seed": 1}), [1])


def test_without_noise_a_grid_is_placed_exactly():
    dataset = dataset_of({"kind": "grid"}, "ideal")
    assert errors_m(limit_estimates(dataset, [1])[1].position, dataset["test"]).mean() < 0.01
