from dataclasses import replace

import numpy as np
import pytest

import rayprint
from rayprint.datasets.scans import Scans
from rayprint.errors import RayprintError
from rayprint.localization.base import load_localizer
from rayprint.localization.bayes.localizer import Bayes
from rayprint.localization.methods import make_localizer
from rayprint.simulator.storage import save_radio_map
from tests.datasets.sites import map_of, open_floor, scans_of, two_rooms
from tests.localization.bayes.flat import (
    MAP,
    NOISE,
    SCENE,
    inside_90,
    one_by_one,
    points,
    power_dbm,
    walks,
    without_positions,
)
from tests.localization.sites import mean_error_m

TEST = points(500, seed=1)


@pytest.fixture(scope="module")
def surveyed():
    return Bayes().fit(points(600), scene=SCENE)


@pytest.fixture(scope="module")
def walked():
    return Bayes().fit(walks(600), scene=SCENE)


def within_a_ring(scans):
    """A survey and a test among twelve transmitters."""
    ring = [{"name": f"ap{n}", "position": [5 + 4 * np.cos(n), 3 + 2.5 * np.sin(n), 2]} for n in range(12)]
    radio_map = map_of(two_rooms(transmitters=ring))
    return [scans_of(radio_map, {"kind": "points", "scans": scans}, seed, **NOISE) for seed in (0, 1)]


def test_it_comes_near_the_exact_posterior_mean_and_beats_knn(surveyed):
    places = points(4000, seed=2).position
    log_chance = -((TEST.rss[:, None] - power_dbm(places)) ** 2).sum(axis=2) / (2 * 2.5**2)
    chance = np.exp(log_chance - log_chance.max(axis=1, keepdims=True))
    exact_m = np.hypot(*(chance @ places[:, :2] / chance.sum(axis=1, keepdims=True) - TEST.position[:, :2]).T).mean()
    assert mean_error_m(surveyed, TEST) < min(
        1.08 * exact_m, mean_error_m(make_localizer("knn").fit(points(600)), TEST)
    )
    assert (surveyed.locate(TEST).room == TEST.room).mean() > 0.98


def test_regions_hold_nine_in_ten(surveyed, walked):
    assert 0.85 < inside_90(surveyed, TEST) < 0.95
    assert 0.83 < inside_90(walked, walks(600, seed=1)) < 0.97


def test_an_unknown_gain_does_little_harm(surveyed):
    assert mean_error_m(surveyed, replace(TEST, rss=TEST.rss + 9)) < 1.1 * mean_error_m(surveyed, TEST)


@pytest.mark.parametrize("change_db", [-40, 30, np.nan])
def test_a_wild_reading_or_a_lost_one_does_little_harm(change_db):
    survey, test = within_a_ring(150)
    localizer, clean = Bayes().fit(survey), replace(test, rss=test.rss.copy())
    test.rss[:, 0] += change_db
    assert mean_error_m(localizer, test) < 1.4 * mean_error_m(localizer, clean)


def test_a_transmitter_that_the_survey_never_heard_changes_no_answer(surveyed):
    survey = points(600).with_transmitters([*TEST.transmitters, "new"])
    later = TEST.with_transmitters(survey.transmitters)
    later.rss[:, -1] = -45
    assert Bayes().fit(survey, scene=SCENE).predict(later) == pytest.approx(surveyed.predict(TEST), abs=1e-3)


def test_regions_allow_for_transmitters_that_have_gone():
    survey, test = within_a_ring(300)
    test.rss[:, ::4] = np.nan
    localizer = Bayes().fit(survey)
    assert inside_90(localizer, test) > 0.8
    assert mean_error_m(localizer, test) < 0.7 * mean_error_m(make_localizer("knn").fit(survey), test)


