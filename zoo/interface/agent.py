"""The agent interface."""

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
    """How an agent wants observations or actions. The host converts to and from the real space."""

    INDEX = "index"  # an int from 0, for any finite space
    VECTOR = "vector"  # a flat float32 array; finite observations are one-hot, part by part
    IMAGE = "image"  # observations only: uint8 [channel, row, column], stacked frames as channels
    RAW = "raw"  # whatever the environment uses


@dataclass(frozen=True)
class Task:
    """The problem as an agent sees it. The spaces are already in the forms that it asked for."""

    observation_space: gymnasium.Space[Any]
    action_space: gymnasium.Space[Any]
    steps: int  # the budget; with a budget in episodes, the most steps that they can take
    episodes: int | None  # the budget, if it is counted in episodes
    max_episode_steps: int
    recorded: int | None = None  # the steps in the file, if it learns from one
    masked: bool = False  # whether the host will call `allow`
    discount: float = 1.0  # of the values that a `Predictor` estimates
    offers_masks: bool = False  # whether the environment has a method `action_masks`
    shares_simulator: bool = False  # whether only one instance of the environment can run at a time

    @property
    def n_observations(self) -> int:
        """How many observations there are, in the index form."""
        return int(self.observation_space.n)  # type: ignore[attr-defined]

    @property
    def n_actions(self) -> int:
        """How many actions there are, in the index form."""
        return int(self.action_space.n)  # type: ignore[attr-defined]


class Transition(NamedTuple):
    """One step of experience. Read it by name: it may gain fields."""

    observation: Any
    action: Any
    reward: float
    next_observation: Any  # the true last observation, also when the episode is over
    terminated: bool  # the return ends here
    truncated: bool  # the episode was cut short: bootstrap, unless it also terminated
    progress: float  # the share of the budget spent so far, from 0 to 1
    ratio: float = 1.0  # for a `Predictor`: the action's chance in the policy over the behaviour


