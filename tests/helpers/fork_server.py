"""A substitute for `python` that forks a process which has already imported the large libraries.

The tests start hundreds of Snakemake processes and jobs, and each would spend one to three seconds
on the same imports. Forked processes have the server's hash seed and are outside the client's
process group, so tests of either need `sys.executable`.
"""

import atexit
import contextlib
import functools
import gc
import importlib
import marshal
import os
import runpy
import select
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import traceback
from pathlib import Path

ROOT = Path(__file__).parents[2]
PRELOADED_MODULES = """
    awkward h5py jsonschema matplotlib.backends.backend_agg matplotlib.backends.backend_pdf
    matplotlib.figure mplhep nbformat numba pandas pyarrow.dataset pyarrow.parquet scipy.interpolate
    scipy.optimize scipy.stats smart_open snakemake.cli snakemake.report.html_reporter uproot
""".split()  # noqa: SIM905
SINGLE_THREAD_ENVIRONMENT = {  # a fork copies only the calling thread
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "JE_ARROW_MALLOC_CONF": "background_thread:false",
}
COMMAND_ARGUMENTS = {
    "kitchensink": ["-c", "from kitchensink.cli.main import main; main()"],
    "snakemake": ["-m", "snakemake"],
}
CLIENT_SOURCE = """#!{python} -IS
import marshal, os, socket, sys

with socket.socket(socket.AF_UNIX) as connection:
    connection.connect({socket_path!r})
    socket.send_fds(connection, [b"0"], [0, 1, 2])
    connection.sendall(marshal.dumps((sys.argv, os.getcwd(), dict(os.environ))))
    connection.shutdown(socket.SHUT_WR)
    sys.exit(int(connection.recv(16)))
"""


@functools.cache
def get_forking_python(*, preloads_package):
    """Start this process's server, and return the path of its client.

    The client takes `-m MODULE`, `-c CODE` or a script's path, and then the program's arguments.
    With `preloads_package`, this checkout's kitchensink is imported too, whatever the PYTHONPATH.
    """
    directory = Path(tempfile.mkdtemp())
    socket_path, client_path = str(directory / "socket"), directory / "forking-python"
    client_path.write_text(CLIENT_SOURCE.format(python=sys.executable, socket_path=socket_path))
    client_path.chmod(0o700)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(socket_path)
        listener.listen()
        server = subprocess.Popen(
            [sys.executable, "-I", __file__, str(listener.fileno()), str(preloads_package)],
            stdin=subprocess.PIPE,
            pass_fds=[listener.fileno()],
            env=os.environ | SINGLE_THREAD_ENVIRONMENT,
            start_new_session=True,
        )
    atexit.register(shutil.rmtree, directory)
    atexit.register(server.communicate)  # closes its standard input
    return str(client_path)


@functools.cache
def get_command_directory():
    """Return a directory for the PATH, whose `kitchensink` and `snakemake` use the server."""
    client_path = Path(get_forking_python(preloads_package=True))
    for name, arguments in COMMAND_ARGUMENTS.items():
        command = shlex.join([str(client_path), *arguments])
        client_path.with_name(name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        client_path.with_name(name).chmod(0o700)
    return client_path.parent


def accept_request(listener):
    """Return a connection, in a new child process for each client. The server never returns."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while sys.stdin not in select.select([sys.stdin, listener], [], [])[0]:
        connection, _ = listener.accept()
        if os.fork() == 0:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            listener.close()
            return connection
        connection.close()
    os.killpg(0, signal.SIGKILL)  # the server's own session, with any program that still runs


def fork_program(connection):
    """Return the request in a child that has the client's streams, and send it the exit code."""
    _, descriptors, _, _ = socket.recv_fds(connection, 1, 3)
    with connection.makefile("rb") as stream:
        request = marshal.loads(stream.read())
    if pid := os.fork():
        exit_code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        with contextlib.suppress(BrokenPipeError):
            connection.sendall(str(exit_code).encode())
        os._exit(0)
    connection.close()
    for standard_descriptor, descriptor in enumerate(descriptors):
        os.dup2(descriptor, standard_descriptor)
        os.close(descriptor)
    return request


def run_program(arguments, directory, environment):
    os.chdir(directory)
    os.environ.clear()
    os.environ.update(environment)
    sys.modules["numpy"].random.seed()
    sys.modules["snakemake.workflow"].Workflow._rundir = directory  # set at import
    sys.executable, *sys.argv = arguments  # Snakemake starts its jobs with sys.executable
    sys.path[:0] = filter(None, environment.get("PYTHONPATH", "").split(os.pathsep))
    if sys.argv[0] == "-m":
        del sys.argv[0]
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    elif sys.argv[0] == "-c":
        sys.path.insert(0, "")
        exec(sys.argv.pop(1), {"__name__": "__main__"})
    else:
        runpy.run_path(sys.argv[0], run_name="__main__")


def run_and_exit(request):
    """Exit as Python does, but without freeing the preloaded modules, which takes up to 0.7 s."""
    exit_code = 1
    try:
        run_program(*request)
        exit_code = 0
    except SystemExit as error:
        if isinstance(error.code, int | None):
            exit_code = error.code or 0
        else:
            print(error.code, file=sys.stderr)
    except BaseException:
        traceback.print_exc()
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(exit_code)


def preload_libraries():
    for name in PRELOADED_MODULES:
        importlib.import_module(name)
    sys.modules["snakemake.cli"].get_argument_parser()  # discovers the plugins


def preload_package():
    """Import all modules but those that need TensorFlow, and hash their code."""
    sys.path.insert(0, str(ROOT / "src"))
    for path in sorted(ROOT.glob("src/kitchensink/**/[!_]*.py")):
        if path.parent.name != "deep":
            importlib.import_module(".".join(path.relative_to(ROOT / "src").with_suffix("").parts))
    sys.modules["kitchensink.planning.code_hashes"].CodeHashes(ROOT / "scripts", []).hash_all()


if __name__ == "__main__":
    gc.disable()
    preload_libraries()
    if sys.argv[2] == "True":
        preload_package()
    gc.freeze()
    gc.enable()
    run_and_exit(fork_program(accept_request(socket.socket(fileno=int(sys.argv[1])))))
