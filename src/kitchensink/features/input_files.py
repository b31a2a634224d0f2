"""The metadata that the input files of all studies have."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from kitchensink.events.cut_flow import get_weight_key
from kitchensink.events.normalisation import GeneratorRecord, has_constant_weight
from kitchensink.features.table_settings import TableSettings
from kitchensink.io.branch_choices import BranchCounts, Branches, choose_branches
from kitchensink.io.generator_readers import GeneratorReader
from kitchensink.io.readers import READERS, Reader, TableReader
from kitchensink.io.readers.pairs import PairReader
from kitchensink.io.readers.root import RootPairReader, RootReader


@dataclass(frozen=True)
class InputFile:
    """All fields are JSON, so that shards can share them.

    `branches` and `has_unit_weights` are those of the file alone, until planning replaces them by
    those of its sample.
    """

    path: str
    file_format: str
    key: str | None
    n_events: int
    generator: GeneratorRecord = field(default_factory=GeneratorRecord, kw_only=True)
    branch_counts: BranchCounts = field(default_factory=dict, kw_only=True)
    branches: Branches = field(default_factory=dict, kw_only=True)
    has_unit_weights: bool = field(default=False, kw_only=True)  # ignores the generator's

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
