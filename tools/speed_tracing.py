"""Speed at equal error against stock Sionna RT, with a plot of error against time.

    python tools/speed_tracing.py --peer PEER_PYTHON [--scenes office,hall,generated] [--seconds 60] [-o DIR]

PEER_PYTHON is the Python of an environment with the newest sionna-rt; docs/speed.md has the method.
"""

import argparse
import hashlib
import json
import subprocess
import time
from pathlib import Path

import numpy as np
import shapely
from matplotlib.figure import Figure

import rayprint
from rayprint.report.figures import plot_style, save_figure
from rayprint.scenes.generator import generate_building
from rayprint.scenes.materials import Material
from rayprint.scenes.plan import floor_at, storey_plans
from rayprint.scenes.receivers import receiver_positions
from rayprint.scenes.surfaces import build_surfaces
from rayprint.simulator.slabs import layer_properties

ROOT = Path(__file__).resolve().parent.parent
SPECULAR = {"diffraction": False, "scattering": False}
WEAKEST_DBM, CLEARANCE_M, GOOD_ENOUGH_DB = -90, 0.45, 1.0
REFERENCE_RAYS = 500_000


def load(name):
    """The scene as stock Sionna can trace it: walls of one layer, and total power even for 5G."""
    if name == "generated":
        scene = generate_building(1, kind="office", storeys=3, area_m2=600, transmitters=3)
    else:
        scene = rayprint.load_scene(ROOT / "tests/bench/office.yaml" if name == "office" else name)
    materials = {
        key: Material(
            itu=material.layers[0].itu, thickness=sum(layer.thickness_m for layer in material.layers if layer.itu)
        )
        if material.layers
        else material
        for key, material in scene.materials.items()
    }
    cell = {"technology": "wifi", "bandwidth_mhz": None, "subcarrier_spacing_khz": None}
    return scene.model_copy(update={"materials": materials} | cell)


class Yardstick:
    """Converged maps, and the links that count."""

    def __init__(self, scene, folder):
        self.scene, self.points = scene, receiver_positions(scene)
        cache = folder / f"reference-{hashlib.sha256(scene.model_dump_json().encode()).hexdigest()[:12]}.npy"
        if not cache.exists():
            receivers = (scene.receivers.model_copy(update={"polarization": polarization}) for polarization in "VH")
            scenes = (scene.model_copy(update={"receivers": receiver}) for receiver in receivers)
            np.save(
                cache, [rayprint.simulate(one, rays=REFERENCE_RAYS, seed=99, **SPECULAR).power_dbm for one in scenes]
            )
        self.vertical, horizontal = np.load(cache)
        # RadioMapSolver's receiver takes both polarisations, so it is held to a reference that does too.
        self.dual = 10 * np.log10(10 ** (self.vertical / 10.0) + 10 ** (horizontal / 10.0) + 1e-30)
        floors, clear = floor_at(scene, self.points), np.zeros(len(self.points), bool)
        for plan in storey_plans(scene):
            walls = shapely.MultiLineString([(wall.start, wall.end) for wall in plan.storey.solid_walls()])
            here = floors == plan.index
            clear[here] = shapely.distance(walls, shapely.points(self.points[here, :2])) >= CLEARANCE_M
        self.counted = (self.vertical > WEAKEST_DBM) & clear[:, None]

    def error_db(self, power_dbm, reference):
        return float(np.quantile(np.abs(np.maximum(power_dbm, -200) - reference)[self.counted], 0.9))


def ours(yardstick):
    """(seconds, error) for a ladder of budgets: whole calls of `simulate`, averaged over three seeds."""
    rayprint.simulate(yardstick.scene, rays=100, **SPECULAR)
    curve = []
    for rays in (60, 125, 250, 500, 1000, 1500, 2000, 3000, 4000, 6000, 8000, 12_000, 16_000, 32_000, 64_000):
        runs = []
        for seed in range(3):
            start = time.perf_counter()
            power_dbm = rayprint.simulate(yardstick.scene, rays=rays, seed=seed, **SPECULAR).power_dbm
            runs.append((time.perf_counter() - start, yardstick.error_db(power_dbm, yardstick.vertical)))
        curve.append(np.mean(runs, axis=0).tolist())
        if curve[-1][1] < GOOD_ENOUGH_DB * 0.7:
            break
    return curve


