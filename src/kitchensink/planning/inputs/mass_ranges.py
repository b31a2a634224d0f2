"""The range of mJJ in which each dijet sample's features are computed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from kitchensink.events.skim_limits import check_skim
from kitchensink.planning.config.features import JetsSection
from kitchensink.planning.inputs.shards import SampleShards


class MassRequirement(NamedTuple):
    samples: Sequence[str]
    mass_range: Sequence[float] | None  # None for all masses
    skim_range: Sequence[float] | None = None  # what a skim must cover, if not all of `mass_range`


@dataclass(frozen=True)
class MassRanges:
    """For each sample that a study reads, in the config's order, its range or None for all."""

    by_sample: Mapping[str, list[float] | None]

    @classmethod
    def from_requirements(
        cls, requirements: Iterable[MassRequirement], shards: SampleShards, jets: JetsSection
    ) -> MassRanges:
        """The smallest ranges that cover `requirements`. A skim that lacks events is refused."""
        ranges: dict[str, list[float] | None] = {}
        for samples, mass_range, skim_range in requirements:
            required = None if mass_range is None else list(mass_range)
            for name in samples:
                for source in shards.list_sources([name]):
                    location = f"{source.path} (sample {name})"
                    header = source.metadata.get("header", {})
                    check_skim(
                        location, header, **jets.to_dict(), mass_range=skim_range or required
                    )
                previous = ranges.get(name, [])
                if required is None or previous is None:
                    ranges[name] = None
                else:
                    ranges[name] = [min(required + previous), max(required + previous)]
        return cls({name: ranges[name] for name in shards.by_sample if name in ranges})

    def get_range(self, sample: str) -> list[float] | None:
        return self.by_sample.get(sample)
