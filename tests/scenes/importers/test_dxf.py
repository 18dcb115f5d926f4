import ezdxf
import numpy as np
import pytest
from ezdxf import xclip, xref

import rayprint
from rayprint.errors import RayprintError
from tests.scenes.importers import models

WALL = {"layer": "WALL"}


def imported(document, folder, **options):
    document.saveas(folder / "plan.dxf")
    return rayprint.import_model(folder / "plan.dxf", **options)


def add_box(space, low, high, layer="WALL"):
    (x0, y0), (x1, y1) = low, high
    space.add_lwpolyline([(x0, y0), (x1, y0), (x1, y1), (x0, y1)], close=True, dxfattribs={"layer": layer})


def outwards(scene, centre, reach_m):
    angles = np.linspace(0.01, 6.28, 300)
    ends = np.column_stack([np.cos(angles), np.sin(angles), np.zeros(300)]) * reach_m + (*centre, 2.5)
    return models.metres_crossed(scene, np.tile((*centre, 2.5), (300, 1)), ends)


@pytest.mark.parametrize("form", ["circles", "arcs", "bulges", "wide polyline", "old wide polyline", "ellipses"])
def test_a_curved_wall_is_one_closed_wall(tmp_path, form):
    document, space = models.new_drawing()
    for radius in (4.9, 5.1):
        if form == "circles":
            space.add_circle((0, 0), radius, WALL)
        elif form == "arcs":
            space.add_arc((0, 0), radius, 7 * radius, 200, dxfattribs=WALL)
            space.add_arc((0, 0), radius, 200, 7 * radius, dxfattribs=WALL)
        elif form == "bulges":
            space.add_lwpolyline([(radius, 0, 1), (-radius, 0, 1)], "xyb", close=True, dxfattribs=WALL)
        elif form == "ellipses":
            space.add_ellipse((0, 0), (radius + 1, 0), radius / (radius + 1), dxfattribs=WALL)
    if form == "wide polyline":
        space.add_lwpolyline([(5, 0, 1), (-5, 0, 1)], "xyb", close=True, dxfattribs=WALL | {"const_width": 0.2})
    if form == "old wide polyline":
        widths = {"default_start_width": 0.3, "default_end_width": 0.3}
        space.add_polyline2d([(5, 0, 1), (-5, 0, 1)], "xyb", close=True, dxfattribs=WALL | widths)
    scene = imported(document, tmp_path)
    crossed_m = outwards(scene, (0.3, 0.2), 9)
    assert crossed_m.min() > 0.18
    assert np.mean(np.abs(crossed_m - (0.3 if "old" in form else 0.2)) < 0.02) > 0.98
    assert len(scene.room_names) == 1


def test_blocks_take_their_layer_place_and_scale_from_the_insert(tmp_path):
    document, space = models.new_drawing()
    cell = document.blocks.new("cell")
    add_box(cell, (0, 0), (2, 2), "0")
    add_box(cell, (0.1, 0.1), (1.9, 1.9), "0")
    space.add_blockref("cell", (20, 0), {"layer": "Wand Ziegel", "rotation": 90, "xscale": -2, "yscale": 2})
    scene = imported(document, tmp_path)
    assert list(scene.materials) == ["brick-200", "concrete-200"]
    assert outwards(scene, (18, -2), 5) == pytest.approx(0.2)


def test_what_the_drawing_hides_is_left_out_and_a_cavity_wall_is_no_air(tmp_path):
    document, space = models.new_drawing()
    for inset_m in (0, 0.2):
        add_box(space, (inset_m, inset_m), (8 - inset_m, 6 - inset_m), "A-WALL-CAVITY")
    document.layers.add("OLD").freeze()
    add_box(document.blocks.new("gone"), (2, 0), (2.2, 6))
    space.add_blockref("gone", (0, 0), {"layer": "OLD"})
    space.add_line((6, 0), (6, 6), WALL | {"invisible": 1})
    scene = imported(document, tmp_path)
    assert list(scene.materials) == ["concrete-200"]
    assert outwards(scene, (4, 3), 9) == pytest.approx(0.2)


def test_doors_windows_and_room_names(tmp_path):
    document, space = models.new_drawing()
    for low, high in [((0, 0), (2, 0.2)), ((3.5, 0), (5, 0.2)), ((5.9, 0), (8, 0.2)), ((0, 4), (8, 4.2))]:
        add_box(space, low, high)
    add_box(space, (0, 0), (0.2, 4.2))
    add_box(space, (7.8, 0), (8, 4.2))
    for y in (0.0, 0.1, 0.2):
        space.add_line((2, y), (3.5, y), {"layer": "A-GLAZ"})
    space.add_arc((5, 0.2), 0.9, 0, 90, dxfattribs={"layer": "symbols"})
    space.add_text("Lab <1>", height=0.2).set_placement((3, 2))
    space.add_text("8.0 x 4.2", height=0.2).set_placement((3, 1.5))
    scene = imported(document, tmp_path)
    (wall,) = [wall for wall in scene.storeys[0].walls if wall.openings]
    found = {o.material: (wall.point_at(o.offset + o.width / 2)[0], o.width, o.sill) for o in wall.openings}
    assert found["glass-6"] == pytest.approx((2.75, 1.5, 0.9), abs=0.02)
    assert found["wood-40"] == pytest.approx((5.45, 0.9, 0), abs=0.02)
    assert scene.room_names == ("Lab <1>",)


