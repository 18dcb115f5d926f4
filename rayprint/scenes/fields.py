"""The base class and the value types that every part of a scene file shares."""

from typing import Annotated, Any

import shapely
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from rayprint.errors import suggest

Location = tuple[str | int, ...]

MAX_SIZE_M = 2000.0
MAX_HEIGHT_M = 100.0
MAX_THICKNESS_M = 3.0


class MistakesAt(ValueError):
    """Raised by a validator to point at entries below the one that it checks."""

    def __init__(self, *mistakes: tuple[Location, str]) -> None:
        super().__init__(" ".join(message for _, message in mistakes))
        self.mistakes = mistakes


class Entry(BaseModel):
    """An immutable part of a scene file, which names the nearest key when it meets an unknown one."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, use_attribute_docstrings=True
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if isinstance(data, dict) and not data.keys() <= cls.model_fields.keys():
            in_lower_case = {str(key).lower(): value for key, value in data.items()}
            if len(in_lower_case) == len(data) and in_lower_case.keys() <= cls.model_fields.keys():
                return in_lower_case
            unknown = [key for key in data if key not in cls.model_fields]
            raise MistakesAt(
                *(((key,), f"Unknown key '{key}'. {suggest(str(key), cls.model_fields)}") for key in unknown)
            )
        return data


def shorthand(*words: str | bool) -> ConfigDict:
    """Tells the JSON Schema that an entry may also be written as one of these words."""

    def allow(schema: dict[str, Any]) -> None:
        entry = dict(schema)
        schema.clear()
        schema.update(description=entry.pop("description", ""), anyOf=[entry, {"enum": list(words)}])

    return ConfigDict(json_schema_extra=allow)


def too_large(size_m: float) -> str:
    return f"{size_m:g} m is too large. Lengths are in metres: if this is millimetres, write {size_m / 1000:g}."


def _at_most(limit_m: float) -> AfterValidator:
    def check(size_m: float) -> float:
        if size_m > limit_m:
            raise ValueError(too_large(size_m))
        return size_m

    return AfterValidator(check)


def _simple_polygon(corners: tuple[tuple[float, float], ...]) -> tuple[tuple[float, float], ...]:
    if len(set(corners)) < 3:
        raise ValueError("An outline needs at least three different corners, each written [x, y].")
    polygon = shapely.Polygon(corners)
    if polygon.convex_hull.area == 0:
        raise ValueError("These corners lie on one line. List the corners of an area, in order.")
    if not polygon.is_valid:
        place = shapely.is_valid_reason(polygon).partition("[")[2].rstrip("]").replace(" ", ", ")
        raise ValueError(f"This outline crosses itself at ({place}). List the corners in order round the edge.")
    x_min, y_min, x_max, y_max = polygon.bounds
    if (size_m := max(x_max - x_min, y_max - y_min)) > MAX_SIZE_M:
        raise ValueError(f"This outline's size of {too_large(size_m)}")
    return corners


ANY_CASE = BeforeValidator(lambda word: word.lower() if isinstance(word, str) else word)
"""Lets a choice among lower-case words be written in any letter case."""

Coordinate = Annotated[float, Field(ge=-1e8, le=1e8)]
Point2 = tuple[Coordinate, Coordinate]
Point3 = tuple[Coordinate, Coordinate, Coordinate]
Outline = Annotated[tuple[Point2, ...], AfterValidator(_simple_polygon)]
Name = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]*$")]
Share = Annotated[float, Field(ge=0, le=1)]
Width = Annotated[float, Field(gt=0), _at_most(MAX_SIZE_M / 4)]
Height = Annotated[float, Field(gt=0), _at_most(MAX_HEIGHT_M)]
HeightAboveFloor = Annotated[float, Field(ge=0), _at_most(MAX_HEIGHT_M)]
Thickness = Annotated[float, Field(gt=0), _at_most(MAX_THICKNESS_M)]
