"""Changes to Snakemake's behaviour that need its private interfaces. No other module uses those."""

import fcntl
import functools
import os
import socket
import subprocess
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import snakemake.api  # imports snakemake.workflow, which cannot be imported first
from snakemake.persistence import NO_PARAMS_CHANGE, ParamsChange, PersistenceBase
from snakemake.persistence.db import DbPersistence
from snakemake.persistence.file import FilePersistence
from snakemake.report.html_reporter import data as report_data
from snakemake.script import PythonScript

from kitchensink.runtime.job_server import JobServer
from kitchensink.runtime.provenance import Job, ProvenanceStore, compute_job_key
from kitchensink.runtime.shared_outputs import is_shared_output_stale

if TYPE_CHECKING:
    from snakemake.workflow import Workflow

_OWNER_DIRECTORY = "kitchensink/lock_owners"  # under .snakemake/


class _ProvenancePersistence(PersistenceBase):
    """Decides from the provenance records, not from .snakemake/, whether a job's params changed."""

    store: ProvenanceStore

    @functools.cached_property
    def _job_keys(self) -> dict[Job, str]:
        return {}

    def _is_tracked(self, job: Job) -> bool:
        return any(map(self.store.is_tracked, job.output))

    def _is_shared(self, job: Job) -> bool:
        return not self._is_tracked(job) and bool(job.params.get("code"))

    def _get_job_key(self, job: Job) -> str:
        if job not in self._job_keys:
            input_keys: dict[str, str | None] = dict.fromkeys(map(str, job.input))
            for producer, paths in self.dag.dependencies[job].items():
                if self._is_tracked(producer):
                    input_keys |= dict.fromkeys(map(str, paths), self._get_job_key(producer))
            input_keys = {
                path: key for path, key in input_keys.items() if not self.store.is_gate(path)
            }
            self._job_keys[job] = compute_job_key(job.rule.name, job, input_keys)
        return self._job_keys[job]

    def has_metadata(self, job: Job) -> bool:
        return self._is_tracked(job) or self._is_shared(job) or super().has_metadata(job)

    def has_outdated_metadata(self, job: Job) -> bool:
        has_record = self._is_tracked(job) or self._is_shared(job)
        return not has_record and super().has_outdated_metadata(job)

    def input_changed(self, job: Job, file: str | None = None) -> Iterable[str] | bool:
        if not self._is_tracked(job):
            return super().input_changed(job, file)
        return False if file else []  # the key covers all inputs but the gates

    def params_changed(self, job: Job, file: str | None = None) -> bool | ParamsChange:
        if self._is_shared(job):
            paths = map(str, [file] if file else job.output)
            stale = {path for path in paths if is_shared_output_stale(path, job.params.code)}
            change = ParamsChange({"previous code or content"}, {job.params.code}, stale)
            return change if stale else NO_PARAMS_CHANGE
        if not self._is_tracked(job):
            return super().params_changed(job, file)
        # A deleted cache file is not stale. The keys of the results made from it cover its params.
        existing = [path for path in ([file] if file else job.output) if Path(path).exists()]
        stored = {self.store.read_valid_key(str(path)) or "none" for path in existing}
        if not (outdated := stored - {key := self._get_job_key(job)}):
            return NO_PARAMS_CHANGE
        previous_keys = {f"provenance key {stored_key}" for stored_key in outdated}
        return ParamsChange(previous_keys, {f"provenance key {key}"}, set(existing))


