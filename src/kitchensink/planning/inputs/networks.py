"""The config's `networks`: their checks at start-up, and the hashes that rerun their jobs."""

import functools
import json
from collections.abc import Sequence
from pathlib import Path

from kitchensink._utils.plugin_files import pop_plugin_files
from kitchensink._utils.plugin_import import resolve_plugin_path
from kitchensink._utils.seeds import compute_digest
from kitchensink._utils.source_hash import get_version, hash_code_and_libraries
from kitchensink.errors import ConfigError
from kitchensink.features.networks.names import MAX_SCORES, group_jet_columns, list_score_columns
from kitchensink.features.networks.network import Network, check_table_columns, load_networks
from kitchensink.features.networks.onnx_model import list_external_files
from kitchensink.features.networks.score_table import ScoreTable
from kitchensink.planning.config.root import Config
from kitchensink.planning.inputs.sources import Source
from kitchensink.runtime.checksums import get_checksum


def get_network_entries(config: Config) -> dict[str, object]:
    """Return the argument of `load_networks`."""
    return {name: section.to_dict() for name, section in (config.networks or {}).items()}


@functools.cache
def _load_entries(entries: str, directory: Path) -> tuple[list[Network], dict[str, str]]:
    """Also return the hashes of the files that functions read. `directory` is a cache key."""
    return load_networks(json.loads(entries)), pop_plugin_files()


def _load_config(config: Config) -> tuple[list[Network], dict[str, str]]:
    if not config.networks:
        return [], {}
    return _load_entries(json.dumps(get_network_entries(config)), Path.cwd())


def get_networks(config: Config) -> list[Network]:
    return _load_config(config)[0]


def hash_networks(config: Config) -> dict[str, str]:
    """Hash the files and the libraries of each network."""
    (networks, read_files), hashes = _load_config(config), {}
    for network in networks:
        path = resolve_plugin_path(network.settings.path)
        parts: list[object]
        if network.settings.function:
            parts = [hash_code_and_libraries(path), read_files]
        elif network.settings.onnx:
            parts = [*map(get_checksum, [path, *list_external_files(path)])]
            parts.append(get_version("onnxruntime"))
        else:
            parts = [get_checksum(path)]
        hashes[network.name] = compute_digest(parts)
    return hashes


def check_networks(config: Config, sources: Sequence[Source]) -> None:
    """Raise an error unless each network can give its columns to all files of `sources`."""
    networks = get_networks(config)
    scores = list_score_columns([column for network in networks for column in network.columns])
    if (count := len(group_jet_columns(scores))) > MAX_SCORES:
        raise ConfigError(
            f"`networks` has {count} scores, and the limit is {MAX_SCORES}. Move some to "
            "`embedding`."
        )
    layouts = {source.path: source.metadata.get("layout") for source in sources}
    for network in networks:
        if isinstance(network.backend, ScoreTable):
            network.backend.check_files([path for path, layout in layouts.items() if not layout])
    for path, layout in layouts.items():
        check_table_columns(networks, path, layout or {})
