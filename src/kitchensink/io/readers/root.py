"""ROOT files. Their trees' columns select among this module's readers and the specific ones."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from kitchensink.io.readers import READERS
from kitchensink.io.readers.base import Reader, TableReader
from kitchensink.io.readers.pairs import PairReader
from kitchensink.io.tables import Frames

if TYPE_CHECKING:
    from kitchensink.io.root_trees import Tree


def _get_key_collection(tree: Tree, key: str | None) -> str | None:
    """Return "Muon" for the key "Events/Muon" of the tree "Events"."""
    from kitchensink.io.root_trees import split_key

    return split_key(key)[0].removeprefix(tree.name).lstrip("/") or None


@READERS.register
class RootReader(TableReader):
    """The columns of a TTree or an RNTuple that have a fixed size per event."""

    name = "ROOT"

    @classmethod
    def matches_file(cls, path: Path, head: bytes) -> bool:
        return head.startswith(b"root\0")

    def select_reader(self) -> Reader:
        from kitchensink.io import delphes, nanoaod
        from kitchensink.io.root_tables import find_only_collection
        from kitchensink.io.root_trees import open_tree

        with open_tree(self.path, self.key) as tree:
            if _get_key_collection(tree, self.key):
                name = RootPairReader.name
            elif delphes.is_delphes_tree(tree):
                name = "Delphes"
            elif nanoaod.is_nanoaod_tree(tree):
                name = "NanoAOD" if nanoaod.find_candidates(tree) else "NanoAODJets"
            else:
                name = RootPairReader.name if find_only_collection(tree) else self.name
        return READERS[name](self.path, self.key)

    def read_row_count(self) -> int:
        from kitchensink.io.root_trees import open_tree

        with open_tree(self.path, self.key) as tree:
            return tree.entry_count

    def list_collections(self) -> list[str]:
        from kitchensink.io.root_tables import list_collections
        from kitchensink.io.root_trees import open_tree

        with open_tree(self.path, self.key) as tree:
            return [f"{tree.name}/{name}" for name in list_collections(tree)]

    def read_frames(self, start: int, stop: int, size: int) -> Frames:
        from kitchensink.io.root_tables import iter_scalar_frames
        from kitchensink.io.root_trees import open_tree

        with open_tree(self.path, self.key) as tree:
            yield from iter_scalar_frames(tree, self.path, start, stop, size)


class RootLayoutReader(Reader):
    """The base of the readers that only `RootReader.select_reader` selects."""

    @classmethod
    def matches_file(cls, path: Path, head: bytes) -> bool:
        return False

    def open_table(self) -> TableReader:
        return RootReader(self.path, self.key)


@READERS.register
class RootPairReader(RootLayoutReader, PairReader):
    name = "ROOTPairs"

    def open_tree(self) -> AbstractContextManager[Tree]:
        from kitchensink.io.root_trees import open_tree

        return open_tree(self.path, self.key)

    def _find_collection(self, tree: Tree) -> str:
        from kitchensink.io.root_tables import find_only_collection

        return _get_key_collection(tree, self.key) or find_only_collection(tree) or ""

    def open_table(self) -> TableReader:
        with self.open_tree() as tree:
            if _get_key_collection(tree, self.key) or not tree.list_columns(jagged=False):
                return self
        return super().open_table()
