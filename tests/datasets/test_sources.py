import sys

import h5py
import numpy as np
import pytest

from rayprint import Dataset, Scans, open_dataset, save_dataset
from rayprint.datasets.sources import load_data, load_scans
from rayprint.errors import RayprintError


def test_splits_from_separate_files_are_matched_by_name(tmp_path):
    (tmp_path / "train.csv").write_text("room,phone,a,b\nhall,p,-50,-60\nlab,q,-51,-61\n")
    (tmp_path / "test.csv").write_text("room,phone,c,B,a\nlab,q,-70,-62,-52\n")
    data = load_data(tmp_path)
    assert data["train"].transmitters == data["test"].transmitters == ("a", "b", "c")
    assert data["test"].rss.tolist() == [[-52, -62, -70]]
    assert np.isnan(data["train"].rss[:, 2]).all()
    assert (data["test"].room[0], data["test"].device[0]) == (1, 1)
    assert len(load_scans(tmp_path)) == 1
    assert load_data(data) is data
    assert list(load_data(data["test"])) == list(load_data(tmp_path / "test.csv")) == ["train"]


@pytest.mark.parametrize(
    ("name", "message"), [("a.h5", "not an HDF5 file"), ("a.yaml", "is a scene"), ("a.npz", "cannot be read as scans")]
)
def test_the_wrong_kind_of_file(tmp_path, name, message):
    (tmp_path / name).write_text("frequency_ghz: 2.4")
    with pytest.raises(RayprintError, match=message):
        load_data(tmp_path / name)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a sparse file, and Linux's limit on private maps")
def test_a_dataset_may_be_larger_than_memory(tmp_path):
    count, names = 10**6, [f"ap{number}" for number in range(100_000)]
    save_dataset(Dataset({"train": Scans.of(np.zeros((count, 0)), ())}), path := tmp_path / "data.h5")
    with h5py.File(path, "r+") as file:
        del file["splits/train/rss"], file["splits/train/transmitters"]
        file["splits/train/transmitters"] = names
        file.create_dataset("splits/train/rss", (count, len(names)), "f4")[-1, -1] = -50
    assert open_dataset(path)["train"].rss[-1, -1] == -50
    path.unlink()
