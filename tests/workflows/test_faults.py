"""Kills, full disks, slips of the hand and odd names, through the commands."""

import csv
import io
import os
import shutil
import subprocess
import sys
from contextlib import redirect_stderr
from pathlib import Path
from xml.etree import ElementTree

import h5py
import numpy as np
import pytest

import rayprint
from rayprint.cli.main import main
from rayprint.files import atomic_path
from rayprint.localization.benchmark.cache import RunCache
from rayprint.scenes.loading import scene_from_dict
from rayprint.simulator.storage import save_radio_map
from tests.datasets.sites import map_of, two_rooms

FEW_SCANS = {"surveys": [{"kind": "points", "scans": 100}]}
ODD_NAMES = ("<script>x</script>", "=1+1", "../x", "会议室 $a^$ &'\"")
WRITE_AND_WAIT = """
import sys
from rayprint.files import atomic_path
with atomic_path(sys.argv[1]) as partial:
    partial.write_text("half")
    print(flush=True)
    input()
"""


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder, scene = tmp_path_factory.mktemp("originals"), two_rooms(sampling=FEW_SCANS)
    rayprint.save_scene(scene, folder / "scene.yaml")
    save_radio_map(map_of(scene), folder / "map.h5")
    dataset = rayprint.generate(folder / "map.h5", output=folder / "data.h5")
    rayprint.export(dataset, "csv", folder / "csv")
    rayprint.export(scene, "glb", folder)
    rayprint.train(dataset, folder / "knn.model", method="knn")
    return folder


@pytest.fixture
def files(originals, tmp_path, monkeypatch):
    """Work in a folder with one file of each kind. Call the result for what the folder holds."""
    monkeypatch.chdir(shutil.copytree(originals, tmp_path / "work"))
    return lambda: {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("generate map.h5 -o map.h5", "also the input"),
        ("generate map.h5 -o new/../map.h5", "also the input"),
        ("generate map.h5 -o scene.yaml", "not a .yaml file"),
        ("generate map.h5 -o csv/train.csv", "not a .csv file"),
        ("generate scene.yaml -o csv", "is a folder"),
        ("generate scene.yaml -o map.h5/data.h5", "is a file, not a folder"),
        ("generate scene.yaml --tolerance-db nan -o new.h5", "between"),
        ("generate map.h5 --rays 100 -o new.h5", "not traced again"),
        ("building -o data.h5", "End its name with .yaml"),
        ("export csv --format uji -o csv", "also the input"),
        ("export csv/train.csv --format csv -o csv/train.csv", "also the input"),
        ("export data.h5 --format heatmap --size 1000000 -o csv", "size"),
        ("corpus --count 1 -o data.h5", "is a file"),
    ],
)
def test_a_slip_is_named_and_changes_no_file(files, cli, command, message):
    before = files()
    code, printed = cli(*command.split())
    assert (code, message in printed, files()) == (2, True, before), printed


def test_an_import_spares_a_picture_that_it_did_not_draw(files, cli):
    assert [cli("import", "scene.glb", "-o", "new.yaml")[0] for _ in range(2)] == [0, 0]
    Path("new.png").write_text("a photograph")
    assert cli("import", "scene.glb", "-o", "new.yaml")[0] == 2
    assert Path("new.png").read_text() == "a photograph"


@pytest.mark.skipif(os.name != "posix", reason="needs a named pipe")
def test_a_pipe_or_device_is_not_replaced(files, cli):
    os.mkfifo("pipe")
    assert cli("locate", "knn.model", "data.h5", "-o", "pipe")[0] == 2
    assert Path("pipe").is_fifo()


@pytest.mark.parametrize(
    "command",
    [
        "info {}",
        "check {}",
        "generate {} -o new.h5",
        "export {} --format csv -o new",
        "export {} --format glb -o new",
        "benchmark {} --methods knn -o new",
        "train {} --method knn -o new.model",
        "locate {} data.h5",
        "locate knn.model {}",
        "import {} -o new.yaml",
        "calibrate scene.yaml {} -o new.yaml",
    ],
)
def test_cut_empty_and_newer_files_are_named(files, cli, command):
    bad = {f"empty.{suffix}": b"" for suffix in ("h5", "csv", "yaml", "npz", "glb")}
    bad |= {f"cut-{name}": Path(name).read_bytes()[:1500] for name in ("data.h5", "knn.model", "scene.glb")}
    for name, content in bad.items():
        Path(name).write_bytes(content)
    with h5py.File("data.h5" if "data.h5" not in command else "map.h5", "r+") as newer:
        newer.attrs["format_version"] = 2
        bad[newer.filename] = b""
    for name in [*bad, "missing.csv"]:
        code, printed = cli(*command.format(name).split())
        assert (code, name in printed) == (2, True), printed


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("rss", np.full((70, 2), np.inf), "infinite"),
        ("rss", np.zeros((70, 2), "S3"), "type"),
        ("position", np.zeros((70, 2)), "shape"),
        ("room", np.full(70, 99), "2 names"),
    ],
)
def test_arrays_that_cannot_be_scans_are_refused(files, cli, name, values, message):
    with h5py.File("data.h5", "r+") as file:
        del file["splits/train"][name]
        file["splits/train"][name] = values
    code, printed = cli("train", "data.h5", "-m", "knn", "-o", "new.model")
    assert (code, message in printed) == (2, True), printed


