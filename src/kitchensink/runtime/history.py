"""Copies of every finished result on unblinded data, in `results/<name>/history/<study>/<number>`.

Snakemake deletes a job's outputs before it reruns the job. No rule has these copies as outputs.
"""

import filecmp
import json
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from kitchensink._utils.atomic import write_atomically, write_text
from kitchensink.runtime.provenance import ProvenanceStore

if TYPE_CHECKING:
    import pandas as pd

# The tables that make a study's result complete. The first has the column earlier_results.
_SEARCH_TABLES = ["result", "windows", "spectra", "features", "events"]
STUDY_TABLES = {
    **{
        kind: [f"{kind}_{name}" for name in _SEARCH_TABLES]
        for kind in ("search", "closure", "validation")
    },
    "dilepton": ["pvalues", "auc", "r2", "power", "trials"],
}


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

        def assign_count(count: int) -> dict[str, pd.DataFrame]:
            first_table = STUDY_TABLES[self.study][0]
            return {**tables, first_table: tables[first_table].assign(earlier_results=count)}

        last_number = self.count_entries()
        repeated, last_entry = assign_count(last_number - 1), self._get_entry_path(last_number)
        is_repeat = all(
            (path := last_entry / f"{name}.csv").exists()
            and path.read_bytes() == format_results(repeated[name]).encode()
            for name in STUDY_TABLES[self.study]
        )
        return repeated if is_repeat else assign_count(last_number)

    def archive_result(self) -> Path | None:
        """Copy the current result, unless the last entry holds it. Return the entry, if any."""
        directory = self.store.directory
        tables = [directory / "tables" / f"{name}.csv" for name in STUDY_TABLES[self.study]]
        if not all(table.exists() for table in tables):
            return None
        if self.study == "dilepton" and b"\nrecorded," not in tables[0].read_bytes():
            return None  # simulation only
        number = self.count_entries()
        entry = self._get_entry_path(number)
        # A table that the entry lacks was lost to a kill during the copy.
        copies = [(table, copy) for table in tables if (copy := entry / table.name).exists()]
        if number == 0 or not all(filecmp.cmp(*pair, shallow=False) for pair in copies):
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
        for path in [*directory.glob("tables/[!.]*"), *directory.glob("figures/[!.]*")]:
            file_record = self.store.read_record(str(path))
            keys = [file_record.get("key"), *file_record.get("input_keys", {}).values()]
            if (
                record["key"] in keys
                if record
                else not file_record and path.name.startswith(self.study)
            ):
                _copy_if_missing(path, entry / path.name)
        return entry


def archive_results(store: ProvenanceStore) -> None:
    """Bring every study's history up to date, with the figures drawn since its last job."""
    for study in STUDY_TABLES:
        ResultHistory(store, study).archive_result()
