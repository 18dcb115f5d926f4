"""Transmitters from a table."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import shapely

from rayprint.errors import listed, suggest
from rayprint.files import PathLike
from rayprint.scenes.fields import MAX_HEIGHT_M
from rayprint.scenes.placement import mounting_height_m
from rayprint.scenes.plan import storey_plans
from rayprint.scenes.schema import Scene
from rayprint.tables import Table, read_table, split_unit
from rayprint.tables.table import METRES_PER_UNIT, axis_names, with_ids

# A survey calls a transmitter by its address sooner than by its row's number.
_NAMES = sorted(
    ("name", "id", *with_ids("transmitter", "tx", "ap", "access point", "anchor", "beacon"), "bssid", "mac", "label"),
    key=lambda name: name.endswith((" number", " no")),
)
_X = (*axis_names("x"), "east", "easting", "ecoord")
_ANGLES = ("bearing_deg", "downtilt_deg", "roll_deg")
_HIGHEST_GHZ = 450
_NEAR_M, _FAR_M = 20.0, 500.0


def read_transmitters(source: PathLike | pd.DataFrame, scene: Scene, notes: list[str]) -> list[dict[str, Any]]:
    """The scene file's `transmitters`, from rows with x and y in metres, in the model's frame."""
    table = read_table(source, text_columns=_NAMES)
    name_columns = [column for column in map(table.find, _NAMES) if column and split_unit(column)[1] != "dbm"]
    in_dbm = [column for column in table.names if split_unit(column) == ("tx", "dbm")]
    columns = {
        "name": next(iter(name_columns), None),
        "x": table.find(*_X),
        "y": table.find(*axis_names("y"), "north", "northing", "ncoord"),
        "z": table.find(*axis_names("z")),
        "height": table.find("height", "mounting height"),
        "floor": table.find(*with_ids("floor", "storey", "story", "level")) if len(scene.storeys) > 1 else None,
        "power_dbm": table.find("power", "tx power", "transmit power", "power w", "tx power w", *in_dbm),
        "frequency_ghz": table.find("frequency", "freq"),
        "antenna": table.find("antenna"),
        "polarization": table.find("polarization", "polarisation"),
        **{angle: table.find(angle) for angle in _ANGLES},
    }
    if not columns["x"] or not columns["y"]:
        raise table.error(f"Transmitters need the columns x and y, in metres. This has {listed(table.names)}.")
    if unused := [name for name in table.names if name and name not in columns.values()]:
        notes.append(f"Columns of the transmitters that were left out: {listed(unused)}.")
    x, y = (_required(table, columns[axis]) for axis in "xy")
    _check_frame(table, np.column_stack([x, y]), scene)
    z = _elevations_m(table, columns, scene, notes)
    names = table.text(columns["name"]) if columns["name"] else [""] * len(x)
    transmitters = [
        {"name": str(name) or f"AP{row + 1}", "position": np.round([x[row], y[row], z[row]], 6).tolist()}
        for row, name in enumerate(names)
    ]
    for key, values in _radio_settings(table, columns).items():
        for transmitter, value in zip(transmitters, values.tolist(), strict=True):
            if value != "" and not np.any(pd.isna(value)):
                transmitter[key] = value
    return transmitters


def _check_frame(table: Table, points: np.ndarray, scene: Scene) -> None:
    """Transmitters may stand outside, but not all of them where another unit would bring all inside."""
    outline = shapely.union_all([shapely.Polygon(storey.outline) for storey in scene.storeys])
    away_m = shapely.distance(outline, shapely.points(points))
    for unit in ("cm", "mm") if away_m.min() > _NEAR_M and not split_unit(table.find(*_X) or "")[1] else ():
        if shapely.dwithin(outline, shapely.points(points * METRES_PER_UNIT[unit]), 0.5).all():
            raise table.error(
                f"In metres all lie outside the building, so they are probably in {unit}. "
                f"Name the unit: 'x ({unit})' and 'y ({unit})', or 'x (m)' and 'y (m)'."
            )
    for row in np.flatnonzero(away_m > _FAR_M)[:1]:
        (x, y), (x_min, y_min, x_max, y_max) = points[row], outline.bounds
        raise table.error(
            f"({x:g}, {y:g}) is far from the building, at x {x_min:g} to {x_max:g} and y {y_min:g} to "
            f"{y_max:g}. Give metres, from the model's origin.",
            row=row,
        )


def _required(table: Table, column: str | None) -> np.ndarray:
    values = table.metres(column or "")
    for row in np.flatnonzero(~np.isfinite(values))[:1]:
        raise table.error("This needs a number. Fill it in, or remove the row.", row=int(row), column=column)
    return values


def _elevations_m(table: Table, columns: dict[str, str | None], scene: Scene, notes: list[str]) -> np.ndarray:
    if columns["z"]:
        z_m = _required(table, columns["z"])
        _check_height(table, columns["z"], z_m, scene.elevations_m[-1])
        if not _is_above_floor(z_m, table.text(columns["floor"]) if columns["floor"] else (), scene):
            return z_m
        notes.append("The transmitters' z does not fit the storeys, so it was read as the height above the floor.")
    if len(scene.storeys) > 1 and not columns["floor"]:
        raise table.error(
            f"The building has {len(scene.storeys)} storeys. Add an absolute z, or floor (0 is the lowest)."
        )
    storeys = _floors(table, columns["floor"], scene) if columns["floor"] else np.zeros(len(table), int)
    if column := columns["height"] or columns["z"]:
        heights_m = _required(table, column)
        _check_height(table, column, heights_m, 0)
        return np.array(scene.elevations_m)[storeys] + heights_m
    notes.append("The transmitters have no column z or height, so they hang just under the ceiling.")
    return np.array([plan.elevation_m + mounting_height_m(plan) for plan in storey_plans(scene)])[storeys]


def _check_height(table: Table, column: str, heights_m: np.ndarray, floor_m: float) -> None:
    for row in np.flatnonzero(heights_m > max(floor_m, 0) + MAX_HEIGHT_M)[:1]:
        message = f"{heights_m[row]:g} m is too high. Give metres, or name the unit: '{split_unit(column)[0]} (cm)'."
        raise table.error(message, row=row, column=column)


def _floors(table: Table, column: str, scene: Scene) -> np.ndarray:
    """Each row's storey, from its number or its name in the model."""
    numbers = {str(number): number for number in range(len(scene.storeys))}
    known = {storey.name.casefold(): number for number, storey in enumerate(scene.storeys) if storey.name}
    cells = [cell.casefold() for cell in table.text(column)]
    if not known.keys() >= set(cells):  # Storeys may be named 1 and 2, and then those names count.
        known |= numbers
    for row, cell in enumerate(cells):
        if cell not in known:
            names = [storey.name for storey in scene.storeys if storey.name]
            remedy = f"Count from 0 to {len(numbers) - 1}" + (f", or name it. {suggest(cell, names)}" if names else ".")
            raise table.error(f"There is no floor '{cell[:60]}'. {remedy}", row=row, column=column)
    return np.array([known[cell] for cell in cells])


