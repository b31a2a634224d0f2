"""The delimiter, the header and the decimal mark of a text table."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from kitchensink._utils.atomic import PathLike
from kitchensink.errors import InputError
from kitchensink.io.decimal_marks import is_decimal_comma_column, settle_decimal_mark
from kitchensink.io.text_files import open_text

WHITESPACE = " "  # as a delimiter: any run of spaces and tabs
_DELIMITERS = ("\t", ";", "|", ",", WHITESPACE)
_HEAD_LINES = 100
_MAX_HEAD_CHARACTERS = 1 << 19
_NUMBER = re.compile(
    r"[-+(\u2212]?(\d([\d.,'\u00a0\u202f\uff0e]*\d)?\.?|[.,]\d+)([ed][-+\u2212]?\d+)?[-)]?"
    r"|[-+]?inf",
    re.I,
)
_MISSING = re.compile(r"|nan|na|n/a|null|none|#n/a", re.I)
type _Row = list[str]


@dataclass(frozen=True)
class TextDialect:
    delimiter: str
    decimal: str
    names: list[str] | None  # None if the table has no header
    column_count: int
    header_line: str
    skipped_line_count: int  # titles, comments and the header


def _read_head(path: PathLike) -> list[str]:
    """Read the lines up to the header and the first rows. Comments do not count as rows."""
    lines, line_count, character_count = [], 0, 0
    with open_text(path) as file:
        for line in file:
            lines.append(line.rstrip("\n"))
            if line.strip() and not _is_comment(line):
                line_count, character_count = line_count + 1, character_count + len(line)
            if line_count >= _HEAD_LINES or (
                character_count > _MAX_HEAD_CHARACTERS and line_count > 5
            ):
                break
    return lines


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith(("#", "```")) and not re.match(r"#(N/A|[A-Z/0]+[!?])", line)


def _split_line(line: str, delimiter: str) -> _Row:
    if delimiter == WHITESPACE:  # a unit in brackets belongs to the name before it
        return [field.strip('"') for field in re.findall(r'"[^"]*"|\S+(?: [\[(]\S+[\])])?', line)]
    fields = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [field.strip() for field in fields]


def _find_modal_width(rows: Sequence[_Row]) -> int:
    """Find the most common field count of the rows that have a number."""
    widths = Counter(len(row) for row in reversed(rows) if any(map(_NUMBER.fullmatch, row)))
    return widths.most_common(1)[0][0] if widths else 0


def _detect_delimiter(lines: Sequence[str]) -> str:
    """Choose the delimiter that gives the most lines equal width, then the most numbers."""
    if not any(re.search(r"\d", line) for line in lines):
        return max(",;\t", key=lines[0].count)

    def compute_score(delimiter: str) -> tuple[int, float]:
        rows = [_split_line(line, delimiter) for line in lines]
        if (width := _find_modal_width(rows)) < 2:
            return 0, 0
        rows = [row for row in rows if len(row) == width]
        if delimiter == WHITESPACE and re.search(r"[\d\"][,;|]$", rows[-1][0]):
            return 0, 0  # the spaces only pad another delimiter
        fields = [field for row in rows[-5:] for field in row if field]
        return len(rows), sum(bool(_NUMBER.fullmatch(field)) for field in fields) / len(fields)

    text = "".join(lines)
    candidates = [delimiter for delimiter in _DELIMITERS if delimiter in text] or [","]
    if len(candidates) == 1:
        return candidates[0]
    best = max(candidates, key=compute_score)
    return best if compute_score(best)[0] else ","


def check_delimiter(block: str, dialect: TextDialect, path: PathLike) -> None:
    """Raise InputError if a row of numbers has its columns only with another delimiter."""
    own = " \t" if dialect.delimiter == WHITESPACE else dialect.delimiter
    for line in block.split("\n"):
        if line.count(dialect.delimiter) == dialect.column_count - 1:
            continue
        for delimiter in [other for other in _DELIMITERS if other in line and other not in own]:
            row = _split_line(line, delimiter)
            if len(row) == dialect.column_count and all(map(_NUMBER.fullmatch, row)):
                raise InputError(
                    f"{path}: the row {line[:40]!r} has the delimiter {delimiter!r}, and the first "
                    f"rows have {dialect.delimiter!r}. Use one delimiter in the whole file."
                )


def _count_preamble_lines(lines: Sequence[str], rows: Sequence[_Row], width: int) -> int:
    """Count the lines before the first that has numbers, and no text, in the numeric columns."""
    full_rows = [row for row in rows if len(row) == width and any(map(_NUMBER.fullmatch, row))]
    last_rows = full_rows[len(full_rows) // 2 :][-9:]
    numeric_columns = [
        index
        for index, column in enumerate(zip(*last_rows, strict=True))
        if 2 * sum(bool(_NUMBER.fullmatch(field)) for field in column) >= len(column)
    ]
    for line_index, (line, row) in enumerate(zip(lines, rows, strict=True)):
        fields = [row[index] for index in numeric_columns if index < len(row)]
        fields = [field for field in fields if not _MISSING.fullmatch(field)]
        next_row = next(filter(None, rows[line_index + 1 :]), [])
        is_title = len(row) < width == len(next_row) and not any(map(_NUMBER.fullmatch, next_row))
        if fields and all(map(_NUMBER.fullmatch, fields)) and not (_is_comment(line) or is_title):
            names = row[1:] if row[0] == "" else row  # pandas' default header is 0, 1, 2, ...
            is_header = len(names) > 2 and names == [str(index) for index in range(len(names))]
            return line_index + is_header
    return len(lines)


def _create_width_error(path: PathLike, line_index: int, name_count: int, width: int) -> InputError:
    return InputError(
        f"{path}: line {line_index + 1} has {name_count} names, and the rows below it have {width} "
        "values. Give one value for each column, with a decimal point and no thousands separator, "
        "and start a title with #."
    )


def _find_header(
    preamble: Sequence[str], first_line: str, delimiter: str, width: int, path: PathLike
) -> tuple[int, _Row] | None:
    """Find the header's line index and names among the titles and comments."""
    rows = {
        index: row
        for index, line in enumerate(preamble)
        if not _is_comment(line) and any(row := _split_line(line, delimiter))
    }
    if not rows:  # np.savetxt writes the header as a comment, with any delimiter
        for index, line in reversed(list(enumerate(preamble))):
            for header_delimiter in (delimiter, *_DELIMITERS):
                names = _split_line(line.lstrip("# "), header_delimiter)
                if len(names) == width and any(names):
                    return index, names
        return None
    first_row = _split_line(first_line, delimiter)
    min_width = max((index + 1 for index, field in enumerate(first_row) if field), default=0)
    candidates = {}
    for index, row in rows.items():
        if len(row) == width - 1 and first_line.startswith('"') and first_row[-1]:
            candidates[index] = ["", *row]  # R's write.table does not name its row names
        elif min(min_width, width) <= len(row) and not any(row[width:]):
            candidates[index] = row
    if not candidates:
        index = max(rows)
        if len(rows[index]) > width and delimiter != WHITESPACE:  # the last columns are empty
            return index, rows[index]
        raise _create_width_error(path, index, len(rows[index]), width)
    index = max(candidates, key=lambda index: sum(map(bool, candidates[index])))
    for later_index, row in rows.items():
        if later_index > index and not any(
            _NUMBER.fullmatch(field) or (field and _MISSING.fullmatch(field)) for field in row
        ):
            if row == rows[index]:
                continue
            raise InputError(
                f"{path}: lines {index + 1} and {later_index + 1} both look like headers "
                f"('{preamble[later_index][:40]}'). Keep one header line; remove a row of units, "
                "or start it with #."
            )
    return index, candidates[index]


