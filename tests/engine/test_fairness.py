"""Budgets, seeds, wrappers and scores, seen through small plugins."""

import pytest

PLUGIN = """
    import random
    import gymnasium
    import numpy as np
    import zoo
    from gymnasium.envs.toy_text import FrozenLakeEnv
    from zoo_classic import QLearning

    class Walk(gymnasium.Env):
        '''Five steps, each worth `pay`. The observation counts them.'''
        observation_space = gymnasium.spaces.Box(0, 10_000, (1,))
        action_space = gymnasium.spaces.Discrete(2)

        def __init__(self, pay=1.0, length=5):
            self.pay, self.length = pay, length

        def reset(self, seed=None, options=None):
            super().reset(seed=seed)
            self.t = 0
            return np.zeros(1, np.float32), {}

        def step(self, action):
            self.t += 1
            observation = np.full(1, self.t, np.float32)
            return observation, self.pay, self.t == self.length, False, {"t": self.t}

    class Generous(FrozenLakeEnv):
        def step(self, action):
            observation, _, *rest = super().step(action)
            return observation, 1.0, *rest

    gymnasium.register("Walk-v0", Walk)
    gymnasium.register("Generous-v0", Generous, max_episode_steps=1)

    class Repeat(gymnasium.Wrapper):
        def step(self, action):
            for _ in range(3):
                step = self.env.step(action)
                if step[2] or step[3]:
                    break
            return step

    def counting(env):
        '''Observes how many observations it has seen, which it keeps in a closure.'''
        seen = []
        def count(observation):
            seen.append(0)
            return np.full(1, len(seen), np.float32)
        return gymnasium.wrappers.TransformObservation(env, count, env.observation_space)

    class Spy(zoo.Agent):
        observation_forms = (zoo.Form.RAW,)

        def __init__(self, task, rng, action=None):
            self.n, self.action = task.n_actions, action

        def act(self, observation):
            print("act", observation)
            return random.randrange(self.n) if self.action is None else self.action

        def learn(self, step):
            print("learn", step.next_observation, step.reward, step.terminated, step.truncated)

        def decide(self, observation, rng):
            print("decide", observation)
            return (random.randrange(self.n) + np.random.randint(self.n)) % self.n

    class Remembering(zoo.Agent):
        '''In the corridor's look-alike cells it goes on as it came, or else left.'''
        def act(self, observation):
            return 0

        def reset_memory(self):
            self.heading = 3

        def decide(self, observation, rng):
            self.heading = {0b1001: 1, 0b1100: 3, 0b1000: 2}.get(observation, self.heading)
            return self.heading

    class Greedy(zoo.SelfTrainingAgent):
        '''Never stops asking for steps, and shrugs off errors.'''
        observation_forms = (zoo.Form.RAW,)

        def train(self, env):
            while True:
                try:
                    env.step(0)
                except Exception:
                    print("reset", env.reset(seed=123)[0])

        def decide(self, observation, rng):
            return 0

    @zoo.compiled
    class Careless(zoo.Agent):
        observation_forms = (zoo.Form.VECTOR,)

        def act(self, observation):
            return np.random.randint(2)

        def decide(self, observation, rng):
            return np.random.randint(2)

    class Stubborn(QLearning):
        def decide(self, observation, rng):
            return 0

    class Broken(QLearning):
        def learn(self, step):
            self.q.weights[0, 0] = np.nan

    @zoo.hookimpl
    def zoo_agents():
        agents = (Spy, Remembering, Greedy, Careless, Stubborn, Broken)
        return {cls.__name__.lower(): cls for cls in agents}
"""


@pytest.fixture
def run(train, capsys):
    """One run's result, and a function that gives the lines it printed with some first word."""

    def run_one(agent, env="Walk-v0", **matchup):
        capsys.readouterr()
        (result,) = train(agent, env, plugin=PLUGIN, **{"final_episodes": 2, **matchup})
        lines = [line.partition(" ") for line in capsys.readouterr().out.splitlines()]
        return result, lambda word: [rest for first, _, rest in lines if first == word]

    return run_one


def test_an_agent_that_owns_its_loop_is_held_to_the_budget(run):
    result, _ = run("greedy", steps=23, evaluations=4)
    assert (result.steps, result.episodes, result.final) == (23, 4, 5)
    assert [point[0] for point in result.curve] == [6, 12, 18, 23]


def test_sb3_does_not_overshoot_to_a_multiple_of_its_train_freq(train):
    (result,) = train({"sb3-dqn": {"train_freq": 64}}, "FrozenLake-v1", steps=101)
    assert result.steps == 101


def test_steps_are_counted_beneath_a_wrapper_that_repeats_actions(run):
    result, printed = run("spy", steps=22, wrappers=["plugin.Repeat"])
    assert (result.steps, len(printed("act"))) == (22, 9)


def test_agents_on_one_seed_get_the_same_environment_stream_whatever_they_ask_for(run):
    starts = run("greedy", "CartPole-v1", steps=30)[1]("reset")
    observed = run({"spy": {"action": 0}}, "CartPole-v1", steps=30)[1]
    assert len(starts) > 2
    assert set(starts[:-1]) <= set(observed("act"))
    assert not set(starts) & set(observed("decide"))


