from zoo.records.spec import Budget, RunSpec
from zoo.scheduler.messages import Heartbeat, Job
from zoo.scheduler.time_left import TimeEstimate


def test_time_left_uses_the_cost_of_similar_runs():
    kinds = {"quick": ("a", 10, 3), "slow": ("b", 10, 2), "longer": ("b", 100, 2)}
    specs = {key: RunSpec(use, {}, None, None, Budget(n)) for key, (use, n, _) in kinds.items()}
    jobs = [Job(key, seed) for key, (*_, seeds) in kinds.items() for seed in range(seeds)]
    time_estimate = TimeEstimate(jobs, specs)
    assert (
        time_estimate.seconds_left([Heartbeat(Job("quick", 0), 0.0, 0.0, True)], workers=2) is None
    )
    time_estimate.finish(Job("quick", 0), 1.0)
    # Half a slow run took 10 s, so one takes 20 s, and one with ten times the steps 200 s.
    half = Heartbeat(Job("slow", 0), 0.5, 10.0, True)
    assert time_estimate.seconds_left([half], workers=2) == (2 * 1 + 1.5 * 20 + 2 * 200) / 2
