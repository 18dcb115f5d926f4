"""Sharing things out among splits so that none leaks into another."""

import numpy as np
from numpy.typing import NDArray

from rayprint.errors import RayprintError
from rayprint.scenes.sampling import DEFAULT_SHARES

Span = tuple[float, float]
WHOLE: Span = (0.0, 1.0)


def part(count: int, span: Span) -> slice:
    """A split's part of `count` things."""
    return slice(round(count * span[0]), round(count * span[1]))


def apportion(count: int, weights: NDArray) -> NDArray[np.int64]:
    """Whole numbers in proportion to the weights that add up to `count`."""
    return np.diff(np.round(count * np.cumsum(weights) / np.sum(weights)), prepend=0).astype(np.int64)


def stratified_order(groups: NDArray[np.integer], rng: np.random.Generator) -> NDArray[np.intp]:
    """A random order in which every stretch holds each group in its due proportion."""
    order = np.lexsort((rng.random(len(groups)), groups))
    _, first, group, sizes = np.unique(groups[order], return_index=True, return_inverse=True, return_counts=True)
    rank = np.arange(len(groups)) - first[group]
    return order[np.argsort((rank + rng.random(len(sizes))[group]) / sizes[group], kind="stable")]


def device_pools(count: int, splits: list[str]) -> dict[str, NDArray[np.intp]]:
    """Devices of its own for each split."""
    if count < len(splits):
        raise RayprintError(
            f"To split by devices, {len(splits)} splits need at least {len(splits)} devices, and the measurement "
            f"model has {count}. Raise measurement.devices.count."
        )
    sizes = 1 + apportion(count - len(splits), np.array([getattr(DEFAULT_SHARES, split) for split in splits]))
    return dict(zip(splits, np.split(np.arange(count), np.cumsum(sizes)[:-1]), strict=True))
