"""A default that a subclass declares wins over what its parents fit to the task."""

import pytest
from gymnasium import spaces
from pydantic import Field

from zoo import Agent, Unsuitable
from zoo.parts.linear.parameters import FEATURES_EPSILON
from zoo.registry.defaults import resolve
from zoo_classic import DoubleQLearning, ExpectedSarsa, MonteCarlo, QLearning, Sarsa
from zoo_dqn import DQN
from zoo_policy import ActorCritic, Reinforce
from zoo_sb3 import SB3DQN, SB3PPO

BOX = spaces.Box(-1, 1, (2,))
VALUE_METHODS = (QLearning, DoubleQLearning, Sarsa, ExpectedSarsa, MonteCarlo)


def variant(parent, name, default):
    scope = {"parent": parent, "default": default}
    exec(f"class Variant(parent):\n def __init__(self, task, rng, {name}=default, **p): ...", scope)
    return scope["Variant"]


@pytest.mark.parametrize("observations", [3, BOX])
@pytest.mark.parametrize(
    ("parent", "name", "value"),
    [
        *((each, name, 0.3) for each in VALUE_METHODS for name in ("epsilon", "alpha")),
        *((each, "n_steps", 4) for each in (*VALUE_METHODS, DQN, SB3DQN)),
        (QLearning, "trace_decay", 0.5),
        (Reinforce, "gamma", 0.5),
        (Reinforce, "net_arch", (8,)),
        (ActorCritic, "net_arch", (8,)),
        (DQN, "preset", "textbook"),
        (SB3PPO, "n_steps", 256),
    ],
)
def test_a_variants_default_counts_as_given(task, observations, parent, name, value):
    problem = task(observations)
    expected = resolve(parent, problem, {name: value})
    assert resolve(variant(parent, name, value), problem, {}) == expected


def test_a_default_reaches_the_parent_in_the_form_that_it_takes(task):
    expected = resolve(Sarsa, task(BOX), {"features": "fourier"})
    assert resolve(variant(Sarsa, "features", "fourier"), task(BOX), {}) == expected
    assert resolve(variant(Sarsa, "features", None), task(BOX), {})["features"].kind == "tiles"


def test_a_default_is_checked_against_what_is_given(task):
    with pytest.raises(Unsuitable, match="do the same job"):
        resolve(variant(Sarsa, "n_steps", 3), task(), {"trace_decay": 0.5})


def test_monte_carlo_fits_its_own_epsilon_to_features(task):
    assert resolve(MonteCarlo, task(BOX), {})["epsilon"] == FEATURES_EPSILON


class Parent(Agent):
    def __init__(self, task, rng, size: int = 1, rate: float = 0.1, total: float = 0): ...

    @classmethod
    def configure(cls, task, given):
        return {"size": 2, "rate": 0.2, "total": given.get("size", 2) * given.get("rate", 0.2)}


class Child(Parent):
    def __init__(self, task, rng, size: int = Field(10, gt=0), rate: float = 0.5, **params): ...

    @classmethod
    def configure(cls, task, given):
        fitted = super().configure(task, given)
        return fitted if "rate" in given else fitted | {"rate": 0.7}


def test_a_class_fits_its_own_defaults_but_not_those_of_its_subclasses(task):
    assert resolve(Parent, task(), {}) == {"size": 2, "rate": 0.2, "total": 0.4}
    assert resolve(Child, task(), {}) == {"size": 10, "rate": 0.7, "total": 5}
    assert resolve(Child, task(), {"size": 4}) == {"size": 4, "rate": 0.7, "total": 2}
    assert resolve(variant(Child, "rate", 0.9), task(), {}) == {"size": 10, "rate": 0.9, "total": 9}


def test_a_parent_still_fits_a_parameter_that_only_its_subclasses_declare(task):
    class Base(Agent):
        @classmethod
        def configure(cls, task, given):
            return {"size": 2}

    assert resolve(variant(Base, "size", 1), task(), {}) == {"size": 2}


def test_an_agent_can_refuse_the_final_values(task):
    class Careful(Parent):
        @classmethod
        def check_parameters_for(cls, task, params):
            raise Unsuitable(str(params))

    with pytest.raises(Unsuitable, match=r"'size': 2, 'rate': 3.0, 'total': 6.0"):
        resolve(Careful, task(), {"rate": 3})
