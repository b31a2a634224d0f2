"""The record of an analysis's unblinding, `results/<name>/history/unblinding.json`.

The run that unblinds creates it. Once the searched events have passed their checks, a job adds the
frozen state, which no run changes afterwards. No rule has the record as an output.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

from kitchensink.errors import InputError, KitchensinkError
from kitchensink.io.stored import load_record, save_record
from kitchensink.runtime.provenance import ProvenanceStore

UNBLINDED, CHANGED = "unblinded", "changed after unblinding"
_MAX_VALUE_LENGTH = 60


class AnalysisState(TypedDict):
    settings: dict[str, object]  # by dotted config key
    files: dict[str, str]  # the SHA-256 of each input file
    software: str  # a hash of the search's code, its libraries and the plugins


def _format_value(value: object) -> str:
    text = "unset" if value is None else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _MAX_VALUE_LENGTH else f"{text[:_MAX_VALUE_LENGTH]}..."


def _iter_changes(frozen: AnalysisState, current: AnalysisState) -> Iterator[str]:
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


@dataclass(frozen=True)
class UnblindingRecord:
    store: ProvenanceStore

    @property
    def path(self) -> Path:
        return self.store.directory / "history" / "unblinding.json"

    def _read_fields(self) -> dict[str, Any]:
        try:
            fields = load_record(self.path)
            return {key: fields[key] for key in ("time", "earlier_results", "frozen")}
        except KitchensinkError:
            raise
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(
                f"{self.path}: is not a readable record of an unblinding ({error}). Restore it, or "
                "start a new analysis under another `name`."
            ) from error

    def read_time(self) -> str | None:
        """Return the time of the unblinding, or None if there was none."""
        return self._read_fields()["time"] if self.path.exists() else None

    def create_if_missing(self, time: str, earlier_result_count: int) -> None:
        if not self.path.exists():
            save_record(self.path, time=time, earlier_results=earlier_result_count, frozen=None)

    def compare_state(self, state: AnalysisState) -> Mapping[str, str]:
        """Freeze `state` if none is frozen, and return the result table's blinding columns."""
        fields, state = self._read_fields(), json.loads(json.dumps(state))
        if fields["frozen"] is None:
            save_record(self.path, **(fields := fields | {"frozen": state}))
        changes = list(_iter_changes(fields["frozen"], state))
        if count := fields["earlier_results"]:
            changes.append(f"results that existed before the settings were frozen: {count}")
        return {
            "blinding": CHANGED if changes else UNBLINDED,
            "changes_after_unblinding": "; ".join(changes),
        }
