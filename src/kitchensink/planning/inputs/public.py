"""The locations of the public data sets, on disk or on Zenodo."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from kitchensink.errors import ConfigError
from kitchensink.planning.config.files import read_yaml
from kitchensink.planning.config.messages import check_names
from kitchensink.planning.config.storage import DownloadsSection
from kitchensink.planning.inputs.probes import FileMetadata


@dataclass(frozen=True)
class PublicFiles:
    registry: Mapping[str, FileMetadata]  # config/public_files.yaml
    directory: str
    url: str
    copy_directories: Sequence[Path]

    @classmethod
    def from_config(cls, registry_path: Path, settings: DownloadsSection) -> PublicFiles:
        download_directory = Path(settings.directory).expanduser()
        copy_directories = [Path(path).expanduser() for path in settings.local_copies]
        for directory in copy_directories:
            if not directory.is_dir():
                raise ConfigError(
                    f"downloads.local_copies names {directory}, which is not a directory. "
                    "Correct it."
                )
            if directory.resolve() == download_directory.resolve():
                raise ConfigError(
                    f"{directory} is both downloads.directory, where files can be replaced, and "
                    "one of downloads.local_copies, where they never are. Choose another directory."
                )
        url = settings.url.rstrip("/")
        return cls(read_yaml(registry_path), str(download_directory), url, copy_directories)

    @property
    def archive_stems(self) -> list[str]:
        archives = (name for name, entry in self.registry.items() if "member" in entry)
        return [name.removesuffix(".tar.gz") for name in archives]

    def get_entry(self, name: str) -> FileMetadata:
        check_names("`public`", [name], self.registry, "a known public file")
        return self.registry[name]

    def _find_local_copy(self, name: str) -> str | None:
        paths = (directory / name for directory in self.copy_directories)
        return next((str(path) for path in paths if path.is_file()), None)

    def locate_download(self, name: str) -> str:
        """The published file. A user's copy is never an output, so no rule removes it."""
        return self._find_local_copy(name) or f"{self.directory}/{name}"

    def locate_events(self, name: str) -> tuple[str, bool]:
        """The path of the unpacked events, and whether a rule generates it."""
        if member := self.get_entry(name).get("member"):
            name = f"{name.removesuffix('.tar.gz')}/{member}"
        return self.locate_download(name), self._find_local_copy(name) is None
