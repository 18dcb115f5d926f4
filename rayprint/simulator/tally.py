"""Scoring rays by the length of their track through each volume."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rayprint.simulator.backend import ON_CPU, dr, floats, integers, mi, opaque
from rayprint.simulator.cells import CELL_M, CUT, VOXELS, Z_STEP_M, Cells

STEP_M = 0.4
"""A track is scored at even steps no longer than this."""
SUMS = 4
"""For each link: power, power × path length, power × path length², and the squares of the scores."""
_MOST_COPIED_SUMS = 2**27


def add_row(target: mi.Float64, values: Sequence[mi.Float], row: mi.UInt32, active: mi.Bool) -> None:
    """Sums are float64, so that the order in which threads add does not show in a float32 result."""
    # While memory allows, each CPU thread sums into its own copy, which needs no atomic operations.
    has_room = ON_CPU and len(target) * dr.thread_count() <= _MOST_COPIED_SUMS
    mode = dr.ReduceMode.Expand if has_room else dr.ReduceMode.Local
    dr.scatter_add(target, mi.ArrayXf64([mi.Float64(value) for value in values]), row, active, mode=mode)


@dataclass
class Lattice:
    """`Cells` on the device."""

    low: mi.Vector3f
    high: mi.Vector3f
    columns: mi.UInt32
    rows: mi.UInt32
    volumes: mi.UInt32
    codes: mi.UInt32
    voxel_codes: mi.UInt32
    nearest_volume: mi.UInt32
    bottoms_m: mi.Float
    by_height: mi.UInt32
    """A row a Z_STEP_M: the layers that end below it, those that start at or below it, and the layer that it serves."""
    last_height: mi.UInt32

    @staticmethod
    def of(cells: Cells, floors_m: Sequence[float]) -> "Lattice":
        _, rows, columns = cells.codes.shape
        high = np.array([*cells.corner[:2] + np.array([columns, rows]) * CELL_M, cells.bottoms_m[-1] + CELL_M])
        heights_m = np.arange(cells.corner[2] + Z_STEP_M / 2, high[2], Z_STEP_M)
        middles_m = cells.bottoms_m + CELL_M / 2
        # A ray is valued by the receivers on its own storey, even when those above are nearer.
        other_storey = np.searchsorted(floors_m, heights_m)[:, None] != np.searchsorted(floors_m, middles_m)
        served = (np.abs(heights_m[:, None] - middles_m) + 1e3 * other_storey).argmin(axis=1)
        ended, started = (
            np.searchsorted(edges_m, heights_m) for edges_m in (cells.bottoms_m + CELL_M, cells.bottoms_m)
        )
        return Lattice(
            low=opaque(mi.Vector3f(*cells.corner.tolist())),
            high=opaque(mi.Vector3f(*high.tolist())),
            columns=opaque(mi.UInt32(columns)),
            rows=opaque(mi.UInt32(rows)),
            volumes=opaque(mi.UInt32(len(cells.anchors))),
            codes=integers(cells.codes),
            voxel_codes=integers(cells.voxel_codes),
            nearest_volume=integers(cells.nearest_volumes()),
            bottoms_m=floats(cells.bottoms_m),
            by_height=integers(np.column_stack([ended, started, served, served])),
            last_height=opaque(mi.UInt32(len(heights_m) - 1)),
        )

    def at_height(self, z_m: mi.Float, column: int) -> mi.UInt32:
        step = dr.minimum(mi.UInt32(mi.Int32(dr.clip((z_m - self.low.z) / Z_STEP_M, 0, 1e9))), self.last_height)
        return dr.gather(mi.UInt32, self.by_height, 4 * step + column)

    def cell(self, layer: mi.UInt32, x_cells: mi.Float, y_cells: mi.Float) -> mi.UInt32:
        column = dr.minimum(mi.UInt32(mi.Int32(dr.maximum(x_cells, 0))), self.columns - 1)
        row = dr.minimum(mi.UInt32(mi.Int32(dr.maximum(y_cells, 0))), self.rows - 1)
        return (layer * self.rows + row) * self.columns + column

    def code(self, layer: mi.UInt32, x_cells: mi.Float, y_cells: mi.Float, z_cells: mi.Float) -> mi.UInt32:
        """The number of the volume at a place in a layer, plus one; 0 where there is none."""

        def within_cut(code: mi.UInt32) -> mi.UInt32:
            voxel = code - CUT
            for place, count in zip((x_cells, y_cells, z_cells), VOXELS, strict=True):
                voxel = voxel * count + mi.UInt32(mi.Int32(dr.minimum((place - dr.floor(place)) * count, count - 1)))
            return dr.gather(mi.UInt32, self.voxel_codes, voxel)

        code = dr.gather(mi.UInt32, self.codes, self.cell(layer, x_cells, y_cells))
        return dr.if_stmt((code,), code >= CUT, within_cut, lambda whole: whole)

    def link_near(self, source: mi.UInt32, point: mi.Vector3f) -> mi.UInt32:
        place = (point - self.low) / CELL_M
        cell = self.cell(self.at_height(point.z, 2), place.x, place.y)
        return source * self.volumes + dr.gather(mi.UInt32, self.nearest_volume, cell)


@dataclass
class Track:
    """A straight stretch of a ray."""

    source: mi.UInt32
    origin: mi.Vector3f
    direction: mi.Vector3f
    length_m: mi.Float
    power: mi.Float
    """What a receiver takes of the ray: path gain × the area of the ray's tube."""
    path_m: mi.Float
    """Distance from the transmitter to the origin."""
    phase: mi.Float
    """Uniform on [0, 1): where in each step the track is scored."""
    from_edge_m: mi.Float
    transition_m: mi.Float
    """A diffracted ray reaches half its far power this far from its edge. 0 for other rays."""
    clutter_per_m: mi.Float


