"""What the Snakefile does before any job starts."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from kitchensink.errors import ConfigError, KitchensinkError
from kitchensink.features.column_report import format_columns
from kitchensink.planning import snakemake_compat
from kitchensink.planning.dijet.dijet_shards import DIJET_STAGES
from kitchensink.planning.dilepton.dilepton_samples import DILEPTON_STAGES
from kitchensink.planning.inputs.shards import SampleShards
from kitchensink.planning.run import Run
from kitchensink.planning.search.search_blinding import REASON_KEY, UNBLIND_COMMANDS, UNBLIND_KEY
from kitchensink.planning.search.search_report import (
    format_blind_checks,
    format_review_checks,
    format_search_result,
)
from kitchensink.runtime.history import archive_results
from kitchensink.runtime.provenance import ProvenanceStore
from kitchensink.runtime.storage_errors import check_writable, explain_storage_errors
from kitchensink.runtime.unblinding import UnblindingLog

if TYPE_CHECKING:
    from snakemake.workflow import Workflow

_CHECK_FORMATTERS = {"blind_checks": format_blind_checks, "review": format_review_checks}


def _format_column_reports(run: Run) -> list[str]:
    """Lines that say which columns of the users' tables are features, and which are not."""
    lines = []
    for name, report in run.dijet.columns.build_table_reports(run.mass_ranges.by_sample).items():
        lines += format_columns(f"Sample {name}", report)
    if run.search and lines:
        lines += format_columns("The search", run.search.columns)
    if run.dilepton and run.dilepton.features.report:
        lines += format_columns("The semi-supervised study", run.dilepton.features.report)
    return lines


@contextmanager
def exit_on_error() -> Iterator[None]:
    """End the program with one message, where Snakemake would print a traceback."""
    try:
        with explain_storage_errors():
            yield
    except KitchensinkError as error:
        print(f"Error: {error}", file=sys.stderr, flush=True)
        raise SystemExit(1) from None


def _pop_argument(key: str, config: dict[str, object], arguments: list[str]) -> str | None:
    """Remove `--config key=...` from `config` and `arguments`, and return its text."""
    if key not in config:
        return None
    requests = [text for text in arguments if text.partition("=")[0] == key]
    if not requests:  # a copy of such a file would unblind the next analysis too
        raise ConfigError(f"`{key}` is no key of a config file. Run {UNBLIND_COMMANDS}.")
    del config[key]
    arguments[:] = [text for text in arguments if text not in requests]
    return requests[-1].partition("=")[2]


def _pop_unblind_request(config: dict[str, object], arguments: list[str]) -> tuple[bool, str]:
    """Return whether the --config `arguments` ask to unblind, and the reason that they give."""
    value = _pop_argument(UNBLIND_KEY, config, arguments)
    if value is not None and value.lower() not in ("true", "false"):
        raise ConfigError(f"--config {UNBLIND_KEY} must be true or false; got {value!r}.")
    is_unblinding = (value or "").lower() == "true"
    reason = (_pop_argument(REASON_KEY, config, arguments) or "").strip()
    if reason and not is_unblinding:
        raise ConfigError(f"A reason applies only to an unblinding. Run {UNBLIND_COMMANDS}.")
    return is_unblinding, reason


def start_run(config: dict[str, object], workflow: Workflow) -> Run:
    """Plan the run. An error in the config or the files ends the program with one message.

    `config` is replaced in place by its validated form, so that scripts see what the rules use.
    """
    with exit_on_error():
        arguments = snakemake_compat.get_config_arguments(workflow)
        request = _pop_unblind_request(config, arguments)
        run = Run(config, workflow.basedir, workflow.configfiles, arguments, *request)
    config.clear()
    config.update(run.config.to_dict())
    snakemake_compat.install_persistence(ProvenanceStore.from_name(run.config.name))
    snakemake_compat.escape_report_json()
    if workflow.is_main_process:
        for line in _format_column_reports(run):
            print(line, file=sys.stderr)
    return run


def _move_unused_shards(shards: SampleShards, stages: tuple[str, ...]) -> None:
    """Leave only current shards in a sample's directory, so that it reads as one table."""
    cache = Path(shards.paths.directory, "cache")
    for stage in stages:
        for sample in shards.by_sample:
            current_names = shards.list_stage_shards(stage, sample)
            for path in (cache / stage / sample).glob("[!.]*.parquet"):
                if path.stem not in current_names:
                    unused_directory = cache / "unused" / stage / sample
                    unused_directory.mkdir(parents=True, exist_ok=True)
                    path.replace(unused_directory / path.name)


@exit_on_error()
def prepare_results(run: Run, workflow: Workflow) -> None:
    """Call once Snakemake holds its lock and is about to start jobs."""
    snakemake_compat.drop_default_rate_limit(workflow)
    store = ProvenanceStore.from_name(run.config.name)
    check_writable(store.directory)
    archive_results(store)
    UnblindingLog(store).replace_request(run.gates.request if run.gates else None)
    _move_unused_shards(run.dijet.shards, DIJET_STAGES)
    if run.dilepton:
        _move_unused_shards(run.dilepton.shards, DILEPTON_STAGES)


def print_results(run: Run, start_time: float) -> None:
    """Print each search result that was written since `start_time`."""
    for stage in run.searched.stages if run.searched else []:
        path = Path(run.paths.get_table(f"{stage}_result"))
        if path.exists() and path.stat().st_mtime >= start_time:
            print(*format_search_result(stage, path), sep="\n", file=sys.stderr)
    for name, format_checks in _CHECK_FORMATTERS.items():
        path = Path(run.paths.get_table(name))
        if path.exists() and path.stat().st_mtime >= start_time:
            print(*format_checks(path), sep="\n", file=sys.stderr)
    if run.searched and run.searched.is_blind:
        print(f"The analysis is blind. For its result, run {UNBLIND_COMMANDS}.", file=sys.stderr)