@pytest.mark.parametrize(
    "command",
    [
        "export data.h5 --format uji -o csv",
        "export data.h5 --format npz -o .",
        "export data.h5 --format sionna -o .",
        "train data.h5 --method knn:k=2 -o knn.model",
        "locate knn.model data.h5 -o csv/test.csv",
        "check scene.yaml -o .",
    ],
)
def test_a_full_disk_leaves_all_as_it_was(files, command):
    resource = pytest.importorskip("resource")
    before, limits = files(), resource.getrlimit(resource.RLIMIT_FSIZE)
    printed = io.StringIO()  # Not a file, which the limit would stop too.
    resource.setrlimit(resource.RLIMIT_FSIZE, (300, limits[1]))
    try:
        with pytest.raises(SystemExit, match="2"), redirect_stderr(printed):
            main(command.split())
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "File too large" in printed.getvalue()
    assert ".partial" not in printed.getvalue()
    assert files() == before


def test_what_cannot_fit_is_refused_at_once(files, cli, monkeypatch):
    rayprint.export("data.h5", "parquet", "parquet")
    before, disk = files(), shutil.disk_usage(".")
    monkeypatch.setattr(shutil, "disk_usage", lambda path: disk._replace(free=10**9))
    monkeypatch.setattr("rayprint.tables.reading.MAX_CELLS", 100)
    with pytest.raises(rayprint.RayprintError, match=r"1,000,000,000 scans take 54,000\.00 MB"):
        rayprint.generate("map.h5", output="data.h5", sampling={"surveys": [{"kind": "points", "scans": 10**9}]})
    assert "the limit is 100" in cli("info", "parquet/train.parquet")[1]
    assert files() == before


