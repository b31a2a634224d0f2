"""Parquet files."""

import os
from pathlib import Path

import numpy as np

from kitchensink.io.readers import READERS
from kitchensink.io.readers.base import TableReader
from kitchensink.io.tables import Frames, slice_frames


@READERS.register
class ParquetReader(TableReader):
    name = "Parquet"

    @classmethod
    def matches_file(cls, path: Path, head: bytes) -> bool:
        return head.startswith(b"PAR1")

    def read_row_count(self) -> int:
        import pyarrow.parquet as pq

        with Path(self.path).open("rb") as stream:
            return pq.read_metadata(stream).num_rows

    def read_frames(self, start: int, stop: int, size: int) -> Frames:
        import pyarrow as pa
        import pyarrow.parquet as pq

        # A Python file object would cost a copy of each page.
        with pa.OSFile(os.fsencode(Path(self.path).absolute())) as stream:
            file = pq.ParquetFile(stream, pre_buffer=False)  # True would load all row groups
            group_sizes = [file.metadata.row_group(i).num_rows for i in range(file.num_row_groups)]
            first_group = int(np.searchsorted(np.cumsum(group_sizes), start, side="right"))
            batches = file.iter_batches(
                size, range(first_group, len(group_sizes)), use_threads=False
            )
            frames = (batch.to_pandas(use_threads=False) for batch in batches)
            yield from slice_frames(frames, sum(group_sizes[:first_group]), start, stop)
