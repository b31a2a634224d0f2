"""Dilepton events in the columns of the public tables, and the paper's 32 Cartesian features."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from kitchensink.events.object_lists import ObjectList

if TYPE_CHECKING:
    import awkward as ak
    import pandas as pd

DILEPTON_OBJECTS = {
    "Jet": ("PT", "Eta", "Phi", "Mass", "BTag"),
    "FatJet": ("PT", "Eta", "Phi", "Mass"),
    "Electron": ("PT", "Eta", "Phi"),
    "Muon": ("PT", "Eta", "Phi"),
    "MissingET": ("MET", "Phi"),
    "ScalarHT": ("HT",),
}
JETS = [f"Jet{n}" for n in range(1, 6)]
LEPTONS = ["Lepton1", "Lepton2"]
MOMENTUM_LEAVES = ("PT", "Eta", "Phi")
POLAR_COLUMNS = [
    *(f"{jet}_{leaf}" for jet in JETS for leaf in (*MOMENTUM_LEAVES, "Mass", "BTag")),
    *(f"FatJet1_{leaf}" for leaf in (*MOMENTUM_LEAVES, "Mass")),
    *(f"{lepton}_{leaf}" for lepton in LEPTONS for leaf in MOMENTUM_LEAVES),
    *("MissingET_MET", "MissingET_Phi", "ScalarHT_HT"),
]
FLAVOUR_COLUMNS = [
    f"{f}{n}_{leaf}" for f in ("Electron", "Muon") for n in (1, 2) for leaf in MOMENTUM_LEAVES
]
PAPER_FEATURES = [
    *(
        f"{jet}_{component}"
        for jet in [*JETS, "FatJet1"]
        for component in ("px", "py", "pz", "Mass")
    ),
    *(f"{lepton}_{component}" for lepton in LEPTONS for component in ("px", "py", "pz")),
    *("MissingET_px", "MissingET_py"),
]
_SLOT_COUNTS = {"Jet": len(JETS), "FatJet": 1, "Electron": 2, "Muon": 2}


def select_leading_leptons(
    columns: pd.DataFrame | Mapping[str, np.ndarray],
) -> dict[str, np.ndarray]:
    """Select Lepton1 and Lepton2, the two highest in pT of two electrons and two muons."""
    sources = [f"{flavour}{n}" for flavour in ("Electron", "Muon") for n in (1, 2)]
    values = np.array([[columns[f"{name}_{leaf}"] for name in sources] for leaf in MOMENTUM_LEAVES])
    sorted_values = np.take_along_axis(
        values, np.argsort(-values[:1], axis=1, kind="stable"), axis=1
    )
    return {
        f"{lepton}_{leaf}": sorted_values[i, n]
        for n, lepton in enumerate(LEPTONS)
        for i, leaf in enumerate(MOMENTUM_LEAVES)
    }


def tabulate_objects(collections: Mapping[str, ak.Array]) -> dict[str, np.ndarray]:
    """Return the columns of the leading objects of `collections`. An absent one has zeros."""
    columns = {}
    for name, collection in collections.items():
        objects = ObjectList.from_collection(collection)
        if name == "Jet":  # bit 0 is the default working point
            objects = objects.assign_fields(BTag=objects.fields["BTag"] & 1)
            columns["BJet_Multi"] = objects.sum_values(objects.fields["BTag"])
        labels = [f"{name}{n + 1}" for n in range(_SLOT_COUNTS.get(name, 0))] or [name]
        objects = objects.assign_fields(pt=objects.fields.get("PT", 0 * objects.event_indices))
        leading = objects.read_leading(len(labels), 0)
        for leaf in collection.fields:
            columns |= {f"{label}_{leaf}": leading[leaf][:, n] for n, label in enumerate(labels)}
    return columns | select_leading_leptons(columns)


def compute_feature_table(columns: Mapping[str, np.ndarray], names: Sequence[str]) -> np.ndarray:
    """Compute float32 [event, feature]. An absent object has pT = 0, and so zero momentum.

    >>> jet = {"Jet1_PT": np.array([2.0]), "Jet1_Eta": np.zeros(1), "Jet1_Phi": np.zeros(1)}
    >>> compute_feature_table(jet, ["Jet1_px", "Jet1_pz"]).tolist()
    [[2.0, 0.0]]
    """

    def compute_feature(name: str) -> np.ndarray:
        if name in columns:
            return columns[name]
        object_name, component = name.split("_")
        pt = columns["MissingET_MET" if object_name == "MissingET" else f"{object_name}_PT"]
        if component == "pz":
            return pt * np.sinh(columns[f"{object_name}_Eta"])
        return pt * (np.cos if component == "px" else np.sin)(columns[f"{object_name}_Phi"])

    return np.stack([compute_feature(name) for name in names], axis=1, dtype=np.float32)
