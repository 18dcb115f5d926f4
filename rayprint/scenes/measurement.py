"""The `measurement` section: what turns true power into logged readings."""

import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, get_args

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from rayprint.errors import suggest
from rayprint.scenes.fields import ANY_CASE, Entry, Location, Name, Point3, Share, shorthand
from rayprint.scenes.presets import PRESETS

if TYPE_CHECKING:
    from rayprint.scenes.schema import Scene

Preset = Literal["ideal", "wifi", "ble", "5g", "wifi-paper", "5g-paper"]
Decibels = Annotated[float, Field(ge=0, le=40)]


class _Overrides(Entry):
    """Keys that replace a preset's. Those left out stay out when stored, or they would replace the preset's too."""

    @model_serializer(mode="wrap")
    def _only_given(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {key: value for key, value in serialize(self).items() if key in self.model_fields_set}

    @classmethod
    def defaults(cls) -> dict[str, Any]:
        return {key: field.get_default(call_default_factory=True) for key, field in cls.model_fields.items()}


class _Effect(_Overrides):
    """An effect does nothing at its defaults, which `off` selects."""

    model_config = shorthand("off", False)

    @model_validator(mode="before")
    @classmethod
    def _switched_off(cls, data: Any) -> Any:
        if data is False or (isinstance(data, str) and data.lower() in ("off", "false")):
            return cls.defaults()
        if not isinstance(data, dict | cls):
            raise ValueError(f"Write off, or give settings as in {{key: value}}: {', '.join(cls.model_fields)}.")
        return data


class Calibration(_Effect):
    """The gap between simulation and reality."""

    sigma_db: Decibels = 0.0
    bias_db: Annotated[float, Field(ge=-100, le=100)] = 0.0
    """Real minus simulated."""
    kind: Annotated[Literal["field", "independent"], ANY_CASE] = "field"
    """A field for each transmitter that every scan shares, or a new draw for each reading."""
    correlation_m: Annotated[float, Field(ge=0.01, le=10_000)] = 3.0
    """The distance at which the field's correlation falls to 1/e."""
    splits: Annotated[Literal["all", "test"], ANY_CASE] = "all"
    """Who gets it."""


class Fading(_Effect):
    """Rician fast fading, which stays the same at a fixed position."""

    branches: Annotated[float, Field(ge=0, le=1000)] = 0.0
    """How many independent fades one reading averages, over antennas, channels or packets. 0 is off."""

    @model_validator(mode="after")
    def _at_least_one(self) -> Self:
        if 0 < self.branches < 1:
            raise ValueError("A reading averages at least one fade. Give 1 or more branches, or write off.")
        return self


class Noise(_Effect):
    """Gaussian noise that changes with time."""

    sigma_db: Decibels = 0.0
    correlation_s: Annotated[float, Field(ge=0, le=1e6)] = 0.0
    """The time in which its correlation falls to 1/e. At 0 every reading is independent."""

    def correlation_after(self, time_s: float) -> float:
        return math.exp(-time_s / self.correlation_s) if self.correlation_s else 0.0


class People(_Effect):
    """People who pass through a link."""

    share: Annotated[float, Field(ge=0, le=0.9)] = 0.0
    """Of the time that each link is blocked."""
    loss_db: Decibels = 5.0
    duration_s: Annotated[float, Field(gt=0, le=600)] = 2.0


class Body(_Effect):
    """The body of whoever carries the receiver."""

    loss_db: Decibels = 0.0
    """For a transmitter straight behind; half of it to the side, and none ahead."""


class Devices(_Effect):
    """Receivers that read high or low."""

    count: Annotated[int, Field(ge=1, le=10_000)] = 1
    sigma_db: Decibels = 0.0
    """Spread of their gains."""


class Drift(_Effect):
    """How the test survey's levels differ from the training survey's."""

    common_db: Decibels = 0.0
    """Spread of one offset that all transmitters share, as after a reboot of the receiver."""
    transmitter_db: Decibels = 0.0
    """Spread of an offset for each transmitter."""


class Faults(_Effect):
    """Transmitters that fail or move before the test survey."""

    failed: tuple[Name, ...] = ()
    failed_share: Share = 0.0
    """Of all transmitters, chosen at random."""
    moved: dict[Name, Point3] = Field(default_factory=dict)
    """New positions, which are traced."""


class Detection(_Effect):
    """Which readings are lost."""

    snr_db: Annotated[float, Field(ge=-200, le=100)] = -200.0
    """The level above the noise floor at which half the readings are heard."""
    softness_db: Decibels = 0.0
    """The odds of being heard grow e-fold for each such step in level."""
    dropped: Share = 0.0
    """The share of readings lost at any level."""


class Reporting(_Effect):
    """How readings are written down."""

    step_db: Decibels = 0.0
    rounding: Annotated[Literal["nearest", "down"], ANY_CASE] = "nearest"
    """A reading names the middle of its step, or the lower edge."""
    range_dbm: tuple[float, float] = (-300.0, 100.0)
    """Readings beyond these are reported as these."""

    @property
    def shortfall_db(self) -> float:
        """How far a reading lies below the middle of its step."""
        return self.step_db / 2 * (self.rounding == "down")

    @model_validator(mode="after")
    def _range_rises(self) -> Self:
        if self.range_dbm[0] >= self.range_dbm[1]:
            raise ValueError("range_dbm is [lowest, highest]. Put the lower value first.")
        return self


class Measurement(_Overrides):
    """The measurement model: a preset, and changes to it. Read its values from `resolved`."""

    model_config = shorthand(*get_args(Preset))

    preset: Annotated[Preset, ANY_CASE] | None = None
    """By default the realistic one for the scene's technology."""
    calibration: Calibration = Calibration()
    fading: Fading = Fading()
    noise: Noise = Noise()
    people: People = People()
    body: Body = Body()
    devices: Devices = Devices()
    drift: Drift = Drift()
    faults: Faults = Faults()
    detection: Detection = Detection()
    reporting: Reporting = Reporting()

    @model_validator(mode="before")
    @classmethod
    def _preset_by_name(cls, data: Any) -> Any:
        return {"preset": data} if isinstance(data, str) else data

    def effects(self) -> list[tuple[str, _Effect]]:
        return [(name, value) for name, value in self if isinstance(value, _Effect)]

    def changed(self, changes: "Measurement") -> "Measurement":
        """This model with the keys that `changes` gives. Naming a preset starts afresh."""
        return changes if changes.preset else _merged(self.model_dump(), changes.model_dump())

    def resolved(self, technology: str) -> "Measurement":
        """The same model with every value filled in."""
        preset = self.preset or technology
        neutral = {name: effect.defaults() for name, effect in self.effects()}
        return _merged(neutral, PRESETS[preset], self.model_dump(), {"preset": preset})


def _merged(*layers: Mapping[str, Any]) -> Measurement:
    merged: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            merged[key] = merged.get(key, {}) | value if isinstance(value, dict) else value
    return Measurement.model_validate(merged)


def measurement_mistakes(scene: "Scene") -> Iterator[tuple[Location, str]]:
    """Where the section disagrees with the rest of the scene."""
    faults, known = scene.measurement.faults, scene.transmitter_names
    places: list[tuple[Location, str]] = [(("failed", f), name) for f, name in enumerate(faults.failed)]
    places += [(("moved", name), name) for name in faults.moved]
    for place, name in places:
        if name not in known:
            yield ("measurement", "faults", *place), f"Unknown transmitter '{name}'. {suggest(name, known)}"
