"""CMS NanoAOD files, with or without particle-flow candidates."""

from collections.abc import Iterator

from kitchensink.events.normalisation import GeneratorRecord
from kitchensink.events.particles import ParticleEvents
from kitchensink.io.branch_choices import BranchCounts
from kitchensink.io.generator_readers import GeneratorReader
from kitchensink.io.readers import READERS
from kitchensink.io.readers.base import (
    Collections,
    EventFileInfo,
    EventReader,
    ObjectChunks,
    Reader,
    TableReader,
)
from kitchensink.io.readers.root import RootLayoutReader
from kitchensink.io.tables import Frames


class _NanoAodBaseReader(RootLayoutReader, GeneratorReader):
    def read_generator_record(self) -> GeneratorRecord:
        from kitchensink.io.root_generators import read_tree_record

        return read_tree_record(self.path, self.key)

    def count_branch_values(self, is_for_objects: bool) -> BranchCounts:
        from kitchensink.io import nanoaod, nanoaod_objects
        from kitchensink.io.root_trees import open_tree

        with open_tree(self.path, self.key) as tree:
            if is_for_objects:
                return nanoaod_objects.count_branch_values(tree)
            return nanoaod.count_branch_values(tree, isinstance(self, EventReader))


@READERS.register
class NanoAodReader(_NanoAodBaseReader, EventReader):
    name = "NanoAOD"

    def inspect_particles(self) -> EventFileInfo:
        from kitchensink.io.root_trees import open_tree

        with open_tree(self.path, self.key) as tree:
            return EventFileInfo(tree.entry_count, {})

    def iter_particles(self, start: int, stop: int, size: int) -> Iterator[ParticleEvents]:
        from kitchensink.io.nanoaod import iter_events
        from kitchensink.io.root_trees import open_tree

        branches = self.resolve_branches(is_for_objects=False)
        with open_tree(self.path, self.key) as tree:
            yield from iter_events(tree, self.path, branches, start, stop, size)

    def inspect_objects(self, collections: Collections) -> EventFileInfo:
        from kitchensink.io.nanoaod_objects import check_objects
        from kitchensink.io.root_trees import open_tree

        branches = self.resolve_branches(is_for_objects=True)
        with open_tree(self.path, self.key) as tree:
            check_objects(tree, self.path, branches, collections)
            return EventFileInfo(tree.entry_count, {})

    def iter_objects(
        self, collections: Collections, start: int, stop: int, size: int
    ) -> ObjectChunks:
        from kitchensink.io.nanoaod_objects import iter_objects
        from kitchensink.io.root_trees import open_tree

        branches = self.resolve_branches(is_for_objects=True)
        with open_tree(self.path, self.key) as tree:
            yield from iter_objects(tree, self.path, branches, collections, start, stop, size)


@READERS.register
class NanoAodJetReader(_NanoAodBaseReader, TableReader):
    """The columns of the two leading FatJets, in the events that have two."""

    name = "NanoAODJets"

    def open_objects(self) -> Reader:
        return NanoAodReader(self.path, self.key)

    def read_row_count(self) -> int:
        from kitchensink.io.nanoaod import find_jet_collection
        from kitchensink.io.root_tables import count_pairs
        from kitchensink.io.root_trees import open_tree

        with open_tree(self.path, self.key) as tree:
            return count_pairs(tree, f"{find_jet_collection(tree)}_pt")

    def read_frames(self, start: int, stop: int, size: int) -> Frames:
        from kitchensink.io.nanoaod import iter_jet_frames
        from kitchensink.io.root_trees import open_tree

        branches = self.resolve_branches(is_for_objects=False)
        with open_tree(self.path, self.key) as tree:
            yield from iter_jet_frames(tree, branches, start, stop, size)
