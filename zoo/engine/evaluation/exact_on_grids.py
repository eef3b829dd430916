"""Exact returns on a grid, where every move adds one of a few offsets to the state's number.

A policy's transition matrix then has a few diagonals (bands), so that a step is a few products of
whole vectors. On a large map that is several times quicker than following each state's successors.
"""

import numpy as np
from numpy.typing import NDArray

from zoo.interface.decorators import compiled
from zoo.interface.model import Model

Doubles = NDArray[np.float64]

NEGLIGIBLE = 1e-30  # a probability that cannot reach the digits kept, and would turn denormal
MOST_BANDS = 9  # eight directions, and staying in place
BLOCK = 512  # states, whose sums stay in the fastest cache from one band to the next


@compiled
class Bands:
    def __init__(self, model: Model, offsets: NDArray[np.int64], band: NDArray[np.uint8]) -> None:
        n = model.n_states
        self.model, self.offsets, self.band = model, offsets, band
        self.reach = int(abs(offsets).max(initial=0))
        self.probabilities = np.empty((len(offsets), n))  # of arriving in a state, along each band
        self.rewards, self.visits = np.empty((2, n))
        self.now, self.after = np.empty((2, n + 2 * self.reach))  # with margins that stay 0

    def fill(self, policy: Doubles) -> None:
        """Compute the bands and the expected rewards for a policy."""
        model = self.model
        self.probabilities.fill(0.0)
        for state in range(model.n_states):
            reward = 0.0
            for action in range(model.n_actions):
                for outcome in range(model.n_outcomes if policy[state, action] > 0 else 0):
                    at = (state, action, outcome)
                    probability = policy[state, action] * model.probability[at]
                    reward += probability * model.reward[at]
                    if probability > 0 and not model.terminated[at]:
                        self.probabilities[self.band[at], model.next_state[at]] += probability
            self.rewards[state] = reward

    def advance(self, now: Doubles, after: Doubles, first: int, last: int) -> None:
        """One step, for the states from `first` to `last`."""
        reach = self.reach
        arriving, visits = after[reach + first : reach + last], self.visits[first:last]
        present = now[reach + first : reach + last]
        for i in range(len(arriving)):
            visits[i] += present[i]
            arriving[i] = 0.0
        for band in range(len(self.offsets)):
            leaving, probabilities = (
                now[reach + first - self.offsets[band] :],
                self.probabilities[band, first:],
            )
            for i in range(len(arriving)):
                arriving[i] += probabilities[i] * (leaving[i] if leaving[i] >= NEGLIGIBLE else 0.0)

    def propagate(self, policy: Doubles, horizon: int) -> tuple[float, float]:
        """Like `Chain.propagate`. Only the states from `low` to `high` have been reached so far."""
        self.fill(policy)
        now, after, reach, n = self.now, self.after, self.reach, self.model.n_states
        now.fill(0.0)
        after.fill(0.0)
        low, high = n, 0
        for state in range(n):
            now[reach + state], self.visits[state] = self.model.start[state], 0.0
            if self.model.start[state] > 0:
                low, high = min(low, state), state + 1
        for _ in range(horizon):
            first, last = max(low - reach, 0), min(high + reach, n)
            for block in range(first, last, BLOCK):
                self.advance(now, after, block, min(block + BLOCK, last))
            now, after = after, now
            while first < last and now[reach + first] < NEGLIGIBLE:
                first += 1
            while first < last and now[reach + last - 1] < NEGLIGIBLE:
                last -= 1
            if first == last:
                break
            low, high = min(low, first), max(high, last)
        total, unfinished = 0.0, 0.0
        for state in range(n):
            total += self.visits[state] * self.rewards[state]
            unfinished += now[reach + state]
        return total, unfinished


def bands_of(model: Model) -> Bands | None:
    jumps = model.next_state - np.arange(model.n_states)[:, None, None]
    offsets = np.unique(jumps[(model.probability > 0) & ~model.terminated])
    if len(offsets) > MOST_BANDS:
        return None
    return Bands(model, offsets, offsets.searchsorted(jumps).astype(np.uint8))
