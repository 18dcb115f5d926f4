"""The effects between true power and a reading, fading aside. Readings are (runs, scans in a run, transmitters)."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit, ndtri

from rayprint.datasets.draws import PROBABILITIES, draw, normal_quantiles, stream
from rayprint.scenes.measurement import Detection, Noise, People, Reporting

Readings = NDArray[np.float32]

_WAVES = 1024
_EVEN_STEPS = 1.1673039782614187 ** -np.arange(1.0, 5)
"""Powers of the root of x⁵ = x + 1, whose multiples fill four dimensions evenly."""
_POINTS_AT_ONCE = 2048


def random_field(
    offsets_m: NDArray[np.float64], correlation_m: float, names: Sequence[str], seed: int
) -> NDArray[np.float32]:
    """A Gaussian field for each name at points (n, 3), with unit variance and correlation exp(-d / correlation_m).

    It is a sum of plane waves from that correlation's spectrum, so its value at a point depends on no other point.
    """
    # Evenly spread draws match the spectrum far better than independent ones.
    even = (stream(seed, "field").random((4, 1)) + np.outer(_EVEN_STEPS, np.arange(_WAVES))) % 1
    waves = ndtri(even[:3]) / ndtri((1 + even[3]) / 2) / correlation_m
    amplitudes = np.array([stream(seed, "field", name).standard_normal((2, _WAVES), np.float32) for name in names])
    field = np.empty((len(offsets_m), len(names)), np.float32)
    for start in range(0, len(field), _POINTS_AT_ONCE):
        phase = (offsets_m[start : start + _POINTS_AT_ONCE] @ waves).astype(np.float32)
        field[start : start + _POINTS_AT_ONCE] = np.cos(phase) @ amplitudes[:, 0].T + np.sin(phase) @ amplitudes[:, 1].T
    return field / np.float32(np.sqrt(_WAVES))


def temporal_noise(noise: Noise, shape: tuple[int, ...], rate_hz: float, rng: np.random.Generator) -> Readings:
    """A stationary first-order autoregression along each run."""
    values = draw(normal_quantiles(), shape, rng)
    memory = noise.correlation_after(1 / rate_hz) if shape[1] > 1 else 0.0
    if memory:
        values[:, 0] /= np.float32(np.sqrt(1 - memory**2))
    # Doubling the lag at each pass sums the recursion in a few whole-array steps.
    lag = 1
    while lag < shape[1] and memory**lag > 1e-3:
        values[:, lag:] += np.float32(memory**lag) * values[:, :-lag]
        lag *= 2
    values *= np.float32(noise.sigma_db * np.sqrt(1 - memory**2))
    return values


def block_by_people(readings: Readings, people: People, rate_hz: float, rng: np.random.Generator) -> None:
    """People arrive at each link as a Poisson process, and each blocks it for the same time."""
    runs, scans, links = readings.shape
    lasts = max(1, round(people.duration_s * rate_hz))
    slots = (runs, scans + lasts - 1, links)
    arrivals = rng.poisson(-np.log1p(-people.share) / lasts * np.prod(slots))
    run, slot, link = (rng.integers(size, size=(arrivals, 1)) for size in slots)
    scan = slot - np.arange(min(lasts, scans)) - (slot - (scans - 1)).clip(0)
    blocked = ((run * scans + scan) * links + link)[(scan >= 0) & (scan > slot - lasts)]
    readings.reshape(-1)[blocked] -= np.float32(people.loss_db)


def body_shadow(points: NDArray[np.float64], heading_rad: NDArray, transmitters: NDArray[np.float64]) -> Readings:
    """How much of the body's loss each link has: 0 for a transmitter ahead, 1 for one behind. Points are (n, 2)."""
    centre = transmitters.mean(axis=0)
    # Transmitters by points, since NumPy is slow along a short last axis.
    tx_x, tx_y = (transmitters - centre).astype(np.float32).T[..., None]
    east, north = (
        tx_x - (points[:, 0] - centre[0]).astype(np.float32),
        tx_y - (points[:, 1] - centre[1]).astype(np.float32),
    )
    distance = np.sqrt(east * east + north * north + np.float32(1e-6))
    east *= np.cos(heading_rad, dtype=np.float32) / -2
    north *= np.sin(heading_rad, dtype=np.float32) / -2
    east += north
    east /= distance
    east += np.float32(0.5)
    return east.T


def threshold_quantiles(detection: Detection) -> NDArray[np.float32]:
    """The level above the noise floor that a reading needs: logistic, and infinite for one that is dropped."""
    kept = PROBABILITIES[1 - detection.dropped > PROBABILITIES] / (1 - detection.dropped or 1)
    quantiles = np.full(len(PROBABILITIES), np.inf, np.float32)
    quantiles[: len(kept)] = detection.snr_db + detection.softness_db * logit(kept)
    return quantiles


def report(readings: Readings, heard: NDArray[np.bool_], reporting: Reporting) -> None:
    """Round and limit the readings, and set those not heard to NaN."""
    if reporting.step_db:
        readings /= np.float32(reporting.step_db)
        (np.floor if reporting.rounding == "down" else np.rint)(readings, out=readings)
        readings *= np.float32(reporting.step_db)
    readings.clip(*reporting.range_dbm, out=readings)
    np.putmask(readings, ~heard, np.nan)
