"""The measurement presets. docs/measurement-model.md gives each value's source; tools/derive_presets.py measures it."""

from typing import Any

_CALIBRATION = {"sigma_db": 3.5, "bias_db": -2.0, "correlation_m": 2.7}
_ANY_PHONE = {
    "calibration": _CALIBRATION,
    "people": {"share": 0.01, "loss_db": 10.0, "duration_s": 2.0},
    "body": {"loss_db": 4.0},
    "devices": {"count": 6, "sigma_db": 4.2},
    "reporting": {"step_db": 1.0},
}
_5G: dict[str, Any] = _ANY_PHONE | {
    "fading": {"branches": 4.0},
    "noise": {"sigma_db": 2.0, "correlation_s": 1.1},
    "drift": {"common_db": 1.0, "transmitter_db": 0.6},
    "detection": {"snr_db": -6.0, "softness_db": 1.9, "dropped": 0.01},
    "reporting": {"step_db": 1.0, "range_dbm": (-156.0, -31.0)},
}

PRESETS: dict[str, dict[str, Any]] = {
    "ideal": {},
    "wifi": {
        **_ANY_PHONE,
        "fading": {"branches": 2.6},
        "noise": {"sigma_db": 3.6, "correlation_s": 1.1},
        "drift": {"common_db": 1.8, "transmitter_db": 0.2},
        "detection": {"snr_db": 2.0, "softness_db": 1.9, "dropped": 0.03},
    },
    "ble": {
        **_ANY_PHONE,
        "fading": {"branches": 3.4},
        "noise": {"sigma_db": 3.2},
        "drift": {"transmitter_db": 0.6},
        "detection": {"snr_db": 8.0, "softness_db": 1.9, "dropped": 0.095},
    },
    "5g": _5G | {"reporting": _5G["reporting"] | {"rounding": "down"}},
    "wifi-paper": {"calibration": _CALIBRATION, "noise": {"sigma_db": 1.5}, "detection": {"snr_db": 0.0}},
    "5g-paper": _5G | {"body": {}, "devices": {}},
}
