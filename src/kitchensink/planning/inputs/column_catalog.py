"""The columns of the dijet files: the features that they share, and why any other is excluded."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from kitchensink.errors import ConfigError, InputError
from kitchensink.features.column_report import ColumnReport, check_listed_columns
from kitchensink.features.dijet_columns import DijetColumns
from kitchensink.features.names import RATIOS, add_ratio_names, list_stored_names
from kitchensink.features.networks.network import Network
from kitchensink.features.sets import match_patterns
from kitchensink.features.table_settings import match_column
from kitchensink.planning.config.root import Config
from kitchensink.planning.inputs.networks import check_networks, get_networks
from kitchensink.planning.inputs.sources import Source

_OFFICIAL_FEATURES = ["mj1", "delta_mj", *(f"tau_{n}_b1_j{j}" for j in (1, 2) for n in (1, 2, 3))]


@dataclass(frozen=True)
class FileColumns:
    """One file's columns. `features` and `constants` have the names after `renames`."""

    sample: str
    path: str
    is_table: bool
    features: Sequence[str]
    excluded: Mapping[str, str] = field(default_factory=dict)
    constants: Sequence[str] = ()
    renames: Mapping[str, str] = field(default_factory=dict)


def unify_letter_case(features: Sequence[str], spellings: dict[str, str]) -> dict[str, str]:
    """Renames of `features` to the first spelling seen in any file, which `spellings` collects.

    >>> spellings = {}
    >>> unify_letter_case(["btag"], spellings), unify_letter_case(["BTag", "x"], spellings)
    ({}, {'BTag': 'btag'})
    """
    renames: dict[str, str] = {}
    for name in features:
        spelling = spellings.setdefault(name.lower(), name)
        if spelling not in features and spelling not in renames.values():
            renames[name] = spelling
    return renames


@dataclass(frozen=True)
class SharedColumns:
    """The columns of all the files that one study reads."""

    stored: list[str]
    excluded: Mapping[str, str]
    # Features that must not be dropped silently, each with a file that has it and one without it.
    incomplete: Mapping[str, tuple[FileColumns, FileColumns]]

    @classmethod
    def from_files(
        cls, primary: Sequence[FileColumns], others: Sequence[FileColumns]
    ) -> SharedColumns:
        """`primary` are the files of the data or the background."""
        all_files = [*primary, *others]
        files = {(file.sample, tuple(file.features)): file for file in all_files}.values()
        feature_sets = [(file, set(file.features)) for file in files]
        primary_samples = {file.sample for file in primary}
        built_in_features = {*list_stored_names(), *RATIOS}
        constants = set(primary[0].constants).intersection(*(file.constants for file in primary))
        stored, excluded, incomplete = [], {}, {}
        for name in dict.fromkeys(name for file in files for name in file.features):
            files_with = [file for file, features in feature_sets if name in features]
            files_without = [file for file, features in feature_sets if name not in features]
            if name in constants:
                excluded[name] = "constant"
            elif not files_without:
                stored.append(name)
            else:
                excluded[name] = f"not a feature of sample {files_without[0].sample}"
                # Samples may have different subsets of the built-in features.
                pairs = (
                    (file, other)
                    for file in files_with
                    for other in files_without
                    if file.sample == other.sample
                    or (file.sample in primary_samples and name not in built_in_features)
                )
                if pair := next(pairs, None):
                    incomplete[name] = pair
        for file in all_files:
            excluded = {**file.excluded, **excluded}
        return cls(stored, excluded, incomplete)

    @property
    def available(self) -> list[str]:
        """The stored features, and the ratios that are computed from them."""
        return add_ratio_names(self.stored)

    def check_complete(self, definition: Mapping[str, Any] | None) -> None:
        """Refuse a feature that some files lack, if the set `definition` uses it. None uses all."""
        names = list(self.incomplete)
        if definition is not None:
            pools = [pattern for draw in definition["draw"] for pattern in draw["from"]]
            names = match_patterns([*definition["columns"], *pools], names)
        if names:
            file_with, file_without = self.incomplete[names[0]]
            reason = file_without.excluded.get(names[0])
            cause = f" (there: {reason})" if reason else ""
            raise InputError(
                f"{names[0]} is a feature of {file_with.path}, but not of {file_without.path}"
                f"{cause}. Add or rename the column, or leave it out with "
                f"`column_roles: {{{names[0]}: ignored}}`."
            )

    def build_report(self, used: Sequence[str] | None = None) -> ColumnReport:
        """The report of a study that trains on the features `used`, by default all."""
        report: dict[str, str | None] = dict.fromkeys(self.stored if used is None else used)
        reasons = {**self.excluded, **dict.fromkeys(self.stored, "not in the feature set")}
        return report | {name: reason for name, reason in reasons.items() if name not in report}


def _check_listed_columns(config: Config, sources: Sequence[Source]) -> None:
    if any(source.metadata.get("features") == "official" for source in sources):
        return  # the columns of a public table are not known before its download
    layouts = [layout for source in sources if (layout := source.metadata.get("layout"))]
    names = [name for layout in layouts for name in (*layout["inputs"], *layout["excluded"])]
    check_listed_columns(config.column_roles, [*names, *config.columns], "any table in `samples`")
    for pattern in config.column_units:
        if not any(match_column(pattern, name) for name in names):
            raise ConfigError(
                f"column_units names {pattern}, which matches no column of any table in `samples`. "
                "Use the name that the table has."
            )


@dataclass(frozen=True)
class ColumnCatalog:
    """The columns of each file of each dijet sample."""

    by_sample: Mapping[str, Sequence[FileColumns]]

    @classmethod
    def from_sources(cls, config: Config, samples: Mapping[str, Sequence[Source]]) -> ColumnCatalog:
        all_sources = [source for sources in samples.values() for source in sources]
        _check_listed_columns(config, all_sources)
        check_networks(config, all_sources)
        spellings: dict[str, str] = {}

        @functools.cache
        def get_jet_columns(sample: str) -> tuple[list[str], Mapping[str, str]]:
            extra: list[str | Network] = [*config.features.extra, *get_networks(config)]
            degree = config.features.efp_degree
            source = f"Sample {sample} (clustered jets)"
            columns = DijetColumns(config.table_settings, extra, degree, source)
            return [*list_stored_names(degree), *columns.features], columns.excluded

        def get_file_columns(sample: str, source: Source) -> FileColumns:
            if layout := source.metadata.get("layout"):
                renames = unify_letter_case(layout["features"], spellings)
                features = [renames.get(name, name) for name in layout["features"]]
                constants = [renames.get(name, name) for name in layout["constants"]]
                return FileColumns(
                    sample, source.path, True, features, layout["excluded"], constants, renames
                )
            if source.metadata.get("features") == "official":  # a public table before its download
                return FileColumns(sample, source.path, True, _OFFICIAL_FEATURES)
            return FileColumns(sample, source.path, False, *get_jet_columns(sample))

        return cls(
            {name: [get_file_columns(name, source) for source in samples[name]] for name in samples}
        )

    def find_shared(self, primary: Iterable[str], others: Iterable[str] = ()) -> SharedColumns:
        """The columns of a study of the `primary` samples, which also reads `others`."""
        return SharedColumns.from_files(
            [file for name in primary for file in self.by_sample[name]],
            [file for name in others for file in self.by_sample[name]],
        )

    def build_table_reports(self, samples: Iterable[str]) -> dict[str, ColumnReport]:
        """The column report of each of `samples` that has a table, or an excluded definition."""
        return {
            name: self.find_shared([name]).build_report()
            for name in samples
            if any(file.is_table or file.excluded for file in self.by_sample[name])
        }
