"""What each column of a survey means."""

import re

import numpy as np
from numpy.typing import NDArray

from rayprint.tables.table import axis_names, split_unit, with_ids

MARKER = "rss:"
"""A column named rss:NAME is the transmitter NAME, whatever it looks like."""


def _axis(letter: str) -> tuple[str, ...]:
    return *axis_names(letter), *(f"{whose} {letter}" for whose in ("true", "ref", "gt", "rx"))


# Where a table has several names for one thing, the first is used.
ALIASES = {
    "x": (*_axis("x"), "px", "ecoord", "easting", "longitude", "lon", "long", "lng"),
    "y": (*_axis("y"), "py", "ncoord", "northing", "latitude", "lat"),
    "z": (*_axis("z"), "pz", "height"),
    "floor": with_ids("floor", "storey", "story", "level"),
    "building": with_ids("building"),
    "room": (*with_ids("room", "space", "zone"), "area", "location", "label"),
    "device": with_ids("device", "phone", "receiver"),
    "trajectory": with_ids("trajectory", "walk", "track", "route"),
    "time": ("timestamp", "time", "datetime", "ts", "t", "unix time", "epoch", "elapsed"),
    "scan": with_ids("scan", "fingerprint", "sample"),
    "point": with_ids("point", "rp", "reference point"),
    "transmitter": (
        *("bssid", "mac", "mac address"),
        *with_ids("transmitter", "tx", "ap", "wap", "access point", "beacon", "anchor", "gnb", "cell"),
        *("pci", "address", "ssid"),
    ),
    "reading": (
        *("ss rsrp", "rsrp", "rss", "rssi", "rx power", "received power", "mean power", "mean rssi", "rssi mean"),
        *("signal strength", "signal level", "signal", "power", "dbm", "value", "level"),
    ),
}
TEXT_COLUMNS = tuple(alias for role in ("room", "device", "transmitter") for alias in ALIASES[role])
TIDY_COLUMNS = ["scan", *"xyz", "floor", "building", "room", "device", "trajectory", "time", "transmitter", "rss_dbm"]
"""What a tidy export has."""

_KEYS = {role: {split_unit(alias)[0] for alias in aliases} for role, aliases in ALIASES.items()}
_LONG_TABLE_KEYS = _KEYS["transmitter"] | _KEYS["reading"]
_LABEL_KEYS = {key for role in _KEYS.keys() - {"transmitter", "reading"} for key in _KEYS[role]}
# Other things that loggers record, and statistics of a power that are not a reading of it.
_OTHER_QUANTITIES = frozenset(
    """
    x y z lat lon latitude longitude altitude alt elevation depth heading yaw pitch roll azimuth bearing orientation
    angle theta phase direction rotation acc accel accelerometer acceleration gyro gyroscope mag magnetic magnetometer
    compass gravity ax ay az gx gy gz mx my mz speed velocity distance range rtt temp temperature pressure humidity
    battery noise snr sinr rsrq quality txpower gain loss pathloss offset bias error accuracy threshold sensitivity
    std stdev sd var variance min max count total index unnamed channel freq frequency time timestamp date timezone
    """.split()  # noqa: SIM905
)
_SUMMARIES = frozenset(("mean", "avg", "average", "median", "best", "strongest", "tx", "measured", "ref"))
_POWERS = frozenset(("rss", "rssi", "rsrp", "power", "signal", "dbm", "db"))
_QUALIFIERS = {"floor", "field", "level", "raw", "value", "linear", "uncalibrated", "deg", "rad", "ut", "μt", "pos"}
_TRANSMITTER_WORDS = {"ap", "wap", "mac", "tx", "beacon", "ibeacon", "anchor", "gnb", "pci", "ble", "wifi", "cell"}
MAC_ADDRESS = re.compile(r"(?i)(?:[0-9a-f]{2}[:-]){5}[0-9a-f]{2}|\b[0-9a-f]{12}\b")
_READING_WORD, _IDENTITY_WORD = re.compile("(?i)rssi?|rsrp"), re.compile("(?i)b?ssid|mac|pci")
_NUMBERED = re.compile(rf"(?i)(?:{'|'.join(_TRANSMITTER_WORDS)})[ _-]?\d+")

