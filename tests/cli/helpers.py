"""Running the `kitchensink` command."""

import subprocess

from tests.helpers.fork_server import get_forking_python


def run_cli(directory, *arguments, stdout=subprocess.PIPE):
    code = "from kitchensink.cli.main import main; main()"
    command = [get_forking_python(), "-c", code, *arguments]
    return subprocess.run(
        command, cwd=directory, stdout=stdout, stderr=subprocess.PIPE, text=True, timeout=300
    )
