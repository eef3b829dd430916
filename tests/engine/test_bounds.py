"""A NaN, or a value of the wrong kind, fails a run. One outside a Box is only noted."""

import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

from zoo import Form
from zoo.environments.bounds.real_envs import Observer
from zoo.environments.space_conversion import adapt_observations

PLUGIN = """
    import gymnasium
    import numpy as np
    import zoo
    from gymnasium import spaces

    SPACES = {
        "index": spaces.Discrete(3),
        "vector": spaces.Box(0, 1, (1,)),
        "long": spaces.Box(0, np.arange(1, 41, dtype=np.float32)),
        "image": spaces.Box(0, 9, (36, 36), np.uint8),
        "counts": spaces.Box(0, 3, (2,), np.int64),
        "dict": spaces.Dict(a=spaces.Discrete(3), b=spaces.Box(0, 1, (1,))),
    }

    class Faulty(gymnasium.Env):
        '''Shows `shown` and pays `pay` on step 400, which is past the audit of its twin.'''
        def __init__(self, kind="vector", shown=0, pay=0, continuous=False):
            self.kind, self.shown, self.pay, self.t = kind, float(shown), float(pay), 0
            self.observation_space = SPACES[kind]
            self.action_space = spaces.Box(-1, 1, (1,)) if continuous else spaces.Discrete(2)

        def observe(self, x):
            if self.kind == "index":
                return int(x) if x == x else x
            if self.kind == "dict":
                return {"a": 0, "b": np.full(1, x)}
            return np.full(self.observation_space.shape, x, np.float32)

        def reset(self, seed=None, options=None):
            self.t = 0
            return self.observe(0), {}

        def step(self, action):
            self.t += 1
            shown, pay = (self.shown, self.pay) if self.t == 400 else (0, float(np.sum(action)))
            return self.observe(shown), pay, False, False, {"t": self.t}

    gymnasium.register("Faulty-v0", Faulty, max_episode_steps=400)

    @zoo.compiled
    class Twin:
        bit_exact = True

        def __init__(self, env):
            self.rng, self.shown, self.pay, self.t = env.np_random, env.shown, env.pay, 0

        def reset(self):
            self.t = 0
            return np.zeros(1, np.float32)

        def step(self, action):
            self.t += 1
            shown, pay = (self.shown, self.pay) if self.t == 400 else (0.0, float(action))
            return np.full(1, shown, np.float32), pay, False

    @zoo.hookimpl
    def zoo_twin(env):
        if type(env) is Faulty and env.kind == "vector" and not env.action_space.shape:
            return Twin(env)

    class Fixed(zoo.Agent):
        observation_forms = action_forms = (zoo.Form.RAW,)

        def __init__(self, task, rng, action=0, deployed=0, form: str = "raw"):
            self.action, self.deployed = (
                np.full(1, float(x)) if task.action_space.shape else x for x in (action, deployed)
            )

        @classmethod
        def observation_forms_for(cls, given):
            return (zoo.Form(given.get("form", "raw")),)

        def act(self, observation):
            return self.action

        def decide(self, observation, rng):
            return self.deployed

    class Formal(Fixed):
        action_forms = (zoo.Form.INDEX, zoo.Form.VECTOR)

    class Stubborn(Fixed, zoo.SelfTrainingAgent):
        '''Shrugs off errors.'''
        def train(self, env):
            env.reset()
            while True:
                try:
                    env.step(self.action)
                except Exception:
                    env.reset()

    @zoo.hookimpl
    def zoo_agents():
        return {"fixed": Fixed, "formal": Formal, "stubborn": Stubborn}
"""
ENGINES = ["auto", "python"]


@pytest.fixture
def run(train):
    def run_one(agent="fixed", engine="python", env="Faulty-v0", **matchup):
        settings = {"steps": 400, "evaluations": 2, "eval_episodes": 1, "final_episodes": 1}
        return train(agent, env, 1, engine, PLUGIN, **settings | matchup)[0]

    return run_one


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("where", ["env_kwargs", "eval_env_kwargs"])
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"shown": "nan"}, "gave an observation with a NaN"),
        ({"pay": "nan"}, "gave a reward that is NaN or infinite"),
        ({"pay": "-inf"}, "gave a reward that is NaN or infinite"),
    ],
)
def test_both_engines_give_the_same_cause(run, engine, where, fault, cause):
    sound = {"eval_env_kwargs": {"shown": 0, "pay": 0}}
    with pytest.raises(ValueError, match=cause) as failure:
        run(engine=engine, **sound | {where: fault})
    on_twin = any(entry.path.name == "twins.py" for entry in failure.traceback)
    assert on_twin == (engine == "auto")


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("where", ["env_kwargs", "eval_env_kwargs"])
@pytest.mark.parametrize(
    ("shown", "note"),
    [
        (1 + 1e-6, None),  # a rounding error
        (1.01, "observation[0] went above its bound of 1"),
        (-3, "observation[0] went below its bound of 0"),
    ],
)
def test_both_engines_note_a_value_outside_a_box(run, engine, where, shown, note):
    result = run(engine=engine, **{"eval_env_kwargs": {"shown": 0}, where: {"shown": shown}})
    assert (result.final, result.out_of_bounds) == (0, note)


