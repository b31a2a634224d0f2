"""The link from results to the code that draws them."""

import importlib
from types import ModuleType


def import_views() -> ModuleType:
    """Import by name, which keeps the figures' code out of the hash that an unblinding freezes."""
    return importlib.import_module("kitchensink.plots.notebook")
