"""A sample's stored bin codes: a memory-mapped array [feature, event], and an index file."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from kitchensink.io.stored import load_arrays


def get_codes_path(index_path: str) -> Path:
    return Path(index_path).with_suffix(".npy")


class BinnedEvents:
    """The events of several binned samples, numbered in the order of the samples."""

    def __init__(self, index_paths: Sequence[str]) -> None:
        self.paths = [get_codes_path(index_path) for index_path in index_paths]
        self.sample_indexes = [load_arrays(index_path) for index_path in index_paths]
        self.mjj = self.concatenate_column("mjj")
        self.n_triggered = sum(int(part["n_triggered"]) for part in self.sample_indexes)
        self.selected_weight = sum(
            float(part.get("selected_weight", part["n_triggered"])) for part in self.sample_indexes
        )
        self.weights: np.ndarray | None = None
        if any("weights" in part for part in self.sample_indexes):
            self.weights = np.concatenate(
                [part.get("weights", np.ones(len(part["mjj"]))) for part in self.sample_indexes]
            )

    def concatenate_column(self, name: str) -> np.ndarray:
        return np.concatenate([part[name] for part in self.sample_indexes])

    def read_codes(self, features: Sequence[str], rows: np.ndarray) -> np.ndarray:
        """Read the bin codes as [feature, row], in the order of `rows`."""
        # Imported here so that jobs that only count events do not load numba.
        from kitchensink.cache.code_gathering import gather_codes

        out, offset = np.empty((len(features), len(rows)), dtype=np.uint8), 0
        for path, part in zip(self.paths, self.sample_indexes, strict=True):
            output_indices = np.flatnonzero((rows >= offset) & (rows < offset + len(part["mjj"])))
            if len(output_indices):
                stored_indices = {
                    name: index for index, name in enumerate(part["features"].tolist())
                }
                gather_codes(
                    np.asarray(np.load(path, mmap_mode="r")),
                    np.array([stored_indices[name] for name in features], np.intp),
                    (rows[output_indices] - offset).astype(np.uintp),
                    output_indices.astype(np.uintp),
                    out,
                )
            offset += len(part["mjj"])
        return out
