"""The public sites: each one's scene, built from its published plan, and its scans in the scene's frame.

Nothing here is fitted to a measurement. Materials and powers are the defaults, and heights are published or usual.
Run it to write the scenes, drawings and surveys: RAYPRINT_DATA=FOLDER python tools/sites.py OUTPUT
"""

import hashlib
import os
import sys
import tempfile
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import ezdxf
import numpy as np
import pandas as pd
import shapely

import rayprint
from rayprint import RadioMap, Scans, Scene
from rayprint.scenes.importers.reading import CLUTTER_DB_PER_M
from rayprint.scenes.loading import scene_from_dict, scene_to_yaml
from rayprint.simulator.storage import save_radio_map

RAYS = 32_768
"""For each transmitter. A fixed number keeps the cost down on hcxy, whose faintest links are behind many walls."""


@dataclass(frozen=True)
class Site:
    name: str
    scene: Scene | None
    train: Scans
    test: Scans | None


def data_folder() -> Path:
    if not os.environ.get("RAYPRINT_DATA"):
        sys.exit("Set RAYPRINT_DATA to the folder of public data. docs/real-sites.md says where to get it.")
    return Path(os.environ["RAYPRINT_DATA"])


@cache
def load_site(name: str) -> Site:
    return Site(name, *SITES[name](data_folder() / name))


def traced(scene: Scene, **settings) -> RadioMap:
    """`rayprint.simulate`, kept in the folder RAYPRINT_MAPS if that is set. Empty it when the simulator changes."""
    settings = {"rays": RAYS} | settings
    if not (folder := os.environ.get("RAYPRINT_MAPS")):
        return rayprint.simulate(scene, **settings)
    request = scene_to_yaml(scene) + repr({key: np.asarray(value).tolist() for key, value in sorted(settings.items())})
    path = Path(folder) / f"{scene.name}-{hashlib.sha256(request.encode()).hexdigest()[:12]}.h5"
    if not path.exists():
        save_radio_map(rayprint.simulate(scene, **settings), path)
    return rayprint.open_radio_map(path)


def _ble_flat(folder: Path) -> tuple[Scene, Scans, Scans]:
    """The layout has only the inner wall faces, so outer walls of 0.2 m are drawn round it."""
    inside = shapely.Polygon(pd.read_csv(folder / "layout.csv").to_numpy())
    outside = inside.buffer(0.5, join_style="mitre").buffer(-0.3, join_style="mitre")
    drawing = ezdxf.new(units=ezdxf.units.M)
    for face in (inside, outside):
        drawing.modelspace().add_lwpolyline(face.exterior.coords, dxfattribs={"layer": "WALL"})
    with tempfile.TemporaryDirectory() as scratch:
        drawing.saveas(plan := Path(scratch) / "plan.dxf")
        building = rayprint.import_model(plan, transmitters=1)
    anchors = pd.read_csv(folder / "anchors.csv")
    scene = _with(
        building,
        name="ble-flat",
        technology="ble",
        frequency_ghz=2.44,
        transmitters=[{"name": f"rssi_{a.id}", "position": (a.x, a.y, a.z)} for a in anchors.itertuples()],
        receivers={"spacing": 0.25, "height": 1.3},
    )
    return scene, *_surveys(scene, folder / "calibration/calibration_df.csv", folder / "tests/test_robot_df.csv")


def _hcxy(folder: Path) -> tuple[Scene, Scans, Scans]:
    """The site serves its corridors: the rooms of the plan that are over 25 m long and 2 to 3.5 m wide on average."""
    building = rayprint.import_model(folder / "plan.dxf", layers="WALL,COLUMN,STAIR", transmitters=folder / "aps.csv")
    columns = pd.read_csv(folder / "aps.csv")["Attribute_2.4"]
    areas = {room.name: shapely.Polygon(room.outline) for room in building.storeys[0].rooms}
    corridors = [name for name, area in areas.items() if area.length > 50 and 2 < 2 * area.area / area.length < 3.5]
    scene = _with(
        building,
        name="hcxy",
        frequency_ghz=2.437,
        transmitters=[
            {"name": name, "position": ap.position} for name, ap in zip(columns, building.transmitters, strict=True)
        ],
        receivers={"spacing": 0.5, "height": 1.2, "rooms": corridors},
    )
    return scene, *_surveys(scene, folder / "Training_HCXY_AP_30.csv", folder / "Testing_HCXY_AP.csv")


def _auckland_tower(folder: Path) -> tuple[Scene, Scans, None]:
    """Level 8 and its two transmitters. A scan is the mean power of a point's 200 samples.

    Its partitions and its clutter are those that `import` gives to a drawing.
    """
    materials = {"glass": "glass", "concrete": "concrete", "wall": "brick"}
    walls = pd.read_csv(folder / "walls_level8.csv")
    sources = pd.read_csv(folder / "tx.csv").query("level == 8")
    storey = {
        "height": 3,
        "outline": walls.query("material == 'glass'")[["x0", "y0"]].to_numpy().tolist(),
        "floor": "concrete",
        "ceiling": "concrete",
        "walls": [
            {"start": (w.x0, w.y0), "end": (w.x1, w.y1), "material": materials[w.material]} for w in walls.itertuples()
        ],
    }
    scene = scene_from_dict(
        {
            "name": "auckland-tower",
            "frequency_ghz": 1.88,
            "clutter_db_per_m": CLUTTER_DB_PER_M,
            "storeys": [storey],
            "transmitters": [{"name": f"tx{tx.tx}", "position": (tx.x, tx.y, 2)} for tx in sources.itertuples()],
            "receivers": {"height": 2},
        }
    )
    links = pd.read_csv(folder / "measurements.csv").query("level == 8")
    powers = links.pivot_table(index=["x", "y"], columns="tx", values="mean_power_db")[sources.tx]
    return scene, _in_frame(Scans.of(powers, scene.transmitter_names, powers.index.tolist()), scene), None


def _ujiindoorloc(folder: Path) -> tuple[None, Scans, Scans]:
    return None, *(rayprint.read_survey(folder / f"{part}Data.csv.gz") for part in ("training", "validation"))


def _with(building: Scene, **settings) -> Scene:
    return scene_from_dict(building.model_dump(exclude_unset=True) | settings)


def _surveys(scene: Scene, *paths: Path) -> list[Scans]:
    return [_in_frame(rayprint.read_survey(path), scene) for path in paths]


def _in_frame(scans: Scans, scene: Scene) -> Scans:
    """With the scene's columns, on its one storey, at its receivers' height."""
    position = np.column_stack([scans.position[:, :2], np.full(len(scans), scene.receivers.height)])
    zeros = np.zeros_like(scans.floor)
    return replace(scans.with_transmitters(scene.transmitter_names), position=position, floor=zeros, building=zeros)


SITES = {"ble-flat": _ble_flat, "hcxy": _hcxy, "auckland-tower": _auckland_tower, "ujiindoorloc": _ujiindoorloc}


def main(output: Path) -> None:
    from rayprint.report.figures import save_figure
    from rayprint.report.plans import storey_figure
    from rayprint.scenes.plan import storey_plans

    for site in map(load_site, ("ble-flat", "hcxy", "auckland-tower")):
        rayprint.save_scene(site.scene, output / f"{site.name}.yaml")
        save_figure(storey_figure(storey_plans(site.scene)[0], site.train.position), output / f"{site.name}.png")
        for part, scans in (("train", site.train), ("test", site.test)):
            if scans is not None:
                scans.to_pandas().to_csv(output / f"{site.name}-{part}.csv", index=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
