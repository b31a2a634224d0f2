"""The two leading large jets of CMS NanoAOD: their constituents, or else their own columns."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from kitchensink._utils.atomic import PathLike
from kitchensink.errors import InputError
from kitchensink.events.dijets import compute_invariant_mass
from kitchensink.events.object_lists import ObjectList
from kitchensink.events.particles import (
    ParticleEvents,
    ParticleLists,
    StoredJets,
    compute_offsets,
    to_four_momenta,
)
from kitchensink.io.branch_choices import BTAG, CONCLUSIVE_COUNT, JETS, BranchCounts, Branches
from kitchensink.io.root_generators import NANOAOD_WEIGHT as WEIGHT
from kitchensink.io.root_tables import iter_pair_entries, iter_pairs
from kitchensink.io.root_trees import Arrays, Tree, count_values, flatten_values
from kitchensink.io.tables import Frames

KINEMATICS = ("pt", "eta", "phi", "mass")
_MISSING_VALUE = -1
_SCAN_ENTRIES = 20_000
_BTAG_FIELDS = (  # in order of preference
    "btagDeepB",
    "particleNet_XbbVsQCD",
    "btagCSVV2",
    "btagDeepFlavB",
    "btagUParTAK4B",
    "btag",
)
_JET_FEATURES = {
    "pt": "pt",
    "eta": "eta",
    "msoftdrop": "msoftdrop",
    "n2b1": "n2b1",
    "n3b1": "n3b1",
    "nConstituents": "multiplicity",
    "chMultiplicity": "charged_multiplicity",
}
_CHARGED_PDG_IDS = (11, 13, 211)


class Candidates(NamedTuple):
    """The columns that associate particle-flow candidates with FatJets."""

    collection: str
    jet_index: str
    candidate_index: str


_CANDIDATES = (
    Candidates("PFCands", "FatJetPFCands_jetIdx", "FatJetPFCands_pFCandsIdx"),
    Candidates("PFCand", "FatJetPFCand_jetIdx", "FatJetPFCand_pfCandIdx"),
)


def _list_jet_collections(tree: Tree) -> list[str]:
    return [n for n in ("FatJet", "Jet") if all(f"{n}_{field}" in tree for field in KINEMATICS)]


def find_jet_collection(tree: Tree) -> str:
    """Find FatJet, or Jet if no event has two FatJets."""
    first, *others = _list_jet_collections(tree)
    has_pairs = not others or any(map(len, iter_pair_entries(tree, f"{first}_pt")))
    return first if has_pairs else others[0]


def is_nanoaod_tree(tree: Tree) -> bool:
    names = _list_jet_collections(tree)
    return bool(names) and f"{names[0]}_pt" in tree.list_columns(jagged=True)


def find_candidates(tree: Tree) -> Candidates | None:
    for candidates in _CANDIDATES:
        names = [f"{candidates.collection}_{field}" for field in KINEMATICS]
        if all(name in tree for name in (*names, *candidates[1:], "FatJet_pt")):
            return candidates
    return None


def _mark_missing(values: np.ndarray) -> np.ndarray:
    """Replace CMS's marks of an undefined value, such as -10, -99968 or an infinity, by one."""
    return np.where(np.isfinite(values) & (values > _MISSING_VALUE), values, _MISSING_VALUE)


def count_tagged_jets(tree: Tree, names: Iterable[str]) -> dict[str, int]:
    """Count the defined values of each of the tagger branches `names` that the tree has."""
    counts = {name: 0 for name in names if name in tree}
    for name in counts:
        for _, arrays in tree.iter_arrays([name], 0, tree.entry_count, _SCAN_ENTRIES):
            counts[name] += int((flatten_values(arrays[name]) > _MISSING_VALUE).sum())
            if counts[name] >= CONCLUSIVE_COUNT:
                break
    return counts


