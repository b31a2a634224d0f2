"""HepMC 2 and 3 text files."""

from collections.abc import Iterator
from pathlib import Path

from kitchensink.events.normalisation import GeneratorRecord
from kitchensink.events.particles import ParticleEvents
from kitchensink.io.event_text import count_events, detect_format, inspect_events
from kitchensink.io.generator_readers import GeneratorReader
from kitchensink.io.readers import READERS
from kitchensink.io.readers.base import EventFileInfo, EventReader, TableReader
from kitchensink.io.tables import Frames


class _EventTableReader(TableReader):
    name = "HepMC"

    @classmethod
    def matches_file(cls, path: Path, head: bytes) -> bool:
        return HepMcReader.matches_file(path, head)

    def read_frames(self, start: int, stop: int, size: int) -> Frames:
        from kitchensink.io.hepmc import iter_event_frames

        return iter_event_frames(self.path, start, stop, size)


@READERS.register
class HepMcReader(GeneratorReader, EventReader):
    name = "HepMC"

    @classmethod
    def matches_file(cls, path: Path, head: bytes) -> bool:
        return detect_format(path) in ("hepmc2", "hepmc3")

    def open_table(self) -> TableReader:
        return _EventTableReader(self.path, self.key)

    def read_generator_record(self) -> GeneratorRecord:
        return inspect_events(self.path)["generator"]

    def inspect_particles(self) -> EventFileInfo:
        return EventFileInfo(count_events(self.path), {})

    def iter_particles(self, start: int, stop: int, size: int) -> Iterator[ParticleEvents]:
        from kitchensink.io.hepmc import iter_events

        return iter_events(self.path, start, stop, size)
