"""The layout of the semi-supervised study's files: the paper's columns, or any table's own."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from kitchensink._utils.atomic import PathLike
from kitchensink.errors import InputError
from kitchensink.events.particles import MAX_RAPIDITY
from kitchensink.events.table import ArrayFeatures
from kitchensink.features.dilepton import (
    DILEPTON_OBJECTS,
    FLAVOUR_COLUMNS,
    JETS,
    PAPER_FEATURES,
    POLAR_COLUMNS,
    select_leading_leptons,
    tabulate_objects,
)
from kitchensink.features.dilepton_columns import StudyColumns, get_stored_name
from kitchensink.features.input_files import (
    SUBSAMPLE_COLUMN,
    InputFile,
    inspect_generator,
    inspect_table_generator,
)
from kitchensink.features.table_settings import TableSettings
from kitchensink.io import tables
from kitchensink.io.numeric import to_finite_numbers
from kitchensink.io.readers import READERS, EventReader, TableReader, open_reader

_OBJECT_CHUNK_EVENTS = 20_000
_COLLECTIONS = {**DILEPTON_OBJECTS, "Event": ("Weight",)}
GENERATOR_WEIGHT = "Event_Weight"  # its column in the frames of a file of objects
PROCESS_COLUMN = " process"
_NON_LEPTON_COLUMNS = [name for name in POLAR_COLUMNS if not name.startswith("Lepton")]
_OPTIONAL_COLUMNS = ["BJet_Multi", "gen_xsec"]
_SUBSAMPLE_COLUMNS = ["gen_sample", "gen_filter"]
_MAX_MEDIAN_HT = 1e5  # GeV; a larger median suggests MeV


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
    return numbers


def _convert_units(frame: pd.DataFrame, units: Mapping[str, str], path: str) -> pd.DataFrame:
    return TableSettings(units=units).prepare_frame(frame, path)[0]


@dataclass(frozen=True)
class DileptonFile(InputFile):
    """Its `layout` is empty until `configure_shard`, since all files choose the features."""

    has_xsec: bool = False
    columns: dict[str, Any] = field(default_factory=dict)  # the fields of a StudyColumns
    missing_columns: list[str] = field(default_factory=list)  # a table that lacks any is as it is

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
            fields = inspect_generator(reader, header, True)
            fields["columns"] = asdict(StudyColumns.from_objects(settings, path))
            return cls(path, reader.name, key, n_events, False, {}, header, **fields)
        assert isinstance(reader, TableReader)
        if (n_events := reader.count_rows()) == 0:
            generator = inspect_generator(reader, {}, True)
            return cls(path, reader.name, key, 0, False, {}, {}, **generator)
        first_rows, *_ = reader.iter_frames(0, 100, 100)
        renamed = _rename_columns(first_rows)
        if missing := [name for name in _list_required_columns(renamed) if name not in renamed]:
            columns = StudyColumns.from_table(reader, list(first_rows.columns), n_events, settings)
            has_xsec = columns.weight_candidates == ["gen_xsec"]
        else:
            columns = StudyColumns.from_names(renamed.columns, settings, path)
            first_rows = _convert_units(first_rows, settings.units, path)
            has_xsec = "gen_xsec" in standardize_dileptons(first_rows, path)
        weight = next(iter(columns.weight_candidates), None)
        fields = inspect_table_generator(reader, True, settings, n_events, columns.label, weight)
        fields |= {"has_xsec": has_xsec, "columns": asdict(columns), "missing_columns": missing}
        return cls(path, reader.name, key, n_events, bool(columns.label), {}, {}, **fields)

    @property
    def has_paper_layout(self) -> bool:
        return not self.missing_columns

    @property
    def has_objects(self) -> bool:
        return issubclass(READERS[self.file_format], EventReader)

    def configure_shard(self, shard: Mapping[str, Any]) -> Self:
        """`shard` has the `settings`, the `features`, the `role` and the paper's `cuts` by name."""
        columns, settings = StudyColumns(**self.columns), dict(shard["settings"])
        cuts, sources = {}, {}  # the source column of each feature of the shard
        if self.has_paper_layout:
            cuts, sources = shard["cuts"], {name: name for name in [*POLAR_COLUMNS, "BJet_Multi"]}
        for name in shard["features"]:
            is_computed = self.has_paper_layout and name in PAPER_FEATURES
            if name in settings["definitions"] or not (is_computed or name in sources):
                sources[get_stored_name(name)] = columns.resolve_feature(name, self.path)
        weight = next((name for name in columns.weight_candidates if name != "gen_xsec"), None)
        layout = {
            "inputs": list(sources.values()),
            "features": list(sources),
            "excluded": columns.reasons,
            "label": None if shard["role"] == "unlabelled" else columns.label,
            "weight": weight or (GENERATOR_WEIGHT if self.has_objects else None),
            "identifiers": [PROCESS_COLUMN, SUBSAMPLE_COLUMN, *["gen_xsec"] * self.has_xsec],
            "cut_names": {text: name for name, text in cuts.items()},
            "units": settings["units"],  # which are converted before the layout is standardized
        }
        selection = list(dict.fromkeys([*cuts.values(), *settings["selection"]]))
        settings |= {"units": {}, "selection": selection}
        return replace(self, labelled=bool(layout["label"]), layout=layout, settings=settings)

    def _iter_stored_frames(self, start: int, stop: int) -> Iterator[pd.DataFrame]:
        assert self.layout is not None
        if isinstance(reader := self.reader, EventReader):
            chunks = reader.iter_objects(_COLLECTIONS, start, stop, _OBJECT_CHUNK_EVENTS)
            for entry, objects in chunks:
                frame = pd.DataFrame(tabulate_objects(objects), entry)
                yield frame.assign(**{GENERATOR_WEIGHT: 1.0}) if self.has_unit_weights else frame
        else:
            for frame in super().iter_table_frames(start, stop):
                yield _convert_units(frame, self.layout["units"], self.path)

    def iter_table_frames(self, start: int, stop: int) -> Iterator[pd.DataFrame]:
        for frame in self._iter_stored_frames(start, stop):
            if self.has_paper_layout:
                standard = standardize_dileptons(frame, self.path)
                others = _rename_columns(frame).drop(columns=standard.columns, errors="ignore")
                frame = pd.concat([standard, others], axis=1)
            text = frame.reindex(columns=_SUBSAMPLE_COLUMNS).astype(str).fillna("")
            process, filter_name = (text[name].str.strip() for name in _SUBSAMPLE_COLUMNS)
            subsample = (process + " " + filter_name).str.strip()
            yield frame.assign(**{PROCESS_COLUMN: process, SUBSAMPLE_COLUMN: subsample})

    def read_identifiers(self, frame: pd.DataFrame) -> dict[str, np.ndarray]:
        identifiers = {n: frame[n].to_numpy(dtype=str) for n in (PROCESS_COLUMN, SUBSAMPLE_COLUMN)}
        if self.has_xsec:
            identifiers["gen_xsec"] = to_finite_numbers(frame[["gen_xsec"]], self.path).values[:, 0]
        return identifiers

    def split_frame(self, frame: pd.DataFrame) -> tuple[np.ndarray, ArrayFeatures]:
        """The study has no resonance variable, so all masses are 0."""
        assert self.layout is not None
        values = to_finite_numbers(frame[self.layout["inputs"]], self.path).to_numpy()
        return np.zeros(len(frame)), ArrayFeatures(self.layout["features"], values)
