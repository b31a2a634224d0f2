"""HDF5 files: tables that pandas wrote, and plain datasets."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from kitchensink.io.readers import READERS
from kitchensink.io.readers.base import Reader, TableReader
from kitchensink.io.readers.pairs import PairReader
from kitchensink.io.tables import Frames

if TYPE_CHECKING:
    from kitchensink.io.root_trees import Tree


@READERS.register
class Hdf5Reader(TableReader):
    name = "HDF5"

    @classmethod
    def matches_file(cls, path: Path, head: bytes) -> bool:
        # The signature can follow a user block, as in MATLAB's files.
        return any(head.startswith(b"\x89HDF", offset) for offset in (0, 512, 1024, 2048))

    def select_reader(self) -> Reader:
        if not self.key:
            return self
        from kitchensink.io.plain_hdf5 import is_jagged_group

        with self._translate_errors():
            is_jagged = is_jagged_group(self.path, self.key)
        return Hdf5PairReader(self.path, self.key) if is_jagged else self

    def list_collections(self) -> list[str]:
        from kitchensink.io.plain_hdf5 import list_jagged_groups

        with self._translate_errors():
            return list_jagged_groups(self.path)

    def read_row_count(self) -> int:
        from kitchensink.io.plain_hdf5 import is_pandas_table, open_array_table

        if is_pandas_table(self.path, self.key):
            from kitchensink.io.pandas_hdf5 import count_hdf5_rows

            return count_hdf5_rows(self.path, self.key)
        with open_array_table(self.path, self.key) as table:
            return table.row_count

    def read_frames(self, start: int, stop: int, size: int) -> Frames:
        from kitchensink.io.plain_hdf5 import is_pandas_table, open_array_table

        if is_pandas_table(self.path, self.key):
            from kitchensink.io.pandas_hdf5 import iter_hdf5_frames

            yield from iter_hdf5_frames(self.path, self.key, start, stop, size)
        else:
            with open_array_table(self.path, self.key) as table:
                yield from table.iter_frames(start, stop, size)


@READERS.register
class Hdf5PairReader(PairReader):
    name = "HDF5Pairs"

    def open_tree(self) -> AbstractContextManager[Tree]:
        from kitchensink.io.hdf5_trees import open_hdf5_tree

        return open_hdf5_tree(self.path, str(self.key))

    def _find_collection(self, tree: Tree) -> str:
        return tree.name
