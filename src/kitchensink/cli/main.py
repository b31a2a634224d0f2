"""The `kitchensink` command. Each subcommand imports its libraries only when it runs."""

import argparse
import os
import signal
import sys
from pathlib import Path

from kitchensink import __version__
from kitchensink.errors import KitchensinkError

HELP = """\
usage: kitchensink inspect FILE...  show the events, columns and masses of files
       kitchensink init FILE...     write the config of a blind search of them
       kitchensink [unblind] [TARGET...] [--configfile FILE] [OPTION...]

Model-agnostic anomaly searches. Without --configfile, runs the demo.
`unblind [--reason TEXT]` freezes a blind analysis's settings, and searches.

targets (default: all that the config has, and results/<name>/report.html):
  search, closure           the resonance search; the same on background alone
  blind, validation         what a blind analysis may see; its validation region
  review                    a committee's checks, each passed or failed
  limits, reach, hepdata    upper limits; discovery reach; a HEPData submission
  efficiencies, summary     new signals' efficiencies; a one-page summary
  weak                      the sensitivity of weak supervision
  dilepton, comparison      the semi-supervised detectors; the same on dijets
  features, jet_taggers     the feature cache; the pretrained taggers' weights
  download, simulate, slim  public files; simulated samples; small copies
  sigma_min, auc, ...       one figure; --list-target-rules names them all
options:
  --cores N                 use N cores (default: all)
  --config KEY=VALUE        override a key of the config
  --profile profiles/slurm  submit the jobs to SLURM
  -n, --verbose, --version  list the jobs only; print each; print the version
  --help-snakemake          list Snakemake's options, all of which work here"""


def find_workflow_root() -> Path:
    """Inside the package if it was installed from a wheel, and otherwise the checkout."""
    package = Path(__file__).parents[1]
    return package / "workflow" if (package / "workflow").is_dir() else package.parents[1]


def resolve_shipped_path(argument: str, root: Path) -> str:
    """Resolve the relative path of a shipped config or profile, also in `--option=path`."""
    option, separator, path = argument.partition("=")
    if not (separator and option.startswith("--")):
        option, separator, path = "", "", argument
    is_shipped = path.startswith(("config/", "profiles/")) and (root / path).exists()
    if is_shipped and not Path(path).exists():
        return f"{option}{separator}{root / path}"
    return argument


def _create_file_parser(command: str, description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"kitchensink {command}", description=description)
    parser.add_argument("paths", nargs="+", metavar="FILE", help="events in any supported format")
    parser.add_argument("--key", help="the table or tree to read, if a file holds several")
    return parser


def _run_inspect(arguments: list[str]) -> bool:
    """Report on each file, also after one that cannot be read."""
    description = "Show each file's format, events, column roles and mass range."
    options = _create_file_parser("inspect", description).parse_intermixed_args(arguments)
    from kitchensink.cli.inspection import inspect_file

    has_succeeded = True
    for path in options.paths:
        try:
            print(inspect_file(path, options.key), flush=True)
        except KitchensinkError as error:
            print(f"Error: {error}", file=sys.stderr, flush=True)
            has_succeeded = False
    return has_succeeded


def _run_init(arguments: list[str]) -> None:
    parser = _create_file_parser("init", "Write a config that searches the files for a resonance.")
    parser.add_argument(
        "-o", "--output", type=Path, help="the config to create (default: after the first FILE)"
    )
    options = parser.parse_intermixed_args(arguments)
    from kitchensink.cli.initial_config import write_initial_config

    print(write_initial_config(options.paths, options.key, options.output, find_workflow_root()))


def _run_command(arguments: list[str]) -> bool:
    if arguments[:1] == ["inspect"]:
        return _run_inspect(arguments[1:])
    if arguments[:1] == ["init"]:
        _run_init(arguments[1:])
    elif {"--help", "-h"} & set(arguments):
        print(HELP)
    elif {"--version", "-v"} & set(arguments):
        print(f"kitchensink {__version__}")
    else:
        from kitchensink.runtime.job_server import SINGLE_THREAD_ENVIRONMENT

        os.environ.update(SINGLE_THREAD_ENVIRONMENT)  # Snakemake resets them for a job with threads
        from kitchensink.cli.workflow import run_workflow

        root = find_workflow_root()
        if "--help-snakemake" in arguments:
            arguments = ["--help"]
        return run_workflow([resolve_shipped_path(argument, root) for argument in arguments], root)
    return True


def main() -> None:
    try:
        has_succeeded = _run_command(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has exited
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # for the flush at exit
        raise SystemExit(128 + signal.SIGPIPE) from None
    except KitchensinkError as error:
        raise SystemExit(f"Error: {error}") from None
    raise SystemExit(0 if has_succeeded else 1)
