"""EFPs equal energyflow's, and N-subjettiness equals fastjet's."""

import os
import subprocess
import sys

import awkward as ak
import numpy as np
import pytest

from kitchensink._numba import target
from kitchensink.errors import ConfigError, InputError
from kitchensink.features import (
    energy_flow_polynomials,
    n_subjettiness,
)
from kitchensink.features.efp.products import count_tile_rows
from tests.helpers.events import (
    compute_fastjet_taus,
    create_efp_set,
    generate_jet,
)


@pytest.mark.parametrize(
    ("size", "phi"),
    [
        *[(1, 0), (2, 0), (3, 1), (4, 0), (9, -2), (33, np.pi)],
        pytest.param(250, np.pi, marks=pytest.mark.slow),
    ],
)
def test_efps_equal_energyflow(size, phi):
    jet = generate_jet(np.random.default_rng(size), size, phi)
    np.testing.assert_allclose(
        energy_flow_polynomials([jet])[0], create_efp_set().compute(jet)[1:], rtol=1e-9, atol=0
    )


def test_efps_of_250_constituents_equal_energyflow_before_collinear_splitting():
    rng = np.random.default_rng(0)
    jet = generate_jet(rng, 60, np.pi)  # energyflow's time grows as the fourth power of the size
    parents = rng.permutation(np.arange(250) % len(jet))
    shares = rng.uniform(0.1, 1, len(parents))
    split = jet[parents]
    split[:, 0] *= shares / np.bincount(parents, shares)[parents]
    np.testing.assert_allclose(
        energy_flow_polynomials([split])[0], create_efp_set().compute(jet)[1:], rtol=1e-9, atol=0
    )


TILE_SCRIPT = """
import sys
import numpy as np
from kitchensink._numba import target

registers, input_path, output_path = sys.argv[1:]
target.detect_vector_registers = lambda: getattr(target, registers)
from kitchensink.features import energy_flow_polynomials
from kitchensink.features.efp.products import TILE_ROWS

efps = energy_flow_polynomials(list(np.load(input_path).values()))
np.savez(output_path, efps=efps, tile_rows=TILE_ROWS)
"""


@pytest.mark.parametrize(("registers", "tile_rows"), [("AVX512", 8), ("AVX2", 4), ("SSE2", 2)])
def test_efps_equal_energyflow_for_each_tile_shape(tmp_path, registers, tile_rows):
    rng = np.random.default_rng(0)
    # Every remainder of the tile size, in an order that leaves other jets' values in the buffers.
    jets = [generate_jet(rng, size) for size in (41, *rng.permutation(np.arange(1, 26)))]
    np.savez(tmp_path / "jets.npz", *jets)
    # The cache's key has the CPU but not the overridden registers.
    is_native = target.detect_vector_registers() == getattr(target, registers)
    subprocess.run(
        [sys.executable, "-c", TILE_SCRIPT, registers, tmp_path / "jets.npz", tmp_path / "out.npz"],
        env=os.environ | ({} if is_native else {"NUMBA_CACHE_DIR": str(tmp_path)}),
        check=True,
    )
    expected = [create_efp_set().compute(jet)[1:] for jet in jets]
    with np.load(tmp_path / "out.npz") as result:
        assert result["tile_rows"] == tile_rows
        np.testing.assert_allclose(result["efps"], expected, rtol=1e-9, atol=0)


def test_neon_has_the_tile_shape_of_avx2():
    assert count_tile_rows(target.NEON) == count_tile_rows(target.AVX2)


@pytest.mark.parametrize(("degree", "beta"), [(1, 1.0), (4, 0.5), (6, 1.5), (7, 2.0)])
def test_efp_degree_and_beta(degree, beta):
    jet = generate_jet(np.random.default_rng(degree), 12)
    expected = create_efp_set(degree, beta).compute(jet)[1:]
    np.testing.assert_allclose(energy_flow_polynomials([jet], degree, beta)[0], expected, rtol=1e-9)


def test_padded_and_jagged_jets_agree():
    rng = np.random.default_rng(0)
    jets = [generate_jet(rng, size) for size in (5, 0, 17)]
    padded = np.stack([np.pad(jet, ((0, 20 - len(jet)), (0, 0))) for jet in jets])
    expected = energy_flow_polynomials(jets)
    assert not expected[1].any()
    np.testing.assert_array_equal(energy_flow_polynomials(padded), expected)
    np.testing.assert_array_equal(
        energy_flow_polynomials(ak.Array([j.tolist() for j in jets])), expected
    )


@pytest.mark.parametrize("seed", range(5))
def test_efps_are_infrared_and_collinear_safe(seed):
    rng = np.random.default_rng(seed)
    jet = generate_jet(rng, rng.integers(4, 40))
    split = np.vstack([jet[1:], jet[0] * [0.3, 1, 1], jet[0] * [0.7, 1, 1], [1e-13, 0.9, 0.5]])
    before, after = energy_flow_polynomials([jet, rng.permutation(split) + np.array([0, 1.0, 3.0])])
    np.testing.assert_allclose(after, before, rtol=1e-7)


def test_limits_are_refused():
    jet = generate_jet(np.random.default_rng(0), 1001)
    with pytest.raises(InputError, match="1001 constituents"):
        energy_flow_polynomials([jet])
    with pytest.raises(ConfigError, match="degree"):
        energy_flow_polynomials([jet[:3]], degree=8)
    with pytest.raises(InputError, match="Jet 1 has a NaN"):
        n_subjettiness([jet[:3], jet[:3] * np.nan])


def test_taus_equal_fastjet():
    rng = np.random.default_rng(1)
    jets = [
        generate_jet(rng, size, phi) for size in (1, 2, 5, 9, 10, 40, 150) for phi in (0, np.pi, -1)
    ]
    # With beta = 0.5, a particle that sits on its axis adds the root of a rounding error.
    np.testing.assert_allclose(
        n_subjettiness(jets), compute_fastjet_taus(jets), rtol=1e-6, atol=1e-4
    )
