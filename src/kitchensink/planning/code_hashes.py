"""Hashes that, as a rule's param, rerun it when its code, a library or a plugin changes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from kitchensink._utils.seeds import compute_digest
from kitchensink._utils.source_hash import hash_code_and_libraries, hash_source
from kitchensink.features.file_classes import FILE_CLASSES, get_layout_source
from kitchensink.planning.plugins import Plugin, list_reader_hashes

_SCRIPTS_WITHOUT_RESULTS = ("config_reference", "draw_figure", "efp_graphs")


@dataclass(frozen=True)
class CodeHashes:
    script_directory: Path
    plugins: Sequence[Plugin]

    def hash_script(self, script: str, *extra_libraries: str) -> str:
        """`extra_libraries` are those that the script imports dynamically."""
        return hash_code_and_libraries(self.script_directory / f"{script}.py", extra_libraries)

    def hash_skim(self) -> str:
        """For the skim's library code alone, since a change repeats the whole simulation."""
        return hash_source(Path(__file__).parents[1] / "simulation/skim.py")

    def hash_with_readers(self, script: str) -> str:
        """For a script that opens users' files."""
        return compute_digest(self.hash_script(script), list_reader_hashes(self.plugins))

    def hash_selection(self, layout: str) -> str:
        """For the script that selects the events of a file in `layout`."""
        layout_hash = hash_code_and_libraries(get_layout_source(layout))
        return compute_digest(self.hash_with_readers("select_events"), layout_hash)

    def hash_with_template(self, script: str, template: str) -> str:
        """For a script that builds `template`."""
        hashes = [plugin.code_hash for plugin in self.plugins if template in plugin.templates]
        return compute_digest(self.hash_script(script), hashes)

    def hash_with_tests(self, script: str) -> str:
        """For a script that runs the hypothesis tests."""
        hashes = [plugin.code_hash for plugin in self.plugins if plugin.hypothesis_tests]
        return compute_digest(self.hash_script(script), hashes)

    def hash_feature_plugins(self) -> list[str]:
        """For a script that computes the optional features."""
        return [plugin.code_hash for plugin in self.plugins if plugin.features]

    def hash_search_software(self) -> str:
        """For the plugins, and the scripts between the input files and a search's result."""
        scripts = ("compute_features", "score_window", "summarise_search")
        return compute_digest(
            [*map(self.hash_selection, FILE_CLASSES), *map(self.hash_script, scripts)],
            [p.code_hash for p in self.plugins],
        )

    def hash_all(self) -> str:
        """For the plugins, and all scripts that compute results."""
        scripts = sorted(path.stem for path in self.script_directory.glob("*.py"))
        hashes = [
            self.hash_script(name) for name in scripts if name not in _SCRIPTS_WITHOUT_RESULTS
        ]
        hashes += map(self.hash_selection, FILE_CLASSES)
        return compute_digest(hashes, [plugin.code_hash for plugin in self.plugins])
