import pytest
import trimesh

import rayprint
from rayprint.errors import RayprintError
from rayprint.scenes.importers.material_names import MaterialNames
from rayprint.scenes.importers.reading import READERS
from tests.scenes.importers import models


@pytest.fixture
def plan(tmp_path):
    return models.write_dxf(models.two_rooms(), tmp_path / "plan.dxf")


def test_the_command_writes_a_scene_its_meshes_its_drawing_and_its_notes(cli, tmp_path):
    ball = trimesh.creation.icosphere(2, 0.4).apply_translation((2, 3, 1))
    trimesh.util.concatenate([models.solid_mesh(models.two_rooms()), ball]).export(tmp_path / "house.stl")
    output = tmp_path / "out" / "house.yaml"
    code, printed = cli("import", tmp_path / "house.stl", "-o", output, "--transmitters", 5, "--layers", "WALL")
    assert code == 0
    assert "Assumed concrete" in printed
    assert "--layers has no effect" in printed
    assert "# Assumed concrete" in output.read_text()
    assert output.with_suffix(".png").read_bytes().startswith(b"\x89PNG")
    scene = rayprint.load_scene(output.parent.rename(tmp_path / "moved") / "house.yaml")
    assert len(scene.transmitters) == 5
    assert scene.meshes[0].file.startswith("house_meshes/")
    assert scene.meshes[0].arrays()[0].mean(axis=0) == pytest.approx((2, 3, 1), abs=1e-4)


def test_tables_of_transmitters_and_materials(plan, tmp_path):
    (tmp_path / "aps.csv").write_text(
        "Name;X (mm);Y (mm);Power (dBm);Frequency (MHz)\n007;1000;2000;14,5;5180\nB;9000;500;;\n"
    )
    (tmp_path / "names.csv").write_text("name,itu,thickness\nA-WALL,Brick,\nceiling,wood,0.05\n")
    scene = rayprint.import_model(plan, transmitters=tmp_path / "aps.csv", materials=tmp_path / "names.csv")
    assert [tx.model_dump(exclude_unset=True) for tx in scene.transmitters] == [
        {"name": "007", "position": (1, 2, 2.7), "power_dbm": 14.5, "frequency_ghz": 5.18},
        {"name": "B", "position": (9, 0.5, 2.7)},
    ]
    assert (scene.storeys[0].walls[0].material, scene.storeys[0].ceiling) == ("brick-200", "wood-50")


@pytest.mark.parametrize(
    ("table", "message"),
    [("name,lat\nA,1", "columns x and y"), ("x,y\n1,1\n2,", "line 3"), ("x,y\n1000,90000", "far from the building")],
)
def test_a_bad_table_of_transmitters(plan, tmp_path, table, message):
    (tmp_path / "aps.csv").write_text(table)
    with pytest.raises(RayprintError, match=message):
        rayprint.import_model(plan, tmp_path / "scene.yaml", transmitters=tmp_path / "aps.csv")
    assert not (tmp_path / "scene.yaml").exists()


@pytest.mark.parametrize(
    ("name", "itu"),
    [
        ("Stahlbeton 65690", "concrete"),
        ("Masonry - Concrete Block", "concrete"),
        ("Metal - Stud Layer", "air"),
        ("Fiberglass Batt", "air"),
        ("Wood - Sheathing - plywood", "plywood"),
        ("mat-itu_ceiling_board", "ceiling_board"),
        ("Stair_Chair.001", None),
    ],
)
def test_material_names(name, itu):
    assert getattr(MaterialNames().meaning(name, is_layer=True), "itu", None) == itu


@pytest.mark.parametrize("content", [b"", b"not a model\n" * 20, bytes(range(256)) * 4], ids=["empty", "text", "bytes"])
@pytest.mark.parametrize("suffix", [*READERS, ".dwg"])
def test_a_file_of_another_kind_is_refused_by_name(tmp_path, suffix, content):
    (tmp_path / f"model{suffix}").write_bytes(content)
    with pytest.raises(RayprintError, match=f"model{suffix}"):
        rayprint.import_model(tmp_path / f"model{suffix}")


@pytest.mark.parametrize(
    "options",
    [("--units", "yards"), ("--up", "w"), ("--height", "3000"), ("--transmitters", "-1"), ("--frequency", "2400")],
)
def test_a_bad_option_exits_with_2(cli, plan, options):
    code, printed = cli("import", plan, "-o", plan.with_suffix(".yaml"), *options)
    assert (code, options[1] in printed) == (2, True)


def test_the_model_is_never_overwritten(cli, plan):
    before = plan.read_bytes()
    assert cli("import", plan, "-o", plan)[0] == 2
    assert plan.read_bytes() == before
