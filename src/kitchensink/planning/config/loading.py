"""From Snakemake's merged config to the validated model."""

import json
from collections.abc import Iterable, Mapping

from pydantic import ValidationError

from kitchensink._schema.fields import Section
from kitchensink.errors import ConfigError
from kitchensink.planning.config.files import attach_source_text
from kitchensink.planning.config.grids import expand_grids
from kitchensink.planning.config.messages import format_error
from kitchensink.planning.config.root import Config, PluginConfig
from kitchensink.planning.plugins import load_plugin


def _validate_section[Model: Section](model: type[Model], values: Mapping[str, object]) -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise ConfigError(format_error(error)) from None


def load_config(
    raw_config: Mapping[str, object], files: Iterable[str] = (), arguments: Iterable[str] = ()
) -> Config:
    """Import the plugins, then validate a config merged from `files` and --config `arguments`."""
    values = attach_source_text(dict(raw_config), files, arguments)
    for path in _validate_section(PluginConfig, {"plugins": values.get("plugins", [])}).plugins:
        load_plugin(path)
    if "samples" in values:
        values["samples"] = expand_grids(values["samples"])
    config = _validate_section(Config, values)
    try:
        json.dumps(config.to_dict(), allow_nan=False)
    except (ValueError, TypeError) as error:
        raise ConfigError(
            f"The config holds a date, NaN or infinity ({error}). Quote or replace it."
        ) from error
    return config
