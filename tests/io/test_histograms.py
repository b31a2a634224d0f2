"""Histograms in files."""

import hist
import numpy as np
import pandas as pd
import pytest
import uproot
import yaml

from kitchensink.errors import InputError
from kitchensink.io import read_histogram

LOW, HIGH, COUNTS = [1, 2.5, 4], [2.5, 4, 7], [30, 0, 12]
HEPDATA_BLOCK = """#: Number of Events,,,{}
m [GeV],m [GeV] LOW,m [GeV] HIGH,Events,error +,error -
1.75,1,2.5,{},5,-5
3.25,2.5,4,0,1,-1
5.5,4,7,12,3,-3

"""
TEXTS = {
    "plain": "low,high,count\n1,2.5,30\n2.5,4,0\n4,7,12\n",
    "typed": "Bin Low;Bin High;Events\r\n1;2,5;30\r\n2,5;4;0\r\n4;7;12\r\n",
    "reversed": "m_min\tm_max\tfit\tyield\n4\t7\t11.5\t12\n2.5\t4\t0.5\t0\n1\t2.5\t31.5\t30\n",
    "overflow": "xlow,xhigh,n\n1,2.5,30\n2.5,4,0\n4,7,12\n7,inf,3\n",
    "edges": "edge,count\n1,30\n2.5,0\n4,12\n7,\n",
    "hepdata": "#: name: Table 1\n"
    + HEPDATA_BLOCK.format("Fit", 29.5)
    + HEPDATA_BLOCK.format("Observed", 30),
}


def assert_bins(histogram):
    assert np.array([histogram.low, histogram.high, histogram.counts]).tolist() == [
        *(LOW, HIGH, COUNTS)
    ]


@pytest.mark.parametrize("name", TEXTS)
def test_text_tables_give_the_same_bins(tmp_path, name):
    (path := tmp_path / "spectrum.csv").write_text(TEXTS[name])
    assert_bins(read_histogram(path))


def test_several_columns_of_counts_need_a_key(tmp_path):
    frame = pd.DataFrame({"low": LOW, "high": HIGH, "a": [1, 2, 3], "b": COUNTS})
    frame.to_csv(path := tmp_path / "spectrum.csv", index=False)
    with pytest.raises(InputError, match="Set `key` to one of: a, b"):
        read_histogram(path)
    assert_bins(read_histogram(path, "b"))


def test_events_with_a_low_and_a_high_mass_are_no_histogram(tmp_path):
    masses = np.sort(np.random.default_rng(0).integers(50, 400, (500, 2)))
    frame = pd.DataFrame(masses, columns=["m_low", "m_high"]).assign(n=3)
    frame.to_parquet(path := tmp_path / "events.parquet")
    with pytest.raises(InputError, match="has no histogram"):
        read_histogram(path)


def test_root_histograms_are_chosen_by_key(tmp_path):
    weighted = hist.Hist.new.Reg(4, 0, 4).Weight().fill([1, 2], weight=2)
    with uproot.recreate(path := tmp_path / "spectra.root") as file:
        file["mjj_2016"] = file["mjj_2017"] = np.array(COUNTS, float), np.array([*LOW, 7.0])
        file["simulation/mjj"] = weighted
    assert_bins(read_histogram(path, "mjj_2017"))
    assert read_histogram(path, "mjj_*").categories.tolist() == ["mjj_2016"] * 3 + ["mjj_2017"] * 3
    with pytest.raises(InputError, match="has the histograms mjj_2016, mjj_2017, simulation/mjj"):
        read_histogram(path)
    with pytest.raises(InputError, match="filled with weights"):
        read_histogram(path, "simulation/mjj")


def test_published_tables_have_their_values(reference_directory):
    path = reference_directory / "spectra/HEPData-ins1759712-v1-Table_2.yaml"
    observed = yaml.safe_load(path.read_text())["dependent_variables"][0]["values"]
    assert read_histogram(path).counts.tolist() == [float(row["value"]) for row in observed]
    with pytest.raises(InputError, match="has the count"):
        read_histogram(path, "Fit")
    path = reference_directory / "spectra/cms_hgg_run1_categories.csv"
    histogram, frame = read_histogram(path), pd.read_csv(path).sort_values(["category", "low"])
    assert histogram.categories.tolist() == frame.category.tolist()
    assert histogram.counts.tolist() == frame["count"].tolist()
