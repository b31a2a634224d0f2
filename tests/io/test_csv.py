"""CSV dialects, and truncated or summary rows."""

import gzip
import re
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

from kitchensink.errors import InputError
from kitchensink.io import read_table, text_files
from kitchensink.io.readers import open_reader
from tests.features.helpers import read_features
from tests.helpers.events import generate_table

CSV_EDITS = {
    "excel": lambda text: "\ufeff" + text.replace("\n", "\r\n") + ",,,\r\n",
    "spaces": lambda text: text.replace(",", " , ") + "\n\n",
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "capitals": lambda text: text.replace("mjj", "mJJ"),
    "trailing comma": lambda text: text.replace("\n", ",\n"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "aligned": lambda text: text.replace(",", "   "),
    "savetxt": lambda text: "# " + text.replace(",", " "),
    "title": lambda text: "Dijets, run 2\n\n" + text,
    "numeric title": lambda text: "2018\n" + text,
    "title and padding": lambda text: "Run 2 of 2018\n" + text.replace(",", ", "),
    "sep line": lambda text: "sep=|\n" + text.replace(",", "|"),
    "unicode minus": lambda text: text.replace("-", "\u2212"),
    "accounting": lambda text: re.sub(r"-([\d.]+)", r"(\1)", text),
    "markdown": lambda text: f"```csv\n{text}```\n",
    "notes": lambda text: "# made by me\n" + text.replace("\n", ",text\n"),
}


@pytest.mark.parametrize("edit", CSV_EDITS)
def test_csv_dialects_equal_parquet(tmp_path, edit):
    table = generate_table(np.random.default_rng(0), 5)
    table.to_parquet(tmp_path / "clean.parquet")
    (tmp_path / "saved.csv").write_bytes(CSV_EDITS[edit](table.to_csv(index=False)).encode())
    pd.testing.assert_frame_equal(
        read_features(tmp_path / "saved.csv"), read_features(tmp_path / "clean.parquet")
    )


@pytest.mark.parametrize("float_format", [None, "%.4f"])
def test_a_truncated_last_row_is_refused(tmp_path, float_format):
    path, table = tmp_path / "table.csv", generate_table(np.random.default_rng(0), 300)
    text = table.to_csv(index=False, float_format=float_format).rstrip()
    path.write_text(text)
    assert len(read_features(path)) == 300  # complete, though without a final line break
    for length in range(text.rindex("\n") + 2, len(text) - (0 if float_format else 2)):
        path.write_text(text[:length])
        with pytest.raises(InputError, match="looks truncated"):
            read_features(path)


@pytest.mark.parametrize("row_count", [12, 3000])
@pytest.mark.parametrize("statistic", ["sum", "mean"])
def test_a_row_of_totals_is_refused(tmp_path, statistic, row_count):
    table = generate_table(np.random.default_rng(0), row_count)
    table.loc["Total"] = table.agg(statistic).round(3)
    table.to_csv(tmp_path / "table.csv")
    with pytest.raises(InputError, match="row of totals"):
        read_features(tmp_path / "table.csv")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_encodings_and_compression(tmp_path, encoding, compress):
    (tmp_path / "table").write_bytes(compress("mjj;µ\r\n3.500,5;1,5\r\n".encode(encoding)))
    assert read_table(tmp_path / "table").to_dict("list") == {"mjj": [3500.5], "µ": [1.5]}


def test_a_table_without_header_keeps_its_first_row(tmp_path):
    np.savetxt(tmp_path / "table.dat", values := np.random.default_rng(0).normal(size=(4, 3)))
    table = read_table(tmp_path / "table.dat")
    assert list(table) == ["column_0", "column_1", "column_2"]
    np.testing.assert_allclose(table, values)


def test_shards_skip_rows_without_parsing_them(tmp_path, monkeypatch):
    lines = [f"{index},{index / 2},x" for index in range(1000)]
    lines[100] += "\n\n,,\n# a comment\nn,half,note"
    lines[300] = '300,150,"two\n1 lines"'
    (path := tmp_path / "table.csv").write_text("\n".join(["n,half,note", *lines, ""]))
    monkeypatch.setattr(text_files, "_BLOCK_CHARACTERS", 200)
    parser = Mock(wraps=pd.read_csv)
    monkeypatch.setattr(pd, "read_csv", parser)
    shard = pd.concat(open_reader(path).iter_frames(990, 2000, 7))
    assert shard.n.tolist() == shard.index.tolist() == list(range(990, 1000))
    assert parser.call_count <= 6  # of about 60 blocks


def write_late_row(path, header, early_row, late_row, encoding="utf-8"):
    """Write `late_row` after more than 64 kB of other rows."""
    path.write_bytes("\n".join([header, *[early_row] * 20_000, late_row, ""]).encode(encoding))
    return path


@pytest.mark.parametrize(
    ("early_row", "late_row", "expected"),
    [
        ("1;2", "1,234;0,5", [1.234, 0.5]),
        ("1;2", "1,234;0.5", [1234, 0.5]),
        ("1.500;2", "1,25;3", [1.25, 3]),
        ("1;2", "(1,25);1 234,5", [-1.25, 1234.5]),
        ("1,2", '"1,25",3', [1.25, 3]),
        ("1 2", "1,25   3", [1.25, 3]),
    ],
)
def test_decimal_mark_is_inferred_from_all_rows(
    tmp_path, monkeypatch, early_row, late_row, expected
):
    monkeypatch.setattr(text_files, "_BLOCK_CHARACTERS", 30_000)
    path = write_late_row(tmp_path / "a.csv", f"x{early_row[-2]}y", early_row, late_row)
    table = read_table(path)
    assert table.iloc[-1].tolist() == expected
    first_shard = pd.concat(open_reader(path).iter_frames(0, 1, 1))
    assert first_shard.x[0] == table.x[0] == (1500 if "." in early_row else 1)


@pytest.mark.parametrize(
    ("early_row", "late_row", "message"),
    [
        ("1;2", "1,234;3", "'1,234' can be a decimal mark or a thousands separator"),
        ("987;2", "1.234;3", "'1.234' can be a decimal mark or a thousands separator"),
        ("1;2,5", "1.5;3", r"both decimal commas \('2,5'\) and points \('1.5'\)"),
        ("1;2", "3\t4", r"has the delimiter '\\t', and the first rows have ';'"),
    ],
)
def test_a_late_ambiguity_is_named(tmp_path, early_row, late_row, message):
    with pytest.raises(InputError, match=message):
        read_table(write_late_row(tmp_path / "a.csv", "x;y", early_row, late_row))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_late_non_ascii_character_is_decoded(tmp_path, encoding):
    path = write_late_row(tmp_path / "a.csv", "x,type", "1,e", "2,µ€", encoding)
    assert read_table(path).type.iloc[-1] == "µ€"


@pytest.mark.parametrize("header", ["", "mass\n"])
@pytest.mark.parametrize(
    ("late_rows", "expected"),
    [("12,05", 12.05), ("-0,5", -0.5), ("12\n7,5", 7.5), ("1.234,07", 1234.07)],
)
def test_one_column_of_decimal_commas(tmp_path, header, late_rows, expected):
    (path := tmp_path / "a.csv").write_text(header + "3500,5\n" * 200 + f"{late_rows}\n")
    table = read_table(path)
    assert list(table) == [header.strip() or "column_0"]
    assert table.iloc[[0, -1], 0].tolist() == [3500.5, expected]


@pytest.mark.parametrize(
    ("text", "last_row"),
    [
        ("3500,1\n3620,0\n3710,12\n", [3710, 12]),
        ("year,month\n2018,01\n2018,02\n", [2018, 2]),
        ("x,n\n1.230,987\n2.345,12\n", [2.345, 12]),  # fixed decimals
        ("x,n\n987,1\n12,1\n2.345,1\n", [2.345, 1]),  # without trailing zeros
        ("x,n\n-999,1\n-999,2\n1.230,3\n", [1.23, 3]),  # a placeholder
        ("x,n\n-999,1\n-1,2\n1.230,3\n", [1.23, 3]),
        ("x;n\n-999;1\n1.234;3\n", [1.234, 3]),
    ],
)
def test_ordinary_numbers_are_not_ambiguous(tmp_path, text, last_row):
    (path := tmp_path / "a.csv").write_text(text)
    assert read_table(path).iloc[-1].tolist() == last_row


@pytest.mark.parametrize("delimiter", [",", "\t", " ", "|"])
def test_a_grouping_point_is_named_with_any_delimiter(tmp_path, delimiter):
    rows = [f"{mass:,}".replace(",", ".") + f"{delimiter}2\n" for mass in range(903, 1200, 7)]
    (path := tmp_path / "a.csv").write_text("".join([f"mass{delimiter}n\n", *rows]))
    with pytest.raises(InputError, match=r"'1\.050' can be a decimal mark or a thousands"):
        read_table(path)
