"""What users' names and tables mean."""

from unittest.mock import ANY

import pandas as pd
import pytest

from rayprint import RayprintError
from rayprint.scenes.importers.material_names import MaterialNames
from rayprint.scenes.importers.palette import Palette
from rayprint.scenes.importers.transmitters import read_transmitters
from rayprint.scenes.loading import scene_from_dict
from tests.simulator.sites import room


@pytest.mark.parametrize(
    ("name", "role", "itu"),
    [
        ("Metal Stud Partition", "wall", "plasterboard"),
        ("Cavity Wall", "wall", "concrete"),
        ("Foam concrete", "wall", "concrete"),
        ("Insulated steel door", "door", "metal"),
        ("Isolierglas", "window", "glass"),
        ("Wall insulation", "wall", None),
        ("Glass wool", "wall", None),
    ],
)
def test_a_part_that_holds_air_is_not_air(name, role, itu):
    palette = Palette(MaterialNames(), 2.4)
    assert palette.materials[palette.name(name, role, 0.2)].get("itu") == itu


@pytest.mark.parametrize(
    ("elevation_m", "columns", "z_m"),
    [
        (0, {"floor": [0, 1], "z": [2.5, 5.5]}, [2.5, 5.5]),
        (0, {"floor": [0, 1], "z": [2.5, 2.5]}, [2.5, 5.5]),
        (0, {"floor": [0, 0], "z": [2.5, 1]}, [2.5, 1]),
        (-3, {"floor": [0, 1], "z": [2.5, 2.5]}, [-0.5, 2.5]),
        (100, {"floor": [1, 1], "z": [2.5, 1]}, [105.5, 104]),
    ],
)
def test_a_transmitters_z_is_above_its_floor_where_an_elevation_would_not_fit(elevation_m, columns, z_m):
    scene = scene_from_dict({"frequency_ghz": 5, "storeys": [room(elevation=elevation_m), room()]})
    rows = read_transmitters(pd.DataFrame({"x": [1, 2], "y": [1, 2]} | columns), scene, [])
    assert [row["position"][2] for row in rows] == z_m


def one_transmitter(**columns):
    scene = scene_from_dict({"frequency_ghz": 5, "storeys": [room()]})
    return read_transmitters(pd.DataFrame([{"x": 1, "y": 1} | columns]), scene, [])[0]


def test_an_address_names_a_transmitter_before_a_number_does_and_a_power_never():
    assert one_transmitter(**{"AP number": 1, "bssid": "aa:bb:cc:dd:ee:ff"})["name"] == "aa:bb:cc:dd:ee:ff"
    assert one_transmitter(**{"AP number": 7})["name"] == "7"
    assert one_transmitter(**{"Tx (dBm)": 15}) == {"name": "AP1", "position": ANY, "power_dbm": 15}


def test_a_z_in_centimetres_is_refused_until_it_says_so():
    with pytest.raises(RayprintError, match=r"250 m is too high.*'z \(cm\)'"):
        one_transmitter(z=250)
    for header in ("z (cm)", "z\uff08cm\uff09"):
        assert one_transmitter(**{header: 250})["position"][2] == 2.5


@pytest.mark.parametrize(
    ("name", "itu"),
    [
        ("Douglas fir", "wood"),
        ("Steel reinforcement", "metal"),
        ("Plastered brick", "brick"),
        ("Glacier white", None),
        ("Vitrified tile", "marble"),
        ("Egyptian marble", "marble"),
        ("Acoustic concrete block", "concrete"),
        ("Acoustic gypsum board", "plasterboard"),
        ("Acoustic tile", "ceiling_board"),
    ],
)
def test_a_word_within_another_names_no_material(name, itu):
    assert (MaterialNames().meaning(name) or [None])[0] == itu


def test_a_table_of_materials_keeps_its_unit(tmp_path):
    (tmp_path / "names.csv").write_text("name,itu,thickness (mm)\nshelf,metal,2\n")
    assert MaterialNames(tmp_path / "names.csv").meaning("shelf") == ("metal", 0.002)


def two_storeys():
    storey = {"height": 3, "outline": [[0, 0], [4, 0], [4, 3], [0, 3]]}
    return scene_from_dict({"frequency_ghz": 5, "storeys": [storey | {"name": "EG"}, storey | {"name": "Level 2"}]})


def test_transmitters_as_an_installer_lists_them():
    table = {"AP name": ["a", "b"], "Pos X": 1, "Y coordinate": 2, "Floor": ["eg", "Level 2"], "Mounting height": 2.5}
    table |= {"Tx power (dBm)": 17, "Frequency (Hz)": 5.2e9, "Downtilt": 10}
    notes = []
    first, second = read_transmitters(pd.DataFrame(table), two_storeys(), notes)
    assert (first["position"], second["position"], second["name"], notes) == ([1, 2, 2.5], [1, 2, 5.5], "b", [])
    assert (first["power_dbm"], first["frequency_ghz"], first["orientation_deg"]) == (17, 5.2, [0, 10, 0])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"x": [50, 350], "y": [50, 250], "floor": 0}, r"probably in cm.*x \(cm\)"),
        ({"x (cm)": [50], "y (cm)": [50], "height": 250, "floor": 0}, "250 m is too high"),
        ({"x": [1], "y": [1], "floor": "Level 3"}, "Did you mean 'Level 2'"),
        ({"x": [1], "y": [1], "floor": 0, "Power (W)": 0.1}, "in dBm"),
    ],
)
def test_transmitters_in_other_units_are_refused(table, message):
    with pytest.raises(RayprintError, match=message):
        read_transmitters(pd.DataFrame(table), two_storeys(), [])
