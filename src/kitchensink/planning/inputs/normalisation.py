"""Which weight column and which cross-section each dijet sample uses."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence

from kitchensink.cache.weights import check_generated_count
from kitchensink.errors import ConfigError, InputError
from kitchensink.events.normalisation import Normalisation
from kitchensink.planning.config.samples import DijetSampleSection
from kitchensink.planning.inputs.sample_choices import check_common_weights, list_nonempty
from kitchensink.planning.inputs.sources import Source

# Estimates of one process's cross-section differ by less than this factor.
_SAME_PROCESS_RATIO = 2
_KEYS_WITHOUT_CROSS_SECTION = {"events", "shard_events", "seed", "detector", "mass_range"}


def _check_weight_columns(name: str, sources: Sequence[Source]) -> None:
    layouts = {s.path: layout for s in sources if (layout := s.metadata.get("layout"))}
    for path, layout in layouts.items():
        if len(candidates := layout["weight_candidates"]) > 1:
            raise InputError(
                f"{path} (sample {name}): its event weight is ambiguous, since it has the columns "
                f"{', '.join(candidates)}. Choose one with `column_roles: {{{candidates[0]}: "
                f'weight}}`, or multiply them with `columns: {{total_weight: "'
                f'{" * ".join(candidates)}"}}`.'
            )
    check_common_weights(f"Sample {name}", sources)


def _get_recorded_cross_section(source: Source) -> float | None:
    return source.generator.get("cross_section_pb")


def _check_one_process(sources: Sequence[Source]) -> None:
    """Refuse to pool files whose recorded cross-sections show that they are different slices."""
    recorded = sorted((xs, s.path) for s in sources if (xs := _get_recorded_cross_section(s)))
    if recorded and recorded[-1][0] > _SAME_PROCESS_RATIO * recorded[0][0]:
        (low, low_path), (high, high_path) = recorded[0], recorded[-1]
        raise InputError(
            f"{low_path} has a cross-section of {low:.3g} pb and {high_path} of {high:.3g} pb, so "
            "their events cannot be pooled. Make one sample of each slice, with "
            "`cross_section_pb: simulated`."
        )


def check_role_totals(
    sample: str, sources: Sequence[Source], remedy: str, has_master_key: bool = False
) -> None:
    """Refuse to normalise one role of files that omit generated events of unknown labels."""

    def has_both_roles(source: Source) -> bool:
        roles = source.generator.get("roles", {})
        return source.is_labelled and all(totals["event_count"] for totals in roles.values())

    for source in sources:
        omitted_count = source.generator.get("event_count", 0) - source.event_count
        if source.event_count:
            is_unknown = source.is_labelled and not source.generator.get("roles")
        else:
            is_unknown = any(map(has_both_roles, sources))
        if omitted_count > 0 and (is_unknown or has_master_key):
            raise InputError(
                f"{source.path}: sample {sample} takes the events of one label, and the labels of "
                f"{omitted_count} of the file's generated events are unknown, so it cannot be "
                f"normalised. {remedy}"
            )


def _check_sample(name: str, sample: DijetSampleSection, sources: Sequence[Source]) -> None:
    _check_weight_columns(name, sources)
    if not sample.labels:  # a role takes only some of a labelled file's rows
        unlabelled = [s for s in sources if s.stamp and not s.is_labelled]
        check_generated_count(name, sample.generated_events, sum(s.event_count for s in unlabelled))
    is_scaled = sample.cross_section_pb or any(map(_get_recorded_cross_section, sources))
    is_normalised = sample.role == "signal" or (is_scaled and sample.role != "unlabelled")
    if is_normalised and not sample.generated_events:
        remedy = f"Set samples.{name}.generated_events, or write one file for each label."
        check_role_totals(name, sources, remedy, bool(sample.labels))
    if sample.cross_section_pb == "simulated" and not sample.simulate:
        for source in list_nonempty(sources):
            if not _get_recorded_cross_section(source):
                raise InputError(
                    f"{source.path}: records no cross-section. Give "
                    f"samples.{name}.cross_section_pb as a number."
                )
    if sample.role == "background" or sample.cross_section_pb == "simulated":
        _check_one_process(sources)


def _is_recorded(sample: DijetSampleSection, sources: Sequence[Source]) -> bool:
    has_generator = sample.simulate or any("weight_range" in s.generator for s in sources)
    return sample.role == "unlabelled" and not has_generator


def _get_process_key(sample: DijetSampleSection) -> str:
    assert sample.simulate is not None
    return json.dumps(sample.simulate.model_dump(exclude=_KEYS_WITHOUT_CROSS_SECTION))


def plan_normalisations(
    samples: Mapping[str, DijetSampleSection],
    sources: Mapping[str, Sequence[Source]],
    searched: Sequence[str],
) -> dict[str, Normalisation]:
    """Check the samples' weights, and decide which backgrounds are slices.

    The backgrounds are slices if one has a cross-section or if they simulate different processes.
    Otherwise they are further events of one process.
    """
    result: dict[str, Normalisation] = {}
    for name, sample in samples.items():
        _check_sample(name, sample, sources[name])
        result[name] = {
            "sample": name,
            "cross_section_pb": sample.cross_section_pb,
            "fraction": 1,
            "generated_count": sample.generated_events,
            "is_recorded": _is_recorded(sample, sources[name]),
        }
    unscaled = [name for name in searched if name in samples and not samples[name].cross_section_pb]
    check_common_weights("The searched samples", [s for name in unscaled for s in sources[name]])
    backgrounds = {name: sample for name, sample in samples.items() if sample.role == "background"}
    processes = {
        name: _get_process_key(sample)
        for name, sample in backgrounds.items()
        if sample.simulate and sample.cross_section_pb in (None, "simulated")
    }
    slices = [name for name, sample in backgrounds.items() if sample.cross_section_pb]
    if not slices and len(set(processes.values())) < 2:
        _check_one_process([source for name in backgrounds for source in sources[name]])
        return result
    if others := [name for name in backgrounds if name not in (*slices, *processes)]:
        raise ConfigError(
            f"samples.{others[0]} needs cross_section_pb, since the background "
            f"{(slices or [*processes])[0]} is scaled to its cross-section. Give a number, or "
            "`simulated`."
        )
    event_counts = {name: sum(s.event_count for s in sources[name]) for name in processes}
    totals = Counter[str]()
    for name, process in processes.items():
        totals[process] += event_counts[name]
    for name, process in processes.items():
        fraction = event_counts[name] / totals[process]
        result[name].update({"cross_section_pb": "simulated", "fraction": fraction})
    return result
