"""The decimal mark of a text table, settled on all of its rows."""

import re
from collections.abc import Iterable

from kitchensink._utils.atomic import PathLike
from kitchensink.errors import InputError
from kitchensink.io.text_files import iter_blocks, remove_comments

_SIGN, _SUFFIX = r"[-+(\u2212]?", r"(?:[eE][-+]?\d+)?[-)]?"
_COMMA_NUMBER = rf"{_SIGN}[\d.'\u00a0\u202f{{space}}]*,\d+{_SUFFIX}"
_POINT_NUMBER = rf"{_SIGN}[\d{{comma}}]*\.\d+{_SUFFIX}"
_GROUPED_INTEGER = rf"{_SIGN}[1-9]\d{{0,2}}[.,]\d{{3}}[-)]?"  # its mark can separate thousands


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


def _find_grouping_point(blocks: Iterable[str]) -> str | None:
    """Find a field such as 1.234 in a column that also has whole numbers such as 987.

    A spreadsheet that separates fields by semicolons writes both for integers.
    """
    grouped_fields: dict[int, str] = {}
    integer_columns = set()
    for block in map(remove_comments, blocks):
        for row in (line.split(";") for line in block.split("\n")):
            for index, field in enumerate(field.strip(' "') for field in row):
                if "." in field and re.fullmatch(_GROUPED_INTEGER, field):
                    grouped_fields.setdefault(index, field)
                elif field.lstrip("-").isdigit() and len(field.lstrip("-")) <= 3 and field != "0":
                    integer_columns.add(index)
    return next((field for i, field in grouped_fields.items() if i in integer_columns), None)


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
    elif delimiter != ";" or "any point" not in examples:
        return "."
    elif field := _find_grouping_point(iter_blocks(path, skipped_line_count)):
        cause = f"the point in '{field}' can be a decimal mark or a thousands separator"
    else:
        return "."
    raise InputError(
        f"{path}: {cause}. Save all numbers with a decimal point and no thousands separator."
    )
