"""Copies of every finished result, in `results/<name>/history/<study>/<number>`.

Snakemake deletes a job's outputs before it reruns the job. No rule has these copies as outputs.
"""

import csv
import io
import json
import shutil
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from kitchensink._utils.atomic import write_atomically, write_text
from kitchensink.runtime.provenance import ProvenanceStore

if TYPE_CHECKING:
    import pandas as pd

# The tables that make a study's result complete. An entry also gets the first one's siblings
# from the same job, and the files that are made from them.
_SEARCH_TABLES = ["result", "windows", "spectra", "features", "events"]
STUDY_TABLES = {
    **{
        stage: [f"{stage}_{name}" for name in _SEARCH_TABLES]
        for stage in ("search", "closure", "validation")
    },
    "dilepton": ["pvalues", "auc", "r2", "power", "trials"],
    "limits": ["limits"],
    "model_independent_limits": ["model_independent_limits"],
    "reach": ["reach"],
}
# Two results that differ only in these columns are the same result.
_ANNOTATION_COLUMNS = {
    *("mass_label", "mass_unit", "earlier_results"),
    *("blinding", "changes_after_unblinding", "unblinding_reason"),
}


def _parse_values(content: bytes) -> list[list[str]]:
    """Return the cells of a CSV table, without the `_ANNOTATION_COLUMNS`."""
    rows = list(csv.reader(io.StringIO(content.decode(errors="replace"), newline="")))
    omitted = {i for row in rows[:1] for i, name in enumerate(row) if name in _ANNOTATION_COLUMNS}
    return [[cell for i, cell in enumerate(row) if i not in omitted] for row in rows]


def _has_same_values(content: bytes, path: Path) -> bool:
    stored = path.read_bytes()
    return stored == content or _parse_values(stored) == _parse_values(content)


def _copy_if_missing(source: Path, target: Path) -> None:
    if source.exists() and not target.exists():
        with write_atomically(target) as temporary_path:
            shutil.copy2(source, temporary_path)


@dataclass(frozen=True)
class ResultHistory:
    store: ProvenanceStore
    study: str  # a key of STUDY_TABLES

    def _get_entry_path(self, number: int) -> Path:
        return self.store.directory / "history" / self.study / f"{number:03d}"

    def count_entries(self) -> int:
        entries = self._get_entry_path(0).parent.glob("[0-9]*")
        return max((int(entry.name) for entry in entries if entry.name.isdigit()), default=0)

    def add_earlier_count(self, tables: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
        """`tables`, with earlier_results. A repeat of the last result does not count as new."""
        from kitchensink.io.results import format_results

        last_number, names = self.count_entries(), STUDY_TABLES[self.study]
        is_repeat = all(
            (path := self._get_entry_path(last_number) / f"{name}.csv").exists()
            and _has_same_values(format_results(tables[name]).encode(), path)
            for name in names
        )
        count = last_number - is_repeat
        return {**tables, names[0]: tables[names[0]].assign(earlier_results=count)}

    def list_entries(self) -> list[Path]:
        paths = map(self._get_entry_path, range(1, self.count_entries() + 1))
        return [path for path in paths if path.exists()]

    def _iter_result_files(self, key: str | None) -> Iterator[tuple[Path, Path]]:
        """Yield each intact file of the result with `key`, and its path within an entry."""
        directory = self.store.directory
        for root in (directory / "tables", directory / "figures", directory / self.study):
            for path in filter(Path.is_file, root.rglob("[!.]*")):
                record = self.store.read_record(str(path))
                if key is None:  # version 0.1.0 wrote no records
                    is_part = not record and path.name.startswith(self.study)
                else:
                    is_part = key in [record.get("key"), *record.get("input_keys", {}).values()]
                if is_part and not self._is_corrupt(path):
                    yield path, path.relative_to(root)

    def _is_corrupt(self, path: Path) -> bool:
        has_checksum = "sha256" in self.store.read_record(str(path))
        return has_checksum and not self.store.is_intact(str(path))

    def archive_result(self) -> Path | None:
        """Copy the current result, unless the last entry holds it. Return the entry, if any."""
        directory = self.store.directory
        tables = [directory / "tables" / f"{name}.csv" for name in STUDY_TABLES[self.study]]
        if not all(table.exists() and not self._is_corrupt(table) for table in tables):
            return None
        if self.study == "dilepton" and b"\nrecorded," not in tables[0].read_bytes():
            return None  # simulation only
        number = self.count_entries()
        entry = self._get_entry_path(number)
        # A table that the entry lacks was lost to a kill during the copy.
        copies = [(table, copy) for table in tables if (copy := entry / table.name).exists()]
        if number == 0 or not all(_has_same_values(new.read_bytes(), old) for new, old in copies):
            entry = self._get_entry_path(number + 1)
        for table in tables:
            _copy_if_missing(table, entry / table.name)

        record = self.store.read_record(str(tables[0]))
        if record:
            _copy_if_missing(self.store.get_record_path(str(tables[0])), entry / "provenance.json")
            if not (entry / "config.json").exists():
                write_text(entry / "config.json", json.dumps(record["config"], indent=1))
        else:  # version 0.1.0 wrote these two, and only for the default target
            for name in ("provenance.json", "config.json"):
                _copy_if_missing(directory / name, entry / name)
        for path, relative_path in self._iter_result_files(record.get("key")):
            _copy_if_missing(path, entry / relative_path)
        return entry


def archive_job_results(store: ProvenanceStore, outputs: Iterable[str]) -> None:
    """Archive each result that a finished job has among its `outputs`."""
    for study, names in STUDY_TABLES.items():
        if str(store.directory / "tables" / f"{names[0]}.csv") in outputs:
            ResultHistory(store, study).archive_result()


def archive_results(store: ProvenanceStore) -> None:
    """Bring every study's history up to date, with the figures drawn since its last job."""
    for study in STUDY_TABLES:
        ResultHistory(store, study).archive_result()
