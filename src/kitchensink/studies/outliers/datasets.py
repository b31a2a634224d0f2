"""The training and evaluation arrays of the detectors, from dilepton or dijet samples.

Training arrays are built from background samples alone, in a job that opens no signal sample.
"""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from kitchensink.cache.events import load_sample
from kitchensink.errors import InputError
from kitchensink.events.table import EventTable
from kitchensink.features.dilepton import JETS, POLAR_COLUMNS, compute_feature_table
from kitchensink.features.dilepton_columns import get_stored_name
from kitchensink.outliers.types import FloatArray
from kitchensink.stats.unweighting import check_slices, check_weights
from kitchensink.studies.outliers.dilepton_samples import (
    DileptonSample,
    check_distinct_events,
    format_empty_selection,
)
from kitchensink.studies.outliers.types import DatasetSettings
from kitchensink.studies.weak.samples import BackgroundSplit, SampleSizes, SignalSplit

type Arrays = dict[str, ArrayLike]


def _compute_features(events: pd.DataFrame, names: Sequence[str]) -> FloatArray:
    stored_names = {name: name for name in [*POLAR_COLUMNS, "BJet_Multi"] if name in events}
    stored_names |= {
        name: get_stored_name(name) for name in names if get_stored_name(name) in events
    }
    columns = {name: events[stored].to_numpy() for name, stored in stored_names.items()}
    return compute_feature_table(columns, names)


def _compute_reference_features(events: pd.DataFrame) -> Arrays:
    """Return the magnitudes that the Cartesian features hide, for the best single feature."""
    if not set(POLAR_COLUMNS) <= set(events):
        return {}
    names = [name for name in POLAR_COLUMNS if name.endswith(("_PT", "_MET", "_HT"))]
    table = events[[*names, "BJet_Multi"]].assign(
        Jet_Multi=(events[[f"{jet}_PT" for jet in JETS]] > 0).sum(axis=1)
    )
    return {"reference_x": table.to_numpy(np.float32), "reference_features": list(table)}


def build_dilepton_training_set(
    background: Sequence[DileptonSample], settings: DatasetSettings, seed: int
) -> Arrays:
    """Return the features and weights of the background's train and validation splits."""
    arrays: Arrays = {"features": settings["features"]}
    for split in ("train", "validation"):
        events = pd.concat(
            [sample.select_split(split, settings["luminosity"], seed) for sample in background]
        )
        arrays |= {
            split: _compute_features(events, settings["features"]),
            f"{split}_weights": events.weight.to_numpy(),
        }
    return arrays


def _encode_categories(name: str, values: pd.Series) -> Arrays:
    """Encode strings as integer codes, which index the array `<name>_names`."""
    codes, names = pd.factorize(values.astype(str))
    return {name: codes.astype(np.int16), f"{name}_names": np.array(names, dtype=str)}


def build_dilepton_evaluation_set(
    samples: Sequence[DileptonSample], settings: DatasetSettings, seed: int
) -> Arrays:
    """Return the background's test split and all events of the other samples."""
    background = [sample for sample in samples if sample.role == "background"]
    if all(sample.events.empty for sample in background):
        cut_flow = sum((sample.cut_flow for sample in background), Counter[str]())
        raise InputError(
            format_empty_selection("the background samples", cut_flow, background[0].cuts)
        )
    check_distinct_events(samples, settings["features"])
    luminosity = settings["luminosity"]
    events = pd.concat(
        [sample.select_split("test", luminosity, seed) for sample in samples], ignore_index=True
    )
    for role in ("background", "control"):
        if slice_weights := [
            sample.compute_slice_weights(luminosity) for sample in samples if sample.role == role
        ]:
            max_weights = pd.concat(slice_weights)
            event_counts = events.slice.value_counts().reindex(max_weights.index, fill_value=0)
            check_slices(
                max_weights.index.tolist(), max_weights.to_numpy(), event_counts.to_numpy()
            )
            check_weights(events.weight[events.role == role].to_numpy(), role)
    # Background is grouped by process, and everything else by sample.
    events["group"] = events.process.where(events.role == "background", events["sample"])
    arrays: Arrays = {
        "x": _compute_features(events, settings["features"]),
        "weights": events.weight.to_numpy(),
        **_compute_reference_features(events),
    }
    for name, column in (("group", "group"), ("role", "role"), ("source", "file")):
        arrays |= _encode_categories(name, events[column])
    return arrays | {"entry": events.entry.to_numpy(), "features": settings["features"]}


def _load_dijet_background(
    main_shards: Sequence[str], extra_shards: Sequence[str], sample_sizes: SampleSizes
) -> tuple[EventTable, BackgroundSplit]:
    """Use the weakly supervised study's split, so that both studies have the same test events."""
    sample = load_sample([*main_shards, *extra_shards], sample_sizes.window.mass_range)
    main_count = int((sample.shard_indices < len(main_shards)).sum())
    events = sample.events
    return events, BackgroundSplit.draw(events.mass, main_count, sample_sizes, events.weights)


def _fill_weights(weights: FloatArray | None, event_count: int) -> FloatArray:
    return np.ones(event_count) if weights is None else weights


def build_dijet_training_set(
    main_shards: Sequence[str],
    extra_shards: Sequence[str],
    features: Sequence[str],
    sample_sizes: SampleSizes,
) -> Arrays:
    """Train on the IAD's template, and validate on the background of its data."""
    events, split = _load_dijet_background(main_shards, extra_shards, sample_sizes)
    arrays: Arrays = {"features": features}
    template_weights = split.get_weights(split.template)
    if template_weights is not None and (negative_count := (template_weights < 0).sum()):
        raise InputError(
            f"`comparison` trains on the template events, and {negative_count} of them have "
            "negative weights, which no detector supports. Remove `comparison`, or use samples "
            "with positive weights."
        )
    for name, rows, weights in (
        ("train", split.template, template_weights),
        ("validation", split.data, None),
    ):
        arrays |= {
            name: events.take(rows).read_features(features),
            f"{name}_weights": _fill_weights(weights, len(rows)),
        }
    return arrays


def build_dijet_evaluation_set(
    main_shards: Sequence[str],
    extra_shards: Sequence[str],
    signals: Mapping[str, Sequence[str]],
    features: Sequence[str],
    sample_sizes: SampleSizes,
) -> Arrays:
    """Return the test events of the background, which is group 0, and of each signal."""
    events, split = _load_dijet_background(main_shards, extra_shards, sample_sizes)
    tables = [events.take(split.test).read_features(features)]
    weights = [_fill_weights(split.get_weights(split.test), len(split.test))]
    for name, shards in signals.items():
        signal = load_sample(shards, sample_sizes.window.mass_range)
        signal_split = SignalSplit.draw(
            name, signal.events.mass, signal.selected_weight, sample_sizes, signal.events.weights
        )
        test_rows = signal_split.test
        weights.append(_fill_weights(signal_split.get_weights(test_rows), len(test_rows)))
        tables.append(signal.events.take(test_rows).read_features(features))
    group = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
    return {
        "x": np.concatenate(tables),
        "weights": np.concatenate(weights),
        "group": group,
        "group_names": ["", *signals],
    }
