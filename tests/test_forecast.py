from zoo.config.spec import Budget, RunSpec
from zoo.scheduler.forecast import Forecast
from zoo.scheduler.worker import Job


def jobs(key, agent, steps, count):
    return [Job(key, seed, RunSpec(agent, {}, None, None, Budget(steps))) for seed in range(count)]


def test_time_left_weighs_each_run_by_what_its_like_cost():
    quick, slow, longer = jobs("q", "a", 10, 3), jobs("s", "b", 10, 2), jobs("l", "b", 100, 2)
    forecast = Forecast(quick + slow + longer, workers=2)
    assert forecast.seconds_left([(quick[0], 0.0, 0.0)]) is None
    forecast.finish(quick[0], 1.0)
    # Half a slow run took 10 s, so one takes 20 s, and one with ten times the steps 200 s.
    assert forecast.seconds_left([(slow[0], 0.5, 10.0)]) == (2 * 1 + 1.5 * 20 + 2 * 200) / 2
