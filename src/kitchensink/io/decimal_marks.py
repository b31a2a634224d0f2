"""The decimal mark of a text table, settled on all of its rows."""

import csv
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable

from kitchensink._utils.atomic import PathLike
from kitchensink.errors import InputError
from kitchensink.io.text_files import iter_blocks, remove_comments

_SIGN, _SUFFIX = r"[-+(\u2212]?", r"(?:[eE][-+]?\d+)?[-)]?"
_COMMA_NUMBER = rf"{_SIGN}[\d.'\u00a0\u202f{{space}}]*,\d+{_SUFFIX}"
_POINT_NUMBER = rf"{_SIGN}[\d{{comma}}]*\.\d+{_SUFFIX}"
_GROUPED_INTEGER = rf"{_SIGN}[1-9]\d{{0,2}}[.,]\d{{3}}[-)]?"  # its mark can separate thousands
_GROUPED_FIELD = re.compile(rf"^{_SIGN}[1-9]\d{{0,2}}\.\d{{3}}[-)]?$", re.MULTILINE)
_SHORT_INTEGER = re.compile(r"^-?[1-9]\d{0,2}$", re.MULTILINE)
_COMMA_ROW = re.compile(rf"{_SIGN}(\d+|[1-9]\d{{0,2}}(\.\d{{3}})+(?=,))(,\d+)?{_SUFFIX}")
# Two integers are not written as 12,05 or -0,5, and a row of two values has a comma.
_SINGLE_NUMBER_ROW = re.compile(r".*,0\d.*|[-\u2212]0,.*|[^,]+")


def _compile_field(number: str, delimiter: str, is_decisive: bool) -> re.Pattern[str]:
    """Match a whole field that is `number`, and if `is_decisive` not a grouped integer."""
    separators = r"\s" if delimiter == " " else rf"\n{re.escape(delimiter)}"
    quoted = number.format(space=" ", comma=",")
    unquoted = number.format(space=" " * (delimiter != " "), comma="," * (delimiter != ","))
    if delimiter == "," and number == _COMMA_NUMBER:
        unquoted = "(?!)"
    end = rf" *(?![^{separators}])"
    in_quotes, outside = (rf'(?!{_GROUPED_INTEGER}")', rf"(?!{_GROUPED_INTEGER}{end})")
    return re.compile(
        rf"(?<![^{separators}]) *+"
        rf'(?:"{in_quotes * is_decisive}{quoted}"|{outside * is_decisive}{unquoted}){end}'
    )


def is_decimal_comma_column(path: PathLike, lines: Iterable[str]) -> bool:
    """Test whether each row is one number such as 12,05, and some row cannot be two integers.

    `lines` are the file's first lines. A comma in the header shows that there are several columns.
    """
    preamble = list(itertools.takewhile(lambda line: not _COMMA_ROW.fullmatch(line.strip()), lines))
    if any("," in line for line in preamble):
        return False
    has_comma = has_single_number = False
    previous_row = ""
    for block in map(remove_comments, iter_blocks(path, len(preamble))):
        for row in filter(None, map(str.strip, block.split("\n"))):
            if not _COMMA_ROW.fullmatch(row):
                return False
            # The first row can be a title and the last can be truncated, so they need a comma.
            is_evidence = has_comma and _SINGLE_NUMBER_ROW.fullmatch(previous_row)
            has_single_number |= bool(is_evidence)
            has_comma, previous_row = has_comma or "," in row, row
    return has_single_number or bool(
        "," in previous_row and _SINGLE_NUMBER_ROW.fullmatch(previous_row)
    )


def _find_grouping_point(blocks: Iterable[str], delimiter: str) -> str | None:
    """Find a field such as 1.234 in a column that also has whole numbers such as 987.

    Semicolons imply a locale that writes integers so. With another delimiter, the column must have
    a field such as 1.230, since a program that writes 987 without decimals would drop that zero,
    and several whole numbers, since one can be a placeholder. Only whole numbers of the field's
    sign count: -999 among positive values is a placeholder too.
    """
    grouped_fields: dict[tuple[int, bool], str] = {}  # by column index, and whether it is positive
    integers = defaultdict[tuple[int, bool], set[str]](set)
    for block in map(remove_comments, blocks):
        lines = block.split("\n")
        rows = map(str.split, lines) if delimiter == " " else csv.reader(lines, delimiter=delimiter)
        for index, column in enumerate(itertools.zip_longest(*rows, fillvalue="")):
            text = "\n".join(field.strip(' "') for field in dict.fromkeys(column))
            for field in _SHORT_INTEGER.findall(text):
                integers[index, field[0] != "-"].add(field)
            for field in _GROUPED_FIELD.findall(text):
                if delimiter == ";" or field.endswith("0"):
                    grouped_fields.setdefault((index, field[0] not in "-(\u2212"), field)
    min_count = 1 if delimiter == ";" else 2
    return next(
        (field for key, field in grouped_fields.items() if len(integers[key]) >= min_count), None
    )


def settle_decimal_mark(path: PathLike, skipped_line_count: int, delimiter: str) -> str:
    """Return "." or ",". Raise InputError if the rows have both, or can be read with either."""
    searches = {  # each is repeated in every block until it finds a field
        "any point": (".", _compile_field(_POINT_NUMBER, delimiter, is_decisive=False)),
        "any comma": (",", _compile_field(_COMMA_NUMBER, delimiter, is_decisive=False)),
        "comma": (",", _compile_field(_COMMA_NUMBER, delimiter, is_decisive=True)),
        "point": (".", _compile_field(_POINT_NUMBER, delimiter, is_decisive=True)),
    }
    examples: dict[str, str] = {}
    for block in map(remove_comments, iter_blocks(path, skipped_line_count)):
        for name, (mark, pattern) in searches.items():
            is_possible = mark in block and (mark != delimiter or '"' in block)
            if name not in examples and is_possible and (match := pattern.search(block)):
                examples[name] = match[0].strip(' "')
        if "point" in examples and delimiter == ",":  # other commas are text or group thousands
            return "."
    if "comma" in examples and "point" in examples:
        cause = (
            f"has both decimal commas ('{examples['comma']}') and points ('{examples['point']}')"
        )
    elif "comma" in examples:
        return ","
    elif "point" in examples:
        return "."
    elif "any comma" in examples:
        cause = (
            f"the comma in '{examples['any comma']}' can be a decimal mark or a thousands separator"
        )
    elif "any point" not in examples:
        return "."
    elif field := _find_grouping_point(iter_blocks(path, skipped_line_count), delimiter):
        cause = f"the point in '{field}' can be a decimal mark or a thousands separator"
    else:
        return "."
    raise InputError(
        f"{path}: {cause}. Save all numbers with a decimal point and no thousands separator."
    )
