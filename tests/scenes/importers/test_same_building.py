"""One building gives one scene, whatever format it comes in."""

import numpy as np
import pytest
import shapely

import rayprint
from rayprint.scenes.plan import storey_plans
from tests.scenes.importers import models

FAR = (512_345.678, 5_432_109.876)


def write(scene, kind, folder):
    path = folder / f"building.{kind}"
    if kind in ("dxf", "ifc"):
        return getattr(models, f"write_{kind}")(scene, path)
    mesh = models.solid_mesh(scene)
    if kind == "glb":
        mesh.vertices = mesh.vertices[:, [0, 2, 1]] * (1, 1, -1)
    mesh.export(path)
    return path


@pytest.mark.parametrize("kind", ["ifc", "dxf", "obj", "glb", "ply", "stl"])
@pytest.mark.parametrize("shape", [{}, {"turn_deg": 33, "origin": (-40, 25), "skew_m": 2.0}], ids=["square", "skewed"])
def test_each_wall_is_crossed_once(tmp_path, kind, shape):
    scene = models.two_rooms(**shape)
    imported = rayprint.import_model(write(scene, kind, tmp_path))
    assert models.share_alike(scene, imported) > 0.995
    assert len(imported.room_names) == 2
    assert not imported.meshes
    assert storey_plans(imported)[0].walkable().geom_type == "Polygon"


@pytest.mark.parametrize("kind", ["ifc", "dxf", "obj"])
def test_map_coordinates_are_kept(tmp_path, kind):
    scene = models.two_rooms(turn_deg=-17, origin=FAR)
    imported = rayprint.import_model(write(scene, kind, tmp_path))
    assert shapely.hausdorff_distance(*(shapely.Polygon(s.storeys[0].outline) for s in (scene, imported))) < 0.003
    assert models.share_alike(scene, imported) > 0.995


@pytest.mark.parametrize("kind", ["ifc", "stl"])
def test_storeys_share_their_slabs(tmp_path, kind):
    scene = models.two_rooms(storeys=3)
    imported = rayprint.import_model(write(scene, kind, tmp_path))
    assert imported.elevations_m == [0, 3, 6]
    assert len(imported.room_names) == 6
    assert models.share_alike(scene, imported) > 0.995


@pytest.mark.parametrize(("kind", "clutter_db_per_m"), [("dxf", 0.2), ("ifc", 0.2), ("stl", 0)])
def test_an_architects_empty_rooms_get_clutter(tmp_path, kind, clutter_db_per_m):
    assert rayprint.import_model(write(models.two_rooms(), kind, tmp_path)).clutter_db_per_m == clutter_db_per_m


def test_furniture_in_the_model_is_not_counted_again_as_clutter(tmp_path):
    import ifcopenshell.api

    model = ifcopenshell.open(path := write(models.two_rooms(), "ifc", tmp_path))
    ifcopenshell.api.run("root.reassign_class", model, product=model.by_type("IfcWall")[-1], ifc_class="IfcFurniture")
    model.write(path)
    assert rayprint.import_model(path).clutter_db_per_m == 0


def test_maps_agree_within_a_decibel(tmp_path):
    scene = models.two_rooms()
    expected = rayprint.simulate(scene, rays=100_000)
    for seed, kind in enumerate(["ifc", "dxf", "stl"], 1):
        imported = rayprint.import_model(write(scene, kind, tmp_path))
        empty = imported.model_copy(update={"transmitters": scene.transmitters, "clutter_db_per_m": 0})
        traced = rayprint.simulate(empty, rays=100_000, seed=seed)
        np.testing.assert_allclose(traced.positions, expected.positions, atol=1e-3)
        assert np.mean(np.abs(traced.power_dbm - expected.power_dbm) < 1) >= 0.95
