"""Measure the figures of docs/channels.md, on the files of `validation.channel_samples`.

Usage: python -m validation.channels DIRECTORY COMMAND [ARGUMENT...], where a command is

    signals SEED [NAME...]          the signal that a global 5 sigma in the right channel takes
    nulls EVENTS SEED STOP [TEST...]  scans of all channels on random subsets of the background, one
                                    for each seed below STOP, without the TESTs; resumable
    rates                           the rates of false excesses in the stored nulls
"""

import functools
import json
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from kitchensink.events.object_types import OBJECT_TYPES
from kitchensink.events.table import ArrayFeatures, EventTable
from kitchensink.features.channel_events import ObjectTable, select_channel
from kitchensink.features.object_files import ObjectFile
from kitchensink.features.object_settings import ChannelSection, ObjectSettings
from kitchensink.search.channels.catalog import get_resolution, list_auto_channels
from kitchensink.search.channels.library import read_object_table
from kitchensink.search.channels.results import (
    ChannelScanResult,
)
from kitchensink.search.channels.scanning import ChannelScanner
from kitchensink.search.options import SearchOptions
from kitchensink.search.taggers.inputs import EFP_DEGREE
from kitchensink.search.trials import correct_for_trials
from validation.channel_samples import SIGNAL_EVENTS

CHANNELS = list_auto_channels(OBJECT_TYPES, [])
# The channel that an analyst would configure for each signal, and the first injection.
SIGNAL_CHANNELS = {
    "photon_boson": ("photon_large_jet", 150),
    "lepton_jet": ("electron_large_jet", 90),
    "jet_invisible": ("large_jet_missing_momentum", 270),
    "three_jets": ("jet_jet_jet", 450),
    "two_leptons": ("muon_muon", 50),
}
_INJECTION_FACTOR = 1.3
_MANUAL_RANGE = (0.75, 1.25)  # of that channel, as fractions of the signal's mass
_NEAR_EXTENT = 1.5  # of the masses that are tested around a signal, in resolutions
_RIVAL_COUNT = 4  # the channels with the most signal in their peaks
_LEVELS = (0.5, 0.16, 0.05, 0.01)


@functools.cache
def load_table(directory: Path, pattern: str) -> ObjectTable:
    """Read the files as the config from `init` does, and keep each one's table beside it."""
    arrays = []
    for path in sorted(directory.glob(f"{pattern}.root")):
        if not (cache := path.with_suffix(".npz")).exists():
            file = ObjectFile.inspect(path, None, ObjectSettings(efp=(EFP_DEGREE, 1.0)))
            events = read_object_table([file], 0).events
            names = events.features.names
            np.savez(cache, mass=events.mass, names=names, values=events.read_features(names))
        arrays.append(dict(np.load(cache)))
    mass, values = (np.concatenate([item[key] for item in arrays]) for key in ("mass", "values"))
    events = EventTable(mass, ArrayFeatures(arrays[0]["names"].tolist(), values))
    return ObjectTable(events, [], 1.0)


def draw_events(table: ObjectTable, count: int, rng: np.random.Generator) -> ObjectTable:
    rows = np.sort(rng.permutation(len(table.events))[:count])
    names = table.events.features.names
    events = table.events.take(rows)
    features = ArrayFeatures(names, events.read_features(names))
    return table._replace(events=EventTable(events.mass, features))


def inject_signal(background: ObjectTable, signal: ObjectTable, count: int) -> ObjectTable:
    parts = background.events, signal.events.take(np.arange(count))
    names = background.events.features.names
    values = np.concatenate([part.read_features(names) for part in parts])
    mass = np.concatenate([part.mass for part in parts])
    return background._replace(events=EventTable(mass, ArrayFeatures(names, values)))


def list_centers(table: ObjectTable) -> dict[str, list[float]]:
    """List the masses that `channels: auto` tests in each channel."""
    scanner = ChannelScanner(table, SearchOptions(), 0)
    plans = {
        name: scanner.plan_options(channel, select_channel(table, channel, name))
        for name, channel in CHANNELS.items()
    }
    return {name: plan.centers for name, plan in plans.items() if plan and plan.centers}


def filter_near(centers: Iterable[float], mass: float, resolution: float) -> list[float]:
    return [center for center in centers if abs(np.log(center / mass)) < _NEAR_EXTENT * resolution]


def scan_near(table: ObjectTable, names: Iterable[str], mass: float) -> ChannelScanResult:
    """Scan the channels `names` as `auto` does, but only at the masses near `mass`."""

    class NearScanner(ChannelScanner):
        def plan_options(self, channel: ChannelSection, events: EventTable) -> SearchOptions | None:
            if not (options := super().plan_options(channel, events)):
                return None
            centers = filter_near(options.centers or [], mass, options.resolution)
            return options.model_copy(update={"centers": centers}) if centers else None

    scanner = NearScanner(table, SearchOptions(), 0)
    return ChannelScanResult({name: scanner.scan_channel(name, CHANNELS[name]) for name in names})


def count_in_peak(signal: ObjectTable, name: str) -> tuple[int, float]:
    """Return the most signal events within one resolution of any mass, and that mass."""
    mass = select_channel(signal, CHANNELS[name], name).mass
    offsets = np.abs(np.log(np.divide.outer(mass, mass)))
    counts = (offsets < get_resolution(CHANNELS[name], None)).sum(axis=1)
    return (counts.max(), mass[counts.argmax()]) if len(mass) else (0, np.nan)


