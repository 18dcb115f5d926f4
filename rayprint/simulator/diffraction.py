"""Rays that leave a lit edge, by the uniform theory of diffraction for a wedge of lossy faces."""

from dataclasses import dataclass

from rayprint.simulator.backend import dr, mi, rt
from rayprint.simulator.edges import Wedge
from rayprint.simulator.rays import Ray, Root, reach, scramble, unit
from rayprint.simulator.waves import Field, Incidence, Pair, across, mirror, wall_response
from rayprint.simulator.world import CLEARANCE_M

_EVEN_NEED, _CROWDED_NEED = 8, 2.5
_MOST_BLADES = 16
_HALF_POWER = 0.4
"""|F(x)|² ≈ x / (x + 0.4) within 0.3 dB, where F is the transition function."""


@dataclass
class Fan:
    """The rays, or blades, that go round the Keller cone for one ray that lights an edge."""

    wedge: Wedge
    ray: Ray
    """It ends on the edge, and its power is that on a strip one metre wide."""
    arrives: mi.Float
    """The angle round the edge from which it comes."""
    far_scale: mi.Float
    even_blades: mi.Float
    """How many blades are expected to spread evenly. It need not be a whole number."""
    crowded_blades: mi.Float
    """And how many crowd round each of the two boundaries of shadow or reflection, where the power peaks."""

    @staticmethod
    def of(wedge: Wedge, ray: Ray, wavenumber: mi.Float, urgency: mi.Float) -> "Fan":
        """A ray from `Wedge.sample` gets more blades the more power they carry."""
        across_own, inwards = (-dr.dot(ray.direction, axis) for axis in (wedge.normal, wedge.inward))
        # The coefficient is taken far from the edge. The tally scales each score for its distance, by `transition_m`.
        far_scale = wavenumber * ray.path_m * dr.maximum(dr.square(across_own) + dr.square(inwards), 1e-6)
        strength = ray.field.power() * urgency / wavenumber
        # Blades share the chance that brought their ray to the edge, so ever more of them do ever less good.
        even, crowded = (
            dr.minimum(dr.minimum(need, dr.sqrt(need)), _MOST_BLADES)
            for need in (_EVEN_NEED * strength, _CROWDED_NEED * strength * reach(ray))
        )
        return Fan(wedge, ray, dr.atan2(across_own, inwards), far_scale, even, crowded)

    def blades(self) -> mi.UInt32:
        return mi.UInt32(dr.ceil(self.even_blades + 2 * self.crowded_blades - self.ray.luck))

    def angle(self, blade: mi.UInt32) -> tuple[mi.Float, mi.Float]:
        """A blade's angle, and the blades per radian there."""
        open_angle, arrives, place = self.wedge.open_angle, self.arrives, mi.Float(blade) + self.ray.luck
        boundaries = (
            dr.pi - arrives,
            dr.select(arrives + dr.pi < open_angle, arrives + dr.pi, 2 * open_angle - dr.pi - arrives),
        )
        width = dr.minimum(2 * dr.rsqrt(self.far_scale), 0.5)
        in_peaks = (place - self.even_blades) / self.crowded_blades
        crowded = dr.select(in_peaks < 1, *boundaries) + width * dr.tan(dr.pi * (in_peaks - 0.5))
        angle = dr.select(in_peaks < 0, open_angle * place / self.even_blades, crowded)
        peaks = sum(width / dr.pi / (dr.square(angle - boundary) + dr.square(width)) for boundary in boundaries)
        return angle, self.even_blades / open_angle + self.crowded_blades * peaks


def diffracted(fan: Fan, walls: mi.Float, beam: mi.UInt32, blade: mi.UInt32, wavenumber: mi.Float) -> Root:
    """One blade of a fan."""
    wedge, ray, arrives, far_scale = fan.wedge, fan.ray, fan.arrives, fan.far_scale
    axis = dr.cross(wedge.inward, wedge.normal)
    along = dr.dot(ray.direction, axis)
    sine_squared = dr.maximum(1 - along * along, 1e-6)
    bits = scramble(dr.reinterpret_array(mi.UInt32, ray.path_m) + scramble(dr.reinterpret_array(mi.UInt32, ray.luck)))
    leaves, density = fan.angle(blade)
    direction = axis * along + wedge.towards(leaves) * dr.sqrt(sine_squared)
    terms = [
        _term(angle, wedge.open_angle, far_scale)
        for angle in (leaves - arrives, arrives - leaves, -leaves - arrives, leaves + arrives)
    ]
    far_normal = wedge.far_normal()
    grazing = dr.sin(arrives), dr.sin(wedge.open_angle - leaves)
    own, far = (
        _reflected_parts(ray, normal, axis, wall_response(walls, side, sine * dr.sqrt(sine_squared), True)[0])
        for normal, side, sine in zip(
            (wedge.normal, far_normal), (wedge.own_side, wedge.far_side), grazing, strict=True
        )
    )
    straight = [ray.field.along(unit_vector) for unit_vector in across(ray.direction, axis)]
    first, second = (
        (terms[0][0] + terms[1][0]) * straight[i] + terms[2][0] * own[i] + terms[3][0] * far[i] for i in range(2)
    )

    constant = dr.square(dr.pi / (2 * wedge.open_angle)) / (dr.two_pi * wavenumber)
    field = Field.of((first, second), *across(direction, axis))
    field = field.scaled(dr.sqrt(constant / density))
    field = dr.select(dr.isfinite(field.power()) & (leaves > 0) & (leaves < wedge.open_angle), field, dr.zeros(Field))

    nearest_boundary = dr.minimum(dr.minimum(terms[0][1], terms[1][1]), dr.minimum(terms[2][1], terms[3][1]))
    transition_m = _HALF_POWER * ray.path_m / (nearest_boundary + _HALF_POWER)
    origin = ray.origin + wedge.towards(wedge.open_angle / 2) * (5 * CLEARANCE_M)
    return Root(Ray(origin, direction, field, ray.path_m, unit(scramble(bits + blade + 1))), beam, transition_m)


def _term(angle: mi.Float, open_angle: mi.Float, far_scale: mi.Float) -> tuple[mi.Complex2f, mi.Float]:
    """One cotangent term of the diffraction coefficient, and the argument of its transition function."""
    turns = dr.round((angle + dr.pi) / (2 * open_angle))
    argument = far_scale * 2 * dr.square(dr.cos(open_angle * turns - angle / 2))
    return rt.f_utd(argument) * dr.rcp(dr.tan((dr.pi + angle) * dr.pi / (2 * open_angle))), argument


def _reflected_parts(ray: Ray, normal: mi.Vector3f, axis: mi.Vector3f, reflection: Pair) -> list[mi.Complex2f]:
    """The field that a face reflects, in the frame that the edge gives the reflected ray."""
    direction = mirror(ray.direction, normal)
    field = Incidence.of(ray.field, ray.direction, normal).leaving(reflection, direction)
    return [field.along(unit_vector) for unit_vector in across(direction, axis)]
