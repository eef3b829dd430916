from zoo.experiment.options import Options
from zoo.experiment.training import run_experiment
from zoo.planning.plan import load_plan

PLUGIN = """
    import time, gymnasium

    class Slow(gymnasium.Env):
        observation_space = action_space = gymnasium.spaces.Discrete(1)

        def reset(self, seed=None, options=None):
            time.sleep(0.015)
            return 0, {}

        def step(self, action):
            return 0, 1.0, True, False, {}

    gymnasium.register("SlowToSurvey-v0", Slow, max_episode_steps=1)
"""


def test_a_table_waits_for_the_survey_that_gives_its_scale(write, tmp_path):
    write(PLUGIN, "slow.py")
    brief = {"steps": 1, "evaluations": 1, "eval_episodes": 1, "final_episodes": 1}
    matchup = {"env": "SlowToSurvey-v0", "agents": ["random"], **brief}
    file, surveys = write({"seeds": 1, "plugins": ["slow.py"], "matchups": {"m": matchup}}), []

    def show(store, matchup):
        surveys.append(len(store.results(matchup.survey, [0])))

    run_experiment(load_plan(file), tmp_path / "results", Options(workers=1, quiet=True), show)
    assert surveys == [1]
