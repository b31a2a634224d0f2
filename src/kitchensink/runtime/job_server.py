"""A process that imports each script's modules once, and forks a process for each job.

A run has hundreds of short jobs, and a new interpreter spends one to three seconds on imports.
The server runs no job's code itself, so a job still starts without state, and fails alone.
"""

import ast
import atexit
import contextlib
import gc
import json
import os
import runpy
import signal
import socket
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

# Set these before NumPy is imported: a fork copies only the calling thread.
SINGLE_THREAD_ENVIRONMENT = {
    **{f"{name}_NUM_THREADS": "1" for name in ("OMP", "GOTO", "OPENBLAS", "MKL", "NUMEXPR")},
    "VECLIB_MAXIMUM_THREADS": "1",
    "JE_ARROW_MALLOC_CONF": "background_thread:false",
}


def run_and_exit(function: Callable[[], object]) -> NoReturn:
    """Run `function` and exit as Python does, but without freeing the modules, which is slow."""
    exit_code = 1
    try:
        function()
        exit_code = 0
    except SystemExit as error:
        if isinstance(error.code, int | None):
            exit_code = error.code or 0
        else:
            print(error.code, file=sys.stderr)
    except BaseException:
        traceback.print_exc()
    try:
        threading._shutdown()  # type: ignore[attr-defined]
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        os._exit(exit_code)


def _import_modules(script_path: Path) -> None:
    """Run the script's top-level imports. The job repeats one that fails, and reports its error."""
    with contextlib.suppress(Exception):
        statements = ast.parse(script_path.read_bytes()).body
        imports = [node for node in statements if isinstance(node, ast.Import | ast.ImportFrom)]
        exec(compile(ast.Module(list(imports), []), script_path, "exec"), {})
    gc.freeze()  # a job's garbage collection would copy the modules' memory pages


@dataclass(frozen=True)
class _Request:
    script: str
    directory: str
    environment: dict[str, str]

    def run_script(self) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        os.chdir(self.directory)
        os.environ.clear()
        os.environ.update(self.environment)
        if numpy_random := sys.modules.get("numpy.random"):
            numpy_random.seed()  # all jobs would share the state of the global generator
        sys.argv = [self.script]
        gc.enable()
        runpy.run_path(self.script, run_name="__main__")

    def supervise_job(self, connection: socket.socket) -> None:
        """Fork the job, and send its exit code, which is negative after a signal."""
        if not (pid := os.fork()):
            connection.close()
            run_and_exit(self.run_script)
        exit_code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        with contextlib.suppress(BrokenPipeError):  # the workflow was killed
            connection.sendall(str(exit_code).encode())


def _reap_children(options: int) -> None:
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, options)[0]:
            pass


def _serve_requests(listener: socket.socket) -> None:
    """Receive a connection for each job, until the client closes `listener`."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    atexit._clear()  # those of the client
    gc.disable()
    while descriptors := socket.recv_fds(listener, 1, 1)[1]:
        with socket.socket(fileno=descriptors[0]) as connection:
            with connection.makefile("rb") as stream:
                request = _Request(**json.load(stream))
            _import_modules(Path(request.script))
            if not os.fork():
                listener.close()
                try:
                    request.supervise_job(connection)
                finally:
                    os._exit(0)
        _reap_children(os.WNOHANG)
    _reap_children(0)  # so that the run's CPU time includes its jobs'


@dataclass(frozen=True)
class JobServer:
    _socket: socket.socket

    def run_script(self, path: str, environment: dict[str, str]) -> int:
        """Run the Python script at `path` in the working directory, and return its exit code.

        Thread-safe. The script has the standard streams that the server started with.
        """
        request = _Request(str(Path(path).absolute()), str(Path.cwd()), environment)
        connection, server_end = socket.socketpair()
        with connection:
            with server_end:
                socket.send_fds(self._socket, [b"\0"], [server_end.fileno()])
            connection.sendall(json.dumps(vars(request)).encode())
            connection.shutdown(socket.SHUT_WR)
            return int(connection.recv(16) or -signal.SIGKILL)


@contextlib.contextmanager
def start_job_server() -> Iterator[JobServer]:
    """Fork the server from this process, which must not have started any thread."""
    client_end, listener = socket.socketpair()
    sys.stdout.flush()
    sys.stderr.flush()
    if not (pid := os.fork()):
        client_end.close()
        run_and_exit(lambda: _serve_requests(listener))
    listener.close()
    try:
        yield JobServer(client_end)
    finally:
        client_end.close()
        os.waitpid(pid, 0)
