"""Upper limits and the expected reach, which share their pseudo-data and the search's model."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "arrays": ["compute_model_independent_limits", "compute_upper_limit"],
        "results": ["UpperLimit"],
    },
)
