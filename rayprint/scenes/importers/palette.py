"""The materials of an imported scene, named as they are asked for."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from rayprint.errors import listed
from rayprint.scenes.fields import MAX_THICKNESS_M
from rayprint.scenes.importers.material_names import AIR, MaterialNames, Meaning, words
from rayprint.scenes.materials import ITU_MATERIALS, Material

Definition = dict[str, Any]

_BY_ROLE = {
    "wall": "concrete",
    "partition": "brick",  # It fits every measured site at least as well as plasterboard.
    "screen": "plasterboard",
    "floor": "concrete",
    "ceiling": "concrete",
    "covering": "ceiling_board",
    "column": "concrete",
    "door": "wood",
    "window": "glass",
    "furniture": "wood",
}
_THICKEST_PARTITION_M = 0.145
_WIDER_BAND = {"floorboard": "wood", "plywood": "wood", "brick": "concrete", "marble": "concrete"}


class Palette:
    """Turns a model's material names and thicknesses into entries of the scene's `materials`."""

    def __init__(self, names: MaterialNames, frequency_ghz: float) -> None:
        self.names, self.frequency_ghz = names, frequency_ghz
        self.stated: dict[str, Definition] = {}
        """Materials that the model defines in full, by the model's name."""
        self.materials: dict[str, Definition] = {}
        self.is_furnished = False
        self._thicknesses_m: dict[str, list[float]] = defaultdict(list)
        self._meanings: dict[str, dict[str, None]] = defaultdict(dict)

    def state(self, source: str, definition: Definition) -> str:
        """Take a material that the model defines in full. Gives its name, with a number if another has that name."""
        return _unused_name(self.stated, source, definition)

    def knows(self, source: str) -> bool:
        return source in self.stated or self.names.meaning(source) is not None

    def in_band(self, itu: str) -> str:
        """The ITU material, or a like one where it is not defined at this frequency."""
        if itu not in _WIDER_BAND or not Material(itu=itu).outside_band(self.frequency_ghz):
            return itu
        self._meanings[f"Read as {_WIDER_BAND[itu]}"][f"{itu}, which ITU lacks at {self.frequency_ghz:g} GHz"] = None
        return _WIDER_BAND[itu]

    def name(self, source: str, role: str, thickness_m: float = 0.0) -> str:
        """The scene's material for a part. `thickness_m` is the part's own, or 0 where the model does not show it."""
        self.is_furnished |= role == "furniture"
        if source in self.stated and words(source) not in self.names.own:
            definition = self.stated[source]
            if thickness_m and "layers" not in definition:
                definition = definition | {"thickness": self._rounded(source, thickness_m)}
                source = f"{source} {definition['thickness'] * 1000:.0f}"
            return self._add(source, definition)
        itu, usual_m = self._meaning(source, role, thickness_m)
        thickness_m = self._rounded(itu, thickness_m) if thickness_m else usual_m or 0.0
        layer = _layer(itu, thickness_m or (ITU_MATERIALS[itu].usual_thickness_m if itu != AIR else 0.1))
        return self._add(f"{itu}-{layer['thickness'] * 1000:.0f}", layer)

    def layered(self, source: str, layers: Sequence[tuple[str, float]], role: str) -> str:
        """The scene's material for layers given as (the model's name, metres)."""
        total_m = sum(thickness_m for _, thickness_m in layers)
        merged: list[tuple[str, float]] = []
        for name, thickness_m in layers:
            itu = self._meaning(name, role, total_m, is_layer=True).itu
            merged.append((itu, thickness_m + (merged.pop()[1] if merged and merged[-1][0] == itu else 0)))
        if len(merged) == 1:
            return self.name(layers[0][0], role, total_m)
        return self._add(source, {"layers": [_layer(itu, thickness_m) for itu, thickness_m in merged]})

    def notes(self) -> list[str]:
        notes = [f"{meaning}: {listed(list(sources))}." for meaning, sources in sorted(self._meanings.items())]
        if any(note.startswith("Assumed") for note in notes):
            notes.append("Give other materials in a table with --materials, or edit the scene's materials.")
        if unused := [key for key in self.names.own if key not in self.names.used]:
            notes.append(f"These rows of your materials match nothing in the model: {listed(unused)}.")
        return notes

    def _meaning(self, source: str, role: str, thickness_m: float, *, is_layer: bool = False) -> Meaning:
        meaning = self.names.meaning(source, is_layer=is_layer)
        verb = "Read as"
        if meaning is None:
            thin = role == "wall" and 0 < thickness_m <= _THICKEST_PARTITION_M
            own = self.names.meaning("partition") if thin else None
            own = own or self.names.meaning(role)
            role = "partition" if thin else role
            meaning, verb = own or Meaning(_BY_ROLE[role]), "Read as" if own else "Assumed"
            source = f"{role}s of '{source}'".replace("furnitures", "furniture") if source else role
        meaning = meaning._replace(itu=self.in_band(meaning.itu))
        self._meanings[f"{verb} {meaning.itu}"][source] = None
        return meaning

    def _rounded(self, substance: str, thickness_m: float) -> float:
        """Drawing noise must not make a material for each wall."""
        known = self._thicknesses_m[substance]
        for known_m in known:
            if abs(known_m - thickness_m) <= 0.025 * known_m:
                return known_m
        known.append(min(max(round(float(thickness_m), 3), 0.001), MAX_THICKNESS_M))
        return known[-1]

    def _add(self, label: str, definition: Definition) -> str:
        return _unused_name(self.materials, words(label).replace(" ", "-")[:60] or "material", definition)


def _unused_name(table: dict[str, Definition], stem: str, definition: Definition) -> str:
    """Enter the definition under the first name that is free, or that it has already."""
    name, number = stem, 1
    while table.setdefault(name, definition) is not definition and table[name] != definition:
        number += 1
        name = f"{stem}-{number}"
    return name


def _layer(itu: str, thickness_m: float) -> Definition:
    substance = {"permittivity": 1.0} if itu == AIR else {"itu": itu}
    return substance | {"thickness": min(max(round(thickness_m, 4), 1e-4), MAX_THICKNESS_M)}
