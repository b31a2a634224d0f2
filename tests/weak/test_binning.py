import numpy as np
import pytest

from kitchensink.weak.binning import encode_features, find_edges


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_codes_count_the_edges_below(dtype):
    rng = np.random.default_rng(0)
    x = np.column_stack(
        [rng.lognormal(0, 5, 3000), rng.integers(0, 3, 3000), np.ones(3000)]
    ).astype(dtype)
    edges = find_edges(x, np.arange(2000))
    codes = encode_features(x, edges, n_threads=2)
    np.testing.assert_array_equal(
        codes, [np.searchsorted(e, c) for e, c in zip(edges, x.T, strict=True)]
    )
    assert set(np.bincount(codes[0, :2000])) == {7, 8}
    np.testing.assert_array_equal(codes[1:], [x[:, 1], np.zeros(3000)])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_values_next_to_an_edge_are_coded_exactly(dtype):
    finite_edges = np.array([-1e300, -1 - 1e-12, -1e-50, 1e-50, 0.1, 1, 1 + 1e-12, 1e300])
    edges = np.pad(finite_edges, (0, 248), constant_values=np.inf)[None]
    nearest = finite_edges[1:-1].astype(dtype)
    neighbours = [np.nextafter(nearest, dtype(bound)) for bound in (-np.inf, np.inf)]
    values = np.concatenate([nearest, *neighbours, [np.finfo(dtype).min, np.finfo(dtype).max]])
    assert values.dtype == dtype
    np.testing.assert_array_equal(
        encode_features(values[:, None], edges)[0], np.searchsorted(edges[0], values)
    )


@pytest.mark.parametrize("thread_count", [1, 3])
def test_selected_rows_are_coded_in_their_order(thread_count):
    rng = np.random.default_rng(0)
    x, rows = rng.normal(size=(1000, 20)), rng.integers(1000, size=700)
    edges = find_edges(x, np.arange(len(x)))
    np.testing.assert_array_equal(
        encode_features(x, edges, thread_count, rows), encode_features(x, edges)[:, rows]
    )