def find_threshold(compute_significance: Callable[[int], float], first_count: int) -> float:
    """Interpolate the count at which the significance is 5, between steps of _INJECTION_FACTOR."""
    counts, values = [first_count], [compute_significance(first_count)]
    is_rising = values[0] < 5
    while (values[-1] < 5) == is_rising and counts[-1] < SIGNAL_EVENTS:
        count = counts[-1] * _INJECTION_FACTOR ** (1 if is_rising else -1)
        counts.append(min(round(count), SIGNAL_EVENTS))
        values.append(compute_significance(counts[-1]))
    (low, low_count), (high, high_count) = sorted(zip(values[-2:], counts[-2:], strict=True))
    return float(np.interp(5, [low, high], [low_count, high_count], right=np.nan))


def measure_signal(directory: Path, name: str, seed: int) -> None:
    """Draw the signal's order and half of the background. All masses count as trials."""
    background, signal = load_table(directory, "background_*"), load_table(directory, name)
    rng, (channel, first_count) = np.random.default_rng(seed), SIGNAL_CHANNELS[name]
    background = draw_events(background, len(background.events) // 2, rng)
    signal = signal._replace(events=signal.events.take(rng.permutation(len(signal.events))))
    mass = count_in_peak(signal, channel)[1]
    manual = SearchOptions(
        mass_range=[mass * factor for factor in _MANUAL_RANGE],
        resolution=get_resolution(CHANNELS[channel], None),
    )
    centers = [group[0].center for group in manual.build_hypotheses()]
    near = filter_near(centers, mass, manual.resolution)
    all_centers = list_centers(background)
    mass_count = sum(map(len, all_centers.values()))
    by_signal = sorted(all_centers, key=lambda other: -count_in_peak(signal, other)[0])
    rivals = dict.fromkeys([channel, *by_signal[:_RIVAL_COUNT]])

    def scan_manually(count: int) -> float:
        options = manual.model_copy(update={"mass_range": None, "centers": near})
        scanner = ChannelScanner(inject_signal(background, signal, count), options, 0)
        result = scanner.scan_channel(channel, CHANNELS[channel]).result
        return correct_for_trials(result.best.significance, len(centers))[1] if result else 0.0

    def scan_automatically(count: int) -> float:
        result = scan_near(inject_signal(background, signal, count), rivals, mass)
        value = correct_for_trials(result.table.significance.max(), mass_count)[1]
        print(f"  {count} events: {value:.1f} in {result.final_state} ({result.best_channel})")
        return value

    by_hand = find_threshold(scan_manually, first_count)
    automatic = find_threshold(scan_automatically, round(1.1 * np.fmin(by_hand, 1000)))
    print(f"{name}, seed {seed}: by hand {by_hand:.0f}, auto {automatic:.0f}", flush=True)


def scan_null(table: ObjectTable, disabled_tests: Sequence[str]) -> dict[str, object]:
    """Return the global result of `channels: auto`, without building any table."""
    scanner = ChannelScanner(table, SearchOptions(disabled_tests=disabled_tests), 0)
    rows, mass_count = [], 0
    for name, channel in CHANNELS.items():
        outcome, _, _, groups, *_ = scanner.run_tests(name, channel)
        mass_count += outcome.mass_count
        trials = [trial for group in groups for trial in group]
        rows += [
            (correct_for_trials(o.significance, len(trials) / len(groups))[1], name, h.center, test)
            for h, test, o in trials
            if o.significance > 2
        ]
    pvalue, significance = correct_for_trials(max(rows)[0], mass_count)
    best = sorted(rows, reverse=True)[:5]
    return {"pvalue": pvalue, "significance": significance, "masses": mass_count, "best": best}


def scan_nulls(directory: Path, event_count: int, seeds: range, disabled: Sequence[str]) -> None:
    background = load_table(directory, "background_*")
    for seed in seeds:
        if not (
            path := directory / f"null_{event_count}_{'-'.join(disabled)}_{seed}.json"
        ).exists():
            start = time.process_time()
            table = draw_events(background, event_count, np.random.default_rng(seed))
            row = scan_null(table, disabled) | {"seconds": time.process_time() - start}
            row |= {"events": event_count, "disabled": " ".join(disabled)}
            path.write_text(json.dumps(row))
            print(seed, row, flush=True)


def compute_rates(directory: Path) -> pd.DataFrame:
    rows = pd.DataFrame(json.loads(path.read_text()) for path in directory.glob("null_*.json"))
    rows = rows.assign(**{f"p < {level}": rows.pvalue < level for level in _LEVELS}, runs=1)
    sums = dict.fromkeys(["runs", *(f"p < {level}" for level in _LEVELS)], "sum")
    columns = sums | {"significance": "max", "masses": "mean", "seconds": "mean"}
    return rows.groupby(["events", "disabled"]).agg(columns).round(1)


def main(directory: str, command: str, *arguments: str) -> None:
    if command == "signals":
        for name in arguments[1:] or SIGNAL_CHANNELS:
            measure_signal(Path(directory), name, int(arguments[0]))
    elif command == "nulls":
        event_count, start, stop = map(int, arguments[:3])
        scan_nulls(Path(directory), event_count, range(start, stop), arguments[3:])
    else:
        print(compute_rates(Path(directory)).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
