"""NanoAOD's reconstructed objects, under the names and with the meaning that Delphes gives them.

NanoAOD keeps loose candidates, and one particle can be both a lepton and a jet. Delphes' objects
are identified, isolated and unique, so the corresponding selection is applied here.
"""

from collections.abc import Iterator

import awkward as ak
import numpy as np

from kitchensink._utils.atomic import PathLike
from kitchensink.errors import InputError
from kitchensink.events.object_identification import (
    BTAG_CUTS,
    DEFAULT_IDENTIFICATIONS,
    list_cut_fields,
    list_default_cuts,
)
from kitchensink.events.object_lists import ObjectList
from kitchensink.events.object_types import DELPHES_COLLECTIONS, DELPHES_LEAVES, SMALL_JET_RADIUS
from kitchensink.io.branch_choices import BTAG, BranchCounts, Branches
from kitchensink.io.delphes import WEIGHTS, check_weights_requested, to_weight_collection
from kitchensink.io.nanoaod import KINEMATICS, count_tagged_jets
from kitchensink.io.readers.base import Collections
from kitchensink.io.root_generators import NANOAOD_WEIGHT as WEIGHT
from kitchensink.io.root_trees import Arrays, Tree, count_values, flatten_values

_MIN_PT = {"Electron": 10, "Muon": 10, "Jet": 20, "FatJet": 200}  # GeV, as in Delphes' CMS card
_BTAG_COLUMNS = [f"Jet_{name}" for name in BTAG_CUTS if name.startswith("btag")]
_MET = "missing momentum"
_MET_COLLECTIONS = ("MET", "PuppiMET", "PFMET")


def count_branch_values(tree: Tree) -> BranchCounts:
    """An optional column is a quantity, whose other alternative is the empty string.

    So an identification cut applies only if all files of the sample have its columns.
    """
    optional = [
        f"{name}_{field}"
        for name in _MIN_PT
        for group in DEFAULT_IDENTIFICATIONS.get(DELPHES_COLLECTIONS[name], [])
        for field in list_cut_fields(group)
    ]
    return {
        BTAG: count_tagged_jets(tree, _BTAG_COLUMNS),
        _MET: {name: 1 for name in _MET_COLLECTIONS if f"{name}_pt" in tree},
    } | {name: {name: 1, "": 1} if name in tree else {"": 1} for name in optional}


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


def _select_collection(arrays: Arrays, name: str, path: PathLike) -> ObjectList:
    fields = {
        column.removeprefix(f"{name}_"): flatten_values(values)
        for column, values in arrays.items()
        if column.startswith(f"{name}_")
    }
    cuts = [f"pt > {_MIN_PT[name]}", *list_default_cuts(DELPHES_COLLECTIONS[name], fields)]
    return ObjectList(count_values(arrays[f"{name}_pt"]), fields).select_objects(cuts, str(path))


def _to_collection(objects: ObjectList, path: PathLike) -> ak.Array:
    leaves = {leaf: objects.fields[field] for leaf, field in DELPHES_LEAVES.items()}
    for tagger in BTAG_CUTS.keys() & objects.fields.keys():
        leaves["BTag"] = objects.evaluate_cuts([BTAG_CUTS[tagger]], str(path)).astype(np.uint32)
    return ak.unflatten(ak.zip(leaves), objects.counts)


def _build_objects(arrays: Arrays, event_count: int, path: PathLike) -> dict[str, ak.Array]:
    lists = {name: _select_collection(arrays, name, path) for name in _MIN_PT}
    for name in ("Electron", "Muon"):
        lists["Jet"] = lists["Jet"].remove_nearby(lists[name], SMALL_JET_RADIUS)
    objects = {name: _to_collection(items, path) for name, items in lists.items()}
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
        objects = _build_objects(arrays, len(entry), path)
        yield entry, {name: objects[name][list(leaves)] for name, leaves in collections.items()}
