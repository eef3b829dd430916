"""Exact expected returns within the episode limit, computed on a finite model."""

import functools

import numpy as np
from numpy.typing import NDArray

from zoo.compiler import call, lower
from zoo.engine.evaluation.exact_on_grids import NEGLIGIBLE, Doubles, bands_of
from zoo.interface.decorators import compiled
from zoo.interface.model import Model

__all__ = ["Doubles", "Evaluator", "Planned", "Stationary", "expected_return", "optimum"]

NO_ROW = 2**32 - 1


def rounded(value: float) -> float:
    """To 12 digits, so that policies with the same return tie."""
    return float(f"{value:.12g}") + 0.0 if abs(value) > 1e-14 else 0.0


@compiled
class Stationary:
    """A policy as a table of probabilities, by state and action."""

    def __init__(self, probabilities: Doubles) -> None:
        self.probabilities = probabilities
        self.varies = False  # with the time step

    def probability(self, t: int, state: int, action: int) -> float:
        return float(self.probabilities[state, action])


@compiled
class Planned:
    """A deterministic policy that depends on the time: `actions[t, state]`."""

    def __init__(self, actions: NDArray[np.int32]) -> None:
        self.actions, self.varies = actions, True

    def probability(self, t: int, state: int, action: int) -> float:
        return 1.0 if self.actions[t, state] == action else 0.0


@compiled
class Chain:
    """The Markov chain that a policy makes of a model, with a row for each state that it reaches.

    A row merges all actions and outcomes, so that a step costs one product for each next state.
    """

    def __init__(self, model: Model) -> None:
        n = model.n_states
        room = n * min(model.n_actions * model.n_outcomes, n)
        self.model = model
        self.successors, self.probabilities = np.empty(room, np.uint32), np.empty(room)
        self.first, self.last = np.empty((2, n), np.uint32)  # each state's range in those two
        self.places = np.empty(n, np.int64)  # where each state was last listed as a successor
        self.rewards, self.now, self.after = np.empty((3, n))
        self.length = self.reach = 0  # `reach` is the longest jump between states' numbers

    def add_row(self, policy: Stationary | Planned, t: int, state: int) -> None:
        model, first = self.model, 0 if policy.varies else self.length
        last, reward = first, 0.0
        for action in range(model.n_actions):
            chosen = policy.probability(t, state, action)
            for outcome in range(model.n_outcomes if chosen > 0 else 0):
                at = (state, action, outcome)
                probability, successor = chosen * model.probability[at], model.next_state[at]
                reward += probability * model.reward[at]
                if probability == 0 or model.terminated[at]:
                    continue
                place = self.places[successor]
                if first <= place < last and self.successors[place] == successor:
                    self.probabilities[place] += probability
                else:
                    self.successors[last], self.probabilities[last] = successor, probability
                    self.places[successor] = last
                    self.reach = max(self.reach, abs(successor - state))
                    last += 1
        self.first[state], self.last[state], self.rewards[state] = first, last, reward
        self.length = last

    def propagate(self, policy: Stationary | Planned, horizon: int) -> tuple[float, float]:
        """Push the distribution over states through an episode, adding up the expected rewards.

        This gives the value that backward induction would, but skips the states that the policy
        does not reach, and what is left at the end is the probability of truncation.
        """
        now, after, n = self.now, self.after, self.model.n_states
        for state in range(n):
            now[state], after[state], self.first[state] = self.model.start[state], 0.0, NO_ROW
        self.length = self.reach = 0
        total, low, high = 0.0, 0, n
        for t in range(horizon):
            gain, lowest, highest = 0.0, n, -1
            for state in range(max(low, 0), high):
                mass, now[state] = now[state], 0.0
                if mass < NEGLIGIBLE:
                    continue
                if policy.varies or self.first[state] == NO_ROW:
                    self.add_row(policy, t, state)
                gain += mass * self.rewards[state]
                for place in range(self.first[state], self.last[state]):
                    after[self.successors[place]] += mass * self.probabilities[place]
                lowest, highest = min(lowest, state), state
            if highest < 0:
                break
            total += gain
            now, after = after, now
            low, high = lowest - self.reach, min(highest + self.reach + 1, n)
        unfinished = 0.0
        for state in range(n):
            unfinished += now[state]
        return total, unfinished


class Evaluator:
    """Finds policies' returns on one model, and keeps its working space from one to the next."""

    def __init__(self, model: Model) -> None:
        self.model, self.bands = model, lower(bands_of(model))

    @functools.cached_property
    def chain(self) -> Chain:
        return lower(Chain(self.model))

    def expected_return(self, policy: Stationary | Planned, horizon: int) -> tuple[float, float]:
        """A policy's expected return, and the probability that its episode is truncated."""
        if self.bands and isinstance(policy, Stationary):
            total, cut = self.bands.propagate(np.ascontiguousarray(policy.probabilities), horizon)
        else:
            total, cut = self.chain.propagate(lower(policy), horizon)
        return rounded(total), rounded(cut)


@compiled
def backward_induction(model: Model, horizon: int, values: Doubles, later: Doubles) -> float:
    """The optimal expected return from the start."""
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
    return Evaluator(model).expected_return(policy, horizon)


def optimum(model: Model, horizon: int) -> float:
    return rounded(
        call(backward_induction, model, horizon, np.zeros(model.n_states), np.zeros(model.n_states))
    )
