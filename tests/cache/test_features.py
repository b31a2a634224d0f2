"""The feature cache is extended incrementally, and invalidated by its inputs."""

import numpy as np
import pandas as pd

from kitchensink.cache.events import load_sample
from kitchensink.cache.features import update_features
from kitchensink.cache.selection import write_selected_shard
from kitchensink.features import (
    dijet_features,
)
from tests.helpers.events import (
    create_lhco_frame,
    read_demo_particles,
)


def test_cache_computes_each_event_once(tmp_path):
    padded = read_demo_particles("qcd_inclusive", 0, 60)
    padded[0, 1:], padded[1] = 0, 0  # one jet, and none
    source, jets, cache = (
        tmp_path / "events.h5",
        tmp_path / "jets.parquet",
        tmp_path / "cache.parquet",
    )
    create_lhco_frame(padded).to_hdf(source, key="df")
    shard = {"key": None, "index": 0, "count": 1, "role": "background", "labels": None}
    write_selected_shard(source, shard, {"radius": 1.0, "trigger_pt": 1200}, jets)
    expected = dijet_features(source, degree=3)
    narrow_count = expected.mjj.between(3300, 3700).sum()

    assert update_features(jets, cache, (3300, 3700), (3, 1.0), "code") == narrow_count > 0
    assert update_features(jets, cache, None, (3, 1.0), "code") == len(expected) - narrow_count
    assert update_features(jets, cache, (3000, 3400), (3, 1.0), "code") == 0
    stored = pd.read_parquet(cache)
    assert set(stored.file) == {str(source)}
    np.testing.assert_allclose(stored[expected.columns], expected, rtol=1e-7)
    sample = load_sample([cache], (0, 1e4))
    assert (sample.cut_flow["read"], sample.cut_flow["two_jets"]) == (60, 58)
    np.testing.assert_allclose(
        sample.events.read_features(["tau21_j2"])[:, 0],
        expected.tau_2_b1_j2 / expected.tau_1_b1_j2,
        rtol=1e-6,
    )
    assert update_features(jets, cache, (3300, 3700), (3, 1.0), "edited") == narrow_count
    assert update_features(jets, cache, (3300, 3700), (3, 2.0), "edited") == narrow_count
