"""Extracting the code blocks of Markdown pages, and running their commands."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.helpers.fork_server import get_command_directory

ROOT = Path(__file__).parents[2]
RELEASED_DOCS = Path(__file__).with_name("data")
WORKFLOW_PATHS = "Snakefile config envs profiles report resources rules scripts"


def read_snippets(path, language):
    """Return the contents of the fenced code blocks in `language`, in page order."""
    text = path.read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)


def link_workflow(directory):
    """Make `directory` equivalent to the root of a clone, for commands that run there."""
    for name in WORKFLOW_PATHS.split():
        (directory / name).symlink_to(ROOT / name)


def run_shell(script, directory):
    """Run `script` in bash with the tests' Python environment, and return its output."""
    environment = os.environ | {
        "PATH": os.pathsep.join(
            map(str, [get_command_directory(), Path(sys.executable).parent, os.environ["PATH"]])
        ),
        "PYTHONPATH": str(ROOT / "src"),
    }
    process = subprocess.run(
        ["bash", "-e", "-c", script],
        cwd=directory,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert process.returncode == 0, process.stdout[-6000:]
    return process.stdout
