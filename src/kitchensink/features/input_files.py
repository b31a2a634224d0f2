"""The metadata that the input files of all studies have."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from kitchensink.events.cut_flow import get_weight_key
from kitchensink.events.normalization import GeneratorRecord, has_constant_weight
from kitchensink.io.branch_choices import BranchCounts, Branches, choose_branches
from kitchensink.io.generator_readers import GeneratorReader
from kitchensink.io.readers import READERS, Reader, TableReader
from kitchensink.io.readers.root import RootPairReader, RootReader


@dataclass(frozen=True)
class InputFile:
    """All fields are JSON, so that shards can share them.

    `branches` and `has_unit_weights` are those of the file alone, until planning replaces them by
    those of its sample.
    """

    path: str
    kind: str
    key: str | None
    n_events: int
    generator: GeneratorRecord = field(default_factory=GeneratorRecord, kw_only=True)
    branch_counts: BranchCounts = field(default_factory=dict, kw_only=True)
    branches: Branches = field(default_factory=dict, kw_only=True)
    has_unit_weights: bool = field(default=False, kw_only=True)  # ignores the generator's

    @property
    def reader(self) -> Reader:
        if issubclass(reader_class := READERS[self.kind], GeneratorReader):
            return reader_class(self.path, self.key, self.branches)
        return reader_class(self.path, self.key)

    def count_generated(self, shard_index: int, cut_flow: Counter[str], is_subset: bool) -> None:
        """Add the events before any skim to `cut_flow`. The first shard has a file's totals.

        Those do not apply if the sample `is_subset` of the file, by its truth labels.
        """
        if is_subset or "event_count" not in self.generator:
            cut_flow["generated"] = cut_flow["read"]
            return
        cut_flow["generated"] = self.generator["event_count"] * (shard_index == 0)
        if "weight_sum" in self.generator and not self.has_unit_weights:
            weight_sum = self.generator["weight_sum"] * (shard_index == 0)
            cut_flow.update({get_weight_key("generated"): weight_sum})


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
