from dataclasses import replace

import numpy as np
import pytest
import shapely
from scipy import integrate, stats
from scipy.spatial import distance
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern

from rayprint.datasets.repeats import is_fresh
from rayprint.datasets.scans import Scans
from rayprint.localization.bayes.cells import Cells
from rayprint.localization.bayes.change import changed
from rayprint.localization.bayes.hearing import Heard, Hearing, Profile
from rayprint.localization.bayes.likelihood import Belief, Likelihood
from rayprint.localization.bayes.motion import Motion, Persistence
from rayprint.localization.bayes.process import Kernel, Sites
from rayprint.localization.bayes.surveyed import SurveyedMap
from rayprint.localization.resampling import evenly_drawn
from tests.localization.bayes.flat import SCENE, points, walks


@pytest.mark.parametrize(("count", "tolerance"), [(80, 1e-3), (900, 0.05)])
def test_the_process_equals_scikit_learns_whole_or_in_tiles(count, tolerance):
    survey, rng = points(count), np.random.default_rng(0)
    cells, xy, counts = Cells.of(survey, None, None), survey.position[:, :2], rng.integers(1, 5, (count, 1))
    values = (np.sin(xy[:, :1]) + rng.normal(0, 0.3, (count, 1))).astype(np.float32)
    values[::7] = np.nan
    sites = Sites(xy, np.zeros(count, int), np.full(count, -1), values, counts.astype(np.float32))
    mean, variance = Kernel(np.array([0, 2.0, 0, 0, 0, 0, 0.5, 0.1, 0.4])).predict(sites, cells)

    known = ~np.isnan(values[:, 0])
    kernel = 2.0 * Matern(2.2, nu=1.5) + ConstantKernel(0.5)
    peer = GaussianProcessRegressor(kernel, alpha=0.1 + 0.4 / counts[known, 0], optimizer=None)
    peer_mean, peer_std = peer.fit(xy[known], values[known, 0]).predict(cells.position, return_std=True)
    assert np.quantile(abs(mean[0] - peer_mean), 0.95) < tolerance
    assert np.quantile(abs(variance[0] - peer_std**2), 0.95) < tolerance


def test_the_noise_and_the_devices_gains_are_recovered():
    survey, gains_db = points(1500), np.array([-5, 1, 4])
    device = np.random.default_rng(0).integers(3, size=len(survey)).astype(np.int16)
    survey = replace(survey, device=device, rss=survey.rss + gains_db[device, None].astype(np.float32))
    found = SurveyedMap(survey, Cells.of(survey, SCENE, None), None)
    assert found.device_gains_db == pytest.approx(gains_db, abs=0.4)
    assert found.kernel.variances[-2:].sum() ** 0.5 == pytest.approx(2.5, rel=0.1)


def test_the_evidence_is_the_gaussian_with_the_gain_integrated_out():
    rng = np.random.default_rng(0)
    level, spread, odds = (rng.uniform(*span, (3, 5)).astype("f4") for span in ((-70, -60), (2, 5), (-2, 2)))
    hearing, profile = Hearing.both_ways(odds)[0], Profile(np.zeros_like(level))
    likelihood = Likelihood(level, spread, hearing, profile, np.zeros(5, "f4"), 3.0, 1e4, 1.0)
    rss, belief = np.array([[-63, np.nan, -67]], "f4"), Belief(0, np.float32(9), 0, 0)
    exact = [
        stats.multivariate_normal.logpdf(rss[0, ::2], level[::2, cell], np.diag(spread[::2, cell] ** 2) + 9)
        + stats.bernoulli.logpmf([1, 0, 1], stats.logistic.cdf(odds[:, cell])).sum()
        for cell in range(5)
    ]
    for heard in (Heard.every(rss), Heard.fewest(rss)):
        cells = np.arange(5)[None]
        found = likelihood.weigh(heard, cells, likelihood.evidence(heard, cells, belief))[0]
        assert found - np.log(2 * np.pi) == pytest.approx(exact, abs=0.03)


def test_relative_hearing_is_poisson_with_the_keenness_integrated_out():
    odds = np.random.default_rng(0).uniform(-1, 2, (12, 4)).astype("f4")
    is_heard = np.arange(12) % 3 == 0
    heard = Heard.fewest(np.where(is_heard, -60, np.nan).astype("f4")[None])

    def exact(rates):
        def density(keenness):
            return stats.poisson.pmf(is_heard, keenness * rates).prod() * stats.gamma.pdf(keenness, 3, scale=1 / 3)

        return np.log(integrate.quad(density, 0, 10, epsabs=0)[0])

    found = Hearing.both_ways(odds)[1](heard, np.arange(4)[None])[0]
    assert np.ptp(found - [exact(rates) for rates in stats.logistic.cdf(odds).T]) < 0.1


