"""Weighted dilepton samples, and their equal train, validation and test splits."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import starmap

import numpy as np
import pandas as pd

from kitchensink._utils.seeds import create_rng
from kitchensink.cache.shards import read_shard, read_shard_record
from kitchensink.cache.weights import (
    ShardRecord,
    average_cross_sections,
    compute_scale,
    count_generated_events,
)
from kitchensink.errors import CalibrationError, InputError
from kitchensink.events.cut_flow import get_subsample_key
from kitchensink.events.duplicates import check_no_duplicates
from kitchensink.events.normalisation import FB_PER_PB
from kitchensink.features.dilepton import POLAR_COLUMNS
from kitchensink.features.dilepton_columns import get_stored_name
from kitchensink.features.dilepton_layout import GENERATOR_WEIGHT, PROCESS_COLUMN
from kitchensink.features.input_files import SUBSAMPLE_COLUMN
from kitchensink.outliers.types import FloatArray
from kitchensink.stats.unweighting import (
    check_not_counts,
    count_effective_events,
    drop_uniform_weights,
)
from kitchensink.studies.outliers.conventions import check_cross_section, choose_convention
from kitchensink.studies.outliers.types import SampleSettings

SPLITS = ("train", "validation", "test")


def _read_events(path: str, record: ShardRecord) -> pd.DataFrame:
    """Read a shard, and name its weight by whether the generator or a table's column gave it."""
    name = "generator_weight" if record["weight_source"] == GENERATOR_WEIGHT else "event_weight"
    return read_shard(path).to_pandas().rename(columns={record["weight_column"]: name})


@dataclass(frozen=True)
class DileptonSample:
    """The selected events of one sample, with their cross sections."""

    name: str
    role: str
    events: pd.DataFrame  # the stored columns, `process`, `slice`, and `xsec` in pb per event
    cut_flow: Counter[str]
    cuts: Sequence[str]  # the keys of the selection in `cut_flow`, in order
    empty_slices: dict[str, float]  # the xsec per event of each slice without selected events
    convention: str | None = None  # of gen_xsec, if that gives the weights
    expected_pb: float | None = None  # against which the weights are checked

    @classmethod
    def read(cls, name: str, settings: SampleSettings) -> DileptonSample:
        """Read the sample's shards, and compute each event's cross section."""
        records = list(map(read_shard_record, settings["shards"]))
        shards = {
            path: record
            for path, record in zip(settings["shards"], records, strict=True)
            if not record.get("is_empty_file")
        }
        events = pd.concat(starmap(_read_events, shards.items()), ignore_index=True)
        cut_flow = Counter(empty_files=len(records) - len(shards))
        for record in records:
            cut_flow.update(record["cut_flow"])
        cuts, subsamples = next(iter(shards.values()))["cuts"], events.pop(SUBSAMPLE_COLUMN)
        process = events.pop(PROCESS_COLUMN).replace("", name)
        events = events.assign(
            process=settings["process"] or process, slice=(name + " " + subsamples).str.strip()
        )
        xsec_per_event, expected_pb = np.nan, settings.get("expected_pb")
        if convention := _find_convention(name, events, settings):
            row_counts = {key: cut_flow[get_subsample_key(key)] for key in subsamples.unique()}
            divisors = {"per_event": 1, "per_subsample": subsamples.map(row_counts)}
            choices = {key: (events.gen_xsec / n).astype(float) for key, n in divisors.items()}
            if convention == "auto":
                totals = {key: xsec.sum() for key, xsec in choices.items()}
                convention = choose_convention(name, totals, settings["expected_pb"])
            events["xsec"] = choices[convention]
        else:
            events["xsec"], xsec_per_event = _scale_weights(name, events, records, settings)
        if (is_negative := events.xsec < 0).any():
            raise CalibrationError(
                f"{events.file[is_negative].iloc[0]}: {is_negative.sum()} events have "
                "negative weights, for which no test is calibrated. Use a positively weighted "
                "simulation."
            )
        if events.empty and settings["role"] != "background":
            raise InputError(
                format_empty_selection(f"sample {name} ({records[0]['file']})", cut_flow, cuts)
            )
        if expected_pb:
            check_cross_section(name, events.xsec.sum(), expected_pb)
        empty_slices = {name: xsec_per_event} if events.empty else {}
        events = events[events.xsec != 0]
        return cls(
            name, settings["role"], events, cut_flow, cuts, empty_slices, convention, expected_pb
        )

    def compute_weights(self, luminosity: float) -> FloatArray:
        """Return expected event counts at `luminosity` in 1/fb, or 1 for events without xsec."""
        return (self.events.xsec * luminosity * FB_PER_PB).fillna(1.0).to_numpy()

    def select_split(self, split: str, luminosity: float, seed: int) -> pd.DataFrame:
        """Return a third of each background slice with tripled weights, or all of another role."""
        events = self.events.assign(
            weight=self.compute_weights(luminosity), sample=self.name, role=self.role
        )
        if self.role != "background":
            return events
        shuffled = events.iloc[create_rng(seed, "parts", self.name).permutation(len(events))]
        split_index = shuffled.groupby("slice").cumcount() % len(SPLITS)
        selected = shuffled[split_index == SPLITS.index(split)].sort_index()
        return selected.assign(weight=selected.weight * len(SPLITS))

    def compute_slice_weights(self, luminosity: float) -> pd.Series:
        """Return each slice's maximum event weight in a split, for empty slices too."""
        weights = (
            pd.Series(self.compute_weights(luminosity), self.events.slice).groupby(level=0).max()
        )
        empty_slices = pd.Series(self.empty_slices, dtype=float) * luminosity * FB_PER_PB
        return pd.concat([weights, empty_slices.dropna()]) * (
            len(SPLITS) if self.role == "background" else 1
        )


