"""Les Houches event files."""

from pathlib import Path

from kitchensink.events.normalisation import GeneratorRecord
from kitchensink.io.event_text import count_events, detect_format, inspect_events
from kitchensink.io.generator_readers import GeneratorReader
from kitchensink.io.readers import READERS
from kitchensink.io.readers.base import TableReader
from kitchensink.io.tables import Frames


@READERS.register
class LheReader(GeneratorReader, TableReader):
    """A table and not particles, since partons that have not showered have no substructure."""

    name = "LHE"

    @classmethod
    def matches_file(cls, path: Path, head: bytes) -> bool:
        return detect_format(path) == "lhe"

    def read_generator_record(self) -> GeneratorRecord:
        return inspect_events(self.path)["generator"]

    def read_row_count(self) -> int:
        return count_events(self.path)

    def read_frames(self, start: int, stop: int, size: int) -> Frames:
        from kitchensink.io.lhe import iter_frames

        return iter_frames(self.path, start, stop, size)
