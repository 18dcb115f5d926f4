"""Every feature through the CLI and the Python API, at the usual size and at ten times that, with peak memory.

    python tools/speed.py [FEATURE ...]

A CLI time is a whole process. An API time is the call alone, in a process that has run the main job. The peer of each
large run is its small run: a ratio of 10 or less is linear. docs/speed.md lists the benchmarks against other software.
"""

import argparse
import shlex
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import rayprint

SIZES = {"small": 1, "large": 10}
AREA_M2, SCANS, TRANSMITTERS = 300, 2000, 4


def features(scale):
    """Each feature as a command and as a call, in an order in which each finds its input."""
    area = AREA_M2 * scale
    office = {"kind": "office", "storeys": 1, "transmitters": TRANSMITTERS}
    options = " ".join(f"--{key} {value}" for key, value in office.items())
    return {
        "help": ("--help", None),
        "rejected": ("check bad.yaml", None),
        "building": (f"building {options} --area {area} -o b.yaml", lambda: rayprint.building(**office, area_m2=area)),
        "check": ("check scene.yaml -o plans", lambda: rayprint.check("scene.yaml", output="plans")),
        "simulate": ("simulate scene.yaml -o m.h5", lambda: rayprint.simulate("scene.yaml", output="m.h5")),
        "generate": ("generate map.h5 -o d.h5", lambda: rayprint.generate("map.h5", output="d.h5")),
        "info": ("info data.h5", lambda: rayprint.info("data.h5")),
        "export": ("export data.h5 --format uji -o uji", lambda: rayprint.export("data.h5", "uji", "uji")),
        "import": ("import model/scene.glb -o i.yaml", lambda: rayprint.import_model("model/scene.glb", "i.yaml")),
        "imported": ("simulate imported.yaml -o m.h5", lambda: rayprint.simulate("imported.yaml", output="m.h5")),
        "train": ("train data.h5 -o t.model", lambda: rayprint.train("data.h5", "t.model")),
        "locate": ("locate knn.model data.h5 -o l.csv", lambda: rayprint.locate("knn.model", "data.h5", "l.csv")),
        "benchmark": (
            "benchmark data.h5 --methods knn --seeds 1 -o cli",
            lambda: rayprint.benchmark("data.h5", methods="knn", seeds=1, output="api"),
        ),
        "calibrate": (
            "calibrate scene.yaml csv/train.csv -o c.yaml",
            lambda: rayprint.calibrate("scene.yaml", "csv/train.csv", "c.yaml"),
        ),
        "gap": (
            "gap scene.yaml csv/train.csv --methods knn -o gap-cli",
            lambda: rayprint.gap("scene.yaml", "csv/train.csv", methods="knn", output="gap-api"),
        ),
        "corpus": (
            f"corpus --count {scale} --storeys 1 --area 100 -o corpus-cli",
            lambda: rayprint.corpus(count=scale, storeys=1, area_m2=100, output="corpus-api"),
        ),
    }


def prepare(scale):
    scene = rayprint.building(7, kind="office", storeys=1, area_m2=AREA_M2 * scale, transmitters=TRANSMITTERS)
    sampling = {"surveys": [{"kind": "points", "scans": SCANS * scale}]}
    scene = rayprint.scene_from_dict(scene.model_dump(exclude_unset=True) | {"name": "scene", "sampling": sampling})
    rayprint.save_scene(scene, "scene.yaml")
    Path("bad.yaml").write_text(Path("scene.yaml").read_text().replace("outline", "outlin", 1))
    dataset = rayprint.generate(rayprint.simulate(scene, rays=4000, output="map.h5"), output="data.h5")
    rayprint.export(dataset, "csv", "csv")
    rayprint.export(scene, "glb", "model")
    rayprint.import_model("model/scene.glb", "imported.yaml", transmitters=TRANSMITTERS)
    rayprint.train(dataset, "knn.model", method="knn")


def command_seconds_and_gigabytes(command):
    # A small launcher stands between, since a child starts with its parent's peak memory.
    launcher = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "code = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL);"
        "print(code, time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6)"
    )
    words = [sys.executable, "-c", launcher, sys.executable, "-m", "rayprint", *shlex.split(command)]
    code, seconds, gigabytes = map(float, subprocess.check_output(words).split())
    if code != (2 if "bad.yaml" in command else 0):
        sys.exit(f"rayprint {command} failed in {Path.cwd()}")
    return seconds, gigabytes


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("features", nargs="*", default=list(features(1)))
    chosen = parser.parse_args().features
    print("| Feature | CLI (s) | at 10× | API (s) | at 10× | Peak GB | at 10× |\n|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for size, scale in SIZES.items():
            Path(size).mkdir()
            with chdir(size):
                prepare(scale)
        for name in chosen:
            rows = []
            for size, scale in SIZES.items():
                command, call = features(scale)[name]
                with chdir(size):
                    cli_s, peak_gb = command_seconds_and_gigabytes(command)
                    start = time.perf_counter()
                    call and call()
                    rows.append((cli_s, time.perf_counter() - start, peak_gb))
            print(
                f"| {name} | {' | '.join(f'{value:.2f}' for pair in zip(*rows, strict=True) for value in pair)} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
