import os
import re
import signal
import subprocess
import sys
import textwrap
import time
import weakref
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import rayprint
from rayprint import Dataset, RayprintError
from rayprint.localization.base import Estimates, Localizer
from rayprint.localization.benchmark import runner
from rayprint.localization.benchmark.runner import labelled_methods
from rayprint.localization.benchmark.sources import find_sources
from rayprint.localization.benchmark.task import Task
from rayprint.localization.limit import pool
from tests.datasets.sites import map_of, open_floor
from tests.localization.sites import walks

FITS = []


@dataclass(eq=False, kw_only=True)
class Fixed(Localizer):
    """Always answers one point, moved by the seed."""

    x_m: float = 5.0
    fault: str = ""

    def _fit(self, train, validation, scene, progress):
        FITS.append((train, validation))
        self.training_curve_ = {"train": [2.0, 1.0], "validation": [2.5, 1.5]}
        if self.fault == "raises" or (self.fault == "floors" and train.floor.any()):
            raise ZeroDivisionError("<b>no luck</b>")
        if self.fault == "exits":
            sys.exit(3)
        if self.fault == "interrupted":
            raise KeyboardInterrupt
        if self.fault == "scribbles":
            train.rss[:] = 0

    def _locate(self, scans):
        assert np.isnan(scans.position).all()
        position = np.tile([self.x_m + self.seed, np.nan if self.fault == "nan" else 4], (len(scans), 1))
        zeros = np.zeros(len(scans), int)
        return Estimates(position, zeros, zeros, zeros, np.tile(4 * np.eye(2), (len(scans), 1, 1)))


@pytest.fixture(autouse=True)
def fresh(monkeypatch):
    FITS.clear()
    monkeypatch.setattr(pool, "_FEWEST_STATES", 20_000)


@pytest.fixture
def no_report(monkeypatch):
    monkeypatch.setattr("rayprint.report.benchmark.write_dataset_report", lambda *_: None)


def site(seed=0, **keys):
    return Dataset({"train": walks(12, seed=seed, **keys), "test": walks(4, seed=100 + seed, **keys)})


def by_method(*arguments, **keys):
    return rayprint.benchmark(*arguments, **keys).set_index("method")


def test_figures_are_those_worked_out_by_hand():
    data = site(floors=2)
    results, test = by_method(data, methods={"fixed": Fixed(), "knn": "knn"}, seeds=[0, 2]), data["test"]
    errors = np.array([np.linalg.norm(test.position[:, :2] - (x, 4), axis=1) for x in (5, 7)])
    fixed = results.loc["fixed"]
    assert list(results.index) == ["knn", "fixed"]
    assert [fixed.mean_error_m, fixed.p80_m, fixed.p90_m] == pytest.approx(
        [errors.mean(), *np.quantile(errors, [0.8, 0.9])]
    )
    assert [fixed.floor_accuracy, fixed.room_accuracy] == pytest.approx([0.5, (test.room == 0).mean()])
    assert fixed.coverage_90 == pytest.approx((errors < 2 * 2.14597).mean())
    assert fixed.behind_best_m == pytest.approx(errors.mean() - results.mean_error_m["knn"])
    assert 0 < fixed.behind_best_m_low < fixed.behind_best_m < fixed.behind_best_m_high
    assert (fixed.seeds, fixed.test_scans, fixed.history_scans) == (2, 100, 1)


def test_any_regressor_is_a_method_and_twins_get_labels_of_their_own():
    results = by_method(site(), methods=[Ridge(0.01), Ridge(1e6)], seeds=1)
    assert results.mean_error_m["Ridge"] < 0.5 * results.mean_error_m["Ridge-2"]


def test_a_failing_method_costs_the_others_nothing():
    data, faults = site(), ("scribbles", "raises", "exits", "nan")
    results = by_method(data, methods={**{fault: Fixed(fault=fault) for fault in faults}, "knn": "knn"}, seeds=1)
    assert results.mean_error_m["knn"] == by_method(site(), methods="knn", seeds=1).mean_error_m["knn"]
    assert re.fullmatch(r"ZeroDivisionError: <b>no luck</b> \(test_benchmark.py:\d+\)", results.failure["raises"])
    assert "SystemExit" in results.failure["exits"]
    assert "finite" in results.failure["nan"]
    assert results.mean_error_m.notna().tolist() == [True, True, False, False, False]


@pytest.mark.parametrize("as_walks", [False, True])
def test_a_lone_survey_is_split_without_a_leak(as_walks):
    scans = walks(20)
    if not as_walks:
        scans = replace(scans, trajectory=np.full(len(scans), -1))[np.arange(len(scans)).repeat(3)]
    task = Task.of("survey", Dataset({"train": scans}))
    assert len(task.test) == pytest.approx(0.2 * len(scans), rel=0.05)
    assert len(task.train) + len(task.test) == len(scans)
    assert not {*map(tuple, task.train.position[:, :2])} & {*map(tuple, task.test.position[:, :2])}
    assert task.has_walks == as_walks
    rayprint.benchmark(scans, methods=Fixed(), seeds=1)
    assert np.array_equal(FITS[0][0].rss, task.train.rss)
    assert FITS[0][1] is None


