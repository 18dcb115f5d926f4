"""The places that an answer can name: square cells of each floor, and the moves between them."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import KDTree

from rayprint.datasets.barriers import reachable_pairs
from rayprint.datasets.scans import Scans
from rayprint.datasets.site import Site
from rayprint.errors import RayprintError
from rayprint.localization.estimates import Places
from rayprint.scenes.plan import StoreyPlan, covers, floor_at, label_points, storeys_of_floors
from rayprint.scenes.schema import Scene

_FINEST_M = 0.3
_PIECE = 0.99
"""Of a cell: no piece of a way passes more than one edge along each axis."""
_FEWEST_CELLS, _MOST_CELLS, _MOST_LINKS = 5_000, 20_000, 3_500_000
_LEVELS_APART_M = 1e8
_STEPS = np.array([(east, north) for east in (-1, 0, 1) for north in (-1, 0, 1)])


@dataclass(frozen=True, eq=False)
class Cells:
    spacing_m: float
    position: NDArray[np.float64]
    """(cells, 2): the centres."""
    places: Places
    place: NDArray[np.intp]
    zone: NDArray[np.int32]
    """The scene's room, or -1. Walls make the map jump from one zone to the next."""
    moves: NDArray[np.int32]
    """(cells, 9): the cell at `3 * east + north + 4`, or -1 where there is none or a wall stands between."""
    lowest_floor: int
    """The number that the scans give to the scene's lowest storey."""

    @classmethod
    def of(cls, scans: Scans, scene: Scene | None, site: Site | None) -> Self:
        """The floor near the labelled scans and all that a simulated site covers, as far as people can walk there."""
        labelled = scans.positioned()
        shift = _lowest_floor(labelled or scans, scene)
        if shift is None and site:
            raise RayprintError(
                f"The scans' floors or positions do not fit the storeys of {site.scene.name}. "
                "Use its coordinates, number the floors from 0 as it lists them, and give one building."
            )
        scene, shift = (None, 0) if shift is None else (scene, shift)
        surveyed = np.unique(np.column_stack([labelled.building, labelled.floor, labelled.position[:, :2]]), axis=0)
        gap_m, reach_m = _gaps_m(surveyed)
        sources = [(surveyed, reach_m)] if len(surveyed) else []
        for storey, layer in site.interpolator.layers.items() if site else ():
            level = np.broadcast_to([labelled.building.max(initial=0), storey + shift], (len(layer.points), 2))
            sources.append((np.hstack([level, layer.points[:, :2]]), layer.spacing_m))
        most = np.clip(_MOST_LINKS // len(labelled.transmitters), _FEWEST_CELLS, _MOST_CELLS)
        spacing_m = _FINEST_M if site else max(_FINEST_M, gap_m / 3)
        while len(nodes := _nodes(sources, spacing_m)) > max(most, 20 * len(np.unique(nodes[:, :2] @ [2**16, 1]))):
            spacing_m *= max(1.1, math.sqrt(len(nodes) / most))

        if scene:
            holds_scan = _find(_nodes([(surveyed, 0)], spacing_m), nodes) >= 0
            nodes = nodes[holds_scan | _walkable(scene, site, _raised(scene, nodes, spacing_m, shift))]
        if not len(nodes):
            raise RayprintError("The scene has no floor to walk on. Check its storeys and receivers.")
        moves = np.column_stack([_find(nodes, nodes + np.array([0, 0, *step])) for step in _STEPS]).astype(np.int32)
        position = nodes[:, 2:].astype(float) * spacing_m
        rooms = zone = np.full(len(nodes), -1, np.int32)
        if scene:
            points = _raised(scene, nodes, spacing_m, shift)
            start, end = reachable_pairs(scene, points, 1.5 * spacing_m)
            is_open = np.zeros(moves.shape, bool)
            is_open[start, (nodes[end, 2:] - nodes[start, 2:]) @ [3, 1] + 4] = is_open[:, 4] = True
            moves[~is_open] = -1
            zone = label_points(scene, points)[1]
        if scene and set(labelled.room_names) >= set(scene.room_names) > set():
            numbers = np.array([*map(labelled.room_names.index, scene.room_names), -1])
            rooms = numbers[zone]
        elif len(labelled):
            rooms = labelled.room[KDTree(_apart(labelled)).query(_spread_out(nodes[:, :2], position))[1]]
        named = Scans.of(np.empty((len(nodes), 0)), (), position, building=nodes[:, 0], floor=nodes[:, 1], room=rooms)
        places = Places.of(named)
        return cls(float(spacing_m), position, places, places.index_of(named), zone, moves, shift)

    def __len__(self) -> int:
        return len(self.position)

    @property
    def level(self) -> NDArray[np.intp]:
        return self.places.level[self.place]

    def nearest(self, scans: Scans) -> NDArray[np.intp]:
        """The cell of each labelled scan."""
        return KDTree(_spread_out(self.places.labels[self.place, :2], self.position)).query(_apart(scans))[1]

    def above_and_below(self) -> list[NDArray[np.intp]]:
        """For each cell, the one a floor up and the one a floor down, or -1."""
        nodes = np.hstack(
            [self.places.labels[self.place, :2], np.rint(self.position / self.spacing_m).astype(np.int64)]
        )
        return [_find(nodes, nodes + np.array([0, floors, 0, 0])) for floors in (1, -1)]

    def diffusion(self) -> sparse.csr_array:
        """One step of a random walk, which walls stop. It adds 2/3 of a cell's square to a blur's variance."""
        source, move = np.nonzero(self.moves >= 0)
        steps = sparse.csr_array((np.full(len(source), 1 / 9, np.float32), (source, self.moves[source, move])))
        return steps + sparse.diags_array(1 - steps.sum(axis=1))

    def walk(
        self, cell: NDArray[np.intp], offset: NDArray[np.complex64], heading_rad: NDArray, distance_m: NDArray
    ) -> tuple[NDArray[np.intp], NDArray[np.complex64]]:
        """The cells where straight ways end, or -1 if they are blocked, and the offsets from their centres."""
        direction, is_free = np.cos(heading_rad) + 1j * np.sin(heading_rad), np.ones(len(cell), bool)
        pieces = distance_m / (_PIECE * self.spacing_m)
        for done in range(math.ceil(pieces.max(initial=0))):
            offset = offset + direction * (_PIECE * (pieces - done).clip(0, 1))
            crossed = np.rint(offset.view(np.float32))
            offset -= crossed.view(np.complex64)
            cell = self.moves.take(9 * cell + (3 * crossed[::2] + crossed[1::2] + 4).astype(np.intp))
            is_free &= cell >= 0
        return np.where(is_free, cell, -1), offset

    def on_map(self, site: Site) -> NDArray[np.float64]:
        """(cells, 3): the centres at the height of the site's map."""
        storey = self.places.labels[self.place, 1] - self.lowest_floor
        heights_m = np.add(site.scene.elevations_m[: len(site.scene.storeys)], site.scene.receivers.height)
        for index, layer in site.interpolator.layers.items():
            heights_m[index] = layer.z_m
        return np.column_stack([self.position, heights_m[storey]])


def _lowest_floor(scans: Scans, scene: Scene | None) -> int | None:
    """From scans that all have a position, or that all have none. None if the scene cannot be theirs."""
    if scene is None or not scene.storeys:
        return None
    storey = storeys_of_floors(scene, scans.floor)
    shifts = [] if storey is None else np.unique(scans.floor - storey).tolist()
    shift = shifts[0] if len(shifts) == 1 else None
    if not scans.has_position.any():
        return shift or 0
    corners = np.vstack([storey.outline for storey in scene.storeys])
    xy = scans.position[:, :2]
    inside = ((xy >= corners.min(axis=0) - 1) & (xy <= corners.max(axis=0) + 1)).all(axis=1)
    return shift if np.ptp(scans.building) == 0 and inside.mean() > 0.5 else None


def _spread_out(levels: NDArray, xy: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.hstack([levels * _LEVELS_APART_M, xy])


def _apart(scans: Scans) -> NDArray[np.float64]:
    return _spread_out(np.column_stack([scans.building, scans.floor]), scans.position[:, :2])


def _gaps_m(surveyed: NDArray[np.float64]) -> tuple[float, float]:
    """The usual distance between surveyed points, and how far from them a walker may be."""
    points = _spread_out(surveyed[:, :2], surveyed[:, 2:])
    gaps_m = KDTree(points).query(points, k=[3])[0] if len(points) else np.empty(0)
    gaps_m = gaps_m[gaps_m < _LEVELS_APART_M]
    gap_m, wide_gap_m = np.quantile(gaps_m, [0.5, 0.9]) if len(gaps_m) else (1.0, 1.0)
    return gap_m, max(1.0, 1.25 * wide_gap_m)


def _nodes(sources: list[tuple[NDArray[np.float64], float]], spacing_m: float) -> NDArray[np.int64]:
    """Building, floor, column and row of the cells within reach of points that are given as building, floor, x, y."""
    found = []
    for points, reach_m in sources:
        radius = min(reach_m / spacing_m, 12)
        disc = np.indices((1, 1, 2 * int(radius) + 1, 2 * int(radius) + 1)).reshape(4, -1).T
        disc[:, 2:] -= int(radius)
        centres = _distinct(np.rint(points / [1, 1, spacing_m, spacing_m]).astype(np.int64))
        found.append((centres[:, None] + disc[np.hypot(*disc[:, 2:].T) <= radius]).reshape(-1, 4))
    return _distinct(np.vstack(found))


def _keys(nodes: NDArray[np.int64]) -> NDArray[np.int64]:
    """One number for each node. It wraps round for far-off ones, which then clash about once in 2⁶⁴ pairs."""
    return nodes @ np.array([0x1F3D5B79A1C3E507, 2**48, 2**24, 1])


def _distinct(nodes: NDArray[np.int64]) -> NDArray[np.int64]:
    return nodes[np.unique(_keys(nodes), return_index=True)[1]]


def _find(nodes: NDArray[np.int64], wanted: NDArray[np.int64]) -> NDArray[np.intp]:
    """The row of each wanted node among distinct ones, or -1."""
    keys, wanted_keys = _keys(nodes), _keys(wanted)
    rows = np.searchsorted(keys, wanted_keys)
    return np.where((rows < len(keys)) & (np.append(keys, 0)[rows] == wanted_keys), rows, -1)


def _raised(scene: Scene, nodes: NDArray[np.int64], spacing_m: float, shift: int) -> NDArray[np.float64]:
    return np.column_stack([nodes[:, 2:] * spacing_m, np.take(scene.elevations_m, nodes[:, 1] - shift) + 0.01])


def _walkable(scene: Scene, site: Site | None, points: NDArray[np.float64]) -> NDArray[np.bool_]:
    if site:
        return site.area(None).contains(points)
    storeys, free = floor_at(scene, points), np.zeros(len(points), bool)
    for storey in np.unique(storeys).tolist():
        free[storeys == storey] = covers(StoreyPlan(scene, storey).walkable(), points[storeys == storey])
    return free
