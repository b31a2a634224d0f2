"""The channel that describes an excess, among those that differ only in the size of their jets.

A boosted boson is also a small jet, and a quark is also a large jet. So a signal appears in both
channels, and which of them is the more significant says little about the jet's origin.
"""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from kitchensink.events.object_types import LARGE_JET
from kitchensink.events.table import EventTable
from kitchensink.search.taggers.inputs import has_inputs
from kitchensink.search.taggers.network import get_column_names, load_network, tag_events

BOOSTED_JETS = "boosted_jets"  # a column of the excesses
# In widths of the excess: the end of its region, and the start and the end of its sidebands.
_REGION_EXTENT, _SIDEBAND_OFFSETS = 1.5, (2.5, 8.0)
# Half of the shift of a boosted jet's mean quantile among the background's jets.
_MIN_QUANTILE_SHIFT = 0.17
_MAX_DISTANCE = 1.0  # of one excess in two channels, in the sum of their widths
_TAU = re.compile(r"(nsubjettiness)?tau_?[1-3](_b1|_wta)?")
_PRONG_CLASS = re.compile(r"\d.* prongs")


def _read_prong_variables(events: EventTable, jet_number: int) -> list[np.ndarray]:
    """Return groups [event, variable] of variables that are larger for a boosted jet.

    They are the jet's mass, and the taggers' scores for prongs or else its N-subjettiness ratios.
    """
    names, suffix = events.features.names, f"_j{jet_number}"
    masses = [name for name in ("mj1", "delta_mj")[:jet_number] if name in names]
    groups = [events.read_features(masses).sum(axis=1, keepdims=True)]
    if has_inputs(names):
        classes = filter(_PRONG_CLASS.fullmatch, load_network().classes.tolist())
        columns = [get_column_names([name])[jet_number - 1] for name in classes]
        return [*groups, tag_events(events).read_features(columns)]
    taus = sorted(n for n in names if n.endswith(suffix) and _TAU.fullmatch(n.removesuffix(suffix)))
    values = events.read_features(taus).T
    return groups + [-ratio[:, None] for ratio in values[1:] / values[:-1].clip(min=1e-9)]


def count_boosted_jets(events: EventTable, jet_count: int, excess: Mapping[Any, Any]) -> float:
    """Count the large jets of `excess` that have more prongs or more mass than the sidebands' jets.

    `excess` is a row of `ScanResult.excesses`. The count is NaN if it cannot be measured.
    """
    if jet_count == 0:
        return np.nan
    distance = np.abs(events.mass - excess["mass"]) / excess["width"]
    is_region = distance < _REGION_EXTENT
    rows = np.flatnonzero(is_region | (np.digitize(distance, _SIDEBAND_OFFSETS) == 1))
    events, is_region = events.take(rows), is_region[rows]
    signal_count = np.fmax(excess["signal_count"], excess["selected_count"])
    if not (signal_count > 0 and 0 < (region_count := is_region.sum()) < len(rows)):
        return np.nan
    error = np.sqrt((1 / region_count + 1 / (len(rows) - region_count)) / 12)
    purity = min(signal_count / region_count, 1)
    if (min_shift := _MIN_QUANTILE_SHIFT * purity) < error:
        return np.nan

    def is_boosted(jet_number: int) -> bool:
        groups = _read_prong_variables(events, jet_number)
        quantiles = np.array([rankdata(group, axis=0).mean(axis=1) for group in groups]) / len(rows)
        shifts = quantiles[:, is_region].mean(axis=1) - quantiles[:, ~is_region].mean(axis=1)
        return bool(shifts.max() > min_shift)

    return sum(is_boosted(number) for number in range(1, min(jet_count, 2) + 1))


def _get_family(definition: Mapping[str, Any]) -> object:
    objects = ["jet" if name == LARGE_JET else name for name in definition.get("objects") or []]
    return sorted(objects), definition.get("mass")


def list_final_states(
    excesses: pd.DataFrame, definitions: Mapping[str, Mapping[str, Any]]
) -> list[str]:
    """Return the channel that describes each of `excesses`, which have their `channel`.

    It has one large jet for each boosted jet, as counted in the channel with the most large jets.
    """
    rows = excesses.reindex(columns=["channel", "mass", "width", "status", BOOSTED_JETS])
    large_counts = {n: (d.get("objects") or []).count(LARGE_JET) for n, d in definitions.items()}
    families = {name: _get_family(definition) for name, definition in definitions.items()}
    accepted = rows[rows.status == "accepted"].to_dict("records")

    def find_final_state(row: Mapping[Any, Any]) -> str:
        related = [
            other
            for other in accepted
            if families[other["channel"]] == families[row["channel"]]
            and abs(other["mass"] - row["mass"]) < _MAX_DISTANCE * (other["width"] + row["width"])
        ]
        if not (measured := [other for other in related if other[BOOSTED_JETS] >= 0]):
            return row["channel"]
        count = max(measured, key=lambda other: large_counts[other["channel"]])[BOOSTED_JETS]
        names = [row["channel"], *(other["channel"] for other in related)]
        return next((name for name in names if large_counts[name] == count), row["channel"])

    return list(map(find_final_state, rows.to_dict("records")))
