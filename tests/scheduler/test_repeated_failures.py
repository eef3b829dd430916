import pytest

from zoo.records.matchup import Contest, Contestant
from zoo.records.result import Result
from zoo.scheduler.messages import Finished, Job
from zoo.scheduler.repeated_failures import Cutoff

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
    rows = [Contestant(key, key, {}, {}, False, key) for key in "ab"]
    contest = Contest("m", "", 1, "steps", 1, False, "final", "return", "max", None, [0], rows)
    cutoff = Cutoff([contest], succeeded)
    notes = [cutoff.hear(Finished(Job(key, 0), Result(error=error))) for key, error in outcomes]
    assert cutoff.newly_abandoned() == set(abandoned)
    assert sum(map(len, notes)) == bool(abandoned)
