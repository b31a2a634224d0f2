"""Reading stored bin codes, against NumPy indexing."""

import numpy as np

from kitchensink.cache.codes import BinnedEvents
from kitchensink.io.stored import save_arrays


def test_rows_of_several_samples_are_read_in_the_requested_order(tmp_path):
    rng = np.random.default_rng(0)
    codes = rng.integers(255, size=(3, 50), dtype=np.uint8)
    paths = [str(tmp_path / f"{name}.npz") for name in ("first", "second")]
    np.save(tmp_path / "first.npy", codes[:, :20])
    np.save(tmp_path / "second.npy", codes[::-1, 20:])
    save_arrays(paths[0], features=["a", "b", "c"], mjj=np.ones(20), n_triggered=20)
    save_arrays(paths[1], features=["c", "b", "a"], mjj=np.ones(30), n_triggered=30)
    events, rows = BinnedEvents(paths), rng.permutation(50)[:40]
    np.testing.assert_array_equal(events.read_codes(["c", "a"], rows), codes[[2, 0]][:, rows])
    assert events.read_codes(["a"], rows[:0]).shape == (1, 0)
