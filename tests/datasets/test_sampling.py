"""Where scans lie, and what the splits share."""

from itertools import combinations

import numpy as np
import pytest
import shapely
from pytest import approx
from scipy import stats
from scipy.spatial import KDTree

from rayprint import RayprintError, Scans, generate
from rayprint.datasets.holding_out import split_scans
from rayprint.scenes.plan import storey_plans
from tests.datasets.sites import box, map_of, open_floor, scans_of, two_rooms

WALKS = ["routes", "random-walk", "people"]
ROOMS = map_of(two_rooms())
OPEN = map_of(open_floor())


def steps(scans):
    """(steps, 2 ends, xyz)."""
    return scans.position[scans.windows(2)]


def places(scans):
    return set(map(tuple, scans.position))


def planned(radio_map, *surveys, **keys):
    return generate(radio_map, sampling={"surveys": surveys, **keys})


def assert_clear_of_obstacles(scene, scans):
    for plan in storey_plans(scene):
        solid = [run.footprint for run in plan.walls_to_walkers()] + [item.footprint for item in plan.storey.furniture]
        free = plan.floor.difference(shapely.union_all(solid))
        shapely.prepare(free)
        assert shapely.covers(free, shapely.linestrings(steps(scans[scans.floor == plan.index])[..., :2])).all()


