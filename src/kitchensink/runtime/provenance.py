"""Provenance records: what each output was made from, stored with the outputs.

The record of `results/<name>/<path>` is `results/<name>/provenance/<path>.json`. Its `key` is a
hash of the job's rule, wildcards and params and of its inputs' keys. An output is up to date if and
only if that key equals the one that the current config, files and code give, and the output and the
files that plugins read for it still have their recorded checksums.
"""

import hashlib
import json
import platform
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypedDict

from kitchensink._utils.checksums import compute_sha256
from kitchensink._utils.plugin_files import are_plugin_files_unchanged, hash_plugin_files
from kitchensink._utils.source_hash import get_version
from kitchensink.io.stored import CorruptRecordError, load_record, save_record
from kitchensink.runtime.checksums import get_checksum

_PACKAGES = [
    *("kitchensink", "snakemake", "numpy", "scipy", "pandas", "pyarrow", "tables", "numba"),
    *("llvmlite", "awkward", "fastjet", "uproot", "scikit-learn", "pyod", "optuna"),
    *("tensorflow", "tensorflow-cpu", "matplotlib"),
]
_RESULT_DIRECTORIES = ("tables", "figures", "slim", "limits")
type Job = Any  # a script's `snakemake` object, or a job of Snakemake's graph; both are untyped
# A job reruns when a param changes, unless the param has this type. All others must be JSON.
UntrackedParam = SimpleNamespace


class FileRecord(TypedDict):
    file: str
    bytes: int
    sha256: str


class InputFiles(TypedDict):
    """The files of one sample that an output was computed from."""

    channel: str
    sample: str
    files: list[FileRecord]


def get_versions() -> dict[str, str]:
    installed = {name: version for name in _PACKAGES if (version := get_version(name))}
    return {"python": platform.python_version(), **installed}


def build_file_record(path: str) -> FileRecord:
    return {"file": path, "bytes": Path(path).stat().st_size, "sha256": get_checksum(path)}


def build_run_record(config: Mapping[str, object]) -> dict[str, object]:
    """The fields that a result's record shares with provenance.json."""
    created = datetime.now(UTC).isoformat(timespec="seconds")
    return {
        "created": created,
        "seed": config["seed"],
        "versions": get_versions(),
        "config": config,
    }


def compute_job_key(rule: str, job: Job, input_keys: Mapping[str, str | None]) -> str:
    """Return the key of a job with `wildcards` and `params`."""

    def encode_param(value: object) -> None:
        if not isinstance(value, UntrackedParam):
            raise TypeError(
                f"A param of rule {rule} holds a {type(value).__name__}, which is not JSON, so a "
                "change of it would rerun nothing. Convert it, or wrap it in an UntrackedParam."
            )

    fields = [rule, sorted(job.wildcards.items()), list(job.params), sorted(input_keys.items())]
    return hashlib.sha256(json.dumps(fields, default=encode_param).encode()).hexdigest()[:16]


def load_valid_record(path: Path) -> dict[str, Any]:
    """Return the record at `path`, or an empty one if it is missing or corrupt."""
    try:
        return load_record(path)
    except FileNotFoundError, CorruptRecordError:
        return {}


def merge_input_files(entries: Iterable[InputFiles]) -> list[InputFiles]:
    """One entry for each sample, which lists each of its files once."""
    samples: dict[tuple[str, str], dict[str, FileRecord]] = {}
    for entry in entries:
        files = samples.setdefault((entry["channel"], entry["sample"]), {})
        files |= {file["file"]: file for file in entry["files"]}
    return [
        {"channel": channel, "sample": sample, "files": [files[name] for name in sorted(files)]}
        for (channel, sample), files in sorted(samples.items())
    ]


