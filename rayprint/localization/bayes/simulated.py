"""A traced map as the prior, brought to the level of real scans, which need no positions."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit

from rayprint.datasets.scans import Scans
from rayprint.datasets.site import Site
from rayprint.localization.bayes.cells import Cells
from rayprint.localization.bayes.guide import Guide
from rayprint.localization.bayes.likelihood import Likelihood
from rayprint.localization.bayes.posterior import DRAWS, alone
from rayprint.localization.bayes.scatter import Scatter, combined, logistic_fit
from rayprint.localization.bayes.surveyed import Fields
from rayprint.localization.preprocessing import at_most

_SILENT_DBM = -200
_KNEE_DB, _BLUR_M = 5.0, 0.8
_DOUBT_DB2, _NOISE_DB2, _UNKNOWN_GAIN_DB = 16.0, 16.0, 10.0
_HEARING = (-1.0, 2.0, -0.3, -2.0)
_LEVEL_SPREADS_DB = (10.0, 1.5, 1.5, 1.5)
_OFFSET_SPREAD_DB = 1.0
"""Less than transmitters differ by, since the scans' errors go together, and a free offset shifts their positions."""
_UNTESTED_WEIGHTS = (0.5, 0.05, 0.0, 0.0)
"""Without a single scan, the transmitters' power and the receiver's limit are guesses."""
_MOST_SCANS, _ROUNDS = 800, 6


class Prior(NamedTuple):
    fields: Fields
    scatter: Scatter

    def likelihood(self) -> Likelihood:
        """With every cell as likely as any other."""
        cells = self.fields.share.shape[1]
        return self.scatter.likelihood(self.fields, np.full(cells, -np.log(cells), np.float32))


def simulated_prior(site: Site, cells: Cells, labelled: Scans, unlabelled: Scans, fit_decay: bool) -> Prior:
    """Fit a few numbers that the whole site shares. Scans without positions also give each transmitter an offset.

    Their positions are drawn from the posterior, the numbers are fitted to those, and so on in turn.
    """
    labelled, unlabelled = (scans[at_most(_MOST_SCANS, len(scans))] for scans in (labelled, unlabelled))
    rss = np.vstack([labelled.rss, unlabelled.rss])
    traced = _Traced(site, cells, labelled, rss)
    fields = traced.as_it_is()
    scatter = Scatter(
        float(np.median(fields.level_dbm[fields.share >= np.median(fields.share)])), _NOISE_DB2, _UNKNOWN_GAIN_DB
    )
    if np.isnan(rss).all():
        return Prior(fields, replace(scatter, weights=_UNTESTED_WEIGHTS))

    cell = np.concatenate([cells.nearest(labelled), np.zeros(len(unlabelled), np.intp)])
    worth = (len(np.unique(cell[: len(labelled)])) + len(unlabelled) / 2) / len(rss)
    rng, unknown = np.random.default_rng(0), np.arange(len(labelled), len(rss))
    for _ in range(_ROUNDS if len(unlabelled) else 1):
        likelihood = Prior(fields, scatter).likelihood()
        for draws in alone(likelihood, Guide(likelihood), rss, unknown):
            cell[draws.rows] = draws.cell[np.arange(len(draws.rows)), rng.integers(DRAWS, size=len(draws.rows))]
        fields = traced.fitted(rss.T, cell, worth, with_offsets=len(unlabelled) > 0, with_decay=fit_decay)
        scatter = scatter.fitted(rss.T, fields.at(cell), worth)
    # Without positions the weights cannot be fitted. Where they can, they fall with the links that a scan hears.
    weight = min(1.0, 2 / math.sqrt(np.count_nonzero(~np.isnan(rss)) / len(rss)))
    return Prior(fields, replace(scatter, weights=(weight, weight / 2, 0.0, 0.0)))


