"""The choices that are made once for a sample, so that its split into files changes no result."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from kitchensink.errors import InputError
from kitchensink.events.normalisation import has_constant_weight
from kitchensink.io.branch_choices import JETS, choose_branches
from kitchensink.planning.inputs.sources import Source

type SampleSources = Mapping[str, Sequence[Source]]


def list_nonempty(sources: Iterable[Source]) -> list[Source]:
    return [source for source in sources if source.event_count]


def _update_metadata(source: Source, **fields: Any) -> Source:
    """A file that is yet to be generated or downloaded is inspected by its jobs."""
    return replace(source, metadata={**source.metadata, **fields}) if source.stamp else source


def _choose_jets(samples: SampleSources) -> SampleSources:
    """Choose one jet collection for all samples. A file without a pair of it has no events."""
    counts = {
        source.path: {JETS: source.metadata.get("branch_counts", {}).get(JETS, {})}
        for sources in samples.values()
        for source in sources
    }
    jets = choose_branches(counts).get(JETS)

    def apply_choice(source: Source) -> Source:
        if source.metadata.get("branches", {}).get(JETS, jets) == jets:
            return source
        return replace(_update_metadata(source, n_events=0, layout={}), event_count=0)

    return {name: list(map(apply_choice, sources)) for name, sources in samples.items()}


def _choose_sample_branches(name: str, sources: Sequence[Source]) -> list[Source]:
    if not (nonempty := list_nonempty(sources)):
        raise InputError(
            f"{sources[0].path}: has no rows or no pair of the run's jets, and sample {name} has "
            "no file that does. Write it again, or remove the sample."
        )
    branches = choose_branches({s.path: s.metadata.get("branch_counts", {}) for s in nonempty})
    return [_update_metadata(source, branches=branches) for source in sources]


def _has_generator_weights(source: Source) -> bool:
    """False for a table, whose column roles decide on its weights."""
    return "weight_range" in source.generator


def _has_unit_weights(sources: Sequence[Source]) -> bool:
    """Test whether the generator weights are one constant, and no table has other weights."""
    if any(source.weight_name and not _has_generator_weights(source) for source in sources):
        return False
    return has_constant_weight(source.generator for source in sources)


def apply_sample_choices(samples: SampleSources, pools: Mapping[str, str]) -> SampleSources:
    """Choose the jets, the branches and the weights. Samples with equal `pools` share weights."""
    samples = {
        name: _choose_sample_branches(name, sources)
        for name, sources in _choose_jets(samples).items()
    }
    pooled = defaultdict[str, list[Source]](list)
    for name, sources in samples.items():
        pooled[pools[name]] += sources
    is_unit = {pool: _has_unit_weights(sources) for pool, sources in pooled.items()}
    return {
        name: [
            _update_metadata(
                source, has_unit_weights=is_unit[pools[name]] and _has_generator_weights(source)
            )
            for source in sources
        ]
        for name, sources in samples.items()
    }


def check_common_weights(subject: str, sources: Sequence[Source]) -> None:
    """Refuse to pool files that have weights with files that have none."""
    sources = [source for source in list_nonempty(sources) if source.stamp]
    weighted = [s for s in sources if s.weight_name and s.generator.get("weight_range") != [1, 1]]
    if weighted and (unweighted := [source for source in sources if not source.weight_name]):
        column, remedy = weighted[0].weight_name, ""
        if not _has_generator_weights(weighted[0]):
            remedy = f", or set `column_roles: {{{column}: ignored}}`"
        raise InputError(
            f"{subject}: {weighted[0].path} has the weight column {column}, and "
            f"{unweighted[0].path} has none. Add it, or make samples with a cross_section_pb each"
            f"{remedy}."
        )