def test_separate_test_scans_are_matched_by_name():
    data = site(floors=2)
    test, expected = data["test"], by_method(data, methods="knn").loc["knn"]
    shuffled = replace(
        test.with_transmitters(test.transmitters[::-1]), room=3 - test.room, room_names=test.room_names[::-1]
    )
    result = by_method(data["train"], test=shuffled, methods="knn").loc["knn"]
    assert (result.mean_error_m, result.room_accuracy) == (expected.mean_error_m, expected.room_accuracy)
    assert result.room_accuracy > 0.8


def test_all_methods_are_scored_on_the_full_windows_and_none_beats_its_limit(tmp_path):
    survey = {"kind": "random-walk", "scans": 1500, "walk_scans": 50, "splits": {"train": 0.8, "test": 0.2}}
    data = rayprint.generate(map_of(open_floor(8)), sampling={"window": 4, "surveys": [survey]})
    results = by_method(data, methods=["knn", "knn-window", "knn-smoothed"], seeds=1)
    assert set(results.test_scans) == {6 * 47}
    limits = results.mean_error_m[results.is_limit]
    assert limits["limit-scan"] > 1.1 * limits["limit-window-4"] > 1.1 * limits["limit-walk"]
    assert results.times_limit[~results.is_limit].between(1, 3).all()
    assert results.times_limit["knn"] == results.mean_error_m["knn"] / limits["limit-scan"]


def test_a_stopped_run_resumes_and_a_changed_input_does_not(tmp_path, no_report):
    def new_fits(data, methods, seeds=1):
        FITS.clear()
        return rayprint.benchmark(data, methods=methods, seeds=seeds, output=tmp_path), len(FITS)

    with pytest.raises(KeyboardInterrupt):
        new_fits(site(), [Fixed(), Fixed(fault="interrupted")])
    results, fits = new_fits(site(), {"renamed": Fixed()})
    assert fits == 0
    assert results.mean_error_m[0] == by_method(site(), methods=Fixed(), seeds=1).mean_error_m["Fixed"]
    assert new_fits(site(), Fixed(), seeds=2)[1] == 1
    assert new_fits(site(), Fixed(x_m=6))[1] == 1
    for split in ("train", "test"):
        (data := site())[split].rss[7, 3] += 1
        assert new_fits(data, Fixed())[1] == 1
    for damaged in (tmp_path / "cache").glob("*.npz"):
        damaged.write_bytes(damaged.read_bytes()[:200])
    assert new_fits(site(), Fixed())[1] == 1


def test_editing_ones_own_method_or_its_helper_runs_it_again(tmp_path, monkeypatch, no_report):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "own_method.py").write_text(
        "from own_helper import SCALE\n"
        "class Own:\n def fit(self, X, y): pass\n def predict(self, X): return SCALE * X[:, :2]"
    )
    errors = []
    for scale in ("1", "2.0"):
        (tmp_path / "own_helper.py").write_text(f"SCALE = {scale}")
        errors.append(rayprint.benchmark(site(), methods="own_method:Own", seeds=1, output="out").mean_error_m[0])
        del sys.modules["own_method"], sys.modules["own_helper"]
    assert errors[0] != errors[1]
    assert len(list((tmp_path / "out" / "cache").glob("*.npz"))) == 2


def test_a_class_that_no_file_pins_down_is_never_reused(tmp_path, no_report):
    class Local(Fixed):
        pass

    for _ in range(2):
        rayprint.benchmark(site(), methods=Local(), seeds=1, output=tmp_path)
    assert len(FITS) == 2


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_killed_run_leaves_earlier_output_whole_and_resumes_beside_another(tmp_path, cli, monkeypatch, no_report):
    monkeypatch.chdir(tmp_path)
    site()["train"].to_pandas().to_csv("scans.csv", index=False)
    waits = """
        import os, pathlib, time
        class Waits:
            def fit(self, X, y):
                pathlib.Path("waiting").touch()
                time.sleep(60)
            def predict(self, X): ...
    """
    (tmp_path / "waits.py").write_text(textwrap.dedent(waits))
    command = [sys.executable, "-m", "rayprint", "benchmark", "scans.csv", "-m", "knn,waits:Waits", "-o", "out"]
    with subprocess.Popen(command) as process:
        while not (tmp_path / "waiting").exists() and process.poll() is None:
            time.sleep(0.05)
        monkeypatch.setattr(runner, "run_method", lambda *_: pytest.fail("The other process has done this run."))
        try:
            assert cli("benchmark", "scans.csv", "-m", "knn", "-o", "out")[0] == 0
            results = (tmp_path / "out" / "results.csv").read_bytes()
        finally:
            os.kill(process.pid, signal.SIGKILL)
    assert (tmp_path / "out" / "results.csv").read_bytes() == results