def _scale_weights(
    name: str, events: pd.DataFrame, records: Sequence[ShardRecord], settings: SampleSettings
) -> tuple[pd.Series | float, float]:
    """Return each event's cross section in pb, and that of a generated event. NaN means 1 event."""
    weights = pd.Series(1.0, events.index)
    for column in events.columns.intersection(["generator_weight", "event_weight"]):
        weights = events[column].fillna(weights)
    if settings["role"] == "unlabelled":
        if drop_uniform_weights(weights.to_numpy()) is None:
            return np.nan, np.nan
        if "event_weight" in events:
            check_not_counts(weights.to_numpy(), f"sample {name} ({records[0]['file']})")
    elif xsec := settings["cross_section_pb"] or average_cross_sections(records):
        generated = count_generated_events(name, records)
        scale = compute_scale(name, records, xsec, generated)
        return weights * scale, xsec / max(generated.event_count, 1)
    if (weights == 1).all() and "event_weight" not in events:
        return np.nan, np.nan
    return weights / (settings["luminosity"] * FB_PER_PB), np.nan  # the weights are event counts


def _find_convention(name: str, events: pd.DataFrame, settings: SampleSettings) -> str | None:
    """Find the meaning of gen_xsec. A signal, whose scale is arbitrary, follows the background."""
    has_signal_xsec = settings["role"] == "signal" and "gen_xsec" in events
    if settings["gen_xsec"] or not has_signal_xsec or "event_weight" in events:
        return settings["gen_xsec"]
    if (value_count := events.gen_xsec.nunique()) <= 1:
        return "per_event"
    if convention := settings.get("background_gen_xsec"):
        return convention
    raise InputError(
        f"The gen_xsec of signal {name} has {value_count} distinct values. "
        "Define its meaning with `gen_xsec: per_event` or `gen_xsec: per_subsample`."
    )


def format_empty_selection(subject: str, cut_flow: Mapping[str, int], cuts: Sequence[str]) -> str:
    """Return the error message for a `subject` without selected events."""
    counts = ", ".join(f"{cut_flow.get(cut, 0)} {cut}" for cut in ("read", *cuts))
    remedy = "Loosen dilepton.selection or add events."
    if not cut_flow.get("read"):
        remedy = "From a labelled file, a signal takes the rows whose label is not 0."
    elif "ht" in cuts and not cut_flow.get("ht"):
        remedy = (
            "If its momenta are in TeV, convert them to GeV; otherwise lower dilepton.min_ht or "
            "add events."
        )
    return f"No event of {subject} passes the selection ({counts}). {remedy}"


def check_distinct_events(samples: Sequence[DileptonSample], features: Sequence[str]) -> None:
    """Raise if an event occurs twice, within a sample or across samples."""
    events = pd.concat([sample.events for sample in samples], ignore_index=True)
    key, names = "ScalarHT_HT", POLAR_COLUMNS
    if key not in events:  # the feature with the fewest ties has the role of the mass
        stored_names = map(get_stored_name, features)
        *names, key = sorted(stored_names, key=lambda name: events[name].nunique())
    check_no_duplicates(
        events[key].to_numpy(),
        len(names),
        lambda columns, rows: events[names[columns]].iloc[rows].to_numpy(np.float32),
        lambda row: f"entry {events.entry[row]} of {events.file[row]}",
    )


def read_samples(sample_settings: Mapping[str, SampleSettings]) -> list[DileptonSample]:
    """Read the samples in order. The background must come first, since signals follow `auto`."""
    samples: list[DileptonSample] = []
    for name, settings in sample_settings.items():
        if settings.get("background_gen_xsec") == "auto":
            chosen = {s.convention for s in samples if s.role == "background" and s.convention}
            settings = settings.copy()
            settings["background_gen_xsec"] = chosen.pop() if len(chosen) == 1 else None
        samples.append(DileptonSample.read(name, settings))
    return samples


def build_sample_table(samples: Sequence[DileptonSample], luminosity: float) -> pd.DataFrame:
    """Tabulate each sample's cut flow, and a background's expected and effective event counts."""
    rows = []
    for sample in samples:
        cuts = {cut: sample.cut_flow[cut] for cut in ("generated", "read", *sample.cuts)}
        rows.append({"sample": sample.name, "role": sample.role, **cuts})
        if any(other.cut_flow["empty_files"] for other in samples):
            rows[-1]["empty_files"] = sample.cut_flow["empty_files"]
        if sample.convention and sample.expected_pb:
            rows[-1]["gen_xsec"] = sample.convention
        if sample.role == "background" and len(weights := sample.compute_weights(luminosity)):
            rows[-1] |= {
                "expected": weights.sum(),
                "effective": count_effective_events(weights),
                "luminosity": luminosity,
            }
    return pd.DataFrame(rows)
