"""Reading a text table in blocks, so that a shard does not parse the rows before it."""

import io
import re
import warnings

import pandas as pd

from kitchensink._utils.atomic import PathLike
from kitchensink.errors import InputError
from kitchensink.io.tables import Frames, create_column_names, split_frame
from kitchensink.io.text_dialect import WHITESPACE, TextDialect, check_delimiter
from kitchensink.io.text_files import iter_blocks, remove_comments

_LINE_WITHOUT_DIGITS = re.compile(r"\n[^\d\n]*\n")
_ASCII_EQUIVALENTS = str.maketrans(
    {"\u00a0": " ", "\u202f": " ", "\u2212": "-"}
    | {chr(code + 0xFEE0): chr(code) for code in b"0123456789+-.,"}  # full-width forms
)
_NUMBER_REWRITES = {
    r"(\d)[dD]([-+]\d)": r"\1e\2",
    r"^\((.*[.,]\d+)\)$": r"-\1",
    r"^(.*[.,]\d+)-$": r"-\1",
}
_LOCALIZED_NUMBER = (
    r"[-+]?(?:\d*|[1-9]\d{{0,2}}(?:[{group}' ]\d{{3}})+)(?:[{decimal}]\d+)?(?:[eE][-+]?\d+)?"
)


def _count_plain_rows(block: str, dialect: TextDialect) -> int | None:
    """Count the rows without parsing them, or return None unless each line is one row."""
    if (
        "#" in block
        or "`" in block
        or not block.endswith("\n")
        or (dialect.header_line and dialect.header_line in block)
        or not re.match(r"[^\d\n]*\d", block)
        or _LINE_WITHOUT_DIGITS.search(block)
        or ('"' in block and any(line.count('"') % 2 for line in block.split("\n")))
    ):
        return None
    return block.count("\n")


def _convert_localized_numbers(column: pd.Series, decimal: str) -> pd.Series:
    """Convert the numbers in a text column that spreadsheets or Fortran formatted."""
    if not column.astype("str").str.match("\\s*[-+(\u2212]?[0-9.,\uff10-\uff19]").any():
        return column
    group = "." if decimal == "," else ","
    text = column.astype("str").str.translate(_ASCII_EQUIVALENTS).str.strip()
    for pattern, replacement in _NUMBER_REWRITES.items():
        text = text.str.replace(pattern, replacement, regex=True)
    is_number = text.str.fullmatch(_LOCALIZED_NUMBER.format(group=group, decimal=decimal))
    text = text.str.replace(f"[{group}' ]", "", regex=True).str.replace(decimal, ".")
    converted = text.where(is_number, column)
    try:
        return pd.to_numeric(converted)
    except ValueError:  # the error about an invalid cell should not blame the valid ones
        return converted if is_number.mean() > 0.5 else column


def _call_parser(block: str, dialect: TextDialect) -> pd.DataFrame:
    def parse_block(low_memory: bool) -> pd.DataFrame:
        return pd.read_csv(
            io.BytesIO(block.encode()),
            sep=r"\s+" if dialect.delimiter == WHITESPACE else dialect.delimiter,
            decimal=dialect.decimal,
            names=range(dialect.column_count),
            skipinitialspace=" " in block,
            index_col=False,
            low_memory=low_memory,
        )

    with warnings.catch_warnings():
        # pandas only warns when it drops the surplus values of a row.
        warnings.simplefilter("error", pd.errors.ParserWarning)
        warnings.simplefilter("error", pd.errors.DtypeWarning)
        try:
            return parse_block(low_memory=True)  # a third faster
        except pd.errors.DtypeWarning:
            return parse_block(low_memory=False)


def _parse_block(block: str, dialect: TextDialect, path: PathLike) -> pd.DataFrame:
    if "\0" in block:
        raise InputError(
            f"{path}: has a NUL byte, as an interrupted write can leave. Remove it, or write the "
            "file again."
        )
    block = remove_comments(block)
    try:
        frame = _call_parser(block, dialect)
        text_columns = frame.select_dtypes(exclude=["number", "bool"]).columns
        if len(text_columns) and dialect.header_line and dialect.header_line in block:
            # Concatenated files repeat their header.
            pattern = f"^\ufeff?{re.escape(dialect.header_line)}$"
            frame = _call_parser(re.sub(pattern, "", block, flags=re.MULTILINE), dialect)
            text_columns = frame.select_dtypes(exclude=["number", "bool"]).columns
    except (pd.errors.ParserWarning, pd.errors.ParserError) as error:
        check_delimiter(block, dialect, path)
        cause = (
            "has a quotation mark that is never closed. Close or remove it"
            if "EOF inside string" in str(error)
            else f"has a row with more than {dialect.column_count} values. Give one value for "
            "each column, and quote text that contains the delimiter"
        )
        raise InputError(f"{path}: {cause}.") from error
    if 0 in text_columns and frame.iloc[:, -1].hasnans:
        check_delimiter(block, dialect, path)
    if frame[0].hasnans:
        frame = frame.dropna(how="all")
    for index in text_columns:
        frame[index] = _convert_localized_numbers(frame[index], dialect.decimal)
    frame.columns = dialect.names or create_column_names(dialect.column_count)
    return frame


def iter_text_frames(
    path: PathLike, dialect: TextDialect, start: int, stop: int, size: int
) -> Frames:
    offset = 0
    for block in iter_blocks(path, dialect.skipped_line_count):
        row_count = _count_plain_rows(block, dialect) if offset < start else None
        if row_count is None or offset + row_count > start:
            frame = _parse_block(block, dialect, path)
            row_count = len(frame)
            yield from split_frame(frame.iloc[max(start - offset, 0) : stop - offset], size)
        if (offset := offset + row_count) >= stop:
            return
