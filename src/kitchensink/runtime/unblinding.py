"""The records of an analysis's unblindings: `history/unblinding.json`, `unblinding-2.json`, ...

An unblinding covers the input files that it was requested for. The run that unblinds writes a
request. The first job that succeeds on the searched events turns the request into a record, with
the frozen state, which no run changes afterwards. No rule has a record as an output.
"""

import contextlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

from kitchensink.errors import InputError
from kitchensink.io.stored import CorruptRecordError, load_record, save_record
from kitchensink.runtime import seen_events
from kitchensink.runtime.history import ResultHistory
from kitchensink.runtime.provenance import Job, ProvenanceStore

UNBLINDED, CHANGED = "unblinded", "changed after unblinding"
_MAX_VALUE_LENGTH = 60
# A searched file's SHA-256, or its path if a rule generates it, and the key of its table.
type SourceId = list[str | None]


class AnalysisState(TypedDict):
    settings: dict[str, object]  # by dotted config key
    files: dict[str, str]  # the checksum of each input file
    software: str  # a hash of the search's code, its libraries and the plugins


class UnblindingRequest(TypedDict):
    time: str  # identifies the unblinding
    sources: list[SourceId]
    reason: str
    settings: Mapping[str, object]
    software: str
    seen_paths: list[str]  # the records of seen events that existed before the request


def build_state(
    job_record: Mapping[str, Any], settings: Mapping[str, object], software: str
) -> AnalysisState:
    """Return the state, as JSON values, of a search whose job has the provenance `job_record`."""
    files = {
        file["file"]: file["sha256"] for item in job_record["inputs"] for file in item["files"]
    }
    files |= job_record.get("plugin_files", {})
    return json.loads(json.dumps({"settings": settings, "files": files, "software": software}))


def _format_value(value: object) -> str:
    text = "unset" if value is None else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _MAX_VALUE_LENGTH else f"{text[:_MAX_VALUE_LENGTH]}..."


def iter_changes(frozen: AnalysisState, current: AnalysisState) -> Iterator[str]:
    had_limits = any(key.startswith("limits.") for key in frozen["settings"])
    for key in frozen["settings"] | current["settings"]:
        old, new = frozen["settings"].get(key), current["settings"].get(key)
        # Limits that are first configured after unblinding are a reinterpretation.
        if old != new and (had_limits or not key.startswith("limits.")):
            yield f"{key}: {_format_value(old)} -> {_format_value(new)}"
    for path in frozen["files"] | current["files"]:
        old, new = frozen["files"].get(path), current["files"].get(path)
        if old != new:
            yield f"input file {path} {'changed' if old and new else 'added' if new else 'removed'}"
    if frozen["software"] != current["software"]:
        yield "the code, a library or a plugin changed"


def _read_record(path: Path) -> dict[str, Any]:
    remedy = "Restore it, or start a new analysis under another `name`."
    try:
        fields = load_record(path)
    except CorruptRecordError as error:
        raise InputError(f"{path}: is not a readable record of an unblinding. {remedy}") from error
    if missing := {"time", "earlier_results", "frozen"} - fields.keys():
        raise InputError(f"{path}: the record of an unblinding lacks {min(missing)}. {remedy}")
    return fields


def _is_covered(source: SourceId, record: Mapping[str, Any]) -> bool:
    if "sources" in record:
        return source in record["sources"]
    files = record["frozen"]["files"]  # an earlier version's record
    return source[0] in (*files, *files.values())


def count_unrecorded_results(store: ProvenanceStore) -> int:
    """Count the run's searches by earlier versions, which kept no record of their events."""
    paths = [entry / "provenance.json" for entry in ResultHistory(store, "search").list_entries()]
    return sum(not path.exists() or b'"seen_events"' not in path.read_bytes() for path in paths)


