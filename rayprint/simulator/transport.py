"""The tracing kernel. Each ray branches into its reflection and its transmission, and roulette prunes the branches."""

from dataclasses import dataclass, replace

from rayprint.simulator.antennas import Receiver
from rayprint.simulator.backend import ON_CPU, dr, mi
from rayprint.simulator.edges import Edges
from rayprint.simulator.rays import BEAMS, Ray, Root, reach, roulette, scramble, unit
from rayprint.simulator.tally import Lattice, Track, add_row, score
from rayprint.simulator.waves import Field, Incidence, across, mirror, wall_response
from rayprint.simulator.world import CLEARANCE_M, Hit, World

MAX_BOUNCES = 250
_STACK_DEPTH = 32
_LARGE_TREE = 1000
"""Segments after which a tree's roulette grows ever harsher. Shut in metal, it would branch for hours."""
_LOOK_AHEAD_M = 0.4
_INDIRECT_ODDS = 0.4
"""Diffuse and diffracted rays are many and spread widely, so fewer of them are followed."""
_LUCK_SHIFT = 0.381966
"""The golden section, whose multiples spread most evenly."""
_CPU_BLOCK = 16_384
"""Lanes that Dr.Jit hands to one CPU thread."""
_GPU_LANES = 2**18


@dataclass
class Medium:
    """What rays travel through and are scored in."""

    world: World
    lattice: Lattice
    receiver: Receiver
    worth: mi.Float
    """For each link, the inverse of its expected sum, which makes scores relative."""
    urgency: mi.Float
    """For each link, the inverse of the power below which rays near it face roulette."""
    clutter_per_m: mi.Float
    """Power falls by exp(-this × distance) on top of all else."""

    def urgency_at(self, beam: mi.UInt32, point: mi.Vector3f, path_m: mi.Float) -> mi.Float:
        """Any point will do, even one at infinity."""
        link = self.lattice.link_near(beam // BEAMS, point)
        return dr.gather(mi.Float, self.urgency, link) * dr.exp(-self.clutter_per_m * path_m)


def prune(ray: Ray, urgency: mi.Float) -> tuple[Ray, mi.Bool]:
    """Roulette by a ray's power against that of the other rays where it is going."""
    return roulette(ray, ray.field.power() * urgency * reach(ray))


@dataclass
class Queue:
    """Rays in a table. Past the capacity they are counted but not stored."""

    table: mi.Float
    count: mi.UInt32
    capacity: mi.UInt32

    def push(self, root: Root, active: mi.Bool) -> None:
        row = dr.scatter_inc(self.count, mi.UInt32(0), active)
        root.store(self.table, row, active & (row < self.capacity))


@dataclass
class Sums:
    links: mi.Float64
    """(sources, volumes, tally.SUMS)"""
    beams: mi.Float64
    """(sources, BEAMS, 2): the variance that a beam's rays add, and the segments traced for them."""


@dataclass
class _Branch:
    ray: Ray
    bounces: mi.Float
    """Negative while the ray is still on the straight line from its transmitter."""


@dataclass
class _Tree:
    """What a lane keeps while it follows one root's descendants."""

    beam: mi.UInt32
    edge_at_m: mi.Float
    transition_m: mi.Float
    bits: mi.UInt32
    variance: mi.Float
    segments: mi.Float


@dataclass
class _Step:
    """What becomes of a ray at the end of a segment."""

    tree: _Tree
    branch: _Branch
    alive: mi.Bool
    other: _Branch
    forks: mi.Bool
    diffuse: _Branch
    scatters: mi.Bool


def lane_count() -> int:
    return _CPU_BLOCK * dr.thread_count() if ON_CPU else _GPU_LANES


@dr.syntax
def follow(
    medium: Medium, roots: Queue, sums: Sums, lanes: mi.UInt32, edges: Edges | None, lit: Queue, *, scattering: bool
) -> None:
    """Trace every root and its descendants into `sums`. With `edges`, the rays that light them go into `lit`.

    A lane follows one tree depth first and then takes the next root, so no lane of a vector idles.
    """
    count = dr.width(lanes)
    taken = dr.opaque(mi.UInt32, 0)
    stack = dr.alloc_local(_Branch, _STACK_DEPTH + 1)
    branch, tree, depth = dr.zeros(_Branch, count), dr.zeros(_Tree, count), dr.zeros(mi.UInt32, count)
    alive, working = dr.zeros(mi.Bool, count), dr.ones(mi.Bool, count)
    while dr.hint(working, exclude=[medium, roots, sums, edges, lit, taken, scattering]):
        # Every lane reads and writes the stack, needed or not. A CPU is slowed more by guessing which lanes do.
        resumes = ~alive & (depth > 0)
        depth -= dr.select(resumes, mi.UInt32(1), 0)
        branch = dr.select(resumes, stack[depth], branch)
        if dr.hint(~alive & ~resumes, exclude=[roots, sums, taken]):
            add_row(sums.beams, (tree.variance, tree.segments), tree.beam, tree.segments > 0)
            row = dr.scatter_inc(taken, mi.UInt32(0))
            working = row < roots.count
            branch, tree = _start(Root.load(roots.table, row, working))
        step = _step(medium, branch, tree, sums.links, edges, lit, working, scattering)
        branch, alive, tree = step.branch, step.alive, step.tree
        stack[depth] = step.other
        depth += dr.select(step.forks & (depth < _STACK_DEPTH), mi.UInt32(1), 0)
        if dr.hint(scattering, mode="scalar"):  # noqa: SIM102
            if step.scatters & (depth < _STACK_DEPTH):
                stack[depth] = step.diffuse
                depth += 1


def _start(root: Root) -> tuple[_Branch, _Tree]:
    ray, zero = root.ray, mi.Float(0)
    bits = dr.reinterpret_array(mi.UInt32, ray.luck) + scramble(dr.reinterpret_array(mi.UInt32, ray.direction.z))
    return (
        _Branch(ray, dr.select(ray.path_m > 0, mi.Float(1), -1)),
        _Tree(root.beam, ray.path_m, root.transition_m, bits, zero, zero),
    )


def _step(
    medium: Medium,
    branch: _Branch,
    tree: _Tree,
    link_sums: mi.Float64,
    edges: Edges | None,
    lit: Queue,
    active: mi.Bool,
    scattering: bool,
) -> _Step:
    """Trace and score one segment."""
    ray, source = branch.ray, tree.beam // BEAMS
    hit = medium.world.trace(ray.origin, ray.direction, active)
    power = medium.receiver.power(ray.field, ray.direction, active)
    from_edge_m = ray.path_m - tree.edge_at_m
    track = Track(
        source,
        ray.origin,
        ray.direction,
        hit.distance_m,
        power,
        ray.path_m,
        ray.luck,
        from_edge_m,
        tree.transition_m,
        medium.clutter_per_m,
    )
    variance = score(medium.lattice, track, medium.worth, link_sums, active & (branch.bounces > 0))

    goes_on = hit.found & (dr.abs(branch.bounces) < MAX_BOUNCES)
    bits = scramble(tree.bits)
    # A tree's size depends on its luck. A roulette that goes by that size must draw anew, or it would add power.
    ray = replace(ray, luck=dr.select(tree.segments > _LARGE_TREE, unit(scramble(bits + 1)), ray.luck))
    reflected, passed = _children(medium.world, ray, hit)
    patience = dr.exp(dr.minimum(_LARGE_TREE - tree.segments, 0) * (10 / _LARGE_TREE))
    patience *= dr.select(tree.edge_at_m > 0, _INDIRECT_ODDS, 1)
    before, behind = (
        medium.urgency_at(tree.beam, passed.origin + hit.normal * step_m, passed.path_m) * patience
        for step_m in (_LOOK_AHEAD_M, -_LOOK_AHEAD_M)
    )
    diffuse, scatters = reflected, mi.Bool(False)
    if scattering:
        diffuse, scatters = prune(_scattered(ray, reflected, hit, bits), before * _INDIRECT_ODDS)
        reflected.field = reflected.field.scaled(dr.sqrt(1 - hit.diffuse_share))
    (reflected, reflects), (passed, passes) = prune(reflected, before), prune(passed, behind)
    reflects, passes = reflects & goes_on, passes & goes_on & ~hit.nothing_beyond
    if edges is not None:
        root, in_strip = edges.lit_by(ray, tree.beam, hit, goes_on)
        root.ray, counts = prune(root.ray, dr.maximum(before, behind))
        lit.push(root, in_strip & counts)

    # The weaker branch goes first, which keeps the stack shallow.
    pass_first = passes & (~reflects | (passed.field.power() < reflected.field.power()))
    reflection = _Branch(reflected, dr.abs(branch.bounces) + 1)
    transmission = _Branch(passed, branch.bounces + dr.sign(branch.bounces))
    return _Step(
        tree=_Tree(tree.beam, tree.edge_at_m, tree.transition_m, bits, tree.variance + variance, tree.segments + 1),
        branch=dr.select(pass_first, transmission, reflection),
        alive=reflects | passes,
        other=dr.select(pass_first, reflection, transmission),
        forks=reflects & passes,
        diffuse=_Branch(diffuse, reflection.bounces),
        scatters=scatters & goes_on,
    )


def _children(world: World, ray: Ray, hit: Hit) -> tuple[Ray, Ray]:
    """The reflected and the transmitted ray."""
    reflection, transmission = wall_response(world.walls, hit.side, hit.cos_incidence, hit.found)
    incidence = Incidence.of(ray.field, ray.direction, hit.normal)
    direction, path_m = mirror(ray.direction, hit.normal), ray.path_m + hit.distance_m
    # With equal luck, a lucky ray would keep all its descendants, and its tree would grow huge.
    luck = ray.luck + _LUCK_SHIFT
    # Stepping back along the ray, not out along the normal, cannot cross another wall in a corner.
    back_m = dr.minimum(CLEARANCE_M / dr.maximum(hit.cos_incidence, 1e-3), hit.distance_m / 2)
    before = ray.origin + ray.direction * (hit.distance_m - back_m)
    behind = ray.origin + ray.direction * hit.distance_m - hit.normal * CLEARANCE_M
    return (
        Ray(before, direction, incidence.leaving(reflection, direction), path_m, luck - dr.floor(luck)),
        Ray(behind, ray.direction, incidence.leaving(transmission, ray.direction), path_m, ray.luck),
    )


def _scattered(ray: Ray, reflected: Ray, hit: Hit, bits: mi.UInt32) -> Ray:
    """The reflection's diffuse share, in a Lambertian direction. As in Sionna RT, it keeps its polarisation."""
    first, up = scramble(~bits), mi.Vector3f(0, 0, 1)
    local = mi.warp.square_to_cosine_hemisphere(mi.Point2f(unit(first), unit(scramble(first))))
    direction = mi.Frame3f(hit.normal).to_world(local)
    horizontal, vertical = (ray.field.along(axis) for axis in across(ray.direction, up))
    share = hit.diffuse_share * reflected.field.power() / dr.maximum(ray.field.power(), 1e-35)
    field = Field.of((horizontal, vertical), *across(direction, up)).scaled(dr.sqrt(share))
    return Ray(reflected.origin, direction, field, reflected.path_m, unit(bits))
