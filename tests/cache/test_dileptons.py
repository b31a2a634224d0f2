"""Shards of selected dilepton events, from Delphes files and from tables."""

from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
import uproot

from kitchensink.cache.selection import write_selected_shard
from kitchensink.events.paper_channels import DILEPTON
from kitchensink.features.dilepton import PAPER_FEATURES, POLAR_COLUMNS, compute_feature_table
from kitchensink.features.table_settings import TableSettings
from kitchensink.studies.outliers.dilepton_samples import DileptonSample
from tests.helpers.events import DEMO


def write_dilepton_shard(path, min_ht, target, role="unlabelled"):
    shard = {"key": None, "index": 0, "count": 1, "labels": None, "role": role, "features": []}
    shard |= {"layout": "dilepton", "settings": asdict(TableSettings())}
    write_selected_shard(path, shard | {"cuts": DILEPTON.format_cuts(min_ht=min_ht)}, {}, target)


def test_dilepton_delphes_file(reference_directory, tmp_path):
    path = reference_directory / "delphes/small_ttbar_dilep.root"
    write_dilepton_shard(path, 200, tmp_path / "out")
    table = pd.read_parquet(tmp_path / "out")
    with uproot.open(path) as file:
        names = [
            "Electron.PT",
            "Muon.PT",
            "Jet.BTag",
            "ScalarHT.HT",
            "Jet.PT",
            "Jet.Eta",
            "Jet.Phi",
        ]
        events = list(
            zip(*(file["Delphes"][name].array(library="np") for name in names), strict=True)
        )
    selected_entries = [
        i
        for i, (e, mu, b, ht, *_) in enumerate(events)
        if len(e) + len(mu) >= 2 and (b & 1).any() and ht[0] > 200
    ]
    assert table.entry.tolist() == selected_entries != []
    x = pd.DataFrame(compute_feature_table(table, PAPER_FEATURES), columns=PAPER_FEATURES)
    assert x.shape[1] == 32
    for row, entry in zip(x.itertuples(), selected_entries, strict=True):
        electrons, muons, _, _, pt, eta, phi = events[entry]
        assert np.hypot(row.Lepton2_px, row.Lepton2_py) == pytest.approx(
            sorted([*electrons, *muons])[-2], rel=1e-5
        )
        expected = pt[0] * np.array([np.cos(phi[0]), np.sin(phi[0]), np.sinh(eta[0])])
        np.testing.assert_allclose([row.Jet1_px, row.Jet1_py, row.Jet1_pz], expected, rtol=1e-5)
        assert (row.Jet5_pz == 0) == (len(pt) < 5)


def test_both_lepton_column_layouts_and_both_weight_conventions(tmp_path):
    table = pd.read_parquet(DEMO / "dilepton/rs.parquet").query("ScalarHT_HT > 501").head(10)
    table = table.assign(gen_xsec=2.0, gen_filter=["a"] * 2 + ["b"] * 8, extra="text")
    flavours = table.rename(
        columns=lambda n: n.replace("Lepton1", "Muon1").replace("Lepton2", "Electron1")
    )
    flavours[
        [f"{name}_{leaf}" for name in ("Muon2", "Electron2") for leaf in ("PT", "Eta", "Phi")]
    ] = 0.0
    table.to_hdf(tmp_path / "leptons.h5", key="df")
    flavours.to_hdf(tmp_path / "flavours.h5", key="other", format="table")
    for name in ("leptons", "flavours"):
        write_dilepton_shard(tmp_path / f"{name}.h5", 500, tmp_path / name)
        np.testing.assert_array_equal(
            pd.read_parquet(tmp_path / name)[POLAR_COLUMNS], table[POLAR_COLUMNS]
        )
    settings = {"role": "background", "process": None, "shards": [tmp_path / "leptons"]}
    for convention, weights in (("per_event", [2] * 10), ("per_subsample", [1] * 2 + [0.25] * 8)):
        sample = DileptonSample.read("s", settings | {"gen_xsec": convention})
        np.testing.assert_allclose(
            sample.compute_weights(luminosity=150), np.multiply(weights, 150_000)
        )


@pytest.mark.parametrize("padding", [-999, -1, 999])
def test_padding_marks_absent_dilepton_objects(tmp_path, padding):
    table = pd.read_parquet(DEMO / "dilepton/rs.parquet").drop(columns="BJet_Multi").head(400)
    table.loc[:199, table.filter(like="BTag").columns] = 0
    padded = table.copy()
    for name in table.filter(like="_PT"):
        padded.loc[table[name] == 0, table.filter(regex=f"^{name[:-2]}").columns] = padding
    assert (padded == padding).any(axis=None)
    for name, frame in (("zeros", table), ("padded", padded)):
        frame.to_parquet(tmp_path / "table.parquet")
        write_dilepton_shard(tmp_path / "table.parquet", 500, tmp_path / name)
    selected = pd.read_parquet(tmp_path / "padded")
    assert selected.entry.min() >= 200
    pd.testing.assert_frame_equal(selected, pd.read_parquet(tmp_path / "zeros"))


def test_the_paper_layout_applies_label_and_weight_columns(tmp_path):
    table = pd.read_parquet(DEMO / "dilepton/rs.parquet").query("ScalarHT_HT > 501").head(6)
    table = table.assign(label=[0, 1] * 3, weight=np.arange(1.0, 7), SumWeights=21.0)

    def read_shard(frame):
        frame.to_parquet(tmp_path / "table.parquet")
        write_dilepton_shard(tmp_path / "table.parquet", 500, tmp_path / "shard", "background")
        return pd.read_parquet(tmp_path / "shard")

    assert read_shard(table.drop(columns="gen_xsec")).weight.tolist() == [1, 3, 5]
    assert "weight" not in read_shard(table)
