"""What `inspect` and `init` learn from one input file."""

import itertools
import math
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kitchensink.cli.table_proposal import TableProposal, propose_table_settings, quote_column
from kitchensink.errors import InputError
from kitchensink.events.histograms import Histogram
from kitchensink.features.column_roles import list_particle_columns
from kitchensink.features.dijet_files import DijetFile
from kitchensink.features.dijet_tables import convert_columns, find_mass_columns
from kitchensink.features.dilepton import DILEPTON_OBJECTS
from kitchensink.features.dilepton_columns import StudyColumns
from kitchensink.features.dilepton_layout import DileptonFile
from kitchensink.features.input_files import count_chunk_rows
from kitchensink.io.histograms import find_histogram, open_input
from kitchensink.io.lhco import count_particle_columns
from kitchensink.io.numeric import to_numbers
from kitchensink.io.readers import TableReader
from kitchensink.planning.config.features import JetsSection

HISTOGRAM = "counts in bins"
_POINTS_PER_BIN = 10
_MAX_SAMPLED_ROWS = 1_000_000
_LHC_ENERGY_TEV = 14
_MAX_MEDIAN_GEV = 2e4
_MAX_CANDIDATE_GEV = 400  # above the top quark in GeV, and below the kaon in MeV


class ColumnValues(NamedTuple):
    """What one file has in a column that is, or could be, a feature."""

    missing_count: int  # of NaN and infinite values
    minimum: float  # of the others; infinite if there are none


@dataclass(frozen=True)
class FileSummary:
    path: str
    format_name: str
    content: str  # "particles", "reconstructed objects", "a table" or HISTOGRAM
    event_count: int
    roles: dict[str, str]  # the description of each column's role
    proposal: TableProposal = field(default_factory=TableProposal)
    # The masses of a subset of the events, each of which represents `sampling_factor` events.
    masses: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))
    sampling_factor: float = 1.0
    leading_pt: NDArray[np.float64] | None = None  # of the same events, for a file of particles
    has_negative_weights: bool = False
    features: dict[str, ColumnValues] = field(default_factory=dict)  # of a table
    collections: list[str] = field(default_factory=list)  # the keys that would give object pairs

    # For a histogram: the events that each of `masses` represents, and the relative bin width.
    mass_counts: NDArray[np.float64] | None = None
    bin_width: float = 0.0

    def list_mass_counts(self) -> NDArray[np.float64]:
        """Return the number of events that each of `masses` represents."""
        is_sampled = self.mass_counts is None
        return np.full(len(self.masses), self.sampling_factor if is_sampled else self.mass_counts)

    @property
    def mass_unit(self) -> str:
        """The unit that the values suggest, or an empty string if the mass is only a guess."""
        if not self.proposal.has_names or not len(self.masses):
            return ""
        if self.proposal.is_dijet and self.proposal.mass and self.masses.max() <= _LHC_ENERGY_TEV:
            return "TeV"
        bound = _MAX_CANDIDATE_GEV if self.proposal.is_candidate else _MAX_MEDIAN_GEV
        return "MeV" if np.median(self.masses) > bound else "GeV"


def _summarise_particles(file: DijetFile, max_event_count: int) -> FileSummary:
    """Cluster the first events, without a trigger."""
    stop, radius = min(file.n_events, max_event_count), JetsSection().radius
    masses, leading_pt, weights = [np.empty(0)], [np.empty(0)], [np.empty(0)]
    for events in file.iter_particles(0, stop):
        dijets = file.select_dijets(events, radius, 0, Counter())
        masses.append(dijets.mjj)
        leading_pt.append(np.hypot(dijets.p4[..., 0], dijets.p4[..., 1]).max(axis=1))
        weights += [] if events.weights is None else [events.weights]
    roles = {"mjj": "the resonance mass", "jet masses, N-subjettiness, EFPs": "feature"}
    roles |= {"label": "truth label"} if file.labelled else {}
    roles |= {"weight": "event weight"} if len(weights) > 1 else {}
    return FileSummary(
        *(file.path, file.file_format, "particles", file.n_events, roles),
        TableProposal(basis=f"the two leading jets of radius {radius:g}", is_dijet=True),
        np.concatenate(masses),
        file.n_events / max(stop, 1),
        np.concatenate(leading_pt),
        bool((np.concatenate(weights) < 0).any()),
    )


def _sample_rows(reader: TableReader, stored: list[str], row_count: int) -> pd.DataFrame:
    """Take as many rows as one chunk has, evenly from the whole table."""
    size = count_chunk_rows(len(stored))
    stride = math.ceil(row_count / size)
    return pd.concat(chunk[chunk.index % stride == 0] for chunk in reader.iter_all_frames(size))


class _TableScan:
    """The masses of a table's rows, and the missing values of its columns."""

    def __init__(self, proposal: TableProposal, stored: list[str], stride: int) -> None:
        self.proposal, self.stride = proposal, stride
        self.mass_columns = [proposal.mass] if proposal.mass else find_mass_columns(stored)[0]
        self.masses: list[NDArray[np.float64]] = []
        self.incomplete_mass_columns: dict[str, None] = {}
        self.text_columns: set[str] = set()
        self.missing_counts: Counter[str] = Counter()
        self.minima: dict[str, float] = {}

    def add_chunk(self, chunk: pd.DataFrame, path: str) -> None:
        frame, _ = self.proposal.settings.prepare_frame(chunk, path)
        is_finite = np.isfinite(to_numbers(frame[self.mass_columns]))
        incomplete = itertools.compress(self.mass_columns, ~is_finite.all(axis=0))
        self.incomplete_mass_columns |= dict.fromkeys(incomplete)
        values = to_numbers(frame := frame[is_finite.all(axis=1)])
        is_text = np.isnan(values) & frame.notna().to_numpy()
        self.text_columns.update(frame.columns[is_text.any(axis=0)])
        is_finite = np.isfinite(values)
        minima = values.min(axis=0, where=is_finite, initial=np.inf)
        for name, count, minimum in zip(frame, (~is_finite).sum(axis=0), minima, strict=True):
            self.missing_counts[name] += int(count)
            self.minima[name] = min(self.minima.get(name, np.inf), minimum)
        if self.proposal.mass:
            masses = values[:, frame.columns.get_loc(self.proposal.mass)]
        else:
            masses = convert_columns(frame[self.mass_columns], path)["mjj"].to_numpy()
        self.masses.append(masses[:: self.stride].copy())


