"""How the tracing kernel compares with its limits, and how it scales.

python tools/speed_kernel.py [rate] [mechanisms] [large] [mesh]
"""

import argparse
import resource
import shlex
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
import trimesh
from speed import command_seconds_and_gigabytes

import rayprint
from rayprint.scenes.generator import generate_building
from rayprint.scenes.receivers import receiver_positions
from rayprint.simulator.backend import dr, mi, vectors
from rayprint.simulator.stage import build_stage
from rayprint.simulator.steering import BeamRecord

OFFICE = Path(__file__).resolve().parent.parent / "tests/bench/office.yaml"
SPECULAR = {"diffraction": False, "scattering": False}


def seconds(scene, repeats=3, **settings):
    """The best of some warm calls."""
    rayprint.simulate("room-308", **settings | {"rays": 100})
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        rayprint.simulate(scene, **settings)
        times.append(time.perf_counter() - start)
    return min(times)


def bare_rate(scene, count=4_000_000):
    """Rays a second of Mitsuba's intersection alone, from the receivers in random directions."""
    stage, rng = build_stage(scene, receiver_positions(scene), **SPECULAR), np.random.default_rng(0)
    directions = rng.normal(size=(count, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    ray = mi.Ray3f(vectors(rng.choice(stage.receivers, count)), vectors(directions))
    dr.eval(ray)
    for _ in range(2):
        dr.sync_thread()
        start = time.perf_counter()
        dr.eval(stage.world.scene.ray_intersect_preliminary(ray, coherent=False).t)
        dr.sync_thread()
    return count / (time.perf_counter() - start)


def rate():
    for scene in map(rayprint.load_scene, (OFFICE, "hall")):
        settings = {"rays": 600_000 // len(scene.transmitters), **SPECULAR}
        with mock.patch.object(BeamRecord, "add", autospec=True, side_effect=BeamRecord.add) as rounds:
            rayprint.simulate(scene, **settings)
        segments = sum(call.args[2][..., 1].sum() for call in rounds.call_args_list)
        threads, times = dr.thread_count(), []
        for count in (1, 2):
            dr.set_thread_count(count)
            times.append(seconds(scene, **settings))
        bare = bare_rate(scene)
        dr.set_thread_count(threads)
        print(
            f"{scene.name}: {segments / times[1] / 1e6:.1f} million segments a second on two threads, "
            f"{segments / times[1] / bare:.0%} of Mitsuba's {bare / 1e6:.1f}; {times[0] / times[1]:.2f}× one thread"
        )


def mechanisms():
    for scene in (
        OFFICE,
        "hall",
        "wifi-building",
        generate_building(1, kind="office", storeys=3, area_m2=600, transmitters=3),
    ):
        scene = rayprint.load_scene(scene)
        # The seed decides how many rounds the tolerance takes.
        runs = [(seconds(scene, 1, seed=seed, **SPECULAR), seconds(scene, 1, seed=seed)) for seed in range(5)]
        plain_s, full_s = np.mean(runs, axis=0)
        print(f"{scene.name}: {full_s:.2f} s with diffraction and scattering, {full_s / plain_s:.2f}× the time without")


def mesh():
    """The office with two hundred ball-shaped seats of 5,120 triangles each."""
    bare, rng = rayprint.load_scene(OFFICE), np.random.default_rng(0)
    places = np.column_stack([rng.uniform((1, 1), (39, 19), (200, 2)), np.full(200, 0.35)])
    seats = trimesh.util.concatenate([trimesh.creation.icosphere(4, 0.35).apply_translation(place) for place in places])
    with tempfile.TemporaryDirectory() as folder:
        seats.export(file := Path(folder, "seats.ply"))
        meshes = f"\nmeshes: [{{file: {file.name}, material: wood}}]\n"
        (scene_file := Path(folder, "furnished.yaml")).write_text(OFFICE.read_text() + meshes)
        furnished = rayprint.load_scene(scene_file)
        commands = (shlex.join(["simulate", str(scene), "-o", f"{folder}/map.h5"]) for scene in (OFFICE, scene_file))
        bare_cli_s, furnished_cli_s = (command_seconds_and_gigabytes(command)[0] for command in commands)
    bare_s, furnished_s = seconds(bare), seconds(furnished, repeats=1)
    print(f"{len(seats.faces):,} triangles: {furnished_s:.2f} s, {furnished_s / bare_s:.1f}× the bare walls")
    print(f"  through the CLI, which reads the mesh too: {furnished_cli_s:.1f} s, {furnished_cli_s / bare_cli_s:.1f}×")


def large():
    scene = generate_building(0, kind="office", storeys=5, area_m2=2000, transmitters=100)
    for step in (10, 1):
        some = scene.model_copy(update={"transmitters": scene.transmitters[::step]})
        took_s, peak_gb = seconds(some, 1, rays=4000), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(f"10,000 m², {len(some.transmitters)} transmitters of 4,000 rays: {took_s:.1f} s, {peak_gb:.2f} GB")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (rate, mechanisms, large, mesh)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(parts))
    for name in parser.parse_args().parts:
        parts[name]()
