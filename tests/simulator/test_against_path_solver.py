"""The default solver against Sionna RT's PathSolver, one mechanism at a time."""

from itertools import product

import numpy as np
import pytest

from rayprint import simulate
from tests.simulator.sites import SPECULAR, WAVELENGTH_M, friis_db, rectangle, room, scene_of, share_within, two_rooms

CORNER = [[0, 0], [12, 0], [12, 12], [9, 12], [9, 3], [0, 3]]
ROUND_THE_CORNER = np.random.default_rng(0).permutation(
    list(product(np.arange(9.25, 12, 0.5), np.arange(3.25, 12, 0.5), [1.2]))
)[:20]


def both(scene, points, *, rays=20_000, max_depth=8, tolerance_db=0.4, **mechanisms):
    exact = simulate(scene, points=points, solver="paths", rays=rays, max_depth=max_depth, **mechanisms)
    return simulate(scene, points=points, tolerance_db=tolerance_db, **mechanisms), exact


def test_reflection_and_transmission():
    points = [[x, y, 1.0] for x in (0.75, 3.25, 5.75, 8.75) for y in (2.75, 5.25)]
    ours, exact = both(two_rooms(antenna="hw_dipole"), points, **SPECULAR)
    assert ours.power_dbm == pytest.approx(exact.power_dbm, abs=0.7)
    assert ours.direct_power_dbm == pytest.approx(exact.direct_power_dbm, abs=0.05)
    assert ours.delay_spread_ns == pytest.approx(exact.delay_spread_ns, rel=0.2)


@pytest.mark.parametrize(
    "mechanisms",
    [{"scattering": False}, {"diffraction": False}],
    ids=["diffraction", "scattering"],
)
def test_a_corridor_round_a_corner(mechanisms):
    materials = {"concrete": {"itu": "concrete", "scattering": 0.3}}
    scene = scene_of(room(outline=CORNER), at=[3.1, 1.1, 2.2], materials=materials)
    # Half of these links are too faint for the tolerance to cover, and PathSolver reads low on them with few rays.
    ours, exact = both(scene, ROUND_THE_CORNER, rays=30_000, tolerance_db=0.2, **mechanisms)
    assert share_within(ours, exact, 1.5) >= 0.9
    specular = simulate(scene, points=ROUND_THE_CORNER, **SPECULAR)
    assert np.max(ours.power_dbm - specular.power_dbm) > 1


@pytest.mark.parametrize("wall", [([4.3, 0], [4.3, 6]), ([3.1, 0], [5.5, 6])], ids=["upright", "oblique"])
def test_no_power_leaks_through_a_wall_that_is_off_the_grid(wall):
    start, end = np.array(wall)
    scene = scene_of(room(walls=[{"start": wall[0], "end": wall[1], "material": "concrete"}]), at=[1.7, 2.1, 1.0])
    behind = np.array([end[1] - start[1], start[0] - end[0]]) / np.linalg.norm(end - start) * 0.1
    # Points on both sides share cells.
    points = [[*(start + share * (end - start) + side * behind), 1.0] for share in (0.2, 0.45, 0.8) for side in (1, -1)]
    ours, exact = both(scene, points, **SPECULAR)
    assert ours.power_dbm == pytest.approx(exact.power_dbm, abs=1)
    assert (ours.power_dbm[1::2] - ours.power_dbm[::2] > 15).all()


def test_layered_and_loss_walls_from_both_sides():
    materials = {"faced": {"layers": [{"itu": "glass"}, {"itu": "brick", "thickness": 0.05}]}, "six": {"loss_db": 6}}
    walls = [{"start": [x, 0], "end": [x, 6], "material": name} for x, name in ((3, "faced"), (7, "six"))]
    for source in ([1.6, 2.1, 2], [5.4, 2.1, 2]):
        scene = scene_of(room(walls=walls), at=source, materials=materials)
        ours, exact = both(scene, [[x, 4.25, 1] for x in (2.25, 3.75, 8.25)], **SPECULAR)
        assert ours.power_dbm == pytest.approx(exact.power_dbm, abs=0.4)


def test_the_coherent_sum_is_the_two_ray_model():
    ground = {"height": 9, "outline": rectangle(-30, -30, 30, 30), "floor": "metal"}
    x = np.array([6.0, 6.1, 6.2, 6.3])
    points = np.column_stack([x, 0 * x, 0 * x + 1])
    radio_map = simulate(scene_of(ground, at=[0, 0, 2]), points=points, solver="paths", rays=1000, **SPECULAR)
    lengths_m = np.hypot(x, [[1], [3]])
    field = (10 ** (friis_db(lengths_m) / 20) * np.exp(-2j * np.pi * lengths_m / WAVELENGTH_M)).sum(axis=0)
    assert 10 ** (radio_map.coherent_power_dbm[:, 0] / 20) == pytest.approx(
        np.abs(field), abs=0.02 * np.abs(field).max()
    )
