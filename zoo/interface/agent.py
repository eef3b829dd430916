"""The agent interface: `Agent`, its three special kinds, and the data that an agent is given.

zoo itself, called the host, owns the training loop. In outline, one run is:

    agent = MyAgent(task, rng, **params)
    while the budget lasts:
        action = agent.act(observation)
        ...  # step the environment
        agent.learn(Transition(observation, action, reward, next_observation, ...))

At intervals the host pauses training and scores the agent's *deployed policy*: the policy that the
agent would follow if training stopped there, such as the greedy policy in Q-learning.
"""

from __future__ import annotations

import contextlib
import enum
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from operator import attrgetter
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from zoo.interface.decorators import compiled, interpreted
from zoo.interface.model import Model

if TYPE_CHECKING:
    import gymnasium


class Form(enum.Enum):
    """A representation of observations or actions that an agent can ask for.

    The host converts between this form and the environment's own space.
    """

    INDEX = "index"  # an int from 0, for any finite space
    VECTOR = "vector"  # a flat float32 array; finite observations are one-hot, part by part
    IMAGE = "image"  # observations only: uint8 [channel, row, column], stacked frames as channels
    RAW = "raw"  # whatever the environment uses


@dataclass(frozen=True)
class Task:
    """The problem as an agent sees it, with the spaces in the forms that the agent asked for."""

    observation_space: gymnasium.Space[Any]
    action_space: gymnasium.Space[Any]
    steps: int  # the budget, or the most steps that a budget in episodes can take
    episodes: int | None  # the budget, if it is counted in episodes
    max_episode_steps: int
    recorded: int | None = None  # the number of steps in the dataset, in offline learning
    masked: bool = False  # whether the host will call `allow`
    discount: float = 1.0  # the discount of the values that a `Predictor` estimates
    offers_masks: bool = False  # whether the environment has a method `action_masks`
    shares_simulator: bool = False  # whether only one instance of the environment can run at a time

    @property
    def n_observations(self) -> int:
        """The number of observations, for an agent that uses `Form.INDEX`."""
        return int(self.observation_space.n)  # type: ignore[attr-defined]

    @property
    def n_actions(self) -> int:
        """The number of actions, for an agent that uses `Form.INDEX`."""
        return int(self.action_space.n)  # type: ignore[attr-defined]


class Transition(NamedTuple):
    """One step of experience. Read its fields by name, because more may be added."""

    observation: Any
    action: Any
    reward: float
    next_observation: Any  # at the end of an episode, its last observation, not the reset's
    terminated: bool  # the episode reached a terminal state: do not bootstrap
    truncated: bool  # the episode was cut short: bootstrap, unless it also terminated
    progress: float  # the fraction of the budget spent so far, from 0 to 1
    ratio: float = 1.0  # for a `Predictor`, the importance-sampling ratio π(a|s) / b(a|s)


@compiled
def sample(probabilities: NDArray[np.float64], rng: np.random.Generator) -> int:
    """Draw an index with the given probabilities."""
    remaining = rng.random()
    chosen = 0
    for index in range(len(probabilities)):
        if probabilities[index] > 0:
            chosen = index
            remaining -= probabilities[index]
            if remaining < 0:
                break
    return chosen