def _is_above_floor(z_m: np.ndarray, floors: Iterable[str], scene: Scene) -> bool:
    """Whether every z is a room's height or less, and as an elevation would miss the building or the stated floors."""
    if z_m.min() < 0 or z_m.max() > max(storey.height for storey in scene.storeys):
        return False
    storeys = np.searchsorted(scene.elevations_m, z_m)
    return z_m.max() < scene.elevations_m[0] or len(set(floors)) > 1 == len(set(storeys))


def _radio_settings(table: Table, columns: dict[str, str | None]) -> dict[str, np.ndarray]:
    settings = {}
    if column := columns["power_dbm"]:
        if split_unit(column)[1] not in ("", "dbm") or split_unit(column)[0].endswith("w"):
            raise table.error("Give the power in dBm.", column=column)
        settings["power_dbm"] = table.numbers(column)
    if column := columns["frequency_ghz"]:
        given = table.numbers(column)
        in_mhz = (given > _HIGHEST_GHZ) | ("mhz" in column.lower())
        settings["frequency_ghz"] = np.select([given > 1e7, in_mhz], [given / 1e9, given / 1e3], given)
    if column := columns["antenna"]:
        settings["antenna"] = np.char.lower(table.text(column).astype(str))
    if column := columns["polarization"]:
        settings["polarization"] = np.char.upper(table.text(column).astype(str))
    if any(columns[angle] for angle in _ANGLES):
        angles = [table.numbers(name) if (name := columns[angle]) else np.zeros(len(table)) for angle in _ANGLES]
        settings["orientation_deg"] = np.nan_to_num(np.column_stack(angles))
    return settings