@compiled
def sample(probabilities: NDArray[np.float64], rng: np.random.Generator) -> int:
    """Draw an index from a distribution."""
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
    """A learner that the host drives, step by step.

    The constructor takes the `Task`, a `numpy.random.Generator`, and then the agent's parameters.
    Their annotations and defaults give validation and `zoo describe`.

    Implement `act`, `learn`, and the deployed policy: `probabilities` or `decide`.
    """

    #: The forms that the agent accepts, in order of preference.
    observation_forms: ClassVar[tuple[Form, ...]] = (Form.INDEX,)
    action_forms: ClassVar[tuple[Form, ...]] = (Form.INDEX,)
    #: Whether `learn` alone, on steps that another policy took, is enough for the agent.
    learns_offline: ClassVar[bool] = False
    #: False for a fixed policy, which `zoo check` then does not expect to improve.
    learns: ClassVar[bool] = True
    #: Whether the constructor's `**kwargs` take any name. `configure` must then check them.
    takes_any_parameter: ClassVar[bool] = False
    #: The attributes, dotted for those of parts, that hold what was learned: arrays, or
    #: PyTorch modules.
    learned: ClassVar[tuple[str, ...]] = ()
    #: What `zoo tune` tries, by parameter: a list, or `{"low": 0.01, "high": 1, "log": True}`.
    search_space: ClassVar[Mapping[str, Any]] = {}
    #: Whether the deployed policy is stochastic, and can take its likeliest action instead. The
    #: host then deploys it in the way that scores better, or that a parameter `deterministic` says.
    has_mode: bool = False
    #: Set by the host while it asks such a policy for its likeliest action.
    use_mode: bool = False

    def __init__(self, task: Task, rng: np.random.Generator) -> None:
        pass

    @classmethod
    def observation_forms_for(cls, given: Mapping[str, Any]) -> tuple[Form, ...]:
        """The accepted forms, where they depend on the parameters that the user gave."""
        return cls.observation_forms

    @classmethod
    def accepts_observations(cls, space: gymnasium.Space[Any], given: Mapping[str, Any]) -> bool:
        """Whether to get this space's observations unchanged, instead of in one of the forms."""
        return False

    @classmethod
    def accepts_actions(cls, space: gymnasium.Space[Any], given: Mapping[str, Any]) -> bool:
        """Whether to give this space's actions unchanged, instead of in one of the forms."""
        return False

    @classmethod
    def search_space_for(cls, given: Mapping[str, Any]) -> Mapping[str, Any]:
        """What `zoo tune` tries, where that depends on the parameters that the user gave."""
        return cls.search_space

    @classmethod
    def parameter_hint(cls, name: str) -> str | None:
        """What to tell a user who gives a parameter that it lacks, in place of the nearest name."""
        return None

    @classmethod
    def note(cls, params: Mapping[str, Any]) -> str | None:
        """What the board should say of the agent, such as 'adds double targets to DQN'."""
        return None

    @classmethod
    def configure(cls, task: Task, given: Mapping[str, Any]) -> dict[str, Any]:
        """Defaults that depend on the task or on the parameters that the user gave.

        This runs before any training. Raise `Unsuitable` to refuse the task.
        """
        return {}

    @classmethod
    def check_parameters_for(cls, task: Task, params: Mapping[str, Any]) -> None:
        """Raise `Unsuitable` if a run cannot work with these values, which are the final ones."""

    @classmethod
    def modules(cls, params: Mapping[str, Any]) -> Iterable[str]:
        """Modules that a run with these parameters imports by name, so that its key covers them."""
        return ()

    @classmethod
    def honours_masks_with(cls, given: Mapping[str, Any]) -> bool:
        """Whether `allow` binds the agent, where that depends on the parameters that it got."""
        return overrides(cls, "allow")

    def allow(self, mask: NDArray[np.bool_]) -> None:
        """Hear which actions are legal, in a matchup with masks. Override this to honour them.

        It comes before each `act`, `probabilities` and `decide`, for their observation, and before
        each `learn`, for its `next_observation`. Copy the array: the host reuses it.
        """

    def act(self, observation: Any) -> Any:
        """Choose an action while training."""
        raise NotImplementedError

    def learn(self, step: Transition) -> None:
        """Learn from the step that followed the last `act`."""

    def probabilities(self, observation: Any) -> NDArray[np.float64]:
        """The deployed policy's probability of each action. It must not affect learning."""
        raise NotImplementedError

    def decide(self, observation: Any, rng: np.random.Generator) -> Any:
        """The deployed policy's action, drawn with `rng`. It must not affect learning.

        A class that defines both this and `probabilities` promises that they agree.
        """
        return sample(self.probabilities(observation), rng)

    def reset_memory(self) -> None:
        """Clear the deployed policy's memory, before each evaluation episode.

        A policy with memory is always scored by sampling.
        """

    @interpreted
    def arrays(self) -> dict[str, NDArray[Any]]:
        """What was learned. The host stores it, and fails a run in which it holds a NaN."""
        held = {name: attrgetter(name)(self) for name in self.learned}
        arrays = {name: each for name, each in held.items() if not hasattr(each, "state_dict")}
        return arrays | {name: each.cpu().numpy() for name, each in tensors_of(self).items()}

    @interpreted
    def restore(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        """Put back what `arrays` returned."""
        for name, array in self.arrays().items():
            array[...] = arrays[name]
        for name, tensor in tensors_of(self).items():  # on a GPU, its array was only a copy
            tensor.copy_(tensor.new_tensor(arrays[name]))


def tensors_of(agent: Agent) -> dict[str, Any]:
    """The weights and buffers of the modules that `learned` names."""
    return {
        f"{name}.{key}": tensor
        for name in agent.learned
        for key, tensor in getattr(attrgetter(name)(agent), "state_dict", dict)().items()
    }


class SelfTrainingAgent(Agent):
    """An agent that owns its training loop: it implements `train` for `act` and `learn`."""

    @interpreted
    def train(self, env: gymnasium.Env[Any, Any]) -> None:
        """Learn from `env`, whose attribute `progress` is the share of the budget spent.

        The host scores the deployed policy from inside `env.step`, and ends this call by raising
        from the first step past the budget.
        """
        raise NotImplementedError


class Planner(Agent):
    """A reference that is given the model and sees the true state. It is shown but never ranked."""

    def plan(self, model: Model, actions: NDArray[np.int32]) -> None:
        """Fill in `actions[t, state]`, the action to take at each step `t` of an episode."""
        raise NotImplementedError


class Predictor(Agent):
    """An agent that estimates a given policy's values: it implements `learn` and `value`."""

    def value(self, observation: Any) -> float:
        """The estimated return from an observation. It must not affect learning."""
        raise NotImplementedError


def owner(cls: type[Agent], method: str) -> type:
    plain: type = getattr(cls, "_plain", cls)  # a lowered object's class repeats every method
    return next(base for base in plain.__mro__ if method in vars(base))


def overrides(cls: type[Agent], method: str) -> bool:
    """Whether a class has its own version of one of the methods above."""
    return owner(cls, method) not in (Agent, SelfTrainingAgent, Planner, Predictor)


@contextlib.contextmanager
def using_mode(agent: Agent, mode: bool | None) -> Iterator[None]:
    """A block in which, if `mode`, the deployed policy takes its likeliest action."""
    if not mode:
        yield
        return
    agent.use_mode = True
    try:
        yield
    finally:
        agent.use_mode = False


def honours_masks(cls: type[Agent], given: Mapping[str, Any]) -> bool:
    return issubclass(cls, Planner) or cls.honours_masks_with(given)


def states_probabilities(cls: type[Agent]) -> bool:
    """Whether `probabilities` is the whole truth about the deployed policy."""
    agree = not overrides(cls, "decide") or owner(cls, "decide") is owner(cls, "probabilities")
    return overrides(cls, "probabilities") and agree and not overrides(cls, "reset_memory")
