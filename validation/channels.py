"""Measure the figures of docs/channels.md, on the files of `validation.channel_samples`.

Usage: python -m validation.channels DIRECTORY {cache,background,signals,nulls}
"""

import sys
from pathlib import Path

import numpy as np

from kitchensink.events.table import ArrayFeatures, EventTable
from kitchensink.features.channel_events import ObjectTable
from kitchensink.features.object_files import ObjectFile
from kitchensink.features.object_settings import ObjectSettings
from kitchensink.search.channels.library import read_object_table
from kitchensink.search.taggers.inputs import EFP_DEGREE


def load_table(directory: Path, pattern: str) -> ObjectTable:
    """Read the files as the config from `init` does, and keep each one's table beside it."""
    arrays = []
    for path in sorted(directory.glob(f"{pattern}.root")):
        if not (cache := path.with_suffix(".npz")).exists():
            file = ObjectFile.inspect(path, None, ObjectSettings(efp=(EFP_DEGREE, 1.0)))
            events = read_object_table([file], 0).events
            names = events.features.names
            np.savez(cache, mass=events.mass, names=names, values=events.read_features(names))
        arrays.append(dict(np.load(cache)))
    mass, values = (np.concatenate([item[key] for item in arrays]) for key in ("mass", "values"))
    events = EventTable(mass, ArrayFeatures(arrays[0]["names"].tolist(), values))
    return ObjectTable(events, [], 1.0)


if __name__ == "__main__":
    load_table(Path(sys.argv[1]), "*")
