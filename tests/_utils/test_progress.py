"""Progress output of library calls and of jobs."""

import contextlib
import logging

from kitchensink._utils import progress


def test_progress_is_printed_as_whole_lines(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_INTERVAL_SECONDS", 1e-9)
    with progress.create_progress_bar("Reading", None, "events") as bar:
        bar.update(3)
    assert capsys.readouterr().err == "Reading: 3 events\n"


def test_a_jobs_progress_goes_to_its_log(monkeypatch, capsys, caplog):
    monkeypatch.setattr(progress, "_INTERVAL_SECONDS", 1e-9)
    caplog.set_level(logging.INFO, "kitchensink")
    handler = logging.NullHandler()
    handler.name = progress.JOB_LOG_HANDLER
    with contextlib.closing(handler), progress.create_progress_bar("Reading", None, "rows") as bar:
        bar.update(3)
    assert (capsys.readouterr().err, caplog.messages) == ("", ["Progress: Reading: 3 rows"])
