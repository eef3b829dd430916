"""The environment that scores is the one that trained, wherever its wrappers are attached."""

import threading

import gymnasium
import numpy as np
import pytest
import safetensors.numpy
from gymnasium.envs.classic_control import CartPoleEnv
from gymnasium.wrappers.utils import RunningMeanStd

from zoo.environments.wrapper_state import WrapperState, arrays_of, restore_arrays

PLUGIN = """
    import copy
    import gymnasium
    import numpy as np
    import zoo
    from gymnasium import spaces, wrappers

    class Walk(gymnasium.Env):
        '''Ten steps, each worth `pay`. A life is lost at every fourth, and waits for action 1.'''
        observation_space = spaces.Box(0, 100, (1,))
        action_space = spaces.Discrete(2)

        def __init__(self, pay=1.0, waits=False):
            self.pay, self.waits = pay, waits

        def reset(self, seed=None, options=None):
            super().reset(seed=seed)
            self.t, self.waiting = 0, False
            return np.zeros(1, np.float32), {}

        def step(self, action):
            if self.waiting and not action:
                return np.full(1, self.t, np.float32), 0.0, False, False, {}
            self.t += 1
            self.waiting = self.waits and self.t % 4 == 0
            return np.full(1, self.t, np.float32), self.pay, self.t >= 10, False, {}

    class TwoPays(Walk):
        def step(self, action):
            observation, reward, *rest = super().step(action)
            return observation, np.array([reward, 10.0]), *rest

    class Set(gymnasium.Wrapper):
        def __init__(self, env, name, value):
            super().__init__(env)
            setattr(env.unwrapped, name, value)

    class Lives(gymnasium.Wrapper):
        '''Ends an episode with each life, and resets the game only when that is over.'''
        def __init__(self, env):
            super().__init__(env)
            self.game_over = True

        def step(self, action):
            observation, reward, terminated, truncated, info = self.env.step(action)
            self.game_over = terminated or truncated
            return observation, reward, terminated or self.unwrapped.waiting, truncated, info

        def reset(self, **arguments):
            return self.env.reset(**arguments) if self.game_over else (self.env.step(1)[0], {})

    class Fuel(gymnasium.Wrapper):
        '''Shows its fuel, which it refills as an episode ends, and not at a reset.'''
        def __init__(self, env):
            super().__init__(env)
            self.fuel = 50

        def step(self, action):
            _, reward, terminated, *rest = self.env.step(action)
            self.fuel = 50 if terminated else self.fuel - 1
            return np.full(1, self.fuel, np.float32), reward, terminated, *rest

    class Once(gymnasium.Wrapper):
        '''Raises the pay after its second episode, and never again.'''
        def __init__(self, env):
            super().__init__(env)
            self.episodes = 0

        def reset(self, **arguments):
            self.episodes += 1
            if self.episodes == 3:
                self.unwrapped.pay = 5.0
            return self.env.reset(**arguments)

    class Shared(Walk):
        def __init__(self):
            super().__init__()
            self.physics = {"pay": np.ones(1)}

        def step(self, action):
            self.pay = self.physics["pay"][0]
            return super().step(action)

    class Lazy(Walk):
        '''Draws its pay at its first reset.'''
        def __init__(self):
            super().__init__()
            self.pays = None

        def reset(self, seed=None, options=None):
            start = super().reset(seed=seed)
            self.pays = self.np_random.random(2) if self.pays is None else self.pays
            self.pay = self.pays[0]
            return start

    class Alias(gymnasium.Wrapper):
        def __init__(self, env):
            super().__init__(env)
            self.pay, self.limit = env.unwrapped.physics["pay"], env._max_episode_steps

        def reset(self, seed=None):
            self.pay[0] = 3
            return self.env.reset(seed=seed)

    class Adapter(gymnasium.Env):
        def __init__(self, env):
            self.step, self.reset = env.step, env.reset
            self.observation_space, self.action_space = env.observation_space, env.action_space

    class Peek(gymnasium.Wrapper):
        def step(self, action):
            copy.deepcopy(self.env).step(action)
            return self.env.step(action)

    def bypass(env):
        return wrappers.TimeLimit(env.unwrapped, 30)

    for cls in (Shared, Lazy):
        gymnasium.register(f"{cls.__name__}-v0", cls, max_episode_steps=30)

    class Endless(gymnasium.Wrapper):
        def __init__(self, env, truncates=True):
            super().__init__(env)
            self.truncates = truncates

        def step(self, action):
            observation, reward, _, truncated, info = self.env.step(action)
            return observation, reward, False, truncated and self.truncates, info

    class Success(gymnasium.Wrapper):
        def step(self, action):
            *step, info = self.env.step(action)
            return *step, {"success": step[2]}

    class Weigh(gymnasium.RewardWrapper):
        def reward(self, reward):
            return reward @ [1, 0.5]

    def normalised(**options):
        return wrappers.NormalizeReward(wrappers.NormalizeObservation(Walk(**options)))

    def with_lives():
        return Lives(Walk(waits=True))

    for name, maker in dict(Walk=Walk, TwoPays=TwoPays, Made=normalised, Lives=with_lives).items():
        gymnasium.register(f"{name}-v0", maker, max_episode_steps=30)
    extra = (wrappers.NormalizeObservation.wrapper_spec(),)
    gymnasium.register("Registered-v0", Walk, max_episode_steps=30, additional_wrappers=extra)

    class Spy(zoo.Agent):
        observation_forms = (zoo.Form.RAW,)

        def act(self, observation):
            return 0

        def decide(self, observation, rng):
            print(observation[0])
            return 0
"""


