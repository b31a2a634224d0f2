"""Reading event files and storing what is derived from them."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={"histograms": ["Histogram", "read_histogram"], "table_files": ["read_table"]},
)
