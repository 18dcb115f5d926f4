import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal

from rayprint.datasets.surveys import read_survey
from rayprint.errors import RayprintError


def test_a_column_per_transmitter(survey):
    scans = survey(
        "Lobby,Pos Y,Pos X (cm),Z,Floor,Building,Room,Phone,AP2 (dBm),note",
        "-50,2,150,1.2,G,Main,007,Pixel,,ok",
        "-60.5,3,250,1.2,2nd,Main,,S9,-70,",
    )
    assert scans.transmitters == ("Lobby", "AP2")
    assert_array_equal(scans.rss, [[-50, nan], [-60.5, -70]])
    assert_allclose(scans.position, [[1.5, 2, 1.2], [2.5, 3, 1.2]])
    assert (scans.floor.tolist(), scans.room.tolist(), scans.room_names) == ([0, 2], [0, -1], ("007",))
    assert scans.device_names == ("Pixel", "S9")


@pytest.mark.parametrize(
    "name",
    ["heading", "mag_z", "accX", "magZ", "noise (dBm)", "TxPower", "tx_power_dbm", "mean_rssi", "rssi_std", "RSRQ"],
)
def test_other_negative_quantities_are_not_transmitters(survey, name, caplog):
    assert survey(f"x,y,{name},ap1", "0,0,-45,-50", "1,0,-47,-60").transmitters == ("ap1",)
    assert f"Left out '{name}'" in caplog.text or name == "mean_rssi"


@pytest.mark.parametrize("name", ["X-Ray", "AP_Z", "Temp office", "Driving range (dBm)"])
def test_a_transmitter_whose_name_holds_another_quantity_is_not_lost(survey, name):
    with pytest.raises(RayprintError, match="name it 'rss:"):
        survey(f"x,y,{name},ap1", "0,0,-45,-50", "1,0,-47,-60")


def test_statistics_of_a_transmitter_are_left_out(survey):
    assert survey("x,y,Lobby,Lobby max,ap1,ap1_min", "0,0,-45,-41,-50,-55").transmitters == ("Lobby", "ap1")


def test_zero_is_not_heard_also_beside_gaps_and_strong_readings(survey):
    assert_array_equal(survey("a,b", "0,-12", "-50,", "-55,0").rss, [[nan, -12], [-50, nan], [-55, nan]])


def test_lengths_in_any_unit_or_an_error(survey):
    assert_allclose(survey("x (in),y [km],z (millimetres),a", "100,0.5,1200,-50").position, [[2.54, 500, 1.2]])
    with pytest.raises(RayprintError, match="unit is not known"):
        survey("x (tiles),y (tiles),a", "1,2,-50")


def test_names_match_however_they_are_separated(survey):
    scans = survey("AP 1,AA-BB-CC-00-11-22", "-50,-60")
    assert scans.with_transmitters(["aa:bb:cc:00:11:22", "ap_1"]).rss.tolist() == [[-60, -50]]


@pytest.mark.parametrize("values", [(1, 2), (0, 0), (-90, 85), ("a", "b"), ("", ""), ("True", "False")])
def test_unknown_columns_without_powers_are_not_transmitters(survey, values):
    assert survey("x,y,other,ap1", f"0,0,{values[0]},-50", f"1,0,{values[1]},-60").transmitters == ("ap1",)


def test_transmitters_with_everyday_names(survey):
    names = ("North", "East", "AP", "00acc1234567", "Lobby Wi-Fi 5G")
    assert survey(",".join(("x", "y", *names)), "0,0" + ",-50" * 5).transmitters == names


def test_transmitters_that_were_never_heard_are_kept(survey):
    assert survey("x,y,1,2,00:11:22:ac:cd:ee", "0,0,-50,,", "1,0,-60,,").transmitters == ("1", "2", "00:11:22:ac:cd:ee")


