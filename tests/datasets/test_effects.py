"""Each effect alone, on a flat map, against its setting."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from rayprint import generate
from rayprint.datasets.truth import Truth
from tests.datasets.sites import map_of, open_floor, scans_of

LEVEL_DBM = -60
POINTS = {"kind": "points", "scans": 10_000}
WALKS = {"kind": "random-walk", "scans": 20_000, "walk_scans": 50}
FLAT = map_of(open_floor(), LEVEL_DBM)


def errors_db(survey, radio_map=FLAT, **effects):
    return scans_of(radio_map, survey, **effects).rss.astype(float) - LEVEL_DBM


def correlation(first, second):
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


def both_surveys(radio_map=FLAT, seed=0, **effects):
    """A dataset whose training and test splits visit the same points."""
    sampling = {"split_by": "time", "surveys": [{"kind": "grid", "repeats": 2, "splits": {"train": 0.5, "test": 0.5}}]}
    return generate(radio_map, seed=seed, measurement={"preset": "ideal", **effects}, sampling=sampling)


def test_ideal_readings_are_the_map_and_no_path_is_not_heard():
    radio_map = map_of(open_floor())
    radio_map.power_dbm[::7, 1] = -np.inf
    scans = scans_of(radio_map, {"kind": "grid"})
    np.testing.assert_array_equal(scans.position, radio_map.positions)
    np.testing.assert_array_equal(scans.rss, np.where(np.isinf(radio_map.power_dbm), np.nan, radio_map.power_dbm))


@pytest.mark.parametrize("correlation_m", [1.0, 3.0])
def test_the_calibration_field_has_its_spread_bias_and_correlation_length(correlation_m):
    radio_map = map_of(open_floor(40, transmitters=24, receivers={"spacing": 1}), LEVEL_DBM)
    calibration = {"sigma_db": 3.5, "bias_db": -2, "correlation_m": correlation_m}
    field = errors_db({"kind": "grid"}, radio_map, calibration=calibration).reshape(40, 40, 24)
    assert field.mean() == approx(-2, abs=0.15 * correlation_m)
    assert field.std() == approx(3.5, rel=0.04)
    for lag_m in (1, 3, 6):
        assert correlation(field[lag_m:], field[:-lag_m]) == approx(np.exp(-lag_m / correlation_m), abs=0.06)
        assert correlation(field[:, lag_m:], field[:, :-lag_m]) == approx(np.exp(-lag_m / correlation_m), abs=0.06)
    assert correlation(field[..., 1:], field[..., :-1]) == approx(0, abs=0.06)


def test_averaging_removes_independent_calibration_noise_but_not_the_field():
    survey = {"kind": "grid", "repeats": 25}
    field = errors_db(survey, calibration={"sigma_db": 3.5}).reshape(-1, 25, 4)
    assert np.ptp(field, axis=1).max() == 0
    independent = errors_db(survey, calibration={"sigma_db": 3.5, "kind": "independent"}).reshape(-1, 25, 4)
    assert stats.kstest(independent.ravel(), stats.norm(0, 3.5).cdf).pvalue > 0.01
    assert independent.mean(axis=1).std() == approx(3.5 / 5, rel=0.05)


def test_calibration_goes_to_all_splits_or_to_the_test_split():
    shared = both_surveys(calibration={"sigma_db": 3.5, "bias_db": -2})
    np.testing.assert_array_equal(shared["train"].rss, shared["test"].rss)
    gap = both_surveys(calibration={"sigma_db": 3.5, "bias_db": -2, "splits": "test"})
    assert (gap["train"].rss == LEVEL_DBM).all()
    np.testing.assert_array_equal(gap["test"].rss, shared["test"].rss)


@pytest.mark.parametrize("k_db", [-60, 0, 10])
def test_narrowband_fading_is_rician(k_db):
    radio_map = map_of(open_floor(30), LEVEL_DBM, k_db=k_db, delay_spread_ns=0)
    amplitude = 10 ** (errors_db(POINTS, radio_map, fading={"branches": 1}) / 20)
    k = 10 ** (k_db / 10)
    assert (
        stats.kstest(amplitude.ravel(), stats.rice(np.sqrt(2 * k), scale=np.sqrt(0.5 / (k + 1))).cdf).statistic < 0.01
    )
    assert correlation(amplitude[:, 0], amplitude[:, 1]) == approx(0, abs=0.03)


@pytest.mark.parametrize(("k_db", "delay_spread_ns", "branches"), [(-60, 10, 1), (-60, 60, 1), (3, 30, 1), (3, 30, 2)])
def test_wideband_fading_matches_a_simulated_multipath_channel(k_db, delay_spread_ns, branches):
    rng, k = np.random.default_rng(0), 10 ** (k_db / 10)
    delays = np.append(0, np.arange(0.025, 10, 0.05))
    powers = np.append(k, np.exp(-delays[1:]) / np.exp(-delays[1:]).sum()) / (k + 1)
    delays_s = delays * delay_spread_ns * 1e-9 / np.sqrt(powers @ delays**2 - (powers @ delays) ** 2)
    taps = rng.normal(size=(4000, len(delays), 2)) @ [1, 1j] * np.sqrt(powers / 2)
    taps[:, 0] = np.sqrt(powers[0])
    band_hz = (np.arange(40) + 0.5) / 40 * 20e6
    received = (np.abs(taps @ np.exp(-2j * np.pi * np.outer(delays_s, band_hz))) ** 2).mean(axis=1)
    radio_map = map_of(open_floor(), LEVEL_DBM, k_db=k_db, delay_spread_ns=delay_spread_ns)
    power = 10 ** (errors_db(POINTS, radio_map, fading={"branches": branches}) / 10)
    assert power.mean() == approx(1, abs=0.02)
    assert power.std() == approx(received.std() / np.sqrt(branches), rel=0.06)


def test_ss_rsrp_fades_over_the_synchronization_signal_and_not_the_whole_channel():
    radio_map = map_of(open_floor(technology="5g", frequency_ghz=3.5), LEVEL_DBM, k_db=-60, delay_spread_ns=20)
    assert errors_db(POINTS, radio_map, fading={"branches": 1}).std() == approx(5.57, rel=0.04)


def test_fading_persists_at_a_position_and_changes_within_a_wavelength():
    dataset = both_surveys(fading={"branches": 1})
    np.testing.assert_array_equal(dataset["train"].rss, dataset["test"].rss)
    fading, points = Truth(dataset, "test").fading, np.random.default_rng(0).uniform(1, 9, (5000, 3))
    here, near, far = (
        fading.at(points + np.array([step_m, 0, 0]), np.zeros(5000, int)) for step_m in (0, 0.002, 0.125)
    )
    assert correlation(here, near) > 0.9
    assert correlation(here, far) == approx(0, abs=0.03)


@pytest.mark.parametrize(("rate_hz", "correlation_s"), [(1, 0), (1, 3), (4, 3)])
def test_noise_is_correlated_along_a_walk_and_not_across_walks(rate_hz, correlation_s):
    noise = {"sigma_db": 2, "correlation_s": correlation_s}
    walks = errors_db(WALKS | {"rate_hz": rate_hz}, noise=noise).reshape(-1, 50, 4)
    assert (walks[:, 0].std(), walks[:, -1].std()) == approx((2, 2), rel=0.06)
    for lag in (1, 4):
        expected = np.exp(-lag / rate_hz / correlation_s) if correlation_s else 0
        assert correlation(walks[:, lag:], walks[:, :-lag]) == approx(expected, abs=0.03)
    assert correlation(walks[1:, 0], walks[:-1, -1]) == approx(0, abs=0.07)


@pytest.mark.parametrize("survey", [WALKS, POINTS])
def test_people_block_a_link_for_their_share_of_the_time(survey):
    loss_db = -errors_db(survey, people={"share": 0.1, "loss_db": 7, "duration_s": 4}).round(3)
    assert set(np.unique(loss_db)) == {0, 7}
    assert (loss_db > 0).mean() == approx(0.1, rel=0.06)


def test_a_passing_person_lasts_their_duration():
    walks = errors_db(WALKS, people={"share": 0.05, "duration_s": 4}).reshape(-1, 50, 4)
    assert correlation(walks[:, 2:], walks[:, :-2]) == approx(0.5, abs=0.04)
    assert correlation(walks[:, 4:], walks[:, :-4]) == approx(0, abs=0.04)


def test_the_body_hides_transmitters_that_are_behind_the_walker():
    scans = scans_of(FLAT, WALKS | {"scans": 300, "walk_scans": 300}, body={"loss_db": 6})
    place = scans.position[:, :2] @ [1, 1j]
    transmitters = np.array([tx.position[:2] for tx in FLAT.scene.transmitters]) @ [1, 1j]
    angle = np.angle((transmitters - place[1:, None]) / np.diff(place)[:, None])
    np.testing.assert_allclose(LEVEL_DBM - scans.rss[1:], 3 * (1 - np.cos(angle)), atol=0.01)


def test_each_device_has_one_gain_for_all_its_readings():
    scans = scans_of(FLAT, POINTS, devices={"count": 500, "sigma_db": 4})
    gains_db = np.zeros(500)
    gains_db[scans.device] = scans.rss[:, 0] - LEVEL_DBM
    np.testing.assert_allclose(scans.rss - LEVEL_DBM, np.tile(gains_db[scans.device, None], 4), atol=1e-4)
    assert gains_db.std() == approx(4, rel=0.1)
    assert len(scans.device_names) == 500


def test_drift_shifts_the_test_survey_only():
    dataset = both_surveys(map_of(open_floor(2, transmitters=400), LEVEL_DBM), drift={"transmitter_db": 2})
    assert (dataset["train"].rss == LEVEL_DBM).all()
    assert np.ptp(dataset["test"].rss, axis=0).max() == 0
    assert dataset["test"].rss[0].std() == approx(2, rel=0.1)
    small = map_of(open_floor(1), LEVEL_DBM)
    reboots = np.array([both_surveys(small, seed, drift={"common_db": 3})["test"].rss[0] for seed in range(50)])
    assert np.ptp(reboots, axis=1).max() == 0
    assert reboots.std() == approx(3, rel=0.3)


def test_failed_transmitters_are_silent_in_the_test_survey():
    named = both_surveys(faults={"failed": ["ap2"]})
    assert not np.isnan(named["train"].rss).any()
    assert np.isnan(named["test"].rss).mean(axis=0).tolist() == [0, 0, 1, 0]
    assert np.isnan(both_surveys(faults={"failed_share": 0.5})["test"].rss).mean(axis=0).sum() == 2


@pytest.mark.parametrize(
    ("keys", "floor_dbm"),
    [
        ({"receivers": {"noise_figure_db": 3}}, -174 + 73.01 + 3),
        ({"bandwidth_mhz": 80}, -174 + 79.03 + 7),
        ({"technology": "5g", "frequency_ghz": 3.5}, -174 + 44.77 + 7),
    ],
)
def test_detection_is_logistic_about_the_noise_floor(keys, floor_dbm):
    margins_db = np.array([-4, 0, 2, 30])
    radio_map = map_of(open_floor(**keys), floor_dbm + 5 + margins_db)
    scans = scans_of(radio_map, POINTS, detection={"snr_db": 5, "softness_db": 2, "dropped": 0.1})
    assert 1 - np.isnan(scans.rss).mean(axis=0) == approx(0.9 / (1 + np.exp(-margins_db / 2)), abs=0.015)


def test_ss_rsrp_is_reported_in_whole_db_within_its_range():
    radio_map = map_of(open_floor(technology="5g", frequency_ghz=3.5), np.array([0, -80, -100, -170]))
    rss = generate(radio_map, sampling={"surveys": [POINTS]})["train"].rss
    assert np.nanmax(rss) == -31
    assert np.isnan(rss[:, 3]).all()
    assert np.nanmax(np.abs(rss - rss.round())) == 0


def test_ss_rsrp_falls_into_the_bins_of_ts_38_133():
    """Report n stands for n - 157 dBm up to, but without, n - 156 dBm."""
    radio_map = map_of(open_floor(technology="5g", frequency_ghz=3.5), np.array([-155.1, -100.01, -99.99, -31.2]))
    quiet = dict.fromkeys(("calibration", "fading", "noise", "people", "body", "devices", "detection"), "off")
    rss = generate(radio_map, measurement=quiet, sampling={"surveys": [{"kind": "grid"}]})["train"].rss
    assert np.unique(rss + 157, axis=0).tolist() == [[1, 56, 57, 125]]


def test_changing_one_effect_leaves_the_positions_and_the_other_draws():
    noisy = scans_of(FLAT, WALKS, noise={"sigma_db": 2})
    lossy = scans_of(FLAT, WALKS, noise={"sigma_db": 2}, detection={"dropped": 0.5})
    np.testing.assert_array_equal(noisy.position, lossy.position)
    np.testing.assert_array_equal(np.where(np.isnan(lossy.rss), noisy.rss, lossy.rss), noisy.rss)
