"""The fraction of a signal's generated events that pass the trigger and the selection."""

from kitchensink.cache.events import CachedSample
from kitchensink.cache.weights import check_generated_count
from kitchensink.events.normalization import FB_PER_PB


def compute_events_per_pb(luminosity_fb: float, acceptance: float) -> float:
    return FB_PER_PB * luminosity_fb * acceptance


def compute_acceptance(
    name: str, sample: CachedSample, generated_count: int | None = None
) -> float:
    """Compute the weighted acceptance of the sample `name`.

    A `generated_count` replaces the sample's own, which already follows its `generated_events`.
    """
    check_generated_count(name, generated_count, sample.cut_flow["read"])
    count_ratio = sample.cut_flow["generated"] / generated_count if generated_count else 1
    return sample.selected_weight / sample.weight_flow["generated"] * count_ratio