class _RecoveringFilePersistence(_ProvenancePersistence, FilePersistence):
    """Removes its own lock files and those of a killed kitchensink run, and never any others.

    A run's lock files have a number that names its owner file, on which the run holds an flock.
    That file names the run's host, since an flock on a shared disk may be invisible to other hosts.
    """

    _owner_path: Path | None = None

    def _remove_owner(self, owner_path: Path) -> None:
        for lock_path in Path(self._lockdir).glob(f"{owner_path.name}.*.lock"):
            lock_path.unlink(missing_ok=True)
        owner_path.unlink(missing_ok=True)

    @property
    def locked(self) -> bool:
        for owner_path in (self.path / _OWNER_DIRECTORY).glob("[0-9]*"):
            # OSError: the owner is alive, or this file system has no flock and needs --unlock.
            with suppress(OSError), owner_path.open("r+b") as file:
                if file.read() == socket.gethostname().encode():
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    self._remove_owner(owner_path)
        return super().locked

    @contextmanager
    def lock(self) -> Iterator[None]:
        (directory := self.path / _OWNER_DIRECTORY).mkdir(parents=True, exist_ok=True)
        self._owner_path = directory / str(uuid.uuid4().int)
        unpublished = self._owner_path.with_name(f".{self._owner_path.name}")
        with unpublished.open("wb", buffering=0) as file:
            file.write(socket.gethostname().encode())
            with suppress(OSError):
                fcntl.flock(file, fcntl.LOCK_EX)
            unpublished.rename(self._owner_path)
            try:
                with super().lock():
                    yield
            finally:
                self.unlock()

    def _write_locks(self, lock_type: str, keys: Iterable[str]) -> None:
        assert self._owner_path is not None
        Path(self._lockdir).mkdir(exist_ok=True)
        lock_path = Path(self._lockdir, f"{self._owner_path.name}.{lock_type}.lock")
        lock_path.write_text("".join(f"{key}\n" for key in keys))

    def unlock(self) -> None:
        if self._owner_path:  # the base method deletes the locks of all running workflows
            self._remove_owner(self._owner_path)

    def cleanup_locks(self) -> None:
        self._delete_locks()


class _ProvenanceDbPersistence(_ProvenancePersistence, DbPersistence):
    pass


def install_persistence(store: ProvenanceStore) -> None:
    """Call from the Snakefile, before Snakemake builds its job graph."""
    _ProvenancePersistence.store = store
    vars(snakemake.workflow).update(
        FilePersistence=_RecoveringFilePersistence, DbPersistence=_ProvenanceDbPersistence
    )


def _escape_script_json(text: str) -> str:
    return text.replace("<", r"\u003c")


def escape_report_json() -> None:
    """Snakemake writes JSON into <script> elements, which a `</script>` in a label would end."""

    def add_escaping(render: Callable[..., str]) -> Callable[..., str]:
        return lambda *arguments: _escape_script_json(render(*arguments))

    for name in ("render_results", "render_categories", "render_rules"):
        setattr(report_data, name, add_escaping(getattr(report_data, name)))


def drop_default_rate_limit(workflow: Workflow) -> None:
    """Under a limit, each finished job leaves a timer that wakes the scheduler every second.

    After 350 jobs, that takes a fifth of a core. The default of 100 jobs a second protects nothing,
    and the command line cannot switch it off.
    """
    limit = workflow.scheduling_settings.max_jobs_per_timespan
    if limit and (limit.max_jobs, limit.timespan) == (100, 1):
        workflow.scheduler.job_rate_limiter = None


def use_job_server(server: JobServer) -> None:
    """Send `server` each Python script that runs on one thread in this software environment."""
    execute_in_shell = PythonScript.execute_script

    def execute_script(script: PythonScript, path: str, edit: bool = False) -> None:
        options = ("conda_env", "container_img", "env_modules", "shadow_dir", "bench_record")
        if script.threads != 1 or any(getattr(script, name) for name in options):
            return execute_in_shell(script, path, edit)
        environment = dict(os.environ)
        if directory := script.resources.get("tmpdir"):
            environment |= dict.fromkeys(["TMPDIR", "TMP", "TEMPDIR", "TEMP"], directory)
        if exit_code := server.run_script(path, environment):
            raise subprocess.CalledProcessError(exit_code, f"python {path}")
        return None

    PythonScript.execute_script = execute_script  # type: ignore[method-assign, assignment]


def get_config_arguments(workflow: Workflow) -> list[str]:
    """The KEY=VALUE arguments of --config, as they were typed."""
    return list(workflow.config_settings.config_args or [])
