"""How scans are drawn, apart from any building: what `--like` lends to a scene."""

from typing import Any

from pydantic import model_validator

from rayprint.scenes.fields import Entry
from rayprint.scenes.measurement import Measurement
from rayprint.scenes.sampling import Sampling
from rayprint.scenes.schema import Scene


class Recipe(Entry):
    """A scene's `measurement` and `sampling` sections. One that is None leaves the other scene's as it is."""

    measurement: Measurement | None = None
    sampling: Sampling | None = None

    @model_validator(mode="before")
    @classmethod
    def _of_a_scene(cls, data: Any) -> Any:
        return {"measurement": data.measurement, "sampling": data.sampling} if isinstance(data, Scene) else data