@pytest.mark.skipif(os.name != "posix", reason="only there can a writer be seen to have ended")
def test_what_a_killed_writer_left_is_cleared_and_a_live_writers_is_not(tmp_path):
    def write(text):
        with atomic_path(tmp_path / "out") as partial:
            partial.write_text(text)
        return sorted(path.read_text() for path in tmp_path.iterdir())

    command = [sys.executable, "-c", WRITE_AND_WAIT, tmp_path / "out"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        assert write("first") == ["first", "half"]
        writer.kill()
    assert (tmp_path / "out").read_text() == "first"
    assert write("second") == ["second"]


def test_ctrl_c_in_the_middle_of_a_file_leaves_the_earlier_one(files):
    def interrupt(task, fraction_done):
        if fraction_done > 0:
            raise KeyboardInterrupt

    before = files()
    with pytest.raises(KeyboardInterrupt):
        rayprint.generate("map.h5", seed=1, output="data.h5", progress=interrupt)
    with pytest.raises(KeyboardInterrupt):
        rayprint.export("data.h5", "uji", "csv", progress=interrupt)
    assert files() == before


def test_a_benchmark_notices_that_a_methods_file_has_changed(files):
    cache, settings = RunCache(Path("cache")), {"radio_map": "map.h5", "note": "long " * 2000}
    before = cache.digest(settings)
    assert cache.digest(settings) == before is not None
    shutil.copy("data.h5", "map.h5")
    assert cache.digest(settings) != before


def test_a_console_without_a_names_script_gets_escapes(files, monkeypatch):
    Path("survey.csv").write_text("x,y,会议室\n0,0,-50", encoding="utf-8")
    monkeypatch.setattr(sys, "stdout", console := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    with pytest.raises(SystemExit, match="0"):
        main(["info", "survey.csv"])
    assert rb"\u4f1a" in console.buffer.getvalue()


def test_odd_names_stay_text(tmp_path, cli, monkeypatch):
    plain = two_rooms(sampling=FEW_SCANS).model_dump(mode="json", exclude_unset=True)
    (storey,), material = plain["storeys"], ODD_NAMES[2] + ODD_NAMES[0]
    storey.update(name=ODD_NAMES[2], exterior=material)
    for room, name in zip(storey["rooms"], ODD_NAMES[1:3], strict=True):
        room["name"] = name
    transmitters = [{"name": name, "position": [1 + 2 * n, 1 + n, 2]} for n, name in enumerate(ODD_NAMES)]
    scene = scene_from_dict(
        plain | {"name": ODD_NAMES[0], "transmitters": transmitters, "materials": {material: {"itu": "brick"}}}
    )
    rayprint.generate(map_of(scene), output=tmp_path / "data.h5")
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    for format in ("csv", "tidy", "uji", "p2m", "grayscale", "sionna"):
        assert cli("export", "../data.h5", "--format", format, "-o", format)[0] == 0
    for format in ("csv", "tidy", "uji"):
        scans = rayprint.read_survey(f"{format}/train.csv")
        assert (scans.transmitters, set(scans.room_names)) == (ODD_NAMES, set(ODD_NAMES[1:3]))
    rayprint.benchmark({ODD_NAMES[0]: "../data.h5"}, methods={ODD_NAMES[1]: "knn"}, limit=False, output="report")
    assert cli("train", "csv", "-m", "knn", "-o", "model")[0] == 0
    assert cli("locate", "model", "uji", "-o", "located.csv")[0] == 0

    assert sorted(path.name for path in tmp_path.iterdir()) == ["data.h5", "work"]
    assert not [path for path in Path().rglob("*") if path.name == "x" or set(path.name) & set('<>"=')]
    assert "<script>" not in Path("report/report.html").read_text(encoding="utf-8")
    assert not list(ElementTree.parse("sionna/scene.xml").iter("script"))
    for table in Path().rglob("*.csv"):
        cells = [cell for row in csv.reader(table.read_text(encoding="utf-8").splitlines()) for cell in row]
        assert not [cell for cell in cells if cell.startswith("=")], table


@pytest.mark.parametrize(
    ("command", "main_file"),
    [
        ("export {}.h5 --format uji -o out", "train.csv"),
        ("export {}.h5 --format grayscale -o out", "train"),
        ("export {}.h5 --format sionna -o out", "scene.xml"),
    ],
)
def test_no_instant_shows_two_runs_and_ctrl_c_then_undoes_all(files, cli, monkeypatch, command, main_file):
    """Between two renames the folder holds what a kill would leave."""
    rayprint.generate(map_of(two_rooms(sampling=FEW_SCANS)), seed=1, output="other.h5")
    cli(*command.format("data").split())

    def shown():
        return {path.name: path.stat().st_ino for path in Path("out").glob("[!.]*")}

    def rename(source, target):
        moved = real_rename(source, target)
        instants.append(shown())
        if len(instants) == stop_at:
            raise KeyboardInterrupt
        return moved

    earlier, real_rename = shown(), Path.rename
    monkeypatch.setattr(Path, "rename", rename)
    for stop_at in (1, len(earlier) + 1, None):
        instants = []
        assert cli(*command.format("other").split())[0] == (130 if stop_at else 0)
        assert (shown() == earlier) == bool(stop_at)
    assert len(instants) == 2 * len(earlier)
    for instant in instants[:-1]:
        assert main_file not in instant
        assert instant.items() <= earlier.items() or instant.items() <= shown().items()
    assert sorted(path.name for path in Path("out").iterdir()) == sorted(earlier)


def test_a_report_that_fails_leaves_the_earlier_tables(files, monkeypatch):
    Path("out").mkdir()
    Path("out/results.csv").write_text("earlier")
    monkeypatch.setattr("rayprint.report.benchmark.write_dataset_report", lambda path, *_: path.read_text())
    with pytest.raises(rayprint.RayprintError, match="Cannot write out"):
        rayprint.benchmark("data.h5", methods="knn", limit=False, output="out")
    assert (Path("out/results.csv").read_text(), Path("out/runs.csv").exists()) == ("earlier", False)


def test_what_an_earlier_scene_left_goes_but_a_users_picture_stays(files):
    scene = rayprint.check("scene.yaml", output="out").scene
    Path("out/floor-0.png").rename("out/floor-1.png")
    Path("out/floor-photo.png").write_text("mine")
    rayprint.check(scene, output="out")
    for each in (scene, scene.model_copy(update={"transmitters": ()})):
        rayprint.export(each, "sionna", "out")
    assert {path.name for path in Path("out").iterdir()} == {"floor-0.png", "floor-photo.png", "scene.xml", "meshes"}


def test_like_takes_a_file_of_sections_alone(files, cli):
    earlier = rayprint.generate("map.h5", output="data.h5", measurement="ideal")
    room = earlier.scene.room_names[1]
    Path("plan.yaml").write_text(f"sampling: {{surveys: [{{kind: points, scans: 50, rooms: [{room}]}}]}}")
    again = rayprint.generate("data.h5", like="plan.yaml")
    assert (len(again["train"]), set(again["train"].room)) == (35, {1})
    assert again.settings["measurement"] == earlier.settings["measurement"]
    Path("plan.yaml").write_text("measurement: ble\nsamplng: {}")
    printed = cli("generate", "data.h5", "--like", "plan.yaml", "-o", "new.h5")[1]
    assert "plan.yaml:2: samplng: Unknown key 'samplng'. Did you mean 'sampling'?" in printed
