"""A Snakemake logger plugin that prints a run's progress and errors instead of each job."""

import contextlib
import logging
import os
import sys
import threading
import time
from typing import ClassVar

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent

from kitchensink.cli.progress import RunProgress

_REDRAW_SECONDS = 0.5
_ERASE_LINE = "\r\x1b[K"
_LOG_WIDTH = 120
_PERCENT_STEP = 10
_INTERVAL_SECONDS = 30  # after this, a step of one percent is printed too
_HIDDEN_STARTUP_MESSAGES = ("Assuming unrestricted shared filesystem",)
_VISIBLE_RUN_MESSAGES = ("Terminating", "Will exit", "Trying to restart", "Waiting at most")


class RunRecord:
    """What the log events say about a run."""

    def __init__(self) -> None:
        self.has_started = False
        self.output_paths: list[str] = []  # of the finished jobs


class LogHandler(LogHandlerBase):
    """Prints warnings and errors in Snakemake's format, and one progress bar.

    A terminal's bar is redrawn in place. Any other stream gets it as at most 100 lines.
    Snakemake instantiates the class, so the caller reads the outcome from `run_record`. Snakemake's
    log file still receives every message.
    """

    run_record: ClassVar[RunRecord] = RunRecord()
    writes_to_stream = True
    writes_to_file = False
    has_filter = False
    has_formatter = False
    needs_rulegraph = False

    def __post_init__(self) -> None:
        self._output_paths: dict[int, list[str]] = {}  # by job ID
        self._printed_time, self._printed_percent = time.monotonic(), 0
        self._progress = RunProgress({}, self._printed_time)
        self._is_terminal = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._has_error = self._has_bar = False
        self._has_finished = threading.Event()

    def emit(self, record: logging.LogRecord) -> None:
        fields = vars(record)
        match fields.get("event"):
            case _ if record.levelno >= logging.WARNING:
                self._has_error |= record.levelno >= logging.ERROR
                self._progress.cancel_job(fields.get("jobid", -1))
                self._print_line(self.format(record))
            case LogEvent.WORKFLOW_STARTED:
                self.run_record.has_started = True
            case LogEvent.RUN_INFO if "stats" in fields:
                self._start_progress(fields["stats"])
            case LogEvent.JOB_INFO:
                self._output_paths[fields["jobid"]] = fields["output"]
                self._progress.start_job(fields["jobid"], fields["rule_name"], time.monotonic())
            case LogEvent.JOB_FINISHED:
                self.run_record.output_paths += self._output_paths.pop(fields["job_id"], [])
                self._progress.finish_job(fields["job_id"], time.monotonic())
            case LogEvent.PROGRESS:
                self._update_progress(fields["done"], fields["total"])
            case None if self._is_visible(record.getMessage()):
                self._print_line(self.format(record))

    def _is_visible(self, message: str) -> bool:
        if not self.run_record.has_started:  # such as the output of --unlock or --lint
            return not message.startswith(_HIDDEN_STARTUP_MESSAGES)
        return message.startswith(_VISIBLE_RUN_MESSAGES) or (
            self._has_error and message.startswith("Complete log")
        )

    def _start_progress(self, job_counts: dict[str, int]) -> None:
        self._print_line(f"Jobs to run: {job_counts['total']}")
        job_counts = {rule: count for rule, count in job_counts.items() if rule != "total"}
        self._progress = RunProgress(job_counts, time.monotonic())
        if self._is_terminal:
            threading.Thread(target=self._redraw_periodically, daemon=True).start()

    def _update_progress(self, done_count: int, total_count: int) -> None:
        self._progress.done_count, self._progress.total_count = done_count, total_count
        percent, now = 100 * done_count // total_count, time.monotonic()
        step = 1 if now - self._printed_time >= _INTERVAL_SECONDS else _PERCENT_STEP
        is_due = not self._is_terminal and percent // step != self._printed_percent // step
        if is_due or done_count == total_count:
            self._printed_percent, self._printed_time = percent, now
            self._print_line(self._progress.format_bar(now, _LOG_WIDTH))
        if done_count == total_count:
            self._has_finished.set()

    def _redraw_periodically(self) -> None:
        while not self._has_finished.wait(_REDRAW_SECONDS):
            self._redraw_bar()

    def _redraw_bar(self) -> None:
        """Fill the terminal's line, so that a job's own output wraps to the next one."""
        with self.lock or contextlib.nullcontext():
            if not self._has_finished.is_set():
                width = os.get_terminal_size(sys.stderr.fileno()).columns or _LOG_WIDTH
                self._write_text(f"\r{self._progress.format_bar(time.monotonic(), width):{width}}")
                self._has_bar = True

    def _print_line(self, text: str) -> None:
        self._write_text(f"{_ERASE_LINE * self._has_bar}{text}\n")
        self._has_bar = False

    @staticmethod
    def _write_text(text: str) -> None:
        sys.stderr.write(text)  # one write, since jobs share the stream
        sys.stderr.flush()

    def close(self) -> None:
        with self.lock or contextlib.nullcontext():
            self._has_finished.set()
            if self._has_bar:
                self._print_line("")
        super().close()