def test_the_user_can_say_which_columns_are_transmitters(survey):
    assert survey("x,y,rss:heading,a", "0,0,-5,-50").transmitters == ("heading", "a")
    assert survey("x,y,heading,a,b", "0,0,-45,-50,-60", transmitters=["b", "heading"]).rss.tolist() == [[-60, -45]]
    with pytest.raises(RayprintError, match="Did you mean 'ap1'"):
        survey("x,y,ap1", "0,0,-50", transmitters=["ap01"])


@pytest.mark.parametrize("mark", ["", "100", "127", "-200", "-999", "-inf", "NaN", "n/a", "-", "0", "-110", "-157"])
def test_not_heard(survey, mark):
    scans = survey("x,y,a,b", f"0,0,-50,{mark}", f"1,0,{mark},-90", "2,0,-55,-80")
    assert_array_equal(scans.rss, [[-50, nan], [nan, -90], [-55, -80]])


def test_real_readings_are_not_taken_for_not_heard(survey):
    assert not np.isnan(survey("a,b", "-110,-108", "-107,-109").rss).any()
    assert survey("a,b", "-110,", "0,-8", "-50,-60").rss[:2, 0].tolist() == [-110, 0]
    assert_array_equal(survey("a,b", "-98,-60", not_heard=-98).rss, [[nan, -60]])


def test_positions_are_optional(survey):
    assert np.isnan(survey("ap1,ap2", "-50,-60").position).all()


@pytest.mark.parametrize(
    "times",
    [
        ("1710410400", "1710410401.5"),
        ("1710410400000", "1710410401500"),
        ("1.7104104e18", "1.7104104015e18"),
        ("2024-03-14T11:00:00+01:00", "2024-03-14 10:00:01.5Z"),
        ("14.03.2024 10:00:00.0", "14.03.2024 10:00:01.5"),
        ("3/14/2024 10:00:00.0", "3/14/2024 10:00:01.5"),
        ("45365.416666667", "45365.416684028"),
    ],
)
def test_times_become_seconds(survey, times):
    scans = survey("time,a", *(f"{time},-50" for time in times))
    assert_allclose(scans.time - 1710410400, [0, 1.5], atol=1e-3)


def test_a_row_per_reading(survey):
    scans = survey("x,y,SSID,BSSID,level", "0,0,n,a,-50", "1,0,n,b,-70", "0,0,n,b,-60")
    assert scans.transmitters == ("a", "b")
    assert_array_equal(scans.rss, [[-50, -60], [nan, -70]])
    assert scans.position[:, 0].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("readings", "expected"),
    [
        ("a,-50 b,-60 a,-51 a,-52 b,-62", [[-50, -60], [-51, nan], [-52, -62]]),
        ("a,-50 a,-51 a,-52 b,-60 b,-61", [[-50, -60], [-51, -61], [-52, nan]]),
    ],
)
def test_repeats_at_one_place_are_separate_scans(survey, readings, expected):
    assert_array_equal(survey("x,y,ap,rssi", *(f"0,0,{pair}" for pair in readings.split())).rss, expected)


def test_a_log_of_packets_is_gathered_by_the_second(survey):
    scans = survey("time,beacon,rssi", "10.0,a,-50", "10.3,b,-60", "10.6,a,-54", "11.1,b,-61", "11.4,a,-55")
    assert_array_equal(scans.rss, [[-52, -60], [-55, -61]])


def test_a_packet_without_a_time_goes_with_the_one_before(survey):
    scans = survey("time,beacon,rssi", "10.0,a,-50", "10.3,b,-60", ",a,-54", "11.1,b,-61", "11.4,a,-55")
    assert_array_equal(scans.rss, [[-52, -60], [-55, -61]])


def test_single_readings_at_separate_places_stay_separate(survey):
    assert len(survey("time,x,y,ap,rssi", "0,0,0,a,-50", "1,1,0,b,-60", "2,2,0,a,-54")) == 3


