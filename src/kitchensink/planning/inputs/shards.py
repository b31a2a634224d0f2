"""The files and cache shards of one channel's samples."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from kitchensink.planning.inputs.sources import FileStamp, Source
from kitchensink.planning.paths import OutputPaths


@dataclass(frozen=True)
class Shard:
    source: Source
    index: int
    stages: tuple[str, ...]  # the directories under cache/ that hold it; the last has its features
    job_param: Mapping[str, object]  # JSON, for the job that selects its events
    labels_path: str | None = None

    @property
    def input_paths(self) -> list[str]:
        return [
            path for path in (self.source.path, *self.source.friend_paths, self.labels_path) if path
        ]


def iter_source_shards(
    source: Source,
    shard_events: int,
    stages: tuple[str, ...],
    file_param: Mapping[str, object],
    labels_path: str | None = None,
) -> Iterator[tuple[str, Shard]]:
    """Yield the shards of `source` with their names. `file_param` has keys of a ShardSpec."""
    common: dict[str, object] = {
        "path": source.path,
        "key": source.key,
        "labels": labels_path,
        "stamp": source.stamp,
    }
    common |= {"friends": source.friend_paths, "is_table": len(stages) == 1}
    if source.stamp:
        common["inspected"] = source.inspected
    for name, index, count in source.list_shards(shard_events):
        job_param = {**common, **file_param, "index": index, "count": count}
        yield name, Shard(source, index, stages, job_param, labels_path)


@dataclass(frozen=True)
class SampleShards:
    channel: str
    paths: OutputPaths
    by_sample: Mapping[str, Mapping[str, Shard]]

    def get_shard(self, sample: str, shard: str) -> Shard:
        return self.by_sample[sample][shard]

    def list_sources(self, samples: Iterable[str]) -> Sequence[Source]:
        shards = (shard for sample in samples for shard in self.by_sample[sample].values())
        return [shard.source for shard in shards if shard.index == 0]

    def list_feature_paths(self, samples: Iterable[str]) -> list[str]:
        return [
            self.paths.get_shard(shard.stages[-1], sample, name)
            for sample in samples
            for name, shard in self.by_sample[sample].items()
        ]

    def count_events(self, samples: Iterable[str]) -> int:
        return sum(source.event_count for source in self.list_sources(samples))

    def get_stamps(self, sample: str) -> dict[str, FileStamp]:
        return {source.path: source.stamp for source in self.list_sources([sample])}

    def get_input_file_spec(self, sample: str, shard_name: str | None = None) -> dict[str, object]:
        """The files whose checksums a job records. A file's first shard records that file's."""
        if shard_name is None:
            files = [p for s in self.list_sources([sample]) for p in (s.path, *s.friend_paths)]
        else:
            shard = self.get_shard(sample, shard_name)
            files = shard.input_paths if shard.index == 0 else []
        return {"channel": self.channel, "sample": sample, "files": files}

    def list_stage_shards(self, stage: str, sample: str) -> set[str]:
        """The names of the shards that belong in cache/<stage>/<sample>."""
        return {name for name, shard in self.by_sample[sample].items() if stage in shard.stages}