def test_hall_follows_the_5g_paper():
    dataset = generate(map_of("hall"))
    assert len(dataset["train"]) + len(dataset["validation"]) == 2112
    assert [len(scans.windows(4)) for scans in dataset.values()] == approx([1676, 420, 300], abs=2)
    assert len(dataset["test"].windows(4)) == 300
    for scans in dataset.values():
        assert (np.abs(scans.position - [12.5, 10, 1]) <= [5, 3.5, 0]).all()
        assert np.median(np.linalg.norm(np.diff(steps(scans), axis=1), axis=2)) == approx(1)
        assert (np.diff(scans.time[scans.windows(2)]) == 1).all()
        assert len(np.unique(scans.position[:, :2] // 2.5, axis=0)) >= 12  # Of 16 squares.


def test_wifi_building_follows_the_wifi_paper():
    dataset = generate(map_of("wifi-building"))
    assert sum(map(len, dataset.values())) == 8312
    assert (
        sum(len(places(scans)) for scans in dataset.values()) == len(set().union(*map(places, dataset.values()))) == 836
    )
    for scans in dataset.values():
        assert np.bincount(scans.room) / len(scans) == approx(np.bincount(dataset["train"].room) / 5816, abs=0.02)


@pytest.mark.parametrize("kind", WALKS)
@pytest.mark.parametrize("scene", [two_rooms((512_345.67, 5_412_345.89)), "hall"], ids=["utm", "hall"])
def test_no_step_crosses_a_wall_furniture_or_a_void(kind, scene):
    radio_map = map_of(scene)
    scans = scans_of(radio_map, {"kind": kind, "scans": 3000, "speed_m_s": 1.4})
    assert len(scans) == 3000
    assert_clear_of_obstacles(radio_map.scene, scans)
    assert set(scans.floor) == set(range(len(radio_map.scene.storeys)))
    assert np.isfinite(scans.rss).all()
    assert (np.ptp(steps(scans)[..., 2], axis=1) == 0).all()


@pytest.mark.parametrize("kind", WALKS)
@pytest.mark.parametrize(("speed_m_s", "rate_hz"), [(1.2, 4), (0.7, 1)])
def test_walks_keep_their_speed_and_rate(kind, speed_m_s, rate_hz):
    scans = scans_of(ROOMS, {"kind": kind, "scans": 1000, "speed_m_s": speed_m_s, "rate_hz": rate_hz})
    speeds = np.linalg.norm(np.diff(steps(scans), axis=1), axis=2) * rate_hz
    assert (np.median(speeds), speeds.max()) == approx((speed_m_s, speed_m_s), rel=1e-5)
    np.testing.assert_allclose(np.diff(scans.time[scans.windows(2)]), 1 / rate_hz)


@pytest.mark.parametrize("kind", WALKS)
def test_slow_scanning_and_cramped_rooms_still_give_walks(kind):
    for radio_map, rate_hz in ((ROOMS, 0.1), (map_of(open_floor(1.3)), 1)):
        scans = scans_of(radio_map, {"kind": kind, "scans": 201, "rate_hz": rate_hz})
        assert len(scans) == 201
        assert len(places(scans)) > 5
        assert np.isfinite(scans.rss).all()


def test_a_random_walk_turns_by_its_setting():
    radio_map = map_of(open_floor(200, receivers={"spacing": 10}))
    scans = scans_of(radio_map, {"kind": "random-walk", "scans": 5000, "walk_scans": 20, "turn_deg": 15})
    moves = np.diff(scans.position[scans.windows(3), :2] @ [1, 1j])
    assert stats.iqr(np.angle(moves[:, 1] / moves[:, 0], deg=True), scale="normal") == approx(15, rel=0.06)


def test_people_change_rooms_through_the_door_and_stay_put_without_one():
    scans = scans_of(ROOMS, {"kind": "people", "scans": 2000})
    assert all(len(set(scans.room[scans.trajectory == walk])) == 2 for walk in range(20))
    scans = scans_of(map_of(two_rooms(door=False)), {"kind": "people", "scans": 2000})
    assert all(len(set(scans.room[scans.trajectory == walk])) == 1 for walk in range(20))
    assert set(scans.room) == {0, 1}


def test_a_route_is_followed_exactly_and_goes_round_a_wall():
    scans = scans_of(OPEN, {"kind": "routes", "routes": [{"waypoints": [[1, 1], [4, 1], [4, 5]]}]})
    np.testing.assert_allclose(scans.position[:, :2], [[1, 1], [2, 1], [3, 1], [4, 1], [4, 2], [4, 3], [4, 4], [4, 5]])
    scans = scans_of(ROOMS, {"kind": "routes", "routes": [{"waypoints": [[4, 1], [6, 1]]}]})
    assert_clear_of_obstacles(ROOMS.scene, scans)
    assert scans.position[:, 1].max() > 4


@pytest.mark.parametrize(
    ("door", "goal", "message"),
    [(True, [2.5, 3], r"waypoints\[1\].*furniture"), (False, [8, 1], "cannot be reached"), (True, [1, 1], "no length")],
)
def test_an_impossible_route_is_explained(door, goal, message):
    with pytest.raises(RayprintError, match=rf"surveys\[0\].*{message}"):
        scans_of(map_of(two_rooms(door=door)), {"kind": "routes", "routes": [{"waypoints": [[1, 1], goal]}]})


def test_random_points_are_uniform_and_can_repeat():
    scans = scans_of(OPEN, {"kind": "points", "scans": 15_000, "repeats": 3})
    assert len(places(scans)) == 5000
    for axis in scans.position[::3, :2].T:
        assert stats.kstest(axis, stats.uniform(axis.min(), np.ptp(axis)).cdf).pvalue > 0.01
        assert np.ptp(axis) > 9.3


@pytest.mark.parametrize("kind", ["grid", "points", *WALKS])
def test_surveys_keep_to_their_rooms_and_to_the_map(kind):
    assert set(scans_of(ROOMS, {"kind": kind, "scans": 500, "rooms": ["east"]}).room) == {1}
    limited = map_of(two_rooms(receivers={"rooms": ["west"]}))
    assert set(scans_of(limited, {"kind": kind, "scans": 500}).room) == {0}
    with pytest.raises(RayprintError, match="rooms"):
        scans_of(limited, {"kind": kind, "rooms": ["east"]})


@pytest.mark.parametrize("kind", ["points", *WALKS])
@pytest.mark.parametrize("storeys", [[], [{"height": 3, "outline": box(0, 0, 10, 10)}]])
def test_surveys_stay_near_listed_points(kind, storeys):
    listed = np.random.default_rng(0).uniform((1, 1, 1.2), (5, 4, 1.2), (80, 3))
    scans = scans_of(
        map_of(open_floor(storeys=storeys, receivers={"points": listed.tolist()})), {"kind": kind, "scans": 300}
    )
    assert KDTree(listed).query(scans.position)[0].max() < 0.6
    assert np.isfinite(scans.rss).all()


def test_walks_avoid_a_closed_room_that_the_grid_missed():
    closet = {"name": "closet", "outline": box(3.1, 3.1, 4.9, 4.9), "walls": "brick"}
    door = {
        "start": [3.1, 3.1],
        "end": [4.9, 3.1],
        "openings": [{"offset": 0.4, "width": 1, "height": 2, "material": "wood"}],
    }
    storey = {"height": 3, "outline": box(0, 0, 10, 10), "rooms": [closet], "walls": [door]}
    scans = scans_of(map_of(open_floor(storeys=[storey], receivers={"spacing": 2})), {"kind": "people", "scans": 2000})
    assert (scans.room == -1).all()


def test_a_grid_can_be_thinned_and_a_later_grid_takes_the_other_points():
    dataset = planned(OPEN, {"kind": "grid", "spacing_m": 1.5, "splits": "train"}, {"kind": "grid", "splits": "test"})
    assert np.unique(np.diff(np.unique(dataset["train"].position[:, 0]))) == 1.5
    assert (
        len(places(dataset["train"]) | places(dataset["test"])) == len(dataset["train"]) + len(dataset["test"]) == 400
    )
    with pytest.raises(RayprintError, match="split_by: time"):
        planned(OPEN, {"kind": "grid", "splits": "train"}, {"kind": "grid", "splits": "test"})


@pytest.mark.parametrize("kind", ["grid", "points", *WALKS])
def test_splits_share_no_position_walk_or_time_by_default(kind):
    dataset = planned(ROOMS, {"kind": kind, "scans": 2000})
    assert [len(scans) for scans in dataset.values()] == approx([1400, 200, 400], abs=10)
    for earlier, later in combinations(dataset.values(), 2):
        assert places(earlier).isdisjoint(places(later))
        assert set(earlier.trajectory) & set(later.trajectory) <= {-1}
        assert earlier.time.max() < later.time.min()


def test_laps_do_not_bring_the_test_split_onto_the_training_stretch():
    route = {"kind": "routes", "routes": [{"waypoints": [[0.5, 5], [9.5, 5]]}], "scans": 500, "speed_m_s": 0.3}
    dataset = planned(OPEN, route)
    assert dataset["train"].position[:, 0].max() < dataset["test"].position[:, 0].min()


def test_splits_by_devices_time_and_rows():
    grid = {"kind": "grid", "repeats": 10}
    for first, second in combinations(planned(ROOMS, grid, split_by="devices").values(), 2):
        assert set(first.device).isdisjoint(second.device)
        assert places(first).isdisjoint(places(second))
    by_time = planned(ROOMS, grid, split_by="time")
    assert places(by_time["train"]) == places(by_time["test"])
    assert by_time["train"].time.max() < by_time["test"].time.min()
    with pytest.raises(RayprintError, match=r"devices\.count"):
        generate(ROOMS, measurement="ideal", sampling={"split_by": "devices"})


def test_a_random_split_of_rows_deals_out_one_survey():
    dealt = planned(ROOMS, {"kind": "people", "scans": 1000}, split_by="rows")
    whole = planned(ROOMS, {"kind": "people", "scans": 1000, "splits": "train"}, split_by="rows")["train"]
    assert [len(scans) for scans in dealt.values()] == [700, 100, 200]
    order = np.argsort(np.concatenate([scans.time for scans in dealt.values()]))
    np.testing.assert_array_equal(np.concatenate([scans.rss for scans in dealt.values()])[order], whole.rss)
    assert not len(dealt["train"].windows(2))


def test_measured_scans_split_by_position_and_by_stretch():
    still = scans_of(ROOMS, {"kind": "grid", "repeats": 5})
    for first, second in combinations(split_scans(still).values(), 2):
        assert places(first).isdisjoint(places(second))
    walk = Scans.of(
        np.zeros((1000, 1)), ["a"], np.arange(2000).reshape(-1, 2), trajectory=np.zeros(1000), time=np.arange(1000)
    )
    parts = split_scans(walk)
    assert [len(scans) for scans in parts.values()] == [700, 100, 200]
    assert all((np.diff(scans.time[scans.windows(4)]) == 1).all() for scans in parts.values())


@pytest.mark.parametrize("form", ["laps over marked points", "several heights"])
def test_no_measured_position_is_in_two_splits(form):
    position = np.column_stack([np.arange(910) % 70, np.zeros(910), np.arange(910) // 70 * (form == "several heights")])
    scans = Scans.of(np.zeros((910, 1)), ["a"], position, trajectory=np.full(910, -(form == "several heights")))
    assert [len(set(part.position[:, 0])) for part in split_scans(scans).values()] == [49, 7, 14]
