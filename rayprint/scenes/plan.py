"""A storey seen from above: what is solid, where people can walk, and which room a point is in."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from rayprint.scenes.areas import polygons, union_by_group
from rayprint.scenes.building import TOLERANCE_M, Opening, Storey, Wall
from rayprint.scenes.footprints import footprint
from rayprint.scenes.schema import Scene
from rayprint.scenes.triangles import NO_TRIANGLES, Triangles, area_vectors

BODY_RADIUS_M = 0.2
_HEAD_HEIGHT_M = 1.8
_STEP_HEIGHT_M = 0.1


class WallRun(NamedTuple):
    """A straight stretch of one material on the plan."""

    line: shapely.LineString
    material: str
    thickness_m: float

    @property
    def footprint(self) -> shapely.Polygon:
        return self.line.buffer(self.thickness_m / 2, cap_style="flat")


@dataclass(frozen=True)
class StoreyPlan:
    """The plan of `scene.storeys[index]`, in the scene's coordinates. Heights are above its floor."""

    scene: Scene
    index: int

    @property
    def storey(self) -> Storey:
        return self.scene.storeys[self.index]

    @property
    def elevation_m(self) -> float:
        return self.scene.elevations_m[self.index]

    @property
    def name(self) -> str:
        return self.storey.name or f"floor {self.index}"

    @cached_property
    def floor(self) -> shapely.Geometry:
        """The outline without its voids."""
        voids = shapely.union_all([shapely.Polygon(void) for void in self.storey.voids])
        return shapely.Polygon(self.storey.outline).difference(voids)

    def openings(self) -> Iterator[tuple[Opening, shapely.LineString]]:
        hosted = [(wall, opening) for wall in self.storey.walls for opening in wall.openings]
        ends = [
            (wall.point_at(opening.offset), wall.point_at(opening.offset + opening.width)) for wall, opening in hosted
        ]
        return zip((opening for _, opening in hosted), _lines(ends), strict=True)

    def walls_at(self, height_m: float) -> list[WallRun]:
        """A horizontal section through the walls, with closed doors and windows, and gaps for holes."""
        cut = [(o, line) for o, line in self.openings() if o.sill <= height_m < o.sill + o.height]
        walls = [wall for wall in self.storey.solid_walls() if height_m <= (wall.height or self.storey.height)]
        fillings = [(line, opening.material) for opening, line in cut if opening.material]
        return self._runs(_uncovered(walls, gaps=[line for _, line in cut]) + fillings)

    def walls_to_walkers(self) -> list[WallRun]:
        """The walls that stop people, with a gap for each door."""
        doors = [line for opening, line in self.openings() if opening.is_door]
        return self._runs(_uncovered(self.storey.solid_walls(), gaps=doors))

    def furniture_between(self, low_m: float, high_m: float) -> list[shapely.Polygon]:
        """Footprints of the furniture that reaches into this range of heights."""
        items = [item for item in self.storey.furniture if item.elevation <= high_m]
        items = [item for item in items if low_m <= item.elevation + item.size[2]]
        return list(shapely.polygons(np.reshape([item.corners for item in items], (-1, 4, 2))))

    @cached_property
    def mesh_triangles(self) -> Triangles:
        """The faces of the scene's meshes that reach into this storey, with z above its floor."""
        return self._mesh_triangles_from(_STEP_HEIGHT_M)

    @cached_property
    def mesh_obstacles(self) -> shapely.Geometry:
        """Where meshes are in a walker's way: furniture, stairs, and the eaves of a roof."""
        return footprint(self.mesh_triangles, _STEP_HEIGHT_M, min(_HEAD_HEIGHT_M, self.storey.height))

    @property
    def clear_height_m(self) -> float:
        """Up to the ceiling, or to the level mesh that hangs below much of it."""
        heights_m = self.mesh_triangles[:, 0, 2]
        level = (heights_m > _HEAD_HEIGHT_M) & (np.ptp(self.mesh_triangles[..., 2], axis=1) < TOLERANCE_M)
        heights_m, areas_m2 = heights_m[level], np.abs(area_vectors(self.mesh_triangles[level])[:, 2])
        order = np.argsort(heights_m)
        return float(
            heights_m[order][np.cumsum(areas_m2[order]) > 0.3 * self.floor.area].min(initial=self.storey.height)
        )

    def solid_at(self, height_m: float) -> list[shapely.Polygon]:
        """Footprints of the walls, furniture and meshes that a receiver at this height would be inside.

        So is the floor under a face that slopes down from this height, since a receiver there is outside the roof.
        """
        reaching = self._mesh_triangles_from(max(height_m - 1e-9, _STEP_HEIGHT_M))
        meshes = polygons(footprint(reaching, min(_STEP_HEIGHT_M, height_m), height_m))
        return _footprints(self.walls_at(height_m)) + self.furniture_between(height_m, height_m) + meshes

    def walkable(self, clearance_m: float = BODY_RADIUS_M) -> shapely.Geometry:
        """Where the centre of a walker can be, `clearance_m` from obstacles and edges. Doors are open."""
        walls = _footprints(self.walls_to_walkers())
        obstacles = shapely.union_all(
            [*walls, *self.furniture_between(_STEP_HEIGHT_M, _HEAD_HEIGHT_M), self.mesh_obstacles]
        )
        return self.floor.difference(obstacles).buffer(-clearance_m, join_style="mitre")

    def room_at(self, points: NDArray[np.float64]) -> NDArray[np.int32]:
        """For points (n, 2 or 3), the index in `scene.room_names`, or -1 outside every room."""
        rooms = np.full(len(points), -1, np.int32)
        numbers = {name: number for number, name in enumerate(self.scene.room_names)}
        areas = [(shapely.Polygon(room.outline), numbers[room.name]) for room in self.storey.rooms]
        for area, number in sorted(areas, key=lambda pair: -pair[0].area):
            rooms[covers(area, points)] = number
        return rooms

    def _runs(self, pieces: list[tuple[shapely.LineString, str]]) -> list[WallRun]:
        thicknesses_m = {name: self.scene.material(name).thickness_m for name in {name for _, name in pieces}}
        return [WallRun(line, name, thicknesses_m[name]) for line, name in pieces]

    def _mesh_triangles_from(self, height_m: float) -> Triangles:
        """Those that rise above this height, and start below the ceiling."""
        found = [NO_TRIANGLES]
        for mesh in self.scene.meshes:
            vertices, faces = mesh.arrays()
            vertices[:, 2] -= self.elevation_m
            above, below = vertices[:, 2] > height_m, vertices[:, 2] < self.storey.height - TOLERANCE_M
            if above.any() and below.any():
                found.append(vertices.take(faces[above[faces.T].any(axis=0) & below[faces.T].any(axis=0)], axis=0))
        return np.concatenate(found)


