"""A sample's events, read back from its feature shards."""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kitchensink.cache.shards import CATEGORY_COLUMN, read_shard_columns, read_shard_record
from kitchensink.cache.weights import scale_cut_flow
from kitchensink.errors import InputError
from kitchensink.events.categories import CATEGORY
from kitchensink.events.cut_flow import STANDARD_CUTS, get_selection_key
from kitchensink.events.table import EventTable
from kitchensink.features.names import RATIOS, add_ratio_names, compute_ratio

_NON_FEATURE_COLUMNS = ("file", "entry", "mjj", CATEGORY_COLUMN)


@dataclass(frozen=True)
class ShardFeatures:
    """The features of several shards, whose rows are numbered consecutively."""

    names: list[str]
    paths: Sequence[str]
    stored_columns: list[set[str]]
    offsets: NDArray[np.intp]  # the first row of each shard, and the total

    def iter_chunks(
        self, names: Sequence[str], rows: NDArray[np.intp]
    ) -> Iterator[NDArray[np.float32]]:
        shard_rows = np.split(rows, np.searchsorted(rows, self.offsets[1:-1]))
        for index, (path, stored) in enumerate(zip(self.paths, self.stored_columns, strict=True)):
            if len(local_rows := shard_rows[index] - self.offsets[index]) == 0:
                continue
            inputs = {
                source for name in names for source in ([name] if name in stored else RATIOS[name])
            }
            columns = read_shard_columns(path, sorted(inputs))
            table = np.empty((len(names), len(local_rows)), dtype=np.float32)
            for name, out in zip(names, table, strict=True):
                if name in stored:
                    out[:] = columns[name][local_rows]
                else:
                    out[:] = compute_ratio(
                        *(columns[source][local_rows] for source in RATIOS[name])
                    )
            yield table.T


@dataclass(frozen=True)
class CachedSample:
    """The events of some shards within the closed `mass_range`, in the order of the shards."""

    events: EventTable
    shard_indices: NDArray[np.intp]  # of each event
    files: NDArray[np.str_]  # the input file of each shard
    cut_flow: Counter[str]
    mass_range: Sequence[float]
    mass_span: tuple[float, float]  # of all selected events, also those outside `mass_range`
    cuts: Sequence[str]  # the keys of `cut_flow` in order: the standard cuts, then the selection
    weight_flow: Mapping[str, float]  # the weight sum after each cut, on the scale of the events'
    has_cross_section: bool = False  # whether the weights are in pb
    is_recorded: bool = False  # whether the events are data
    empty_file_count: int = 0

    @property
    def selected_count(self) -> int:
        """The number of events that pass the trigger and the selection, at any mass."""
        return self.cut_flow[self.cuts[-1]]

    @property
    def selected_weight(self) -> float:
        """Their weight sum, which equals their number if they are unweighted."""
        return self.weight_flow[self.cuts[-1]]

    def check_not_empty(self, sample: str) -> None:
        """Raise InputError, naming the selection step, if no event remains."""
        subject = f"Sample {sample} ({self.files[0]})"
        if self.cut_flow["read"] == 0:
            raise InputError(
                f"{subject} has no events with the label that its role requires: 0 for "
                "background, anything else for signal. Change the role or the files."
            )
        if self.cut_flow["trigger"] == 0:
            raise InputError(
                f"{subject}: none of its {self.cut_flow['read']} events passes the trigger. If its "
                "momenta are in TeV, convert them to GeV; otherwise lower jets.trigger_pt."
            )
        for previous, cut in itertools.pairwise(self.cuts[len(STANDARD_CUTS) - 1 :]):
            if self.cut_flow[cut] == 0:
                raise InputError(
                    f"{subject}: none of its {self.cut_flow[previous]} remaining events passes "
                    f"{cut}. Correct that entry of `selection`, or the units in `column_units`."
                )
        if len(self.events) == 0:
            low, high = self.mass_range
            raise InputError(
                f"{subject} has no events with mJJ in {low:g}-{high:g} GeV; its masses "
                f"span {self.mass_span[0]:.4g}-{self.mass_span[1]:.4g}. "
                "Move the window, or convert the file to GeV."
            )


def _read_categories(path: str, record: Mapping[str, Any]) -> NDArray[np.object_]:
    if CATEGORY_COLUMN not in record["columns"]:
        return np.full(record["rows"], "", dtype=object)
    return read_shard_columns(path, [CATEGORY_COLUMN])[CATEGORY_COLUMN]


def load_sample(paths: Sequence[str], mass_range: Sequence[float]) -> CachedSample:
    """Open the feature shards at `paths`. Only the masses, weights and entry numbers are read.

    The shards can be those of several samples, and must include all shards of each. The weights of
    a sample with a cross-section are in pb, those of any other are its files' own, and 1 if it has
    none. `events.weights` is None if all are 1.
    """
    records = [read_shard_record(path) for path in paths]
    if file := next((record["file"] for record in records if "histogram" in record), None):
        raise InputError(
            f"{file}: is a histogram, and this step needs events. A histogram can be the data of "
            "`search` and `limits`."
        )
    weight_columns = [record.get("weight_column") for record in records]
    shard_columns = [
        read_shard_columns(path, ["entry", "mjj", *filter(None, [weight_column])])
        for path, weight_column in zip(paths, weight_columns, strict=True)
    ]
    entries, mass = (
        np.concatenate([columns[name] for columns in shard_columns]) for name in ("entry", "mjj")
    )
    row_counts = [record["rows"] for record in records]
    shard_indices = np.repeat(np.arange(len(paths)), row_counts)
    files = np.array([record["file"] for record in records])

    cuts = [*STANDARD_CUTS, *map(get_selection_key, records[0].get("selection", []))]
    flow = scale_cut_flow(records, cuts)
    weights = flow.scales[shard_indices] * np.concatenate(
        [
            columns[name] if name else np.ones(row_count)
            for columns, name, row_count in zip(
                shard_columns, weight_columns, row_counts, strict=True
            )
        ]
    )

    available = [
        add_ratio_names([name for name in record["columns"] if name != weight_column])
        for record, weight_column in zip(records, weight_columns, strict=True)
        if not record.get("is_empty_file")
    ]
    common_names = set(available[0]).intersection(*available).difference(_NON_FEATURE_COLUMNS)
    features = ShardFeatures(
        [name for name in available[0] if name in common_names],
        list(paths),
        [set(record["columns"]) for record in records],
        np.cumsum([0, *row_counts]),
    )
    identifiers = {"file": files.astype(object)[shard_indices], "entry": entries}
    if any(CATEGORY_COLUMN in record["columns"] for record in records):
        labels = map(_read_categories, paths, records, strict=True)
        identifiers[CATEGORY] = np.concatenate(list(labels), dtype=object)
    rows = np.flatnonzero((mass >= mass_range[0]) & (mass <= mass_range[1]))
    extremes = np.concatenate([mass, *(record.get("mjj_span") or [] for record in records)])
    return CachedSample(
        EventTable(mass, features, identifiers, None if (weights == 1).all() else weights).take(
            rows
        ),
        shard_indices[rows],
        files,
        Counter(flow.counts),
        mass_range,
        (extremes.min(initial=np.inf), extremes.max(initial=-np.inf)),
        cuts,
        flow.weight_sums,
        flow.has_cross_sections,
        any((record.get("normalization") or {}).get("is_recorded") for record in records),
        sum(record.get("is_empty_file", False) for record in records),
    )