@pytest.mark.parametrize("agent", ["spy", "careless", "sb3-dqn"])
def test_neither_training_nor_the_final_score_depends_on_the_curve(run, agent):
    few, many = (run(agent, "CartPole-v1", steps=300, evaluations=n)[0] for n in (1, 7))
    assert (few.online, few.final) == (many.online, many.final)


def test_truncation_shows_the_true_last_observation(run):
    result, printed = run("spy", steps=4, max_episode_steps=3)
    assert printed("learn")[2:] == ["[3.] 1.0 False True", "[1.] 1.0 False False"]
    assert (result.training_cut, result.final_cut) == (1, 1)


def test_scores_count_the_rewards_beneath_the_wrappers(run):
    clip = {"gymnasium.wrappers.ClipReward": {"max_reward": 1}}
    result, printed = run({"spy": {"wrappers": [clip]}}, steps=10, env_kwargs={"pay": 7})
    assert (result.online, result.final) == (35, 35)
    assert printed("learn")[0] == "[1.] 1.0 False False"


def test_a_wrapper_cannot_cut_a_scored_episode_short(run):
    limit = {"gymnasium.wrappers.TimeLimit": {"max_episode_steps": 2}}
    result, _ = run("spy", steps=10, env_kwargs={"pay": -1}, wrappers=[limit])
    assert (result.final, result.online) == (-5, None)


def test_a_wrapper_that_learns_is_scored_frozen(run):
    matchup = {
        "steps": 50,
        "evaluations": 1,
        "wrappers": ["gymnasium.wrappers.NormalizeObservation"],
    }
    seen = [float(text.strip("[]")) for text in run("spy", **matchup)[1]("decide")]
    assert seen[:5] == seen[5:]
    assert seen[0] == pytest.approx(-2.5 / 1.71, abs=0.05)  # the mean and deviation of 0 to 5


def test_scoring_leaves_a_wrappers_state_alone(run):
    printed = run("spy", steps=4, evaluations=4, wrappers=["plugin.counting"])[1]
    assert printed("act") == ["[1.]", "[2.]", "[3.]", "[4.]"]


def test_the_scoring_environment_can_differ(run):
    options = {"env_kwargs": {"pay": 2, "length": 3}, "eval_env_kwargs": {"pay": 10}}
    result, _ = run("spy", steps=9, **options)
    assert (result.online, result.final) == (6, 30)


def test_exact_scores_and_the_optimum_are_the_scoring_environments(train):
    options = {"env_kwargs": {"map": "S.G"}, "eval_env_kwargs": {"goal_reward": 5}}
    (result,) = train("q-learning", "zoo/GridWorld-v0", steps=500, **options)
    assert result.final == result.optimum == 4.99
    assert result.online < 1


@pytest.mark.parametrize(
    ("reduce", "score"), [("last", 5), ("sum", 15), ("mean", 3), ("max", 5), ("min", 1)]
)
def test_a_score_from_info(run, reduce, score):
    result, _ = run("spy", steps=10, score={"info": "t", "reduce": reduce})
    assert (result.online, result.final, result.auc) == (score, score, score)


def test_a_policy_with_memory_is_sampled_with_its_memory_reset(run):
    result, _ = run("remembering", "zoo/AliasedCorridor-v0", steps=1, final_episodes=2000)
    assert not result.exact
    assert result.final == pytest.approx(0.984, abs=0.001)  # the best with memory


def test_inherited_probabilities_do_not_speak_for_a_new_decide(run):
    result, _ = run("stubborn", "CliffWalking-v1", steps=10, max_episode_steps=9)
    assert (result.exact, result.final) == (False, -9)


def test_a_subclass_of_a_known_environment_is_stepped_and_sampled(run):
    result, _ = run("q-learning", "Generous-v0", steps=10)
    assert (result.exact, result.engine, result.final, result.optimum) == (False, "python", 1, None)


@pytest.mark.parametrize("engine", ["auto", "python"])
@pytest.mark.parametrize("action", [4, -1, 1.5])
def test_an_action_outside_the_space_fails_the_run(train, engine, action):
    plugin = PLUGIN.replace("Form.RAW", "Form.INDEX")
    with pytest.raises(ValueError, match="not an integer from 0 to 3"):
        train({"spy": {"action": action}}, "FrozenLake-v1", 1, engine, plugin, steps=5)


def test_a_nan_fails_the_run(run):
    with pytest.raises(Exception, match=r"'weights' holds a NaN"):
        run("broken", "FrozenLake-v1", steps=5)


@pytest.mark.parametrize(("env", "limit"), [("CliffWalking-v1", 1000), ("Walk-v0", 10_000)])
def test_an_environment_with_no_limit_gets_one(run, env, limit):
    options = {"length": -1} if env == "Walk-v0" else {}
    matchup = {"episodes": 1, "env_kwargs": options, "final_episodes": 1}
    result, _ = run({"spy": {"action": 0}}, env, **matchup)
    assert (result.steps, result.training_cut) == (limit, 1)


def test_a_run_does_not_depend_on_those_before_it(train):
    forwards, backwards = (
        train("q-learning", "FrozenLake-v1", seeds, steps=2001) for seeds in ([0, 1], [1, 0])
    )
    scores = [
        {(run.auc, run.online, run.episodes) for run in runs} for runs in (forwards, backwards)
    ]
    assert scores[0] == scores[1]
    assert len(scores[0]) == 2
