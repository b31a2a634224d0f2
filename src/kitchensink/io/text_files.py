"""Reading a text file in blocks of whole rows."""

import codecs
import io
import re
from collections.abc import Iterator
from typing import TextIO

from kitchensink._utils.atomic import PathLike
from kitchensink.io.compression import open_decompressed, read_decompressed_head

UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_BLOCK_CHARACTERS = 1 << 22
_MAX_QUOTED_LINES = 1000
# Not "#N/A" or "#17" in a first column, which are values.
_COMMENT = re.compile(r"^[ \t]*(?:#[ \t#].*|#[^,;\t|\n]*|```.*)$", re.MULTILINE)
_ERROR_HANDLER = "kitchensink.windows_1252"


def _decode_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "backslashreplace"), error.end


codecs.register_error(_ERROR_HANDLER, _decode_windows_1252)


def open_text(path: PathLike) -> TextIO:
    """Open as UTF-16 after its mark, or else as UTF-8 whose invalid bytes are Windows-1252."""
    encoding = "utf-16" if read_decompressed_head(path).startswith(UTF16_MARKS) else "utf-8-sig"
    return io.TextIOWrapper(open_decompressed(path), encoding, errors=_ERROR_HANDLER)


def iter_blocks(path: PathLike, skipped_line_count: int) -> Iterator[str]:
    """Yield whole lines, without splitting a quoted field that has line breaks."""
    with open_text(path) as file:
        for _ in range(skipped_line_count):
            file.readline()
        while block := file.read(_BLOCK_CHARACTERS):
            block += file.readline()
            if '"' in block and block.count('"') % 2:
                for _ in range(_MAX_QUOTED_LINES):
                    block += (line := file.readline())
                    if line.count('"') % 2:
                        break
            yield block


def remove_comments(block: str) -> str:
    return _COMMENT.sub("", block) if "#" in block or "`" in block else block
