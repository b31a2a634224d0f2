"""Hashes of the code that a file runs: the file, its local imports and the library versions.

Comments, docstrings, formatting and modification times are ignored, so only a change of code
invalidates a result.
"""

import ast
import contextlib
import functools
import hashlib
import json
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, TypedDict

import platformdirs

from kitchensink._utils.atomic import write_text
from kitchensink._utils.checksums import compute_sha256
from kitchensink._utils.seeds import compute_digest

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
_SOURCE_DIRECTORY = _PACKAGE_DIRECTORY.parent
_NODES_WITH_DOCSTRINGS = (ast.Module, ast.ClassDef, ast.FunctionDef)
_FILE_NAME = re.compile(r"[^\0\n]{1,200}\.\w{1,8}")  # a string that may name a data file
# The distributions behind an import name, where they differ from it. An empty list marks a library
# that cannot change a result.
_DISTRIBUTIONS: dict[str, list[str]] = {
    "awkward": ["awkward", "awkward-cpp"],
    "numba": ["numba", "llvmlite"],
    "pyod": ["pyod", "scikit-learn", "numba", "scipy"],
    "sklearn": ["scikit-learn", "scipy"],
    "tensorflow": ["tensorflow", "tensorflow-cpu"],
    "yaml": ["pyyaml"],
    "lazy_loader": [],
    "platformdirs": [],
    "threadpoolctl": [],
    "tqdm": [],
}


class _Module(NamedTuple):
    code_hash: str
    imports: list[tuple[Path, str]]  # (base directory, dotted name)
    lazy_exports: dict[str, str]  # the submodule of each name, from lazy_loader.attach


class _Syntax(TypedDict):
    """What a module's text alone determines."""

    code_hash: str
    imports: list[tuple[int, str]]  # (level of a relative import or 0, dotted name)
    lazy_exports: dict[str, str]
    has_registry: bool
    data_files: list[str]


