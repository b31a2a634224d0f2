"""The state of a run's jobs, and the progress bar that shows it."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import timedelta

from tqdm import tqdm

_MIN_ELAPSED_SECONDS = 10  # before this, too few jobs have finished for an estimate


class RunProgress:
    """Tracks jobs by their ID. Each `time` is in seconds, on one monotonic clock."""

    def __init__(self, job_counts: Mapping[str, int], time: float) -> None:
        self._pending_counts = Counter(job_counts)  # by rule
        self._running_jobs: dict[int, tuple[str, float]] = {}  # the rule and the start time
        self._durations = defaultdict[str, list[float]](list)  # of the finished jobs, by rule
        self._start_time = time
        self.done_count, self.total_count = 0, self._pending_counts.total()

    def start_job(self, job_id: int, rule: str, time: float) -> None:
        self._pending_counts -= Counter([rule])
        self._running_jobs[job_id] = rule, time

    def finish_job(self, job_id: int, time: float) -> None:
        if job_id in self._running_jobs:
            rule, start_time = self._running_jobs.pop(job_id)
            self._durations[rule].append(time - start_time)

    def cancel_job(self, job_id: int) -> None:
        self._running_jobs.pop(job_id, None)

    def estimate_remaining_seconds(self, time: float) -> float | None:
        """Sum the expected durations of the unfinished jobs, and divide by the concurrency so far.

        A job is expected to take the mean duration of its rule's jobs, or the smallest such mean if
        none of its rule has started. In those means, a running job counts as half done.
        """
        elapsed = time - self._start_time
        durations = defaultdict(list, {rule: [*each] for rule, each in self._durations.items()})
        if elapsed < _MIN_ELAPSED_SECONDS or not durations:
            return None
        ages = [(rule, time - start_time) for rule, start_time in self._running_jobs.values()]
        used_seconds = sum(map(sum, durations.values())) + sum(age for _, age in ages)
        for rule, age in ages:
            durations[rule].append(2 * age)
        means = {rule: statistics.fmean(each) for rule, each in durations.items()}
        min_mean = min(means.values())
        remaining = sum(max(means[rule] - age, age / 2) for rule, age in ages) + sum(
            count * means.get(rule, min_mean) for rule, count in self._pending_counts.items()
        )
        return remaining / max(used_seconds / elapsed, 1)

    def _is_estimate_a_lower_bound(self) -> bool:
        """Test whether most pending jobs are of rules whose duration is still unknown."""
        known_rules = {*self._durations, *(rule for rule, _ in self._running_jobs.values())}
        known_count = sum(self._pending_counts[rule] for rule in known_rules)
        return 2 * known_count < self._pending_counts.total()

    def format_bar(self, time: float, width: int) -> str:
        """Format one line of at most `width` characters."""
        text = f"{self.done_count} of {self.total_count} jobs"
        text += f" in {timedelta(seconds=round(time - self._start_time))}"
        remaining = self.estimate_remaining_seconds(time)
        if remaining is not None and self.done_count < self.total_count:
            qualifier = "at least" if self._is_estimate_a_lower_bound() else "about"
            text += f", {qualifier} {format_duration(remaining)} left"
        if rule_counts := Counter(rule for rule, _ in self._running_jobs.values()):
            text += f": {', '.join(rule for rule, _ in rule_counts.most_common(2))}"
        bar = tqdm.format_meter(
            self.done_count, self.total_count, 0, ascii=" #", bar_format="[{bar:15}]"
        )
        return f"{100 * self.done_count // self.total_count:3}% {bar} {text}"[:width]


def format_duration(seconds: float) -> str:
    """Round up to a precision that suits an estimate.

    >>> [format_duration(seconds) for seconds in (3, 200, 9000)]
    ['10 s', '4 min', '2.5 h']
    """
    if seconds <= 50:
        return f"{seconds // 10 * 10 + 10:.0f} s"
    return f"{-(-seconds // 60):.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
