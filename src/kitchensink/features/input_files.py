"""An input file of any study: its metadata, and the selection of its rows as EventTables."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from kitchensink._utils.atomic import PathLike
from kitchensink.errors import InputError
from kitchensink.events.categories import CATEGORY, format_labels
from kitchensink.events.cut_flow import (
    GENERATOR_WEIGHT_KEY,
    STANDARD_CUTS,
    count_cut,
    count_selection,
    get_selection_key,
    get_subsample_key,
    get_weight_key,
)
from kitchensink.events.normalisation import GeneratorRecord, has_constant_weight
from kitchensink.events.particles import take_optional
from kitchensink.events.table import ArrayFeatures, EventTable
from kitchensink.features.table_settings import TableSettings
from kitchensink.io.branch_choices import BranchCounts, Branches, choose_branches
from kitchensink.io.generator_readers import GeneratorReader
from kitchensink.io.readers import READERS, Reader, TableReader
from kitchensink.io.readers.pairs import PairReader
from kitchensink.io.readers.root import RootPairReader, RootReader

if TYPE_CHECKING:
    import pandas as pd

CHUNK_EVENTS = 2000
SUBSAMPLE_COLUMN = " subsample"  # no input has this name, since names are stripped
# Takes the entry numbers and the labels of a chunk, and returns the rows to keep.
type RowFilter = Callable[[np.ndarray, np.ndarray | None], NDArray[np.intp]]


def count_chunk_rows(column_count: int) -> int:
    """Return the number of rows per chunk that bounds the memory for a table of features."""
    return max(CHUNK_EVENTS, 4_000_000 // max(column_count, 1))


@dataclass(frozen=True)
class InputFile(ABC):
    """A subclass gives the file a layout. All fields are JSON, so that shards can share them.

    `branches` and `has_unit_weights` are those of the file alone, until planning replaces them by
    those of its sample.
    """

    settings_class: ClassVar[type[TableSettings]] = TableSettings
    path: str
    file_format: str
    key: str | None
    n_events: int
    labelled: bool
    # The fields of a TableLayout; empty for a table without rows, and None for particles.
    layout: dict[str, Any] | None
    header: dict[str, Any]  # how a skim was selected
    settings: dict[str, Any] = field(default_factory=dict)  # the fields of a `settings_class`
    generator: GeneratorRecord = field(default_factory=GeneratorRecord, kw_only=True)
    branch_counts: BranchCounts = field(default_factory=dict, kw_only=True)
    branches: Branches = field(default_factory=dict, kw_only=True)
    has_unit_weights: bool = field(default=False, kw_only=True)  # ignores the generator's

    @classmethod
    @abstractmethod
    def inspect(
        cls, path: PathLike, key: str | None = None, settings: TableSettings | None = None
    ) -> InputFile:
        """Read the metadata."""

    @abstractmethod
    def split_frame(self, frame: pd.DataFrame) -> tuple[np.ndarray, ArrayFeatures]:
        """Return the masses and the features of selected rows of the table."""

    def configure_shard(self, shard: Mapping[str, Any]) -> Self:
        """Complete the layout with what planning has chosen from all files."""
        return self

    @property
    def reader(self) -> Reader:
        if issubclass(reader_class := READERS[self.file_format], GeneratorReader):
            return reader_class(self.path, self.key, self.branches)
        return reader_class(self.path, self.key)

    def count_generated(
        self, shard_index: int, cut_flow: Counter[str], totals: GeneratorRecord
    ) -> None:
        """Add the events before any skim to `cut_flow`. The first shard has a file's `totals`."""
        if "event_count" not in totals:
            cut_flow["generated"] = cut_flow["read"]
            return
        cut_flow["generated"] = totals["event_count"] * (shard_index == 0)
        if "weight_sum" in totals and not self.has_unit_weights:
            weight_sum = totals["weight_sum"] * (shard_index == 0)
            cut_flow.update({get_weight_key("generated"): weight_sum})

    def get_totals(self, role: str | None) -> GeneratorRecord:
        """Return the generated events that the labels give to `role`, or for None all of them."""
        if role is None:
            return self.generator
        return self.generator.get("roles", {}).get(
            "signal" if role == "signal" else "background", {}
        )

    def _iter_frames(self, start: int, stop: int, size: int) -> Iterator[pd.DataFrame]:
        reader = self.reader
        assert isinstance(reader, TableReader)
        return reader.iter_frames(start, stop, size)

    def iter_table_frames(self, start: int, stop: int) -> Iterator[pd.DataFrame]:
        """Yield the table's stored columns in chunks, indexed by entry."""
        assert self.layout is not None
        size = count_chunk_rows(len(self.layout["inputs"]) + len(self.layout["excluded"]))
        return self._iter_frames(start, stop, size)

    def list_cuts(self) -> list[str]:
        """List the key in the cut flow of each expression of the selection."""
        names, selection = (self.layout or {}).get("cut_names", {}), self.settings.get("selection")
        return [names.get(text) or get_selection_key(text) for text in selection or []]

    def read_identifiers(self, frame: pd.DataFrame) -> dict[str, np.ndarray]:
        """Return the selected rows' category and, if the weight is ambiguous, its candidates."""
        assert self.layout is not None
        names = [] if self.layout["weight"] else self.layout["weight_candidates"]
        identifiers = {name: frame[name].to_numpy() for name in names}
        if name := self.layout.get("category"):
            identifiers[CATEGORY] = format_labels(frame[name], f"{self.path}, column {name}")
        return identifiers

    def iter_tables(
        self,
        start: int,
        stop: int,
        row_filter: RowFilter | None = None,
        cut_flow: Counter[str] | None = None,
    ) -> Iterator[EventTable]:
        """Yield the selected entries in [`start`, `stop`) of a table of features, in chunks.

        The rows that `row_filter` keeps are added to `cut_flow`; all count as passing the trigger.
        """
        from kitchensink.io.numeric import to_finite_numbers

        if not (layout := self.layout):
            raise InputError(f"{self.path}: has no rows. Write it again.")
        settings = self.settings_class(**self.settings)
        for stored in self.iter_table_frames(start, stop):
            frame, masks = settings.prepare_frame(stored, self.path)
            labels, weights = (
                to_finite_numbers(frame[[name]], self.path)[name].to_numpy() if name else None
                for name in (layout["label"], layout["weight"])
            )
            entry = frame.index.to_numpy()
            rows = row_filter(entry, labels) if row_filter else np.arange(len(entry))
            masks, read_weights = [mask[rows] for mask in masks], take_optional(weights, rows)
            if cut_flow is not None:
                for cut in STANDARD_CUTS[1:]:
                    count_cut(cut_flow, cut, len(rows), read_weights)
                count_selection(cut_flow, self.list_cuts(), masks, read_weights)
                if SUBSAMPLE_COLUMN in frame:
                    counts = frame[SUBSAMPLE_COLUMN].iloc[rows].value_counts().to_dict()
                    cut_flow.update({get_subsample_key(str(n)): counts[n] for n in counts})
                if (name := self.generator.get("weight_name")) in stored:
                    weight_sum = np.nansum(stored[name].to_numpy(float)[rows])
                    cut_flow.update({GENERATOR_WEIGHT_KEY: float(weight_sum)})
            rows = rows[masks[-1]] if masks else rows
            selected = frame if len(rows) == len(frame) else frame.iloc[rows]
            yield EventTable(
                *self.split_frame(selected),
                {"entry": entry[rows], **self.read_identifiers(selected)},
                take_optional(weights, rows),
                take_optional(labels, rows),
            )


