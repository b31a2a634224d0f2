"""The modules and data files that plugins read, on which their results depend.

An audit hook sees each file that Python opens. A file counts if a plugin's code opens it, directly
or through another library, and it lies under the working directory or a plugin's directory.
"""

import functools
import importlib.util
import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import FrameType

from kitchensink._utils.source_hash import hash_file

_PACKAGE_DIRECTORY = Path(__file__).resolve().parents[1]
_INSTALLED_DIRECTORIES = [
    _PACKAGE_DIRECTORY,
    *(Path(prefix, "lib").resolve() for prefix in (sys.prefix, sys.base_prefix)),
]
_plugin_directories: set[Path] = set()
_plugin_modules: set[str] = set()  # the file names of plugins and of the modules that they import
_excluded_paths: set[Path] = set()
_read_paths: set[Path] = set()


def _is_called_by_plugin(frame: FrameType | None) -> bool:
    """Return whether the innermost frame of a plugin or of kitchensink is a plugin's."""
    while frame and not str(frame.f_globals.get("__name__")).startswith("kitchensink."):
        if frame.f_code.co_filename in _plugin_modules:
            return True
        frame = frame.f_back
    return False


def _record_open(event: str, arguments: tuple[object, ...]) -> None:
    if event != "open":
        return
    name, _, flags = arguments
    if not isinstance(name, str | bytes | os.PathLike) or not isinstance(flags, int):
        return
    if flags & os.O_ACCMODE != os.O_RDONLY or not _is_called_by_plugin(sys._getframe(1)):
        return
    name = os.fsdecode(name)
    if Path(name).match("__pycache__/*.pyc") and Path(name).name.count(".") == 2:
        name = importlib.util.source_from_cache(name)
    path = Path(name).resolve()
    if any(map(path.is_relative_to, _INSTALLED_DIRECTORIES)) or "site-packages" in path.parts:
        return
    if any(map(path.is_relative_to, [*_plugin_directories, Path.cwd()])):
        _read_paths.add(path)
        if path.suffix == ".py":
            _plugin_modules.add(name)


@functools.cache
def _hash_version(path: Path, version: tuple[int, ...]) -> str:
    return hash_file(path)


def _get_hash(path: Path) -> str:
    """Hash each version of a file once, since thousands of records can name it."""
    status = path.stat()
    return _hash_version(path, (status.st_ino, status.st_size, status.st_ctime_ns))


def watch_plugin(file: Path) -> None:
    """Record from now on the files that the plugin at the resolved path `file` reads."""
    if not _plugin_modules:
        sys.addaudithook(_record_open)
    _plugin_directories.add(file.parent)
    _plugin_modules.add(str(file))


def exclude_input_file(path: str) -> None:
    """Omit an input file, which a plugin's reader opens and which has its own checksum."""
    _excluded_paths.add(Path(path).resolve())


def add_plugin_files(paths: Iterable[str]) -> None:
    """Count `paths` as read, for a cached value that was computed from them."""
    _read_paths.update(Path(path).resolve() for path in paths)


def hash_plugin_files() -> dict[str, str]:
    """Hash each file that was read. A path is relative if it is under the working directory."""
    paths, root = filter(Path.is_file, _read_paths - _excluded_paths), Path.cwd()
    return {
        str(path.relative_to(root) if path.is_relative_to(root) else path): _get_hash(path)
        for path in paths
    }


def pop_plugin_files() -> dict[str, str]:
    """Return `hash_plugin_files()`, and start a new list."""
    hashes = hash_plugin_files()
    _read_paths.clear()
    return hashes


def are_plugin_files_unchanged(hashes: Mapping[str, str]) -> bool:
    return all(
        Path(path).is_file() and _get_hash(Path(path)) == value for path, value in hashes.items()
    )
