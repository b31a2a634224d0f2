"""Measure the figures of docs/channels.md, on the files of `validation.channel_samples`.

Usage: python -m validation.channels DIRECTORY COMMAND [ARGUMENT...], where a command is

    signals [NAME...]     the signal events that a global 5 sigma takes, and the best channel there
    background [reversed] the inclusive fits of all channels, on the whole background; resumable
    turn_ons              the same fits at the two lowest masses of each channel with jets
    hypotheses COUNT      all tests at COUNT random masses of random channels, on the same events
    nulls COUNT           all tests of all channels, on each of COUNT disjoint parts of them
"""

import functools
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import norm

from kitchensink.events.object_types import OBJECT_TYPES
from kitchensink.events.table import ArrayFeatures, EventTable
from kitchensink.features.channel_events import ObjectTable, select_channel
from kitchensink.features.object_files import ObjectFile
from kitchensink.features.object_settings import ObjectSettings
from kitchensink.search.channels.catalog import get_resolution, is_hadronic, list_auto_channels
from kitchensink.search.channels.library import read_object_table
from kitchensink.search.channels.results import (
    ChannelOutcome,
    ChannelScanResult,
    load_channel_result,
)
from kitchensink.search.channels.scanning import ChannelScanner
from kitchensink.search.options import SearchOptions
from kitchensink.search.taggers.inputs import EFP_DEGREE
from kitchensink.search.trials import correct_for_trials

CHANNELS = list_auto_channels(OBJECT_TYPES, [])
# The channel that an analyst would configure for each signal.
SIGNAL_CHANNELS = {
    "photon_boson": "photon_large_jet",
    "lepton_jet": "electron_large_jet",
    "jet_invisible": "large_jet_missing_momentum",
    "three_jets": "jet_jet_jet",
    "two_leptons": "muon_muon",
}
_INJECTIONS = (20 * 1.5 ** np.arange(11)).round().astype(int).tolist()
_MANUAL_RANGE = (0.75, 1.25)  # of that channel, as fractions of the signal's mass
_RIVAL_COUNT = 10  # the channels with the most signal in their peaks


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


def take_events(table: ObjectTable, rows: np.ndarray) -> ObjectTable:
    return table._replace(events=table.events.take(rows))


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


def scan_center(table: ObjectTable, name: str, center: float) -> ChannelOutcome:
    scanner = ChannelScanner(table, SearchOptions(centers=[center]), 0)
    return scanner.scan_channel(name, CHANNELS[name])


def find_peak(signal: ObjectTable, name: str, centers: list[float]) -> tuple[float, int]:
    """Return the one of `centers` with the most signal within a resolution, and that count."""
    mass = select_channel(signal, CHANNELS[name], name).mass
    offsets = np.abs(np.log(np.divide.outer(centers, mass)))
    counts = (offsets < get_resolution(CHANNELS[name], None)).sum(axis=1)
    return centers[counts.argmax()], counts.max()


def measure_signal(directory: Path, name: str) -> None:
    """Test only the mass of each channel's peak, and count the trials of all masses."""
    background, signal = load_table(directory, "background_*"), load_table(directory, name)
    centers, channel = list_centers(background), SIGNAL_CHANNELS[name]
    peaks = {other: find_peak(signal, other, masses) for other, masses in centers.items()}
    center = peaks[channel][0]
    manual = SearchOptions(
        mass_range=[center * factor for factor in _MANUAL_RANGE],
        resolution=get_resolution(CHANNELS[channel], None),
    )
    mass_counts = len(manual.build_hypotheses()), sum(map(len, centers.values()))
    thresholds = norm.isf(norm.sf(5) / np.array(mass_counts))

    def compute_significance(table: ObjectTable, other: str) -> float:
        result = scan_center(table, other, peaks[other][0]).result
        return float(np.nan_to_num(result.best.significance)) if result else 0.0

    counts, significances = [0], [0.0]
    for count in _INJECTIONS:
        table = inject_signal(background, signal, count)
        counts.append(count)
        significances.append(compute_significance(table, channel))
        print(f"{name}: {count} events give {significances[-1]:.2f} at {center}", flush=True)
        if significances[-1] > thresholds[1]:
            break
    envelope = np.maximum.accumulate(significances)
    by_hand, automatic = np.interp(thresholds, envelope, counts, right=np.nan)
    print(f"{name}: by hand {by_hand:.0f}, auto {automatic:.0f}, of {mass_counts} masses")
    rivals = {channel, *sorted(peaks, key=lambda other: -peaks[other][1])[:_RIVAL_COUNT]}
    ranking = pd.Series({other: compute_significance(table, other) for other in rivals})
    ranking = ranking.map(lambda value: correct_for_trials(value, mass_counts[1])[1])
    print(f"{name}: global, of {len(rivals)}", ranking.nlargest(4).round(1).to_dict(), flush=True)