def inspect_generator(
    reader: Reader, header: dict[str, Any], is_for_objects: bool, weight_name: str | None = None
) -> dict[str, Any]:
    """Return the keyword fields of an InputFile. `weight_name` is a table's weight column."""
    record: GeneratorRecord = {}
    counts: BranchCounts = {}
    if isinstance(reader, GeneratorReader):
        record, counts = reader.read_generator_record(), reader.count_branch_values(is_for_objects)
    elif isinstance(reader, RootReader | RootPairReader):
        from kitchensink.io.root_generators import read_tree_record

        record = read_tree_record(reader.path, reader.key, weight_name)
    elif isinstance(reader, PairReader):
        from kitchensink.io.root_generators import summarize_tree

        with reader.open_tree() as tree:
            record = summarize_tree(tree, weight_name)
    if isinstance(reader, TableReader):  # its column roles decide on the weights
        record.pop("weight_range", None)
        if not weight_name:
            record.pop("weight_name", None)
    # One shard of a weighted simulation can have equal weights.
    is_constant = "weight_range" in record and has_constant_weight([record])
    return {
        "generator": record,
        "branch_counts": counts,
        "branches": choose_branches({reader.path: counts}),
        "has_unit_weights": is_constant and not header.get("is_weighted"),
    }


def inspect_table_generator(
    reader: TableReader,
    is_for_objects: bool,
    settings: TableSettings,
    row_count: int,
    label: str | None,
    weight: str | None,
) -> dict[str, Any]:
    """Call `inspect_generator` for a table that has rows. `label` and `weight` name columns."""
    fields = inspect_generator(reader, {}, is_for_objects, weight)
    if (record := fields["generator"]).get("event_count", 0) > row_count:
        from kitchensink.features.generated_events import complete_table_record

        fields["generator"] = complete_table_record(record, reader, settings, label, weight)
    return fields