class Stock:
    def __init__(self, yardstick, peer, folder):
        scene, self.yardstick, self.peer, self.folder = yardstick.scene, yardstick, peer, folder
        surfaces, frequency_hz = build_surfaces(scene), scene.frequency_ghz * 1e9
        self.power_dbm = np.array([scene.carrier(transmitter).power_dbm for transmitter in scene.transmitters])
        np.savez(
            folder / "job.npz",
            triangles=surfaces.triangles,
            material=surfaces.material,
            materials=[layer_properties(scene.material(name), frequency_hz)[0] for name in surfaces.material_names],
            frequency_hz=frequency_hz,
            transmitters=[transmitter.position - surfaces.origin for transmitter in scene.transmitters],
            points=yardstick.points - surfaces.origin,
        )

    def run(self, *runs):
        """(seconds, error) of each run."""
        job, result = self.folder / "job.npz", self.folder / "result.npz"
        subprocess.run([self.peer, ROOT / "tools/stock_sionna.py", job, json.dumps(runs), result], check=True)
        with np.load(result) as found:
            self.version, maps = str(found["version"]), self.power_dbm + 10 * np.log10(found["gains"] + 1e-30)
            references = (self.yardstick.vertical if run["solver"] == "paths" else self.yardstick.dual for run in runs)
            return list(zip(found["seconds"].tolist(), map(self.yardstick.error_db, maps, references), strict=True))

    def radio_map(self, seconds):
        """Short trials pick the better way to cover the storeys, and the rays that fill the time."""
        best = {"max_depth": 16, "stop_threshold": float(WEAKEST_DBM - 5 - self.power_dbm.max())}
        trial_rays = 1_500_000 // len(self.power_dbm)
        storeys = len(self.yardstick.scene.storeys)
        trials = [
            best | {"solver": "planes", "rays": trial_rays // storeys},
            best | {"solver": "surface", "rays": trial_rays},
        ]
        curve = self.run(*trials)
        choice = int(np.argmin([trial_s * error_db**2 for trial_s, error_db in curve]))
        chosen, curve = trials[choice], [curve[choice]]
        for share in (0.2, 1):
            chosen = chosen | {"rays": int(chosen["rays"] * share * seconds / curve[-1][0])}
            curve += self.run(chosen) if curve[-1][1] > GOOD_ENOUGH_DB else []
        return curve

    def paths(self, seconds):
        trial = {"solver": "paths", "max_depth": 8, "rays": 100}
        curve = self.run(trial)
        return curve + self.run(trial | {"rays": int(trial["rays"] * max(2, seconds / curve[0][0]))})


def plot(results, path):
    with plot_style():
        figure = Figure(figsize=(3.4 * len(results), 3.6))
        panels = figure.subplots(1, len(results), sharey=True, squeeze=False)[0]
        for axes, (name, curves) in zip(panels, results.items(), strict=True):
            for (solver, curve), marker in zip(curves.items(), "os^", strict=True):
                axes.loglog(*np.transpose(curve), marker=marker, markersize=4, label=solver)
            axes.set(title=name, xlabel="Time (s)")
            axes.grid(alpha=0.3)
            axes.xaxis.set_major_formatter("{x:g}")
            axes.yaxis.set_major_formatter("{x:g}")
        panels[0].set_ylabel("Error, 90th percentile (dB)")
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    save_figure(figure, path)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peer", required=True)
    parser.add_argument("--scenes", default="office,hall,generated")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("-o", "--output", type=Path, default=Path("results/tracing"))
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    results = {}
    print("| Scene | Sionna RT | Its time | Its error | Our time | Our error | Ratio |\n|---|---|---|---|---|---|---|")
    for name in options.scenes.split(","):
        yardstick = Yardstick(load(name), options.output)
        stock = Stock(yardstick, options.peer, options.output)
        curves = stock.radio_map(options.seconds), stock.paths(options.seconds / 5), ours(yardstick)
        results[name] = {"rayprint": curves[2], "RadioMapSolver": curves[0], "PathSolver": curves[1]}
        stock_s, stock_db = curves[0][-1]
        our_s, our_db = min(point for point in curves[2] if point[1] <= stock_db)
        figures = f"{stock_s:.0f} s | {stock_db:.1f} dB | {our_s:.3f} s | {our_db:.1f} dB | {stock_s / our_s:.0f}×"
        print(f"| {name} | {stock.version} | {figures} |", flush=True)
        (options.output / "curves.json").write_text(json.dumps(results))
        plot(results, options.output / "error-against-time.png")


if __name__ == "__main__":
    main()
