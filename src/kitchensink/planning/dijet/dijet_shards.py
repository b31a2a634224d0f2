"""Splitting the dijet samples' files into shards."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

from kitchensink.errors import ConfigError
from kitchensink.events.normalisation import Normalisation
from kitchensink.planning.config.root import Config
from kitchensink.planning.inputs.column_catalog import FileColumns
from kitchensink.planning.inputs.probes import get_file_stamp
from kitchensink.planning.inputs.shards import Shard, iter_source_shards
from kitchensink.planning.inputs.sources import Source, SourceLocator

DIJET_STAGES = ("selected", "features")
_TABLE_SHARD_CELLS = 20_000_000


def _find_master_key(
    config: Config, name: str, file_count: int, locator: SourceLocator
) -> str | None:
    sample = config.samples[name]
    if not (path := sample.labels):
        return None
    if file_count != 1:
        raise ConfigError(
            f"samples.{name}.labels applies to one file, and the sample has {file_count}. Make a "
            "sample of each file."
        )
    if sample.public and path in locator.public.registry:
        path = locator.public.locate_download(path)
        if locator.filter_generated([path]):
            return path
    return locator.find_files(f"samples.{name}.labels", path)[0]


def iter_dijet_shards(
    config: Config,
    name: str,
    sources: Sequence[Source],
    file_columns: Sequence[FileColumns],
    locator: SourceLocator,
    normalisation: Normalisation,
) -> Iterator[tuple[str, Shard]]:
    """The shards of sample `name`, with their names. `file_columns` omits empty files."""
    labels_path = _find_master_key(config, name, len(sources), locator)
    labels_stamp = None
    if labels_path and not locator.filter_generated([labels_path]):
        labels_stamp = get_file_stamp(labels_path)
    by_path = {columns.path: columns for columns in file_columns}
    for source in sources:
        # An empty file has no jets to cluster, so it takes the single stage of a table.
        columns = by_path.get(source.path, FileColumns(name, source.path, True, []))
        shard_events = config.features.shard_events
        if columns.is_table:
            shard_events = max(shard_events, _TABLE_SHARD_CELLS // (len(columns.features) + 2))
        stages = DIJET_STAGES[:1] if columns.is_table else DIJET_STAGES
        file_param: dict[str, object] = {
            "layout": locator.get_layout("dijet"),
            "role": config.samples[name].role.removeprefix("extra_"),
            "labels_stamp": labels_stamp,
        }
        if columns.is_table:
            file_param |= {
                "settings": asdict(config.sample_settings),
                "renames": columns.renames,
                "normalization": normalisation,
            }
        yield from iter_source_shards(source, shard_events, stages, file_param, labels_path)
