"""What each plugin registers, and the hashes that rerun the jobs that could use it."""

import functools
import inspect
from collections.abc import Iterable
from dataclasses import dataclass

from kitchensink._utils.plugin_files import pop_plugin_files
from kitchensink._utils.plugin_import import import_plugin, resolve_plugin_path
from kitchensink._utils.seeds import compute_digest
from kitchensink._utils.source_hash import hash_code_and_libraries
from kitchensink.errors import ConfigError
from kitchensink.features.optional import DIJET_FEATURES
from kitchensink.io.readers import READERS
from kitchensink.templates import TEMPLATES

# Accumulated over all plugins, since a module that two of them share is imported only once.
_imported_files: dict[str, str] = {}


@dataclass(frozen=True)
class Plugin:
    code_hash: str
    readers: frozenset[str]
    templates: frozenset[str]
    features: frozenset[str]
    hypothesis_tests: frozenset[str]


@functools.cache
def load_plugin(path: str) -> Plugin:
    """Import the file at `path`, once in a process, and check what it registers."""
    from kitchensink.search.hypothesis_tests import HYPOTHESIS_TESTS  # it is slow to import

    previous_tests = set(HYPOTHESIS_TESTS)
    previous_readers, previous_templates = set(READERS), set(TEMPLATES)
    previous_features = set(DIJET_FEATURES)
    import_plugin(path)
    _imported_files.update(pop_plugin_files())
    readers = frozenset(READERS) - previous_readers
    templates = frozenset(TEMPLATES) - previous_templates
    features = frozenset(DIJET_FEATURES) - previous_features
    tests = frozenset(HYPOTHESIS_TESTS) - previous_tests
    if not (readers or templates or features or tests):
        raise ConfigError(
            f"The plugin {path} registers no new reader or template, and no feature or test. Use "
            "@READERS.register, @TEMPLATES.register, @register_dijet_feature or "
            "@HYPOTHESIS_TESTS.register, or remove it from `plugins`."
        )
    entries: list[type] = [READERS[name] for name in readers]
    entries += [*(TEMPLATES[name] for name in templates), *(HYPOTHESIS_TESTS[n] for n in tests)]
    for entry in entries:
        if inspect.isabstract(entry):
            methods = ", ".join(sorted(vars(entry)["__abstractmethods__"]))
            raise ConfigError(
                f"The plugin {path} registers {entry.__name__}, which lacks {methods}. Implement "
                "each of these methods."
            )
    code_hash = hash_code_and_libraries(resolve_plugin_path(path))
    return Plugin(compute_digest(code_hash, _imported_files), readers, templates, features, tests)


def list_reader_hashes(plugins: Iterable[Plugin]) -> list[str]:
    """The hashes of all plugins with readers, since any of them can match any file."""
    return [plugin.code_hash for plugin in plugins if plugin.readers]