def test_silence_alone_tells_the_room():
    survey = points(300)
    heard = (survey.room == 0)[:, None] | np.array([True, True, False, False])
    survey = replace(survey, rss=np.where(heard, np.random.default_rng(0).normal(-60, 3, heard.shape), np.nan))
    asked = Scans.of([[-60, -60, -60, -60], [-60, -60, np.nan, np.nan]], survey.transmitters)
    assert Bayes().fit(replace(survey, rss=survey.rss.astype("f4"))).locate(asked).room.tolist() == [0, 1]


def test_history_helps(walked):
    test, errors_m = walks(300, seed=1), {}
    for window in (1, 4, None):
        errors_m[window] = mean_error_m(walked.set_params(window=window), test)
    assert errors_m[None] < errors_m[4] < 0.85 * errors_m[1]


def test_an_answer_depends_on_no_later_scan_and_no_other_walk(walked):
    test = walks(300, seed=1)
    assert walked.predict(test[100:130]) == pytest.approx(walked.predict(test)[100:130], abs=1e-6)
    assert walked.predict(TEST[7:8]) == pytest.approx(walked.predict(TEST)[7:8], abs=1e-6)


def test_the_filter_follows_the_scans_own_rate(walked):
    slow = walks(200, seed=1, rate_hz=0.3)
    untimed = replace(slow, time=np.full(len(slow), np.nan))
    assert mean_error_m(walked, slow) < min(1.1 * mean_error_m(walked, one_by_one(slow)), mean_error_m(walked, untimed))
    assert walked.set_params(interval_s=1 / 0.3).predict(untimed) == pytest.approx(walked.predict(slow), abs=1e-3)
    walked.set_params(interval_s=None)


def test_the_filter_finds_a_walker_who_jumps(walked):
    spot = np.array([[1, 3, 1.2]] * 20 + [[9, 3, 1.2]] * 20)
    rss = power_dbm(spot) + np.random.default_rng(0).normal(0, 2.5, (40, 4))
    assert mean_error_m(walked, (jump := Scans.of(rss, TEST.transmitters, spot, trajectory=np.zeros(40)))[:20]) < 1
    assert np.hypot(*(walked.predict(jump) - spot[:, :2])[30:].T).max() < 1.5


def test_a_simulated_map_needs_no_scans(surveyed):
    localizer = Bayes(radio_map=MAP).fit(TEST[:0])
    assert mean_error_m(localizer, TEST) < 1.6 * mean_error_m(surveyed, TEST)
    assert (localizer.locate(TEST).room == TEST.room).mean() > 0.9


def test_scans_without_positions_correct_the_offsets(surveyed):
    wrong = map_of(SCENE, lambda places: power_dbm(places) + np.array([26, 16, 20, 23]))
    before, after = (Bayes(radio_map=wrong).fit(scans) for scans in (TEST[:0], without_positions(points(600))))
    assert mean_error_m(after, TEST) < min(0.8 * mean_error_m(before, TEST), 1.15 * mean_error_m(surveyed, TEST))


def test_a_simulated_map_makes_a_few_points_worth_a_survey(surveyed):
    with_map, without = (Bayes(radio_map=radio_map).fit(points(12), scene=SCENE) for radio_map in (MAP, None))
    assert mean_error_m(with_map, TEST) < 1.1 * mean_error_m(surveyed, TEST) < mean_error_m(without, TEST)


def test_a_transmitter_may_be_in_the_scene_or_the_survey_alone(surveyed):
    survey, test = (replace(scans, transmitters=("ap0", "AP1", "ap2", "guest")) for scans in (points(300), TEST))
    assert mean_error_m(Bayes(radio_map=MAP).fit(survey), test) < 1.2 * mean_error_m(surveyed, TEST)


