import numpy as np
import pytest

import rayprint
from rayprint.errors import RayprintError
from rayprint.simulator.backend import mi
from tests.scenes.importers import models

ROOM = """<scene version="2.1.0"><default name="half" value="1.5"/>{bsdf}
<shape type="cube"><transform name="to_world"><scale x="4" y="2" z="$half"/><rotate z="1" angle="90"/>
<translate value="10, 0, 1.5"/></transform><ref id="{name}"/></shape></scene>"""


def imported(folder, text):
    (folder / "scene.xml").write_text(text)
    return rayprint.import_model(folder / "scene.xml")


@pytest.mark.parametrize(
    ("name", "kind", "inside", "expected"),
    [
        ("mat-itu_brick.001", "twosided", '<bsdf type="diffuse"/>', {"itu": "brick", "thickness": 0.1}),
        (
            "mine",
            "itu-radio-material",
            '<string name="type" value="wood"/><float name="thickness" value="0.03"/>',
            {"itu": "wood", "thickness": 0.03},
        ),
        (
            "custom",
            "radio-material",
            '<float name="relative_permittivity" value="5"/><float name="scattering_coefficient" value="0.4"/>',
            {"permittivity": 5, "conductivity": 0, "thickness": 0.1, "scattering": 0.4},
        ),
        ("itu_floorboard", "diffuse", '<float name="thickness" value="0.03"/>', {"itu": "wood", "thickness": 0.03}),
        ("itu_metal", "radio-material", '<float name="thickness" value="10"/>', {"itu": "metal", "thickness": 3}),
    ],
)
def test_materials_of_every_version_and_transforms_in_order(tmp_path, name, kind, inside, expected):
    scene = imported(tmp_path, ROOM.format(name=name, bsdf=f'<bsdf type="{kind}" id="{name}">{inside}</bsdf>'))
    assert [material.model_dump(exclude_unset=True) for material in scene.materials.values()] == [expected]
    outline = np.array(scene.storeys[0].outline)
    np.testing.assert_allclose([outline.min(axis=0), outline.max(axis=0)], [(8, -4), (12, 4)], atol=0.003)
    assert (scene.elevations_m, scene.storeys[0].height) == ([0], 3)


def test_an_instance_of_an_included_solid_building(tmp_path):
    models.solid_mesh(models.two_rooms()).export(tmp_path / "house.ply")
    (tmp_path / "parts.xml").write_text(
        '<scene><shape type="shapegroup" id="g"><shape type="ply"><string name="filename" value="house.ply"/>'
        '<bsdf type="diffuse" id="itu_concrete"/></shape></shape></scene>'
    )
    scene = imported(
        tmp_path,
        '<scene><include filename="parts.xml"/><shape type="instance"><ref id="g"/><transform name="to_world">'
        '<matrix value="0 -1 0 7  1 0 0 0  0 0 1 0  0 0 0 1"/></transform></shape></scene>',
    )
    assert models.share_alike(models.two_rooms(90, (7, 0)), scene) > 0.995


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('<!DOCTYPE s [<!ENTITY a "aaaa">]><scene>&a;</scene>', "entities are not allowed"),
        ('<scene><include filename="scene.xml"/></scene>', "includes itself"),
        ('<scene><shape type="instance" id="a"><ref id="a"/></shape></scene>', "no mesh shapes"),
        ('<scene><shape type="shapegroup" id="g"><shape type="instance"><ref id="g"/></shape></shape>'
         '<shape type="instance"><ref id="g"/></shape></scene>', "hold themselves"),
        ('<scene>\n<shape type="ply"><string name="filename" value="gone.ply"/></shape></scene>', ":2: .*gone.ply"),
        ('<scene><shape type="cube"><transform><scale value="nan"/></transform></shape></scene>', "cannot be read"),
        ('<scene><shape type="cube"><transform>\n<scale value="1 2"/></transform></shape></scene>', ":2: .*1 or 3"),
        ('<scene><shape type="cube"><transform>' + '<scale value="9e9"/>' * 40 + "</transform></shape></scene>",
         "absurdly large"),
        ('<scene><shape type="cube"><ref/></shape></scene>', "Nothing has the id"),
        (f'<scene><include filename="{"x" * 300}"/></scene>', "There is no file"),
        ('<scene>\n<shape type="cube"><bsdf id="itu_wood"><float name="thickness" value="-1"/></bsdf></shape></scene>',
         ":2: <bsdf>: thickness is -1"),
        ('<?xml version="1.0" encoding="GBK"?><scene/>', "in UTF-8"),
        ("<scene><shape", "not whole XML"),
        ("<html/>", "not a Sionna"),
    ],
)  # fmt: skip
def test_bad_scenes_name_their_cause(tmp_path, text, message):
    with pytest.raises(RayprintError, match=message):
        imported(tmp_path, text)


@pytest.mark.parametrize(
    "text",
    [
        '<path value="parts"/><shape type="ply"><string name="filename" value="box.ply"/></shape>',
        '<include filename="parts/outer.xml"/><include filename="parts/shape.xml"/>',
        '<default name="room" value="parts/b"/><shape type="ply"><string name="filename" value="$roomox.ply"/></shape>',
        '<bsdf type="diffuse" id="a"/><alias id="a" as="b"/><shape type="disk"><ref id="b"/></shape>',
        '<shape type="rectangle"><transform name="to_world"><scale x="2"/>'
        '<lookat origin="1, 2, 3" target="4, 3, 5" up="0, 0, 1"/></transform></shape>',
        '<shape type="rectangle"><transform name="to_world"><rotate x="1" angle="90"/><translate value="-1"/>'
        "</transform></shape>",
    ],
)
def test_shapes_lie_where_mitsuba_puts_them(tmp_path, text):
    (parts := tmp_path / "parts").mkdir()
    models.trimesh.creation.box((1, 0.5, 0.7)).export(parts / "box.ply")
    (parts / "outer.xml").write_text('<scene version="3.0.0"><include filename="parts/shape.xml"/></scene>')
    (parts / "shape.xml").write_text('<shape version="3.0.0" type="rectangle"/>')
    scene = imported(tmp_path, f'<scene version="3.0.0">{text}</scene>')
    corners = np.concatenate([mesh.arrays()[0] for mesh in scene.meshes])
    theirs = mi.load_file(str(tmp_path / "scene.xml")).bbox()
    np.testing.assert_allclose([corners.min(axis=0), corners.max(axis=0)], [theirs.min, theirs.max], atol=1e-3)
