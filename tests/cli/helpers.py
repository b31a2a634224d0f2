"""Running the `kitchensink` command."""

import subprocess
import sys


def run_cli(directory, *arguments, stdout=subprocess.PIPE):
    command = [sys.executable, "-c", "from kitchensink.cli.main import main; main()", *arguments]
    return subprocess.run(
        command, cwd=directory, stdout=stdout, stderr=subprocess.PIPE, text=True, timeout=300
    )
