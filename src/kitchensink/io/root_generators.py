"""What a ROOT file records of its generated events."""

import numpy as np
import uproot

from kitchensink._utils.atomic import PathLike
from kitchensink.events.normalisation import GeneratorRecord
from kitchensink.io.root_trees import Tree, find_tree, flatten_values, open_root_file

NANOAOD_WEIGHT = "genWeight"
_RUNS = "Runs"
_SCAN_ENTRIES = 200_000


def summarize_entries(tree: Tree, weight_name: str | None) -> GeneratorRecord:
    """Count the entries, and sum and bound the branch `weight_name` if the tree has it."""
    record: GeneratorRecord = {"event_count": tree.entry_count}
    if weight_name is None or weight_name not in tree or tree.entry_count == 0:
        return record
    low, high, total = np.inf, -np.inf, 0.0
    for _, arrays in tree.iter_arrays([weight_name], 0, tree.entry_count, _SCAN_ENTRIES):
        weights = flatten_values(arrays[weight_name]).astype(float)
        weights = weights[np.isfinite(weights)]  # reading such an event raises an error
        low, high = weights.min(initial=low), weights.max(initial=high)
        total += weights.sum()
    if low <= high:
        record["weight_name"], record["weight_sum"] = weight_name, float(total)
        record["weight_range"] = [float(low), float(high)]
    return record


def summarize_tree(tree: Tree, weight_name: str | None) -> GeneratorRecord:
    """Call `summarize_entries` with NanoAOD's weight, or else with the branch `weight_name`."""
    return summarize_entries(tree, NANOAOD_WEIGHT if NANOAOD_WEIGHT in tree else weight_name)


def _read_run_totals(file: uproot.ReadOnlyDirectory, path: PathLike) -> GeneratorRecord:
    """Read the totals that NanoAOD keeps through a skim. Version 6 ends their names with `_`."""
    if _RUNS not in file:
        return {}
    runs = find_tree(file, path, _RUNS)
    for suffix in ("", "_"):
        names = [f"genEventCount{suffix}", f"genEventSumw{suffix}"]
        if all(name in runs for name in names):
            arrays = runs.read_arrays(names, 0, runs.entry_count)
            count, total = (np.sum(arrays[name]) for name in names)
            return {"event_count": int(count), "weight_sum": float(total)}
    return {}


def read_tree_record(
    path: PathLike, key: str | None, weight_name: str | None = None
) -> GeneratorRecord:
    """Summarize all entries of a tree, or a NanoAOD file's runs if it is a skim of them."""
    with open_root_file(path) as file:
        tree = find_tree(file, path, key)
        record = summarize_tree(tree, weight_name)
        totals = _read_run_totals(file, path)
        if totals.get("event_count", 0) > tree.entry_count:
            record["event_count"] = totals["event_count"]
            record.pop("weight_sum", None)
            if NANOAOD_WEIGHT in tree:
                record["weight_sum"] = totals["weight_sum"]
        return record
