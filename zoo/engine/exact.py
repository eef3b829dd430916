"""Expected returns within the episode limit, computed on a model rather than sampled."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from zoo.agent import Agent
from zoo.compiler import call, lower
from zoo.marks import compiled
from zoo.model import Model

Doubles = NDArray[np.float64]

NEGLIGIBLE = 1e-30  # a probability that cannot reach the digits kept, and would turn denormal


def rounded(value: float) -> float:
    """Without the last bits, so that policies with the same return tie."""
    return float(f"{value:.12g}") + 0.0 if abs(value) > 1e-14 else 0.0


@compiled
class Stationary:
    def __init__(self, probabilities: Doubles) -> None:
        self.probabilities = probabilities

    def chance(self, t: int, state: int, action: int) -> float:
        return float(self.probabilities[state, action])


@compiled
class Planned:
    def __init__(self, actions: NDArray[np.int32]) -> None:
        self.actions = actions

    def chance(self, t: int, state: int, action: int) -> float:
        return 1.0 if self.actions[t, state] == action else 0.0


@compiled
def tabulate(
    agent: Agent,
    model: Model,
    observations: Any,
    states: NDArray[np.int64],
    masked: bool,
    out: Doubles,
) -> None:
    for state in states:
        if masked:
            agent.allow(model.allowed[state])
        probabilities = agent.probabilities(observations[state])
        if len(probabilities) != out.shape[1]:
            raise ValueError("`probabilities` must give one for each action")
        for action in range(out.shape[1]):
            out[state, action] = probabilities[action]


@compiled
def propagate(
    model: Model, policy: Stationary | Planned, horizon: int, now: Doubles, after: Doubles
) -> tuple[float, float]:
    """Push the distribution over states through an episode, adding up the expected rewards.

    This gives the value that backward induction would, but skips the states that the policy does
    not reach, and what is left at the end is the chance of being cut short.
    """
    total, alive = 0.0, 1.0
    for t in range(horizon):
        gain, alive = 0.0, 0.0
        for state in range(model.n_states):
            mass, now[state] = now[state], 0.0
            if mass < NEGLIGIBLE:
                continue
            for action in range(model.n_actions):
                chosen = mass * policy.chance(t, state, action)
                for outcome in range(model.n_outcomes if chosen > 0 else 0):
                    at = (state, action, outcome)
                    flow = chosen * model.probability[at]
                    gain += flow * model.reward[at]
                    if not model.terminated[at]:
                        after[model.next_state[at]] += flow
                        alive += flow
        total += gain
        now, after = after, now
        if alive == 0:
            break
    return total, alive


@compiled
def induct(model: Model, horizon: int, values: Doubles, later: Doubles) -> float:
    """Backward induction: the best expected return from the start."""
    for _ in range(horizon):
        settled = True
        for state in range(model.n_states):
            values[state] = model.best_action(state, later, 1.0)[1]
            settled &= values[state] == later[state]
        values, later = later, values
        if settled:
            break
    total = 0.0
    for state in range(model.n_states):
        total += model.start[state] * later[state]
    return total


def expected_return(
    model: Model, policy: Stationary | Planned, horizon: int
) -> tuple[float, float]:
    """A policy's expected return, and the chance that the limit cuts its episode."""
    empty = np.zeros(model.n_states)
    total, cut = call(propagate, model, lower(policy), horizon, model.start.copy(), empty)
    return rounded(total), rounded(cut)


def optimum(model: Model, horizon: int) -> float:
    return rounded(call(induct, model, horizon, np.zeros(model.n_states), np.zeros(model.n_states)))