@pytest.fixture
def run(train):
    def run_one(env="Walk-v0", **matchup):
        budget = {} if "episodes" in matchup else {"steps": 105}
        settings = {"evaluations": 3, "eval_episodes": 1, "final_episodes": 2, **budget, **matchup}
        return train("spy", env, plugin=PLUGIN, **settings)[0]

    return run_one


def test_a_wrapper_that_changes_the_environment_also_changes_the_scoring_one(run):
    result = run(wrappers=[{"plugin.Set": {"name": "pay", "value": 5}}])
    assert (result.online, result.final) == (50, 50)


@pytest.mark.parametrize("env", ["Registered-v0", "Made-v0"])
def test_a_normaliser_scores_alike_wherever_it_is_attached(run, capsys, env):
    listed = run(wrappers=["gymnasium.wrappers.NormalizeObservation"]), capsys.readouterr().out
    attached = run(env), capsys.readouterr().out
    assert attached[1] == listed[1]
    assert float(listed[1].split()[-1]) == pytest.approx((9 - 5) / 10**0.5, abs=0.1)  # of 0 to 10
    assert (attached[0].online, attached[0].final) == (10, 10)  # never in normalised rewards


def test_a_game_with_lives_is_scored_whole_and_restarted_as_in_training(run):
    result = run(env_kwargs={"waits": True}, wrappers=["plugin.Lives"])
    assert [point.score for point in result.curve] == [10, 10, 10]
    assert (result.online, result.final_cut) == (10, 0)


def test_scoring_never_starts_in_the_middle_of_the_game_that_trains(run):
    assert [point.score for point in run("Lives-v0", final_episodes=1).curve] == [4, 4, 4]


def test_a_number_that_starts_over_with_each_episode_is_not_carried_over(run, capsys):
    run(wrappers=["plugin.Fuel"], evaluations=1, final_episodes=1)
    assert list(map(float, capsys.readouterr().out.split())) == [0, *range(49, 40, -1)]


@pytest.mark.parametrize(
    ("env", "wrapper", "score"),
    [("Walk-v0", "Once", 50), ("Shared-v0", "Alias", 30), ("Walk-v0", "Adapter", 10)],
)
def test_what_a_wrapper_writes_to_the_environment_reaches_scoring(run, env, wrapper, score):
    assert run(env, wrappers=[f"plugin.{wrapper}"]).auc == score


def test_a_wrapper_may_look_ahead_in_a_copy(run):
    result = run(wrappers=["plugin.Peek"])
    assert (result.steps, result.online, result.final) == (105, 10, 10)


def test_a_layout_that_the_first_reset_draws_is_the_one_that_scores(run):
    result = run("Lazy-v0")
    assert result.auc == pytest.approx(result.online)


