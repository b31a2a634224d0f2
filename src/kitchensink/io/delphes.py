"""Delphes ROOT files, and skims written in the same layout."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import awkward as ak
import numpy as np
import uproot

from kitchensink._utils.atomic import PathLike, write_atomically
from kitchensink.errors import InputError
from kitchensink.events.normalisation import GeneratorRecord, is_constant_weight
from kitchensink.events.particles import (
    ParticleEvents,
    ParticleLists,
    compute_offsets,
)
from kitchensink.events.pileup import find_pileup
from kitchensink.io.branch_choices import (
    ABSENT,
    FLAGGED_TRACKS,
    HIGH_DENSITY,
    LOW_DENSITY,
    PILEUP,
    PRESENT,
    BranchCounts,
    Branches,
    choose_branches,
)
from kitchensink.io.readers.base import Collections
from kitchensink.io.root_generators import summarize_entries
from kitchensink.io.root_trees import (
    Arrays,
    Tree,
    count_values,
    find_tree,
    flatten_values,
    open_root_file,
)
from kitchensink.io.stored import FORMAT_VERSION, check_version

TREE = "Delphes"
SKIM_HEADER = "kitchensink_skim"
WEIGHTS = "Event"  # the collection whose leaf Weight has one value per event
TRACKS = "EFlowTrack"
PARTICLE_FLOW = {
    TRACKS: ("PT", "Eta", "Phi"),
    "EFlowPhoton": ("ET", "Eta", "Phi"),
    "EFlowNeutralHadron": ("ET", "Eta", "Phi"),
}
_PARTICLE_SOURCES: tuple[Collections, ...] = (  # in order of preference
    PARTICLE_FLOW,
    {"ParticleFlowCandidate": ("PT", "Eta", "Phi")},
    {"Tower": ("ET", "Eta", "Phi")},
)
_PARTICLES = "particles"
_WEIGHT = f"{WEIGHTS}_Weight"
_CROSS_SECTION = f"{WEIGHTS}_CrossSection"
_RECO_PILEUP = f"{TRACKS}_IsRecoPU"
_PILEUP_FLAGS = (_RECO_PILEUP, f"{TRACKS}_IsPU", "Particle_IsPU", "ParticleFlowCandidate_IsPU")
_VERTICES, _DENSITY = "Vertex_Z", "Rho_Rho"
_SCAN_ENTRIES = 2000
_MIN_PILEUP_DENSITY = 3  # GeV per unit area; the underlying event alone gives less
_BTAG_COLUMNS = ("Jet_PT", "Jet_Eta", "Jet_Phi", "Jet_BTag")
_BASKET_EVENTS = 2000


def _list_columns(collections: Collections) -> list[str]:
    return [f"{name}_{leaf}" for name, leaves in collections.items() for leaf in leaves]


def is_delphes_tree(tree: Tree) -> bool:
    names = [name for source in _PARTICLE_SOURCES for name in _list_columns(source)]
    if any(name in tree for name in names):
        return not set(names).isdisjoint(tree.list_columns(jagged=True))
    return (tree.name == TREE or "MissingET_MET" in tree) and bool(tree.list_columns(jagged=True))


def _list_particle_sources(tree: Tree) -> dict[str, Collections]:
    return {
        next(iter(source)): source
        for source in _PARTICLE_SOURCES
        if all(name in tree for name in _list_columns(source))
    }


def _count_pileup_evidence(tree: Tree) -> dict[str, int]:
    """Read the entries up to the first that has a pile-up flag or a second vertex."""

    def iter_column(name: str) -> Iterator[ak.Array]:
        if name in tree:
            for _, arrays in tree.iter_arrays([name], 0, tree.entry_count, _SCAN_ENTRIES):
                yield arrays[name]

    for name in _PILEUP_FLAGS:
        if any(flatten_values(flags).any() for flags in iter_column(name)):
            return {FLAGGED_TRACKS if name == _RECO_PILEUP else PRESENT: 1}
    if any((count_values(vertices) > 1).any() for vertices in iter_column(_VERTICES)):
        return {PRESENT: 1}
    counts = {HIGH_DENSITY: 0, LOW_DENSITY: 0}
    for density in () if _VERTICES in tree else iter_column(_DENSITY):
        is_high = flatten_values(density) > _MIN_PILEUP_DENSITY
        counts[HIGH_DENSITY] += int(is_high.sum())
        counts[LOW_DENSITY] += int((~is_high).sum())
    return counts


def count_branch_values(tree: Tree) -> BranchCounts:
    return {
        _PARTICLES: dict.fromkeys(_list_particle_sources(tree), 1),
        PILEUP: _count_pileup_evidence(tree),
    }


def _find_particle_source(
    tree: Tree, path: PathLike, branches: Branches | None = None
) -> Collections:
    if sources := _list_particle_sources(tree):
        return sources[branches[_PARTICLES] if branches else next(iter(sources))]
    raise InputError(
        f"{path}: has no jet constituents: neither {', '.join(PARTICLE_FLOW)}, nor "
        "ParticleFlowCandidate, nor Tower. Add them to the TreeWriter module of the Delphes card, "
        f"or read the two leading jets as a table with `key: {tree.name}/Jet`."
    )


def _check_collections(tree: Tree, path: PathLike, collections: Collections) -> None:
    missing = [
        f"{name}.{leaf}"
        for name, leaves in collections.items()
        for leaf in leaves
        if f"{name}_{leaf}" not in tree and name != WEIGHTS
    ]
    if missing:
        raise InputError(
            f"{path}: lacks the branches {', '.join(missing)}. "
            "Add them to the TreeWriter module of the Delphes card and generate it again."
        )


def _read_header(file: uproot.ReadOnlyDirectory, path: PathLike) -> dict[str, Any]:
    header = json.loads(str(file[SKIM_HEADER])) if SKIM_HEADER in file else {}
    if header:
        check_version(path, header["format_version"])
    return header


def read_generator_record(path: PathLike, key: str | None = None) -> GeneratorRecord:
    """Summarize the entries, or the events from which a skim was selected."""
    with open_root_file(path) as file:
        tree, header = find_tree(file, path, key), _read_header(file, path)
        record = summarize_entries(tree, _WEIGHT)
        if "generated" in (cut_flow := header.get("cut_flow", {})):
            record["event_count"] = cut_flow["generated"]
            record.pop("weight_sum", None)
        if "generated_weight" in cut_flow:
            record["weight_sum"] = cut_flow["generated_weight"]
        cross_section = header.get("cross_section_pb") or 0
        if not header and _CROSS_SECTION in tree and tree.entry_count:
            # Delphes copies HepMC's running value. With other inputs, the leaf is negative.
            arrays = tree.read_arrays([_CROSS_SECTION], tree.entry_count - 1, tree.entry_count)
            cross_section = float(flatten_values(arrays[_CROSS_SECTION])[-1])
        if cross_section > 0:
            record["cross_section_pb"] = cross_section
        return record


def check_weights_requested(
    tree: Tree, weight_name: str, path: PathLike, collections: Collections
) -> None:
    """Raise InputError if a caller would ignore the varying weights of a file."""
    if WEIGHTS in collections:
        return
    weight_range = summarize_entries(tree, weight_name).get("weight_range")
    if weight_range and not is_constant_weight([weight_range]):
        raise InputError(
            f"{path}: its events are weighted, and the requested collections omit "
            f"{WEIGHTS}.Weight. Request it, or use unweighted events."
        )


def inspect_file(
    path: PathLike, collections: Collections | None = None, key: str | None = None
) -> tuple[int, dict[str, Any]]:
    """Check for `collections` (None: particles). Return the entry count and any skim header."""
    with open_root_file(path) as file:
        tree = find_tree(file, path, key)
        if collections is None:
            _find_particle_source(tree, path)
        else:
            _check_collections(tree, path, collections)
            check_weights_requested(tree, _WEIGHT, path, collections)
        return tree.entry_count, _read_header(file, path)


def to_weight_collection(weights: np.ndarray) -> ak.Array:
    return ak.unflatten(ak.zip({"Weight": weights}), np.ones(len(weights), dtype=np.int64))


def _zip_collections(arrays: Arrays, collections: Collections) -> dict[str, ak.Array]:
    objects = {}
    for name, leaves in collections.items():
        collection = ak.zip({leaf: arrays[f"{name}_{leaf}"] for leaf in leaves})
        # uproot can store a collection with one object per event, such as MissingET, as scalars.
        objects[name] = collection if collection.ndim > 1 else collection[:, np.newaxis]
    return objects


def iter_collections(
    path: PathLike,
    collections: Collections,
    start: int,
    stop: int,
    chunk_size: int,
    key: str | None = None,
) -> Iterator[tuple[np.ndarray, dict[str, ak.Array]]]:
    """Yield entry numbers and a jagged record array for each collection.

    The collection WEIGHTS is always available, and is 1 for a file without weights.
    """
    with open_root_file(path) as file:
        tree = find_tree(file, path, key)
        _check_collections(tree, path, collections)
        stored = {name: leaves for name, leaves in collections.items() if name != WEIGHTS}
        is_weighted = WEIGHTS in collections and _WEIGHT in tree
        names = _list_columns(stored) + ([_WEIGHT] if is_weighted else [])
        for entry, arrays in tree.iter_arrays(names, start, stop, chunk_size):
            objects = _zip_collections(arrays, stored)
            if WEIGHTS in collections:
                weights = flatten_values(arrays[_WEIGHT]) if is_weighted else np.ones(len(entry))
                objects[WEIGHTS] = to_weight_collection(weights)
            yield entry, objects


def read_weights(path: PathLike) -> np.ndarray:
    """Read Event.Weight, or ones if the file lacks it."""
    with open_root_file(path) as file:
        if _WEIGHT not in (tree := find_tree(file, path, None)):
            return np.ones(tree.entry_count, dtype=np.float32)
        return flatten_values(tree.read_arrays([_WEIGHT], 0, tree.entry_count)[_WEIGHT])


def _merge_collections(
    arrays: Arrays, source: Collections
) -> tuple[ParticleLists, dict[str, np.ndarray]]:
    counts = np.stack([count_values(arrays[f"{n}_{v[0]}"]) for n, v in source.items()], axis=1)
    indices = np.repeat(np.tile(np.arange(len(source), dtype=np.int8), len(counts)), counts.ravel())
    values = np.empty((len(indices), 3))
    masks = {name: indices == index for index, name in enumerate(source)}
    for name, leaves in source.items():
        for column, leaf in zip(values.T, leaves, strict=True):
            column[masks[name]] = flatten_values(arrays[f"{name}_{leaf}"])
    return ParticleLists(values, compute_offsets(counts.sum(axis=1))), masks


def _find_btagged_jets(arrays: Arrays) -> ParticleLists:
    *kinematics, tags = (flatten_values(arrays[name]) for name in _BTAG_COLUMNS)
    jets = ParticleLists.from_counts(np.stack(kinematics, axis=1), count_values(arrays["Jet_PT"]))
    return jets.filter_particles(tags & 1 != 0)  # bit 0 is the default working point


def _find_kept_particles(
    particles: ParticleLists, arrays: Arrays, masks: Mapping[str, np.ndarray], has_pileup: bool
) -> np.ndarray:
    is_kept = particles.values[:, 0] != 0  # ROOT assigns the others a rapidity of 999.9
    if not has_pileup:
        return is_kept
    is_track, is_pileup_track = np.zeros((2, len(is_kept)), dtype=bool)
    if _RECO_PILEUP in arrays:
        is_track[masks[TRACKS]] = True
        is_pileup_track[masks[TRACKS]] = flatten_values(arrays[_RECO_PILEUP])
    return is_kept & ~find_pileup(particles, is_track, is_pileup_track)


def _list_particle_columns(
    tree: Tree, source: Collections, branches: Branches | None = None
) -> tuple[list[str], bool]:
    """List the columns of the particles and of their pile-up flags, and test for pile-up.

    A file without any branch on pile-up, such as a skim, has none left to remove.
    """
    branches = branches or choose_branches({str(tree.path): count_branch_values(tree)})
    pileup = branches.get(PILEUP, ABSENT)
    has_pileup = pileup != ABSENT and any(n in tree for n in (*_PILEUP_FLAGS, _VERTICES, _DENSITY))
    has_track_flags = pileup == FLAGGED_TRACKS and TRACKS in source and _RECO_PILEUP in tree
    return _list_columns(source) + [_RECO_PILEUP] * has_track_flags, has_pileup


def iter_events(
    path: PathLike,
    start: int,
    stop: int,
    chunk_size: int,
    key: str | None = None,
    branches: Branches | None = None,
) -> Iterator[ParticleEvents]:
    """Yield each event's particle flow, or else its towers, with pile-up removed."""
    with open_root_file(path) as file:
        tree = find_tree(file, path, key)
        source = _find_particle_source(tree, path, branches)
        names, has_pileup = _list_particle_columns(tree, source, branches)
        if is_weighted := _WEIGHT in tree:
            names.append(_WEIGHT)
        if has_btags := all(name in tree for name in _BTAG_COLUMNS):
            names += _BTAG_COLUMNS
        for entry, arrays in tree.iter_arrays(names, start, stop, chunk_size):
            particles, masks = _merge_collections(arrays, source)
            events = ParticleEvents(
                particles,
                entry,
                weights=flatten_values(arrays[_WEIGHT]).astype(float) if is_weighted else None,
                charged=masks.get(TRACKS),
                btagged_jets=_find_btagged_jets(arrays) if has_btags else None,
            )
            yield events.filter_particles(
                _find_kept_particles(particles, arrays, masks, has_pileup)
            )


