"""The fraction of a signal's generated events that pass the trigger and the selection."""

from kitchensink.cache.events import CachedSample
from kitchensink.events.normalisation import FB_PER_PB


def compute_events_per_pb(luminosity_fb: float, acceptance: float) -> float:
    return FB_PER_PB * luminosity_fb * acceptance


def compute_acceptance(sample: CachedSample) -> float:
    return sample.selected_weight / sample.weight_flow["generated"]
