"""Recording an agent's steps, and learning from recorded ones."""

from typing import Any

import gymnasium
import numpy as np

from zoo.agent import Agent, Transition
from zoo.config.environments import Env
from zoo.config.recordings import NAMES, Columns
from zoo.engine.loop import Ledger
from zoo.engine.real import Step
from zoo.marks import compiled
from zoo.spaces import to_digits


class Recorder(gymnasium.Wrapper[Any, Any, Any, Any]):
    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self.steps: list[tuple[Any, ...]] = []

    def reset(self, **arguments: Any) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(**arguments)
        self.last = numbers(self.observation_space, observation)
        return observation, info

    def step(self, action: Any) -> Step:
        observation, reward, terminated, truncated, _ = step = self.env.step(action)
        before, self.last = self.last, numbers(self.observation_space, observation)
        taken = numbers(self.action_space, action)
        self.steps.append((before, taken, float(reward), self.last, terminated, truncated))
        return step

    def columns(self) -> Columns:
        return dict(zip(NAMES, map(np.array, zip(*self.steps, strict=True)), strict=True))


def numbers(space: gymnasium.Space[Any], value: Any) -> Any:
    return (
        np.array(to_digits(space, value)) if space.shape is None else np.array(value, space.dtype)
    )


@compiled
class Dataset:
    def __init__(self, columns: Columns) -> None:
        self.observations, self.next_observations = (
            columns["observation"],
            columns["next_observation"],
        )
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
def study(agent: Agent, dataset: Dataset, ledger: Ledger, until: int) -> None:
    """Show the steps in order, again and again, until that much of the budget is spent."""
    for spent in range(ledger.spent, until):
        agent.learn(dataset.step(spent % len(dataset.rewards), (spent + 1) / ledger.budget))
    ledger.steps = ledger.spent = until
