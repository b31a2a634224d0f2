"""Parquet files."""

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
class ParquetReader(TableReader):
    """The columns that have a fixed size per event."""

    name = "Parquet"

    @classmethod
    def matches_file(cls, path: Path, head: bytes) -> bool:
        return head.startswith(b"PAR1")

    def select_reader(self) -> Reader:
        from kitchensink.io.parquet_files import list_leaves, open_parquet_file

        if not self.key:
            return self
        with self._translate_errors(), open_parquet_file(self.path) as file:
            leaves = list_leaves(file.schema_arrow)
        has_collection = any(leaf.is_jagged for leaf in leaves.values())
        return ParquetPairReader(self.path, self.key) if has_collection else self

    def list_collections(self) -> list[str]:
        from kitchensink.io.parquet_trees import open_parquet_tree
        from kitchensink.io.root_tables import list_collections

        with self._translate_errors(), open_parquet_tree(self.path) as tree:
            return list_collections(tree)

    def read_row_count(self) -> int:
        from kitchensink.io.parquet_files import open_parquet_file

        with open_parquet_file(self.path) as file:
            return file.metadata.num_rows

    def read_frames(self, start: int, stop: int, size: int) -> Frames:
        from kitchensink.io.parquet_files import iter_parquet_frames

        return iter_parquet_frames(self.path, start, stop, size)


@READERS.register
class ParquetPairReader(PairReader):
    name = "ParquetPairs"

    def open_tree(self) -> AbstractContextManager[Tree]:
        from kitchensink.io.parquet_trees import open_parquet_tree

        return open_parquet_tree(self.path)

    def _find_collection(self, tree: Tree) -> str:
        return str(self.key)