def count_branch_values(tree: Tree, has_particles: bool) -> BranchCounts:
    """Count the taggers of the jets that are read. A table also has a choice of those jets."""
    collection = "FatJet" if has_particles else find_jet_collection(tree)
    counts = {BTAG: count_tagged_jets(tree, (f"{collection}_{field}" for field in _BTAG_FIELDS))}
    if not has_particles:
        preferred = _list_jet_collections(tree)[0]
        counts[JETS] = {preferred: 0} | {collection: 1}
    return counts


def _get_btag_field(tree: Tree, branches: Branches) -> str | None:
    return name.partition("_")[2] if (name := branches.get(BTAG)) and name in tree else None


def _locate_constituents(
    arrays: Arrays, candidates: Candidates, pair: np.ndarray, path: PathLike
) -> tuple[np.ndarray, np.ndarray]:
    """Return each constituent's row among all candidates, and its jet as 2 * event + rank."""
    jet_counts = count_values(arrays["FatJet_pt"])
    candidate_counts = count_values(arrays[f"{candidates.collection}_pt"])
    event = np.repeat(np.arange(len(jet_counts)), count_values(arrays[candidates.jet_index]))
    jet_index = flatten_values(arrays[candidates.jet_index])
    index = flatten_values(arrays[candidates.candidate_index])
    if ((jet_index >= jet_counts[event]) | (index >= candidate_counts[event])).any():
        raise InputError(
            f"{path}: {candidates.jet_index} or {candidates.candidate_index} is out of range, as "
            "happens when objects are removed without updating the indices. Keep all FatJets and "
            "candidates of each event."
        )
    if not (is_linked := (jet_index >= 0) & (index >= 0)).all():
        event, jet_index, index = event[is_linked], jet_index[is_linked], index[is_linked]
    slots = np.full(jet_counts.sum(), -1)
    slots[pair[pair >= 0]] = np.flatnonzero(pair >= 0)
    slot = slots[compute_offsets(jet_counts)[event] + jet_index]
    particle_rows = compute_offsets(candidate_counts)[event] + index
    if not (is_leading := slot >= 0).all():
        particle_rows, slot = particle_rows[is_leading], slot[is_leading]
    if (slot[1:] >= slot[:-1]).all():
        return particle_rows, slot
    order = np.argsort(slot, kind="stable")
    return particle_rows[order], slot[order]


def _compute_four_momenta(
    pt: np.ndarray, eta: np.ndarray, phi: np.ndarray, mass: np.ndarray
) -> list[np.ndarray]:
    """Like `to_four_momenta`, but the angles' functions keep the file's precision.

    NumPy vectorises them only for float32. Normalising the direction keeps each mass exact.
    """
    x, y, z = np.cos(phi).astype(float), np.sin(phi).astype(float), np.exp(eta).astype(float)
    scale, pz = pt / np.sqrt(x * x + y * y), pt / 2 * (z - 1 / z)
    return [scale * x, scale * y, pz, np.sqrt(pt * pt + pz * pz + mass * mass)]


