"""Where, when and by what each row of a survey was recorded."""

import logging
import re
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayprint.datasets.grouping import group_numbers
from rayprint.datasets.surveys.columns import ALIASES
from rayprint.datasets.surveys.times import read_seconds
from rayprint.tables import Table, split_unit

MAX_COORDINATE_M = 1e8
_MAX_LABEL = np.iinfo(np.int16).max
_log = logging.getLogger(__name__)


class Labels(NamedTuple):
    """A value for each row, in the form that `Scans.of` takes."""

    position: NDArray[np.float64]
    values: dict[str, NDArray[Any]]
    names: dict[str, list[str]]


def read_labels(table: Table, taken: Collection[str], *, in_metres: bool = False) -> Labels:
    """`taken` are the columns that hold readings. `in_metres` vouches for columns named longitude and latitude."""
    roles = ("x", "y", "z", "floor", "building", "room", "device", "trajectory", "time")
    found = {role: column for role in roles if (column := table.find(*ALIASES[role])) and column not in taken}
    values: dict[str, NDArray[Any]] = {}
    names = {}
    for role in ("floor", "building"):
        if role in found:
            values[role] = _whole_numbers(table, found[role], role)
    for role in ("room", "device"):
        if role in found:
            values[role], names[f"{role}_names"] = table.labels(found[role])
    if len(names.get("device_names", ())) > _MAX_LABEL:
        raise table.error(f"There are over {_MAX_LABEL:,} devices. Rename the column.", column=found["device"])
    if "room" in found and table.find("relative position") and not in_metres:
        values["room"], names["room_names"] = _uji_rooms(values, names["room_names"])
    if "trajectory" in found:
        values["trajectory"] = _walk_numbers(table, found["trajectory"])
    if "time" in found:
        values["time"] = read_seconds(table, found["time"])
    return Labels(_position(table, found, in_metres), values, names)


def _position(table: Table, found: dict[str, str], in_metres: bool) -> NDArray[np.float64]:
    if ("x" in found) != ("y" in found):
        has, lacks = "xy" if "x" in found else "yx"
        raise table.error(f"There is a column '{found[has]}', but none for {lacks}. Add one named '{lacks}'.")
    for column in table.names:
        if re.fullmatch(r"(?i)[xyz]\s*[(\[].+[)\]]", column) and column[0].lower() not in found:
            raise table.error("This unit is not known. Write m, cm, mm, ft or in between the brackets.", column=column)
    if "x" not in found:
        return np.full((len(table), 3), np.nan)
    axes = {role: table.metres(found[role]) for role in "xyz" if role in found}
    if (half_known := np.isnan(axes["x"]) != np.isnan(axes["y"])).any():
        raise table.error("This position has only one of x and y. Give both, or neither.", row=half_known.argmax())
    if 0 < (unknown := np.isnan(axes["x"]).sum()) < len(table):
        _log.warning("%s: %d of %d rows have no position.", table.source, unknown, len(table))
    for role, values in axes.items():
        if (far := np.abs(values) > MAX_COORDINATE_M).any():
            raise table.error("This is too large for metres. Correct it.", row=far.argmax(), column=found[role])
    position = np.array([axes["x"], axes["y"], axes.get("z", np.full(len(table), np.nan))]).T
    if split_unit(found["y"])[0] in ("lat", "latitude") and not in_metres:
        known = position[~np.isnan(position[:, 0]), :2]
        if len(known) and np.abs(known).max() <= 180 and np.ptp(known, axis=0).max() < 0.2:
            remedy = "Project them to metres (UTM, for example), and name the columns x and y."
            raise table.error(f"These positions are in degrees. {remedy}", column=found["y"])
    return position


def _whole_numbers(table: Table, column: str, role: str) -> NDArray[np.int16]:
    values, wrong = table.parse_numbers(column)
    if len(wrong):
        codes, texts = table.labels(column)
        if role == "building" and len(texts) == 1:
            return np.zeros(len(table), np.int16)
        values = np.array([*(_number_in(text, role) for text in texts), np.nan])[codes]
    if np.isnan(values).all():
        return np.zeros(len(table), np.int16)
    if len(wrong := np.flatnonzero((values != np.round(values)) | (np.abs(values) > _MAX_LABEL))):
        cell = table.text(column)[wrong[0]][:60]
        problem = f"{cell!r} is not a {role} number" if cell else f"The {role} is missing"
        raise table.error(f"{problem}. Give every row's {role} as a whole number.", row=wrong[0], column=column)
    return values.astype(np.int16)


def _number_in(text: str, role: str) -> float:
    """'Floor 2', '2F', '2nd' and 'L2' are 2; the ground floor is 0, and basement B1 is -1."""
    text = text.casefold()
    if role == "floor" and text in ("g", "gf", "ground", "ground floor"):
        return 0
    if role == "floor" and (basement := re.fullmatch(r"b(?:asement)? ?(\d{1,2})", text)):
        return -int(basement[1])
    word = "floor|level|storey|fl?|l" if role == "floor" else "building|b"
    match = re.fullmatch(rf"(?:(?:{word})[ _]?)?(-?\d{{1,5}})(?:\.0)?(?:st|nd|rd|th)? ?(?:{word})?", text)
    return int(match[1]) if match else np.inf


def _uji_rooms(values: dict[str, NDArray[Any]], spaces: list[str]) -> tuple[NDArray[np.intp], list[str]]:
    """UJIIndoorLoc uses its space numbers again on each floor, and 0 for none."""
    space = values["room"]
    known = np.array([*(name != "0" for name in spaces), False])[space]
    keys = [values.get(role, np.zeros_like(space))[known] for role in ("building", "floor")] + [space[known]]
    room = np.full(len(space), -1)
    room[known] = group_numbers(keys)
    distinct = np.array(keys).T[np.unique(room[known], return_index=True)[1]]
    return room, [f"{building}-{floor}-{spaces[index]}" for building, floor, index in distinct]


def _walk_numbers(table: Table, column: str) -> NDArray[Any]:
    values, wrong = table.parse_numbers(column)
    values = np.nan_to_num(values, nan=-1)
    if len(wrong) or (values != np.round(values)).any() or np.abs(values).max() >= 2**31:
        return table.labels(column)[0]
    return values.clip(-1).astype(np.int32)
