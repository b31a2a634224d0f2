"""The shipped top tagger on jets of another simulation: `python -m validation.top_tagging FILE`.

FILE is toptagging_mini.npz of heidelberg-hepml/lorentz-gatr, a part of the reference data set of
Kasieczka, Plehn, Thompson and Russel (CC BY 4.0). The shipped weights are never trained or tuned on
it. The reference is their architecture, trained on these jets and scored by cross-validation.
"""

import sys
from pathlib import Path

import numpy as np

from kitchensink.events import objects
from kitchensink.events.dijets import compute_invariant_mass
from kitchensink.events.particles import ParticleLists
from kitchensink.features.substructure import compute_jet_features
from kitchensink.search.taggers.inputs import EFP_DEGREE
from kitchensink.search.taggers.network import load_network, transform_inputs
from kitchensink.search.taggers.training import train_network

FOLD_COUNT, BOOTSTRAP_COUNT = 4, 200
MASS_WINDOWS = {"all masses": (0, np.inf), "150 to 200 GeV": (150, 200)}


def read_jets(path: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the taggers' inputs [jet, input], the jet masses and the labels."""
    with np.load(path) as arrays:
        momenta, labels = (
            np.concatenate([arrays[f"{name}_{split}"] for split in ("train", "val", "test")])
            for name in ("kinematics", "labels")
        )
    p4 = np.roll(momenta, -1, axis=2).astype(np.float64)  # the file has the energy first
    is_present = objects.compute_pt(p4) > 0
    functions = objects.compute_pt, objects.compute_eta, objects.compute_phi
    values = np.column_stack([function(p4[is_present]) for function in functions])
    jets = ParticleLists.from_counts(values, is_present.sum(axis=1))
    inputs = np.hstack(compute_jet_features(jets, EFP_DEGREE, 1.0))
    return inputs, compute_invariant_mass(p4.sum(axis=1)), labels == 1


def pair_jets(inputs: np.ndarray) -> np.ndarray:
    """Make a table [event, input] of consecutive jets, without the last one of an odd count."""
    return inputs[: len(inputs) // 2 * 2].reshape(-1, 2 * inputs.shape[1])


def predict_held_out(inputs: np.ndarray, is_top: np.ndarray) -> np.ndarray:
    folds = np.random.default_rng(0).permutation(len(inputs)) % FOLD_COUNT
    transformed, scores = transform_inputs(pair_jets(inputs)), np.empty(len(inputs))
    for fold in range(FOLD_COUNT):
        qcd, top = (pair_jets(inputs[(folds != fold) & mask]) for mask in (~is_top, is_top))
        network = train_network(qcd, {"top": top}, fold)
        scores[folds == fold] = network.predict_scores(transformed[folds == fold])[:, 0]
    return scores


def compute_rejections(scores: np.ndarray, is_top: np.ndarray) -> np.ndarray:
    """Return 1 / QCD efficiency at a top efficiency of 50% for [jet, network], and their ratio."""
    rejections = 1 / (scores[~is_top] > np.median(scores[is_top], axis=0)).mean(axis=0)
    return np.append(rejections, rejections[0] / rejections[1])


def main() -> None:
    inputs, mass, is_top = read_jets(Path(sys.argv[1]))
    network, rng = load_network(), np.random.default_rng(0)
    shipped = network.predict_scores(transform_inputs(pair_jets(inputs)))
    shipped = shipped[:, network.classes.tolist().index("top")]
    scores = np.column_stack([shipped, predict_held_out(inputs, is_top)])
    for name, (low, high) in MASS_WINDOWS.items():
        rows = np.flatnonzero((mass > low) & (mass < high))
        resamples = (rng.choice(rows, len(rows)) for _ in range(BOOTSTRAP_COUNT))
        errors = np.std([compute_rejections(scores[i], is_top[i]) for i in resamples], axis=0)
        values = compute_rejections(scores[rows], is_top[rows])
        print(f"{name}: {is_top[rows].sum()} top and {(~is_top[rows]).sum()} QCD jets")
        for label, value, error in zip(
            ("shipped", "reference", "ratio"), values, errors, strict=True
        ):
            print(f"  {label}: {value:.3g} +- {error:.2g}")


if __name__ == "__main__":
    main()