def test_the_profile_is_a_cosine_whatever_the_gain():
    level, rss = (
        np.random.default_rng(0).uniform(-90, -40, (4, 3)).astype("f4"),
        np.array([[-50, -70, np.nan, -80]], "f4"),
    )
    profile = Profile.of(level, np.full_like(level, 30))
    cosines = 1 - distance.cdist(np.nan_to_num(np.exp(rss / 24)), np.exp(level.T / 24), "cosine")
    for gain_db in (0, 15):
        assert profile(Heard.fewest(rss + gain_db), np.arange(3)[None]) == pytest.approx(30 * cosines, rel=1e-4)


def test_scans_of_one_visit_meet_the_same_changes():
    rss, visit = np.full((600, 50), -60, "f4"), np.arange(600) // 2
    later = changed(rss, visit, 16.0, 0)
    np.testing.assert_array_equal(later[::2], later[1::2])
    assert 0.1 < np.isnan(later).mean() < 0.25 and 1 < np.nanstd(later) < 2


def test_even_draws_match_their_chances():
    chances = np.random.default_rng(0).dirichlet(np.full(50, 0.2), 6).astype(np.float32)
    times = np.bincount(evenly_drawn(chances, 200, 0.9).ravel(), minlength=chances.size).reshape(chances.shape)
    assert abs(times - 200 * chances).max() <= 1


def test_walkers_pass_a_wall_only_at_its_door():
    cells, motion, rng = Cells.of(points(600), SCENE, None), Motion(), np.random.default_rng(0)
    before = motion.start(rng.integers(len(cells), size=(1, 20_000)), rng)
    after = motion.step(before, np.ones((1, 1), np.float32), cells, np.zeros(len(cells), np.float32), rng)
    ends = np.stack([cells.position[w.cell[0]] @ [1, 1j] + w.offset[0] * cells.spacing_m for w in (before, after)], 1)
    wall = shapely.LineString([(5.1, 0), (5.1, 6)])
    crossings = shapely.get_coordinates(shapely.intersection(shapely.linestrings(ends.real, ends.imag), wall))
    assert len(crossings) > 20 and (abs(crossings[:, 1] - 4.4) < 0.4 + 2 * cells.spacing_m).all()
    assert np.median(abs(np.diff(ends))) == pytest.approx(np.median(motion.speeds_m_s), rel=0.1)


def test_motion_and_slow_noise_are_learnt_from_walks():
    clean, noisy = (walks(2000, noise=noise) for noise in ("off", {"sigma_db": 3, "correlation_s": 2}))
    motion = Motion.of(noisy)
    assert motion.interval_s == 0.5 and np.median(motion.speeds_m_s) == pytest.approx(1, abs=0.05)
    residuals = (noisy.rss - clean.rss) / 3 + np.random.default_rng(0).standard_normal(clean.rss.shape)
    found = Persistence.of([(noisy, residuals / 2**0.5)], motion)
    assert found.share * found.memory(np.array(1.0), np.array(1.0)) == pytest.approx(0.5 * np.exp(-0.5), abs=0.05)


def test_novelty_is_what_a_correlated_reading_adds_to_a_mean():
    persistence, lags = Persistence(0.7, 3.0, 30.0), abs(np.subtract.outer(*2 * [np.arange(1000)]))
    covariance = 0.7 * np.exp(-lags * (0.5 / 3 + 1 / 30)) + 0.3 * np.eye(1000)
    assert persistence.novelty(np.array(0.5), np.array(1.0)) == pytest.approx(1000 / covariance.sum(), rel=0.01)


def test_a_cached_scan_is_not_fresh():
    full, sparse = [-50, -60, -70, np.nan], [-50, np.nan, np.nan, np.nan]
    position = [[0, 0], [0, 0], [0, 0], [1, 0], [1, 0], [1, 0], [np.nan, np.nan], [np.nan, np.nan]]
    scans = Scans.of([full] * 4 + [sparse] * 2 + [full] * 2, list("abcd"), position, device=[0, 0, 1, 1, 1, 1, 1, 1])
    assert is_fresh(scans).tolist() == [True, False, True, True, True, True, True, False]
