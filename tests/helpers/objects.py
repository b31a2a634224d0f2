"""Toy ntuples of collections."""

import awkward as ak
import numpy as np


def write_ntuple(path, **columns):
    """Write Parquet. A collection is a list of events, each a list of dicts."""
    fields = {}
    for name, values in columns.items():
        array = ak.Array(values)
        fields |= {f"{name}_{f}": array[f] for f in array.fields} if array.fields else {name: array}
    ak.to_parquet(ak.Array(fields), path, extensionarray=False)
    return str(path)


def create_object(pt, eta, phi, **fields):
    return {"pt": float(pt), "eta": float(eta), "phi": float(phi), **fields}


def generate_pairs(rng, mass):
    """Return the fields [event, object] of two massless back-to-back objects of `mass`."""
    half_delta_eta, boost = rng.uniform(-0.6, 0.6, (2, len(mass), 1))
    pt = mass[:, None] / (2 * np.cosh(half_delta_eta))
    phi = rng.uniform(-np.pi, 0, (len(mass), 1))
    return {
        "pt": pt * [1, 1],
        "eta": boost + half_delta_eta * [1, -1],
        "phi": np.hstack([phi, phi + np.pi]),
    }


def write_pair_ntuple(path, muon_mass, photon_jet_mass, seed=0):
    """Write events with two muons, then events with a photon and a jet. `flag` is 0 or 1."""
    rng, counts = np.random.default_rng(seed), [len(muon_mass), len(photon_jet_mass)]
    muons, others = generate_pairs(rng, muon_mass), generate_pairs(rng, photon_jet_mass)
    columns = {"flag": rng.integers(0, 2, sum(counts))}
    for field in muons:
        columns[f"Muon_{field}"] = ak.unflatten(muons[field].ravel(), np.repeat([2, 0], counts))
        for index, name in enumerate(("Photon", "Jet")):
            values = np.ascontiguousarray(others[field][:, index])
            columns[f"{name}_{field}"] = ak.unflatten(values, np.repeat([0, 1], counts))
    return write_ntuple(path, **columns)
