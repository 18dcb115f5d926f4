"""Tables as loggers and scripts write them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from rayprint import RayprintError, read_survey

NAN = np.nan


@pytest.fixture
def read(survey):
    return lambda text: survey(*text.split("|"))


@pytest.mark.parametrize(
    "text",
    [
        "# x y a b|-20 -30 -50 nan|-21 -30 -51 -60",
        "x,y,a,b|-20,-30,-50,|x,y,a,b|-21,-30,-51,-60",
        "x,y,a,b|-20,-30,-50,-1|-21,-30,-51,-60",
        "px,py,a,b|-20,-30,-50,-127|-21,-30,-51,-60",
        "x,y,bssid,rssi|-20,-30,AA:00:00:00:00:01,-50|-21,-30,aa-00-00-00-00-01,-51|-21,-30,aa:00:00:00:00:02,-60",
        "x,y,pci,arfcn,rssi,rsrp|-20,-30,7,100,-20,-50|-21,-30,7,100,-20,-51|-21,-30,8,200,-20,-60",
        "x,y,bssid1,rssi1,bssid2,rssi2|-20,-30,a,-50,,|-21,-30,a,-51,b,-60",
    ],
)
def test_the_same_two_scans(read, text):
    scans = read(text)
    assert_array_equal(scans.rss, [[-50, NAN], [-51, -60]])
    assert_array_equal(scans.position[:, :2], [[-20, -30], [-21, -30]])


@pytest.mark.parametrize(
    "times",
    [
        ("23:59:58", "23:59:59", "00:00:01"),
        ("59:58.5", "59:59.5", "00:01.5"),
        ("20240131235958", "20240131235959", "20240201000001"),
    ],
)
def test_a_walk_keeps_its_order_and_pace_when_the_clock_turns(read, times):
    scans = read("time,walk,x,y,a" + "".join(f"|{time},1,{x},0,-50" for x, time in enumerate(times)))
    assert (scans.position[:, 0].tolist(), np.diff(scans.time).tolist()) == ([0, 1, 2], [1, 2])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y,major,minor,rssi|1,2,1,1,-50|1,2,1,2,-60|2,2,1,1,-51", "'minor'.*name it 'transmitter'"),
        ("x,y,device,rssi|1,2,a,-50|1,2,b,-60|2,2,a,-51", "'device'.*name it 'transmitter'"),
        ("x,y,bssid1,rssi1,bssid2,rssi2|1,2,a,-50,b,-60|2,2,b,-51,a,-61", "'bssid1'.*a row of its own"),
        ("x,y,pci,rsrp,n1_pci,n1_rsrp|1,2,7,-80,8,-90|2,2,8,-81,7,-91", "'n1_pci'.*a row of its own"),
        ("x,y,pci,arfcn,rsrp|1,2,7,100,-80|1,2,7,200,-95", "differ in 'arfcn'"),
        ("x,y,ssid,channel,rssi|1,2,guest,1,-50|1,2,guest,36,-80", "differ in 'channel'"),
    ],
)
def test_several_transmitters_never_pass_for_one(read, text, message):
    with pytest.raises(RayprintError, match=message):
        read(text)


def test_a_log_of_one_transmitter(read):
    assert read("id,x,y,heading,rssi|1,1,2,90,-50|2,1,2,90,-60|3,2,2,0,-51").transmitters == ("rssi",)


def test_elapsed_times_in_a_data_frame():
    frame = pd.DataFrame({"time": pd.to_timedelta([1500, 2000], "ms"), "ap1": pd.array([-50, None], "Int64")})
    assert_array_equal([(scans := read_survey(frame)).time, scans.rss[:, 0]], [[1.5, 2], [-50, NAN]])
