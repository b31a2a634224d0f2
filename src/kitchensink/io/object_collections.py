"""The collections of physics objects in a tree: which they are, and their momenta and fields."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager

import numpy as np

from kitchensink.events.object_lists import ObjectList, compute_kinematic_fields
from kitchensink.events.object_types import LARGE_JET, MISSING_MOMENTUM
from kitchensink.events.objects import build_momenta, find_object_columns
from kitchensink.events.vector_members import to_component_name
from kitchensink.io.parquet_trees import open_parquet_tree
from kitchensink.io.readers import Reader
from kitchensink.io.readers.pairs import PairReader
from kitchensink.io.readers.parquet import ParquetReader
from kitchensink.io.readers.root import RootLayoutReader, RootReader
from kitchensink.io.root_tables import count_objects, list_collections
from kitchensink.io.root_trees import Arrays, Tree, flatten_values, open_tree

type Fields = Mapping[str, str]  # the column of each field
LEPTON_COLLECTION = "lep(ton)?"  # of electrons and muons together
# Patterns for a collection's name in lower case, in order of preference.
_COLLECTION_PATTERNS = {
    "electron": ("electron", "ele?", LEPTON_COLLECTION),
    "muon": ("muon", "mu", LEPTON_COLLECTION),
    "photon": ("photon", "pho?|gamma"),
    "jet": ("jet", "jets?_?ak4|ak4_?jet|small_?r?_?jet"),
    LARGE_JET: ("fat_?jet", "large_?r?_?jet|jets?_?ak8|ak8_?jet|ljet"),
}
_MISSING_MOMENTUM_NAMES = ("MissingET", "MET", "PuppiMET", "PFMET")
_MISSING_MOMENTUM_SUFFIXES = {
    ("pt", "phi"): ("pt|met|et|", "phi"),
    ("px", "py"): ("p?x", "p?y"),
}
_LEPTON_MASSES = {"electron": 0.000511, "muon": 0.10566}  # GeV; for a collection without masses


def open_object_tree(reader: Reader) -> AbstractContextManager[Tree] | None:
    """Open the reader's file as a tree, if its format can hold collections."""
    if isinstance(reader, PairReader):
        return reader.open_tree()
    if isinstance(reader, RootReader | RootLayoutReader):
        return open_tree(reader.path, reader.key)
    return open_parquet_tree(reader.path) if isinstance(reader, ParquetReader) else None


def matches_collection(pattern: str, name: str) -> bool:
    """Test `name`, which can be a plural or have the affixes of ATLAS's PHYSLITE."""
    return bool(re.fullmatch(f"(analysis)?({pattern})s?(auxdyn)?", name.lower()))


def find_collection(tree: Tree, object_type: str) -> str | None:
    """Find a collection with a usual name and with complete momenta."""
    names, patterns = list_collections(tree), _COLLECTION_PATTERNS[object_type]
    matches = (name for pattern in patterns for name in names if matches_collection(pattern, name))
    return next((name for name in matches if find_momentum_fields(map_fields(tree, name))), None)


def map_fields(tree: Tree, collection: str) -> dict[str, str]:
    prefix = f"{collection}_"
    return {
        to_component_name(name.removeprefix(prefix)): name
        for name in tree.list_columns(jagged=True)
        if name.startswith(prefix)
    }


def find_momentum_fields(fields: Fields) -> dict[str, str] | None:
    """Map the components of one coordinate system to their columns."""
    components = find_object_columns("", fields)
    return components and {component: fields[name] for component, name in components.items()}


def find_missing_momentum(tree: Tree, collection: str | None) -> dict[str, str] | None:
    """Map two components of `collection`, or by default of one with a usual name, to columns."""
    names = [*tree.list_columns(jagged=False), *tree.list_columns(jagged=True)]
    for prefix in [collection] if collection else _MISSING_MOMENTUM_NAMES:
        for components, suffixes in _MISSING_MOMENTUM_SUFFIXES.items():
            patterns = [re.compile(f"{re.escape(prefix)}_?({end})", re.I) for end in suffixes]
            columns = [next(filter(pattern.fullmatch, names), "") for pattern in patterns]
            if all(columns):
                return dict(zip(components, columns, strict=True))
    return None


def _read_kinematics(
    components: Mapping[str, np.ndarray], object_type: str, scale: float
) -> dict[str, np.ndarray]:
    """Return the KINEMATIC_FIELDS in GeV. Stored polar coordinates keep their exact values."""
    values = {
        name: array.astype(float) * (1 if name in ("eta", "phi") else scale)
        for name, array in components.items()
    }
    zeros = np.zeros(len(next(iter(values.values()))))
    if object_type == MISSING_MOMENTUM:
        values["eta" if "pt" in values else "pz"] = zeros
    if object_type in _LEPTON_MASSES and "m" not in values:  # the energy is too imprecise for it
        values["m"] = zeros + _LEPTON_MASSES[object_type]
        values.pop("e", None)
    if "e" not in values:
        values.setdefault("m", zeros)
    with np.errstate(all="ignore"):
        fields = compute_kinematic_fields(build_momenta(values))
    stored = {"mass" if name == "m" else name: array for name, array in values.items()}
    return {name: stored.get(name, array) for name, array in fields.items()}


def _read_collection(
    arrays: Arrays,
    entry: np.ndarray,
    tree: Tree,
    object_type: str,
    columns: Mapping[str, Fields],
    scale: float,
) -> ObjectList:
    names = [name for fields in columns.values() for name in fields.values()]
    counts = np.ones(len(entry), dtype=np.int64)
    if not isinstance(arrays[names[0]], np.ndarray):
        counts = count_objects({name: arrays[name] for name in names}, entry, tree.path)
    momentum, fields = (
        {field: flatten_values(arrays[name]) for field, name in columns[group].items()}
        for group in ("momentum", "fields")
    )
    return ObjectList(counts, fields | _read_kinematics(momentum, object_type, scale))


def iter_object_lists(
    tree: Tree,
    collections: Mapping[str, Mapping[str, Fields]],
    scale: float,
    start: int,
    stop: int,
    size: int,
) -> Iterator[dict[str, ObjectList]]:
    """Yield the objects of each type in chunks, with their momenta multiplied by `scale`.

    `collections` has each type's columns, as "momentum" and "fields".
    """
    groups = [fields for columns in collections.values() for fields in columns.values()]
    names = list(dict.fromkeys(name for fields in groups for name in fields.values()))
    for entry, arrays in tree.iter_arrays(names, start, stop, size):
        yield {
            object_type: _read_collection(arrays, entry, tree, object_type, columns, scale)
            for object_type, columns in collections.items()
        }


def filter_fields(fields: Fields, names: Iterable[str]) -> dict[str, str]:
    """Keep the `fields` among `names`, in any letter case, under their spelling in `names`."""
    columns = {field.lower(): column for field, column in fields.items()} | dict(fields)
    return {n: column for n in names if (column := columns.get(n) or columns.get(n.lower()))}
