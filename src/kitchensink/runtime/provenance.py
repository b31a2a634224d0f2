"""Provenance records: what each output was made from, stored with the outputs.

The record of `results/<name>/<path>` is `results/<name>/provenance/<path>.json`. Its `key` is a
hash of the job's rule, wildcards and params and of its inputs' keys. An output is up to date if and
only if that key equals the one that the current config, files and code give.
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

from kitchensink._utils.source_hash import get_version
from kitchensink.io.stored import load_record, save_record

_PACKAGES = [
    *("kitchensink", "snakemake", "numpy", "scipy", "pandas", "pyarrow", "tables", "numba"),
    *("llvmlite", "awkward", "fastjet", "uproot", "scikit-learn", "pyod", "optuna"),
    *("tensorflow", "tensorflow-cpu", "matplotlib"),
]
_RESULT_DIRECTORIES = ("tables", "figures", "slim")
type Job = Any  # a script's `snakemake` object, or a job of Snakemake's graph; both are untyped
# A job reruns when a param changes, unless the param has this type, which is not JSON.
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


def describe_file(path: str) -> FileRecord:
    with Path(path).open("rb") as file:
        checksum = hashlib.file_digest(file, "sha256").hexdigest()
    return {"file": path, "bytes": Path(path).stat().st_size, "sha256": checksum}


def describe_run(config: Mapping[str, object]) -> dict[str, object]:
    """The fields that a result's record shares with provenance.json."""
    created = datetime.now(UTC).isoformat(timespec="seconds")
    return {
        "created": created,
        "seed": config["seed"],
        "versions": get_versions(),
        "config": config,
    }


def compute_job_key(rule: str, job: Job, input_keys: Mapping[str, str | None]) -> str:
    """The key of a job with `wildcards` and `params`. Params that are not JSON do not count."""
    fields = [rule, sorted(job.wildcards.items()), list(job.params), sorted(input_keys.items())]
    return hashlib.sha256(json.dumps(fields, default=lambda _: None).encode()).hexdigest()[:16]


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

    def get_record_path(self, output: str) -> Path:
        return self.directory / "provenance" / f"{output.removeprefix(f'{self.directory}/')}.json"

    def read_record(self, output: str) -> dict[str, Any]:
        """The record, or an empty one if `output` has none."""
        path = self.get_record_path(output)
        return load_record(path) if self.is_tracked(output) and path.exists() else {}

    def remove_records(self, outputs: Iterable[str]) -> None:
        """Call before `outputs` are rewritten, so that no kill leaves them with an old record."""
        for output in filter(self.is_tracked, outputs):
            self.get_record_path(output).unlink(missing_ok=True)

    def write_records(self, job: Job) -> None:
        """Record the outputs of a script's finished job. `job` is its `snakemake` object."""
        records = {path: self.read_record(path) for path in job.input}
        input_keys = {path: record.get("key") for path, record in records.items()}
        key = compute_job_key(job.rule, job, input_keys)
        inputs = [entry for record in records.values() for entry in record.get("inputs", [])]
        if source := job.params.get("input_files"):
            inputs.append(source | {"files": [describe_file(path) for path in source["files"]]})
        record = {"rule": job.rule, "key": key, "inputs": merge_input_files(inputs)}
        for output in filter(self.is_tracked, job.output):
            details: dict[str, object] = {}
            if Path(output).relative_to(self.directory).parts[0] in _RESULT_DIRECTORIES:
                self._archive_outdated_summary(output, key)
                details = {**describe_file(output), **describe_run(job.config)}
                details["input_keys"] = input_keys
            save_record(self.get_record_path(output), **record, **details)

    def _archive_outdated_summary(self, output: str, key: str) -> None:
        """Move provenance.json to history/ once a result that it describes has changed."""
        summary = self.directory / "provenance.json"
        try:
            # Version 0.1.0 does not list the results, so any new result outdates its summary.
            if load_record(summary).get("results", {output: None}).get(output, key) != key:
                modified = datetime.fromtimestamp(summary.stat().st_mtime, UTC)
                (history := self.directory / "history").mkdir(exist_ok=True)
                summary.rename(history / f"provenance-{modified:%Y%m%dT%H%M%S.%fZ}.json")
                summary.with_name("config.json").unlink(missing_ok=True)
        except FileNotFoundError:
            pass  # there is none, or a concurrent job has moved it
