"""The input files of the semi-supervised study: dilepton events, or any table."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import awkward as ak
import numpy as np
import pandas as pd

from kitchensink._utils.atomic import PathLike
from kitchensink.errors import InputError
from kitchensink.events.dilepton_selection import DILEPTON_OBJECTS, apply_cuts
from kitchensink.events.particles import MAX_RAPIDITY
from kitchensink.features.dilepton import (
    FLAVOUR_COLUMNS,
    JETS,
    LEPTONS,
    POLAR_COLUMNS,
    select_leading_leptons,
)
from kitchensink.features.dilepton_columns import StudyColumns
from kitchensink.features.input_files import InputFile, inspect_generator, inspect_table_generator
from kitchensink.features.table_settings import TableSettings
from kitchensink.io import tables
from kitchensink.io.numeric import to_finite_numbers
from kitchensink.io.readers import READERS, EventReader, TableReader, open_reader

_TABLE_CHUNK_ROWS = 250_000
_TABLE_CHUNK_VALUES = 20_000_000
_OBJECT_CHUNK_EVENTS = 20_000
_COLLECTIONS = {**DILEPTON_OBJECTS, "Event": ("Weight",)}
GENERATOR_WEIGHT = "Event_Weight"  # its column in the frames of a file of objects
_OBJECT_COUNTS = {"Jet": len(JETS), "FatJet": 1, "Electron": 2, "Muon": 2}
_NON_LEPTON_COLUMNS = [name for name in POLAR_COLUMNS if not name.startswith("Lepton")]
_OPTIONAL_COLUMNS = ["BJet_Multi", "gen_xsec"]
_SUBSAMPLE_COLUMNS = ["gen_sample", "gen_filter"]
_MAX_MEDIAN_HT = 1e5  # GeV; a larger median suggests MeV


def _flatten_objects(objects: Mapping[str, ak.Array]) -> pd.DataFrame:
    """Convert collections to one column per leading object and leaf, padded with zeros."""
    columns = {}
    for name, collection in objects.items():
        if name in _OBJECT_COUNTS:
            collection = collection[ak.argsort(collection.PT, ascending=False)]
        count = _OBJECT_COUNTS.get(name, 1)
        for leaf in collection.fields:
            padded = ak.to_numpy(ak.fill_none(ak.pad_none(collection[leaf], count, clip=True), 0))
            for n in range(count):
                object_name = f"{name}{n + 1}" if name in _OBJECT_COUNTS else name
                columns[f"{object_name}_{leaf}"] = (
                    padded[:, n] & 1 if leaf == "BTag" else padded[:, n]
                )
    columns["BJet_Multi"] = ak.to_numpy(ak.sum(objects["Jet"].BTag & 1, axis=1))
    return pd.DataFrame(columns)


def _clear_padding(numbers: pd.DataFrame, path: str) -> pd.DataFrame:
    """Zero the absent objects: those with pT <= 0, or with a sentinel such as eta = 999."""
    cleared = {}
    for name in numbers.filter(regex="_(PT|MET)$"):
        object_name = name.rpartition("_")[0]
        angles = numbers.filter(regex=f"^{object_name}_(Eta|Phi)$").abs()
        is_present = (numbers[name] > 0) & (angles.max(axis=1) < MAX_RAPIDITY)
        for leaf, column in numbers.filter(regex=f"^{object_name}_").items():
            cleared[str(leaf)] = column.where(is_present, 0.0)
    numbers = numbers.assign(**cleared)
    tags = numbers.filter(regex="_BTag$|^BJet_Multi$").clip(lower=0)  # negative: not evaluated
    if (is_fraction := tags % 1 != 0).any(axis=None):
        raise InputError(
            f"{path}: column {is_fraction.any().idxmax()} holds fractions. Apply your b-tagging "
            "working point, and store 1 for a tagged jet and 0 for any other."
        )
    return numbers.assign(**tags)


def _rename_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Give the columns of the paper's layout their standard letter case."""
    standard_names = {
        name.lower(): name
        for name in POLAR_COLUMNS + FLAVOUR_COLUMNS + _OPTIONAL_COLUMNS + _SUBSAMPLE_COLUMNS
    }
    return frame.rename(columns=lambda name: standard_names.get(name.lower(), name))


def _list_required_columns(frame: pd.DataFrame) -> list[str]:
    has_flavour_columns = "Lepton1_PT" not in frame and "Electron1_PT" in frame
    return _NON_LEPTON_COLUMNS + FLAVOUR_COLUMNS if has_flavour_columns else POLAR_COLUMNS


def format_missing_columns(path: str, missing: Sequence[str]) -> str:
    return (
        f"{path}: lacks the columns {', '.join(missing)} of the paper's layout. Add them, with "
        "zeros for absent objects; docs/papers.md lists the layout."
    )