class Agent:
    """The base class of all agents. A subclass implements:

    - `__init__(task, rng, ...)`, where the arguments after `rng` are the agent's parameters. The
      host validates a user's values against their annotations, and `zoo describe` lists them;
    - `act` and `learn`, for training;
    - `probabilities` or `decide`, for the deployed policy.

    Everything else is optional. In the class methods, `given` holds only the parameters that the
    user set (or whose default a subclass changed), and `params` holds the final values of all.
    """

    #: The forms that the agent accepts, best first.
    observation_forms: ClassVar[tuple[Form, ...]] = (Form.INDEX,)
    action_forms: ClassVar[tuple[Form, ...]] = (Form.INDEX,)
    #: Whether the agent can learn from a dataset: from `learn` alone, with no call to `act`.
    learns_offline: ClassVar[bool] = False
    #: False for a fixed policy, so that `zoo check` does not expect the agent to improve.
    learns: ClassVar[bool] = True
    #: Whether the constructor's `**kwargs` accept any name. If so, `configure` must check them.
    takes_any_parameter: ClassVar[bool] = False
    #: The names of the attributes that hold what the agent has learned, such as "q" or
    #: "critic.weights". Each is an array or a PyTorch module. The host stores them after a run.
    learned: ClassVar[tuple[str, ...]] = ()
    #: The values that `zoo tune` tries for each parameter: a list, or a range such as
    #: `{"low": 0.01, "high": 1, "log": True}`.
    search_space: ClassVar[Mapping[str, Any]] = {}
    #: Whether the deployed policy is stochastic but can also act deterministically, by taking its
    #: most probable action (its mode). The host then uses whichever way scores better, unless the
    #: agent has a parameter `deterministic` that chooses.
    has_mode: bool = False
    #: The host sets this to True while it wants the deployed policy to take its mode.
    use_mode: bool = False

    def __init__(self, task: Task, rng: np.random.Generator) -> None:
        pass

    @classmethod
    def observation_forms_for(cls, given: Mapping[str, Any]) -> tuple[Form, ...]:
        """Override this if the accepted observation forms depend on the parameters."""
        return cls.observation_forms

    @classmethod
    def accepts_observations(cls, space: gymnasium.Space[Any], given: Mapping[str, Any]) -> bool:
        """Return True to receive this space's observations unchanged, not converted to a `Form`."""
        return False

    @classmethod
    def accepts_actions(cls, space: gymnasium.Space[Any], given: Mapping[str, Any]) -> bool:
        """Return True to choose actions directly in this space, not in a `Form`."""
        return False

    @classmethod
    def search_space_for(cls, given: Mapping[str, Any]) -> Mapping[str, Any]:
        """Override this if the values that `zoo tune` should try depend on the parameters."""
        return cls.search_space

    @classmethod
    def parameter_hint(cls, name: str) -> str | None:
        """Return advice for a user who set the unknown parameter `name`.

        With None, the error message suggests the most similar name.
        """
        return None

    @classmethod
    def note(cls, params: Mapping[str, Any]) -> str | None:
        """Return a remark for the board to show, such as 'adds double targets to DQN'."""
        return None

    @classmethod
    def configure(cls, task: Task, given: Mapping[str, Any]) -> dict[str, Any]:
        """Return the defaults that depend on the task or on the parameters that the user set.

        The host calls this before any training. Raise `Unsuitable` to refuse the task.
        """
        return {}

    @classmethod
    def check_parameters_for(cls, task: Task, params: Mapping[str, Any]) -> None:
        """Raise `Unsuitable` if the agent cannot work on this task with these final values."""

    @classmethod
    def modules(cls, params: Mapping[str, Any]) -> Iterable[str]:
        """Return the modules that the agent imports dynamically, as with `importlib`.

        The host repeats a run if its code has changed, but finds only import statements by itself.
        """
        return ()

    @classmethod
    def honours_masks_with(cls, given: Mapping[str, Any]) -> bool:
        """Override this if the agent obeys `allow` only with some parameters."""
        return overrides(cls, "allow")

    def allow(self, mask: NDArray[np.bool_]) -> None:
        """Receive the mask of legal actions. Override this to support action masks.

        In a matchup with masks, the host calls this before each `act`, `probabilities` and `decide`
        with the mask for their observation, and before each `learn` with the mask for its
        `next_observation`. Copy the array to keep it, because the host reuses it.
        """

    def act(self, observation: Any) -> Any:
        """Choose an action while training."""
        raise NotImplementedError

    def learn(self, step: Transition) -> None:
        """Learn from the transition that followed the last `act`."""

    def probabilities(self, observation: Any) -> NDArray[np.float64]:
        """Return the deployed policy's probability of each action, without affecting learning."""
        raise NotImplementedError

    def decide(self, observation: Any, rng: np.random.Generator) -> Any:
        """Return the deployed policy's action, drawn with `rng`, without affecting learning.

        If a class defines both this method and `probabilities`, the two must agree.
        """
        return sample(self.probabilities(observation), rng)

    def reset_memory(self) -> None:
        """Clear the deployed policy's memory. The host calls this before each evaluation episode.

        An agent that overrides this is always scored by playing episodes, never exactly.
        """

    @interpreted
    def arrays(self) -> dict[str, NDArray[Any]]:
        """Return what the agent has learned. The host stores it, and fails the run on a NaN."""
        learned = {name: attrgetter(name)(self) for name in self.learned}
        arrays = {name: each for name, each in learned.items() if not hasattr(each, "state_dict")}
        return arrays | {name: each.cpu().numpy() for name, each in learned_tensors(self).items()}

    @interpreted
    def restore(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        """Load the values that `arrays` returned."""
        for name, array in self.arrays().items():
            array[...] = arrays[name]
        for name, tensor in learned_tensors(self).items():  # on a GPU, `arrays` gave only a copy
            tensor.copy_(tensor.new_tensor(arrays[name]))


def learned_tensors(agent: Agent) -> dict[str, Any]:
    """The weights and buffers of the PyTorch modules that `agent.learned` names."""
    return {
        f"{name}.{key}": tensor
        for name in agent.learned
        for key, tensor in getattr(attrgetter(name)(agent), "state_dict", dict)().items()
    }


class SelfTrainingAgent(Agent):
    """An agent that owns its training loop: it implements `train` instead of `act` and `learn`."""

    @interpreted
    def train(self, env: gymnasium.Env[Any, Any]) -> None:
        """Learn by stepping `env`. `env.progress` is the fraction of the budget spent.

        The host scores the deployed policy from inside `env.step`. The first step past the budget
        raises an exception, which ends this call.
        """
        raise NotImplementedError


class Planner(Agent):
    """An agent that plans on the environment's model and sees the true state.

    The board shows a planner as a reference, and never ranks it.
    """

    def plan(self, model: Model, actions: NDArray[np.int32]) -> None:
        """Fill in `actions[t, state]`, the action to take at each step `t` of an episode."""
        raise NotImplementedError


class Predictor(Agent):
    """An agent that estimates a given policy's values: it implements `learn` and `value`."""

    def value(self, observation: Any) -> float:
        """Return the estimated value of an observation, without affecting learning."""
        raise NotImplementedError


def defining_class(cls: type[Agent], method: str) -> type:
    """The class from which `cls` gets a method."""
    original: type = getattr(cls, "_plain", cls)  # a compiled class has a copy of every method
    return next(base for base in original.__mro__ if method in vars(base))


def overrides(cls: type[Agent], method: str) -> bool:
    """Whether a class has its own version of one of the methods in this file."""
    return defining_class(cls, method) not in (Agent, SelfTrainingAgent, Planner, Predictor)


@contextlib.contextmanager
def using_mode(agent: Agent, mode: bool | None) -> Iterator[None]:
    """Inside this block, the deployed policy takes its most probable action if `mode` is true."""
    if not mode:
        yield
        return
    agent.use_mode = True
    try:
        yield
    finally:
        agent.use_mode = False


def honours_masks(cls: type[Agent], given: Mapping[str, Any]) -> bool:
    """Whether an agent with these parameters takes only legal actions."""
    return issubclass(cls, Planner) or cls.honours_masks_with(given)


def has_exact_probabilities(cls: type[Agent]) -> bool:
    """Whether `probabilities` fully describes the deployed policy, as exact scoring needs."""
    defined_together = defining_class(cls, "decide") is defining_class(cls, "probabilities")
    agree = defined_together or not overrides(cls, "decide")
    return overrides(cls, "probabilities") and agree and not overrides(cls, "reset_memory")
