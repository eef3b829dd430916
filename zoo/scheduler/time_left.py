"""Estimates the time left, although runs can differ in cost by a factor of thousands."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from statistics import fmean

from zoo.records.spec import RunSpec
from zoo.scheduler.messages import Heartbeat, Job


class TimeEstimate:
    """Predicts a run's time from other seeds of the same key.

    Until a seed has run, it uses the same agent's time per unit of budget elsewhere, or failing
    that, the mean over all keys.
    """

    def __init__(self, jobs: Iterable[Job], specs: Mapping[str, RunSpec]) -> None:
        self.left = Counter(job.key for job in jobs)
        self.kinds = {k: ((s.agent, s.budget.unit), s.budget.amount) for k, s in specs.items()}
        self.runs: defaultdict[str, float] = defaultdict(float)
        self.seconds: defaultdict[str, float] = defaultdict(float)

    def finish(self, job: Job, seconds: float) -> None:
        self.left[job.key] -= 1
        self.runs[job.key] += 1
        self.seconds[job.key] += seconds

    def seconds_left(self, under_way: Iterable[Heartbeat], workers: int) -> float | None:
        left = {key: float(count) for key, count in self.left.items()}
        runs, seconds = self.runs.copy(), self.seconds.copy()
        for job, progress, taken, _ in under_way:
            if progress and job.key in left:
                left[job.key] -= progress
                runs[job.key] += progress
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
        return total / max(min(workers, self.left.total()), 1)
