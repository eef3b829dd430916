import pytest

from zoo.records.matchup import Entry, Matchup
from zoo.records.result import Result
from zoo.scheduler.messages import FinishedRun, Job
from zoo.scheduler.repeated_failures import RepeatedFailures

BOTH = [("a", "boom 1"), ("b", "boom 2")]


@pytest.mark.parametrize(
    ("outcomes", "succeeded", "abandoned"),
    [
        (BOTH * 2, "", ""),
        (BOTH * 3, "", "ab"),
        (BOTH * 3, "b", ""),
        ([("a", "boom"), ("b", "bang")] * 9, "", ""),
        ([("a", "boom"), ("b", None)] * 10, "", "a"),
        ([("a", None)] + [("a", "boom")] * 50, "", ""),
    ],
)
def test_only_runs_that_all_fail_alike_stop_early(outcomes, succeeded, abandoned):
    rows = [Entry(key, key, {}, {}, False, key) for key in "ab"]
    matchup = Matchup("m", "", 1, "steps", 1, False, "final", "return", "max", None, [0], rows)
    repeated_failures = RepeatedFailures([matchup], succeeded)
    notes = [
        repeated_failures.record(FinishedRun(Job(key, 0), Result(error=error)))
        for key, error in outcomes
    ]
    assert repeated_failures.newly_abandoned() == set(abandoned)
    assert sum(map(len, notes)) == bool(abandoned)
