"""Recording an agent's steps, and learning from recorded ones."""

from collections.abc import Iterable
from typing import Any

import gymnasium
import numpy as np

from zoo.environments.budget_counting import EpisodeCounter
from zoo.environments.dataset_files import NAMES, Columns
from zoo.environments.making import Env, Step
from zoo.environments.space_conversion import to_digits
from zoo.interface.agent import Agent, Transition
from zoo.interface.decorators import compiled


class Recorder(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Keeps every transition, for `zoo record`."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self.steps: list[tuple[Any, ...]] = []

    def reset(self, **arguments: Any) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(**arguments)
        self.last = as_array(self.observation_space, observation)
        return observation, info

    def step(self, action: Any) -> Step:
        taken = as_array(self.action_space, action)  # which the environment may change in place
        observation, reward, terminated, truncated, _ = step = self.env.step(action)
        before, self.last = self.last, as_array(self.observation_space, observation)
        self.steps.append((before, taken, float(reward), self.last, terminated, truncated))
        return step


def columns_of(recorders: Iterable[Recorder]) -> Columns:
    """The recorded steps as arrays, one environment after another."""
    steps = (step for each in recorders for step in each.steps)
    return dict(zip(NAMES, map(np.array, zip(*steps, strict=True)), strict=True))


def as_array(space: gymnasium.Space[Any], value: Any) -> Any:
    return (
        np.array(to_digits(space, value)) if space.shape is None else np.array(value, space.dtype)
    )


@compiled
class Dataset:
    """Recorded transitions, in the agent's forms."""

    def __init__(self, columns: Columns) -> None:
        self.observations = columns["observation"]
        self.next_observations = columns["next_observation"]
        self.actions, self.rewards = columns["action"], columns["reward"]
        self.terminated, self.truncated = columns["terminated"], columns["truncated"]

    def step(self, row: int, progress: float) -> Transition:
        return Transition(
            self.observations[row],
            self.actions[row],
            self.rewards[row],
            self.next_observations[row],
            self.terminated[row],
            self.truncated[row],
            progress,
            1.0,
        )


@compiled
def replay_dataset(agent: Agent, dataset: Dataset, counter: EpisodeCounter, until: int) -> None:
    """Have the agent learn from the steps in order, repeatedly, until `until` steps are spent."""
    for spent in range(counter.spent, until):
        agent.learn(dataset.step(spent % len(dataset.rewards), (spent + 1) / counter.budget))
    counter.steps = counter.spent = until
