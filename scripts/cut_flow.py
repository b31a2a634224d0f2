"""Count each dijet sample's events after each cut, and sum their weights if any is weighted."""

import numpy as np
import pandas as pd

from kitchensink.cache.events import load_sample
from kitchensink.events.cut_flow import STANDARD_CUTS, get_weight_key
from kitchensink.io.results import write_results
from kitchensink.runtime.job import run_job
from kitchensink.studies.search.inputs import load_histogram

with run_job(globals()) as snakemake:
    rows, empty_file_counts, is_weighted = [], [], False
    weight_rows: list[dict[str, float]] = []
    for name, shards in snakemake.params.shards.items():
        low, high = snakemake.params.mass_ranges[name] or (0, np.inf)
        if histogram := load_histogram(shards):
            counts = dict.fromkeys([*STANDARD_CUTS, "in_range"], int(histogram.counts.sum()))
            rows.append({"sample": name, **counts, "mjj_low": 0, "mjj_high": np.inf})
            empty_file_counts.append(0)
            weight_rows.append({})
            continue
        sample = load_sample(shards, (low, high))
        sample.check_not_empty(name)
        count, weights = len(sample.events), sample.events.weights
        counts = {**sample.cut_flow, "in_range": count}
        rows.append({"sample": name, **counts, "mjj_low": low, "mjj_high": high})
        empty_file_counts.append(sample.empty_file_count)
        sums = {**sample.weight_flow, "in_range": count if weights is None else weights.sum()}
        weight_rows.append({get_weight_key(cut): float(total) for cut, total in sums.items()})
        is_weighted |= weights is not None
    table = pd.DataFrame(rows)
    if any(empty_file_counts):
        table["empty_files"] = empty_file_counts
    write_results(
        snakemake.output[0], table.join(pd.DataFrame(weight_rows)) if is_weighted else table
    )
