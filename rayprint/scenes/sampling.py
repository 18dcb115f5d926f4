"""The `sampling` section: where scans are taken, and how they are split."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from rayprint.errors import suggest
from rayprint.scenes.fields import ANY_CASE, Entry, Location, MistakesAt, Name, Point2, Share, shorthand

if TYPE_CHECKING:
    from rayprint.scenes.schema import Scene

MAX_SCANS = 1_000_000_000
MAX_RUN_SCANS = 100_000
"""In one walk, or one stay at a point."""

SPLIT_NAMES: tuple[str, ...] = ("train", "validation", "test")
Spacing = Annotated[float, Field(ge=0.05, le=500)]

_WALKS = ("routes", "random-walk", "people")
_KINDS_WITH_KEY = {
    "repeats": ("grid", "points"),
    "spacing_m": ("grid",),
    "routes": ("routes",),
    "speed_m_s": _WALKS,
    "walk_scans": _WALKS,
    "turn_deg": ("random-walk",),
}


class Route(Entry):
    """A robot's route: through waypoints, or in parallel lanes over the survey's rooms."""

    waypoints: Annotated[tuple[Point2, ...], Field(min_length=2, max_length=10_000)] | None = None
    """Joined by straight lines, or by a way round what stands between them."""
    lanes_m: Spacing | None = None
    """The distance between lanes."""
    bearing_deg: float = 0.0
    """Of the lanes, from +x towards +y."""
    floor: Annotated[int, Field(ge=0)] | None = None
    """Index in `storeys`. By default waypoints are on the survey's lowest storey, and lanes on all of them."""

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if (self.waypoints is None) == (self.lanes_m is None):
            raise ValueError("A route has either waypoints or lanes_m. Give one of them.")
        return self


class Shares(Entry):
    """The share of a survey that goes to each split. A split's name alone gives it all."""

    model_config = shorthand("train", "validation", "test")

    train: Share = 0.0
    validation: Share = 0.0
    test: Share = 0.0

    @model_validator(mode="before")
    @classmethod
    def _by_name(cls, data: Any) -> Any:
        return {data: 1.0} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _add_up(self) -> Self:
        if not math.isclose(total := self.train + self.validation + self.test, 1, abs_tol=0.011):
            raise ValueError(f"These shares add up to {total:g}. Make them add up to 1.")
        return self

    @property
    def used(self) -> set[str]:
        return {split for split, share in self if share}

    def span(self, split: str) -> tuple[float, float]:
        """The part of 0 to 1 that the split takes."""
        shares = [self.train, self.validation, self.test]
        index = SPLIT_NAMES.index(split)
        return sum(shares[:index]) / sum(shares), sum(shares[: index + 1]) / sum(shares)


DEFAULT_SHARES = Shares(train=0.7, validation=0.1, test=0.2)


class Survey(Entry):
    """One way of collecting scans."""

    kind: Annotated[Literal["grid", "points", "routes", "random-walk", "people"], ANY_CASE]
    scans: Annotated[int, Field(ge=1, le=MAX_SCANS)] | None = None
    """In all splits together. By default every grid point, each route once, or a number that suits the area."""
    splits: Shares = DEFAULT_SHARES
    rooms: Annotated[tuple[Name, ...], Field(min_length=1)] | None = None
    """Keep to these rooms."""
    rate_hz: Annotated[float, Field(ge=0.01, le=100)] = 1.0
    repeats: Annotated[int, Field(ge=1, le=MAX_RUN_SCANS)] | None = None
    """Scans at each point. By default 1, or for a grid what `scans` allows."""
    spacing_m: Spacing | None = None
    """Thin the map's points to about this spacing."""
    routes: Annotated[tuple[Route, ...], Field(min_length=1, max_length=1000)] = (Route(lanes_m=1.0),)
    speed_m_s: Annotated[float, Field(ge=0.05, le=10)] = 1.0
    walk_scans: Annotated[int, Field(ge=2, le=MAX_RUN_SCANS)] = 100
    """The length of each walk. Along routes, the splits take turns once in this many steps."""
    turn_deg: Annotated[float, Field(ge=0, le=360)] = 30.0
    """Spread of a random walk's change of heading in one step."""

    @property
    def is_walk(self) -> bool:
        return self.kind in _WALKS

    @property
    def step_m(self) -> float:
        """The way walked from one scan to the next."""
        return self.speed_m_s / self.rate_hz if self.is_walk else 0.0

    def has_key(self, key: str) -> bool:
        """Whether the key means anything to this kind of survey."""
        return self.kind in _KINDS_WITH_KEY.get(key, (self.kind,))

    @model_validator(mode="after")
    def _keys_suit_kind(self) -> Self:
        default = Survey.model_construct(kind=self.kind)
        mistakes = [
            ((key,), f"A {self.kind} survey has no {key}. Remove it, or use kind: {' or '.join(kinds)}.")
            for key, kinds in _KINDS_WITH_KEY.items()
            if not self.has_key(key) and self.model_dump(include={key}) != default.model_dump(include={key})
        ]
        if mistakes:
            raise MistakesAt(*mistakes)
        return self


class Sampling(Entry):
    """The sampling plan."""

    surveys: Annotated[tuple[Survey, ...], Field(max_length=1000)] = ()
    """By default a grid survey for training, and people's walks for every split."""
    split_by: Annotated[
        tuple[Literal["positions", "devices", "time", "rows"], ...],
        BeforeValidator(
            lambda names: (names,) if isinstance(names, str) else names, json_schema_input_type=str | list[str]
        ),
        Field(min_length=1),
    ] = ("positions",)
    """What the splits do not share. Only `time` and `rows` let them share positions; `rows` deals rows at random."""
    window: Annotated[int, Field(ge=1, le=1000)] | None = None
    """The length of the sliding windows that the walks are meant for, if any."""

    @property
    def revisits(self) -> bool:
        """Whether each split visits all of a grid or a route, one split after the other."""
        return "time" in self.split_by and "positions" not in self.split_by

    def kept_apart_from(self, number: int) -> list[Survey]:
        """The earlier grid surveys whose points this survey must leave out, lest two splits share one."""
        if self.revisits or "rows" in self.split_by:
            return []
        earlier, own = self.surveys[:number], self.surveys[number].splits.used
        return [survey for survey in earlier if survey.kind == "grid" and len(own | survey.splits.used) > 1]

    @model_validator(mode="after")
    def _rows_alone(self) -> Self:
        if "rows" in self.split_by and len(self.split_by) > 1:
            raise MistakesAt((("split_by",), "A random split of rows separates nothing else. Give rows alone."))
        return self


def sampling_mistakes(scene: "Scene") -> Iterator[tuple[Location, str]]:
    """Where the section disagrees with the rest of the scene."""
    for s, survey in enumerate(scene.sampling.surveys):
        place = ("sampling", "surveys", s)
        for r, name in enumerate(survey.rooms or ()):
            if name not in scene.room_names:
                yield (*place, "rooms", r), f"Unknown room '{name}'. {suggest(name, scene.room_names)}"
        for r, route in enumerate(survey.routes):
            if route.floor and route.floor >= len(scene.storeys):
                message = f"There is no storey {route.floor}. Count the {len(scene.storeys)} storeys from 0."
                yield (*place, "routes", r, "floor"), message
