"""Readers name the file in errors, and read in bounded memory."""

import gzip
import tracemalloc

import numpy as np
import pytest
import uproot

from kitchensink.errors import InputError
from kitchensink.io import read_table
from kitchensink.io.readers import open_reader
from tests.features.helpers import read_features
from tests.helpers.events import generate_table


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.h5", b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "git lfs pull"),
        ("a.root", b"", "is empty"),
        ("a.h5", b"<html>404</html>", "is a web page"),
        ("a.bin", b"\0\1\2", "not a ROOT, HDF5, Parquet"),
        ("a.xlsx", b"PK\3\4\0[Content_Types].xml", "is a spreadsheet"),
        ("a.tar.gz", gzip.compress(bytes(257) + b"ustar"), "is an archive"),
        ("a.csv", b"mjj,a\n-,-\n3500,1\n", "both look like headers"),
        ("a.csv", b"mjj,a\n" + b"3500,1\n" * 40 + b"\0\n", "NUL byte"),
        ("a.pkl", b"\x80\x05\0", "is a pickle"),
        ("a.csv", b"mjj,a\n3500,1\n3400,inf\n", "entry 1 .* 'inf' in column a"),
        ("a.csv", b"mjj,a\n3500,1\n3400,\n", "entry 1 .* column a"),
        ("a.csv", b"mjj;a\n3500;1.5\n3400;1,5\n", "both decimal commas"),
        ("a.csv", b"mjj;a\n3,500;1\n3,400;2\n", "decimal mark or a thousands separator"),
        ("a.csv", b"mjj,a\n3,500,1\n3,400,2\n", "one value for each column"),
        ("a.csv", b"mjj\n3500\n3400,5\n3300,25\n", "1 names, and the rows below it have 2"),
        ("a.csv", b"mjj,a,a\n3500,1,2\n", "two columns named a"),
        ("a.csv", b"mass,a\n3500,1\n", "numeric column mjj"),
        ("a.csv", b"mjj,a\n", "no rows"),
        ("a.csv", b"mjj,a\n3500000,1\n", "MeV"),
        ("a.csv", b"mjj,a\nTeV,1/s\n3500,1\n", "lines 1 and 2 both look like headers"),
    ],
)
def test_error_names_the_invalid_file(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        read_features(tmp_path / name)


def test_a_parquet_file_is_read_in_bounded_memory(tmp_path):
    table = generate_table(np.random.default_rng(0), 500_000)
    table.to_parquet(path := tmp_path / "table.parquet", row_group_size=10_000)
    tracemalloc.start()
    try:
        assert sum(map(len, open_reader(path).iter_all_frames(10_000))) == len(table)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak_bytes < path.stat().st_size / 4


@pytest.mark.parametrize(
    ("name", "function"),
    [("a.root", "root_tables.expand_columns"), ("a.csv", "text_tables.split_frame")],
)
def test_internal_error_is_not_reported_as_a_file_error(tmp_path, monkeypatch, name, function):
    (tmp_path / "a.csv").write_text("x\n1\n")
    with uproot.recreate(tmp_path / "a.root") as file:
        file.mktree("t", {"x": np.ones(3)})
    monkeypatch.setattr(f"kitchensink.io.{function}", lambda *_: [][0])
    with pytest.raises(IndexError, match=f"an error in the .* reader, .*{name}"):
        read_table(tmp_path / name)


@pytest.mark.parametrize("name", ["a.root", "a.parquet", "a.h5", "a.npz", "a.csv.gz"])
def test_corrupt_content_raises_a_file_error(tmp_path, name):
    table, path = generate_table(np.random.default_rng(0), 3000).round(1), tmp_path / name
    columns = {column: table[column].to_numpy() for column in table}
    if name == "a.root":
        with uproot.recreate(path) as file:
            file.mktree("t", columns)
    elif name == "a.parquet":
        table.to_parquet(path, compression="gzip")
    elif name == "a.h5":
        table.to_hdf(path, key="df", complevel=5)
    elif name == "a.npz":
        np.savez_compressed(path, **columns)
    else:
        table.to_csv(path)
    content = bytearray(path.read_bytes())
    start, stop = len(content) // 2, len(content) * 3 // 4
    content[start:stop] = bytes(stop - start)
    path.write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: cannot be read as"):
        read_table(path)
