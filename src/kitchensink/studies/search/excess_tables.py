"""The tables of an excess that need more than the searched events' features."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from kitchensink.cache.jets import read_jets
from kitchensink.cache.limit_acceptance import compute_events_per_pb
from kitchensink.cache.shards import read_shard_columns, read_shard_record

_SHOWN_EVENTS = 6
_EVENT_COLUMNS = ["file", "entry", "mjj", "mj1", "mj2"]
# The cross-section times the acceptance, and also times the efficiency of the test's selection.
_CROSS_SECTION_NAMES = {"signal_count": "accepted_pb", "selected_count": "selected_pb"}


def build_cross_section_table(excesses: pd.DataFrame, luminosity_fb: float) -> pd.DataFrame:
    """Convert the yields of each accepted excess."""
    excesses = excesses[excesses.status == "accepted"]
    table, events_per_pb = excesses[["mass", "width"]], compute_events_per_pb(luminosity_fb, 1)
    for count, name in _CROSS_SECTION_NAMES.items():
        table = table.assign(
            **{name + suffix: excesses[count + suffix] / events_per_pb for suffix in ("", "_error")}
        )
    return table.assign(luminosity_fb=luminosity_fb)


def build_particle_table(events: pd.DataFrame, jet_paths: Sequence[str]) -> pd.DataFrame:
    """List the particles of the signal region's first `events`, from the shards at `jet_paths`."""
    shown = events[events.signal_region.astype(bool)].head(_SHOWN_EVENTS)[_EVENT_COLUMNS]
    shown, parts = shown.assign(rank=np.arange(len(shown)) + 1), []
    for path in jet_paths:
        # A table stores a relative path with ./ if it starts like a spreadsheet's formula.
        is_in_file = shown.file.str.removeprefix("./") == read_shard_record(path)[
            "file"
        ].removeprefix("./")
        entries = read_shard_columns(path, ["entry"])["entry"]
        if (rows := shown[is_in_file & shown.entry.isin(entries)]).empty:
            continue
        particles = read_jets(path).constituents
        for event in rows.to_dict("records"):
            index = int(np.flatnonzero(entries == event["entry"])[0])
            for jet in (1, 2):
                pt, eta, phi = particles[2 * index + jet - 1].T
                phi = (phi + np.pi) % (2 * np.pi) - np.pi
                parts.append(pd.DataFrame(event | {"jet": jet, "pt": pt, "eta": eta, "phi": phi}))
    empty = pd.DataFrame(columns=[*shown.columns, "jet", "pt", "eta", "phi"])
    return pd.concat(parts or [empty]).sort_values("rank", kind="stable")
