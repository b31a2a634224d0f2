"""Each documented layout of dijet files, and invalid particles and units."""

import numpy as np
import pandas as pd
import pytest

from kitchensink.errors import InputError
from kitchensink.io.lhco import JET_COLUMNS, count_particle_columns
from tests.features.helpers import read_features
from tests.helpers.events import DEMO, create_lhco_frame, generate_table, read_demo_particles

LABELS = np.arange(12) % 3 == 0


@pytest.fixture(scope="module")
def padded():
    return read_demo_particles("lhco_2prong", 0, 12)


@pytest.fixture(scope="module")
def expected():
    return read_features(DEMO / "dijet/lhco_2prong.root").head(12)


@pytest.mark.parametrize("layout", ["fixed", "table"])
@pytest.mark.parametrize("labelled", [False, True])
def test_particle_layouts(tmp_path, padded, expected, layout, labelled):
    path = tmp_path / "it's a file.h5"
    frame = create_lhco_frame(padded, LABELS if labelled else None)
    frame.to_hdf(path, key="any/key", format=layout, complib="blosc", complevel=5)
    pd.testing.assert_frame_equal(
        read_features(path), expected.assign(label=LABELS.astype(int)) if labelled else expected
    )


def test_label_in_a_separate_block_and_several_keys(tmp_path, padded, expected):
    path = tmp_path / "events.h5"
    create_lhco_frame(padded).rename(columns=str).assign(signal=1).to_hdf(
        path, key="Particles", format="table"
    )
    pd.DataFrame({"x": [1.0]}).to_hdf(path, key="Other")
    pd.testing.assert_frame_equal(read_features(path, key="Particles"), expected.assign(label=1))
    with pytest.raises(InputError, match=r"Other, Particles\. Name one"):
        read_features(path)


def test_identifiers_and_weights_are_not_particles(tmp_path, padded, expected):
    frame = create_lhco_frame(padded).rename(columns=str).reset_index()
    frame = frame.assign(event=np.arange(12) + 5000, run=1, weight=0.5)
    frame.to_hdf(tmp_path / "events.h5", key="df")
    pd.testing.assert_frame_equal(read_features(tmp_path / "events.h5"), expected)
    frame.assign(weight=np.arange(12)).to_hdf(tmp_path / "weighted.h5", key="df")
    weighted = read_features(tmp_path / "weighted.h5")
    pd.testing.assert_frame_equal(weighted.drop(columns="weight"), expected)
    assert weighted.weight.nunique() > 1


def test_extra_qcd_columns_are_read_as_pt_eta_phi(tmp_path, padded, expected):
    names = [f"{axis}{i}" for i in range(700) for axis in ("px", "py", "pz")]
    jets = [
        f"{name}j{j}" for j in (1, 2) for name in ("px", "py", "pz", "m", "tau1", "tau2", "tau3")
    ]
    values = np.hstack([padded.reshape(12, -1), np.full((12, 14), 500.0)])
    pd.DataFrame(values, columns=names + jets).to_hdf(tmp_path / "extra.h5", key="df")
    pd.testing.assert_frame_equal(read_features(tmp_path / "extra.h5"), expected)


def test_lhco_jet_table_is_reordered_by_mass(tmp_path):
    jets = [[1500, 0, 0, 500, -1400, 0, 0, 100], [1500, 0, 0, -1e-5, -1500, 0, 0, 0]]
    frame = pd.DataFrame(jets, columns=JET_COLUMNS).assign(
        tau1j1=8.0, tau1j2=4.0, tau2j1_5=3.0, tau2j2_5=1.0, label=[1, 0]
    )
    frame.to_hdf(tmp_path / "table.h5", key="df")
    table = read_features(tmp_path / "table.h5")
    energy = np.hypot(1500, 500) + np.hypot(1400, 100)
    np.testing.assert_allclose(table.mjj, [np.sqrt(energy**2 - 100**2), 3000])
    columns = ["mj1", "delta_mj", "tau_1_b1_j1", "tau_2_b0.5_j2", "label"]
    assert table[columns].to_numpy().tolist() == [[100, 400, 4, 3, 1], [0, 0, 8, 1, 0]]


def test_truncated_files(tmp_path, padded):
    create_lhco_frame(padded).to_hdf(tmp_path / "whole.h5", key="df")
    for complete_path in (
        tmp_path / "whole.h5",
        DEMO / "dijet/wkk_3w.root",
        DEMO / "dilepton/rs.parquet",
    ):
        truncated_path = tmp_path / f"cut{complete_path.suffix}"
        truncated_path.write_bytes(complete_path.read_bytes()[: complete_path.stat().st_size // 2])
        with pytest.raises(InputError, match="truncated"):
            read_features(truncated_path)


def test_invalid_particles_are_rejected(tmp_path, padded):
    with_nan = padded.copy()
    with_nan[7, 3, 1] = np.nan
    for values, message in ((with_nan, "entry 7 has a NaN"), (padded * [1000, 1, 1], "MeV")):
        create_lhco_frame(values).to_hdf(tmp_path / "bad.h5", key="df", mode="w")
        with pytest.raises(InputError, match=message):
            read_features(tmp_path / "bad.h5")


def test_a_skim_refuses_another_radius():
    with pytest.raises(InputError, match="only jets of radius 1"):
        read_features(DEMO / "dijet/wkk_3w.root", radius=0.8)


def test_masses_in_tev_are_refused(tmp_path):
    table = generate_table(np.random.default_rng(0), 300)
    table.assign(mjj=table.mjj / 1000).to_parquet(tmp_path / "table.parquet")
    with pytest.raises(InputError, match="looks like TeV"):
        read_features(tmp_path / "table.parquet")


@pytest.mark.parametrize("mass", ["m_jj", "dijet_mass"])
def test_a_wide_table_with_a_mass_is_not_particles(tmp_path, mass):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(1, 2, (8, 2200))).add_prefix("f")
    pd.concat([table, pd.DataFrame({mass: rng.uniform(3000, 4000, 8)})], axis=1).to_parquet(
        tmp_path / "wide.parquet"
    )
    np.testing.assert_allclose(read_features(tmp_path / "wide.parquet")[list(table)], table, 1e-6)


def test_names_that_do_not_repeat_in_threes_are_not_particles():
    names = [f"{name}_{index}" for index in range(600) for name in ("e", "px", "py", "pz")]
    assert count_particle_columns(names) == 0