def _iter_imports(node: ast.AST) -> Iterator[tuple[int, str]]:
    """Yield (level, dotted name); `from module import name` gives "module.name"."""
    if isinstance(node, ast.Import):
        yield from ((0, f"{alias.name}.*") for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        for alias in node.names:
            yield node.level, ".".join(filter(None, [node.module, alias.name]))


def _parse_syntax(source: bytes) -> _Syntax:
    tree = ast.parse(source)
    syntax = _Syntax(code_hash="", imports=[], lazy_exports={}, has_registry=False, data_files=[])
    for node in ast.walk(tree):
        syntax["imports"].extend(_iter_imports(node))
        if (
            isinstance(node, _NODES_WITH_DOCSTRINGS)
            and ast.get_docstring(node, clean=False) is not None
        ):
            del node.body[0]
        elif isinstance(node, ast.keyword) and node.arg == "submod_attrs":
            exports = ast.literal_eval(node.value)
            syntax["lazy_exports"] |= {name: key for key in exports for name in exports[key]}
        elif isinstance(node, ast.Call) and getattr(node.func, "id", None) == "Registry":
            syntax["has_registry"] = True
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            syntax["data_files"] += filter(_FILE_NAME.fullmatch, [node.value])
    syntax["code_hash"] = compute_digest(ast.dump(tree))
    return syntax


def _hash_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


@functools.cache
def _get_syntax_directory() -> Path:
    parser = compute_digest(_hash_bytes(Path(__file__).read_bytes()), sys.version)
    return Path(platformdirs.user_cache_dir("kitchensink"), f"syntax-{parser}")


def _load_syntax(source: bytes) -> _Syntax:
    """Parse `source`, or read the stored result. Parsing all modules takes over a second."""
    path = _get_syntax_directory() / f"{_hash_bytes(source)}.txt"
    with contextlib.suppress(OSError):
        checksum, _, content = path.read_bytes().partition(b"\n")
        if checksum == _hash_bytes(content).encode():
            return json.loads(content)
    text = json.dumps(syntax := _parse_syntax(source))
    with contextlib.suppress(OSError):  # another job is writing it, or the directory is read-only
        write_text(path, f"{_hash_bytes(text.encode())}\n{text}")
    return syntax


def hash_file(path: Path) -> str:
    """Hash the syntax tree of a Python file, and the bytes of any other file."""
    if path.suffix == ".py":
        with contextlib.suppress(SyntaxError):
            return _load_syntax(path.read_bytes())["code_hash"]
    return compute_sha256(path)


def _locate_import(file: Path, level: int, name: str) -> tuple[Path, str]:
    """Return the base directory and the dotted name of an import in `file`."""
    if level:
        return file.parents[level - 1], f".{name}"
    # A script can also import the modules in its own directory.
    is_absolute = name.startswith(f"{_PACKAGE_DIRECTORY.name}.") or _is_in_package(file)
    return _SOURCE_DIRECTORY if is_absolute else file.parent, name


@functools.cache
def _is_in_package(file: Path) -> bool:
    return file.parts[: len(_PACKAGE_DIRECTORY.parts)] == _PACKAGE_DIRECTORY.parts


def _is_in_workflow(file: Path) -> bool:
    return _is_in_package(file) or file.parent == _PACKAGE_DIRECTORY.parents[1] / "scripts"


@functools.cache
def _parse_module(file: Path) -> _Module:
    syntax = _load_syntax(file.read_bytes())
    imports = [_locate_import(file, *entry) for entry in syntax["imports"]]
    if syntax["has_registry"]:  # it imports every module of its package
        imports += [(file.parent, f".{path.stem}") for path in file.parent.glob("[!_]*.py")]
    # A library written in C opens a file without the audit hook of plugin_files.py seeing it.
    directories = [file.parent] if _is_in_workflow(file) else [file.parent, Path()]
    data_paths = [directory / name for name in syntax["data_files"] for directory in directories]
    data_hashes = sorted({hash_file(path) for path in data_paths if path.is_file()})
    code_hash = compute_digest(syntax["code_hash"], data_hashes)
    return _Module(code_hash, imports, syntax["lazy_exports"])


@functools.cache
def _find_module(directory: Path, name: str) -> tuple[Path, Path | None]:
    """Return `directory / name`, and the source file of the package or module `name` if any."""
    candidates = (directory / name / "__init__.py", directory / f"{name}.py")
    return directory / name, next((path for path in candidates if path.is_file()), None)


@functools.cache
def _resolve_import(directory: Path, name: str) -> list[Path]:
    """List the local files that importing `name` runs, including each package's __init__.py."""
    if not name:
        return []
    head, _, tail = name.partition(".")
    subdirectory, file = _find_module(directory, head)
    if file is None:  # a directory without an __init__.py
        return _resolve_import(subdirectory, tail)
    if file.name != "__init__.py":
        return [file]
    lazy_exports = _parse_module(file).lazy_exports
    exported = [module for key, module in lazy_exports.items() if tail in (key, "*", "")]
    submodules = [tail, *exported]
    return [file, *(path for name in submodules for path in _resolve_import(subdirectory, name))]


@functools.cache
def _list_direct_dependencies(file: Path) -> tuple[set[Path], set[str]]:
    files, libraries = set(), set()
    for directory, name in _parse_module(file).imports:
        library = name.partition(".")[0]
        is_local = library == _PACKAGE_DIRECTORY.name or directory != _SOURCE_DIRECTORY
        if is_local and (resolved_files := _resolve_import(directory, name)):
            files.update(resolved_files)
        elif library and library not in sys.stdlib_module_names:
            libraries.add(library)
    return files, libraries


@functools.cache
def _collect_dependencies(file: Path) -> tuple[set[Path], set[str]]:
    """Return the local files that `file` runs and the import names of third-party libraries."""
    files, libraries, pending = {file}, set(), [file]
    while pending:
        direct_files, direct_libraries = _list_direct_dependencies(pending.pop())
        pending.extend(direct_files - files)
        files |= direct_files
        libraries |= direct_libraries
    return files, libraries


@functools.cache
def hash_source(file: Path) -> str:
    """Hash `file` and the local modules that it imports, directly or transitively."""
    return compute_digest(
        sorted(_parse_module(path).code_hash for path in _collect_dependencies(file)[0])
    )


@functools.cache
def get_version(distribution: str) -> str | None:
    """Return the installed version of `distribution`, or None if it is not installed."""
    import importlib.metadata

    return next(
        (match.version for match in importlib.metadata.distributions(name=distribution)), None
    )


def hash_code_and_libraries(file: Path, extra_libraries: Iterable[str] = ()) -> str:
    """Combine `hash_source(file)` with the version of each library that those modules import.

    `extra_libraries` names the libraries that are imported dynamically.
    """
    libraries = {*_collect_dependencies(file)[1], *extra_libraries}
    names = {name for library in libraries for name in _DISTRIBUTIONS.get(library, [library])}
    return compute_digest(hash_source(file), {name: get_version(name) for name in names})
