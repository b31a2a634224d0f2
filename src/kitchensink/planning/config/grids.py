"""The expansion of a sample's `grid` into one signal sample for each mass."""

import operator
import re
from collections.abc import Iterator, Mapping
from typing import Any

from kitchensink._schema import coercion
from kitchensink._schema.fields import MAX_ENERGY
from kitchensink.errors import ConfigError

MAX_GRID_MASSES = 1000
_SOURCE_KEYS = ("files", "public", "key", "simulate")
_PLACEHOLDER = re.compile(r"\{ *mass *(?:([-+*/]) *(\d+\.?\d*|\.\d+) *)?\}")
_OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


def _substitute_mass(value: object, mass_text: str, config_key: str) -> object:
    """Replace the placeholders in all strings of `value`."""

    def format_match(match: re.Match[str]) -> str:
        if not match[1]:
            return mass_text
        if float(match[2]) == 0 and match[1] == "/":
            raise ConfigError(f"{config_key}: {match[0]} divides by zero. Correct the divisor.")
        return f"{_OPERATORS[match[1]](float(mass_text), float(match[2])):.10g}"

    if isinstance(value, dict):
        return {key: _substitute_mass(item, mass_text, config_key) for key, item in value.items()}
    if isinstance(value, list):
        return [_substitute_mass(item, mass_text, config_key) for item in value]
    if not isinstance(value, str):
        return value
    if re.search(r"\{[^{}]*mass[^{}]*\}", result := _PLACEHOLDER.sub(format_match, value), re.I):
        raise ConfigError(
            f"{config_key}: '{value}' has an invalid placeholder. Write {{mass}}, or one "
            "operation such as {mass - 100} or {mass * 0.97}."
        )
    return result


def _iter_masses(config_key: str, grid: object) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each mass as the user typed it, and the keys that are specific to it."""
    grid = coercion.coerce_list(grid)
    if not isinstance(grid, list | dict) or not 1 <= len(grid) <= MAX_GRID_MASSES:
        raise ConfigError(
            f"{config_key} must list 1 to {MAX_GRID_MASSES} masses, as in [3000, 3500]."
        )
    entries = grid.items() if isinstance(grid, dict) else ((mass, None) for mass in grid)
    seen_masses = set()
    for entry, overrides in entries:
        mass = coercion.coerce_scalar(entry)
        if isinstance(mass, bool) or not (isinstance(mass, int | float) and 0 < mass <= MAX_ENERGY):
            raise ConfigError(f"{config_key}: {entry!r} must be a mass in (0, {MAX_ENERGY}].")
        if mass in seen_masses:
            raise ConfigError(f"{config_key} lists {mass:g} twice. Remove one.")
        seen_masses.add(mass)
        if not isinstance(keys := coercion.coerce_mapping(overrides), dict) or "grid" in keys:
            raise ConfigError(
                f"{config_key}.{entry} must be empty, or a section of a sample's keys other than "
                "`grid`, such as {files: signal.root}."
            )
        yield str(coercion.coerce_text(entry)).strip(), keys


def _expand_grid(name: str, entry: Mapping[str, Any]) -> dict[str, object]:
    config_key = f"samples.{name}"
    if entry.get("role") != "signal" or "mass" in entry:
        raise ConfigError(f"{config_key} has a `grid`, so it needs `role: signal` and no `mass`.")
    shared = {"model": name} | {key: value for key, value in entry.items() if key != "grid"}
    samples: dict[str, object] = {}
    mass_by_source: dict[str, str] = {}
    for mass_text, overrides in _iter_masses(f"{config_key}.grid", entry["grid"]):
        sample = shared | {"mass": mass_text} | overrides
        if all(isinstance(keys.get("simulate"), dict) for keys in (shared, overrides)):
            sample["simulate"] = shared["simulate"] | overrides["simulate"]
        source = {
            key: _substitute_mass(sample[key], mass_text, f"{config_key}.{key}")
            for key in _SOURCE_KEYS
            if key in sample
        }
        if source and mass_by_source.setdefault(repr(source), mass_text) != mass_text:
            raise ConfigError(
                f"{config_key}: the masses {mass_by_source[repr(source)]} and {mass_text} have "
                "the same source. Use {mass} in `files` or `simulate`, as in "
                '`pythia: ["34:m0 = {mass}"]`.'
            )
        samples[f"{name}_{mass_text}"] = sample | source
    return samples


def expand_grids(samples: object) -> object:
    """Replace each entry of the unvalidated `samples` that has a `grid` by <name>_<mass>.

    >>> expand_grids({"x": {"role": "signal", "files": "{mass / 1000}TeV.root", "grid": [2500]}})
    {'x_2500': {'model': 'x', 'role': 'signal', 'files': '2.5TeV.root', 'mass': '2500'}}
    """
    if not isinstance(samples, dict):
        return samples
    expanded: dict[object, object] = {}
    for name, entry in samples.items():
        if not isinstance(entry, dict) or entry.get("grid") is None:
            expanded[name] = entry
            continue
        for member, sample in _expand_grid(str(name), entry).items():
            if member in samples or member in expanded:
                raise ConfigError(
                    f"samples.{name}.grid makes a sample {member}, and the config has another of "
                    "that name. Rename one."
                )
            expanded[member] = sample
    return expanded
