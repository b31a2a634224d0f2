"""Shards of the selected events of the semi-supervised study."""

from collections import Counter
from dataclasses import replace
from typing import Any, NotRequired

import numpy as np
import pandas as pd

from kitchensink._utils.atomic import PathLike
from kitchensink.cache.shards import ShardSpec, get_shard_range, write_shard
from kitchensink.events.cut_flow import (
    GENERATOR_WEIGHT_KEY,
    count_cut,
    count_selection,
    get_selection_key,
)
from kitchensink.events.dilepton_selection import PAPER_CUTS
from kitchensink.features.dilepton import PAPER_FEATURES, POLAR_COLUMNS
from kitchensink.features.dilepton_columns import StudyColumns, get_stored_name
from kitchensink.features.dilepton_files import (
    GENERATOR_WEIGHT,
    DileptonFile,
    apply_paper_cuts,
    get_subsample_names,
    read_subsample_columns,
)
from kitchensink.features.table_settings import TableSettings
from kitchensink.io.numeric import to_finite_numbers

_PAPER_COLUMNS = [*POLAR_COLUMNS, "BJet_Multi"]


class DileptonShardSpec(ShardSpec):
    role: NotRequired[str]  # the sample's
    features: NotRequired[list[str]]
    paper_cuts: NotRequired[bool]
    settings: NotRequired[dict[str, Any]]  # the fields of a TableSettings
    inspected: NotRequired[dict[str, Any]]  # the fields of a DileptonFile


class _EventSelector:
    """Reduces chunks of a file to the stored columns of the selected events, and counts them."""

    def __init__(
        self, file: DileptonFile, shard: DileptonShardSpec, settings: TableSettings, min_ht: float
    ) -> None:
        self.file, self.min_ht = file, min_ht
        self.settings = replace(settings, units={})  # `iter_frames` has converted them
        columns, self.role = StudyColumns(**file.columns), shard.get("role", "unlabelled")
        self.label = None if self.role == "unlabelled" else columns.label
        self.weight = next(iter(columns.weight_candidates), None)
        self.has_paper_cuts = file.has_paper_layout and shard.get("paper_cuts", True)
        self.cut_flow, self.subsample_rows = Counter[str](), Counter[str]()
        # The source column of each float32 column of the shard.
        self.sources = {name: name for name in _PAPER_COLUMNS} if file.has_paper_layout else {}
        for name in shard.get("features", []):
            is_computed = file.has_paper_layout and name in PAPER_FEATURES
            if name in settings.definitions or not (is_computed or name in self.sources):
                self.sources[get_stored_name(name)] = columns.resolve_feature(name, file.path)

    def list_cuts(self) -> list[str]:
        paper_cuts = PAPER_CUTS if self.has_paper_cuts else ()
        return [*paper_cuts, *map(get_selection_key, self.settings.selection)]

    def _read_numbers(self, frame: pd.DataFrame, name: str) -> np.ndarray:
        return to_finite_numbers(frame[[name]], self.file.path)[name].to_numpy()

    def select_events(self, stored: pd.DataFrame) -> pd.DataFrame:
        frame, masks = self.settings.prepare_frame(stored, self.file.path)
        if self.label:  # the only use of truth labels
            has_role = (self._read_numbers(frame, self.label) != 0) == (self.role == "signal")
            frame, masks = frame[has_role], [mask[has_role] for mask in masks]
        metadata = read_subsample_columns(frame)
        self.subsample_rows.update(get_subsample_names(metadata).value_counts().to_dict())
        weights = None
        if self.file.has_xsec:
            metadata["gen_xsec"] = self._read_numbers(frame, "gen_xsec")
        if self.weight and self.weight != "gen_xsec":
            metadata["event_weight"] = weights = self._read_numbers(frame, self.weight)
        elif self.file.has_objects:
            metadata["generator_weight"] = weights = self._read_numbers(frame, GENERATOR_WEIGHT)
        count_cut(self.cut_flow, "read", len(frame), weights)
        if (name := self.file.generator.get("weight_name")) in stored:
            weight_sum = stored.loc[frame.index, name].astype(float).sum()
            self.cut_flow.update({GENERATOR_WEIGHT_KEY: float(weight_sum)})
        is_selected = np.ones(len(frame), dtype=bool)
        if self.has_paper_cuts:
            is_selected = apply_paper_cuts(frame, self.min_ht, self.cut_flow)
        masks = [mask & is_selected for mask in masks]
        count_selection(self.cut_flow, self.settings.selection, masks, weights)
        is_selected = masks[-1] if masks else is_selected
        selected = frame.loc[is_selected, list(self.sources.values())]
        numbers = to_finite_numbers(selected, self.file.path).astype(np.float32)
        return numbers.set_axis(list(self.sources), axis=1).join(metadata)


def write_dilepton_shard(
    path: PathLike, shard: DileptonShardSpec, min_ht: float, target: PathLike
) -> None:
    """Write the events of one shard of `path` that pass the selection to `target`."""
    settings = TableSettings(**shard.get("settings", {}))
    if inspected := shard.get("inspected"):  # avoids a pass over the whole table in each shard
        file = DileptonFile(**inspected)
    else:
        file = DileptonFile.inspect(path, shard["key"], settings)
    record: dict[str, object] = {
        "file": file.path,
        "cross_section_pb": file.generator.get("cross_section_pb"),
    }
    if file.n_events == 0:  # a file that a skim has emptied still counts its generated events
        cut_flow = Counter(empty_files=1)
        file.count_generated(shard["index"], cut_flow, file.generator)
        write_shard(target, {"entry": np.empty(0, np.int64)}, record | {"cut_flow": cut_flow})
        return
    start, stop = get_shard_range(file.n_events, shard["index"], shard["count"])
    selector = _EventSelector(file, shard, settings, min_ht)
    frame = pd.concat(map(selector.select_events, file.iter_frames(start, stop, settings)))
    totals = file.get_totals(selector.role if selector.label else None)
    file.count_generated(shard["index"], selector.cut_flow, totals)
    record |= {
        "cut_flow": selector.cut_flow,
        "cuts": selector.list_cuts(),
        "subsample_rows": selector.subsample_rows,
    }
    write_shard(target, {"entry": frame.index.to_numpy(dtype=np.int64), **frame}, record)
