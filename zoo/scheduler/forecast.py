"""Estimates the time left, where runs differ in cost by a factor of thousands."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from statistics import fmean

from zoo.scheduler.worker import Job


class Forecast:
    """A run should cost what its other seeds do; failing that, what its agent does elsewhere."""

    def __init__(self, jobs: Iterable[Job], workers: int) -> None:
        self.workers = workers
        self.left: Counter[str] = Counter()
        self.kinds: dict[str, tuple[tuple[str, str], int]] = {}  # (agent, unit), budget
        for job in jobs:
            self.left[job.key] += 1
            self.kinds[job.key] = (job.spec.agent, job.spec.budget.unit), job.spec.budget.amount
        self.runs: defaultdict[str, float] = defaultdict(float)
        self.seconds: defaultdict[str, float] = defaultdict(float)

    def finish(self, job: Job, seconds: float) -> None:
        self.left[job.key] -= 1
        self.runs[job.key] += 1
        self.seconds[job.key] += seconds

    def seconds_left(self, under_way: Iterable[tuple[Job, float, float]]) -> float | None:
        """`under_way` gives each active job's share done, and the seconds that this took."""
        left = {key: float(count) for key, count in self.left.items()}
        runs, seconds = self.runs.copy(), self.seconds.copy()
        for job, share, taken in under_way:
            if share:
                left[job.key] -= share
                runs[job.key] += share
                seconds[job.key] += taken
        if not runs:
            return None
        costs = {key: seconds[key] / runs[key] for key in runs}
        rates = {self.kinds[key][0]: cost / self.kinds[key][1] for key, cost in costs.items()}
        usual = fmean(costs.values())
        total = 0.0
        for key, count in left.items():
            kind, budget = self.kinds[key]
            total += count * costs.get(key, rates[kind] * budget if kind in rates else usual)
        return total / min(self.workers, max(self.left.total(), 1))