class _Traced:
    """The traced powers in every cell. Link arrays are (transmitters, cells)."""

    def __init__(self, site: Site, cells: Cells, labelled: Scans, rss: NDArray[np.float32]) -> None:
        scene, points = site.scene, cells.on_map(site)
        columns = Scans.of(np.empty((0, 0)), scene.transmitter_names).columns_of(labelled.transmitters)
        self._is_traced = np.array(columns)[:, None] >= 0
        power_dbm = site.interpolator.neighbours(points).blend(site.radio_map.power_dbm.clip(_SILENT_DBM))
        power_dbm = np.nan_to_num(power_dbm.T[columns], nan=_SILENT_DBM)
        # Real furniture and people soften the edges of traced shadows.
        diffusion = cells.diffusion()
        for _ in range(round(1.5 * (_BLUR_M / cells.spacing_m) ** 2)):
            power_dbm = power_dbm @ diffusion
        sources = np.array([transmitter.position for transmitter in scene.transmitters])[columns]
        distance_m = np.linalg.norm(sources[:, None] - points, axis=2).clip(1).astype(np.float32)

        if np.isnan(rss).all():
            snr_db = scene.measurement.resolved(scene.technology).detection.snr_db
            weakest_dbm = float(site.radio_map.noise_floor_dbm.min()) + max(snr_db, -10)
        else:
            # The weakest readings mark the receiver's limit only if many others are missed.
            weakest_dbm = float(np.nanquantile(rss, 0.01) - np.interp(np.isnan(rss).mean(), [0, 0.25], [20, 0]))
            strongest_dbm = np.nanmedian(np.fmax.reduce(rss, axis=1))
            power_dbm += strongest_dbm - np.median(power_dbm.max(axis=0, where=self._is_traced, initial=_SILENT_DBM))
        above_db = np.where(self._is_traced, power_dbm - weakest_dbm, 0)
        # However weak a link is on average, the readings that get through are above the receiver's limit.
        heard_above_db = _KNEE_DB * np.logaddexp(0, above_db / _KNEE_DB)
        self._level_dbm, self._weakest_dbm = (weakest_dbm + heard_above_db).astype(np.float32, order="C"), weakest_dbm
        self._under = np.log1p((heard_above_db - above_db) / _KNEE_DB)
        self._remoteness = self._is_traced * np.log(distance_m / 10)

    def as_it_is(self) -> Fields:
        return self._fields(self._level_dbm, _HEARING)

    def fitted(
        self, rss: NDArray[np.float32], cell: NDArray[np.intp], worth: float, *, with_offsets: bool, with_decay: bool
    ) -> Fields:
        """To readings (transmitters, scans) taken in these cells."""
        transmitter, scan = np.nonzero(~np.isnan(rss))
        links = transmitter, cell[scan]
        terms = [
            np.ones_like(self._under),
            (self._level_dbm - self._weakest_dbm - 20) / 10,
            self._under,
            self._remoteness,
        ]
        terms = terms if with_decay else terms[:1]
        offsets = sparse.csr_array(
            (np.full(len(scan), float(with_offsets)), (np.arange(len(scan)), transmitter)), (len(scan), len(rss))
        )
        design = sparse.hstack([sparse.csr_array(np.column_stack([term[links] for term in terms])), offsets])
        spreads_db = np.array([*_LEVEL_SPREADS_DB[: len(terms)], *[_OFFSET_SPREAD_DB] * len(rss)])
        precision = (design.T @ design).toarray() + np.diag((_DOUBT_DB2 + _NOISE_DB2) / worth / spreads_db**2)
        found = np.linalg.solve(precision, design.T @ (rss[transmitter, scan] - self._level_dbm[links]))
        level_dbm = self._level_dbm + combined(tuple(found[: len(terms)].tolist()), terms)
        level_dbm += found[len(terms) :, None]

        seen = np.column_stack([term[:, cell].ravel() for term in self._hearing_terms(level_dbm)])
        return self._fields(level_dbm, logistic_fit(seen, ~np.isnan(rss).ravel(), _HEARING, worth))

    def _hearing_terms(self, level_dbm: NDArray[np.float32]) -> list[NDArray[np.float32]]:
        above = ((level_dbm - self._weakest_dbm) / 10).clip(-1, 4)
        return [np.ones_like(above), above, above**2, self._under]

    def _fields(self, level_dbm: NDArray[np.float32], hearing: tuple[float, ...]) -> Fields:
        share = expit(combined(hearing, self._hearing_terms(level_dbm)))
        return Fields(share, level_dbm, np.full_like(share, _DOUBT_DB2))
