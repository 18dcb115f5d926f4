"""The edges that diffract, and noticing the rays that light them.

A ray that lands in a strip along an edge is a sample of the power that falls on that edge. So edges are lit by
reflected and transmitted rays too, at almost no cost.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from rayprint.scenes.surfaces import Surfaces
from rayprint.scenes.triangles import area_vectors
from rayprint.simulator.backend import dr, floats, gather_row, mi, vectors
from rayprint.simulator.rays import RECORD, Ray, Root, scramble, unit
from rayprint.simulator.world import Hit, World, sides_of

MIN_LENGTH_M = 0.1
"""Shorter edges are about a wavelength or less, where edge theory does not hold."""
MIN_BEND_DEG = 20
_STRIP_M = 0.2
_MOST_WIDENING = 4

_PROBE_RADIUS_M = 0.004
_PROBE_ANGLES = (0.1, 1.4, 2.7, 4.0, 5.3, 6.4)


@dataclass
class Wedge:
    """An edge seen from one of its faces. Angles round it run from `inward`, along that face, towards `normal`."""

    start: mi.Vector3f
    span: mi.Vector3f
    inward: mi.Vector3f
    normal: mi.Vector3f
    open_angle: mi.Float
    height_m: mi.Float
    """From the edge to its triangle's apex."""
    apex_along: mi.Float
    """Where the apex lies along the edge: 0 at its start and 1 at its end."""
    own_side: mi.UInt32
    far_side: mi.UInt32

    def sample(self, lighting: Ray) -> Ray:
        """The ray to the edge itself that one from `Edges.lit_by` stands for, with the power on a metre's width."""
        along = self._along(lighting)
        widest_m = _strip_m(dr.abs(dr.dot(lighting.direction, self.normal)))
        # The strip narrows where the triangle's other sides cut into it.
        rising, falling = along / dr.maximum(self.apex_along, 1e-6), (1 - along) / dr.maximum(1 - self.apex_along, 1e-6)
        width_m = dr.clip(
            self.height_m * dr.minimum(rising, falling), dr.minimum(widest_m, self.height_m) / 8, widest_m
        )
        point = self.start + self.span * dr.clip(along, 0.002, 0.998)
        # It is aimed again from its image source, or the shadow's boundary would move by the strip's width.
        reach = lighting.direction * lighting.path_m - self.inward * (lighting.origin.y * self.height_m)
        direction = dr.normalize(reach)
        # Where both faces are lit, each of their strips supplies its share of the samples.
        facing = dr.abs(dr.dot(direction, self.normal)) + dr.maximum(-dr.dot(direction, self.far_normal()), 0)
        per_metre = dr.select((along > 0) & (along < 1), dr.rcp(width_m * dr.maximum(facing, 0.03)), 0)
        return Ray(point, direction, lighting.field.scaled(dr.sqrt(per_metre)), dr.norm(reach), lighting.luck)

    def is_reached(self, world: World, lighting: Ray, active: mi.Bool) -> mi.Bool:
        """Whether the way is free from where the ray landed to the edge, and round it.

        A wall may stand across the strip, or against a part of the edge. Power must not jump through it.
        """
        point = self.start + self.span * dr.clip(self._along(lighting), 0.002, 0.998)
        landed = self.inward * (lighting.origin.y * self.height_m) + self.normal * (_PROBE_RADIUS_M / 4)
        over, behind = (self.towards(angle) * _PROBE_RADIUS_M for angle in (mi.Float(2.4), self.open_angle / 2 + 1.65))
        for start, end in ((landed, over), (over, behind)):
            active = active & ~world.crosses(point + start, end - start, active)
        return active

    def towards(self, angle: mi.Float) -> mi.Vector3f:
        """The unit vector at this angle round the edge."""
        sine, cosine = dr.sincos(angle)
        return self.inward * cosine + self.normal * sine

    def far_normal(self) -> mi.Vector3f:
        return -self.towards(self.open_angle + dr.pi / 2)

    def _along(self, lighting: Ray) -> mi.Float:
        return lighting.origin.z + lighting.origin.y * self.apex_along


def _strip_m(cos_incidence: mi.Float) -> mi.Float:
    """A grazing ray passes close to an edge even when it lands far from it."""
    return _STRIP_M / dr.maximum(cos_incidence, 1 / _MOST_WIDENING)