def fit_background(directory: Path, is_reversed: bool) -> ChannelScanResult:
    """Keep each channel's result in a file, so that a second process can start at the other end."""
    options, outcomes = SearchOptions(disabled_tests=["classifier", "tagger"]), {}
    scanner = ChannelScanner(load_table(directory, "background_*"), options, 0)
    for name in reversed(CHANNELS) if is_reversed else CHANNELS:
        if not (path := directory / f"inclusive_{name}.npz").exists():
            ChannelScanResult({name: scanner.scan_channel(name, CHANNELS[name])}).save(path)
        outcomes |= load_channel_result(path).outcomes
    return ChannelScanResult(outcomes)


def fit_turn_ons(table: ObjectTable) -> None:
    for name, centers in list_centers(table).items():
        options = SearchOptions(centers=centers[:2], disabled_tests=["classifier", "tagger"])
        if is_hadronic(channel := CHANNELS[name]) and (
            result := ChannelScanner(table, options, 0).scan_channel(name, channel).result
        ):
            largest = result.table.filter(regex="._significance$").max(axis=None)
            print(f"{name} {centers[0]} {largest:.1f}", flush=True)


def iter_random_hypotheses(table: ObjectTable, count: int) -> Iterator[pd.DataFrame]:
    pairs = [(name, center) for name, masses in list_centers(table).items() for center in masses]
    for index in np.random.default_rng(0).permutation(len(pairs))[:count]:
        if result := scan_center(table, *pairs[index]).result:
            yield result.table.assign(channel=pairs[index][0])


def summarize_tails(table: pd.DataFrame) -> pd.DataFrame:
    """Count each test's significances above 2 and 3, and the counts of a standard normal."""
    local = table.filter(regex="._significance$")
    columns = {"tests": local.count(), "largest": local.max()}
    for level in (2, 3):
        columns[f"above {level}"] = (local > level).sum()
        columns[f"nominal {level}"] = local.count() * norm.sf(level)
    return pd.DataFrame(columns).round(1)


def main(directory: str, command: str, *arguments: str) -> None:
    background = load_table(Path(directory), "background_*")
    if command == "signals":
        for name in arguments or SIGNAL_CHANNELS:
            measure_signal(Path(directory), name)
    elif command == "background":
        result = fit_background(Path(directory), bool(arguments))
        print(result, summarize_tails(result.table), sep="\n")
    elif command == "turn_ons":
        fit_turn_ons(background)
    elif command == "hypotheses":
        rows = pd.concat(iter_random_hypotheses(background, int(arguments[0])))
        print(summarize_tails(rows), rows.cause.value_counts(), sep="\n")
        print(rows.nlargest(5, "significance")[["channel", "center", "significance"]])
    else:
        order = np.random.default_rng(0).permutation(len(background.events))
        for rows in np.array_split(order, int(arguments[0])):
            scanner = ChannelScanner(take_events(background, np.sort(rows)), SearchOptions(), 0)
            outcomes = {name: scanner.scan_channel(name, item) for name, item in CHANNELS.items()}
            print(ChannelScanResult(outcomes), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