@dataclass(frozen=True)
class UnblindingLog:
    store: ProvenanceStore

    def _get_path(self, number: int) -> Path:
        return self.store.directory / "history" / f"unblinding{f'-{number}' * (number > 1)}.json"

    @property
    def _request_path(self) -> Path:
        return self.store.directory / "unblinding_request.json"

    def list_records(self) -> list[dict[str, Any]]:
        """Return the unblindings that have frozen a state, oldest first."""
        records: list[dict[str, Any]] = []
        while (path := self._get_path(len(records) + 1)).exists():
            if (record := _read_record(path))["frozen"] is None:
                break
            records.append(record)
        return records

    def find_by_time(self, time: str) -> dict[str, Any] | None:
        return next((record for record in self.list_records() if record["time"] == time), None)

    def find_by_sources(self, sources: Sequence[SourceId]) -> dict[str, Any] | None:
        """Return the first unblinding that covers all of `sources`."""
        for record in self.list_records():
            if all(_is_covered(source, record) for source in sources):
                return record
        return None

    def read_request(self) -> dict[str, Any] | None:
        """Return the last request, unless it has become a record."""
        try:
            request = load_record(self._request_path)
        except FileNotFoundError, CorruptRecordError:
            return None
        return None if self.find_by_time(request["time"]) else request

    def replace_request(self, request: UnblindingRequest | None) -> None:
        """Call before any job starts."""
        if request:
            number, count = len(self.list_records()) + 1, count_unrecorded_results(self.store)
            save_record(self._request_path, **request, number=number, earlier_results=count)
        else:
            self._request_path.unlink(missing_ok=True)

    def freeze_request(
        self, job_record: Mapping[str, Any], shard_paths: Sequence[str], seen_path: Path
    ) -> None:
        """Turn any request into a record. Events that were unblinded before keep their state."""
        if not (request := self.read_request()):
            return
        overlapping = seen_events.filter_overlapping(request.pop("seen_paths"), shard_paths)
        state = build_state(job_record, request.pop("settings"), request.pop("software"))
        directories = sorted(set(map(seen_events.get_history_directory, overlapping)))
        fields: dict[str, Any] = request | {"frozen": state, "seen_before": directories}
        for record in self.list_records():
            path = record.get("seen_events", "")  # unknown events may be the same
            if path in overlapping or not Path(path).is_file():
                fields |= {key: record[key] for key in ("frozen", "earlier_results")}
                fields["seen_before"] = record.get("seen_before", [])
                break
        with contextlib.suppress(FileNotFoundError):  # a concurrent job writes the same file
            save_record(self._get_path(fields.pop("number")), **fields, seen_events=str(seen_path))

    def compare_state(self, time: str, state: AnalysisState) -> dict[str, str]:
        """Return the result table's blinding columns, for the unblinding at `time`."""
        if not (record := self.find_by_time(time)):
            raise InputError(
                f"{self._get_path(1).parent} has no record of the unblinding of {time}. Unblind "
                "again, without --no-hooks."
            )
        changes = list(iter_changes(record["frozen"], state))
        if count := record["earlier_results"]:
            changes.append(f"results that existed before the settings were frozen: {count}")
        for directory in record.get("seen_before", []):
            changes.append(f"events were searched before the settings were frozen ({directory})")
        columns = {
            "blinding": CHANGED if changes else UNBLINDED,
            "changes_after_unblinding": "; ".join(changes),
        }
        return columns | ({"unblinding_reason": record["reason"]} if record.get("reason") else {})


def record_searched_events(
    store: ProvenanceStore, job: Job, job_record: Mapping[str, Any]
) -> dict[str, str]:
    """Record as seen the input `data` of a job with outputs in a search's directory.

    A requested unblinding takes effect. Return the fields for the job's provenance record.
    """
    shard_paths = job.input.get("data")
    for search_type in seen_events.SEARCH_TYPES if shard_paths else ():
        if any(Path(path).is_relative_to(store.directory / search_type) for path in job.output):
            seen_path = seen_events.get_seen_path(store, search_type, shard_paths)
            if search_type == "search":
                UnblindingLog(store).freeze_request(job_record, shard_paths, seen_path)
            seen_events.save_seen_events(seen_path, shard_paths)
            return {"seen_events": str(seen_path)}
    return {}


def list_earlier_results(
    store: ProvenanceStore, seen_paths: Sequence[str], shard_paths: Sequence[str]
) -> list[str]:
    """Return the history directories with results on the events of the shards at `shard_paths`."""
    overlapping = seen_events.filter_overlapping(seen_paths, shard_paths)
    directories = set(map(seen_events.get_history_directory, overlapping))
    if count_unrecorded_results(store):
        directories.add(str(store.directory / "history" / "search"))
    return sorted(directories)


def list_earlier_result_checks(
    store: ProvenanceStore, seen_paths: Sequence[str], shard_paths: Sequence[str]
) -> list[dict[str, str]]:
    """Return a failed row for the table of blind checks, if `list_earlier_results` finds any."""
    if not (directories := list_earlier_results(store, seen_paths, shard_paths)):
        return []
    detail = f"These events have been searched before; see {', '.join(directories)}."
    return [{"check": "earlier_results", "status": "failed", "detail": detail}]
