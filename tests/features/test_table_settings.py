"""The mass, units, weights, defined columns and selection of a table."""

import numpy as np
import pandas as pd
import pytest

from kitchensink.errors import ConfigError, InputError
from kitchensink.features import dijet_features
from tests.features.test_column_roles import create_official_table
from tests.helpers.events import generate_table


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return generate_table(np.random.default_rng(0), 300)


def read_features(table, **settings):
    table.to_parquet("table.parquet")
    return dijet_features("table.parquet", **settings)


@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_the_role_mass_takes_any_column_in_any_unit(table, scale):
    table["M"] = table.pop("mjj") * scale
    with pytest.raises(InputError, match=r"column_roles: \{M: mass\}"):
        read_features(table)
    features = read_features(table.assign(mjj=table.a + 9), column_roles={"m": "mass"})
    assert features.columns.tolist() == ["mjj", "a", "b", "c", "entry"]
    assert features.mjj.tolist() == table.M.tolist()
    with pytest.raises(ConfigError, match="role mass to a and M"):
        read_features(table, column_roles={"M": "mass", "a": "mass"})
    with pytest.raises(InputError, match="has no column typo"):
        read_features(table, column_roles={"typo": "mass"})


def test_numbered_columns_with_a_mass_are_not_particles(table):
    features = read_features(table.set_axis(list("0123"), axis=1), column_roles={"0": "mass"})
    assert features.mjj.tolist() == table.mjj.tolist()


@pytest.mark.parametrize(("unit", "scale"), [("MeV", 1e3), ("TeV", 1e-3)])
def test_units_are_converted_before_expressions(table, unit, scale):
    scaled = table.assign(mjj=table.mjj * scale, a=table.a * scale, b=table.b * scale)
    with pytest.raises(InputError, match=f"column_units: {{mjj: {unit}}}"):
        read_features(scaled)
    features = read_features(scaled, column_units={"*": unit, "c": "GeV"}, selection="mjj > 3200")
    np.testing.assert_allclose(features[table.columns], table.query("mjj > 3200"))


def test_the_selection_precedes_the_check_for_missing_values(table):
    table["a"] = table.a.where(table.b > 0)
    features = read_features(table, selection=["b > 0", "c < 1"], columns={"d": "sqrt(b)"})
    expected = table.query("b > 0 and c < 1")
    assert features.entry.tolist() == expected.index.tolist()
    np.testing.assert_allclose(features.d, np.sqrt(expected.b))
    assert len(read_features(table, selection=["b > 99"])) == 0


def test_columns_defined_from_metadata_are_not_features(table):
    label = (table.a > 1).astype(int)
    table = table.assign(label=label, flag=1 - label, w=table.c**2, run=table.index % 7)
    table = table.assign(y=np.sign(table.b), truth=label)
    leaks = {f"from_{i}": f"a + {name}" for i, name in enumerate(table.columns[4:])}
    columns = {"indirect": "from_0 * b", **leaks, "product": "a * b"}
    features = read_features(table, columns=columns, column_roles={"truth": "ignored"})
    assert features.columns.tolist() == [
        "mjj",
        "a",
        "b",
        "c",
        "product",
        "entry",
        "weight",
        "label",
    ]
    assert features.attrs["excluded_features"]["indirect"] == "defined from label (truth label)"
    assert "from_3" in read_features(table, columns=columns, column_roles={"from_3": "feature"})


def test_one_weight_column_is_applied(table):
    weights = table.pop("c")  # some are negative
    features = read_features(table.assign(genWeight=weights, w=weights, puWeight=1.0))
    assert features.weight.tolist() == weights.tolist()


def test_several_weight_columns_need_a_choice(table):
    table = table.assign(genWeight=table.c + 0.5, puWeight=table.b**2)
    features = read_features(table)
    assert list(features)[-3:] == ["entry", "genWeight", "puWeight"]
    assert features.puWeight.tolist() == table.puWeight.tolist()
    assert "ambiguous among genWeight, puWeight" in features.attrs["excluded_features"]["puWeight"]
    chosen = read_features(table, column_roles={"puWeight": "weight"})
    assert chosen.weight.tolist() == table.puWeight.tolist()
    product = read_features(table, columns={"total_weight": "genWeight * puWeight"})
    assert product.weight.tolist() == (table.genWeight * table.puWeight).tolist()


def test_an_lhco_table_has_deta(table):
    table = create_official_table().head(300).assign(pzj1=table.a * 2000)
    features = read_features(table, selection=["abs(deta) < 1.3"])
    expected = table[np.abs(np.arcsinh(table.pzj1 / table.pxj1)) < 1.3]
    assert features.entry.tolist() == expected.index.tolist() != table.index.tolist()


def test_real_dimuons_peak_at_the_z_boson(reference_directory):
    path = reference_directory / "cms_dimuons/Zmumu_Run2011A.csv"
    features = dijet_features(path, columns={"mjj": "mass(1, 2)"}, selection=["Q1 != Q2"])
    muons = pd.read_csv(path).query("Q1 != Q2")
    angular = np.cosh(muons.eta1 - muons.eta2) - np.cos(muons.phi1 - muons.phi2)
    np.testing.assert_allclose(features.mjj, np.sqrt(2 * muons.pt1 * muons.pt2 * angular))
    assert features.mjj.median() == pytest.approx(91.2, abs=1)
    assert features.attrs["excluded_features"]["pt1"] == "determines the mass mjj"
    assert "iso1" in features


def test_a_defined_mass_equals_the_stored_one_and_excludes_all_momenta(reference_directory):
    path = reference_directory / "formats/uproot-Zmumu.root"
    features = dijet_features(path, columns={"mjj": "mass(1, 2)"})
    np.testing.assert_allclose(features.mjj, dijet_features(path, column_roles={"M": "mass"}).mjj)
    assert features.columns.tolist() == ["mjj", "Q1", "Q2", "entry"]
