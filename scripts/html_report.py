"""Run Snakemake again in this process, where it only reads, to write the HTML report."""

import contextlib
import io

from snakemake import cli as snakemake_cli

from kitchensink._utils.atomic import write_atomically
from kitchensink.errors import KitchensinkError
from kitchensink.runtime.job import logger, run_job

with (
    run_job(globals(), imports_plugins=False) as snakemake,  # the Snakefile imports them
    write_atomically(snakemake.output[0]) as temporary_path,
):
    arguments = ["results", "--nolock", "--report", str(temporary_path)]
    arguments += ["--snakefile", snakemake.params.workflow.snakefile]
    arguments += ["--configfile", snakemake.input.config]
    try:
        with contextlib.redirect_stderr(output := io.StringIO()):
            snakemake_cli.main(arguments)
    except SystemExit as result:
        logger.info("%s", output.getvalue())
        if result.code:
            message = f"snakemake --report failed:\n{output.getvalue()[-2000:]}"
            raise KitchensinkError(message) from None