def _lines(ends: list[tuple[tuple[float, float], tuple[float, float]]]) -> NDArray[np.object_]:
    return shapely.linestrings(np.reshape(ends, (-1, 2, 2)))


def _footprints(runs: list[WallRun]) -> list[shapely.Polygon]:
    lines, halves_m = np.array([run.line for run in runs], object), [run.thickness_m / 2 for run in runs]
    return list(shapely.buffer(lines, halves_m, cap_style="flat"))


def _uncovered(walls: list[Wall], gaps: list[shapely.LineString]) -> list[tuple[shapely.LineString, str]]:
    """The pieces of wall along which lies no gap and no later wall, each with its material."""
    lines = _lines([(wall.start, wall.end) for wall in walls])
    cutters = shapely.buffer(np.array([*lines, *gaps], object), 2 * TOLERANCE_M, cap_style="flat")
    pairs = shapely.STRtree(cutters).query(lines)
    wall, cutter = pairs[:, pairs[1] > pairs[0]]
    along = shapely.length(shapely.intersection(cutters[cutter], lines[wall])) > 20 * TOLERANCE_M
    cut, covering = union_by_group(cutters[cutter[along]], wall[along])
    lines[cut] = shapely.difference(lines[cut], covering)
    pieces, owners = shapely.get_parts(lines, return_index=True)
    long = shapely.length(pieces) > TOLERANCE_M
    return [(piece, walls[owner].material or "") for piece, owner in zip(pieces[long], owners[long], strict=True)]


def covers(area: shapely.Geometry, points: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which of the points (n, 2 or 3) lie in the area or on its edge."""
    x_min, y_min, x_max, y_max = area.bounds
    x, y = points[:, 0], points[:, 1]
    inside = (x >= x_min) & (x <= x_max) & (y >= y_min) & (y <= y_max)
    inside[inside] = shapely.intersects_xy(area, x[inside], y[inside])
    return inside


def storey_plans(scene: Scene) -> list[StoreyPlan]:
    return [StoreyPlan(scene, index) for index in range(len(scene.storeys))]


def floor_at(scene: Scene, points: NDArray[np.float64]) -> NDArray[np.int16]:
    """For points (n, 3), the index in `scene.storeys`. A point below the building counts as on its lowest storey."""
    return np.searchsorted(scene.elevations_m[1:], points[:, 2], side="right").astype(np.int16)


def storeys_of_floors(scene: Scene, floors: NDArray[np.integer]) -> NDArray[np.intp] | None:
    """Indices in `scene.storeys` for a survey's floor numbers, which count from 0 or else cover every storey."""
    numbers, rank = np.unique(floors, return_inverse=True)
    if np.isin(numbers, range(len(scene.storeys))).all():
        return floors.astype(np.intp)
    return rank if len(numbers) == len(scene.storeys) else None


def label_points(scene: Scene, points: NDArray[np.float64]) -> tuple[NDArray[np.int16], NDArray[np.int32]]:
    """The floor and the room of points (n, 3): indices in `scene.storeys` and `scene.room_names` (-1 for no room)."""
    floors = floor_at(scene, points)
    rooms = np.full(len(points), -1, np.int32)
    for plan in storey_plans(scene):
        here = floors == plan.index
        rooms[here] = plan.room_at(points[here])
    return floors, rooms
