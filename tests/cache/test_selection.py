"""Shards of selected dijet events, from particle files and from tables."""

import numpy as np
import pandas as pd
import pytest

from kitchensink.cache.selection import write_selected_shard
from kitchensink.errors import InputError
from kitchensink.io.lhco import read_master_key
from tests.helpers.events import create_lhco_frame, generate_table, read_demo_particles

LABELS = np.arange(12) % 3 == 0


@pytest.mark.parametrize(("role", "entries"), [("signal", [6, 9]), ("background", [7, 8, 10, 11])])
def test_master_key_splits_a_black_box_by_role(tmp_path, role, entries):
    padded = read_demo_particles("lhco_2prong", 0, 12)
    create_lhco_frame(padded).to_hdf(tmp_path / "box.h5", key="df")
    (tmp_path / "key").write_text("".join(f"{2.0 * label}\r\n" for label in LABELS))
    shard = {"key": None, "index": 1, "count": 2, "role": role, "labels": tmp_path / "key"}
    write_selected_shard(
        tmp_path / "box.h5", shard, {"radius": 1.0, "trigger_pt": 1200}, tmp_path / "out"
    )
    assert pd.read_parquet(tmp_path / "out").entry.tolist() == entries
    with pytest.raises(InputError, match="12 labels for 13 events"):
        read_master_key(tmp_path / "key", 13)


@pytest.mark.parametrize("suffix", ["csv", "parquet", "h5"])
def test_table_shards_cover_each_row_once(tmp_path, suffix):
    table, path = generate_table(np.random.default_rng(0), 103), tmp_path / f"table.{suffix}"
    options = {"csv": {}, "parquet": {"row_group_size": 20}, "h5": {"key": "t"}}[suffix]
    getattr(table, f"to_{suffix.replace('h5', 'hdf')}")(path, **options)
    for index in range(3):
        shard = {"key": None, "index": index, "count": 3, "role": "signal", "labels": None}
        write_selected_shard(path, shard, {}, tmp_path / str(index))
    stored = pd.concat(pd.read_parquet(tmp_path / str(index)) for index in range(3))
    assert stored.columns.tolist() == ["file", "entry", "mjj", "a", "b", "c"]
    assert (stored.entry.tolist(), stored.mjj.tolist()) == (list(range(103)), table.mjj.tolist())
