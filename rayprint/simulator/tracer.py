"""One round of rays: launching, tracing, diffracting and tracing again, in batches that bound the memory."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rayprint.simulator.antennas import Sources
from rayprint.simulator.backend import dr, integers, mi, opaque
from rayprint.simulator.diffraction import Fan, diffracted
from rayprint.simulator.edges import Edges
from rayprint.simulator.rays import BEAMS, MOST_SOURCES, RECORD, Launch, Root
from rayprint.simulator.tally import SUMS
from rayprint.simulator.transport import Medium, Queue, Sums, follow, lane_count, prune

_BATCH, _EDGE_BATCH = 2**18, 2**20

RoundSums = tuple[NDArray[np.float64], NDArray[np.float64]]
"""For links (sources, volumes, SUMS), and for beams (undiffracted and diffracted, sources, BEAMS, 2)."""


def link_capacity(volumes: int) -> int:
    """Links scored at once. The sums' size is compiled into the kernel, so it comes in a few wide steps."""
    return next(capacity for capacity in (2**16, 2**19, 2**21, 2**23, volumes) if capacity >= volumes)


@dataclass(frozen=True)
class Tracer:
    sources: Sources
    edges: Edges | None
    """None for no diffraction."""
    scattering: bool
    wavenumber: float
    volumes: int

    def trace(
        self, medium: Medium, past_edges: Medium, launch: Launch, rays: NDArray[np.int64]
    ) -> Generator[int, None, RoundSums]:
        """Yields how many rays are done, and returns their sums. Diffracted rays have a roulette of their own."""
        links, beams = np.zeros((len(rays), self.volumes, SUMS)), np.zeros((2, len(rays), BEAMS, 2))
        for first in range(0, int(rays.sum()), _BATCH):
            count = min(_BATCH, int(rays.sum()) - first)
            roots, row = _queue(count, filled=True), _numbers(count)
            launch.roots(self.sources, row + opaque(mi.UInt32(first))).store(roots.table, row)
            lit = self._follow(medium, roots, (links, beams[0]), self.edges, _EDGE_BATCH if self.edges else 1)
            for blades in self._fan_out(past_edges, lit):
                self._follow(past_edges, blades, (links, beams[1]), None, lit_capacity=1)
            yield first + count
        return links, beams

    def _follow(self, medium: Medium, roots: Queue, totals: RoundSums, edges: Edges | None, lit_capacity: int) -> Queue:
        dr.eval(roots)
        sizes = link_capacity(self.volumes) * SUMS, MOST_SOURCES * BEAMS * 2
        sums, lit = Sums(*(opaque(dr.zeros(mi.Float64, size)) for size in sizes)), _queue(lit_capacity)
        follow(medium, roots, sums, dr.arange(mi.UInt32, lane_count()), edges, lit, scattering=self.scattering)
        dr.eval(sums, lit)
        if lit.count[0] > lit_capacity:
            return self._follow(medium, roots, totals, edges, lit.count[0])
        for total, part in zip(totals, (sums.links, sums.beams), strict=True):
            total += np.asarray(part)[: total.size].reshape(total.shape)
        return lit

    def _fan(self, medium: Medium, lighting: Root) -> Fan:
        assert self.edges
        wedge = self.edges.wedge(mi.UInt32(lighting.ray.origin.x))
        ray = wedge.sample(lighting.ray)
        before, behind = (
            medium.urgency_at(lighting.beam, ray.origin + ray.direction * step_m, ray.path_m) for step_m in (-0.5, 1)
        )
        return Fan.of(wedge, ray, opaque(mi.Float(self.wavenumber)), dr.maximum(before, behind))

    def _fan_out(self, medium: Medium, lit: Queue) -> Iterator[Queue]:
        """The rays that leave the lit edges, in batches."""
        if not (count := lit.count[0]):
            return
        lighting = Root.load(lit.table, _numbers(count))
        fan = self._fan(medium, lighting)
        blades = fan.blades()
        blades = np.array(dr.select(fan.wedge.is_reached(medium.world, lighting.ray, blades > 0), blades, 0))[:count]
        rows = np.repeat(np.arange(count, dtype=np.uint32), blades)
        pairs = np.column_stack([rows, np.arange(len(rows)) - (np.cumsum(blades) - blades)[rows]])
        for first in range(0, len(rows), _EDGE_BATCH):
            batch = pairs[first : first + _EDGE_BATCH]
            row, blade = dr.gather(mi.Vector2u, integers(batch), _numbers(len(batch)))
            lighting, roots = Root.load(lit.table, row), _queue(len(batch))
            wavenumber = opaque(mi.Float(self.wavenumber))
            root = diffracted(self._fan(medium, lighting), medium.world.walls, lighting.beam, blade, wavenumber)
            urgency = medium.urgency_at(root.beam, root.ray.origin + root.ray.direction, root.ray.path_m)
            root.ray, survives = prune(root.ray, urgency)
            roots.push(root, survives & (dr.arange(mi.UInt32, dr.width(row)) < roots.capacity))
            yield roots


def _numbers(count: int) -> mi.UInt32:
    """Dr.Jit compiles other code for a single lane, so the only number is then given twice."""
    return dr.minimum(dr.arange(mi.UInt32, max(count, 2)), opaque(mi.UInt32(count - 1)))


def _queue(capacity: int, *, filled: bool = False) -> Queue:
    count, limit = (opaque(mi.UInt32(value)) for value in (capacity * filled, capacity))
    return Queue(dr.empty(mi.Float, (capacity + 1) * RECORD), count, limit)
