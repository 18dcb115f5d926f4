"""The default solver: exact direct paths, plus rounds of rays that learn where the error is, until it is small."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from rayprint.scenes.radio import TECHNOLOGY_DEFAULTS
from rayprint.simulator.antennas import Receiver, Sources
from rayprint.simulator.averaging import Average
from rayprint.simulator.backend import floats, mi, opaque
from rayprint.simulator.budget import Budget
from rayprint.simulator.cells import CELL_M, Cells, build_cells
from rayprint.simulator.direct import direct_gain
from rayprint.simulator.radio_map import USABLE_SNR_DB
from rayprint.simulator.rays import MOST_SOURCES, Launch
from rayprint.simulator.smoothing import Smoother
from rayprint.simulator.stage import Links, Stage
from rayprint.simulator.steering import BeamRecord
from rayprint.simulator.tally import Lattice
from rayprint.simulator.tracer import Tracer, link_capacity
from rayprint.simulator.transport import Medium

_FIRST_GUESS = 0.01
"""Share of the free-space gain that the first round expects of reflections."""
_USUAL_POWER_RANGE_DB = 10
_USUAL_RANGE_M = 10
_RAYS_TO_RULE_OUT = 5
"""A volume that no ray reached has no echo, if this many would have crossed it in free space."""


@dataclass(frozen=True)
class _Volumes:
    """Where rays are scored, on the host and on the device."""

    cells: Cells
    lattice: Lattice
    smoother: Smoother


def estimate(
    stage: Stage, budget: Budget, seed: int, progress: Callable[[float], None]
) -> Iterator[tuple[list[int], Links]]:
    """Yields transmitters' numbers with their links. Each transmitter's result is independent of the others."""
    scene, cells = stage.scene, build_cells(stage.world, stage.receivers)
    floors_m = np.subtract(scene.elevations_m, stage.surfaces.origin[2]).tolist()
    volumes = _Volumes(cells, Lattice.of(cells, floors_m), Smoother(cells.neighbours, len(cells.anchors)))
    by_frequency = defaultdict(list)
    for number, transmitter in enumerate(scene.transmitters):
        by_frequency[scene.carrier(transmitter).frequency_ghz].append(number)
    at_once = min(link_capacity(len(cells.anchors)) // max(len(cells.anchors), 1), MOST_SOURCES)
    done = 0
    for numbers in by_frequency.values():
        for first in range(0, len(numbers), at_once):
            group = _Group(stage, volumes, numbers[first : first + at_once], seed)
            for fraction in group.run(budget):
                progress((done + fraction * len(group.numbers)) / len(scene.transmitters))
            done += len(group.numbers)
            yield group.numbers, group.links()


class _Group:
    """Transmitters of one frequency, traced together. Arrays are (volumes, sources), and hold path gains."""

    def __init__(self, stage: Stage, volumes: _Volumes, numbers: list[int], seed: int) -> None:
        self.numbers, self._stage, self._volumes = numbers, stage, volumes
        scene, cells = stage.scene, volumes.cells
        transmitters = [scene.transmitters[number] for number in numbers]
        carriers = [scene.carrier(transmitter) for transmitter in transmitters]
        wavelength_m = carriers[0].wavelength_m
        self._generators = [np.random.default_rng([seed, zlib.crc32(tx.name.encode())]) for tx in transmitters]
        self._world = stage.world.at_frequency(stage.materials, carriers[0].frequency_ghz * 1e9)
        self._receiver = Receiver.of(scene.receivers.antenna, scene.receivers.polarization)
        sources = Sources.of(transmitters, stage.transmitters[numbers], wavelength_m)
        scattering = any(material.scattering for material in stage.materials)
        self._tracer = Tracer(sources, stage.edges, scattering, 2 * np.pi / wavelength_m, len(cells.anchors))

        self._direct = direct_gain(self._world, sources, self._receiver, len(numbers), stage.receivers, wavelength_m).T
        self._direct = self._direct * np.exp(-stage.clutter_per_m * stage.distances_m(numbers), dtype=np.float32)
        self._direct_nearby = cells.from_points @ self._direct
        self._range_m2 = cdist(cells.anchors, stage.transmitters[numbers], "sqeuclidean").astype(np.float32) + 1

        noise_figure_db = scene.receivers.noise_figure_db
        noise_db = np.array([c.noise_floor_dbm(noise_figure_db) - c.measured_power_dbm for c in carriers])
        # Rays are steered as if at the usual power, so that a change of power shifts the map and does nothing else.
        above_usual_db = np.array([c.power_dbm for c in carriers]) - TECHNOLOGY_DEFAULTS[scene.technology].power_dbm
        steering_db = np.round(noise_db + np.minimum(above_usual_db, _USUAL_POWER_RANGE_DB), 6)
        self._negligible = 10 ** (steering_db / 10).astype(np.float32)
        self._usable = 10 ** ((noise_db + USABLE_SNR_DB) / 10)

        self._average, self._record = Average(*self._range_m2.shape), BeamRecord(len(numbers))
        self._multipath = np.float32(_FIRST_GUESS * (wavelength_m / (4 * np.pi)) ** 2) / self._range_m2
        self._relative_error, self._error = np.ones((2, *self._multipath.shape), np.float32)

    def run(self, budget: Budget) -> Iterator[float]:
        """Trace rounds until the budget is met. Yields the fraction done, which never falls."""
        spent, shown = np.zeros(len(self.numbers), np.int64), 0.0
        needed = budget.needed(spent, None)
        while self._range_m2.size and (rays := budget.next_round(spent, needed)).any():
            for traced in self._round(rays):
                # The last round's need is known only when it ends, so leave room for another.
                shown = max(shown, 0.9 * (spent.sum() + traced) / np.maximum(needed, spent + rays).sum())
                yield shown
            spent += rays
            usable = self._direct_nearby + self._multipath > self._usable
            self._error = self._relative_error * self._average.calibration
            if len(self._stage.surfaces.triangles):
                # Without a score there is no spread to measure, which must not pass for an exact answer.
                too_few = spent * CELL_M**2 / (4 * np.pi) < _RAYS_TO_RULE_OUT * self._range_m2
                self._error[(self._multipath == 0) & (too_few | ~usable)] = 1
            needed = budget.needed(spent, np.where(usable, self._error, np.nan))

    def _round(self, rays: NDArray[np.int64]) -> Iterator[int]:
        """Trace these rays and update the estimate. Yields how many are done."""
        size_m3, blur = self._volumes.cells.size_m3.astype(np.float32)[:, None], self._volumes.smoother.blur
        scale = self._direct_nearby + self._multipath + self._negligible
        # Rays thin out with the square of the range. The roulette makes up for half of that, so far links get more.
        thinning_m2 = np.sqrt(self._range_m2) * _USUAL_RANGE_M
        urgency = rays / (4 * np.pi * self._record.roulette_below) / (scale * thinning_m2)
        medium = Medium(
            world=self._world,
            lattice=self._volumes.lattice,
            receiver=self._receiver,
            worth=floats(1 / (scale * size_m3).T),
            urgency=floats(urgency.T),
            clutter_per_m=opaque(mi.Float(self._stage.clutter_per_m)),
        )
        shares, shifts = self._record.shares(), [generator.integers(2**32, size=3) for generator in self._generators]
        past_edges = replace(medium, urgency=floats((urgency * self._record.edge_effort).T))
        launch = Launch.of(rays, shares, np.array(shifts))
        link_sums, beam_sums = yield from self._tracer.trace(medium, past_edges, launch, rays)
        self._record.add(shares * rays[:, None], beam_sums)
        sums = link_sums.transpose(1, 0, 2).astype(np.float32)
        deviation = np.sqrt(sums[..., 3]) * scale
        self._average.add(rays, sums[..., :3] / size_m3[..., None], deviation, scale > 2 * self._negligible)
        self._multipath = blur(self._average.moments[..., 0])
        level = np.maximum(self._direct_nearby + self._multipath, 1e-30)
        scale = level + self._negligible
        self._relative_error = np.sqrt(blur(np.square(self._average.deviation / scale))) * scale / level

    def links(self) -> Links:
        to_points, shape = self._volumes.cells.to_points, (*self._direct.shape, 3)
        roughness = np.where(self._multipath > 0, self._relative_error, 1)
        moments = self._volumes.smoother.denoise(self._average.moments, roughness)
        error = np.minimum(to_points @ self._error, 1)
        # A point in a gap too narrow for any volume has its direct path only.
        error[to_points.sum(axis=1) == 0] = 1
        return Links(self._direct, (to_points @ moments.reshape(-1, 3 * shape[1])).reshape(shape), error)
