"""The features of the semi-supervised study, from the config and the columns of its files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from kitchensink.errors import ConfigError, InputError
from kitchensink.features.column_report import ColumnReport, check_listed_columns
from kitchensink.features.dilepton import PAPER_FEATURES, POLAR_COLUMNS
from kitchensink.features.dilepton_columns import StudyColumns
from kitchensink.features.table_settings import TableSettings
from kitchensink.planning.config.dilepton import DileptonSection
from kitchensink.planning.inputs.sources import Source

_VALUELESS_REASONS = ("text", "empty")
_CONSTANT_REASON = "constant in each file, so it could only identify the sample"


def get_missing_columns(source: Source) -> list[str]:
    """The columns of the paper's layout that `source` lacks."""
    return list(source.metadata.get("missing_columns", []))


def _check_one_layout(sources: Sequence[Source], is_configured: bool) -> None:
    """Refuse a table that lacks a part of the paper's layout, if that seems to be a mistake."""
    other_tables = list(filter(get_missing_columns, sources))
    for source in other_tables:
        missing = get_missing_columns(source)
        if len(other_tables) < len(sources):
            paper_path = next(other.path for other in sources if not get_missing_columns(other))
            remedy = f"{paper_path} has that layout, and all files need the same."
        elif len(missing) < len(POLAR_COLUMNS) / 2 and not is_configured:
            remedy = "To use the table as it is, set dilepton.features or dilepton.selection."
        else:
            continue
        from kitchensink.features.dilepton_layout import format_missing_columns

        raise InputError(f"{format_missing_columns(source.path, missing)} {remedy}")


def _combine_reasons(
    background: Sequence[StudyColumns], files: Sequence[StudyColumns]
) -> dict[str, str | None]:
    """Map the background's columns to the reason why any file excludes them, or to None."""
    names: dict[str, str] = {}  # with their lower case, in which files may differ
    for columns in background:
        known_keys = set(names.values())
        names |= {name: name.lower() for name in columns.reasons if name.lower() not in known_keys}
    by_file = [{n.lower(): r for n, r in file.reasons.items()} | file.reasons for file in files]
    constants = [set(map(str.lower, columns.constants)) for columns in files]
    combined: dict[str, str | None] = {}
    for name, key in names.items():
        reasons = [file.get(name, file.get(key)) for file in by_file if key in file]
        if None in reasons:  # `resolve_feature` then refuses the files without values
            reasons = [reason for reason in reasons if reason not in _VALUELESS_REASONS]
        combined[name] = next(filter(None, reasons), None)
        if not combined[name] and all(key in file for file in constants):
            combined[name] = _CONSTANT_REASON
    return combined


@dataclass(frozen=True)
class DileptonFeatures:
    names: list[str]
    report: ColumnReport  # empty for the paper's layout
    has_paper_layout: bool

    @classmethod
    def from_sources(
        cls,
        section: DileptonSection,
        settings: TableSettings,
        sources: Mapping[str, Sequence[Source]],
    ) -> Self:
        """Choose and check the features. `sources` are those of each sample."""
        all_sources = [source for name in sources for source in sources[name]]
        _check_one_layout(all_sources, bool(section.features or settings.selection))
        files: dict[str, StudyColumns] = {}
        for source in all_sources:
            if "columns" in source.metadata and source.stamp:
                files[source.path] = StudyColumns(**source.metadata["columns"])
            elif source.simulation:  # a file that is yet to be downloaded is checked in its jobs
                files[source.path] = StudyColumns.from_objects(settings, source.path)
        if files:
            all_names = [name for columns in files.values() for name in columns.reasons]
            check_listed_columns(section.column_roles, all_names, "any dilepton sample")
        names, report = list(section.features or PAPER_FEATURES), dict[str, str | None]()
        if not (has_paper_layout := not get_missing_columns(all_sources[0])):
            background = [
                files[source.path]
                for name in sources
                for source in sources[name]
                if section.samples[name].role == "background"
            ]
            report = _combine_reasons(background, list(files.values()))
            names = list(section.features or [name for name in report if not report[name]])
            if not names:
                raise ConfigError(
                    f"{all_sources[0].path}: has no column that can be a feature ({report}). "
                    "Correct their roles with dilepton.column_roles."
                )
            listed = set(map(str.lower, names))
            report = dict.fromkeys(names) | {
                name: reason or "not in dilepton.features"
                for name, reason in report.items()
                if name.lower() not in listed
            }
        for path, columns in files.items():
            for name in names:
                columns.resolve_feature(name, path)
        return cls(names, report, has_paper_layout)