def _find_columns(
    lines: Sequence[str], delimiter: str, path: PathLike
) -> tuple[_Row | None, int, int]:
    """Return the column names or None, the column count, and the index of the first data line."""
    rows = [[] if _is_comment(line) else _split_line(line, delimiter) for line in lines]
    width = _find_modal_width(rows)
    preamble_length = _count_preamble_lines(lines, rows, width) if width else len(lines)
    if preamble_length == len(lines):  # no numeric row: the first line is the header
        index = next(i for i, line in enumerate(lines) if line.strip() and not _is_comment(line))
        return rows[index], len(rows[index]), index + 1
    header = _find_header(lines[:preamble_length], lines[preamble_length], delimiter, width, path)
    if header is None:
        return None, width, preamble_length
    index, names = header
    if len(names) < width and any(any(row[len(names) :]) for row in rows[preamble_length:]):
        raise _create_width_error(path, index, len(names), width)
    return names + [""] * (width - len(names)), max(width, len(names)), index + 1


def detect_dialect(path: PathLike) -> TextDialect:
    """Find the dialect, and raise InputError if it is ambiguous.

    The header and the rows below it give the delimiter, which the parser then requires of every
    row. All rows give the decimal mark.
    """
    lines, delimiter = _read_head(path), None
    if lines and (match := re.fullmatch(r'"?sep=(.)"?[,;\t]*', lines[0], re.I)):  # Excel's hint
        delimiter, lines[0] = match[1], ""
    if not (content := [line for line in lines if line.strip() and not _is_comment(line)]):
        raise InputError(f"{path}: has no rows, only comments or blank lines.")
    if delimiter is None:
        delimiter = _detect_delimiter(content)
        if delimiter == "," and is_decimal_comma_column(path, lines):
            delimiter = ";"  # which no row has
    names, column_count, skipped_count = _find_columns(lines, delimiter, path)
    decimal = settle_decimal_mark(path, skipped_count, delimiter)
    header_line = lines[skipped_count - 1] if names else ""
    return TextDialect(delimiter, decimal, names, column_count, header_line, skipped_count)
