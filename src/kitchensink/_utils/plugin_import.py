"""Importing a file of the config's `plugins`. Every job does this, so it imports no registry."""

import sys
import traceback
from pathlib import Path
from types import ModuleType

from kitchensink._utils.plugin_files import watch_plugin
from kitchensink._utils.seeds import compute_digest
from kitchensink.errors import ConfigError


def resolve_plugin_path(path: str) -> Path:
    return Path(path).expanduser().resolve()


def import_plugin(path: str, key: str = "plugins") -> ModuleType:
    """Run the Python file at `path`, which the config's `key` names, as a module.

    It can import the modules in its directory.
    """
    file = resolve_plugin_path(path)
    try:
        source = file.read_bytes()
    except OSError as error:
        raise ConfigError(
            f"The plugin {path} cannot be read ({error.strerror}). Paths start from {Path.cwd()}; "
            f"correct it, or remove it from `{key}`."
        ) from error
    watch_plugin(file)
    module = ModuleType(f"kitchensink_plugin_{compute_digest(str(file))}")
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))
    try:
        # Not through importlib, whose bytecode cache misses an edit that keeps the size and mtime.
        exec(compile(source, file, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        line_numbers = [frame.lineno for frame in frames if frame.filename == str(file)]
        location = f"{path}, line {line_numbers[-1]}," if line_numbers else path
        raise ConfigError(
            f"The plugin {location} cannot be imported ({type(error).__name__}: {error}). "
            f"Correct the file, or remove it from `{key}`."
        ) from error
    return module
