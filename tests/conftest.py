import os
from pathlib import Path

import pytest


def pytest_itemcollected(item):
    """Run the users of a module's fixtures on one xdist worker, which builds each fixture once."""
    definitions = getattr(item, "_fixtureinfo", None) and item._fixtureinfo.name2fixturedefs
    if any(each[-1].scope == "module" for each in (definitions or {}).values()):
        item.add_marker(pytest.mark.xdist_group(item.nodeid.partition("::")[0]))


def pytest_collection_modifyitems(items):
    """Start with the long workflow tests, so that no worker waits for another at the end."""
    items.sort(key=lambda item: item.path.parent.name != "workflow")


@pytest.fixture(scope="session")
def reference_directory():
    """The directory of real events that cannot be shipped with the project."""
    if not (directory := os.environ.get("KITCHENSINK_REFERENCE_DATA")):
        pytest.skip("KITCHENSINK_REFERENCE_DATA is not set")
    return Path(directory)


@pytest.fixture(scope="session")
def lhco_tiny(reference_directory):
    return reference_directory / "lhco_tiny/events_anomalydetection_tiny.h5"
