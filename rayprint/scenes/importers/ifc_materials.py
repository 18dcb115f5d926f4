"""What an IFC element is made of."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayprint.scenes.importers.material_names import AIR
from rayprint.scenes.importers.palette import Palette

_LISTS = ("Materials", "MaterialConstituents", "MaterialProfiles", "MaterialLayers")
_MASONRY = ("concrete", "brick")


class Makeup(NamedTuple):
    name: str
    layers: list[tuple[str, float]]
    """Names and metres; empty if the element has no layers."""
    towards_last: NDArray[np.float64]
    """The direction in the model from the first layer to the last."""

    def material(self, palette: Palette, role: str, thickness_m: float, *, flipped: bool = False) -> str:
        if len(self.layers) > 1:
            return palette.layered(self.name, self.layers[:: -1 if flipped else 1], role)
        name, own_m = self.layers[0] if self.layers else (self.name, 0.0)
        # The geometry knows best, except that a sloping slab's thickness is hard to measure.
        return palette.name(name, role, thickness_m or own_m)


def makeup(element: Any, palette: Palette, unit_m: float) -> Makeup:
    """From the element, its type, or the whole that it is a part of. Failing those, its own name may tell."""
    from ifcopenshell.util.element import get_aggregate, get_material
    from ifcopenshell.util.placement import get_local_placement

    whole = get_aggregate(element)
    owner = element if get_material(element) or not whole or not whole.is_a("IfcElement") else whole
    material, axis, sense = get_material(owner), 1 if element.is_a("IfcWall") else 2, 1
    if material and material.is_a("IfcMaterialLayerSetUsage"):
        axis, sense = int(material.LayerSetDirection[-1]) - 1, -1 if material.DirectionSense == "NEGATIVE" else 1
        material = material.ForLayerSet
    if material and material.is_a("IfcMaterialLayerSet"):
        layers = [(_layer_name(layer, palette), layer.LayerThickness * unit_m) for layer in material.MaterialLayers]
        if layers := [(name, thickness_m) for name, thickness_m in layers if thickness_m > 0]:
            place = element.ObjectPlacement
            frame = get_local_placement(place) if place and place.is_a("IfcLocalPlacement") else np.eye(4)
            return Makeup((material.LayerSetName or "layers").split(":")[-1], layers, sense * frame[:3, axis])
    names = _main_first(material, palette)
    solid = [
        name for name in [*names, element.Name or ""] if (meaning := palette.names.meaning(name)) and meaning.itu != AIR
    ]
    return Makeup([*solid, *names, ""][0], [], np.zeros(3))


def _name(material: Any, palette: Palette) -> str:
    category = getattr(material, "Category", None)
    return category if category and not palette.knows(material.Name) and palette.knows(category) else material.Name


def _layer_name(layer: Any, palette: Palette) -> str:
    """By the schema UNKNOWN is a closed air gap, but ArchiCAD writes it on solid layers, which have a material."""
    if layer.IsVentilated is True or (layer.IsVentilated == "UNKNOWN" and not layer.Material):
        return AIR
    return _name(layer.Material, palette) if layer.Material else getattr(layer, "Name", None) or ""


def _main_first(material: Any, palette: Palette) -> list[str]:
    """The names in a material that gives no thicknesses, by their shares. Failing those, masonry comes first."""

    def rank(part: Any) -> tuple[float, bool]:
        meaning = palette.names.meaning(_name(getattr(part, "Material", part), palette))
        return getattr(part, "Fraction", None) or 0, bool(meaning and meaning.itu in _MASONRY)

    material = getattr(material, "ForProfileSet", material)
    parts = next((getattr(material, key) or () for key in _LISTS if hasattr(material, key)), [material])
    parts = sorted((part for part in parts if getattr(part, "Material", part)), key=rank, reverse=True)
    return [_name(getattr(part, "Material", part), palette) for part in parts]