@dataclass(frozen=True)
class ProvenanceStore:
    """The records of the outputs under `directory`, which is `results/<name>`."""

    directory: Path

    @classmethod
    def from_name(cls, run_name: str) -> ProvenanceStore:
        return cls(Path("results", run_name))

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> ProvenanceStore:
        return cls.from_name(config["name"])

    def is_tracked(self, output: str) -> bool:
        """False for downloads and simulated files, whose checksums or names fix their content."""
        return output.startswith(f"{self.directory}/")

    def get_gate_path(self, name: str) -> str:
        return f"{self.directory}/gates/{name}.json"

    def is_gate(self, path: str) -> bool:
        """Return whether the input `path` only orders a job, and is no part of its key."""
        return path.startswith(f"{self.directory}/gates/")

    def get_record_path(self, output: str) -> Path:
        return self.directory / "provenance" / f"{output.removeprefix(f'{self.directory}/')}.json"

    def read_record(self, output: str) -> dict[str, Any]:
        """Return the record, or an empty one if that of `output` is missing or corrupt."""
        return load_valid_record(self.get_record_path(output)) if self.is_tracked(output) else {}

    def is_intact(self, output: str) -> bool:
        """Return whether the existing file `output` has the checksum in its record."""
        return self.read_record(output).get("sha256") == get_checksum(output)

    def read_valid_key(self, output: str) -> str | None:
        """Return the key of the existing file `output`, or None if its record no longer holds."""
        record = self.read_record(output)
        is_valid = are_plugin_files_unchanged(record.get("plugin_files", {}))
        return record.get("key") if is_valid and self.is_intact(output) else None

    def invalidate_outputs(self, outputs: Iterable[str]) -> None:
        """Call before `outputs` are rewritten, so that no kill leaves them with an old record.

        An output that the job would update is deleted if it is corrupt.
        """
        for output in filter(self.is_tracked, outputs):
            if Path(output).exists() and not self.is_intact(output):
                Path(output).unlink()
            self.get_record_path(output).unlink(missing_ok=True)

    def build_job_record(self, job: Job) -> dict[str, Any]:
        """Return what the outputs of a script's `snakemake` object `job` are made from."""
        if not any(map(self.is_tracked, job.output)):
            return {}
        records = {path: self.read_record(path) for path in job.input if not self.is_gate(path)}
        input_keys = {path: record.get("key") for path, record in records.items()}
        inputs = [entry for record in records.values() for entry in record.get("inputs", [])]
        if source := job.params.get("input_files"):
            inputs.append(source | {"files": list(map(build_file_record, source["files"]))})
        return {
            "rule": job.rule,
            "key": compute_job_key(job.rule, job, input_keys),
            "inputs": merge_input_files(inputs),
            "input_keys": input_keys,
            "plugin_files": {
                path: value
                for record in records.values()
                for path, value in record.get("plugin_files", {}).items()
            },
        }

    def write_records(self, job: Job, job_record: Mapping[str, Any]) -> None:
        """Record the outputs of the finished `job`, whose `build_job_record` is `job_record`."""
        for output in filter(self.is_tracked, job.output):
            record = {**job_record, "file": output, "bytes": Path(output).stat().st_size}
            record["sha256"] = compute_sha256(output)
            record["plugin_files"] = job_record["plugin_files"] | hash_plugin_files()
            if Path(output).relative_to(self.directory).parts[0] in _RESULT_DIRECTORIES:
                self._archive_outdated_summary(output, record["key"])
                record |= build_run_record(job.config)
            else:
                del record["input_keys"]
            save_record(self.get_record_path(output), **record)

    def _archive_outdated_summary(self, output: str, key: str) -> None:
        """Move provenance.json to history/ once a result that it describes has changed."""
        summary = self.directory / "provenance.json"
        try:
            # Any new result outdates a summary that lists no results.
            if load_valid_record(summary).get("results", {output: None}).get(output, key) != key:
                modified = datetime.fromtimestamp(summary.stat().st_mtime, UTC)
                (history := self.directory / "history").mkdir(exist_ok=True)
                summary.rename(history / f"provenance-{modified:%Y%m%dT%H%M%S.%fZ}.json")
                summary.with_name("config.json").unlink(missing_ok=True)
        except FileNotFoundError:
            pass  # there is none, or a concurrent job has moved it
