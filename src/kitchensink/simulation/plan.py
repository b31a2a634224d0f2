"""The division of a simulated sample into shards, and the cards and seed of each shard."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from kitchensink._utils.checksums import compute_sha256
from kitchensink._utils.seeds import compute_digest, derive_seed
from kitchensink.errors import ConfigError, InputError
from kitchensink.events.normalisation import has_constant_weight
from kitchensink.simulation.matching import TRUE_VALUES, build_matching_commands

MAX_PYTHIA_SEED = 900_000_000
MAX_SHARDS = 20_000  # of one file or simulated sample
_FILE_SETTINGS = ("SLHA:file", "Beams:LHEFheader", "include")
_TCL_ARGUMENT = r"""("[^"\n]*"|\{[^}\n]*\}|[^\s;]+)"""
_TCL_SOURCE = re.compile(rf"^source\s+{_TCL_ARGUMENT}[ \t;]*(?:#.*)?\n", re.MULTILINE)
_TCL_PILEUP_FILE = re.compile(rf"^set\s+PileUpFile\s+{_TCL_ARGUMENT}", re.MULTILINE)


def _find_card(name: str, built_in_directory: Path) -> Path:
    path = Path(name) if Path(name).is_file() else built_in_directory / name
    if not path.is_file():
        raise ConfigError(
            f"The card {name} exists neither here nor among the built-in cards in "
            f"{built_in_directory}. Give its path from the directory where you run the workflow."
        )
    return path


def _read_card(path: Path) -> str:
    """Read a card without its comments, so that editing a comment does not rerun the simulation."""
    # Commands are ASCII, and comments can have any encoding.
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    lines = (line.strip() for line in text.splitlines())
    return "".join(f"{line}\n" for line in lines if line and line[0] not in "!#")


def _read_detector_card(path: Path, parents: tuple[Path, ...] = ()) -> str:
    """Read a Delphes card, with the text of each file that it includes in place of `source`.

    As in Delphes, an included file's path starts from the directory of the top card.
    """
    parents = (*parents, path)

    def read_included(match: re.Match[str]) -> str:
        included = parents[0].parent / match[1].strip('"{}')
        if not included.is_file() or any(map(included.samefile, parents)):
            cause = "includes itself" if included.is_file() else "is not a file"
            raise ConfigError(f"The card {path} includes {included}, which {cause}. Correct it.")
        return _read_detector_card(included, parents)

    return _TCL_SOURCE.sub(read_included, _read_card(path))


def _parse_commands(card: str) -> dict[str, str]:
    """Map the lower-case name of each Pythia setting to its last value."""
    matches = (re.match(r"([\w:]+)\s*=?\s*([^!#]*)", line) for line in card.splitlines())
    return {match[1].lower(): match[2].strip().strip('"') for match in matches if match}


def _find_card_file(sample: str, setting: str, path: str) -> str:
    if not (file := Path(path).expanduser()).is_file():
        raise ConfigError(
            f"The card of sample {sample} sets {setting} to '{path}', which is not a file. Give "
            f"its path from {Path.cwd()}."
        )
    return str(file)


@dataclass(frozen=True)
class SourceEvents:
    """The events in [`start`, `stop`) of an LHE or HepMC file, assigned to one sample."""

    path: str
    sha256: str
    start: int
    stop: int
    format: str  # "lhe", "hepmc2" or "hepmc3"


def _find_source(
    sample: str, settings: Mapping[str, Any], commands: Mapping[str, str]
) -> tuple[str | None, int]:
    """Find the file that `simulate.source` or else the card names, and its first used entry."""
    skip_setting = commands.get("beams:nskiplhefatinit", "0")
    start = settings["first_event"] or (int(skip_setting) if skip_setting.isdigit() else 0)
    if settings["source"]:
        if not (file := Path(settings["source"]).expanduser()).is_file():
            raise ConfigError(
                f"simulate.source of sample {sample} is '{settings['source']}', which is not a "
                f"file. Give its path from {Path.cwd()}."
            )
        return str(file), start
    if commands.get("beams:frametype") == "4":
        return _find_card_file(sample, "Beams:LHEF", commands.get("beams:lhef", "")), start
    if not (settings["card"] and settings["events"]) or settings["first_event"]:
        raise ConfigError(
            f"Sample {sample} needs simulate.source, or else simulate.card and simulate.events "
            "without simulate.first_event."
        )
    return None, 0


def _count_source_events(
    sample: str, path: str, available_count: int, start: int, requested_count: int | None
) -> int:
    if (required_count := start + (requested_count or 1)) > available_count:
        raise InputError(
            f"{path}: has {available_count} events, and sample {sample} needs {required_count}. "
            "Lower simulate.events, or generate more."
        )
    return requested_count or available_count - start


