"""Tiny decision processes, each of which isolates one thing that an agent must get right."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium import spaces

from zoo.interface.model import Model, Outcome

START, RICH, POOR, OTHER = range(4)  # states, and the looks that they have
LOOKS, SIDE = 4, 36

OBSERVATIONS: dict[str, spaces.Space[Any]] = {
    "finite": spaces.Discrete(LOOKS),
    "vector": spaces.Box(0, 1, (LOOKS,), np.float32),
    "image": spaces.Box(0, 255, (1, SIDE, SIDE), np.uint8),
    "Dict": spaces.Dict(look=spaces.Discrete(LOOKS), one_hot=spaces.Box(0, 1, (LOOKS,))),
}


class Setting(NamedTuple):
    """The spaces in which a process is shown."""

    observations: str  # a key of OBSERVATIONS
    actions: str  # finite or continuous

    def __str__(self) -> str:
        return f"{self.observations} observations and {self.actions} actions"

    def show(self, look: int) -> Any:
        one_hot = np.eye(LOOKS, dtype=np.float32)[look]
        if self.observations == "image":  # one bright quarter
            quarter = np.ones((1, SIDE // 2, SIDE // 2))
            return np.kron(255 * one_hot.reshape(1, 2, 2), quarter).astype(np.uint8)
        shown = {"finite": look, "vector": one_hot, "Dict": {"look": look, "one_hot": one_hot}}
        return shown[self.observations]

    def action_space(self, n: int) -> spaces.Space[Any]:
        return spaces.Discrete(n) if self.actions == "finite" else spaces.Box(-1, 1, (n - 1,))

    def meaning(self, action: Any, n: int) -> int:
        """Which of n actions this is. A continuous one counts its positive entries."""
        if self.actions == "continuous" and np.shape(action) == (n - 1,):
            if not np.isnan(action).any():
                return int(np.sum(np.asarray(action) > 0))
        elif self.actions == "finite" and spaces.Discrete(n).contains(action):
            return int(action)
        raise ValueError(f"the action {action!r} is not in {self.action_space(n)}")


@dataclass(frozen=True)
class Process:
    """`table[state][action]` is the next state, the reward and `terminated`."""

    table: tuple[tuple[tuple[int, float, bool], ...], ...]
    start: tuple[float, ...]
    looks: tuple[int, ...] = (START, RICH, POOR, OTHER)
    limit: int = 10
    watched: int = 0  # the action that the agent's leaning is measured by

    @property
    def n_actions(self) -> int:
        return len(self.table[0])

    def model(self, setting: Setting) -> Model:
        table: dict[int, dict[int, list[Outcome]]] = {
            state: {action: [(1.0, *outcome)] for action, outcome in enumerate(row)}
            for state, row in enumerate(self.table)
        }
        model = Model.from_table(table, self.start)
        model.observations = [setting.show(look) for look in self.looks]
        return model


def matching(watched: int) -> Process:
    """One step. `watched` pays at START, and the other action pays at RICH."""
    table = tuple(
        tuple((POOR, float((action == watched) == (state == START)), True) for action in (0, 1))
        for state in range(LOOKS)
    )
    return Process(table, (0.5, 0.5, 0, 0), watched=watched)


def fork(
    watched: int, to: int, *, terminated: bool, limit: int = 10, hollow_look: int = OTHER
) -> Process:
    """At START, `watched` pays nothing and leads `to` a state, and the other action pays 0.3.

    Episodes also start at RICH, which pays 1, and at POOR, so that the agent knows their worth
    whatever values it starts from. OTHER is hollow: it pays nothing, whatever it looks like.
    """
    choices = [(to, 0.0, terminated), (POOR, 0.3, True)]
    start = tuple(reversed(choices) if watched else choices)
    rich, nothing = ((RICH, 1.0, True),) * 2, ((POOR, 0.0, True),) * 2
    looks = (START, RICH, POOR, hollow_look)
    return Process((start, rich, nothing, nothing), (0.25, 0.6, 0.15, 0), looks, limit, watched)


def ring() -> Process:
    """Three actions, episodes that end in both ways, and a reward that gives every step away."""
    table = tuple(
        tuple(
            (
                (state + action) % LOOKS,
                (action == (state + 1) % 3) + np.sqrt(2 + 3 * state + action).item() / 20,
                (state, action) in ((1, 2), (3, 1)),
            )
            for action in range(3)
        )
        for state in range(LOOKS)
    )
    return Process(table, (1 / LOOKS,) * LOOKS, limit=5, watched=1)


class Probe(gymnasium.Env[Any, Any]):
    def __init__(self, process: Process, setting: Setting, modelled: bool) -> None:
        self.process, self.setting, self.modelled = process, setting, modelled
        self.observation_space = OBSERVATIONS[setting.observations]
        self.action_space = setting.action_space(process.n_actions)
        self.state, self.thresholds = START, np.cumsum(process.start)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.state = int(self.thresholds.searchsorted(self.np_random.random(), "right"))
        return self.observe(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        taken = self.setting.meaning(action, self.process.n_actions)
        self.state, reward, terminated = self.process.table[self.state][taken]
        return self.observe(), reward, terminated, False, {}

    def observe(self) -> Any:
        return self.setting.show(self.process.looks[self.state])
