"""Episodes that are played side by side score as those that are played in turn."""

import pytest

PLUGIN = """
    import numpy as np
    import zoo
    from zoo.engine.run_envs import steps_taken

    class Single(zoo.Agent):
        '''Pushes the way the pole leans, which drops it after 25 to 70 steps.'''
        observation_forms = (zoo.Form.VECTOR,)

        def __init__(self, task, rng, noise: float = 0.0):
            self.rng, self.noise, self.seen = rng, noise, None

        def act(self, observation):
            return int(self.rng.integers(2))

        def probabilities(self, observation):
            return np.abs(np.eye(2)[int(observation[2] > 0)] - self.noise)

    class Stacked(Single):
        def probabilities(self, observation):
            raise AssertionError("asked about one")

        def batch_probabilities(self, observations):
            assert steps_taken() != self.seen  # or the run would count as hung
            self.seen = steps_taken()
            return [Single.probabilities(self, each) for each in observations]

    class Unstacked(Single):
        probabilities = Single.probabilities

        def batch_probabilities(self, observations):
            raise AssertionError("asked about a stack")

    class Remembering(Unstacked):
        def reset_memory(self):
            pass

    class Short(Single):
        probabilities = Single.probabilities

        def batch_probabilities(self, observations):
            return [[1, 0]]

    class Damper(zoo.Agent):
        observation_forms = action_forms = (zoo.Form.VECTOR,)

        def act(self, observation):
            return [0.0]

        def decide(self, observation, rng):
            return -observation[2:]

    class Dampers(Damper):
        def decide(self, observation, rng):
            raise AssertionError("asked about one")

        def batch_decide(self, observations, rng):
            return -observations[:, 2:]

    @zoo.hookimpl
    def zoo_agents():
        agents = Single, Stacked, Unstacked, Remembering, Short, Damper, Dampers
        return {each.__name__.lower(): each for each in agents}
"""
NO_TWIN = """
    import gymnasium
    from gymnasium.envs.classic_control import CartPoleEnv

    class Own(CartPoleEnv):
        pass

    gymnasium.register("OwnPole-v0", Own, max_episode_steps=50)
"""


@pytest.fixture
def run(train):
    def scores(agent, env="CartPole-v1", plugin=PLUGIN, **matchup):
        matchup = {"steps": 60, "evaluations": 2, "final_episodes": 53, **matchup}
        (result,) = train(agent, env, plugin=plugin, **matchup)
        return [result.final, result.auc, result.final_cut, result.online]

    return scores


@pytest.mark.parametrize("engine", ["auto", "python"])
def test_lanes_play_the_very_episodes_that_one_world_would(run, engine):
    # CartPole draws only its starts, and this policy draws nothing.
    alone = run("single", max_episode_steps=45, engine="python")
    assert 0 < alone[2] < 1
    assert run("stacked", max_episode_steps=45, engine=engine) == alone


@pytest.mark.parametrize("engine", ["auto", "python"])
def test_continuous_actions_come_in_stacks_too(run, engine):
    options = {"env": "Pendulum-v1", "max_episode_steps": 10}
    alone = run("damper", engine="python", **options)
    assert run("dampers", engine=engine, **options) == pytest.approx(alone, rel=1e-12)


def test_a_random_policy_scores_alike_on_both_engines(run):
    agent = {"stacked": {"noise": 0.3}}
    assert run(agent) == run(agent, engine="python") != run("stacked")


def test_wrappers_memory_and_unknown_environments_get_one_lane(run):
    alone, wrappers = run("single"), [{"gymnasium.wrappers.ClipReward": {"max_reward": 0.5}}]
    assert run("unstacked", wrappers=wrappers) == run("remembering") == alone
    assert run("unstacked", "OwnPole-v0", PLUGIN + NO_TWIN) == run("single", max_episode_steps=50)


def test_a_stack_of_the_wrong_shape_is_refused(run):
    with pytest.raises(ValueError, match=r"gave the shape \(1, 2\), and must give \(5, 2\)"):
        run("short")
