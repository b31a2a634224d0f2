"""NanoAOD's reconstructed objects, under the names and with the meaning that Delphes gives them.

NanoAOD keeps loose candidates, and one particle can be both a lepton and a jet. Delphes' objects
are identified, isolated and unique, so the corresponding selection is applied here.
"""

from collections.abc import Iterator

import awkward as ak
import numpy as np

from kitchensink._utils.atomic import PathLike
from kitchensink.errors import InputError
from kitchensink.io.branch_choices import BTAG, BranchCounts, Branches
from kitchensink.io.delphes import WEIGHTS, check_weights_requested, to_weight_collection
from kitchensink.io.nanoaod import KINEMATICS, count_tagged_jets
from kitchensink.io.readers.base import Collections
from kitchensink.io.root_generators import NANOAOD_WEIGHT as WEIGHT
from kitchensink.io.root_trees import Arrays, Tree

_MIN_PT = {"Electron": 10, "Muon": 10, "Jet": 20, "FatJet": 200}  # GeV, as in Delphes' CMS card
# Inclusive; each applies if all files of the sample have the column.
_QUALITY_RANGES: dict[str, dict[str, tuple[float, float]]] = {
    "Electron": {"cutBased": (2, np.inf)},
    "Muon": {"looseId": (1, 1), "pfRelIso04_all": (-np.inf, 0.25)},
    "Jet": {"jetId": (1, np.inf)},
    "FatJet": {},
}
_MUON_FLAGS = ("Muon_isPFcand", "Muon_isGlobal", "Muon_isTracker")  # which define looseId
_OVERLAP_RADIUS = 0.4
_BTAG_THRESHOLDS = {  # approximate medium working points, in order of preference
    "Jet_btagDeepFlavB": 0.28,
    "Jet_btagDeepB": 0.45,
    "Jet_btagCSVV2": 0.85,
    "Jet_btagPNetB": 0.25,
    "Jet_btagUParTAK4B": 0.13,
}
_MET = "missing momentum"
_MET_COLLECTIONS = ("MET", "PuppiMET", "PFMET")
_DELPHES_LEAVES = {"PT": "pt", "Eta": "eta", "Phi": "phi", "Mass": "mass"}


def count_branch_values(tree: Tree) -> BranchCounts:
    """An optional column is a quantity, whose other alternative is the empty string."""
    optional = [f"{name}_{field}" for name, fields in _QUALITY_RANGES.items() for field in fields]
    return {
        BTAG: count_tagged_jets(tree, _BTAG_THRESHOLDS),
        _MET: {name: 1 for name in _MET_COLLECTIONS if f"{name}_pt" in tree},
    } | {name: {name: 1, "": 1} if name in tree else {"": 1} for name in (*optional, *_MUON_FLAGS)}


def _list_columns(tree: Tree, path: PathLike, branches: Branches) -> list[str]:
    met, btag = branches.get(_MET, _MET_COLLECTIONS[0]), branches.get(BTAG, "Jet_btagDeepFlavB")
    names = [f"{collection}_{field}" for collection in _MIN_PT for field in KINEMATICS]
    names += [f"{met}_pt", f"{met}_phi", btag]
    if missing := [name for name in names if name not in tree]:
        raise InputError(
            f"{path}: lacks the columns {', '.join(missing)}, which the semi-supervised study "
            "needs. Keep them when you reduce the file."
        )
    optional = [name for name, chosen in branches.items() if chosen == name]
    return names + [name for name in (*optional, WEIGHT) if name in tree]


def check_objects(tree: Tree, path: PathLike, branches: Branches, collections: Collections) -> None:
    """Raise InputError if a column is missing, or if `collections` omits varying weights."""
    _list_columns(tree, path, branches)
    check_weights_requested(tree, WEIGHT, path, collections)


def _complete_muon_id(arrays: Arrays) -> Arrays:
    """Compute looseId from its definition, since some productions do not fill the branch."""
    if not all(name in arrays for name in _MUON_FLAGS):
        return arrays
    is_particle_flow, is_global, is_tracker = (arrays[name] for name in _MUON_FLAGS)
    return arrays | {"Muon_looseId": is_particle_flow & (is_global | is_tracker)}


def _select_collection(arrays: Arrays, name: str) -> ak.Array:
    leaves = {leaf: arrays[f"{name}_{field}"] for leaf, field in _DELPHES_LEAVES.items()}
    if name == "Jet":
        btag = next(column for column in _BTAG_THRESHOLDS if column in arrays)
        leaves["BTag"] = ak.values_astype(arrays[btag] > _BTAG_THRESHOLDS[btag], np.uint32)
    is_selected = leaves["PT"] > _MIN_PT[name]
    for field, (low, high) in _QUALITY_RANGES[name].items():
        if (values := arrays.get(f"{name}_{field}")) is not None:
            is_selected = is_selected & (values >= low) & (values <= high)
    return ak.zip(leaves)[is_selected]


def _remove_overlap(jets: ak.Array, leptons: ak.Array) -> ak.Array:
    jet, lepton = ak.unzip(ak.cartesian([jets[["Eta", "Phi"]], leptons], nested=True))
    delta_phi = (jet.Phi - lepton.Phi + np.pi) % (2 * np.pi) - np.pi
    return jets[ak.all(np.hypot(jet.Eta - lepton.Eta, delta_phi) > _OVERLAP_RADIUS, axis=2)]


def _build_objects(arrays: Arrays, event_count: int) -> dict[str, ak.Array]:
    objects = {name: _select_collection(arrays, name) for name in _MIN_PT}
    for name in ("Electron", "Muon"):
        objects["Jet"] = _remove_overlap(objects["Jet"], objects[name])
    ht = sum(ak.sum(objects[name].PT, axis=1) for name in ("Jet", "Electron", "Muon"))
    met = next(name for name in _MET_COLLECTIONS if f"{name}_pt" in arrays)
    missing_et = ak.zip({"MET": arrays[f"{met}_pt"], "Phi": arrays[f"{met}_phi"]})
    return objects | {
        "MissingET": ak.from_regular(ak.unflatten(missing_et, 1)),
        "ScalarHT": ak.from_regular(ak.unflatten(ak.zip({"HT": ht}), 1)),
        WEIGHTS: to_weight_collection(arrays.get(WEIGHT, np.ones(event_count))),
    }


def iter_objects(
    tree: Tree,
    path: PathLike,
    branches: Branches,
    collections: Collections,
    start: int,
    stop: int,
    size: int,
) -> Iterator[tuple[np.ndarray, dict[str, ak.Array]]]:
    for entry, arrays in tree.iter_arrays(_list_columns(tree, path, branches), start, stop, size):
        objects = _build_objects(_complete_muon_id(arrays), len(entry))
        yield entry, {name: objects[name][list(leaves)] for name, leaves in collections.items()}
