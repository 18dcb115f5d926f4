"""`info`: what a file holds, and how it was made."""

import json
import shlex
import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors

from rayprint.datasets.scans import Scans
from rayprint.datasets.storage import names_hdf5, open_map_or_dataset
from rayprint.errors import listed
from rayprint.files import PathLike
from rayprint.scenes.measurement import Measurement
from rayprint.scenes.sampling import Sampling
from rayprint.simulator.radio_map import RadioMap
from rayprint.simulator.storage import open_file

Facts = Iterator[tuple[str, str]]

_READINGS_LOOKED_AT = 5_000_000


def info(path: PathLike) -> str:
    """Describe a dataset file, a map file, a model file or a survey, as text."""
    if names_hdf5(path):
        facts = list(_stored_facts(path))
    elif (header := _model_header(path)).get("format") == "rayprint-model":
        method = json.loads(header["model"])[2]
        facts = [("file", f"{path}: trained {method} model, format {header['format_version']}"), _made_with(header)]
    else:
        from rayprint.datasets.sources import load_data  # Only surveys need pandas, which is slow to import.

        dataset = load_data(path)
        splits = dataset if Path(path).is_dir() else {"scans": dataset["train"]}
        facts = [("file", f"{path}: measured scans"), *_split_facts(splits)]
    width = max(len(label) for label, _ in facts) + 2
    wrapper = textwrap.TextWrapper(110, subsequent_indent=" " * width, break_on_hyphens=False, break_long_words=False)
    file_line, *lines = (f"{label:<{width}}{text}" for label, text in facts)
    return "\n".join([file_line, *map(wrapper.fill, lines)])


def _stored_facts(path: PathLike) -> Facts:
    with open_file(path) as file:
        version, made_with = file.attrs["format_version"], _made_with(file.attrs)
    dataset = open_map_or_dataset(path)
    kind = "radio map" if not dataset else "dataset" if dataset.radio_map else "measured dataset"
    yield "file", f"{path}: {kind}, format {version}, {Path(path).stat().st_size / 1e6:,.2f} MB"
    if dataset.radio_map:
        yield from _map_facts(dataset.radio_map)
    if dataset:
        yield from _split_facts(dataset)
    if "measurement" in dataset.settings:
        yield from _recipe_facts(dataset.settings)
        yield "make again", f"rayprint generate {shlex.quote(str(path))} -o again.h5"
    yield made_with


def _model_header(path: PathLike) -> dict[str, str]:
    """Empty for any other file. The header alone needs neither scikit-learn nor torch."""
    try:
        with safetensors.safe_open(path, "numpy") as file:
            return file.metadata() or {}
    except (safetensors.SafetensorError, OSError):
        return {}


def _made_with(header: Mapping[str, str]) -> tuple[str, str]:
    return "made with", ", ".join(map(" ".join, json.loads(header["versions"]).items()))


def _map_facts(radio_map: RadioMap) -> Facts:
    scene = radio_map.scene
    frequencies_ghz = sorted({scene.carrier(transmitter).frequency_ghz for transmitter in scene.transmitters})
    band = f"{scene.technology} at {', '.join(f'{frequency:g}' for frequency in frequencies_ghz)} GHz"
    yield (
        "scene",
        f"{scene.name}: {band}, {_count(len(scene.storeys), 'storey')}, {_count(len(scene.room_names), 'room')}",
    )
    reached = np.isfinite(radio_map.power_dbm)
    links = f"{_count(len(radio_map.positions), 'point')} × {_count(len(radio_map.transmitters), 'transmitter')}"
    yield "map", f"{links}; {scene.quantity} {_range(radio_map.power_dbm[reached], 'dBm')}"
    if radio_map.settings:
        yield "traced with", _pairs(radio_map.settings)


def _split_facts(splits: Mapping[str, Scans]) -> Facts:
    yield "transmitters", listed(next(iter(splits.values())).transmitters)
    for name, scans in splits.items():
        walks = len(np.unique(scans.trajectory[scans.trajectory >= 0]))
        parts = [_count(len(scans), "scan"), _count(walks, "walk")]
        for label in ("building", "floor", "room", "device"):
            values = getattr(scans, label)
            used = len(np.unique(values if label in ("building", "floor") else values[values >= 0]))
            parts += [_count(used, label)] if used > (label == "building") else []
        sample = scans.rss[:: 1 + scans.rss.size // _READINGS_LOOKED_AT]
        heard = sample[~np.isnan(sample)]
        share = f"{100 * heard.size / max(sample.size, 1):.1f} % heard, {_range(heard, 'dBm')}"
        yield name, f"{', '.join(parts)}; {share}{' (in a sample)' if len(sample) < len(scans) else ''}"


def _recipe_facts(settings: Mapping[str, Any]) -> Facts:
    model, plan = Measurement.model_validate(settings["measurement"]), Sampling.model_validate(settings["sampling"])
    yield "seed", str(settings["seed"])
    yield "measurement", f"preset {model.preset}, resolved as"
    for name, effect in model.effects():
        yield f"  {name}", "off" if dict(effect) == effect.defaults() else _pairs(effect.model_dump(mode="json"))
    yield "sampling", f"split by {', '.join(plan.split_by)}" + (f"; windows of {plan.window}" if plan.window else "")
    for survey in plan.surveys:
        keys = {key: value for key, value in survey.model_dump(mode="json").items() if survey.has_key(key)}
        keys["splits"] = " / ".join(f"{split} {share:g}" for split, share in survey.splits if share)
        yield f"  {keys.pop('kind')}", _pairs(keys | ({"routes": len(survey.routes)} if "routes" in keys else {}))


def _pairs(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={_plain(value)}" for key, value in values.items() if value not in (None, [], {}))


def _plain(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_plain, value))}]"
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _range(values: np.ndarray, unit: str) -> str:
    return f"{values.min():.0f} to {values.max():.0f} {unit}" if values.size else "no signal"
