"""The shard of a histogram: it has no rows, and its record holds the bins."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from kitchensink.errors import InputError
from kitchensink.events.cut_flow import STANDARD_CUTS
from kitchensink.events.histograms import Histogram


def build_histogram_record(histogram: Histogram) -> dict[str, Any]:
    return {
        "histogram": {name: values.tolist() for name, values in vars(histogram).items()},
        "cut_flow": Counter(dict.fromkeys(STANDARD_CUTS, int(histogram.counts.sum()))),
    }


def join_histograms(
    records: Sequence[Mapping[str, Any]], labels: Sequence[str | None] | None = None
) -> Histogram | None:
    """Add the histograms of shards, or return None if they hold events.

    An entry of `labels` is the category of all of its shard's bins.
    """
    parts = [record.get("histogram") for record in records]
    if not any(parts):
        return None
    files = [record["file"] for record in records]
    if not all(parts):
        raise InputError(
            f"{files[[bool(part) for part in parts].index(True)]} is a histogram, and "
            f"{files[parts.index(None)]} has events. Give the samples of one role in one form."
        )
    totals = Counter[tuple[Any, ...]]()
    for record, label in zip(records, labels or [None] * len(records), strict=True):
        bins = record["histogram"]
        categories = [label or category for category in bins["categories"]]
        for *key, count in zip(bins["low"], bins["high"], categories, bins["counts"], strict=True):
            totals[tuple(key)] += count
    low, high, names = zip(*totals, strict=True)
    counts, source = np.array(list(totals.values())), ", ".join(files)
    return Histogram.from_bins(low, high, counts, names if any(names) else None, source)
