"""Which jobs of a blind analysis wait for which checks, and its request to unblind.

A gate is an input that orders jobs and is no part of their provenance keys, so a result stays fresh
once its gate is no longer needed.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from kitchensink.errors import ConfigError
from kitchensink.planning.dijet.dijet_samples import DijetSamples
from kitchensink.planning.inputs.shards import SampleShards
from kitchensink.planning.search.search_blinding import list_source_ids
from kitchensink.planning.search.searched_samples import SearchedSamples
from kitchensink.runtime.provenance import ProvenanceStore
from kitchensink.runtime.seen_events import get_search_type, list_seen_paths
from kitchensink.runtime.unblinding import UnblindingLog, UnblindingRequest


def _check_no_searched_files(
    blinded: Sequence[str], search: SearchedSamples, dilepton: SampleShards | None
) -> None:
    """Refuse, before any job, another use of a `blinded` sample or of one of its files."""
    for name in search.data["closure"]:
        if name in blinded:
            raise ConfigError(
                f"search.blind is true, and the closure test would reveal the searched sample "
                f"{name}. Set search.closure_samples to other samples, or to []."
            )
    blinded_sources = list_source_ids(search.shards, blinded)
    own_names = {*blinded, *search.data.get("validation", [])}
    for shards in filter(None, [search.shards, dilepton]):
        for name in shards.by_sample:
            is_other = shards is dilepton or name not in own_names
            if is_other and any(
                item in blinded_sources for item in list_source_ids(shards, [name])
            ):
                raise ConfigError(
                    f"search.blind is true, and the sample {name} has a file of the searched "
                    "events, so its results would reveal them. Remove that sample, or give it "
                    "other files."
                )


@dataclass(frozen=True)
class BlindingGates:
    store: ProvenanceStore
    blinded_samples: list[str]  # the searched samples whose events no other job may show
    is_closed: bool  # whether those events are still withheld when the run starts
    controls: list[str]  # the result tables that must be fresh before this run unblinds
    needs_controls: bool  # whether this run unblinds without a reason
    request: UnblindingRequest | None  # if this run unblinds

    @classmethod
    def from_search(
        cls,
        store: ProvenanceStore,
        search: SearchedSamples,
        samples: DijetSamples,
        dilepton: SampleShards | None,
        software: str,
        reason: str,
    ) -> BlindingGates:
        # With an injection into simulation, only the injected events are blinded.
        blinded = [
            name
            for name in search.data["search"]
            if samples.settings[name].role == "unlabelled" or not search.signal
        ]
        request, time = None, search.unblinding_time
        if time and not UnblindingLog(store).find_by_time(time):
            request = UnblindingRequest(
                time=time,
                sources=list_source_ids(search.shards, search.data["search"]),
                reason=reason,
                settings=search.frozen_settings,
                software=software,
                seen_paths=list_seen_paths(store, bool(blinded)),
            )
        if is_closed := search.is_blind or (search.settings.blind and request is not None):
            _check_no_searched_files(blinded, search, dilepton)
        paths = search.shards.paths
        controls = [paths.get_table(f"{name}_result") for name in search.stages if name != "search"]
        needs_controls = is_closed and request is not None and not reason
        return cls(store, blinded, is_closed, controls, needs_controls, request)

    def list_sample_gates(self, samples: Iterable[str]) -> list[str]:
        """Return the inputs of a job that shows the masses of `samples`, which are not searched."""
        names = samples if self.is_closed and self.blinded_samples else []
        return [self.store.get_gate_path(f"samples/{name}") for name in names]

    def list_search_gates(self) -> list[str]:
        """Return the inputs of a job that shows the masses of the searched samples."""
        return [self.store.get_gate_path("controls")] if self.needs_controls else []

    def list_seen_paths(self) -> list[str]:
        return list_seen_paths(self.store, bool(self.blinded_samples))

    def list_seen_searches(self) -> list[str]:
        """Return those of `list_seen_paths` that a blind run does not add itself."""
        return [path for path in self.list_seen_paths() if get_search_type(path) == "search"]
