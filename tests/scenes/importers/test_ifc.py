import numpy as np
import pytest
import shapely

import rayprint
from rayprint.errors import RayprintError
from tests.scenes.importers import models


def test_layers_doors_storeys_and_spaces_in_millimetres(tmp_path):
    layers = [("Masonry - Brick", 0.1), ("Metal - Stud Layer", 0.08), ("Gypsum Wall Board", 0.02)]
    path = models.write_ifc(models.two_rooms(turn_deg=70), tmp_path / "house.ifc", "MILLI", layers, door=True)
    scene = rayprint.import_model(path)
    (storey,) = scene.storeys
    assert (storey.name, storey.height, scene.room_names) == ("Level 0", 3, ("A0", "B0"))
    stack = scene.material("outer-wall").stack
    assert [(layer.itu, layer.thickness) for layer in stack] == [("brick", 0.1), (None, 0.08), ("plasterboard", 0.02)]
    (door,) = [opening for wall in storey.walls for opening in wall.openings]
    assert (door.width, door.height, door.material, door.is_door) == (1, 2.1, "wood-40", True)

    # The walls were drawn anticlockwise with their first layer on the right, which is outside.
    floor = shapely.Polygon(storey.outline)
    for wall in (wall for wall in storey.walls if not wall.openings):
        left = np.subtract(wall.end, wall.start)[::-1] * (-1, 1) / wall.length_m
        assert not shapely.contains_xy(floor, *(wall.point_at(1) + 0.1 * left))


def test_a_curved_wall(tmp_path):
    import ifcopenshell

    model = ifcopenshell.open(models.write_ifc(models.two_rooms(), tmp_path / "house.ifc"))
    arc = shapely.LineString([(2 + 1.5 * np.cos(a), 3 + 1.5 * np.sin(a)) for a in np.linspace(0, np.pi, 25)])
    points = [model.createIfcCartesianPoint(point) for point in arc.buffer(0.1, cap_style="flat").exterior.coords]
    model.by_type("IfcWall")[0].Representation.Representations[0].Items[0].SweptArea.OuterCurve.Points = points
    model.write(str(tmp_path / "house.ifc"))
    angles = np.linspace(0.1, 3.0, 100)
    ends = np.column_stack([2 + 1.8 * np.cos(angles), 3 + 1.8 * np.sin(angles), np.ones(100)])
    crossed_m = models.metres_crossed(
        rayprint.import_model(tmp_path / "house.ifc"), np.tile((2, 3, 1.0), (100, 1)), ends
    )
    assert crossed_m == pytest.approx(0.2, abs=0.01)


def test_half_a_file_is_not_half_a_building(tmp_path):
    path = models.write_ifc(models.two_rooms(), tmp_path / "house.ifc")
    path.write_bytes(path.read_bytes()[:-2000])
    with pytest.raises(RayprintError, match="not a whole IFC file"):
        rayprint.import_model(path)


def wall_stacks(tmp_path, material_of):
    """The layers of the walls, when `material_of(model, material)` gives what IFC says they are made of."""
    import ifcopenshell

    model = ifcopenshell.open(models.write_ifc(models.two_rooms(), tmp_path / "house.ifc"))
    made_of = material_of(model, model.createIfcMaterial)
    for relation in model.by_type("IfcRelAssociatesMaterial"):
        relation.RelatingMaterial = made_of
    model.write(str(tmp_path / "house.ifc"))
    scene = rayprint.import_model(tmp_path / "house.ifc", transmitters=0)
    materials = {scene.material(wall.material) for wall in scene.storeys[0].walls}
    return {tuple(layer.itu or "air" for layer in material.stack) for material in materials}


def test_only_a_layer_marked_as_a_gap_is_air(tmp_path):
    """ArchiCAD marks solid layers as UNKNOWN too, so that counts only for a layer without a material."""

    def layer_set(model, material):
        layers = [
            model.createIfcMaterialLayer(material("Brick"), 0.05, "UNKNOWN"),
            model.createIfcMaterialLayer(None, 0.03, "UNKNOWN"),
            model.createIfcMaterialLayer(None, 0.08),
            model.createIfcMaterialLayer(material("Mat 7"), 0.02, True),
            model.createIfcMaterialLayer(None, 0.02, False, Name="Gypsum board"),
        ]
        return model.createIfcMaterialLayerSet(layers, "wall")

    expected = ("brick", "air", "concrete", "air", "plasterboard")
    assert wall_stacks(tmp_path, layer_set) <= {expected, expected[::-1]}


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ("list", "brick"),
        ("constituents", "brick"),
        ("fractions", "wood"),
        ("one layer", "brick"),
        ("empty", "concrete"),
    ],
)
def test_a_wall_without_layers_is_not_made_of_its_plaster(tmp_path, form, expected):
    def made_of(model, material):
        materials = [material(name) for name in ("Plaster", "Timber", "Brick")]
        parts = [
            model.createIfcMaterialConstituent(Material=each, Fraction=share if form == "fractions" else None)
            for each, share in zip(materials, (0.1, 0.7, 0.2), strict=True)
        ]
        return {
            "list": model.createIfcMaterialList(materials),
            "one layer": model.createIfcMaterialLayer(materials[2], 0.2),
            "empty": model.createIfcMaterialConstituentSet(),
        }.get(form) or model.createIfcMaterialConstituentSet(MaterialConstituents=parts)

    assert wall_stacks(tmp_path, made_of) == {(expected,)}


def test_a_door_without_a_shape_still_closes_its_opening(tmp_path):
    import ifcopenshell

    model = ifcopenshell.open(models.write_ifc(models.two_rooms(), tmp_path / "house.ifc", door=True))
    model.by_type("IfcDoor")[0].Representation = None
    model.write(str(tmp_path / "house.ifc"))
    walls = rayprint.import_model(tmp_path / "house.ifc", transmitters=0).storeys[0].walls
    assert [opening.material for wall in walls for opening in wall.openings] == ["wood-40"]
