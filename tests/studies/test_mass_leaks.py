"""The dijet study does not train on columns that reveal the mass."""

import numpy as np
import pytest

from kitchensink.cache.binning import store_codes
from kitchensink.cache.events import load_sample
from kitchensink.io.stored import save_arrays
from kitchensink.studies.weak.pools import EventPools
from kitchensink.studies.weak.samples import SampleSizes
from kitchensink.studies.weak.sampling import TrialSampler
from kitchensink.studies.weak.summary import build_run_tables
from kitchensink.studies.weak.trials import run_repeats
from kitchensink.weak.binning import estimate_edges
from kitchensink.weak.classifier import Classifier
from kitchensink.weak.recipes import Recipe, Subspace
from tests.helpers.events import generate_table
from tests.helpers.shards import write_shards

FEATURES = ["a", "deta", "pt"]
SIZES = SampleSizes((3300, 3700), 200, 4000, 4000, 4000, 1000, seed=0)


@pytest.mark.parametrize(("template", "mass_range"), [("cwola", (0, 9000)), ("iad", (3300, 3700))])
def test_columns_that_jointly_give_the_mass_are_left_out(
    tmp_path, monkeypatch, template, mass_range
):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    table = generate_table(rng, 60_000)[["mjj", "a"]].assign(deta=rng.uniform(0, 2.5, 60_000))
    table.assign(pt=table.mjj / 2 / np.cosh(table.deta / 2)).to_parquet("background.parquet")
    generate_table(rng, 3000, signal=True).assign(deta=1.0, pt=1500.0).to_parquet("signal.parquet")
    for role in ("background", "signal"):
        paths = write_shards({role: {"role": role, "files": f"{role}.parquet"}})
        sample = load_sample(paths, mass_range)
        if role == "background":
            edges = estimate_edges(sample.events, FEATURES, 0)
            save_arrays("edges.npz", features=FEATURES, edges=edges)
        store_codes(sample, "edges.npz", f"{role}.npz")
    pools = EventPools.open(["background.npz"], [], "signal.npz", "signal", SIZES)
    classifier = Classifier(2, Recipe(), Subspace(range(3)))
    run_repeats(TrialSampler(pools, FEATURES), template, 0, 1, classifier, "roc.npz")
    runs, _ = build_run_tables([(template, "signal", "all", 0)], ["roc.npz"], 4000, 25)
    assert runs.excluded_features.item() in ("pt", "deta", "deta, pt", "pt, deta")
