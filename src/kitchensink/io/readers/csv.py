"""Delimited text files."""

import re
from functools import cached_property
from pathlib import Path

from kitchensink.io.compression import read_decompressed_head
from kitchensink.io.readers import READERS
from kitchensink.io.readers.base import TableReader
from kitchensink.io.tables import Frames
from kitchensink.io.text_dialect import TextDialect, detect_dialect
from kitchensink.io.text_files import UTF16_MARKS


@READERS.register
class CsvReader(TableReader):
    name = "CSV"
    is_fallback = True
    remedy = "Save it as UTF-8 CSV, with the header first and one value for each column."

    @classmethod
    def matches_file(cls, path: Path, head: bytes) -> bool:
        """Accept any text but markup and JSON, whatever the suffix."""
        head = read_decompressed_head(path)
        is_binary = len(re.findall(rb"[\x00-\x08]", head)) > len(
            head
        ) / 200 and not head.startswith(UTF16_MARKS)
        return (
            bool(head) and not is_binary and not re.match(rb"\s*(<[!?a-zA-Z]|\{|\[\s*[{\[])", head)
        )

    @cached_property
    def _dialect(self) -> TextDialect:
        return detect_dialect(self.path)

    def iter_all_frames(self, size: int) -> Frames:
        """Also raise InputError if the last row is truncated or contains totals."""
        from kitchensink.io.csv_checks import check_not_truncated, reject_summary_row

        with self._translate_errors():
            check_not_truncated(self.path, self._dialect)
        return reject_summary_row(super().iter_all_frames(size), self.path)

    def read_frames(self, start: int, stop: int, size: int) -> Frames:
        from kitchensink.io.text_tables import iter_text_frames

        return iter_text_frames(self.path, self._dialect, start, stop, size)
