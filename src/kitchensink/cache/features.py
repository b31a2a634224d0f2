"""The second cache stage: features for the events in a mass range, each computed only once."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from kitchensink._utils.atomic import PathLike
from kitchensink._utils.progress import create_progress_bar
from kitchensink._utils.seeds import compute_digest
from kitchensink._utils.threads import map_threads
from kitchensink.cache.jets import read_jets
from kitchensink.cache.shards import (
    CATEGORY_COLUMN,
    read_shard_record,
    read_stored_shard,
    write_shard,
)
from kitchensink.cache.shared import SharedCache
from kitchensink.events.categories import format_labels
from kitchensink.events.dijets import Dijets
from kitchensink.events.normalisation import Normalisation
from kitchensink.features.dijet_columns import DijetColumns
from kitchensink.features.names import get_weight_name, list_stored_names
from kitchensink.features.networks.network import Network
from kitchensink.features.substructure import compute_feature_matrix
from kitchensink.features.table_settings import TableSettings

_BATCH_EVENTS = 500


class _Substructure:
    """The substructure features of a shard's events, each loaded or computed on demand."""

    def __init__(self, dijets: Dijets, efp: tuple[int, float], file: str, n_threads: int) -> None:
        self.dijets, self.efp, self.file, self.n_threads = dijets, efp, file, n_threads
        self.names = list_stored_names(efp[0])
        self.values = np.empty((len(self.names), len(dijets)), dtype=np.float32)
        self.is_known = np.zeros(len(dijets), dtype=bool)
        self.computed_count = 0

    def load_shard(self, path: PathLike) -> NDArray[np.bool]:
        """Load the rows of a shard of the same origin, and return the mask of its events."""
        columns = read_stored_shard(path).columns
        is_stored = np.isin(self.dijets.entry, columns["entry"].to_numpy())
        rows = np.flatnonzero(is_stored)
        for name, values in zip(self.names, self.values, strict=True):
            values[rows] = columns[name].to_numpy()
        self.is_known |= is_stored
        return is_stored

    def compute_rows(self, rows: NDArray[np.intp]) -> None:
        if len(missing := rows[~self.is_known[rows]]) == 0:
            return
        with create_progress_bar(f"Features of {self.file}", len(missing), "events") as bar:

            def compute_batch(start: int) -> None:
                batch = missing[start : start + _BATCH_EVENTS]
                self.values[:, batch] = compute_feature_matrix(self.dijets.take(batch), *self.efp).T
                bar.update(len(batch))

            map_threads(compute_batch, range(0, len(missing), _BATCH_EVENTS), self.n_threads)
        self.is_known[missing] = True
        self.computed_count += len(missing)

    def read_column(self, name: str) -> NDArray[np.float32]:
        """Return one feature of all events."""
        self.compute_rows(np.arange(len(self.dijets)))
        return self.values[self.names.index(name)]

    def get_columns(self, rows: NDArray[np.intp]) -> dict[str, np.ndarray]:
        values = self.values if len(rows) == len(self.dijets) else self.values.take(rows, axis=1)
        identifiers = {"entry": self.dijets.entry[rows], "mjj": self.dijets.mjj[rows]}
        return identifiers | dict(zip(self.names, values, strict=True))


def update_features(
    jets_path: PathLike,
    target: PathLike,
    mass_range: Sequence[float] | None,
    efp: tuple[int, float],
    code_hash: str,
    n_threads: int = 1,
    *,
    settings: TableSettings | None = None,
    extra: Sequence[str | Network] = (),
    normalisation: Normalisation | None = None,
    cache: SharedCache | None = None,
) -> int:
    """Write the selected events in `mass_range` to `target`, and count those that were computed.

    The substructure features in `cache` and in `target` are reused if the jets, `efp` =
    (degree, beta) and `code_hash` are unchanged. Its selected events outside the range stay.
    """
    jets_record, dijets = read_shard_record(jets_path), read_jets(jets_path)
    file, origin = jets_record["file"], compute_digest(jets_record["content"], efp, code_hash)
    substructure, mjj = _Substructure(dijets, efp, file, n_threads), dijets.mjj
    low, high = mass_range or (-np.inf, np.inf)
    is_required, is_shared = (mjj >= low) & (mjj <= high), None
    if cache:
        is_shared = cache.read_entry(cache.get_path("features", origin), substructure.load_shard)
    if Path(target).exists() and read_shard_record(target).get("origin") == origin:
        is_required |= substructure.load_shard(target)

    settings, cut_flow = settings or TableSettings(), Counter(jets_record["cut_flow"])
    dijet_columns = DijetColumns(settings, extra, efp[0], file)
    selected, extra_values = dijet_columns.select_events(dijets, substructure.read_column, cut_flow)
    substructure.compute_rows(rows := selected[is_required[selected]])
    if cache and (is_shared is None or (is_shared != substructure.is_known).any()):
        known_rows = np.flatnonzero(substructure.is_known)
        cache.write_entry(
            cache.get_path("features", origin),
            lambda path: write_shard(path, substructure.get_columns(known_rows), {"file": file}),
        )

    columns = substructure.get_columns(rows)
    extra_columns = extra_values[is_required[selected]].T.astype(np.float32, order="C")
    columns |= dict(zip(dijet_columns.features, extra_columns, strict=True))
    if name := dijet_columns.category:
        values = dijet_columns.create_scope(dijets, substructure.read_column).read_column(name)
        columns[CATEGORY_COLUMN] = format_labels(values[rows], f"{file}, column {name}").astype(str)
    weight_column = None
    if dijets.weights is not None:
        columns[weight_column := get_weight_name(columns)] = dijets.weights[rows]
    selected_mjj = mjj[selected].tolist()
    record = {
        "file": file,
        "cut_flow": cut_flow,
        "origin": origin,
        "efp_beta": efp[1],
        "mjj_span": [min(selected_mjj), max(selected_mjj)] if selected_mjj else None,
        "selection": settings.selection,
        "weight_column": weight_column,
        "normalization": normalisation,
        "cross_section_pb": jets_record.get("cross_section_pb"),
    }
    write_shard(target, columns, record)
    return substructure.computed_count
