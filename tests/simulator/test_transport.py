from unittest import mock

import numpy as np

from rayprint import building, simulate
from rayprint.simulator.rays import BEAMS
from rayprint.simulator.steering import BeamRecord
from tests.simulator.sites import SPECULAR, open_air, room, scene_of


def test_a_transmitter_shut_in_a_steel_cabinet_is_unheard_after_bounded_work():
    cabinet = {"position": [3, 3], "size": [1, 0.6, 1.8], "material": "metal", "elevation": 0.1}
    with mock.patch.object(BeamRecord, "add", autospec=True, side_effect=BeamRecord.add) as rounds:
        radio_map = simulate(scene_of(room(furniture=[cabinet]), at=[3.1, 3.1, 1]), rays=200)
    assert sum(call.args[2][..., 1].sum() for call in rounds.call_args_list) < 200 * 5000
    assert np.median(radio_map.power_dbm) < -150


def test_diffracted_rays_are_thinned_only_where_they_add_little_variance():
    record, sums = BeamRecord(2), np.ones((2, 2, BEAMS, 2))
    sums[1, :, :, 0] = [[0.2], [5]]
    record.add(np.ones((2, BEAMS)), sums)
    assert 0.2 < record.edge_effort[0] < 0.5
    assert record.edge_effort[1] == 1


def test_thinning_diffracted_rays_keeps_their_power(monkeypatch):
    scene, shadow_dbm = scene_of(open_air({"start": [3, -20], "end": [3, 4], "material": "metal"}), at=[1, 1, 0]), []
    for effort in (0.1, 1.0):
        monkeypatch.setattr("rayprint.simulator.steering._EDGE_EFFORT_RANGE", (effort, effort))
        shadow_dbm.append(simulate(scene, points=[[4.5, 1, 0], [4.5, 2, 0]], rays=200_000).power_dbm)
    assert np.abs(np.subtract(*shadow_dbm)).max() < 0.7


def test_lucky_rays_leave_no_bright_streaks_in_a_large_building(monkeypatch):
    scene = building(7, kind="office", storeys=1, area_m2=3000, transmitters=4)
    scene = scene.model_copy(update={"transmitters": scene.transmitters[2:3]})
    found = simulate(scene, rays=60_000, **SPECULAR)
    monkeypatch.setattr("rayprint.simulator.transport._LARGE_TREE", 10**9)
    unthinned = simulate(scene, rays=60_000, seed=1, **SPECULAR)
    error_db = (found.power_dbm - unthinned.power_dbm)[unthinned.power_dbm > -80]
    assert abs(error_db.mean()) < 0.2
    assert found.error_db() < 1.3
