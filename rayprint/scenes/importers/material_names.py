"""Which ITU material a modeller's name for a material means."""

import math
import re
from collections.abc import Mapping
from typing import NamedTuple

from rayprint.errors import RayprintError, suggest
from rayprint.files import PathLike
from rayprint.scenes.fields import MAX_THICKNESS_M
from rayprint.scenes.materials import ITU_MATERIALS

AIR = "air"

# The first row that matches counts. Stud and joist layers are mostly air, whatever the studs are made of.
_BUILT_IN = {
    AIR: r"\bair\b|\bluft|cavity|\bstuds?\b|joist|lumber|furring|insulat|d(ä|ae)mm|isol|wool|wolle|foam|polystyr"
    r"|\b[ex]ps\b|fib(er|re) ?glass|glass ?fib|membrane|barrier|vapou?r|vacuum",
    "ceiling_board": r"ceiling ?(board|tile)|acoustic(?!.*(concrete|brick|block|gla[sz]|door|plaster|gyp|wood|timber))",
    "plasterboard": r"plaster(?!ed)|\bgyp|gips|dry ?wall|sheetrock|\bgwb\b|putz|stucco|pl(â|a)tre|placo|yeso|石膏",
    "plywood": r"plywood|sperrholz|contreplaqu",
    "chipboard": r"chip ?board|particle ?board|\b(osb|mdf)\b|spanplatte",
    "floorboard": r"floor ?board",
    "concrete": r"concrete|\bconc\b|b(e|é)ton|(?<!for)(?<!pla)cement|zement|screed|estrich"
    r"|mortar|grout|\bcmu\b|hormig|混凝土|砼",
    "brick": r"brick|masonry|ziegel|mauerwerk|kalksand|klinker|brique|ladrillo|baksteen|砖",
    "glass": r"(?<!dou)glas|glaz|verre|vitr(?!ified)|vidrio|玻璃",
    "metal": r"metal|steel|stahl|alumin|\biron\b|copper|\bzinc|\bacier|acero|钢|金属",
    "marble": r"marble|marmor|granit|stone|stein|ceramic|\btiles?\b|fliese|terrazzo",
    "wood": r"wood|timber|holz|\b(oak|pine|fir|spruce|birch|beech|walnut|maple|clt|bois|hout)\b"
    r"|parquet|parkett|madera|木",
    "very_dry_ground": r"very dry ground",
    "wet_ground": r"wet (ground|earth)",
    "medium_dry_ground": r"dry (ground|earth)|\b(soil|earth|grass|terrain)\b",
}
_STUD_WALL = re.compile(r"((metal|steel|timber|wood) )?\bstuds?\b")
_AIR_WITHIN = re.compile(
    rf"({_BUILT_IN[AIR]})(?=.*(wall|wand|partition|door|t(ü|ue)r|window|slab|floor|roof|concrete|beton|brick|gla[sz]))"
)


class Meaning(NamedTuple):
    itu: str
    thickness_m: float | None = None
    """For surfaces whose thickness the model does not show."""


def words(name: str) -> str:
    """A name in lower case, with one space between its words."""
    return " ".join(re.findall(r"[^\W_]+", name.casefold()))


class MaterialNames:
    """The built-in table, under the user's own rows: a mapping, or a file with `name`, `itu` and `thickness`."""

    def __init__(self, own: Mapping[str, str] | PathLike | None = None) -> None:
        if own is None or isinstance(own, Mapping):
            rows = {name: Meaning(words(itu).replace(" ", "_")) for name, itu in (own or {}).items()}
            if mistake := next(filter(None, map(_mistake, rows.values())), None):
                raise RayprintError(f"materials: {mistake}")
        else:
            rows = _read_rows(own)
        self.own = {words(name): rows[name] for name in sorted(rows, key=len, reverse=True)}
        self.used: set[str] = set()

    def meaning(self, name: str, *, is_layer: bool = False) -> Meaning | None:
        """The user's longest row whose words are in the name, or else the built-in table's answer.

        A layer of studs is air, but a stud wall is not, and nor is a cavity wall or an insulated door.
        """
        text = words(name)
        for key, meaning in self.own.items():
            if f" {key} " in f" {text} " or (not key.isascii() and key in text):
                self.used.add(key)
                return meaning
        if not is_layer:
            text = _AIR_WITHIN.sub("", _STUD_WALL.sub("plasterboard", text))
        return next((Meaning(itu) for itu, pattern in _BUILT_IN.items() if re.search(pattern, text)), None)


def _mistake(meaning: Meaning) -> str | None:
    if meaning.itu != AIR and meaning.itu not in ITU_MATERIALS:
        return f"Unknown ITU material '{meaning.itu}'. {suggest(meaning.itu, [*ITU_MATERIALS, AIR])}"
    if meaning.thickness_m is not None and not 0 < meaning.thickness_m <= MAX_THICKNESS_M:
        return f"A thickness of {meaning.thickness_m:g} m is not possible. Give it in metres."
    return None


def _read_rows(path: PathLike) -> dict[str, Meaning]:
    from rayprint.tables import read_table  # It loads pandas, which most imports do without.

    table = read_table(path, text_columns=("name",))
    name, itu, thickness = table.find("name"), table.find("itu", "material"), table.find("thickness")
    if name is None or itu is None:
        raise table.error("A table of materials needs the columns name and itu, and may have thickness.")
    thicknesses_m = table.metres(thickness).tolist() if thickness else [math.nan] * len(table)
    rows = {}
    for row, (source, target, size_m) in enumerate(zip(table.text(name), table.text(itu), thicknesses_m, strict=True)):
        rows[source] = Meaning(words(target).replace(" ", "_"), None if math.isnan(size_m) else size_m)
        if mistake := _mistake(rows[source]):
            raise table.error(mistake, row=row)
    return rows