def _summarise_table(
    reader: TableReader, stored: list[str], row_count: int, proposal: TableProposal
) -> FileSummary:
    """Read all rows, and amend `proposal` for the values that a run would refuse."""
    path = reader.path
    if not proposal.basis:
        columns = StudyColumns.from_table(reader, stored, row_count, proposal.settings)
        roles = {name: reason or "feature" for name, reason in columns.reasons.items()}
        summary = FileSummary(path, reader.name, "a table", row_count, roles | proposal.ignored)
        return replace(summary, collections=reader.list_collections())
    scan = _TableScan(proposal, stored, math.ceil(row_count / _MAX_SAMPLED_ROWS))
    for chunk in reader.iter_all_frames(count_chunk_rows(len(stored))):
        scan.add_chunk(chunk, path)
    cuts = [f"isfinite({quote_column(name)})" for name in scan.incomplete_mass_columns]
    proposal = replace(proposal, selection=list(dict.fromkeys([*proposal.selection, *cuts])))
    layout = DijetFile.inspect(path, reader.key, proposal.settings).layout
    assert layout is not None
    names, excluded = [*stored, *proposal.definitions], layout["excluded"]
    features = [name for name in names if excluded.get(name, "empty") == "empty"]
    features = [name for name in features if name not in scan.mass_columns]
    with_text = [name for name in features if name in scan.text_columns]
    ignored = proposal.ignored | dict.fromkeys(with_text, "has text among its numbers")
    reasons = dict.fromkeys(layout["constants"], "constant") | excluded
    roles = {name: reasons.get(name, "feature").split(" (from ")[0] for name in names}
    roles |= {name: f"ignored: {reason}" for name, reason in ignored.items()}
    return FileSummary(
        *(path, reader.name, "a table", row_count, roles),
        replace(proposal, ignored=ignored),
        np.concatenate(scan.masses),
        scan.stride,
        has_negative_weights=scan.minima.get(layout["weight"], 0) < 0,
        features={
            name: ColumnValues(scan.missing_counts[name], scan.minima[name]) for name in features
        },
    )


def _summarise_histogram(path: str, histogram: Histogram) -> FileSummary:
    """Represent the bins by evenly spaced masses, with the bins' counts as their weights."""
    is_filled = histogram.counts > 0
    low, high = histogram.low[is_filled], histogram.high[is_filled]
    fractions = np.linspace(0, 1, _POINTS_PER_BIN)[:, None]
    widths = 2 * (high - low) / abs(high + low).clip(min=1e-300)
    labels = np.unique(histogram.categories).tolist()
    basis = f"{len(histogram.counts)} bins" + f" in {len(labels)} categories" * (len(labels) > 1)
    return FileSummary(
        *(path, "histogram", HISTOGRAM, int(histogram.counts.sum())),
        dict.fromkeys(filter(None, labels), "category"),
        TableProposal(basis=basis),
        (low + fractions * (high - low)).ravel(),
        mass_counts=np.tile(histogram.counts[is_filled] / _POINTS_PER_BIN, _POINTS_PER_BIN),
        bin_width=float(np.median(widths)),
    )


def _summarise_events(path: str, key: str | None, max_event_count: int) -> FileSummary:
    try:
        file = DijetFile.inspect(path, key)
    except InputError as particle_error:
        try:
            objects = DileptonFile.inspect(path, key)
        except InputError:
            raise particle_error from None
        roles = dict.fromkeys(DILEPTON_OBJECTS, "objects for the semi-supervised study")
        return FileSummary(
            path, objects.file_format, "reconstructed objects", objects.n_events, roles
        )
    return _summarise_particles(file, max_event_count)


def summarise_file(
    path: str, key: str | None, max_event_count: int, proposal: TableProposal | None = None
) -> FileSummary:
    """Summarise a file, of whose events at most `max_event_count` are clustered.

    A table is read as `proposal` says, if another file of its sample has given one.
    """
    if histogram := find_histogram(reader := open_input(path, key)):
        return _summarise_histogram(path, histogram)
    if not isinstance(reader, TableReader):
        return _summarise_events(path, key, max_event_count)
    first_rows = next((frame for frame in reader.iter_frames(0, 1, 1) if len(frame)), None)
    if first_rows is None:
        raise InputError(f"{path}: has no rows. Write it again.")
    if count_particle_columns(list_particle_columns(first_rows.columns)):
        return _summarise_particles(DijetFile.inspect(path, key), max_event_count)
    if proposal and proposal.mass and proposal.mass not in (*first_rows, *proposal.definitions):
        raise InputError(
            f"{path}: has no column {proposal.mass}, the mass of the first file. Give files with "
            "the same columns."
        )
    stored, row_count = first_rows.columns.tolist(), reader.count_rows()
    proposal = proposal or propose_table_settings(_sample_rows(reader, stored, row_count), path)
    return _summarise_table(reader, stored, row_count, proposal)
