"""Holding scans out, for a test or for validation, so that no scan has its repeats on the other side."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rayprint.datasets.draws import stream
from rayprint.datasets.grouping import group_numbers
from rayprint.datasets.scans import Scans
from rayprint.datasets.splits import part, stratified_order
from rayprint.scenes.sampling import DEFAULT_SHARES, SPLIT_NAMES, Shares

_TURN_SCANS = 200
_STRETCH_SCANS = 20


def point_numbers(*parts: Scans) -> NDArray[np.intp]:
    """Number the scans' distinct places, to the centimetre, in the order in which they first appear."""
    places = np.vstack([np.column_stack([s.position[:, :2].round(2), s.floor, s.building]) for s in parts])
    return group_numbers(list(places.T))


def split_scans(scans: Scans, shares: Shares = DEFAULT_SHARES, *, seed: int = 0) -> dict[str, Scans]:
    """Split measured scans by position, and along walks by long stretches. Empty splits are left out."""
    spans, first_visit = [shares.span(name) for name in SPLIT_NAMES], _first_visits(scans)
    places, split = np.unique(first_visit), np.zeros(len(scans), np.intp)
    still, walking = places[scans.trajectory[places] < 0], places[scans.trajectory[places] >= 0]

    # Sorted, so that the order of a survey's rows does not decide its test.
    still = still[np.lexsort((scans.building[still], scans.floor[still], *scans.position[still, 1::-1].round(2).T))]
    storeys = scans.building[still].astype(np.int64) * 2**16 + scans.floor[still]
    still = still[stratified_order(storeys, stream(seed, "split"))]
    for number, span in enumerate(spans):
        split[still[part(len(still), span)]] = number

    turns = max(1, round(len(walking) / _TURN_SCANS))
    phase = (np.arange(len(walking)) + 0.5) * turns / max(len(walking), 1) % 1
    split[walking] = np.searchsorted([high for _, high in spans[:-1]], phase, side="right")

    split = split[first_visit]
    stretch = np.cumsum((np.diff(split, prepend=-1) != 0) | (np.diff(scans.trajectory, prepend=-2) != 0)) - 1
    cut = replace(scans, trajectory=np.where(scans.trajectory < 0, -1, stretch).astype(np.int32))
    return {name: cut[split == number] for number, name in enumerate(SPLIT_NAMES) if (split == number).any()}


def set_aside(scans: Scans) -> NDArray[np.bool_]:
    """The tenth to validate on: positions, and short stretches of walks. Any two scans leave one on each side."""
    group = _first_visits(scans)
    group = np.where(scans.trajectory[group] < 0, group, -1 - group // min(_STRETCH_SCANS, len(scans) // 10 + 1))
    if len(groups := np.unique(group)) < 2:
        group = groups = np.arange(len(scans))
    return np.isin(group, np.random.default_rng(0).choice(groups, max(1, round(0.1 * len(groups))), replace=False))


def with_validation(train: Scans, validation: Scans | None) -> tuple[Scans, Scans]:
    """Without validation scans, some of `train`: the same for every method and seed."""
    if validation is not None:
        return train, validation
    aside = set_aside(train)
    return train[~aside], train[aside]


def _first_visits(scans: Scans) -> NDArray[np.intp]:
    """For each scan the row of the first at its place, with which it stays. One without a position stands alone."""
    points = point_numbers(scans)
    return np.where(scans.has_position, np.unique(points, return_index=True)[1][points], np.arange(len(scans)))
