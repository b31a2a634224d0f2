"""The kernel that copies a subset of stored bin codes."""

import numpy as np
from numpy.typing import NDArray

from kitchensink._numba.decorators import kernel


@kernel
def gather_codes(
    stored_codes: NDArray[np.uint8],
    feature_indices: NDArray[np.intp],
    rows: NDArray[np.uintp],
    output_indices: NDArray[np.uintp],
    out: NDArray[np.uint8],
) -> None:
    """Set `out[:, output_indices]` to `stored_codes[feature_indices][:, rows]`."""
    for feature, stored_index in enumerate(feature_indices):
        source, target = stored_codes[stored_index], out[feature]
        for i in range(len(rows)):
            target[output_indices[i]] = source[rows[i]]