def test_a_wrapper_that_steps_past_the_counter_is_refused(write, problems):
    write(PLUGIN, "plugin.py")
    matchup = {"env": "Walk-v0", "steps": 9, "agents": ["spy"], "wrappers": ["plugin.bypass"]}
    (problem,) = problems({"plugins": ["plugin.py"], "matchups": {"m": matchup}})
    assert "plugin.bypass steps `env.unwrapped`" in problem


@pytest.mark.parametrize("budget", [{"steps": 95}, {"episodes": 3}])
@pytest.mark.parametrize("truncates", [True, False])
def test_steps_after_a_hidden_ending_belong_to_no_episode(run, budget, truncates):
    result = run(wrappers=[{"plugin.Endless": {"truncates": truncates}}], **budget)
    assert (result.online, result.final) == (10, 10)


def test_a_score_can_come_from_a_wrappers_info(run):
    result = run(wrappers=["plugin.Success"], score={"info": "success", "reduce": "sum"})
    assert (result.online, result.final) == (1, 1)


def test_a_vector_of_rewards_is_scored_by_the_first_number_made_of_it(run, problems, write):
    clip = {"gymnasium.wrappers.ClipReward": {"max_reward": 1}}
    result = run("TwoPays-v0", wrappers=["plugin.Weigh", clip])
    assert (result.online, result.final) == (60, 60)
    matchup = {"env": "TwoPays-v0", "steps": 9, "agents": ["spy"]}
    (problem,) = problems({"plugins": ["plugin.py"], "matchups": {"m": matchup}})
    assert "not one number. Give the matchup a wrapper" in problem


def test_blind_play_and_stored_policies_have_the_wrappers_too(write, tmp_path):
    import zoo

    write(PLUGIN, "plugin.py")
    richer = {"plugin.Set": {"name": "pay", "value": 5}}
    matchup = {"env": "Registered-v0", "wrappers": [richer], "steps": 99, "agents": ["spy"]}
    file = write({"seeds": 1, "plugins": ["plugin.py"], "matchups": {"m": matchup}})
    results = zoo.run(file, workers=1, quiet=True)
    assert results.board[0].scale.floor == 50
    policy = results.policy("m", "spy")
    assert sum(reward for *_, reward in policy.episode()) == 50
    assert policy.make_env().reset()[0][0] == pytest.approx(-5 / 10**0.5, abs=0.1)


class Keeper(gymnasium.Wrapper):
    def __init__(self, env):
        super().__init__(env)
        self.gravity, self.inner = env.unwrapped.gravity, env.unwrapped
        self.visits = {"lock": threading.Lock()}
        self.same_visits = self.visits


def test_only_what_has_changed_is_carried_over():
    moon = CartPoleEnv()
    moon.gravity = 1.6
    trained, scoring = Keeper(CartPoleEnv()), Keeper(moon)
    states = WrapperState(trained), WrapperState(scoring)
    trained.visits[0, 1], trained.late, scoring.own = 3, (trained.inner, np.ones(2)), 1
    states[1].load(states[0].save())
    assert (scoring.gravity, scoring.inner, scoring.late[0]) == (1.6, moon, moon)
    assert scoring.visits == trained.visits
    assert scoring.visits is scoring.same_visits is not trained.visits
    assert not hasattr(scoring, "own")


class Statistics(gymnasium.Wrapper):
    def __init__(self, env):
        super().__init__(env)
        self.by_key = {"position": RunningMeanStd(shape=(2,))}
        self.limits, self.first, self.log = [0.0, 1.0], None, []
        self.itself = {"loop": self.by_key, "lock": threading.Lock(), "huge": 2**80}


def test_a_stored_policy_keeps_numbers_in_dicts_and_lists_and_those_that_began_as_none():
    trained, fresh = (Statistics(gymnasium.make("CartPole-v1")) for _ in range(2))
    trained.by_key["position"].update(np.array([[1.0, 2.0], [3.0, 6.0]]))
    trained.limits[1], trained.first, trained.log = 7.5, np.float32([4, 5]), [0.0] * 5000
    arrays = safetensors.numpy.load(safetensors.numpy.save(arrays_of(trained, trained.env)))
    assert len(arrays) < 20
    restore_arrays(fresh, fresh.env, arrays)
    assert fresh.by_key["position"].mean == pytest.approx([2, 4], rel=1e-3)
    assert (fresh.limits, fresh.first.tolist(), fresh.log) == ([0.0, 7.5], [4, 5], [])