@dataclass(frozen=True)
class Simulation:
    """All settings that determine a sample's events. Its directory name includes their hash."""

    sample: str
    pythia: str
    detector: str
    selection: dict[str, Any]
    seed: int
    shard_events: int
    shard_count: int
    source: SourceEvents | None
    file_checksums: list[str]  # of the files that the card names

    @classmethod
    def from_config(
        cls,
        sample: str,
        settings: Mapping[str, Any],
        selection: dict[str, Any],
        cards: Path,
        inspect_source: Callable[[str], Mapping[str, Any]],
        get_checksum: Callable[[str], str] = compute_sha256,
    ) -> Simulation:
        pythia = _read_card(_find_card("common.cmnd", cards))
        pythia += _read_card(_find_card(settings["card"], cards)) if settings["card"] else ""
        pythia += "".join(f"{line}\n" for line in settings["pythia"])
        detector = _read_detector_card(
            _find_card(settings["detector"] or f"{selection['channel']}.tcl", cards)
        )
        commands = _parse_commands(pythia)
        paths = {name: commands.get(name.lower(), "") for name in _FILE_SETTINGS}
        checksums = [
            get_checksum(_find_card_file(sample, name, path))
            for name, path in paths.items()
            if path not in ("", "void")
        ]
        checksums += [
            get_checksum(_find_card_file(sample, "PileUpFile", name.strip('"{}')))
            for name in _TCL_PILEUP_FILE.findall(detector)[-1:]
        ]
        is_weighted = commands.get("phasespace:bias2selection", "").lower() in TRUE_VALUES
        event_count, source = settings["events"], None
        path, start = _find_source(sample, settings, commands)
        if path:
            info = inspect_source(path)
            available_count, generator = info["event_count"], info["generator"]
            is_weighted = not has_constant_weight([generator])
            event_count = _count_source_events(sample, path, available_count, start, event_count)
            source = SourceEvents(path, info["sha256"], start, available_count, info["format"])
            checksums.append(source.sha256)
            if source.format != "lhe" and (settings["card"] or settings["pythia"]):
                raise ConfigError(
                    f"Sample {sample} has a HepMC source, whose events are already showered. "
                    "Remove simulate.card and simulate.pythia."
                )
            if source.format == "lhe":
                pythia += build_matching_commands(path, info["run_card"], commands)
            else:  # a shard's own last event would have only a part of a running cross-section
                selection = {**selection, "cross_section_pb": generator.get("cross_section_pb")}
            if settings["source"] or settings["first_event"]:  # the directory name depends on this
                pythia += f"Beams:frameType = 4\nBeams:nSkipLHEFatInit = {start}\n"
        shard_events = min(settings["shard_events"], event_count)
        if (shard_count := math.ceil(event_count / shard_events)) > MAX_SHARDS:
            raise ConfigError(
                f"Sample {sample} would have {shard_count} shards, and the limit is {MAX_SHARDS}. "
                "Raise simulate.shard_events."
            )
        if source:
            source = replace(source, stop=min(start + shard_count * shard_events, source.stop))
        selection = {**selection, "is_weighted": True} if is_weighted else selection
        seed = settings["seed"]
        return cls(
            sample, pythia, detector, selection, seed, shard_events, shard_count, source, checksums
        )

    @property
    def directory_name(self) -> str:
        settings = self.pythia, self.detector, self.selection, self.seed, self.shard_events
        return f"{self.sample}-{compute_digest(*settings, *self.file_checksums)[:8]}"

    def list_shard_paths(self, directory: str) -> list[str]:
        return [
            f"{directory}/{self.directory_name}/{shard:05d}.root"
            for shard in range(self.shard_count)
        ]

    def check_no_shared_events(self, other: Simulation) -> None:
        """Raise InputError if two samples of one channel would use the same events of a file."""
        if (
            not (self.source and other.source)
            or self.selection["channel"] != other.selection["channel"]
        ):
            return
        overlap = min(self.source.stop, other.source.stop) - max(
            self.source.start, other.source.start
        )
        if self.source.sha256 == other.source.sha256 and overlap > 0:
            raise InputError(
                f"{self.source.path}: {overlap} of its events would be in both samples "
                f"{other.sample} and {self.sample}. Set simulate.first_event in one, or use "
                "another file."
            )

    def get_source_slice(self, shard: int) -> SourceEvents:
        assert self.source is not None
        start = self.source.start + shard * self.shard_events
        return replace(
            self.source, start=start, stop=min(start + self.shard_events, self.source.stop)
        )

    def build_cards(self, shard: int) -> dict[str, str]:
        """Build the Pythia and Delphes cards of a shard, each with the shard's seed."""
        # Consecutive seeds from a hashed start, so that a sample's shards never share one.
        seed = 1 + (derive_seed(self.seed, self.sample) + shard) % MAX_PYTHIA_SEED
        run_commands = f"Main:numberOfEvents = {self.shard_events}\nRandom:setSeed = on\n"
        return {
            "pythia": f"{self.pythia}{run_commands}Random:seed = {seed}\n",
            "detector": f"{self.detector}set RandomSeed {seed}\n",
        }