@pytest.mark.parametrize(
    ("kind", "form", "note"),
    [
        ("index", "index", None),
        ("index", "vector", None),
        ("index", "raw", None),
        ("long", "vector", "observation[0] went above its bound of 1"),
        ("counts", "index", "observation[0] went above its bound of 3"),
        ("image", "image", "observation[0, 0] went above its bound of 9"),
        ("dict", "vector", "observation['b'][0] went above its bound of 1"),
        ("dict", "raw", "observation['b'][0] went above its bound of 1"),
    ],
)
def test_observations_are_judged_in_every_form(run, kind, form, note):
    def showing(shown):
        return run({"fixed": {"form": form}}, env_kwargs={"kind": kind, "shown": shown})

    with pytest.raises(ValueError, match="gave an observation with a NaN"):
        showing("nan")
    if note:
        assert showing(50).out_of_bounds == note
    else:
        with pytest.raises(ValueError, match="gave an observation outside its space"):
            showing(50)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("agent", ["fixed", "formal"])
@pytest.mark.parametrize("when", ["action", "deployed"])
def test_actions_are_judged_raw_or_not(run, engine, agent, when):
    with pytest.raises(ValueError, match="not an integer from 0 to 1"):
        run({agent: {when: 2}}, engine)
    with pytest.raises(ValueError, match="chose an action with a NaN"):
        run({agent: {when: "nan"}}, engine, "MountainCarContinuous-v0", max_episode_steps=5)


@pytest.mark.parametrize("agent", ["fixed", "formal"])
def test_continuous_actions_are_clipped(run, agent):
    assert run({agent: {"deployed": 7}}, env_kwargs={"continuous": True}).final == 399


@pytest.mark.parametrize(
    ("parameters", "matchup", "cause"),
    [
        ({"action": 2}, {}, "not an integer"),
        ({"deployed": 2}, {}, "not an integer"),
        ({}, {"env_kwargs": {"pay": "nan"}, "eval_env_kwargs": {"pay": 0}}, "reward"),
    ],
)
def test_an_agent_that_owns_its_loop_cannot_shrug_off_a_fault(run, parameters, matchup, cause):
    with pytest.raises(ValueError, match=cause):
        run({"stubborn": parameters}, **matchup)


def test_a_wrapper_hides_no_fault_of_the_score(run):
    clipped = {"gymnasium.wrappers.ClipReward": {"max_reward": 1}}
    with pytest.raises(ValueError, match="reward"):
        run(wrappers=[clipped], env_kwargs={"pay": "inf"})


def test_bounds_are_those_that_the_agent_sees(run):
    normalised = {"wrappers": ["gymnasium.wrappers.NormalizeObservation"]}
    assert run(env_kwargs={"shown": 2}, **normalised).out_of_bounds is None
    with pytest.raises(ValueError, match="with a NaN"):
        run(env_kwargs={"shown": "nan"}, **normalised)


bounds = st.floats(-1e6, 1e6, width=32)
leaves = (
    st.builds(spaces.Discrete, st.integers(1, 4), start=st.integers(-2, 2))
    | st.builds(spaces.MultiBinary, st.sampled_from([2, (6, 6)]))
    | st.builds(spaces.MultiDiscrete, st.just([2, 3]), start=st.sampled_from([[0, 0], [-1, 4]]))
    | st.builds(
        lambda a, b, shape: spaces.Box(min(a, b), max(a, b), shape),
        *(bounds, bounds, st.sampled_from([(), (2,), (6, 6)])),
    )
)


@pytest.mark.filterwarnings("ignore")
@given(leaves, st.integers(0, 100), st.sampled_from([np.nan, 1e7, -1e7]))
def test_a_spaces_samples_pass_until_one_entry_is_spoilt(space, seed, spoilt):
    nested = spaces.Dict(x=spaces.Tuple([spaces.Discrete(1), space]), seed=seed)
    observer, sample = Observer(nested, adapt_observations(nested, [Form.RAW])), nested.sample()
    assert np.array_equal(observer.to_agent(sample)["x"][1], sample["x"][1])
    assert observer.out_of_bounds is None
    value = np.array(sample["x"][1], float)
    value.flat[seed % value.size] = spoilt
    if isinstance(space, spaces.Box) and not np.isnan(spoilt):
        observer.to_agent({"x": (0, value)})
        index = list(map(int, np.unravel_index(seed % value.size, value.shape))) or ""
        side = "above" if spoilt > 0 else "below"
        assert observer.out_of_bounds.startswith(f"observation['x'][1]{index} went {side}")
        return
    with pytest.raises(ValueError, match="with a NaN" if np.isnan(spoilt) else "outside its space"):
        observer.to_agent({"x": (0, value)})
