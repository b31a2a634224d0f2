"""One interface to ROOT's TTree and RNTuple, as ROOT or uproot wrote them."""

import functools
import operator
import re
import weakref
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import awkward as ak
import numpy as np
import uproot

from kitchensink._utils.atomic import PathLike
from kitchensink.errors import InputError
from kitchensink.io.read_errors import translate_read_errors

type Arrays = dict[str, ak.Array | np.ndarray]
_TTREE_CLASSES = ("TTree", "TNtuple", "TNtupleD")
_TREE_CLASSES = (*_TTREE_CLASSES, "ROOT::RNTuple")
_METADATA_TREES = (
    *("Runs", "LuminosityBlocks", "MetaData", "ParameterSets"),  # CMS
    "GetIntegratedLuminosity/LumiTuple",  # LHCb
)
XAOD_WEIGHTS = "EventInfoAuxDyn_mcEventWeights"  # read without the variations after the first
_REMEDY = (
    "If ROOT itself cannot read it either, it is truncated or damaged; copy or generate it again."
)


class Tree(ABC):
    """Columns by name. "Jet.PT" and "Jet_PT" are both named "Jet_PT"."""

    path: PathLike
    name: str
    entry_count: int

    @abstractmethod
    def __contains__(self, name: str) -> bool: ...

    @abstractmethod
    def list_columns(self, jagged: bool) -> list[str]:
        """List the columns with a list of numbers per event, or else those of fixed size."""

    @abstractmethod
    def _list_boundaries(self, names: Sequence[str]) -> Iterable[int]:
        """List the entries at which a range can start without decompressing anything twice."""

    @abstractmethod
    def read_arrays(self, names: Sequence[str], start: int, stop: int) -> Arrays:
        """Read jagged columns as awkward arrays, and the others as NumPy arrays."""

    def get_counter(self, name: str) -> Hashable:
        """Return a value that two jagged columns share only if the format aligns their lists."""
        return name

    def iter_arrays(
        self, names: Sequence[str], start: int, stop: int, size: int
    ) -> Iterator[tuple[np.ndarray, Arrays]]:
        """Yield the entry numbers and the columns of chunks of at most `size` entries."""
        stop = min(stop, self.entry_count)
        boundaries = np.array([*self._list_boundaries(names), self.entry_count])
        while start < stop:
            index = min(int(np.searchsorted(boundaries, start + size)), len(boundaries) - 1)
            # Whole chunks, so that their limits do not depend on how the file was written.
            read_stop = min(start + size * -((start - int(boundaries[index])) // size), stop)
            arrays = self.read_arrays(names, start, read_stop)
            for offset in range(0, read_stop - start, size):
                yield (
                    np.arange(start + offset, min(start + offset + size, read_stop)),
                    arrays
                    if read_stop - start <= size
                    else {name: array[offset : offset + size] for name, array in arrays.items()},
                )
            start = read_stop


class _Leaf(NamedTuple):
    branch: uproot.TBranch
    members: tuple[str, ...] = ()  # the path of a data member in an unsplit object


def _name_branches(tree: uproot.TTree) -> dict[str, uproot.TBranch]:
    """Name the branches that have no sub-branches. A parent of Delphes fails on its fBits.

    ROOT names the members of a split object without the object, unless its name ends with a dot.
    """
    pairs = [
        (top.name.rstrip("."), branch)
        for top in tree.branches
        for branch in (top, *top.itervalues(recursive=True))
        if not branch.branches
    ]
    name_counts = Counter(branch.name for _, branch in pairs)
    branches = {}
    for top_name, branch in pairs:
        is_ambiguous = name_counts[branch.name] > 1 or branch.name.startswith("fCoordinates.")
        has_prefix = is_ambiguous and not branch.top_level
        branches[f"{top_name}.{branch.name}" if has_prefix else branch.name] = branch
    return {
        name if name.replace(".", "_") in branches else name.replace(".", "_"): branch
        for name, branch in branches.items()
    }


def _get_content(branch: uproot.TBranch) -> uproot.interpretation.Interpretation:
    """Return the interpretation of one value of a branch, jagged or not."""
    interpretation = branch.interpretation
    return interpretation.content if isinstance(interpretation, uproot.AsJagged) else interpretation


def _iter_members(interpretation: uproot.AsStridedObjects) -> Iterator[tuple[str, ...]]:
    """Yield the path of each number in an unsplit object, without its headers and TObject's."""
    for name, member in interpretation.members:
        if isinstance(member, uproot.AsStridedObjects):
            yield from ((name, *path) for path in _iter_members(member))
        elif name and not name.startswith("@"):
            yield (name,)


class _TTree(Tree):
    def __init__(
        self, path: PathLike, name: str, tree: uproot.TTree, friends: dict[str, uproot.TTree]
    ) -> None:
        self.path, self.name, self.entry_count = path, name, tree.num_entries
        self._branches = _name_branches(tree)
        for alias, friend in friends.items():
            for column, branch in _name_branches(friend).items():
                self._branches[f"{alias}_{column}" if column in self._branches else column] = branch

    @cached_property
    def _leaves(self) -> dict[str, _Leaf]:
        """The readable columns. Interpreting all branches is slow, so this is done on demand."""
        leaves = {}
        for name, branch in self._branches.items():
            if isinstance(content := _get_content(branch), uproot.AsStridedObjects):
                for path in _iter_members(content):
                    leaves["_".join([name, *path])] = _Leaf(branch, path)
            elif isinstance(content, uproot.AsStrings | uproot.interpretation.numerical.Numerical):
                leaves[name] = _Leaf(branch)
        return leaves

    def _get_leaf(self, name: str) -> _Leaf:
        return _Leaf(self._branches[name]) if name in self._branches else self._leaves[name]

    def __contains__(self, name: str) -> bool:
        return name in self._branches  # which omits the members of unsplit objects

    def list_columns(self, jagged: bool) -> list[str]:
        return [
            name
            for name, leaf in self._leaves.items()
            if isinstance(leaf.branch.interpretation, uproot.AsJagged) == jagged
            and not name.endswith(("fBits", "fUniqueID"))
        ]

    def get_counter(self, name: str) -> Hashable:
        branch = self._get_leaf(name).branch
        counter = branch.count_branch
        return (branch if counter is None else counter).cache_key

    def _list_boundaries(self, names: Sequence[str]) -> Iterable[int]:
        offsets = (self._get_leaf(name).branch.entry_offsets for name in names)
        return max(offsets, key=len, default=[])

    def read_arrays(self, names: Sequence[str], start: int, stop: int) -> Arrays:
        arrays = {}
        for name in names:
            branch, members = self._get_leaf(name)
            is_jagged = isinstance(branch.interpretation, uproot.AsJagged | uproot.AsObjects)
            array = branch.array(
                entry_start=start, entry_stop=stop, library="ak" if is_jagged or members else "np"
            )
            array = functools.reduce(operator.getitem, members, array)
            if name == XAOD_WEIGHTS:
                array = array[:, :1]
            arrays[name] = ak.to_numpy(array) if members and not is_jagged else array
        return arrays


def _iter_leaves(
    form: ak.forms.Form, path: tuple[str, ...], depth: int
) -> Iterator[tuple[tuple[str, ...], int]]:
    """Yield the path of each number or string in `form`, and the number of enclosing lists."""
    if form.is_record:
        for field in form.fields:
            if not field.startswith(("_collection", ":")):  # anonymous; ROOT projects their leaves
                yield from _iter_leaves(form.content(field), (*path, field), depth)
    elif form.is_numpy or form.parameter("__array__") == "string":
        yield path, depth
    elif form.is_list:
        yield from _iter_leaves(form.content, path, depth + (not form.is_regular))


class _RNTuple(Tree):
    def __init__(self, path: PathLike, name: str, ntuple: uproot.behaviors.RNTuple.RNTuple) -> None:
        self.path, self.name, self.entry_count = path, name, ntuple.num_entries
        self._ntuple = ntuple

    @cached_property
    def _form(self) -> ak.forms.Form:
        return self._ntuple.to_akform()[0]

    @cached_property
    def _leaves(self) -> dict[str, tuple[tuple[str, ...], int]]:
        leaves = _iter_leaves(self._form, (), 0)
        return {"_".join(path).replace(".", "_"): (path, depth) for path, depth in leaves}

    def __contains__(self, name: str) -> bool:
        return name in self._leaves

    def list_columns(self, jagged: bool) -> list[str]:
        return [name for name, (_, depth) in self._leaves.items() if depth == jagged]

    def get_counter(self, name: str) -> Hashable:
        path = self._leaves[name][0]
        is_list = self._form.content(path[0]).is_list
        return path[:1] if is_list else name

    def _list_boundaries(self, names: Sequence[str]) -> Iterable[int]:
        return [cluster.num_first_entry for cluster in self._ntuple.cluster_summaries]

    def read_arrays(self, names: Sequence[str], start: int, stop: int) -> Arrays:
        leaves = {name: self._leaves[name] for name in names}
        paths = {".".join(path) for path, _ in leaves.values()}
        records = self._ntuple.arrays(
            filter_field=lambda field: field.path in paths, entry_start=start, entry_stop=stop
        )
        arrays = {}
        for name, (path, depth) in leaves.items():
            array = records
            for field in path:
                array = array[field]
            arrays[name] = array if depth else ak.to_numpy(array)
        return arrays


@contextmanager
def open_root_file(path: PathLike) -> Iterator[uproot.ReadOnlyDirectory]:
    """Open a ROOT file, and convert uproot's errors inside the block to an InputError."""
    # As a stream: uproot splits a string at colons, and a memory map would stay resident.
    with (
        translate_read_errors(path, "ROOT", _REMEDY),
        Path(path).open("rb") as stream,
        uproot.open(
            stream, array_cache=None, use_threads=False, minimal_ttree_metadata=False
        ) as file,
    ):
        if file.file.fEND > (size := Path(path).stat().st_size):
            raise InputError(
                f"{path}: is truncated, since it has {size} of the {file.file.fEND} bytes that "
                "its header states. Copy or generate it again."
            )
        yield file


class _Friend(NamedTuple):
    alias: str
    tree_name: str
    file_name: str  # empty if the friend is in the same file


def _list_friends(tree: object) -> list[_Friend]:
    """List the trees that `TTree::AddFriend` attached to `tree`."""
    elements = (
        tree.member("fFriends", none_if_missing=True) if isinstance(tree, uproot.TTree) else None
    )
    return [
        _Friend(*(str(element.member(name)) for name in ("fName", "fTreeName", "fTitle")))
        for element in elements or ()
    ]


def _list_friend_locations(path: PathLike, friend: _Friend) -> list[Path]:
    """List the stored name, resolved from the directory of `path`, and then the file beside it."""
    directory, stored = Path(path).parent, Path(friend.file_name)
    return [directory / stored, *[directory / stored.name] * (stored.name != Path(path).name)]


def _find_friend_file(path: PathLike, friend: _Friend) -> Path:
    locations = _list_friend_locations(path, friend)
    return next(filter(Path.is_file, locations), locations[-1])


def list_friend_locations(path: PathLike) -> list[str]:
    """List the paths at which the friends of any tree of the ROOT file `path` are looked up."""
    with open_root_file(path) as file:
        trees = file.values(filter_classname=_TTREE_CLASSES)
        friends = [friend for tree in trees for friend in _list_friends(tree) if friend.file_name]
    return sorted({str(p) for friend in friends for p in _list_friend_locations(path, friend)})


def _open_friend(
    file: uproot.ReadOnlyDirectory, path: PathLike, name: str, friend: _Friend, stack: ExitStack
) -> uproot.TTree:
    friend_path = _find_friend_file(path, friend) if friend.file_name else Path(path)
    subject = f"{path}: the tree {name} has the friend {friend.tree_name} in {friend_path}, which"
    remedy = "or remove the friend with TTree::RemoveFriend"
    source = file
    if friend.file_name and friend_path.is_file():
        source = stack.enter_context(open_root_file(friend_path))
    if not friend_path.is_file() or friend.tree_name not in source:
        raise InputError(f"{subject} does not exist. Put it there, {remedy}.")
    tree, entry_count = source[friend.tree_name], file[name].num_entries
    if tree.member("fTreeIndex") is not None:
        cause = "is joined by an index"
    elif tree.num_entries != entry_count:
        cause = f"has {tree.num_entries} entries for its {entry_count}"
    else:
        return tree
    raise InputError(f"{subject} {cause}. Write both with the same order of events, {remedy}.")


def split_key(key: str | None) -> tuple[str, str]:
    """Separate the cycle from a key.

    >>> split_key("/Events;1/Muon"), split_key(None)
    (('Events/Muon', ';1'), ('', ''))
    """
    cycle = re.search(r";\d*", key := (key or "").strip("/"))
    return (key.replace(cycle[0], ""), cycle[0].rstrip(";")) if cycle else (key, "")


def _find_tree_name(file: uproot.ReadOnlyDirectory, path: PathLike, key: str) -> str:
    classes = file.classnames(cycle=False)
    names = [name for name, class_name in classes.items() if class_name in _TREE_CLASSES]
    if not names:
        content = ", ".join(f"{name} ({classes[name]})" for name in list(classes)[:5]) or "nothing"
        raise InputError(
            f"{path}: has no TTree or RNTuple; it holds {content}. Give a file of events. If "
            "Delphes wrote it, its run failed; generate it again."
        )
    if key:
        matches = [name for name in names if name in (key, key.rpartition("/")[0])]
    else:
        matches = [name for name in names if name == "Delphes"]
        matches = matches or [name for name in names if name not in _METADATA_TREES]
        if len(matches) > 1:
            friends = [friend for name in matches for friend in _list_friends(file[name])]
            attached = {friend.tree_name for friend in friends if not friend.file_name}
            matches = [name for name in matches if name not in attached]
    if len(matches) != 1:
        raise InputError(f"{path}: holds the trees {', '.join(names)}. Name one of them as `key`.")
    return matches[0]


def find_tree(file: uproot.ReadOnlyDirectory, path: PathLike, key: str | None) -> Tree:
    """Find the tree that `key` names or starts with, or without a key the only tree of events.

    The tree includes its friends' columns, and keeps their files open for as long as it exists.
    """
    key, cycle = split_key(key)
    name = _find_tree_name(file, path, key)
    if cycle and name + cycle not in (stored_keys := file.keys(filter_name=name.split("/")[-1])):
        raise InputError(f"{path}: has no {name}{cycle}. Name {' or '.join(stored_keys)} in `key`.")
    if not isinstance(tree := file[name + cycle], uproot.TTree):
        return _RNTuple(path, name, tree)
    with ExitStack() as stack:
        friends = {
            friend.alias: _open_friend(file, path, name + cycle, friend, stack)
            for friend in _list_friends(tree)
        }
        joined = _TTree(path, name, tree, friends)
        weakref.finalize(joined, stack.pop_all().close)
    return joined


@contextmanager
def open_tree(path: PathLike, key: str | None = None) -> Iterator[Tree]:
    with open_root_file(path) as file:
        yield find_tree(file, path, key)


def _is_plain_list(array: ak.Array) -> bool:
    """Test for the layout that uproot returns, which needs none of awkward's slower functions."""
    return isinstance(array.layout, ak.contents.ListOffsetArray) and array.layout.content.is_numpy


def flatten_values(array: ak.Array | np.ndarray) -> np.ndarray:
    """Concatenate the events' values."""
    if isinstance(array, np.ndarray):
        return array
    if _is_plain_list(array):
        offsets = array.layout.offsets.data
        return array.layout.content.data[offsets[0] : offsets[-1]]
    return ak.to_numpy(ak.flatten(array))


def count_values(array: ak.Array) -> np.ndarray:
    """Count each event's values."""
    if _is_plain_list(array):
        return np.diff(array.layout.offsets.data).astype(np.int64, copy=False)
    return ak.to_numpy(ak.num(array))
