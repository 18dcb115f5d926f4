"""Map and dataset files that are damaged, hostile, or do not fit on the disk."""

import subprocess
import sys

import h5py
import numpy as np
import pytest

from rayprint import RayprintError
from rayprint.simulator.storage import open_radio_map, save_radio_map
from tests.datasets.sites import map_of, two_rooms

POWER = "radio_map/power_dbm"
EDITS = {
    "declares 80.0 GB": lambda file: file.create_dataset(POWER, (10**10, 2), "f4", chunks=(100, 2)),
    "refers to another file": lambda file: file.update({POWER: h5py.ExternalLink("other.h5", POWER)}),
    "power_dbm refers to": lambda file: file.create_dataset(POWER, (230, 2), "f4", external=[("other", 0, 10**4)]),
    "dbm refers": lambda file: file.create_virtual_dataset(POWER, h5py.VirtualLayout((230, 2), "f4")),
    r"float32 \(5, 7\)": lambda file: file.create_dataset(POWER, (5, 7), "f4"),
    "S3": lambda file: file.create_dataset(POWER, (230, 2), "S3"),
    "not a number": lambda file: file.create_dataset(POWER, data=np.full((230, 2), np.nan)),
    "damaged": lambda file: file.create_group(POWER),
}


@pytest.fixture(scope="module")
def radio_map():
    return map_of(two_rooms())


@pytest.mark.parametrize("message", EDITS)
def test_what_is_wrong_with_an_array_is_named(radio_map, tmp_path, message):
    save_radio_map(radio_map, tmp_path / "map.h5")
    with h5py.File(tmp_path / "map.h5", "r+") as file:
        del file[POWER]
        EDITS[message](file)
    with pytest.raises(RayprintError, match=message):
        open_radio_map(tmp_path / "map.h5")


def test_a_write_can_fail_at_any_byte(radio_map, tmp_path):
    resource = pytest.importorskip("resource")
    save_radio_map(radio_map, path := tmp_path / "map.h5")
    before, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    for size in [*range(0, len(before), 1000), len(before) - 1]:
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
        try:
            with pytest.raises(RayprintError, match=r"Cannot write .*map.h5: File too large"):
                save_radio_map(radio_map, path)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], before)


def test_a_file_that_another_program_is_writing_is_not_called_damaged(radio_map, tmp_path):
    save_radio_map(radio_map, path := tmp_path / "map.h5")
    hold = "import sys, h5py; file = h5py.File(sys.argv[1], 'r+'); print(flush=True); sys.stdin.read()"
    with subprocess.Popen([sys.executable, "-c", hold, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        with pytest.raises(RayprintError, match="open for writing in another program"):
            open_radio_map(path)
