"""What each layer of a drawing shows."""

import re
from collections import Counter
from collections.abc import Mapping
from fnmatch import fnmatchcase

from rayprint.errors import RayprintError, listed, suggest
from rayprint.scenes.importers.draft import Draft
from rayprint.scenes.importers.dxf_entities import Drawing
from rayprint.scenes.importers.material_names import words

# The first row that matches counts. They follow the AIA layer names (A-WALL, A-GLAZ, S-COLS) and plain words.
_USUAL_NAMES = {
    "ignore": r"\b(dims?|dimensions?|text|anno|notes?|iden|tags?|patt|hatch|demo|stem|fndn|foundation|foot\w*|head\w*"
    r"|ovhd|axis|grid|cntr|elev|sect|fire)\b",
    "door": r"(?<!in)(?<!out)door|\b(t(ü|ue|u)r(en)?|portes?|puertas?|deur(en)?)\b|门(?!窗)",
    "window": r"window|glaz|curtain|\b(wind?|cwall)\b|fenster|fen(ê|e)tre|ventana|窗|幕墙",
    "opening": r"opening|\bopng\b",
    "wall": r"wall|partition|column|\b(cols?|w(a|ä|ae)nde?|murs?|muros?|pared(es)?|cloisons?|muur)\b"
    r"|mauer|st(ü|ue)tze|墙|柱",
    "stair": r"stair|\bstrs\b|treppe|escalier|escalera|楼梯",
}
ROLES = tuple(_USUAL_NAMES)


def short_name(layer: str) -> str:
    """Without the prefix that a bound external reference adds."""
    return re.split(r"\$\d+\$|\|", layer)[-1]


def layer_roles(draft: Draft, drawing: Drawing, chosen: Mapping[str, str]) -> dict[str, str]:
    """Each layer's role. Naming any wall layer replaces the guessed wall layers; other guesses stay."""
    counts, missing = {layer: len(lines) for layer, lines in drawing.segments.items()}, _missing_parts(drawing, chosen)
    draft.notes += missing
    roles = {layer: "ignore" if layer in drawing.hidden else _usual_role(layer) for layer in counts}
    if "wall" in chosen.values():
        roles = {layer: "ignore" if role == "wall" else role for layer, role in roles.items()}
    listing = {layer: f"{short_name(layer)} ({count})" for layer, count in counts.items()}
    for pattern, role in chosen.items():
        if role not in ROLES:
            raise RayprintError(f"Unknown role '{role}' for layer {pattern}. {suggest(role, ROLES)}")
        matches = [layer for layer in counts if _matches(layer, pattern)]
        if not matches:
            raise RayprintError(
                f"{draft.path}: No layer with lines is named '{pattern}'. {suggest(pattern, map(short_name, counts))}"
            )
        roles |= dict.fromkeys(matches, role)
    if "wall" not in roles.values():
        unused = [layer for layer in counts if roles[layer] == "ignore"]
        if len(unused) != 1 or chosen:
            raise RayprintError(
                f"{draft.path}: No layer is named like walls. Choose them with --layers NAME,NAME. "
                f"The layers, with their numbers of lines: {listed(list(listing.values()), 200) or 'none'}."
                + "".join(f" {note}" for note in missing)
            )
        roles[unused[0]] = "wall"
    for role in reversed(ROLES):
        if layers := [listing[layer] for layer in counts if roles[layer] == role]:
            label = "Layers left out (choose with --layers)" if role == "ignore" else f"Layers read as {role}s"
            draft.notes.append(f"{label}: {listed(layers, 200)}.")
    return roles


def _missing_parts(drawing: Drawing, chosen: Mapping[str, str]) -> list[str]:
    """What the architect sees in the plan, and the file does not hold as lines."""
    notes, unread = [], Counter[str]()
    for layer, kinds in drawing.unread.items():
        role = next((role for pattern, role in chosen.items() if _matches(layer, pattern)), _usual_role(layer))
        if role == "wall" and layer not in drawing.hidden:
            unread += kinds
    if unread:
        found = listed([f"{count} {kind}" for kind, count in unread.items()])
        notes.append(f"Left out of the wall layers, since they are not lines: {found}. Flatten or explode them.")
    if drawing.references:
        notes.append(f"Left out, since they are other files: {listed(drawing.references)}. Bind them to the drawing.")
    return notes


def _usual_role(layer: str) -> str:
    text = words(short_name(layer))
    return next((role for role, pattern in _USUAL_NAMES.items() if re.search(pattern, text)), "ignore")


def _matches(layer: str, pattern: str) -> bool:
    names = layer.casefold(), short_name(layer).casefold()
    return any(name == pattern.casefold() or fnmatchcase(name, pattern.casefold()) for name in names)
