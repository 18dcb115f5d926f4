"""Where a scan was taken, from that scan alone."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayprint.localization.bayes.guide import Guide
from rayprint.localization.bayes.hearing import Heard
from rayprint.localization.bayes.likelihood import Likelihood
from rayprint.localization.resampling import evenly_drawn, normalised

DRAWS = 256
_SCANS_AT_ONCE = 32


class Draws(NamedTuple):
    """Equally likely places of some scans."""

    rows: NDArray[np.intp]
    cell: NDArray[np.intp]
    """(rows, DRAWS)"""
    offset: NDArray[np.complex64]
    """From the cell's centre, in cells."""


def alone(likelihood: Likelihood, guide: Guide, rss: NDArray[np.float32], rows: NDArray[np.intp]) -> Iterator[Draws]:
    """From each of these scans by itself."""
    for block, heard in blocks(rss, rows):
        cell, log_weights = guide.propose(rss[block], DRAWS)
        log_weights += likelihood.weigh(heard, cell, likelihood.evidence(heard, cell, likelihood.first_belief(DRAWS)))
        yield weighted_draws(block, cell, log_weights)


def weighted_draws(rows: NDArray[np.intp], cell: NDArray[np.intp], log_weights: NDArray[np.float32]) -> Draws:
    return Draws(rows, cell.take(evenly_drawn(normalised(log_weights), DRAWS)), np.zeros((1, 1), np.complex64))


def blocks(rss: NDArray[np.float32], rows: NDArray[np.intp]) -> Iterator[tuple[NDArray[np.intp], Heard]]:
    """The rows in groups that hear about as many transmitters each."""
    rows = rows[np.argsort(np.isnan(rss[rows]).sum(axis=1), kind="stable")]
    for start in range(0, len(rows), _SCANS_AT_ONCE):
        block = rows[start : start + _SCANS_AT_ONCE]
        yield block, Heard.fewest(rss[block])
