"""The files of each sample."""

import glob
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from kitchensink._utils.seeds import compute_digest
from kitchensink.errors import ConfigError, InputError
from kitchensink.events.normalisation import GeneratorRecord
from kitchensink.features.object_settings import ObjectSettings
from kitchensink.features.table_settings import TableSettings
from kitchensink.planning.config.root import Config
from kitchensink.planning.config.samples import SampleSection
from kitchensink.planning.inputs.probes import FileMetadata, get_file_stamp, probe_events, probe_lhe
from kitchensink.planning.inputs.public import PublicFiles
from kitchensink.planning.plugins import Plugin, list_reader_hashes
from kitchensink.runtime.checksums import get_checksum
from kitchensink.simulation.plan import MAX_SHARDS, Simulation

type FileStamp = list[int | str] | None  # the size and the checksums; None for a generated file


@dataclass(frozen=True)
class Source:
    """An input file. If a rule has yet to generate it, `metadata` is predicted and not probed."""

    path: str
    key: str | None
    event_count: int
    metadata: FileMetadata
    stamp: FileStamp = None
    simulation: Simulation | None = None

    @property
    def inspected(self) -> FileMetadata:
        """The fields of the probed InputFile."""
        return {k: value for k, value in self.metadata.items() if k not in ("content", "friends")}

    @property
    def friend_paths(self) -> list[str]:
        """The other files that hold its friend trees."""
        return list(self.metadata.get("friends", {}))

    @property
    def generator(self) -> GeneratorRecord:
        return self.metadata.get("generator", {})

    @property
    def is_labelled(self) -> bool:
        return bool(self.metadata.get("labelled"))

    @property
    def weight_name(self) -> str | None:
        """The column of the weights that are applied, if any."""
        if layout := self.metadata.get("layout"):
            return layout["weight"]
        if candidates := self.metadata.get("columns", {}).get("weight_candidates"):
            return candidates[0]
        return None if self.metadata.get("has_unit_weights") else self.generator.get("weight_name")

    def list_shards(self, shard_events: int) -> list[tuple[str, int, int]]:
        """Each shard's name, index and count. Names do not depend on the sample's other files."""
        count = max(1, math.ceil(self.event_count / shard_events))
        if count > MAX_SHARDS:
            raise ConfigError(
                f"{self.path} would have {count} shards, and the limit is {MAX_SHARDS}. Raise "
                "features.shard_events."
            )
        prefix = compute_digest(self.path, self.key)[:10]
        return [(f"{prefix}-{index + 1}of{count}", index, count) for index in range(count)]


@dataclass(frozen=True)
class SourceLocator:
    """Resolves a sample's `files`, `public` or `simulate` to its sources."""

    root: Path
    public: PublicFiles
    simulation_directory: str
    table_settings: TableSettings
    reader_hashes: Sequence[str]

    @classmethod
    def from_config(cls, config: Config, root: Path, plugins: Iterable[Plugin]) -> SourceLocator:
        public = PublicFiles.from_config(root / "config/public_files.yaml", config.downloads)
        directory = os.path.normpath(Path(config.simulation.directory).expanduser())
        return cls(root, public, directory, config.sample_settings, list_reader_hashes(plugins))

    def filter_generated(self, paths: Iterable[str | None]) -> list[str]:
        """The `paths` that a rule generates, and that are therefore a job's declared inputs.

        Users' files are tracked through their stamps instead: Snakemake puts the names of inputs
        into a cluster job's shell command without escaping their quotes.
        """
        directories = f"{self.simulation_directory}/", f"{self.public.directory}/"
        return [path for path in paths if path and path.startswith(directories)]

    def find_files(self, config_key: str, pattern: str) -> list[str]:
        """Expand a path or a glob. The workflow's resources/ are found from any directory."""
        path = str(Path(pattern).expanduser())
        shipped = [str(self.root / path)] if path.startswith("resources/") else []
        for candidate in [path, *shipped]:
            if Path(candidate).is_file():
                return [candidate]
            matches = glob.glob(candidate, recursive=True)  # noqa: PTH207
            if files := sorted(match for match in matches if Path(match).is_file()):
                return files
        hint = f"name the files in it, as in {path}/*.root" if Path(path).is_dir() else "correct it"
        raise InputError(
            f"{config_key}: '{pattern}' matches no file. Paths start from {Path.cwd()}; {hint}."
        )

    def get_layout(self, channel: str) -> str:
        """Return the argument of `import_file_class` for the samples of `channel`."""
        return "objects" if isinstance(self.table_settings, ObjectSettings) else channel

    def _probe_source(self, channel: str, path: str, key: str | None) -> Source:
        metadata = probe_events(
            self.get_layout(channel), path, key, self.table_settings, self.reader_hashes
        )
        stamp: FileStamp = [*get_file_stamp(path), *metadata["friends"].values()]
        return Source(path, key, metadata["n_events"], metadata, stamp)

    def list_sources(
        self, section_key: str, name: str, sample: SampleSection, selection: dict[str, object]
    ) -> list[Source]:
        """The sources of sample `name`. A simulation keeps the events that pass `selection`."""
        config_key, channel = f"{section_key}.{name}", str(selection["channel"])
        if sum(map(bool, (sample.files, sample.simulate, sample.public))) != 1:
            raise ConfigError(
                f"{config_key} needs exactly one of `files`, `simulate` and `public`."
            )
        if sample.simulate:
            simulation = Simulation.from_config(
                name,
                sample.simulate.to_dict(),
                selection,
                self.root / "config/cards",
                probe_lhe,
                get_checksum,
            )
            return [
                Source(path, None, simulation.shard_events, {"header": selection}, None, simulation)
                for path in simulation.list_shard_paths(self.simulation_directory)
            ]
        if sample.public:
            path, is_generated = self.public.locate_events(sample.public)
            entry = self.public.get_entry(sample.public)
            key = sample.key or entry.get("key")
            if is_generated:  # use the listed size, so that the download changes no shard
                return [Source(path, key, entry["events"], entry)]
            return [self._probe_source(channel, path, key)]
        return [
            self._probe_source(channel, path, sample.key)
            for pattern in sample.files or []
            for path in self.find_files(f"{config_key}.files", pattern)
        ]


def collect_simulations(sources: Iterable[Source]) -> dict[str, Simulation]:
    """The distinct simulations by directory name. No two may use the same LHE events."""
    by_identity = {id(source.simulation): source.simulation for source in sources}
    simulations: dict[str, Simulation] = {}
    for simulation in filter(None, by_identity.values()):
        for other in simulations.values():
            simulation.check_no_shared_events(other)
        simulations[simulation.directory_name] = simulation
    return simulations


def check_no_repeated_files(
    samples: Mapping[str, Sequence[Source]], groups: Mapping[str, str | None]
) -> None:
    """Two samples may use the same file only if their `groups` differ."""
    first_uses: dict[tuple[str | None, ...], str] = {}
    for name, sources in samples.items():
        for source in sources:
            identity = (source.metadata.get("content", source.path), source.key, groups[name])
            if identity in first_uses and source.event_count:
                raise InputError(
                    f"The same events are given twice: {first_uses[identity]}, and {source.path} "
                    f"in sample {name}. Remove one of them."
                )
            first_uses[identity] = f"{source.path} in sample {name}"
