"""Delphes ROOT files."""

from collections.abc import Iterator

from kitchensink.events.normalisation import GeneratorRecord
from kitchensink.events.particles import ParticleEvents
from kitchensink.io.branch_choices import BranchCounts
from kitchensink.io.generator_readers import GeneratorReader
from kitchensink.io.readers import READERS
from kitchensink.io.readers.base import Collections, EventFileInfo, EventReader, ObjectChunks
from kitchensink.io.readers.root import RootLayoutReader


@READERS.register
class DelphesReader(RootLayoutReader, GeneratorReader, EventReader):
    name = "Delphes"

    def read_generator_record(self) -> GeneratorRecord:
        from kitchensink.io.delphes import read_generator_record

        return read_generator_record(self.path, self.key)

    def count_branch_values(self, is_for_objects: bool) -> BranchCounts:
        from kitchensink.io.delphes import count_branch_values
        from kitchensink.io.root_trees import open_tree

        with open_tree(self.path, self.key) as tree:
            return {} if is_for_objects else count_branch_values(tree)

    def inspect_particles(self) -> EventFileInfo:
        from kitchensink.io.delphes import inspect_file

        return EventFileInfo(*inspect_file(self.path, key=self.key))

    def iter_particles(self, start: int, stop: int, size: int) -> Iterator[ParticleEvents]:
        from kitchensink.io.delphes import iter_events

        return iter_events(self.path, start, stop, size, self.key, self.branches)

    def inspect_objects(self, collections: Collections) -> EventFileInfo:
        from kitchensink.io.delphes import inspect_file

        return EventFileInfo(*inspect_file(self.path, collections, self.key))

    def iter_objects(
        self, collections: Collections, start: int, stop: int, size: int
    ) -> ObjectChunks:
        from kitchensink.io.delphes import iter_collections

        return iter_collections(self.path, collections, start, stop, size, self.key)
