"""Which cells deserve a close look, for a scan."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from rayprint.localization.bayes.likelihood import Likelihood
from rayprint.localization.resampling import evenly_drawn, normalised

_TEMPERING = 0.4
_CENTRE_DBM = -70
_EXTRA_DB2, _LEAST_GAIN_DB = 4.0, 6.0
_WILD_SPREADS = 4


class Guide:
    """A wide Gaussian stand-in for the likelihood, which scores every cell at once."""

    def __init__(self, likelihood: Likelihood) -> None:
        self._log_prior, self._gain_db2 = likelihood.log_prior, max(likelihood.gain_db, _LEAST_GAIN_DB) ** 2
        self._variance = float(np.mean(likelihood.spread_db[:, ::16] ** 2)) + _EXTRA_DB2
        self._level_db = likelihood.level_dbm - _CENTRE_DBM
        self._precision = _TEMPERING * likelihood.weight / self._variance
        self._if_heard = _TEMPERING * likelihood.hearing.if_heard - self._precision / 2 * self._level_db**2
        self._base = likelihood.log_prior + _TEMPERING * likelihood.hearing.if_silent

    def propose(self, rss: NDArray[np.float32], count: int) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
        """(scans, count) cells, and the log weights with which they stand for the prior."""
        above_db = rss - _CENTRE_DBM
        chances = self._chances(above_db)
        # A wild reading leads a Gaussian astray, so such a scan also gets the cells that its other readings suggest.
        residual_db = np.ma.masked_invalid(above_db - self._level_db[:, chances.argmax(axis=1)].T)
        is_wild = ((residual_db - residual_db.mean(axis=1)[:, None]) ** 2 > _WILD_SPREADS**2 * self._variance).filled(0)
        if len(rows := np.flatnonzero(is_wild.any(axis=1))):
            chances[rows] = (chances[rows] + self._chances(np.where(is_wild, np.nan, above_db)[rows])) / 2
        chosen = evenly_drawn(chances, count)
        cells = chosen % chances.shape[1]
        return cells, self._log_prior[cells] - np.log(count * chances.take(chosen))

    def _chances(self, above_db: NDArray[np.floating]) -> NDArray[np.float32]:
        """(scans, cells). Sparse products add up each scan by itself, so that none depends on the others asked for."""
        is_heard = ~np.isnan(above_db)
        heard, above_db = sparse.csr_array(is_heard, dtype=np.float32), np.where(is_heard, above_db, 0)
        links = is_heard.sum(axis=1, keepdims=True, dtype=np.float32)
        score = heard @ self._level_db
        score -= above_db.sum(axis=1, keepdims=True)
        score *= score
        score *= self._precision / (2 * (links + self._variance / self._gain_db2))
        score += sparse.csr_array(above_db * self._precision) @ self._level_db
        score += heard @ self._if_heard
        score += self._base
        return normalised(score)
