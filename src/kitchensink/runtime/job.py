"""What every script does around its work: thread limits, plugins, the log and provenance."""

import atexit
import gc
import logging
import os
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from kitchensink._utils.plugin_files import exclude_input_file, pop_plugin_files
from kitchensink._utils.plugin_import import import_plugin
from kitchensink._utils.progress import JOB_LOG_HANDLER
from kitchensink.errors import KitchensinkError
from kitchensink.runtime.history import archive_job_results
from kitchensink.runtime.provenance import Job, ProvenanceStore
from kitchensink.runtime.storage_errors import explain_storage_errors
from kitchensink.runtime.unblinding import record_searched_events

_THREAD_LIMITS = ("NUMBA_NUM_THREADS", "ARROW_IO_THREADS", "NUMEXPR_MAX_THREADS")
_KERAS_ENTRY_MODULE = "keras.src.optimizers"  # TensorFlow imports it, and ignores a failure
logger = logging.getLogger("kitchensink")


def _reduce_process_overhead() -> None:
    """A run has hundreds of short jobs, and each would spend a second on start-up and exit."""
    atexit.register(gc.freeze)  # skips the final garbage collection
    if numba_compat := sys.modules.get("kitchensink._numba.compat"):  # only jobs that use kernels
        numba_compat.skip_extension_loading()


@contextmanager
def skip_keras_import() -> Iterator[None]:
    """Import TensorFlow inside the block without Keras, which is unused and takes over a second."""
    sys.modules[_KERAS_ENTRY_MODULE] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        del sys.modules[_KERAS_ENTRY_MODULE]


def _start_log(snakemake: Job) -> None:
    handler = logging.FileHandler(snakemake.log[0], mode="w", encoding="utf-8")
    handler.name = JOB_LOG_HANDLER
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    logger.info("Started rule %s on %d threads", snakemake.rule, snakemake.threads)
    for name in ("wildcards", "params"):
        for key, value in getattr(snakemake, name).items():
            logger.info("%s.%s: %.2000s", name, key, value)
    for name in ("input", "output"):
        for path in getattr(snakemake, name):
            logger.info("%s: %s", name, path)


@contextmanager
def run_job(script_globals: Mapping[str, Job], imports_plugins: bool = True) -> Iterator[Job]:
    """Yield Snakemake's description of the job. A failure goes to its log, and to the terminal."""
    snakemake, start_time = script_globals["snakemake"], time.perf_counter()
    os.environ.update(dict.fromkeys(_THREAD_LIMITS, str(snakemake.threads)))
    _reduce_process_overhead()
    _start_log(snakemake)
    store = ProvenanceStore.from_config(snakemake.config)
    try:
        with explain_storage_errors():
            store.invalidate_outputs(snakemake.output)
            record = store.build_job_record(snakemake)
            for path in snakemake.config["plugins"] if imports_plugins else []:
                import_plugin(path)
            pop_plugin_files()  # the plugins' code hashes cover what their import reads
            if shard := snakemake.params.get("shard"):
                exclude_input_file(shard["path"])
            yield snakemake
            record |= record_searched_events(store, snakemake, record)
            store.write_records(snakemake, record)
            archive_job_results(store, snakemake.output)
    except KitchensinkError as error:
        print(f"Error: {error}", file=sys.stderr, flush=True)
        logger.error("Error: %s", error)
        raise SystemExit(1) from None
    except Exception:
        logger.exception("Failed")
        raise
    logger.info("Finished in %.1f s", time.perf_counter() - start_time)
