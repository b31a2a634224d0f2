"""Dijet input files of any format, read as selected jets or as a table of features."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from kitchensink._utils.atomic import PathLike
from kitchensink.errors import InputError
from kitchensink.events.categories import CATEGORY
from kitchensink.events.column_scope import ColumnNames
from kitchensink.events.cut_flow import (
    count_cut,
)
from kitchensink.events.dijets import MAX_MASS, Dijets
from kitchensink.events.histograms import Histogram
from kitchensink.events.normalisation import GeneratorRecord
from kitchensink.events.particles import MAX_RAPIDITY, ParticleEvents
from kitchensink.events.table import ArrayFeatures
from kitchensink.features.input_files import (
    CHUNK_EVENTS,
    InputFile,
    count_chunk_rows,
    inspect_generator,
    inspect_table_generator,
)
from kitchensink.features.role_names import find_explicit_role, infer_role
from kitchensink.features.table_settings import TableSettings
from kitchensink.io.histograms import open_input, read_table_histogram
from kitchensink.io.readers import EventReader, TableReader

if TYPE_CHECKING:
    import pandas as pd

    from kitchensink.features.column_roles import TableLayout


def check_units(mjj: np.ndarray, path: PathLike) -> None:
    """Raise InputError if the median of `mjj` indicates MeV."""
    if len(mjj) and np.median(mjj) > MAX_MASS:
        raise InputError(
            f"{path}: its dijet masses are around {np.median(mjj):.3g}, which looks like MeV. "
            "Convert the momenta to GeV."
        )


def _infer_file_layout(
    reader: TableReader, names: list[str], settings: TableSettings
) -> TableLayout:
    """Judge the columns on the rows that pass the selection, or on all rows if none does."""
    from kitchensink.features.column_roles import infer_layout

    columns, row_count = ColumnNames(names, settings.definitions, reader.path), 0

    def iter_selected_frames() -> Iterator[pd.DataFrame]:
        nonlocal row_count
        size, selected_count = count_chunk_rows(len(columns.names)), 0
        for stored in reader.iter_all_frames(size):
            frame, masks = settings.prepare_frame(stored, reader.path)
            frame = frame[masks[-1]] if masks else frame
            row_count, selected_count = row_count + len(stored), selected_count + len(frame)
            yield frame
        if selected_count == 0:
            frames = reader.iter_all_frames(size)
            yield from (settings.prepare_frame(frame, reader.path)[0] for frame in frames)

    layout = infer_layout(
        iter_selected_frames(), reader.path, settings.roles, None, columns, settings.find_unit
    )
    return replace(layout, row_count=row_count)


@dataclass(frozen=True)
class DijetFile(InputFile):
    """Particles, a histogram, or a table with one mass. Its reader is imported on demand."""

    @classmethod
    def inspect(
        cls,
        path: PathLike,
        key: str | None = None,
        settings: TableSettings | Mapping[str, str] | None = None,
    ) -> DijetFile:
        """Read the metadata. A feature table is read in full, since any row can change a role.

        `settings` can be the column roles alone.
        """
        if not isinstance(settings, TableSettings):
            settings = TableSettings(settings or {})
        if isinstance(reader := open_input(path, key), Histogram):
            return cls._from_histogram(reader, path, key, settings)
        file_format = reader.name
        if isinstance(reader, EventReader):
            n_events, header = reader.inspect_particles()
            generator = inspect_generator(reader, header, False)
            return cls(
                str(path), file_format, key, n_events, reader.has_labels, None, header, **generator
            )
        from kitchensink.features.column_roles import list_particle_columns
        from kitchensink.io import lhco

        assert isinstance(reader, TableReader)
        first_rows = list(reader.iter_frames(0, 100, 100))
        if not sum(map(len, first_rows)):
            generator = inspect_generator(reader, {}, False)
            return cls(str(path), file_format, key, 0, False, {}, {}, **generator)
        if histogram := read_table_histogram(reader, first_rows[0]):
            return cls._from_histogram(histogram, path, key, settings)
        columns = list_particle_columns(first_rows[0].columns)
        names = [*columns, *settings.definitions]
        has_mass = any(find_explicit_role(name, settings.roles) == "mass" for name in names)
        if not has_mass and lhco.count_particle_columns(columns):
            n_events, label = reader.count_rows(), lhco.find_label_column(columns)
            weights = [name for name in first_rows[0].columns if infer_role(name) == "weight"]
            record: GeneratorRecord = {"weight_name": weights[0]} if weights else {}
            return cls(
                str(path), file_format, key, n_events, label is not None, None, {}, generator=record
            )
        layout = _infer_file_layout(reader, first_rows[0].columns.tolist(), settings)
        fields = layout.row_count, bool(layout.label), asdict(layout)
        generator = inspect_table_generator(
            reader, False, settings, layout.row_count, layout.label, layout.weight
        )
        return cls(str(path), file_format, key, *fields, {}, asdict(settings), **generator)

    @classmethod
    def _from_histogram(
        cls, histogram: Histogram, path: PathLike, key: str | None, settings: TableSettings
    ) -> DijetFile:
        from kitchensink.features.column_roles import TableLayout

        if settings.selection:
            raise InputError(
                f"{path}: is a histogram, to which `selection` cannot be applied. Remove that key; "
                "search.fit_range and search.masked_ranges select bins."
            )
        bin_count = len(histogram.counts)
        category = CATEGORY if len(set(histogram.categories)) > 1 else None
        layout = TableLayout(bin_count, [], None, [], {}, [], None, None, [], category, True)
        return cls(str(path), "histogram", key, bin_count, False, asdict(layout), {})

    def split_frame(self, frame: pd.DataFrame) -> tuple[np.ndarray, ArrayFeatures]:
        """Return the masses and the features of selected rows of the table."""
        from kitchensink.features.dijet_tables import standardize_table

        assert self.layout is not None
        table = standardize_table(frame, self.layout["inputs"], self.layout["mass"], self.path)
        return table.pop("mjj").to_numpy(), ArrayFeatures(list(table), table.to_numpy())

    def _iter_table_particles(self, start: int, stop: int) -> Iterator[ParticleEvents]:
        from kitchensink.features.column_roles import split_particle_columns
        from kitchensink.io.lhco import to_events

        for frame in self._iter_frames(start, stop, CHUNK_EVENTS):
            particles, weights = split_particle_columns(frame, self.path)
            yield replace(to_events(particles), weights=weights)

    def iter_particles(self, start: int, stop: int) -> Iterator[ParticleEvents]:
        """Yield the validated particles of the entries in [`start`, `stop`), in chunks."""
        if isinstance(reader := self.reader, EventReader):
            chunks = reader.iter_particles(start, stop, CHUNK_EVENTS)
        else:
            chunks = self._iter_table_particles(start, stop)
        for events in chunks:
            invalid_index = events.particles.find_first_unphysical()
            if events.label is not None and not np.isfinite(events.label).all():
                invalid_index = int(np.isfinite(events.label).argmin())
            if invalid_index is not None:
                raise InputError(
                    f"{self.path}: entry {events.entry[invalid_index]} has a NaN, an infinity, a "
                    f"negative pT or |eta| >= {MAX_RAPIDITY}. Particles must be finite "
                    "(pT, eta, phi), not (px, py, pz); repair or remove the event."
                )
            if events.weights is not None and not (finite := np.isfinite(events.weights)).all():
                raise InputError(
                    f"{self.path}: entry {events.entry[finite.argmin()]} has the weight "
                    f"{events.weights[finite.argmin()]}. Repair or remove the event."
                )
            yield replace(events, weights=None) if self.has_unit_weights else events

    def select_dijets(
        self, events: ParticleEvents, radius: float, trigger_pt: float, cut_flow: Counter[str]
    ) -> Dijets:
        """Call `find_dijets`, and validate the units and the constituent counts of the result."""
        from kitchensink.features.jet_input import MAX_CONSTITUENTS
        from kitchensink.features.jets import find_dijets

        count_cut(cut_flow, "read", len(events.entry), events.weights)
        dijets, _ = find_dijets(events, radius, trigger_pt, cut_flow)
        check_units(dijets.mjj, self.path)
        if (constituent_counts := dijets.constituents.counts).max(initial=0) > MAX_CONSTITUENTS:
            raise InputError(
                f"{self.path}: entry {dijets.entry[constituent_counts.argmax() // 2]} has a jet of "
                f"{constituent_counts.max()} particles; the limit is {MAX_CONSTITUENTS}. "
                "Remove pile-up first."
            )
        return dijets
