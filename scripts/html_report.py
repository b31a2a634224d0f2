"""Run a second Snakemake, which only reads, to write the HTML report."""

import subprocess
import sys

from kitchensink._utils.atomic import write_atomically
from kitchensink.errors import KitchensinkError
from kitchensink.runtime.job import logger, run_job

with run_job(globals()) as snakemake, write_atomically(snakemake.output[0]) as temporary_path:
    command = [
        sys.executable,
        "-m",
        "snakemake",
        "results",
        "--nolock",
        "--report",
        str(temporary_path),
    ]
    command += ["--snakefile", snakemake.params.workflow.snakefile]
    command += ["--configfile", snakemake.input.config]
    process = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    logger.info("%s", process.stdout)
    if process.returncode:
        raise KitchensinkError(f"snakemake --report failed:\n{process.stdout[-2000:]}")