@dr.syntax
def score(lattice: Lattice, track: Track, worth: mi.Float, sums: mi.Float64, active: mi.Bool) -> mi.Float:
    """Add a track to `sums`. Returns the variance that it adds, given each link's `worth` of a unit of power."""
    reach = dr.rcp(dr.select(dr.abs(track.direction) < 1e-9, 1e-9, track.direction))
    to_low, to_high = (lattice.low - track.origin) * reach, (lattice.high - track.origin) * reach
    enter_m = dr.maximum(dr.max(dr.minimum(to_low, to_high)), 0)
    leave_m = dr.minimum(dr.min(dr.maximum(to_low, to_high)), track.length_m)
    active = active & (enter_m < leave_m)
    first_z, last_z = (track.origin.z + track.direction.z * along_m for along_m in (enter_m, leave_m))
    layer = lattice.at_height(dr.minimum(first_z, last_z), 0)
    end_layer = dr.select(active, lattice.at_height(dr.maximum(first_z, last_z), 1), 0)
    start, slope = (track.origin - lattice.low) / CELL_M, track.direction / CELL_M
    first_link = track.source * lattice.volumes - 1
    variance = dr.zeros_like(enter_m)
    while dr.hint(layer < end_layer, exclude=[lattice, track, worth, sums]):
        below_m = dr.gather(mi.Float, lattice.bottoms_m, layer) - track.origin.z
        to_bottom, to_top = below_m * reach.z, (below_m + CELL_M) * reach.z
        from_m = dr.maximum(dr.minimum(to_bottom, to_top), enter_m)
        until_m = dr.minimum(dr.maximum(to_bottom, to_top), leave_m)
        step_m = (until_m - from_m) / dr.ceil((until_m - from_m) / STEP_M)
        along_m = dr.select(until_m > from_m + 1e-3, from_m + step_m * track.phase, dr.inf)
        while dr.hint(along_m < until_m, exclude=[lattice, track, worth, sums]):
            height = (track.direction.z * along_m - below_m) / CELL_M
            code = lattice.code(layer, start.x + slope.x * along_m, start.y + slope.y * along_m, height)
            from_edge_m, path_m = track.from_edge_m + along_m, track.path_m + along_m
            power = track.power * step_m * from_edge_m / (from_edge_m + track.transition_m + 1e-9)
            power *= dr.exp(-track.clutter_per_m * path_m)
            relative = power * dr.gather(mi.Float, worth, first_link + code, code > 0)
            add_row(
                sums, (power, power * path_m, power * path_m * path_m, relative * relative), first_link + code, code > 0
            )
            variance += relative * relative
            along_m += step_m
        layer += 1
    return variance
