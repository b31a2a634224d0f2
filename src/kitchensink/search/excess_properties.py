"""What the signal of an excess looks like, once the background is subtracted from its events."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import softmax

from kitchensink._utils.seeds import create_rng
from kitchensink.events.table import EventTable
from kitchensink.features.names import JETS, MASSES, RATIOS, compute_ratio
from kitchensink.search.hypotheses import Hypothesis
from kitchensink.search.jet_mass_fit import fit_jet_masses
from kitchensink.search.reporting import CLASS_PROBABILITY, JET_MASS
from kitchensink.search.results import create_property_table
from kitchensink.search.taggers.inputs import has_inputs
from kitchensink.search.taggers.network import load_network, read_jets, tag_events
from kitchensink.stats.poisson import FloatArray
from kitchensink.stats.spectra.template import integrate_template

JET_MASS_NAMES = ["mj1", "mj2"]
_MIN_SIGNIFICANCE = 3.0  # of the sum of the weights; a smaller excess has no measurable property
# The classes that name particles, with their masses in GeV.
_CLASS_MASSES = {"W or Z": [80.4, 91.2], "top": [172.5]}
_MAX_MASS_PULL = 2.0  # up to which a fitted mass agrees with a particle's
_SHOWN_RATIOS = [f"tau{order}_j{jet}" for order in (21, 32) for jet in JETS]


def compute_signal_weights(
    mass: FloatArray, bins: pd.DataFrame, hypothesis: Hypothesis
) -> FloatArray:
    """Return the sWeight (arXiv:physics/0402083) of each `mass` in the fitted spectrum `bins`.

    Their sum over any subset of the events estimates its signal, if the subset's share of the
    background is linear in the mass.
    """
    offsets = (bins[["low", "high"]].to_numpy().T - hypothesis.center) / hypothesis.resolution
    signal = integrate_template(*offsets)
    expected = bins.expected.to_numpy().clip(min=1e-9)  # a pure selection has no background
    background = expected / expected.sum()
    shapes = np.array([signal / signal.sum(), background, background * offsets.mean(axis=0)])
    variance = (bins.expected + bins.fitted_signal.clip(lower=0)).to_numpy().clip(min=1e-9)
    weights = np.linalg.pinv(shapes / variance @ shapes.T)[0] @ shapes / variance
    return weights[(np.searchsorted(bins.low, mass, "right") - 1).clip(min=0)]


def read_jet_masses(events: EventTable) -> FloatArray:
    """Return [event, jet], which is NaN unless the jet masses are features."""
    if not set(MASSES) <= set(events.features.names):
        return np.full((len(events), len(JETS)), np.nan)
    return events.read_features(MASSES).cumsum(axis=1, dtype=float)


def _predict_scores(events: EventTable) -> FloatArray:
    """Return the taggers' log odds against QCD as [event, jet, class]."""
    scores = read_jets(tag_events(events))[1]
    return scores.reshape(len(events), len(JETS), scores.shape[1]).astype(float)


def _average_probabilities(
    scores: FloatArray, weights: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the weighted mean probability [jet, class], and its error."""
    probabilities, fractions = softmax(scores, axis=2), (weights / weights.sum())[:, None, None]
    mean = (fractions * probabilities).sum(axis=0)
    return mean.clip(0, 1), np.linalg.norm(fractions * (probabilities - mean), axis=0)


def compute_mass_penalties(
    masses: FloatArray, errors: FloatArray, classes: Sequence[str]
) -> FloatArray:
    """Return the log likelihood [jet, class] that a named particle loses by the fitted `masses`."""
    penalties = np.zeros((len(masses), len(classes)))
    for index, name in enumerate(classes):
        if name in _CLASS_MASSES:
            pulls = abs(np.subtract.outer(masses, _CLASS_MASSES[name])).min(axis=1) / errors
            penalties[:, index] = (pulls**2 - _MAX_MASS_PULL**2).clip(min=0) / 2
    return penalties


def _is_significant(weights: FloatArray) -> bool:
    return bool(weights.sum() > _MIN_SIGNIFICANCE * np.linalg.norm(weights))


def build_property_table(events: EventTable, weights: FloatArray) -> pd.DataFrame:
    """Tabulate each jet's fitted mass and class probabilities. `events` are in source order."""
    rows, names = list[tuple](), events.features.names
    if not (_is_significant(weights) and set(MASSES) <= set(names)):
        return create_property_table(rows)
    rng = create_rng(0, "jet mass bootstrap")
    masses, errors = fit_jet_masses(read_jet_masses(events), weights, rng)
    rows += [(JET_MASS, jet, "", masses[i], errors[i]) for i, jet in enumerate(JETS)]
    if has_inputs(names):
        penalties = compute_mass_penalties(masses, errors, load_network().classes.tolist())
        means, errors = _average_probabilities(_predict_scores(events) - penalties, weights)
        rows += [
            (CLASS_PROBABILITY, jet, load_network().classes[k], means[i, k], errors[i, k])
            for i, jet in enumerate(JETS)
            for k in np.argsort(-means[i], kind="stable")
        ]
    return create_property_table(rows)


def read_standard_quantities(events: EventTable, properties: pd.DataFrame) -> dict[str, FloatArray]:
    """Return the available ones of the jet masses, tau21, tau32 and each jet's likeliest score."""
    names, quantities = events.features.names, dict[str, FloatArray]()

    def read_columns(columns: Sequence[str]) -> FloatArray:
        return events.read_features(columns).T.astype(float)

    if set(MASSES) <= set(names):
        quantities |= dict(zip(JET_MASS_NAMES, read_jet_masses(events).T, strict=True))
    for name in _SHOWN_RATIOS:
        if name in names:
            quantities[name] = read_columns([name])[0]
        elif set(RATIOS[name]) <= set(names):
            quantities[name] = compute_ratio(*read_columns(RATIOS[name]))
    likeliest = properties[properties.quantity == CLASS_PROBABILITY].drop_duplicates("jet")
    if len(likeliest):
        scores, classes = _predict_scores(events), load_network().classes.tolist()
        for index, (jet, name) in enumerate(zip(likeliest.jet, likeliest.jet_class, strict=True)):
            quantities[f"score_j{jet}: {name}"] = scores[:, index, classes.index(name)]
    return quantities