def test_the_report_is_one_page_in_which_names_stay_text(tmp_path):
    data = site(floors=2)
    rooms = ("<script>alert(1)</script>", "$x^$", "部屋", "../x")
    data = Dataset({name: replace(scans, room_names=rooms) for name, scans in data.items()})
    methods = {"=1+1": Fixed(), "<script>": Fixed(fault="raises")}
    rayprint.benchmark({"<i>site</i>": data}, methods=methods, seeds=1, output=tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert not re.search("<(script|b|i)>|https?:", page)
    assert all(target.startswith(("data:", "#")) for target in re.findall(r'(?:src|href)="(.{0,9})', page))
    sections = ["Failures", "Ranking", "Cost and fit", "Error on the plan", "Walks", "Confusion", "Training curves"]
    assert re.findall("<h2>(.*)</h2>", page) == sections
    table = pd.read_csv(tmp_path / "results.csv")
    assert {"method", "mean_error_m", "p80_m", "p90_m", "floor_accuracy", "room_accuracy"} <= {*table}
    assert table.method[0] == "'=1+1"


def test_many_datasets_are_ranked_and_failing_on_one_is_no_gain():
    data = {f"site-{n}": site(n, floors=1 + n // 3) for n in range(4)}
    results = by_method(data, methods={"knn": "knn", "far": Fixed(x_m=50), "picky": Fixed(fault="floors")}, seeds=1)
    each = [by_method(one, methods="knn", seeds=1).mean_error_m["knn"] for one in data.values()]
    assert results["rank"].to_dict() == {"knn": 1, "picky": 2.25, "far": 2.75}
    assert results.datasets.to_dict() == {"knn": 4, "picky": 3, "far": 4}
    assert results.win_share["knn"] == 1
    assert results.mean_error_m_high["knn"] == pytest.approx(np.mean(each) + 3.182446 * np.std(each, ddof=1) / 2)


def test_a_corpus_is_read_a_building_at_a_time_and_bad_ones_are_left_out(tmp_path, cli, monkeypatch):
    sampling = {"surveys": [{"kind": "grid"}]}
    for n in range(3):
        rayprint.generate(map_of(open_floor(5 + n)), sampling=sampling, output=tmp_path / "datasets" / f"{n}.h5")
    (tmp_path / "datasets" / "3.h5").write_text("damaged")
    rows = [f"b{n},done,datasets/{n}.h5" for n in range(4)]
    (tmp_path / "index.csv").write_text("\n".join(["building,status,dataset", *rows, "b4,failed,"]))
    tasks, make_task = [], Task.of

    def watched(*arguments):
        assert not any(task() for task in tasks)
        tasks.append(weakref.ref(task := make_task(*arguments)))
        return task

    monkeypatch.setattr(Task, "of", watched)
    code, printed = cli("benchmark", tmp_path, "-m", "knn,knn:k=1", "-o", tmp_path / "out")
    assert (code, len(tasks)) == (1, 3)
    assert "Left out 2 of the datasets" in printed
    results = pd.read_csv(tmp_path / "out" / "results.csv")
    assert (set(results.method), set(results.datasets)) == ({"knn", "knn:k=1"}, {3})
    assert "Add --limit" in printed
    assert "mean rank" in printed
    assert "limit-scan" in set(rayprint.benchmark(tmp_path, methods="knn", limit=True).method)
    assert set(pd.read_csv(tmp_path / "out" / "runs.csv").dataset) == {"b0", "b1", "b2"}
    assert "3.h5" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"methods": "knn,knnn"}, "Did you mean 'knn'"),
        ({"methods": []}, "methods is empty"),
        ({"methods": {"limit-scan": "knn"}}, "another label"),
        ({"methods": Fixed(fault="raises")}, "No method finished.\nFixed: ZeroDivisionError"),
        ({"seeds": 0}, "Give a count from 1"),
        ({"seeds": 10**12}, "Give a count from 1"),
        ({"data": "missing.h5"}, "no file missing.h5"),
        ({"data": []}, "data is empty"),
        ({"data": walks(1)[:2]}, "too few positions"),
        ({"data": Dataset({"test": walks(1)})}, "no training split"),
        ({"test": replace(walks(1), transmitters=tuple("abcdef"))}, "none of the training transmitters"),
        ({"test": replace(walks(1), position=np.full((25, 3), np.nan))}, "No test scan has a position"),
        ({"output": __file__}, "Cannot make the folder"),
    ],
)
def test_mistakes_are_named(keys, message):
    with pytest.raises(RayprintError, match=message):
        rayprint.benchmark(**{"data": site()} | keys)


def test_an_input_in_the_output_folder_is_not_overwritten(tmp_path, cli):
    site()["train"].to_pandas().to_csv(tmp_path / "results.csv", index=False)
    code, printed = cli("benchmark", tmp_path / "results.csv", "-o", tmp_path)
    assert code == 2
    assert "is also the input" in printed


def test_a_setting_may_hold_commas_and_datasets_may_come_from_a_glob(tmp_path):
    network = "sklearn.neural_network:MLPRegressor:hidden_layer_sizes=(8,4)"
    assert list(labelled_methods(f"knn,{network},svm")) == ["knn", network, "svm"]
    for name in "ab":
        (tmp_path / f"{name}.h5").touch()
    assert len(find_sources(tmp_path.glob("*.h5")).by_name) == 2
