"""Probes: tiny environments, each of which tests one thing that an agent must get right."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium import spaces

from zoo.interface.model import Model, Outcome

START, GOOD, BAD, DECOY = range(4)  # the states, and their usual observations
N_OBSERVATIONS = 4
SIDE = 36  # of an image, in pixels

OBSERVATION_SPACES: dict[str, spaces.Space[Any]] = {
    "finite": spaces.Discrete(N_OBSERVATIONS),
    "vector": spaces.Box(0, 1, (N_OBSERVATIONS,), np.float32),
    "image": spaces.Box(0, 255, (1, SIDE, SIDE), np.uint8),
    "Dict": spaces.Dict(
        look=spaces.Discrete(N_OBSERVATIONS), one_hot=spaces.Box(0, 1, (N_OBSERVATIONS,))
    ),
}


class ProbeSpaces(NamedTuple):
    """The kinds of observation space and action space in which a probe is presented."""

    observations: str  # a key of OBSERVATION_SPACES
    actions: str  # finite or continuous

    def __str__(self) -> str:
        return f"{self.observations} observations and {self.actions} actions"

    def encode(self, observation: int) -> Any:
        one_hot = np.eye(N_OBSERVATIONS, dtype=np.float32)[observation]
        if self.observations == "image":  # one bright quarter
            quarter = np.ones((1, SIDE // 2, SIDE // 2))
            return np.kron(255 * one_hot.reshape(1, 2, 2), quarter).astype(np.uint8)
        shown = {
            "finite": observation,
            "vector": one_hot,
            "Dict": {"look": observation, "one_hot": one_hot},
        }
        return shown[self.observations]

    def action_space(self, n: int) -> spaces.Space[Any]:
        return spaces.Discrete(n) if self.actions == "finite" else spaces.Box(-1, 1, (n - 1,))

    def action_index(self, action: Any, n: int) -> int:
        """Which of n actions this is. For a continuous action, it is the count of positives."""
        if self.actions == "continuous" and np.shape(action) == (n - 1,):
            if not np.isnan(action).any():
                return int(np.sum(np.asarray(action) > 0))
        elif self.actions == "finite" and spaces.Discrete(n).contains(action):
            return int(action)
        raise ValueError(f"the action {action!r} is not in {self.action_space(n)}")


@dataclass(frozen=True)
class TinyMDP:
    """An MDP in which `table[state][action]` is the next state, the reward and `terminated`."""

    table: tuple[tuple[tuple[int, float, bool], ...], ...]
    start: tuple[float, ...]  # each state's probability of starting an episode
    observations: tuple[int, ...] = (START, GOOD, BAD, DECOY)  # by state
    limit: int = 10
    measured_action: int = 0  # the action for which the agent's preference is measured

    @property
    def n_actions(self) -> int:
        return len(self.table[0])

    def model(self, probe_spaces: ProbeSpaces) -> Model:
        table: dict[int, dict[int, list[Outcome]]] = {
            state: {action: [(1.0, *outcome)] for action, outcome in enumerate(row)}
            for state, row in enumerate(self.table)
        }
        model = Model.from_table(table, self.start)
        model.observations = [probe_spaces.encode(observation) for observation in self.observations]
        return model


def matching(measured_action: int) -> TinyMDP:
    """A one-step task: `measured_action` pays 1 at START, and the other action pays 1 at GOOD."""
    table = tuple(
        tuple(
            (BAD, float((action == measured_action) == (state == START)), True) for action in (0, 1)
        )
        for state in range(N_OBSERVATIONS)
    )
    return TinyMDP(table, (0.5, 0.5, 0, 0), measured_action=measured_action)


def fork(
    measured_action: int,
    to: int,
    *,
    terminated: bool,
    limit: int = 10,
    decoy_observation: int = DECOY,
) -> TinyMDP:
    """At START, `measured_action` pays 0 and leads to the state `to`. The other action pays 0.3.

    Episodes also start at GOOD, which pays 1, and at BAD, which pays 0, so that the agent learns
    their values from any initial estimate. DECOY pays 0, but can be given the observation of GOOD.
    """
    choices = [(to, 0.0, terminated), (BAD, 0.3, True)]
    start = tuple(reversed(choices) if measured_action else choices)
    good, nothing = ((GOOD, 1.0, True),) * 2, ((BAD, 0.0, True),) * 2
    observations = (START, GOOD, BAD, decoy_observation)
    return TinyMDP(
        (start, good, nothing, nothing), (0.25, 0.6, 0.15, 0), observations, limit, measured_action
    )


def ring() -> TinyMDP:
    """A task with three actions, terminations and truncations, and a unique reward for each step.

    Two runs that take different steps therefore get different scores.
    """
    table = tuple(
        tuple(
            (
                (state + action) % N_OBSERVATIONS,
                (action == (state + 1) % 3) + np.sqrt(2 + 3 * state + action).item() / 20,
                (state, action) in ((1, 2), (3, 1)),
            )
            for action in range(3)
        )
        for state in range(N_OBSERVATIONS)
    )
    return TinyMDP(table, (1 / N_OBSERVATIONS,) * N_OBSERVATIONS, limit=5, measured_action=1)


class Probe(gymnasium.Env[Any, Any]):
    """A TinyMDP as a Gymnasium environment. `modelled` says whether the host gets its model."""

    def __init__(self, mdp: TinyMDP, probe_spaces: ProbeSpaces, modelled: bool) -> None:
        self.mdp, self.probe_spaces, self.modelled = mdp, probe_spaces, modelled
        self.observation_space = OBSERVATION_SPACES[probe_spaces.observations]
        self.action_space = probe_spaces.action_space(mdp.n_actions)
        self.state, self.thresholds = START, np.cumsum(mdp.start)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.state = int(self.thresholds.searchsorted(self.np_random.random(), "right"))
        return self.observe(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        taken = self.probe_spaces.action_index(action, self.mdp.n_actions)
        self.state, reward, terminated = self.mdp.table[self.state][taken]
        return self.observe(), reward, terminated, False, {}

    def observe(self) -> Any:
        return self.probe_spaces.encode(self.mdp.observations[self.state])
