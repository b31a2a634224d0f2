"""The generated events of a table whose rows are only some of its file's entries."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager

import numpy as np
import pandas as pd

from kitchensink.events.column_scope import ColumnNames
from kitchensink.events.normalisation import GeneratorRecord
from kitchensink.features.table_settings import TableSettings
from kitchensink.io.numeric import to_numbers
from kitchensink.io.readers import TableReader
from kitchensink.io.readers.pairs import PairReader
from kitchensink.io.root_generators import NANOAOD_WEIGHT
from kitchensink.io.root_tables import iter_event_frames, list_event_columns
from kitchensink.io.root_trees import Tree, open_tree

_CHUNK_ENTRIES = 20_000
_ROLES = ("background", "signal")


def _open_tree(reader: TableReader) -> AbstractContextManager[Tree]:
    if isinstance(reader, PairReader):
        return reader.open_tree()
    return open_tree(reader.path, reader.key)


def _iter_entry_frames(
    tree: Tree, columns: ColumnNames, settings: TableSettings, names: Sequence[str]
) -> Iterator[pd.DataFrame] | None:
    """Evaluate the columns `names` in all entries. Return None if one needs a pair of objects."""
    required = {other for name in names for other in (name, *columns.list_inputs(name))}
    stored = [name for name in list_event_columns(tree) if name in required]
    if not stored or required.intersection(columns.stored).difference(stored):
        return None
    definitions = {name: text for name, text in settings.definitions.items() if name in required}
    settings = TableSettings(units=settings.units, definitions=definitions)
    frames = iter_event_frames(tree, stored, 0, tree.entry_count, _CHUNK_ENTRIES)
    return (settings.prepare_frame(frame, columns.source)[0] for frame in frames)


def _sum_weights(frame: pd.DataFrame, weight: str) -> float:
    weights = to_numbers(frame[[weight]])
    return float(weights[np.isfinite(weights)].sum())


def _summarize_roles(
    frames: Iterable[pd.DataFrame], label: str, weight: str | None
) -> dict[str, GeneratorRecord]:
    counts, weight_sums = Counter[str](), dict.fromkeys(_ROLES, 0.0)
    for frame in frames:
        is_signal = to_numbers(frame[[label]])[:, 0] != 0
        for role, rows in zip(_ROLES, (frame[~is_signal], frame[is_signal]), strict=True):
            counts[role] += len(rows)
            weight_sums[role] += _sum_weights(rows, weight) if weight else 0
    records: dict[str, GeneratorRecord] = {role: {"event_count": counts[role]} for role in _ROLES}
    for role in _ROLES if weight else ():
        records[role]["weight_sum"] = weight_sums[role]
    return records


def _attribute_to_single_role(
    record: GeneratorRecord, reader: TableReader, settings: TableSettings, label: str
) -> dict[str, GeneratorRecord]:
    """Give all generated events to the role that all rows have, if there is one."""
    frames = reader.iter_all_frames(_CHUNK_ENTRIES)
    rows = _summarize_roles(
        (settings.prepare_frame(f, reader.path)[0] for f in frames), label, None
    )
    if all(totals["event_count"] for totals in rows.values()):
        return {}
    return {role: record.copy() if rows[role]["event_count"] else rows[role] for role in _ROLES}


def complete_table_record(
    record: GeneratorRecord,
    reader: TableReader,
    settings: TableSettings,
    label: str | None,
    weight: str | None,
) -> GeneratorRecord:
    """Add the sum of a defined `weight`, and each role's totals, where the file determines them."""
    stored = next(reader.iter_frames(0, 1, 1)).columns
    columns, record = ColumnNames(stored, settings.definitions, reader.path), record.copy()
    with _open_tree(reader) as tree:

        def iter_frames(*names: str | None) -> Iterator[pd.DataFrame] | None:
            if record["event_count"] > tree.entry_count:  # a skim has removed entries
                return None
            return _iter_entry_frames(tree, columns, settings, list(filter(None, names)))

        summed = record.get("weight_name")
        is_defined = weight in settings.definitions and summed != NANOAOD_WEIGHT
        if weight and is_defined and (frames := iter_frames(weight)):
            record["weight_sum"] = sum(_sum_weights(frame, weight) for frame in frames)
            record.pop("weight_name", None)
            summed = weight
        elif summed in settings.definitions:  # `record` refers to the column that it replaces
            definitions = {n: text for n, text in settings.definitions.items() if n != summed}
            settings = TableSettings(units=settings.units, definitions=definitions)
        if label and (frames := iter_frames(label, summed)):
            record["roles"] = _summarize_roles(frames, label, summed)
    if label and "roles" not in record:
        record["roles"] = _attribute_to_single_role(record, reader, settings, label)
    return record
