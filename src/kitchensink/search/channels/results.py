"""The result of a scan over channels."""

import importlib
import io
import json
import os
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from kitchensink.errors import InputError
from kitchensink.io.stored import save_arrays
from kitchensink.search.archive import open_archive
from kitchensink.search.channels.final_states import list_final_states
from kitchensink.search.channels.reporting import format_channel_lines
from kitchensink.search.reporting import format_result
from kitchensink.search.results import ScanResult, load_result
from kitchensink.search.trials import correct_for_trials

if TYPE_CHECKING:
    from matplotlib.figure import Figure

KNOWN_COLUMNS = [
    *("particle", "known_mass", "mass", "mass_error", "width", "width_error", "signal_count"),
    *("signal_count_error", "local_significance", "low", "high"),
]


class ChannelOutcome(NamedTuple):
    definition: Mapping[str, Any]  # a ChannelSection
    event_count: int
    mass_count: int  # of planned masses, including those that are too empty for `result`
    known_particles: pd.DataFrame  # with KNOWN_COLUMNS
    result: ScanResult | None  # None if no mass is populated


def _concatenate_tables(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Stack the tables of channels, after a column with the name of each row's channel."""
    filled = {name: table for name, table in tables.items() if len(table)} or tables
    return pd.concat(filled, names=["channel"]).reset_index("channel").reset_index(drop=True)


@dataclass(frozen=True, repr=False)
class ChannelScanResult:
    """The global p-value of all channels, and their tables.

    Every tested mass of every channel bears an equal share of the trials. The peaks of known
    particles are masked, so they are in `known_particles` and in no other table or p-value.

    Parameters
    ----------
    outcomes : mapping
        What each channel's scan gave. Read it through the properties.

    Attributes
    ----------
    table : DataFrame
        The rows of `ScanResult.table` of all channels, with `channel`.
    """

    outcomes: Mapping[str, ChannelOutcome]

    def __repr__(self) -> str:
        tables = self.build_headline(), self.excesses, self.known_particles
        (headline,), excesses, known = (table.to_dict("records") for table in tables)
        return "\n".join(format_result(headline, excesses) + format_channel_lines(headline, known))

    @property
    def results(self) -> dict[str, ScanResult]:
        """The scan of each populated channel, whose global p-value covers only that channel."""
        return {name: item.result for name, item in self.outcomes.items() if item.result}

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row for each tested mass of each channel."""
        return _concatenate_tables({name: item.table for name, item in self.results.items()})

    @property
    def best_channel(self) -> str:
        """The name of the channel with the most significant mass."""
        ranks = self.table[["significance"]].assign(negative_pvalue=-self.table.local_pvalue)
        return self.table.channel[ranks.sort_values(list(ranks), ascending=False).index[0]]

    @property
    def mass_count(self) -> int:
        """The number of masses that share the trials. `table` omits the nearly empty ones."""
        return sum(outcome.mass_count for outcome in self.outcomes.values())

    def _correct_for_masses(self, significance: float) -> tuple[float, float]:
        """Correct a value of `table.significance`, which includes the trials of its own mass."""
        return correct_for_trials(significance, self.mass_count)

    @property
    def global_pvalue(self) -> float:
        """The p-value of the best hypothesis among all tests of all channels."""
        return float(np.minimum(self.table.local_pvalue.min() * self.mass_count, 1))

    @property
    def global_significance(self) -> float:
        """That p-value in standard deviations, and 0 if it is above 0.5."""
        return self._correct_for_masses(self.table.significance.max())[1]

    @cached_property
    def excesses(self) -> pd.DataFrame:
        """The rows of `ScanResult.excesses`, with `channel`, and global over all channels.

        `final_state` is the channel whose large jets are the excess's `boosted_jets`.
        """
        tables = {}
        for name, result in self.results.items():
            trial_count = result.table.planned_tests.mean() * self.mass_count
            local = result.excesses.local_significance
            corrected = [correct_for_trials(value, trial_count)[1] for value in local]
            tables[name] = result.excesses.assign(global_significance=np.array(corrected))
        excesses = _concatenate_tables(tables)
        excesses = excesses.sort_values("local_significance", ascending=False, ignore_index=True)
        definitions = {name: outcome.definition for name, outcome in self.outcomes.items()}
        excesses.insert(1, "final_state", list_final_states(excesses, definitions))
        return excesses

    @property
    def final_state(self) -> str:
        """The channel of the best excess: `best_channel`, or one with other sizes of jets."""
        rows = self.excesses.query("status == 'accepted'")
        return next(iter(rows.final_state[rows.channel == self.best_channel]), self.best_channel)

    @property
    def known_particles(self) -> pd.DataFrame:
        """Each known `particle` with a peak in a `channel`, and its mask from `low` to `high`."""
        table = _concatenate_tables({n: item.known_particles for n, item in self.outcomes.items()})
        return table.sort_values("local_significance", ascending=False, ignore_index=True)

    @property
    def channels(self) -> pd.DataFrame:
        """One row for each channel, with its events, its tested masses and its best one."""
        rows = []
        for name, (definition, event_count, mass_count, _, result) in self.outcomes.items():
            row = {
                "channel": name,
                "objects": " ".join(definition.get("objects", [])),
                "selection": "; ".join(definition["selection"]),
                "events": event_count,
                "hypotheses": mass_count,
            }
            if result:
                table, best = result.table, result.best
                row |= table[["planned_tests", "lost_tests"]].sum().to_dict() | {
                    "low": table.center.min(),
                    "high": table.center.max(),
                    "resolution": best.resolution / best.center,
                    "center": best.center,
                    "significance": best.significance,
                    "channel_significance": correct_for_trials(best.significance, mass_count)[1],
                    "global_significance": self._correct_for_masses(best.significance)[1],
                }
            rows.append(row)
        return pd.DataFrame(rows)

    def build_headline(self) -> pd.DataFrame:
        """Build one row with the best channel and hypothesis, and the global p-value.

        Returns
        -------
        DataFrame
            The columns of `ScanResult.build_headline`, counted over all channels, with `channel`,
            `final_state` and the number of populated `channels`. `searched_events` are the best
            channel's.
        """
        combined = replace(
            self.results[self.best_channel],
            global_pvalue=self.global_pvalue,
            global_significance=self.global_significance,
            table=self.table.sort_values(
                "channel", key=lambda c: c != self.best_channel, kind="stable"
            ),
            excesses=self.excesses,
        )
        return combined.build_headline().assign(
            final_state=self.final_state, channels=len(self.results)
        )

    def plot(self, mass_unit: str = "GeV") -> Figure:
        """Draw the map of the local significance by channel and mass.

        Parameters
        ----------
        mass_unit : str
            The unit of the masses.

        Returns
        -------
        matplotlib.figure.Figure
            A notebook shows it, and `savefig` writes it.
        """
        # By name, which keeps the figures' code out of the hash that an unblinding freezes.
        plots = importlib.import_module("kitchensink.plots.channels")
        headline = self.build_headline().assign(mass_unit=mass_unit)
        return plots.plot_channel_map(self.table, self.known_particles, headline)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write all channels to one file, which `load_channel_result` reads.

        Parameters
        ----------
        path : str or path-like
            The file to write or replace. It is a versioned .npz archive without pickle.
        """
        contents = {}
        with tempfile.TemporaryDirectory() as directory:
            for index, outcome in enumerate(self.outcomes.values()):
                contents[f"known_{index}"] = outcome.known_particles.to_parquet()
                if outcome.result:
                    outcome.result.save(result_path := Path(directory, "result.npz"))
                    contents[f"result_{index}"] = result_path.read_bytes()
        records = json.dumps([[name, *outcome[:3]] for name, outcome in self.outcomes.items()])
        arrays = {name: np.frombuffer(content, np.uint8) for name, content in contents.items()}
        try:
            save_arrays(path, channels=records, **arrays)
        except OSError as error:
            raise InputError(
                f"{path}: cannot be written ({error.strerror}). Give the path of a writable file."
            ) from error


def load_channel_result(path: str | os.PathLike[str]) -> ChannelScanResult:
    """Read a stored scan over channels. No code in the file is executed.

    Parameters
    ----------
    path : str or path-like
        A file from `ChannelScanResult.save`, or the workflow's `search/channels.npz`.

    Returns
    -------
    ChannelScanResult
        The global p-value, the tables and each channel's scan.
    """
    try:
        file = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error
    outcomes = {}
    with file, open_archive(file, str(path)) as arrays, tempfile.TemporaryDirectory() as directory:
        for index, (name, definition, event_count, mass_count) in enumerate(
            json.loads(str(arrays["channels"]))
        ):
            known, result = pd.read_parquet(io.BytesIO(arrays[f"known_{index}"].tobytes())), None
            if f"result_{index}" in arrays:
                arrays[f"result_{index}"].tofile(result_path := Path(directory, "result.npz"))
                result = load_result(result_path)
            outcomes[name] = ChannelOutcome(definition, event_count, mass_count, known, result)
    return ChannelScanResult(outcomes)
