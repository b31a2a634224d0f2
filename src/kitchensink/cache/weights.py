"""The generated events of a sample, and the factor that scales its weights to its cross-section.

The functions take the records of all shards of one sample.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kitchensink.errors import ConfigError, InputError
from kitchensink.events.cut_flow import GENERATOR_WEIGHT_KEY, get_weight_key

type ShardRecord = Mapping[str, Any]


class GeneratedEvents(NamedTuple):
    """A sample's events before any cut or skim."""

    event_count: int
    weight_sum: float


def _count_events(records: Sequence[ShardRecord], cut: str) -> int:
    return sum(record["cut_flow"].get(cut, 0) for record in records)


def _sum_weights(records: Sequence[ShardRecord], cut: str) -> float:
    """Sum the unscaled weights after `cut`. Unweighted events count as 1."""
    flows = (record["cut_flow"] for record in records)
    return sum(flow.get(get_weight_key(cut), flow.get(cut, 0)) for flow in flows)


def _filter_records(records: Sequence[ShardRecord], key: str) -> list[ShardRecord]:
    return [record for record in records if key in record["cut_flow"]]


def _sum_generated_weights(records: Sequence[ShardRecord]) -> float:
    """Events whose weights no file records get the mean weight of those that were read."""
    if not (weighted := _filter_records(records, get_weight_key("read"))):
        return _count_events(records, "generated")
    recorded = _filter_records(records, get_weight_key("generated"))
    recorded_sum = _sum_weights(recorded, "generated")
    # A table's weight can be a function of the generator's, to which the recorded sum refers.
    tables = _filter_records(weighted, GENERATOR_WEIGHT_KEY)
    if generator_sum := _count_events(tables, GENERATOR_WEIGHT_KEY):
        recorded_sum *= _sum_weights(tables, "read") / generator_sum
    others = [r for r in records if get_weight_key("generated") not in r["cut_flow"]]
    absent_count = _count_events(others, "generated") - _count_events(others, "read")
    mean_weight = _sum_weights(records, "read") / max(_count_events(records, "read"), 1)
    return recorded_sum + _sum_weights(others, "read") + absent_count * mean_weight


def check_generated_count(sample: str, generated_count: int | None, stored_count: int) -> None:
    if generated_count is not None and generated_count < stored_count:
        raise ConfigError(
            f"samples.{sample}.generated_events is {generated_count}, but its files hold "
            f"{stored_count} events. Give the number before any cut."
        )


def count_generated_events(
    sample: str, records: Sequence[ShardRecord], stated_count: int | None = None
) -> GeneratedEvents:
    """Total the generated events. The files' mean weight applies to a `stated_count`."""
    check_generated_count(sample, stated_count, _count_events(records, "read"))
    count, weight_sum = _count_events(records, "generated"), _sum_generated_weights(records)
    if stated_count and count:
        return GeneratedEvents(stated_count, weight_sum * stated_count / count)
    return GeneratedEvents(count, weight_sum)


def average_cross_sections(records: Sequence[ShardRecord]) -> float | None:
    """Average the files' cross-sections in pb over their events. None if a file has none."""
    nonempty = [record for record in records if record["cut_flow"].get("generated")]
    if not nonempty or not all(estimates := [r.get("cross_section_pb") for r in nonempty]):
        return None
    counts = [record["cut_flow"]["generated"] for record in nonempty]
    return float(np.average(np.array(estimates), weights=counts))


def compute_scale(
    sample: str, records: Sequence[ShardRecord], cross_section_pb: float, generated: GeneratedEvents
) -> float:
    """Compute the cross-section in pb per unit of weight."""
    if not _count_events(records, "read"):
        return cross_section_pb / max(generated.event_count, 1)  # there is no weight to scale
    if not generated.weight_sum > 0:
        raise InputError(
            f"Sample {sample} ({records[0]['file']}) cannot be scaled to its cross-section, since "
            f"the weight sum of its generated events is {generated.weight_sum:g}. Check its "
            "weights, or remove cross_section_pb."
        )
    return cross_section_pb / generated.weight_sum


def _find_cross_section(records: Sequence[ShardRecord]) -> float | None:
    """Return the cross-section in pb of a dijet sample, if one applies."""
    if not (normalisation := records[0].get("normalization")):
        return None
    if (requested := normalisation["cross_section_pb"]) not in (None, "simulated"):
        return requested
    if not (requested or any(record.get("weight_column") for record in records)):
        return None
    if (recorded := average_cross_sections(records)) is None and requested:
        raise InputError(
            f"A file of sample {normalisation['sample']} ({records[0]['file']}) records no "
            "cross-section. Give its cross_section_pb as a number."
        )
    return recorded and normalisation["fraction"] * recorded


class ScaledFlow(NamedTuple):
    """The cut flow of the shards of one or more dijet samples."""

    scales: NDArray[np.float64]  # of each shard's weights: pb per unit of weight, or else 1
    counts: dict[str, int]
    weight_sums: dict[str, float]  # scaled
    has_cross_sections: bool  # whether all weights are in pb


def scale_cut_flow(records: Sequence[ShardRecord], cuts: Sequence[str]) -> ScaledFlow:
    """Normalize each sample among `records`, and add up their events after each of `cuts`."""
    normalisations = [record.get("normalization") or {} for record in records]
    samples = [normalisation.get("sample", "") for normalisation in normalisations]
    scales, has_cross_sections = np.ones(len(records)), True
    counts, weight_sums = dict.fromkeys(cuts, 0), dict.fromkeys(cuts, 0.0)
    for sample in dict.fromkeys(samples):
        indices = [index for index, name in enumerate(samples) if name == sample]
        shards, scale = [records[index] for index in indices], 1.0
        stated_count = normalisations[indices[0]].get("generated_count")
        generated = count_generated_events(sample, shards, stated_count)
        if (cross_section := _find_cross_section(shards)) is not None:
            scales[indices] = scale = compute_scale(sample, shards, cross_section, generated)
        has_cross_sections &= cross_section is not None
        for cut in cuts:
            totals = _count_events(shards, cut), _sum_weights(shards, cut)
            count, weight_sum = generated if cut == "generated" else totals
            counts[cut] += count
            weight_sums[cut] += scale * weight_sum
    return ScaledFlow(scales, counts, weight_sums, has_cross_sections)
