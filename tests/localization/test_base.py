from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone

from rayprint.datasets.holding_out import set_aside
from rayprint.datasets.scans import Scans
from rayprint.errors import RayprintError
from rayprint.localization.base import Localizer
from rayprint.localization.estimates import Places
from rayprint.localization.methods import make_localizer
from rayprint.localization.preprocessing import RssScale, smoothed, training_windows
from tests.localization.sites import walks


class Spy(Localizer):
    def _fit(self, train, validation, scene, progress):
        self.train_, self.validation_ = train, validation

    def _locate(self, scans):
        self.seen_ = scans
        return np.tile([9.0, 1.0], (len(scans), 1))


def test_a_method_sees_only_readings_walk_boundaries_and_intervals():
    test = walks(3, floors=2)
    test = replace(test, trajectory=test.trajectory * 7 + 40, time=900 + 2 * np.arange(75.0), device=test.floor + 1)
    spy = Spy().fit(walks(2))
    spy.locate(test)
    seen = spy.seen_
    assert np.isnan(seen.position).all() and np.array_equal(seen.time, 2 * (np.arange(75) % 25))
    assert (seen.room == -1).all() and (seen.device == -1).all() and not seen.floor.any()
    assert np.array_equal(seen.rss, test.rss) and np.array_equal(seen.history(4), test.history(4))
    assert seen.trajectory.max() == 2


def test_bare_positions_get_the_room_of_the_nearest_surveyed_point():
    estimates = Spy().fit(walks(20)).locate(walks(1))
    assert {estimates.room_names[room] for room in estimates.room} == {"east-0"}


def test_transmitters_and_validation_rooms_are_matched_by_name():
    train, test = walks(20), walks(2, seed=1)
    shuffled = test.with_transmitters(["stranger", *test.transmitters[::-1]])
    shuffled = replace(shuffled, room=1 - test.room, room_names=test.room_names[::-1])
    knn = make_localizer("knn").fit(train)
    assert np.array_equal(knn.predict(shuffled), knn.predict(test))
    assert np.array_equal(Spy().fit(train, shuffled).validation_.room, test.room)
    with pytest.raises(RayprintError, match="none of the model's transmitters"):
        knn.predict(replace(test, transmitters=tuple("abcdef")))


def test_unlabelled_scans_are_left_out_of_training():
    train = walks(2)
    train.position[:10] = np.nan
    assert len(Spy().fit(train).train_) == 40
    with pytest.raises(RayprintError, match="with an x and a y"):
        Spy().fit(train[:10])


def test_misuse_is_named():
    with pytest.raises(RayprintError, match="Call fit first"):
        Spy().predict(walks(1))
    with pytest.raises(RayprintError, match="No training scan hears"):
        Spy().fit(replace(walks(1), rss=np.full((25, 6), np.nan)))
    broken = Spy().fit(walks(1))
    broken._locate = lambda scans: np.full((len(scans), 2), np.nan)
    with pytest.raises(RayprintError, match="NaN or infinity"):
        broken.predict(walks(1))


def test_no_scans_get_no_answers():
    assert make_localizer("knn").fit(walks(4)).predict(walks(1)[:0]).shape == (0, 2)


def test_scikit_learn_can_clone_a_method():
    assert clone(make_localizer("knn-window:window=3", seed=5)).set_params(k=2).get_params()["seed"] == 5


def test_the_likeliest_level_wins_before_its_rooms_are_compared():
    scans = Scans.of(np.zeros((3, 1)), ["a"], np.zeros((3, 2)), floor=[-1, 2, 2], room=[-1, 1, 0])
    places = Places.of(scans)
    assert places.index_of(scans).tolist() == [0, 2, 1]
    estimates = places.by_scores(np.zeros((1, 2)), np.array([[0.4, 0.25, 0.35]]))
    assert (estimates.floor[0], estimates.room[0]) == (2, 1)


def test_scaling_puts_not_heard_at_zero():
    scale = RssScale.of(Scans.of([[-90, -41]], "ab"))
    assert scale(np.float32([np.nan, -120, -90, -41])) == pytest.approx([0, 0, 0.02, 1])


def test_one_stray_reading_does_not_move_the_scale():
    train = walks(4)
    clean = RssScale.of(train)
    train.rss[0, 0] = -199
    assert RssScale.of(train).missing_dbm == clean.missing_dbm


def test_smoothing_is_causal_and_stays_within_a_walk():
    scans = Scans.of([[-60], [-63], [np.nan], [-90]], "a", trajectory=[0, 0, 0, 1])
    assert smoothed(scans, 2)[:, 0] == pytest.approx([-60, -62, -63, -90])


def test_a_walk_of_one_window_trains_once():
    scans = Scans.of(np.zeros((8, 1)), "a", trajectory=[0, 0, 0, 0, 1, 1, 1, -1])
    assert training_windows(scans, 3).tolist() == [[0, 0, 0], [0, 0, 1], [0, 1, 2], [1, 2, 3], [4, 5, 6], [7, 7, 7]]
    assert len(training_windows(scans, 1)) == 8


def test_validation_scans_share_no_position_with_the_rest():
    position = np.tile(np.random.default_rng(0).random((50, 2)), (4, 1))
    aside = set_aside(Scans.of(np.zeros((200, 1)), "a", position))
    assert aside.sum() == 20 and not np.isin(position[aside, 0], position[~aside, 0]).any()
    assert np.count_nonzero(np.diff(set_aside(walks(16)))) <= 4