def iter_particle_collections(
    path: PathLike, chunk_size: int
) -> Iterator[tuple[np.ndarray, dict[str, ak.Array]]]:
    """Yield entry numbers and the particles of `iter_events`, in their separate collections."""
    with open_root_file(path) as file:
        tree = find_tree(file, path, None)
        source = _find_particle_source(tree, path)
        names, has_pileup = _list_particle_columns(tree, source)
        for entry, arrays in tree.iter_arrays(names, 0, tree.entry_count, chunk_size):
            particles, masks = _merge_collections(arrays, source)
            is_kept = _find_kept_particles(particles, arrays, masks, has_pileup)
            yield entry, filter_collections(_zip_collections(arrays, source), masks, is_kept)


def merge_particle_collections(
    objects: Mapping[str, ak.Array],
) -> tuple[ParticleLists, dict[str, np.ndarray]]:
    """Concatenate each event's collections in order, and return a mask for each collection."""
    source = {name: collection.fields for name, collection in objects.items()}
    arrays = {f"{name}_{leaf}": objects[name][leaf] for name in source for leaf in source[name]}
    return _merge_collections(arrays, source)


def filter_collections(
    objects: Mapping[str, ak.Array], masks: Mapping[str, np.ndarray], is_kept: np.ndarray
) -> dict[str, ak.Array]:
    """Keep the particles that are True in `is_kept`, a mask of the merged lists."""
    return {
        name: collection[ak.unflatten(is_kept[masks[name]], ak.num(collection))]
        for name, collection in objects.items()
    }


def write_skim(
    path: PathLike,
    collections: Mapping[str, ak.Array],
    header: Mapping[str, Any],
    use_max_compression: bool = False,
) -> None:
    """Write collections under Delphes' branch names, with a header on how they were selected."""
    compression = uproot.LZMA(9) if use_max_compression else uproot.ZSTD(3)
    event_count = len(next(iter(collections.values())))
    with (
        write_atomically(path) as temporary_path,
        uproot.recreate(temporary_path, compression=compression) as file,
    ):
        file[SKIM_HEADER] = json.dumps({**header, "format_version": FORMAT_VERSION})
        tree = file.mktree(
            TREE,
            {name: array.type.content for name, array in collections.items()},
            counter_name=lambda name: f"{name}_size",
            field_name=lambda name, leaf: f"{name}.{leaf}",
        )
        for start in range(0, event_count, _BASKET_EVENTS):
            tree.extend(
                {name: array[start : start + _BASKET_EVENTS] for name, array in collections.items()}
            )