def test_single_lines_are_walls_of_a_usual_thickness(tmp_path):
    document, space = models.new_drawing()
    add_box(space, (0, 0), (10, 6), "0")
    space.add_line((5, 0), (5, 6))
    scene = imported(document, tmp_path, materials={"wall": "brick"})
    assert np.percentile(outwards(scene, (2.5, 3), 4), [0, 95]) == pytest.approx(0.12)
    assert len(scene.room_names) == 2


@pytest.mark.parametrize(
    ("declared", "per_metre", "likely"), [(4, 1 / 0.0254, "in"), (0, 1000, "mm"), (6, 100, "cm"), (4, 1, "m")]
)
def test_absurd_units_name_the_likely_ones(tmp_path, declared, per_metre, likely):
    scene = models.two_rooms()
    path = models.write_dxf(scene, tmp_path / "plan.dxf", declared, per_metre)
    with pytest.raises(RayprintError, match=f"--units {likely},"):
        rayprint.import_model(path)
    assert models.share_alike(scene, rayprint.import_model(path, units=likely), 300) > 0.99


def test_layers_are_listed_and_chosen(tmp_path):
    document, space = models.new_drawing()
    add_box(space, (0, 0), (10, 6), "L1")
    add_box(space, (-5, -5), (15, 15), "frame")
    with pytest.raises(RayprintError, match=r"--layers.*L1 \(4\), frame \(4\)"):
        imported(document, tmp_path)
    with pytest.raises(RayprintError, match="Did you mean 'frame'"):
        imported(document, tmp_path, layers="frames")
    assert np.ptp(imported(document, tmp_path, layers="l*").storeys[0].outline, axis=0) == pytest.approx(
        (10, 6), abs=0.01
    )


@pytest.mark.parametrize("loops", [True, False])
def test_blocks_that_unfold_without_end_are_refused(tmp_path, loops):
    document, space = models.new_drawing()
    for level in range(9):
        block = document.blocks.new(f"b{level}")
        for _ in range(10 * (level > 0 or loops)):
            block.add_blockref(f"b{(level - 1) % 9}", (0, 0))
    space.add_blockref("b8", (0, 0))
    with pytest.raises(RayprintError, match="holds itself" if loops else "unfolds to over"):
        imported(document, tmp_path)


def test_an_old_file_with_escaped_letters_and_no_header(tmp_path):
    """Before 2007, letters outside the code page were written as \\U+5899; and a header is optional."""
    document = ezdxf.new("R12")
    corners = [(0, 0), (8, 0), (8, 6), (0, 6)]
    document.modelspace().add_polyline2d(corners, close=True, dxfattribs={"layer": "墙"})
    document.modelspace().add_circle((4, 3), 1, {"layer": "Outdoor furniture"})
    document.modelspace().add_text("会议室").set_placement((3, 2))
    document.saveas(path := tmp_path / "plan.dxf")
    text = path.read_text(encoding="ascii")
    path.write_text(text[text.index("  0\nSECTION\n  2\nENTITIES") :])
    notes = []
    assert rayprint.import_model(path, on_note=notes.append).room_names == ("会议室",)
    assert "does not state its units" in str(notes) and "as doors" not in str(notes)


def test_a_clipped_block_shows_only_its_part(tmp_path):
    document, space = models.new_drawing()
    add_box(plans := document.blocks.new("plans"), (0, 0), (8, 6))
    add_box(plans, (20, 0), (28, 6))
    xclip.XClip(space.add_blockref("plans", (100, 0))).set_block_clipping_path([(-1, -1), (10, 7)])
    outline = np.array(imported(document, tmp_path).storeys[0].outline)
    assert [*outline.min(axis=0), *outline.max(axis=0)] == pytest.approx([100, 0, 108, 6], abs=0.01)


def test_walls_that_are_not_in_the_file_as_lines_are_named(tmp_path):
    document, space = models.new_drawing()
    add_box(space, (0, 0), (8, 6))
    space.add_3dface([(4, 0, 0), (4, 6, 0), (4, 6, 3), (4, 0, 3)], dxfattribs=WALL)
    xref.attach(document, block_name="core", filename="core.dwg")
    document.saveas(path := tmp_path / "plan.dxf")
    foreign = "ENTITIES\n0\nAEC_WALL\n5\nFFF\n100\nAcDbEntity\n8\nWALL\n100\nAecDbWall\n"
    path.write_text(path.read_text().replace("ENTITIES\n", foreign, 1))
    notes = []
    rayprint.import_model(path, on_note=notes.append)
    assert "1 AEC_WALL, 1 3DFACE" in str(notes) and "core.dwg" in str(notes)