def read_subsample_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Return gen_sample and gen_filter as text, which is empty if `frame` lacks the column."""
    columns = {
        name: frame[name].fillna("").astype(str).str.strip() if name in frame else ""
        for name in _SUBSAMPLE_COLUMNS
    }
    return pd.DataFrame(columns, frame.index)


def standardize_dileptons(frame: pd.DataFrame, path: str) -> pd.DataFrame:
    """Validate and select the columns, converting Electron* and Muon* to Lepton1 and Lepton2."""
    frame = _rename_columns(frame)
    tables.check_distinct_columns(frame, path)
    required = _list_required_columns(frame)
    if missing := [name for name in required if name not in frame]:
        raise InputError(format_missing_columns(path, missing))
    numbers = to_finite_numbers(
        frame[required + [n for n in _OPTIONAL_COLUMNS if n in frame]], path
    )
    numbers = _clear_padding(numbers, path)
    if "Lepton1_PT" not in numbers:
        numbers = numbers.drop(columns=FLAVOUR_COLUMNS).assign(**select_leading_leptons(numbers))
    if "BJet_Multi" not in numbers:
        numbers["BJet_Multi"] = sum(numbers[f"{jet}_BTag"].astype(int) & 1 for jet in JETS)
    if len(numbers) and numbers.ScalarHT_HT.median() > _MAX_MEDIAN_HT:
        raise InputError(f"{path}: its HT looks like MeV. Convert the momenta to GeV.")
    return numbers.join(read_subsample_columns(frame))


def apply_paper_cuts(frame: pd.DataFrame, min_ht: float, cut_flow: Counter[str]) -> np.ndarray:
    """Return the mask of `apply_cuts` for a frame from `standardize_dileptons`."""
    lepton_counts = (frame[[f"{lepton}_PT" for lepton in LEPTONS]] > 0).sum(axis=1)
    b_jet_counts, ht = frame.BJet_Multi.to_numpy(), frame.ScalarHT_HT.to_numpy()
    return apply_cuts(lepton_counts.to_numpy(), b_jet_counts, ht, min_ht, cut_flow)


def _convert_units(frame: pd.DataFrame, settings: TableSettings, path: str) -> pd.DataFrame:
    return TableSettings(units=settings.units).prepare_frame(frame, path)[0]


@dataclass(frozen=True)
class DileptonFile(InputFile):
    """The metadata of an input file."""

    has_xsec: bool
    header: dict[str, Any]
    columns: dict[str, Any]  # the fields of a StudyColumns
    missing_columns: list[str]  # of the paper's layout; a table that lacks any is read as it is

    @classmethod
    def inspect(
        cls, path: PathLike, key: str | None = None, settings: TableSettings | None = None
    ) -> DileptonFile:
        """Read the metadata. A table in another layout than the paper's is read in full."""
        reader, path, settings = (
            open_reader(path, key).open_objects(),
            str(path),
            settings or TableSettings(),
        )
        if isinstance(reader, EventReader):
            n_events, header = reader.inspect_objects(_COLLECTIONS)
            columns = StudyColumns.from_objects(settings, path)
            fields = n_events, False, header, asdict(columns), list[str]()
            return cls(path, reader.name, key, *fields, **inspect_generator(reader, header, True))
        assert isinstance(reader, TableReader)
        if (n_events := reader.count_rows()) == 0:
            generator = inspect_generator(reader, {}, True)
            return cls(path, reader.name, key, 0, False, {}, {}, [], **generator)
        first_rows, *_ = reader.iter_frames(0, 100, 100)
        renamed = _rename_columns(first_rows)
        if missing := [name for name in _list_required_columns(renamed) if name not in renamed]:
            columns = StudyColumns.from_table(reader, list(first_rows.columns), n_events, settings)
            has_xsec = columns.weight_candidates == ["gen_xsec"]
        else:
            columns = StudyColumns.from_names(renamed.columns, settings, path)
            first_rows = _convert_units(first_rows, settings, path)
            has_xsec = "gen_xsec" in standardize_dileptons(first_rows, path)
        weight = next(iter(columns.weight_candidates), None)
        generator = inspect_table_generator(reader, True, settings, n_events, columns.label, weight)
        fields = n_events, has_xsec, dict[str, Any](), asdict(columns), missing
        return cls(path, reader.name, key, *fields, **generator)

    @property
    def has_paper_layout(self) -> bool:
        return not self.missing_columns

    @property
    def has_objects(self) -> bool:
        return issubclass(READERS[self.file_format], EventReader)

    def _standardize_frame(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Apply `standardize_dileptons`, and keep the other columns."""
        standard = standardize_dileptons(frame, self.path)
        others = _rename_columns(frame).drop(columns=standard.columns, errors="ignore")
        return pd.concat([standard, others], axis=1)

    def iter_frames(self, start: int, stop: int, settings: TableSettings) -> Iterator[pd.DataFrame]:
        """Yield the events in [`start`, `stop`) in the units of `settings`, indexed by entry."""
        if isinstance(reader := self.reader, EventReader):
            for entry, objects in reader.iter_objects(
                _COLLECTIONS, start, stop, _OBJECT_CHUNK_EVENTS
            ):
                frame = self._standardize_frame(_flatten_objects(objects).set_axis(entry))
                yield frame.assign(**{GENERATOR_WEIGHT: 1.0}) if self.has_unit_weights else frame
            return
        assert isinstance(reader, TableReader)
        size = min(_TABLE_CHUNK_ROWS, _TABLE_CHUNK_VALUES // len(self.columns["reasons"]) + 1)
        for chunk in reader.iter_frames(start, stop, size):
            chunk = _convert_units(chunk, settings, self.path)
            yield self._standardize_frame(chunk) if self.has_paper_layout else chunk


def get_subsample_names(frame: pd.DataFrame) -> pd.Series:
    """Join gen_sample and gen_filter into each row's subsample name, which may be empty."""
    return (frame.gen_sample + " " + frame.gen_filter).str.strip()
