"""The interface of the readers whose files describe the generator's run."""

from abc import abstractmethod
from dataclasses import dataclass

from kitchensink.events.normalisation import GeneratorRecord
from kitchensink.io.branch_choices import BranchCounts, Branches, choose_branches
from kitchensink.io.readers.base import Reader


@dataclass(frozen=True)
class GeneratorReader(Reader):
    """A reader that takes the `branches` of its sample. Without them, the file decides alone."""

    branches: Branches | None = None

    @abstractmethod
    def read_generator_record(self) -> GeneratorRecord: ...

    def count_branch_values(self, is_for_objects: bool) -> BranchCounts:
        """Count the alternatives for the reconstructed objects, or else for the dijets."""
        return {}

    def resolve_branches(self, is_for_objects: bool) -> Branches:
        if self.branches is not None:
            return self.branches
        return choose_branches({self.path: self.count_branch_values(is_for_objects)})