STRONGEST_DBM = 40.0
WEAKEST_DBM = -200.0
"""This and anything lower means not heard, as do UJIIndoorLoc's 100, Bluetooth's 127 and Android's largest integer."""
_NOT_HEARD_CODES = (100, 127, 2**31 - 1)
_FILL_VALUES_DBM = (-99, -100, -105, -110, -120, -127, -128, -130, -140, -150, -157)


def named_as_transmitter(column: str) -> bool | None:
    """Whether the name alone shows that a column is a transmitter's; None where the values must decide."""
    if column.startswith(MARKER):
        return True
    if _NUMBERED.fullmatch(column):
        return True
    name, addresses = MAC_ADDRESS.subn(" ", column)
    words = {word for word in _words(name) if not word.isdigit()}
    key, unit = split_unit(column)
    numbered = bool(addresses or re.search(r"\d", name))
    if key in _LABEL_KEYS or words & _OTHER_QUANTITIES or key in _OTHER_QUANTITIES or {"tx", "power"} <= words:
        return False
    if words & _SUMMARIES and words <= _SUMMARIES | _POWERS and not numbered:
        return False
    if addresses or unit == "dbm" or words & {"rss", "rssi", "rsrp"}:
        return True
    return True if numbered and words and words <= _TRANSMITTER_WORDS else None


def slot_columns(columns: list[str]) -> list[str]:
    """Those that may say whose reading another holds, as bssid1 does for rssi1, and n1_pci for n1_rsrp."""
    slots = {_READING_WORD.sub("*", name) for name in columns if _READING_WORD.search(name) and re.search(r"\d", name)}
    return [column for column in columns if slots and _IDENTITY_WORD.sub("*", column) in slots]


def is_bare_reading(column: str) -> bool:
    return split_unit(column)[0] in _KEYS["reading"]


def owner_words(column: str) -> tuple[str, ...]:
    """What is left of a name without its quantities: whose they are, as in 'Lobby max', or a name, as in 'X-Ray'."""
    general = _OTHER_QUANTITIES | _SUMMARIES | _POWERS | _QUALIFIERS | {"wifi", "ble", "cell", "gps"}
    return tuple(word for word in _words(column) if word not in general)


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name).casefold())


def is_reserved(column: str) -> bool:
    """Whether the name would be taken for a label, a long table's reading, or a power in other units."""
    key, unit = split_unit(column)
    return key in _LABEL_KEYS or key in _LONG_TABLE_KEYS or unit in ("mw", "%")


def looks_like_powers(values: NDArray[np.floating]) -> bool | None:
    """Whether the values are received powers in dBm; None where they might be, but are strangely strong."""
    heard = values[~is_code(values) & (values != 0) & ~np.isnan(values)]
    if not len(heard) or np.mean(heard < 0) < 0.9:
        return False
    return True if np.mean(heard <= -10) >= 0.5 else None


def is_code(values: NDArray[np.floating]) -> NDArray[np.bool_]:
    """Which values cannot be powers, and are used for not heard."""
    codes = values <= WEAKEST_DBM
    for code in _NOT_HEARD_CODES:
        codes |= values == code
    return codes


def guess_fill_value(rss: NDArray[np.float32]) -> float | None:
    """The possible power that a table uses for not heard: 0, -1 or a round floor, apart from the readings."""
    strong = rss[rss > -15]
    for code in (0.0, -1.0):
        if 2 * np.count_nonzero(strong == code) > len(strong):
            return code
    if not rss.size or np.isnan(rss).any():  # A table with gaps may hold readings clipped at a round floor.
        return None
    if (lowest := float(rss.min())) in _FILL_VALUES_DBM:
        count = np.count_nonzero(rss == lowest)
        if count >= 0.01 * rss.size and count > np.count_nonzero(rss <= lowest + 5) - count:
            return lowest
    return None


def transmitter_name(column: str) -> str:
    if column.startswith(MARKER):
        return column.removeprefix(MARKER)
    return re.sub(r"(?i)(?<=\S)\s?[(\[]dBm?[)\]]$", "", column)
