"""A scan over several final states, with one global p-value."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "library": ["scan_channels"],
        "results": ["ChannelScanResult", "load_channel_result"],
    },
)
