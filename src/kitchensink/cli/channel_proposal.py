"""Proposing `channels: auto` for files of objects, and for tables with several masses."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from typing import Self

from kitchensink.errors import InputError
from kitchensink.events.object_types import OBJECT_TYPES
from kitchensink.features.channel_columns import list_mass_columns
from kitchensink.features.object_files import ObjectFile
from kitchensink.features.object_settings import ObjectSettings
from kitchensink.io.histograms import find_histogram, open_input
from kitchensink.io.object_collections import find_collection, open_object_tree
from kitchensink.io.readers import Reader, TableReader
from kitchensink.io.readers.hepmc import HepMcReader
from kitchensink.io.readers.pairs import PairReader
from kitchensink.search.channels.catalog import AUTO, resolve_channels


def _has_several_channels(path: str, key: str | None) -> bool:
    """Test for leptons or photons, or for several masses. A `key` can ask for one collection."""
    reader = open_input(path, key)
    if not isinstance(reader, Reader) or find_histogram(reader):
        return False
    if isinstance(reader, HepMcReader):
        return True
    if isinstance(reader, PairReader) and key:
        return False
    with open_object_tree(reader) or nullcontext() as tree:
        if tree and any(find_collection(tree, name) for name in ("electron", "muon", "photon")):
            return True
    frames = reader.iter_frames(0, 1, 1) if isinstance(reader, TableReader) else ()
    return any(len(list_mass_columns(frame.columns, {})) > 1 for frame in frames)


@dataclass(frozen=True)
class ChannelProposal:
    file: ObjectFile  # the first one
    channel_count: int

    @classmethod
    def from_paths(cls, paths: Sequence[str], key: str | None) -> Self | None:
        """Return None if the first file suits a search of one mass. No event's mass is read."""
        if not _has_several_channels(paths[0], key):
            return None
        file = ObjectFile.inspect(paths[0], key, ObjectSettings(efp=None))
        if file.n_events == 0:
            raise InputError(f"{file.path}: has no events. Name a file with events first.")
        return cls(file, len(resolve_channels(AUTO, [asdict(file)])))

    @property
    def weight(self) -> str | None:
        """The column that is plainly named the weight, if several could be it."""
        names = (self.file.layout or {})["weight_candidates"]
        return next((n for n in names if n.lower() == "weight"), None) if len(names) > 1 else None

    def format_inputs(self) -> str:
        if self.file.objects:
            return ", ".join(name for name in OBJECT_TYPES if name in self.file.objects["types"])
        return ", ".join((self.file.layout or {})["masses"])