def test_uji_spaces_are_told_apart_by_floor(survey):
    header = "WAP001,LONGITUDE,LATITUDE,FLOOR,BUILDINGID,SPACEID,RELATIVEPOSITION"
    scans = survey(header, *(f"-50,-7541.2,4864920.7,{rest}" for rest in ("1,0,106,2", "2,0,106,2", "2,0,0,0")))
    assert (scans.room.tolist(), scans.room_names) == ([0, 1, -1], ("0-1-106", "0-2-106"))


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["x,y,a", "0,0,50"], "No column holds received powers"),
        (["x,y,ap1", "0,0,67"], "line 2, column 'ap1': 67 is not a received power"),
        (["x,y,ap1", "0,0,30"], "30 is not a received power"),
        (["x,y,a,b", "0,0,-50,-60", "0,0,-50,#REF!"], "line 3, column 'b'"),
        (["x,y,a,b", "0,0,-50,(60)"], r"'\(60\)' is not a plain number"),
        (["x,y,a,tilt", "0,0,-50,-0.4"], "name it 'rss:tilt'"),
        (["x,a", "0,-50"], "none for y"),
        (["x,y,a", "0,,-50"], "only one of x and y"),
        (["x,y,a", "0,1e300,-50"], "too large"),
        (["lon,lat,a", "-0.0677,39.9926,-50"], "in degrees"),
        (["floor,a", "1.5,-50"], "'1.5' is not a floor number"),
        (["floor,a", "1,-50", ",-50"], "line 3, column 'floor': The floor is missing"),
        (["time,a", "01/02/2024 10:00,-50"], "day or the month first"),
        (["time,a", "2024-01-02,-50", "noon,-50"], "line 3, column 'time': 'noon' is not a time"),
        (["x,y,ap,rssi", "0,0,a,-50", "0,0,,-50"], "line 3, column 'ap': This reading has no transmitter"),
        (["x,y,ap,rssi", "0,0,a,-50", ",,b,-50"], "line 3: This reading has no position"),
    ],
)
def test_mistakes_are_named(survey, lines, message):
    with pytest.raises(RayprintError, match=message):
        survey(*lines)


NAMES = "x y z floor room phone walk time scan ap rssi ap1 b lat lon level RELATIVEPOSITION".split()  # noqa: SIM905
CELLS = ["", " ", "1", "2", "-50", "-60.5", "100", "a", '"', "1,5", "inf", "1e99", "2024-01-02", "1:2", "True", "m"]


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_any_table_gives_scans_or_a_message(survey, data):
    names = data.draw(st.lists(st.sampled_from(NAMES), min_size=1, max_size=6, unique=True))
    row = st.lists(st.sampled_from(CELLS), min_size=len(names), max_size=len(names))
    lines = map(data.draw(st.sampled_from(",;\t")).join, [names, *data.draw(st.lists(row, max_size=3))])
    try:
        scans = survey(*lines)
    except RayprintError as error:
        assert "survey.csv" in str(error)
    else:
        assert scans.rss.shape == (len(scans.position), len(scans.transmitters))
        assert not np.isinf(scans.rss).any()


@pytest.mark.parametrize(
    ("file", "shape", "walks", "not_heard"),
    [
        ("ujiindoorloc/validationData.csv.gz", (1111, 520), 0, 0.968),
        ("hcxy/Training_HCXY_AP_30.csv", (11370, 56), 0, 0.777),
        ("ble-flat/calibration/calibration_df.csv", (4104, 6), 4, 0.095),
        ("ble-flat/tests/test_robot_df.csv", (719, 6), 2, 0),
        ("auckland-tower/measurements.csv", (108, 14), 0, 0),
        ("models/insite/p2m", (138, 8), 1, 0),
    ],
)
def test_public_surveys_read_as_they_are(public_data, file, shape, walks, not_heard):
    scans = read_survey(public_data / file)
    assert (scans.rss.shape, scans.trajectory.max() + 1) == (shape, walks)
    assert np.isnan(scans.rss).mean() == pytest.approx(not_heard, abs=0.001)
    assert np.isfinite(scans.position[:, :2]).all()