def _build_events(
    entry: np.ndarray, arrays: Arrays, candidates: Candidates, btag: str | None, path: PathLike
) -> ParticleEvents:
    def read_field(field: str) -> np.ndarray:
        return flatten_values(arrays[f"{candidates.collection}_{field}"]).take(particle_rows)

    jet_pt = arrays["FatJet_pt"]
    pair = ObjectList(count_values(jet_pt), {"pt": flatten_values(jet_pt)}).find_leading(2)
    particle_rows, slot = _locate_constituents(arrays, candidates, pair, path)
    has_puppi = f"{candidates.collection}_puppiWeight" in arrays  # PFCand is already weighted
    scale = read_field("puppiWeight").astype(float) if has_puppi else np.ones(len(slot))
    pt = scale * read_field("pt")
    if not (is_kept := pt != 0).all():
        particle_rows, slot, scale, pt = (v[is_kept] for v in (particle_rows, slot, scale, pt))
    phi = read_field("phi")
    p4 = _compute_four_momenta(pt, read_field("eta"), phi, scale * read_field("mass"))
    jet_count = 2 * len(entry)
    counts = np.diff(np.searchsorted(slot, np.arange(jet_count + 1))).reshape(-1, 2)
    jet_p4 = np.stack([np.bincount(slot, row, jet_count) for row in p4], axis=1).reshape(-1, 2, 4)
    calibrated_pt = np.append(flatten_values(jet_pt), 0.0)[pair]
    columns, charged = {}, None
    if btag:
        tags = _mark_missing(flatten_values(arrays[f"FatJet_{btag}"]))
        columns["btag"] = np.append(tags, 0.0)[pair]
    if f"{candidates.collection}_pdgId" in arrays:
        charged = np.isin(np.abs(read_field("pdgId")), _CHARGED_PDG_IDS)
    values = np.stack([pt, np.log((p4[3] + p4[2]) / (p4[3] - p4[2])) / 2, phi], axis=1)
    return ParticleEvents(
        ParticleLists.from_counts(values, counts.sum(axis=1)),
        entry,
        weights=arrays[WEIGHT].astype(float) if WEIGHT in arrays else None,
        charged=charged,
        jets=StoredJets(counts, jet_p4, calibrated_pt, columns),
    )


def iter_events(
    tree: Tree, path: PathLike, branches: Branches, start: int, stop: int, size: int
) -> Iterator[ParticleEvents]:
    """Yield the PUPPI-weighted constituents of each event's two leading FatJets."""
    if (candidates := find_candidates(tree)) is None:
        raise InputError(f"{path}: has no particle-flow candidates (PFCands or PFCand).")
    btag = _get_btag_field(tree, branches)
    names = [f"{candidates.collection}_{field}" for field in (*KINEMATICS, "puppiWeight", "pdgId")]
    names += [*candidates[1:], "FatJet_pt", f"FatJet_{btag}", WEIGHT]
    for entry, arrays in tree.iter_arrays([n for n in names if n in tree], start, stop, size):
        yield _build_events(entry, arrays, candidates, btag, path)


def iter_jet_frames(tree: Tree, branches: Branches, start: int, stop: int, size: int) -> Frames:
    """Yield a table of features from the columns of the two leading jets, the lighter first."""
    collection = branches[JETS]
    features = {f: name for f, name in _JET_FEATURES.items() if f"{collection}_{f}" in tree}
    if btag := _get_btag_field(tree, branches):
        features[btag] = "btag"
    taus = [f"tau{n}" for n in range(1, 5) if f"{collection}_tau{n}" in tree]
    fields = list(dict.fromkeys([*KINEMATICS, *features, *taus]))
    for jets, event_columns in iter_pairs(tree, collection, fields, start, stop, size):
        is_swapped = jets["mass"][:, :1] > jets["mass"][:, 1:]
        jets = {f: np.where(is_swapped, v[:, ::-1], v).astype(float) for f, v in jets.items()}
        p4 = to_four_momenta(*(jets[field] for field in KINEMATICS))
        values = {
            f"tau{n}{n - 1}": np.divide(
                jets[f"tau{n}"], denominator, out=np.zeros_like(denominator), where=denominator > 0
            )
            for n in range(2, 5)
            if f"tau{n}" in jets and (denominator := jets.get(f"tau{n - 1}")) is not None
        }
        values |= {
            name: jets[field] if field in KINEMATICS else _mark_missing(jets[field])
            for field, name in features.items()
        }
        columns = {
            "mjj": compute_invariant_mass(p4.sum(axis=2).T),
            "mj1": jets["mass"][:, 0],
            "delta_mj": jets["mass"][:, 1] - jets["mass"][:, 0],
        }
        columns |= {f"{n}_j{jet + 1}": v[:, jet] for n, v in values.items() for jet in range(2)}
        yield pd.DataFrame(columns | event_columns)
