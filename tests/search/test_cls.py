"""CLs limits against closed forms and against pyhf's own calculator."""

import numpy as np
import pyhf
import pytest
from scipy.optimize import brentq
from scipy.special import kl_div, ndtr
from scipy.stats import poisson

from kitchensink.search.limits.cls import build_gaussian_curves, compute_cls_curves
from kitchensink.search.limits.response import Response
from kitchensink.search.limits.workspace import LinearModel
from kitchensink.stats.spectra.template import integrate_template

EDGES = np.linspace(2600, 4400, 26)


def integrate_peak(position=0.0):
    offsets = (EDGES - 3500) / 140 - position
    return integrate_template(offsets[:-1], offsets[1:])


def compute_counting_limit(count, background):
    model = LinearModel(np.ones(1), np.array([background]), np.ones(1), None)
    curves = compute_cls_curves(model, np.array([count]))
    return curves.find_excluded_counts().item(), curves.calculator


def build_model(background_count, degree, **fields):
    background = -np.diff(EDGES**-5)
    background *= background_count / background.sum()
    return LinearModel((EDGES[1:] + EDGES[:-1]) / 2, background, integrate_peak(), degree, **fields)


@pytest.mark.parametrize(("count", "background"), [(0, 0.01), (0, 3.0), (3, 3.0), (7, 3.0)])
def test_a_small_count_gives_the_exact_poisson_limit(count, background):
    def compute_cls(signal):
        return poisson.cdf(count, signal + background) / poisson.cdf(count, background)

    expected = brentq(lambda signal: compute_cls(signal) - 0.05, 0, 50)
    assert compute_counting_limit(count, background) == (pytest.approx(expected, rel=0.01), "toys")


@pytest.mark.parametrize("count", [100, 125])
def test_a_large_count_gives_the_asymptotic_formula(count):
    def compute_cls(signal):
        root, separation = np.sqrt(2 * kl_div([count, 100], signal + 100))
        return ndtr(-root) / ndtr(separation - root)

    expected = brentq(lambda signal: compute_cls(signal) - 0.05, count - 99, 100)
    assert compute_counting_limit(count, 100.0) == (pytest.approx(expected, 1e-3), "asymptotic")


@pytest.mark.parametrize(("background_count", "degree", "signal"), [(400, 1, 0), (1e6, 4, 5000)])
def test_the_workspace_has_the_cls_level_at_the_excluded_count(background_count, degree, signal):
    shifted = [1.05**sign * integrate_peak(0.3 * sign) for sign in (1, -1)]
    fields = {
        "variations": {"scale": shifted},
        "peaks": [0.1 * background_count * integrate_peak(4)],
    }
    model = build_model(background_count, degree, spurious_count=0.005 * background_count, **fields)
    counts = np.random.default_rng(0).poisson(
        model.background + model.peaks[0] + signal * model.signal
    )
    (excluded,) = compute_cls_curves(model, counts).find_excluded_counts()
    workspace = pyhf.Workspace(model.build_workspace(counts, excluded))
    pdf = workspace.model()
    assert pyhf.infer.hypotest(1.0, workspace.data(pdf), pdf) == pytest.approx(0.05, abs=5e-4)
    assert sum(workspace["channels"][0]["samples"][0]["data"]) == pytest.approx(excluded, 0.01)


def test_the_expected_band_of_a_large_spectrum_is_gaussian():
    model = build_model(1e6, 3)
    band = compute_cls_curves(model, None).find_excluded_counts() / model.estimate_error()
    np.testing.assert_allclose(band, [1.052, 1.412, 1.960, 2.727, 3.656], rtol=0.01)


def build_response(efficiencies):
    injections = np.geomspace(500, 5000, len(efficiencies))
    return Response(injections, injections * efficiencies, 1.0, 0.0, np.inf)


def test_a_constant_efficiency_divides_the_excluded_count():
    (limit,) = build_response(np.full(40, 0.9)).compute_limits(
        build_gaussian_curves(1000, np.zeros(1))
    )
    assert limit == pytest.approx(1960 / 0.9, rel=0.01)


def test_the_spread_of_the_efficiency_raises_the_limit():
    curves = build_gaussian_curves(300, np.zeros(1))
    efficiencies = 1 / (1 + np.exp(np.random.default_rng(0).normal(0, 1.2, 400)))
    response = build_response(efficiencies)
    exact = brentq(lambda mean: (2 * ndtr(-mean * efficiencies / 300)).mean() - 0.05, 1, 1e5)
    assert response.compute_limits(curves)[0] == pytest.approx(exact, rel=0.1)
    assert exact > 1.5 * 1.96 * 300 / efficiencies.mean()
    assert response.compute_limits(curves, 0.3)[0] > 1.05 * response.compute_limits(curves)[0]
