"""The base of the readers of one collection's two leading objects."""

from abc import abstractmethod
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from kitchensink.io.readers.base import TableReader
from kitchensink.io.tables import Frames

if TYPE_CHECKING:
    from kitchensink.io.root_trees import Tree


class PairReader(TableReader):
    """The two leading objects and the per-event columns, in the events that have two objects.

    Only the `select_reader` of the file's format selects such a reader.
    """

    @classmethod
    def matches_file(cls, path: Path, head: bytes) -> bool:
        return False

    @abstractmethod
    def open_tree(self) -> AbstractContextManager[Tree]: ...

    @abstractmethod
    def _find_collection(self, tree: Tree) -> str: ...

    def read_row_count(self) -> int:
        from kitchensink.io.root_tables import count_pairs, list_fields

        with self.open_tree() as tree:
            collection = self._find_collection(tree)
            return count_pairs(tree, f"{collection}_{list_fields(tree, collection, self.path)[0]}")

    def read_frames(self, start: int, stop: int, size: int) -> Frames:
        from kitchensink.io.root_tables import iter_pair_frames

        with self.open_tree() as tree:
            collection = self._find_collection(tree)
            yield from iter_pair_frames(tree, collection, self.path, start, stop, size)