@dataclass
class Edges:
    strips: mi.Float
    """A row for each side of each triangle: its height over each edge that diffracts, then their rows in `wedges`."""
    wedges: mi.Float

    def segments(self) -> NDArray[np.float32]:
        """(edges, 2, 3): each edge's start and its span."""
        return np.array(self.wedges).reshape(-1, RECORD)[:-1, :6].reshape(-1, 2, 3)

    def wedge(self, row: mi.UInt32) -> Wedge:
        values = list(gather_row(self.wedges, row, RECORD))
        start, span, inward, normal = (mi.Vector3f(*values[i : i + 3]) for i in range(0, 12, 3))
        height_m = dr.norm(inward)
        return Wedge(
            start, span, inward / height_m, normal, values[12], height_m, values[13], *map(mi.UInt32, values[14:])
        )

    def lit_by(self, ray: Ray, beam: mi.UInt32, hit: Hit, active: mi.Bool) -> tuple[Root, mi.Bool]:
        """The ray as it meets an edge, and whether it does.

        In place of an origin it has the wedge's row, and the hit's barycentric weights of the apex and the edge's end.
        """
        strip = gather_row(self.strips, 2 * hit.triangle + dr.select(hit.from_back, mi.UInt32(1), 0), 8, active)
        weights = 1 - hit.barycentric.x - hit.barycentric.y, hit.barycentric.x, hit.barycentric.y
        width_m = _strip_m(hit.cos_incidence)
        inside = [dr.select((strip[i] > 0) & (weights[i] * strip[i] < width_m), mi.Float(1), 0) for i in range(3)]
        count = inside[0] + inside[1] + inside[2]
        # Where strips overlap at a corner, one edge stands for all.
        pick = unit(scramble(dr.reinterpret_array(mi.UInt32, hit.distance_m))) * count
        place = mi.Vector3f(0)
        for i, before in enumerate((0, inside[0], inside[0] + inside[1])):
            chosen = (inside[i] > 0) & (pick >= before)
            place = dr.select(chosen, mi.Vector3f(strip[3 + i], weights[i], weights[(i + 2) % 3]), place)
        lighting = Ray(place, ray.direction, ray.field.scaled(dr.sqrt(count)), ray.path_m + hit.distance_m, ray.luck)
        return Root(lighting, beam, mi.Float(0)), count > 0


def find_edges(world: World, surfaces: Surfaces) -> Edges:
    """Feel round every triangle's edges for open angles above 180°. This needs no tidy mesh."""
    triangles = surfaces.triangles
    spans = (triangles[:, (corner + 2) % 3] - triangles[:, (corner + 1) % 3] for corner in range(3))
    lengths_m = np.sqrt([np.vecdot(span, span) for span in spans]).T
    triangle, corner = np.nonzero(lengths_m >= MIN_LENGTH_M)
    row, back = np.nonzero(np.column_stack([np.ones(len(triangle), bool), ~surfaces.solid[triangle]]))
    triangle, corner = triangle[row], corner[row]
    apex, start, end = (triangles[triangle, (corner + i) % 3] for i in range(3))
    front = area_vectors(triangles[triangle])
    area_m2 = np.linalg.norm(front, axis=1)
    front /= area_m2[:, None]
    length_m = lengths_m[triangle, corner]
    inward = np.cross(front, end - start) / length_m[:, None]
    normal = np.where(back[:, None], -front, front)
    open_angle, far_side = _probe(world, start + 0.47 * (end - start), inward, normal)
    height_m, apex_along = 2 * area_m2 / length_m, ((apex - start) * (end - start)).sum(axis=1) / length_m**2
    sides = sides_of(surfaces)[back, triangle], far_side
    wedges = np.column_stack([start, end - start, inward * height_m[:, None], normal, open_angle, apex_along, *sides])
    sharp = open_angle > np.radians(180 + MIN_BEND_DEG)
    strips = np.zeros((len(triangles), 2, 8), np.float32)
    strips[triangle[sharp], back[sharp], corner[sharp]] = height_m[sharp]
    strips[triangle[sharp], back[sharp], 3 + corner[sharp]] = np.arange(sharp.sum())
    return Edges(floats(strips), floats(wedges[sharp]))


def _probe(
    world: World, points: NDArray[np.float64], inward: NDArray[np.float64], normal: NDArray[np.float64]
) -> tuple[NDArray[np.float32], NDArray[np.uint32]]:
    """Circle each edge from its face, and return the angle and the side of the first surface met."""
    if not len(points):
        return np.zeros(0, np.float32), np.zeros(0, np.uint32)
    centre, first_axis, second_axis = vectors(points), vectors(inward), vectors(normal)
    stops = [(first_axis * dr.cos(angle) + second_axis * dr.sin(angle)) * _PROBE_RADIUS_M for angle in _PROBE_ANGLES]
    open_angle, far_side, going = mi.Float(dr.two_pi), mi.UInt32(0), mi.Bool(True)
    for start, end in pairwise(stops):
        direction = dr.normalize(end - start)
        hit = world.trace(centre + start, direction, going)
        stopped = hit.found & (hit.distance_m <= dr.norm(end - start))
        met = start + direction * hit.distance_m
        angle = dr.atan2(dr.dot(met, second_axis), dr.dot(met, first_axis))
        open_angle = dr.select(
            stopped, dr.minimum(dr.select(angle < 0.1, angle + dr.two_pi, angle), dr.two_pi), open_angle
        )
        far_side = dr.select(stopped, hit.side, far_side)
        going &= ~stopped
    dr.eval(open_angle, far_side)
    return np.array(open_angle), np.array(far_side)
