"""No flipped bit of a stored search gives a wrong value or a traceback."""

import io

import numpy as np

from kitchensink.errors import InputError
from kitchensink.io.stored import save_arrays
from kitchensink.search.archive import open_archive


def test_flipped_bit_is_refused_or_has_no_effect(tmp_path):
    expected = np.arange(1200.0)  # longer than zipfile's read-ahead
    save_arrays(tmp_path / "result.npz", values=expected)
    content = (tmp_path / "result.npz").read_bytes()
    refused_count = 0
    for index in [*range(420), *range(len(content) - 160, len(content))]:  # all headers
        for bit in range(8):
            corrupt = bytearray(content)
            corrupt[index] ^= 1 << bit
            try:
                with open_archive(io.BytesIO(corrupt), "result.npz") as arrays:
                    values = arrays["values"]
            except InputError:
                refused_count += 1
            else:
                assert np.array_equal(values, expected)
    assert refused_count > 2000
