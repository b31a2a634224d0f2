"""Throttled progress lines: in a job's log, and otherwise on standard error."""

import logging
import threading

from tqdm import tqdm

_INTERVAL_SECONDS = 20
JOB_LOG_HANDLER = "job log"  # the name of a handler of the logger "kitchensink"


class _LineProgressBar(tqdm):
    """Prints whole lines, without the cursor movements that would shift other output."""

    _lock = threading.RLock()  # the default lock starts a helper process

    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        if msg is not None:  # tqdm is erasing the bar
            return False
        if logging.getHandlerByName(JOB_LOG_HANDLER):  # the terminal has the run's own bar
            logging.getLogger("kitchensink").info("Progress: %s", str(self))
        else:
            self.fp.write(f"{self}\n")
            self.fp.flush()
        return False


def create_progress_bar(description: str, total: int | None, unit: str) -> tqdm:
    """Create a bar that prints at most one line every _INTERVAL_SECONDS."""
    return _LineProgressBar(
        desc=description,
        total=total,
        unit=unit,
        delay=_INTERVAL_SECONDS,
        mininterval=_INTERVAL_SECONDS,
        maxinterval=10 * _INTERVAL_SECONDS,
        leave=False,
        bar_format="{desc}: {n} " + ("of {total} {unit}, {remaining} left" if total else "{unit}"),
    )
