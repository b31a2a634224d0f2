"""A scan over a resonance variable in unlabelled data."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "histogram_scan": ["scan_histogram"],
        "limits": ["UpperLimit", "compute_model_independent_limits", "compute_upper_limit"],
        "results": ["ScanResult", "load_result"],
        "scanning": ["scan"],
    },
)
