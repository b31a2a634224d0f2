"""Synthetic events with the correlations of the demo's features, suitable only for timing."""

from pathlib import Path

import numpy as np

from benchmarks.harness import Stopwatch

_FACTOR_COUNT = 40
_CHUNK_ROWS = 20_000


class Copula:
    """Normal scores of the first `column_count` features: principal components, and noise."""

    def __init__(self, column_count: int = 1034) -> None:
        import pandas as pd
        from scipy.special import ndtri

        from kitchensink.features import iter_dijet_features
        from tests.helpers.events import DEMO

        tables = [
            next(iter_dijet_features(DEMO / f"dijet/{name}.root")).drop(columns=["mjj", "entry"])
            for name in ("qcd_window", "lhco_3prong")
        ]
        tables = [table.iloc[:, :column_count] for table in tables]
        self.names, background_count = tables[0].columns.tolist(), len(tables[0])
        sorted_background, all_events = np.sort(tables[0], axis=0), pd.concat(tables).to_numpy()
        ranks = [
            np.searchsorted(*pair) for pair in zip(sorted_background.T, all_events.T, strict=True)
        ]
        normal_scores = ndtri((np.transpose(ranks) + 0.5) / (background_count + 1))
        _, singular_values, axes = np.linalg.svd(
            normal_scores[:background_count], full_matrices=False
        )
        self.loadings = (
            singular_values[:_FACTOR_COUNT, None] * axes[:_FACTOR_COUNT] / np.sqrt(background_count)
        ).astype(np.float32)
        self.signal = normal_scores[background_count:].astype(np.float32)
        self.rng = np.random.default_rng(0)

    def draw(self, event_count: int, signal: bool = False) -> np.ndarray:
        if signal:
            table = self.signal[self.rng.integers(len(self.signal), size=event_count)]
        else:
            table = (
                self.rng.standard_normal((event_count, _FACTOR_COUNT), np.float32) @ self.loadings
            )
        return table + 0.2 * (self.rng.random(table.shape, np.float32) - 0.5)

    def write(self, path: Path, mjj: np.ndarray, signal: bool = False) -> None:
        import pyarrow as pa
        import pyarrow.parquet as pq

        fields = [("mjj", pa.float64()), *((name, pa.float32()) for name in self.names)]
        writer_options = {"compression": "none", "use_dictionary": False, "write_statistics": False}
        with pq.ParquetWriter(path, pa.schema(fields), **writer_options) as file:
            for masses in np.array_split(mjj, 1 + len(mjj) // _CHUNK_ROWS):
                columns = np.ascontiguousarray(self.draw(len(masses), signal).T)
                file.write_table(pa.table([masses, *columns], schema=file.schema))


def write_spectrum(_: Stopwatch, path: str, event_count: int, column_count: int = 1034) -> None:
    copula = Copula(column_count)
    copula.write(Path(path), 2700 + copula.rng.exponential(450, event_count))


def write_peak(_: Stopwatch, path: str, event_count: int, column_count: int) -> None:
    copula = Copula(column_count)
    copula.write(Path(path), copula.rng.normal(3500, 140, event_count), signal=True)
