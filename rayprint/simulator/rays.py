"""Rays waiting to be traced, and launching them where they are needed."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rayprint.simulator.antennas import Sources
from rayprint.simulator.backend import dr, gather_row, integers, mi
from rayprint.simulator.waves import Field

BANDS, SECTORS = 48, 64
BEAMS = BANDS * SECTORS
"""A transmitter's directions are divided into beams, each of which gets its own number of rays."""
RECORD = 16
_LEAST_LUCK = 1e-5
"""With none at all, a ray would survive every roulette and branch without end."""
MOST_SOURCES = 16
"""Transmitters traced together."""

# Fractions of 2³² whose multiples spread most evenly: the golden ratio for one dimension, and √2 beside it.
_GOLDEN, _SILVER = 2654435769, 1779033703


@dataclass
class Ray:
    origin: mi.Vector3f
    direction: mi.Vector3f
    field: Field
    """Its power is path gain × the area of the ray's tube, which stays the same along a straight track."""
    path_m: mi.Float
    luck: mi.Float
    """Uniform on [0, 1), and evenly spread over neighbouring rays. The ray survives odds above it."""


@dataclass
class Root:
    """A ray from a transmitter or an edge, with what its descendants share."""

    ray: Ray
    beam: mi.UInt32
    """Number of the transmitter × BEAMS, plus the beam that it left in."""
    transition_m: mi.Float

    def store(self, table: mi.Float, row: mi.UInt32, active: mi.Bool = True) -> None:
        ray = self.ray
        values = (*ray.origin, *ray.direction, *ray.field.real, *ray.field.imag, ray.path_m, ray.luck)
        dr.scatter(table, mi.ArrayXf(*values, mi.Float(self.beam), self.transition_m), row, active)

    @staticmethod
    def load(table: mi.Float, row: mi.UInt32, active: mi.Bool = True) -> "Root":
        values = list(gather_row(table, row, RECORD, active))
        origin, direction, real, imag = (mi.Vector3f(*values[i : i + 3]) for i in range(0, 12, 3))
        return Root(Ray(origin, direction, Field(real, imag), *values[12:14]), mi.UInt32(values[14]), values[15])


def unit(bits: mi.UInt32) -> mi.Float:
    """32 bits as a fraction on [0, 1)."""
    return mi.Float(mi.Int32(bits >> 8)) * 2.0**-24


def scramble(bits: mi.UInt32) -> mi.UInt32:
    """An integer hash, for the random choices that need no even spread."""
    for shift in (16, 13):
        bits = (bits ^ (bits >> shift)) * _GOLDEN + _SILVER
    return bits ^ (bits >> 16)


def roulette(ray: Ray, odds: mi.Float) -> tuple[Ray, mi.Bool]:
    """Keep a ray with these odds, and make it stronger in return, so that the mean is unchanged."""
    odds, luck = dr.clip(odds, 1e-20, 1), dr.maximum(ray.luck, _LEAST_LUCK)
    survivor = Ray(ray.origin, ray.direction, ray.field.scaled(dr.rsqrt(odds)), ray.path_m, luck / odds)
    return survivor, luck < odds


def reach(ray: Ray) -> mi.Float:
    """Level rays reach farthest, and so feed the faint places where the error is. About 1 for most directions."""
    return 0.25 / (dr.abs(ray.direction.z) + 0.08)


def band_edge(band: mi.Float) -> mi.Float:
    """Sine of the elevation at which a band starts. Bands are narrower near the horizon, where rays travel farthest."""
    evenly = band * (2 / BANDS) - 1
    return evenly * (0.3 + 0.7 * evenly * evenly)


@dataclass
class Launch:
    """A randomly shifted lattice of directions for each transmitter, stretched so that each beam gets its share."""

    beam_starts: mi.Float64
    """(sources, BEAMS + 1): how many of a transmitter's rays come before each beam."""
    rows: mi.UInt32
    """A row a transmitter: the number of its first ray, and the three shifts of its lattice."""

    @staticmethod
    def of(rays: NDArray[np.int64], shares: NDArray[np.float64], shifts: NDArray[np.uint32]) -> "Launch":
        """`rays` (sources,) are divided by `shares` (sources, BEAMS); `shifts` (sources, 3) are random."""
        cumulative = np.cumsum(np.pad(shares, ((0, 0), (1, 0))), axis=1)
        rows = np.full((MOST_SOURCES + 1, 4), rays.sum())
        rows[: len(rays)] = np.column_stack([np.cumsum(rays) - rays, shifts])
        return Launch(mi.Float64((cumulative / cumulative[:, -1:] * rays[:, None]).ravel()), integers(rows))

    def roots(self, sources: Sources, number: mi.UInt32) -> Root:
        """The rays with these numbers."""
        source = dr.binary_search(0, MOST_SOURCES - 1, lambda i: dr.gather(mi.UInt32, self.rows, 4 * i + 4) <= number)
        first, shift, rise_shift, luck_shift = (dr.gather(mi.UInt32, self.rows, 4 * source + i) for i in range(4))
        own_number = number - first
        place = mi.Float64(own_number) + mi.Float64(unit(shift))

        def start_of(beam: mi.UInt32) -> mi.Float64:
            return dr.gather(mi.Float64, self.beam_starts, source * (BEAMS + 1) + beam)

        beam = dr.binary_search(0, BEAMS - 1, lambda i: start_of(i + 1) <= place)
        step = mi.Float(dr.rcp(start_of(beam + 1) - start_of(beam)))
        sector = mi.Float(beam % SECTORS) + mi.Float(place - start_of(beam)) * step
        low, high = (band_edge(mi.Float(beam // SECTORS + i)) for i in range(2))
        rise = dr.lerp(low, high, unit(own_number * _GOLDEN + rise_shift))
        sine, cosine = dr.sincos(sector * (dr.two_pi / SECTORS))
        level = dr.safe_sqrt(1 - rise * rise)
        direction = mi.Vector3f(level * cosine, level * sine, rise)
        field = sources.field(source, direction).scaled(dr.sqrt((high - low) * (dr.two_pi / SECTORS) * step))
        luck = unit(own_number * _SILVER + luck_shift)
        return Root(
            Ray(sources.position(source), direction, field, mi.Float(0), luck), source * BEAMS + beam, mi.Float(0)
        )
