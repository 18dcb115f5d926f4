"""How real scans scatter round a map, fitted on scans that the map has not seen."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from rayprint.localization.bayes.hearing import Hearing, Profile
from rayprint.localization.bayes.likelihood import Likelihood
from rayprint.localization.bayes.surveyed import DEVICE_SPREAD_DB, Fields

_FREEDOMS = np.array([4.0, 6.0, 10.0, 20.0])
_LEAST_GAIN_DB, _LEAST_SPREAD_DB = 1.0, 0.3
_NEWTON_STEPS = 8

Patterns = tuple[Hearing, Hearing, Profile]


@dataclass(frozen=True, eq=False)
class Scatter:
    """Turns a map into a likelihood. The defaults take the map at its word."""

    centre_dbm: float
    noise_db2: float
    """The variance of a reading where the map is exact."""
    gain_db: float = DEVICE_SPREAD_DB
    freedom: float = 6.0
    hearing: tuple[float, ...] = (0, 1, 0, 0, 0)
    """The log odds of being heard, as coefficients of `_hearing_terms`."""
    spread: tuple[float, ...] = (0, 1, 0, 0)
    """The log of a reading's variance, as coefficients of `_spread_terms`."""
    weights: tuple[float, ...] = (0.8, 0.2, 0.4, 0.1)
    """Of the levels, and of each of the `patterns`."""

    def fitted(self, rss: NDArray[np.float32], expected: Fields, worth: float) -> Self:
        """From readings less their device's gain, and the map's values for them, all (transmitters, scans).

        `worth` is how many independent scans each one counts as.
        """
        heard = ~np.isnan(rss)
        terms = np.stack(self._hearing_terms(expected), axis=-1).reshape(heard.size, -1)
        hearing = logistic_fit(terms, heard.ravel(), Scatter.hearing, worth)

        residual_db = np.where(heard, rss - expected.level_dbm, 0)
        links, sums_db = heard.sum(axis=0), residual_db.sum(axis=0)
        # Pairs of links in one scan share nothing but its gain.
        shared_db2 = (sums_db**2 - (residual_db**2).sum(axis=0))[links > 1] / (links * (links - 1))[links > 1]
        gain_db2 = max((worth * shared_db2.clip(max=400).sum() + 8) / (worth * len(shared_db2) + 2), _LEAST_GAIN_DB**2)
        common = gain_db2 / (links * gain_db2 + self.noise_db2)
        own_db2 = ((residual_db - common * sums_db) ** 2 / (1 - common))[heard]

        terms = np.stack(self._spread_terms(Fields(*(field[heard] for field in expected))), axis=-1)
        fits = [_spread_fit(terms, own_db2, freedom, worth) for freedom in _FREEDOMS]
        best = int(np.argmax([score for score, _ in fits]))
        return replace(
            self, gain_db=float(gain_db2) ** 0.5, freedom=float(_FREEDOMS[best]), hearing=hearing, spread=fits[best][1]
        )

    def spread_db(self, fields: Fields) -> NDArray[np.float32]:
        return np.exp(combined(self.spread, self._spread_terms(fields)) / 2).clip(_LEAST_SPREAD_DB)

    def patterns(self, fields: Fields) -> Patterns:
        log_odds = combined(self.hearing, self._hearing_terms(fields)).clip(-9, 5)
        return *Hearing.both_ways(log_odds), Profile.of(fields.level_dbm, log_odds)

    def likelihood(
        self, fields: Fields, log_prior: NDArray[np.float32], patterns: Patterns | None = None
    ) -> Likelihood:
        plain, relative, profile = patterns or self.patterns(fields)
        hearing = Hearing(
            combined(self.weights[1:3], [plain.if_silent, relative.if_silent]),
            combined(self.weights[1:3], [plain.if_heard, relative.if_heard]),
        )
        links = fields.level_dbm, self.spread_db(fields), hearing, Profile(self.weights[3] * profile.shape)
        return Likelihood(*links, log_prior, self.gain_db, self.freedom, self.weights[0])

    def _loudness(self, fields: Fields) -> NDArray[np.float32]:
        return ((fields.level_dbm - self.centre_dbm) / 15).clip(-2, 2)

    def _hearing_terms(self, fields: Fields) -> list[NDArray[np.float32]]:
        share, loudness = fields.share, self._loudness(fields)
        return [np.ones_like(share), np.log((share + 0.02) / (1.02 - share)), share - 0.5, loudness, loudness * share]

    def _spread_terms(self, fields: Fields) -> list[NDArray[np.float32]]:
        loudness = self._loudness(fields)
        return [np.ones_like(loudness), np.log(fields.doubt_db2 + self.noise_db2), loudness, loudness**2]


def combined(coefficients: tuple[float, ...], terms: list[NDArray[np.float32]]) -> NDArray[np.float32]:
    total = np.zeros_like(terms[0])
    for coefficient, term in zip(coefficients, terms, strict=True):
        total += coefficient * term
    return total


def logistic_fit(
    terms: NDArray[np.float32], outcome: NDArray[np.bool_], guess: tuple[float, ...], worth: float
) -> tuple[float, ...]:
    """Logistic regression whose coefficients are drawn towards a guess, by Newton's steps of limited length."""
    coefficients = np.array(guess, np.float32)
    for _ in range(_NEWTON_STEPS):
        chance = 1 / (1 + np.exp(-(terms @ coefficients).clip(-30, 30)))
        slope = worth * (outcome - chance) @ terms - (coefficients - guess)
        curvature = worth * (terms.T * (chance * (1 - chance))) @ terms + np.eye(len(guess))
        step = np.linalg.solve(curvature, slope)
        coefficients += step / max(1, abs(step).max())
    return tuple(coefficients.tolist())


def _spread_fit(
    terms: NDArray[np.float32], squares_db2: NDArray[np.float32], freedom: float, worth: float
) -> tuple[float, tuple[float, ...]]:
    """The log likelihood and the coefficients of a t distribution's log squared scale, by Fisher's scoring."""
    coefficients, prior = np.array(Scatter.spread, float), np.diag([1.0, 10, 25, 50])
    curvature = worth * freedom / (2 * freedom + 6) * terms.T @ terms + prior
    for _ in range(_NEWTON_STEPS):
        ratio = squares_db2 * np.exp(-terms @ coefficients)
        slope = worth / 2 * ((freedom + 1) * ratio / (freedom + ratio) - 1) @ terms
        step = np.linalg.solve(curvature, slope - prior @ (coefficients - Scatter.spread))
        coefficients += step / max(1, abs(step).max())
    score = stats.t.logpdf(np.sqrt(squares_db2), freedom, scale=np.exp(terms @ coefficients / 2)).sum()
    return float(score), tuple(coefficients.tolist())
