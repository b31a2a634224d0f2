"""Registries of classes by name, which users extend with one class in one file."""

import importlib
import pkgutil
from collections.abc import Iterator, Mapping
from typing import ClassVar, Protocol

from kitchensink.errors import ConfigError


class Named(Protocol):
    name: ClassVar[str]


class Registry[Entry: Named](Mapping[str, type[Entry]]):
    """Classes by their `name`. The first lookup imports every module of `package`.

    Parameters
    ----------
    noun : str
        What error messages call an entry, such as "reader".
    package : str
        The package whose modules define the built-in entries.
    """

    def __init__(self, noun: str, package: str) -> None:
        self._noun, self._package = noun, package
        self._entries: dict[str, type[Entry]] = {}
        self._is_loaded = False

    def register[Subclass: type](self, entry: Subclass) -> Subclass:
        """Add a class, as its decorator. A name that another class has is refused."""
        name = getattr(entry, "name", None)
        if not isinstance(name, str) or not name.isidentifier():
            raise ConfigError(
                f"The {self._noun} {entry.__name__} needs a class attribute `name` of letters, "
                f"digits and underscores; got {name!r}."
            )
        if not entry.__module__.startswith(f"{self._package}."):
            self._load_entries()
        existing = self._entries.get(name, entry)
        if (existing.__module__, existing.__qualname__) != (entry.__module__, entry.__qualname__):
            raise ConfigError(
                f"{entry.__name__} and {existing.__name__} both register the {self._noun} "
                f"{name!r}. Change the `name` of {entry.__name__}."
            )
        self._entries[name] = entry
        return entry

    def _load_entries(self) -> dict[str, type[Entry]]:
        if not self._is_loaded:
            for module in pkgutil.iter_modules(importlib.import_module(self._package).__path__):
                importlib.import_module(f"{self._package}.{module.name}")
            self._is_loaded = True
        return self._entries

    def __getitem__(self, name: str) -> type[Entry]:
        return self._load_entries()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._load_entries())

    def __len__(self) -> int:
        return len(self._load_entries())