def test_only_a_scene_that_is_given_to_train_is_traced(monkeypatch):
    traced = []
    solve = pytest.importorskip("rayprint.simulator.solve")
    monkeypatch.setattr(solve, "compute_radio_map", lambda scene, progress: traced.append(scene) or MAP)
    dataset = rayprint.generate(MAP, sampling={"surveys": [{"kind": "points", "scans": 40}]})
    rayprint.train(dataset)
    rayprint.benchmark(dataset, methods=["bayes"], seeds=1, limit=False)
    assert not traced
    assert mean_error_m(rayprint.train(without_positions(TEST[:100]), scene=SCENE), TEST) < 1
    assert traced == [SCENE]


@pytest.mark.parametrize("from_file", [False, True])
def test_a_model_with_a_prior_reloads_and_never_refits_without_it(tmp_path, from_file):
    save_radio_map(MAP, tmp_path / "map.h5")
    localizer, test = Bayes(radio_map=tmp_path / "map.h5" if from_file else MAP).fit(points(10)), walks(20)
    localizer.save(tmp_path / "model")
    (tmp_path / "map.h5").unlink()
    loaded = load_localizer(tmp_path / "model")
    assert np.array_equal(loaded.locate(test).covariance, localizer.locate(test).covariance)
    assert make_localizer(localizer).radio_map is not None
    with pytest.raises(RayprintError, match="No such file" if from_file else "Set radio_map"):
        loaded.fit(points(10))


def test_a_survey_keeps_its_floor_number_and_far_off_coordinates():
    survey = points(60)
    assert set(Bayes(radio_map=MAP).fit(replace(survey, floor=survey.floor + 4)).locate(TEST).floor) == {4}
    unplaced = without_positions(replace(survey, floor=survey.floor + 4))
    assert set(Bayes(radio_map=MAP).fit(unplaced).locate(TEST).floor) == {4}
    shift = np.array([500_000, 4_865_000, 0])
    far = replace(survey, position=survey.position + shift)
    far.position[0] = 0
    assert mean_error_m(Bayes().fit(far), replace(TEST, position=TEST.position + shift)) < 1.2


@pytest.mark.parametrize(
    "rss, position",
    [
        ([[-50], [-60]], [[0, 0], [5, 0]]),
        ([[-50, -70]] * 5, [[1, 1]] * 5),
        ([[-50, np.nan], [np.nan, np.nan]], [[0, 0], [5, 0]]),
        ([[-50, np.nan], [np.nan, -50]], [[0, 0], [5000, 0]]),
        ([[20, 5], [10, 30], [40, 0]], [[0, 0], [0.01, 0], [0, 0.01]]),
    ],
)
@pytest.mark.parametrize("walk", [-1, 0])
@pytest.mark.filterwarnings("error")
def test_the_least_survey_still_gives_answers(rss, position, walk):
    survey = Scans.of(rss, list("ab"[: len(rss[0])]), position, trajectory=np.full(len(rss), walk))
    localizer = Bayes().fit(survey)
    for asked in (survey, replace(survey, rss=survey.rss * np.nan)):
        assert (np.linalg.eigvalsh(localizer.locate(asked).covariance) > 0).all()


@pytest.mark.parametrize(
    ("localizer", "scans", "message"),
    [
        (Bayes(), without_positions(TEST), "with an x and a y"),
        (Bayes(trace=True), TEST, "no scene to trace"),
        (Bayes(window=0), TEST, "greater than 0"),
        (Bayes(radio_map=MAP), replace(TEST, transmitters=tuple("wxyz")), "none of the scene's transmitters"),
        (Bayes(radio_map=MAP), replace(TEST, rss=TEST.rss * np.nan), "No training scan hears"),
        (Bayes(radio_map=MAP), replace(TEST, position=TEST.position * 1000), "do not fit"),
        (Bayes(radio_map=MAP), replace(TEST, floor=TEST.room.astype(np.int16) + 1), "number the floors from 0"),
        (Bayes(radio_map=map_of(open_floor(storeys=[]), positions=TEST.position)), TEST[:0], "no storeys"),
    ],
)
def test_mistakes_are_explained(localizer, scans, message):
    with pytest.raises(RayprintError, match=message):
        localizer.fit(scans)
