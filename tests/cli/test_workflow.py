"""What a run of the `kitchensink` command prints."""

import logging
import os
import re
import shutil
import subprocess
import sys
import termios
from pathlib import Path

import numpy as np
import pytest
from snakemake_interface_logger_plugins.common import LogEvent

from kitchensink.cli.console import LogHandler
from kitchensink.cli.progress import RunProgress
from kitchensink.cli.workflow import format_results
from tests.cli.helpers import run_cli
from tests.helpers.events import generate_table

SUFFIXES = ("pdf", "png")


@pytest.fixture
def directory(tmp_path):
    generate_table(np.random.default_rng(0), 500).to_parquet(tmp_path / "data.parquet")
    config = "name: 1.10\nsamples: {data: {role: unlabelled, files: data.parquet}}"
    (tmp_path / "my.yaml").write_text(config)
    return tmp_path


def test_a_run_prints_progress_and_results_but_no_jobs(directory):
    process = run_cli(directory, "--configfile", "my.yaml", "features")
    assert process.returncode == 0, process.stderr
    assert "Sample data has the features a, b, c." in process.stderr
    assert "100% [###############] 4 of 4 jobs in 0:" in process.stderr
    assert "rule " not in process.stderr
    assert len(process.stderr.splitlines()) < 12
    assert process.stdout.splitlines() == [
        "Results are in results/1.10/",
        "  tables/      columns.csv, cut_flow.csv",
    ]
    (log_path,) = directory.glob(".snakemake/log/*")
    assert "rule cut_flow:" in log_path.read_text()

    process = run_cli(directory, "features", "--configfile", "my.yaml")
    assert process.stdout == "Nothing to be done. The results in results/1.10/ are up to date.\n"
    process = run_cli(directory, "features", "--configfile", "my.yaml", "--verbose", "--force")
    assert "rule features:" in process.stderr


def test_a_failed_job_prints_its_error_and_its_log(directory):
    table = generate_table(np.random.default_rng(0), 500)
    table.loc[400, "a"] = np.inf
    table.to_parquet(directory / "data.parquet")
    process = run_cli(directory, "features", "--configfile", "my.yaml", "--cores", "1")
    assert process.returncode == 1
    for text in ("entry 400", "Error in rule", "results/1.10/logs/", "Complete log"):
        assert text in process.stderr
    assert process.stdout == ""


def emit_event(handler, event, **fields):
    handler.handle(logging.makeLogRecord({"event": event, "levelno": logging.INFO} | fields))


def test_a_thousand_quick_jobs_print_ten_lines(capsys):
    handler = LogHandler(None, None)
    for done_count in range(1, 1001):
        emit_event(handler, LogEvent.PROGRESS, done=done_count, total=1000)
    counts = re.findall(r"(\d+) of 1000 jobs", capsys.readouterr().err)
    assert counts == [str(count) for count in range(100, 1001, 100)]


def test_a_terminal_shows_one_bar_with_the_running_rule(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    reader, writer = os.openpty()
    with os.fdopen(reader, "rb", 0) as screen, os.fdopen(writer, "w") as terminal:
        termios.tcsetwinsize(writer, (24, 70))
        monkeypatch.setattr(sys, "stderr", terminal)
        handler, output = LogHandler(None, None), b""
        emit_event(handler, LogEvent.RUN_INFO, stats={"train": 20, "total": 20})
        for index in range(20):
            emit_event(handler, LogEvent.JOB_INFO, jobid=index, rule_name="train", output=[])
            while index == 10 and b"10 of 20 jobs" not in output:
                output += screen.read(4096)
            emit_event(handler, LogEvent.JOB_FINISHED, job_id=index)
            emit_event(handler, LogEvent.PROGRESS, done=index + 1, total=20)
        handler.close()
        while not re.search(b"100%.*\n", output):
            output += screen.read(4096)
    title, bars, _ = output.decode().split("\r\n")
    assert title == "Jobs to run: 20"
    (bar, *_) = (bar for bar in bars.split("\r") if "10 of 20" in bar)
    assert re.fullmatch(r" 50% \[#{7} {8}\] 10 of 20 jobs in [\d:]+: train +", bar)
    assert len(bar) == 70


def test_the_time_estimate_uses_each_rules_duration_and_the_concurrency():
    progress = RunProgress({"read": 10, "train": 40}, time=0)
    for index in range(6):  # two at a time
        rule, start, stop = ("read", 0, 2) if index < 2 else ("train", 2, 62)
        offset = 60 * (index >= 4)
        progress.start_job(index, rule, start + offset)
        assert index or progress.estimate_remaining_seconds(20) is None
        progress.finish_job(index, stop + offset)
    assert progress.estimate_remaining_seconds(122) == (8 * 2 + 36 * 60) / 2
    assert "in 0:02:02, about 19 min left" in progress.format_bar(122, 80)


def test_the_estimate_is_a_lower_bound_before_the_main_rule_starts():
    progress = RunProgress({"read": 1, "train": 9}, time=0)
    progress.start_job(0, "read", 0)
    progress.finish_job(0, 20)
    assert "at least 3 min left" in progress.format_bar(20, 80)


def test_a_long_list_of_results_is_shortened():
    paths = [f"results/a/figures/{index:02}.{suffix}" for index in range(20) for suffix in SUFFIXES]
    text = format_results(Path("results/a"), [*paths, "results/a/cache/x.npz"], Path("work"))
    assert text.startswith("Results are in work/results/a/\n  figures/     00.pdf, 01.pdf")
    assert text.endswith("11.pdf and 8 more")


@pytest.mark.skipif(os.geteuid() == 0 and not shutil.which("setpriv"), reason="root can write")
def test_a_read_only_directory_is_named(tmp_path):
    tmp_path.chmod(0o555)
    prefix = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    command = [*prefix, sys.executable, "-c", "from kitchensink.cli.main import main; main()"]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert process.stderr.startswith(f"Error: {tmp_path}/.snakemake: Permission denied. Correct")
