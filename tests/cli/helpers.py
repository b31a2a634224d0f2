"""Running the `kitchensink` command."""

import subprocess

from tests.helpers.fork_server import get_command_directory


def run_cli(directory, *arguments, stdout=subprocess.PIPE, timeout=300):
    command = [get_command_directory() / "kitchensink", *arguments]
    return subprocess.run(
        command, cwd=directory, stdout=stdout, stderr=subprocess.PIPE, text=True, timeout=timeout
    )
