"""Running the workflow through Snakemake, from any directory."""

import contextlib
import gc
import importlib
import io
import sys
import textwrap
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Sequence
from pathlib import Path

from snakemake import cli as snakemake_cli
from snakemake.common.configfile import load_configfile
from snakemake.exceptions import CliException, WorkflowError
from snakemake.utils import available_cpu_count
from snakemake_interface_logger_plugins.registry import LoggerPluginRegistry

from kitchensink.cli import console
from kitchensink.errors import ConfigError
from kitchensink.planning import snakemake_compat
from kitchensink.planning.config.files import check_config_file
from kitchensink.planning.config.loading import load_config
from kitchensink.planning.search.search_blinding import REASON_KEY, UNBLIND_KEY
from kitchensink.runtime.job_server import start_job_server
from kitchensink.runtime.provenance import ProvenanceStore
from kitchensink.runtime.storage_errors import check_writable

_LOGGER_NAME = "kitchensink"
_OPTIONS_WITH_FULL_OUTPUT = ("dryrun", "verbose", "printshellcmds", "debug_dag", "logger")
_RESULT_DIRECTORIES = ("tables", "figures", "slim")
_DOCUMENTS = {
    "report.html": "all tables and figures",
    "review.html": "the review's checks and figures",
    "limits/hepdata.zip": "the HEPData submission",
}
_MAX_LISTED_FILES = 12


def _parse_arguments(arguments: Sequence[str]) -> tuple[ArgumentParser, Namespace]:
    """Parse Snakemake's arguments, without its note on profiles and its 100 lines of usage."""
    messages = io.StringIO()
    try:
        with contextlib.redirect_stderr(messages):
            return snakemake_cli.parse_args(list(arguments))
    except SystemExit as error:
        _, separator, cause = messages.getvalue().rpartition(": error: ")
        if separator:
            cause = f"Error: {cause.strip()}. See `kitchensink --help`.\n"
        sys.stderr.write(cause)
        raise SystemExit(error.code) from None


def _split_reason(arguments: Sequence[str]) -> tuple[str | None, list[str]]:
    """Return the value of `--reason`, which Snakemake does not have, and the other arguments."""
    parser = ArgumentParser("kitchensink unblind", add_help=False, allow_abbrev=False)
    parser.add_argument("--reason")
    options, other_arguments = parser.parse_known_args(arguments)
    return options.reason, other_arguments


def _recover_targets(options: Namespace) -> None:
    """Move a target from after `--configfile FILE`, where argparse takes it as a second file."""
    for path in map(Path, (options.configfile or [])[1:]):
        if not path.suffix and not path.exists():
            options.configfile = [other for other in options.configfile if Path(other) != path]
            options.targets = {*options.targets, str(path)}


def _find_result_directory(options: Namespace, root: Path) -> Path:
    """Find results/<name>. Only `name` is validated here; the workflow validates the other keys."""
    paths = [str(path) for path in options.configfile or [root / "config/config.yaml"]]
    configs = [*map(load_configfile, paths), snakemake_cli.parse_config(options.config)]
    raw_config = {
        key: value for config in configs for key, value in config.items() if key == "name"
    }
    name = load_config(raw_config, paths, options.config or []).name
    return Path(ProvenanceStore.from_name(name).directory)


def format_results(directory: Path, output_paths: Iterable[str], base_directory: Path) -> str:
    """List the tables, figures and report among `output_paths`, which start with `directory`.

    `base_directory` is the run's working directory, relative to the user's.
    """
    paths = sorted(map(Path, output_paths))
    if not paths:
        return f"Nothing to be done. The results in {base_directory / directory}/ are up to date."
    lines = [f"Results are in {base_directory / directory}/"]
    lines += [
        f"  {name:12} {text}" for name, text in _DOCUMENTS.items() if directory / name in paths
    ]
    for name in _RESULT_DIRECTORIES:
        files = [
            str(path.relative_to(directory / name))
            for path in paths
            if path.is_relative_to(directory / name)
            and not (path.suffix == ".png" and path.with_suffix(".pdf") in paths)
        ]
        text = ", ".join(files[:_MAX_LISTED_FILES])
        if len(files) > _MAX_LISTED_FILES:
            text += f" and {len(files) - _MAX_LISTED_FILES} more"
        lines += textwrap.wrap(
            text, 100, initial_indent=f"  {name + '/':13}", subsequent_indent=" " * 15
        )
    return "\n".join(lines)


def _run_snakemake(arguments: Sequence[str], root: Path) -> bool:
    LoggerPluginRegistry().register_plugin(_LOGGER_NAME, console)
    reason, arguments = _split_reason(arguments)
    parser, options = _parse_arguments(["--snakefile", str(root / "Snakefile"), *arguments])
    _recover_targets(options)
    if UNBLIND_KEY in options.targets:  # the Snakefile cannot see the targets
        options.targets = set(options.targets) - {UNBLIND_KEY}
        options.config = [*(options.config or []), f"{UNBLIND_KEY}=true"]
    if reason is not None:
        options.config = [*(options.config or []), f"{REASON_KEY}={reason}"]
    check_writable(Path(options.directory or ".", ".snakemake"))
    for path in options.configfile or []:  # before Snakemake expands the file's aliases
        check_config_file(Path(path))
    if options.cores is None and options.jobs is None and options.executor in (None, "local"):
        options.cores = available_cpu_count()
    if options.quiet is not None or any(vars(options)[name] for name in _OPTIONS_WITH_FULL_OUTPUT):
        return snakemake_cli.args_to_api(options, parser)
    options.logger = [_LOGGER_NAME]
    record = console.LogHandler.run_record = console.RunRecord()
    directory = _find_result_directory(options, root)
    has_succeeded = snakemake_cli.args_to_api(options, parser)
    if has_succeeded and record.has_started:
        print(format_results(directory, record.output_paths, Path(options.directory or ".")))
    return has_succeeded


def _import_workflow_modules() -> None:
    """Import before the job server forks, so that neither it nor the report's job repeats that."""
    gc.disable()  # imports leave no garbage, and collections take a fifth of their time
    snakemake_cli.get_argument_parser()  # imports Snakemake's plugins
    for name in ("startup", "summary_page", "targets"):
        importlib.import_module(f"kitchensink.planning.{name}")
    gc.freeze()
    gc.enable()


def run_workflow(arguments: Sequence[str], root: Path) -> bool:
    """Run Snakemake with `arguments` on the workflow in `root`, and return whether it succeeded."""
    _import_workflow_modules()
    try:
        with start_job_server() as server:
            if sys.platform == "linux":  # macOS's system libraries do not survive a fork
                snakemake_compat.use_job_server(server)
            return _run_snakemake(arguments, root)
    except (WorkflowError, CliException, ValueError) as error:  # of the options and the profiles
        raise ConfigError(str(error)) from None
