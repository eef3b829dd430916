"""Experience replay: uniform or prioritised, with n-step returns."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zoo.interface.agent import Transition
from zoo.interface.decorators import compiled
from zoo.parts.exploration import uniform
from zoo.parts.nn.inputs import Inputs
from zoo.parts.replay.image_frames import ImageInputs
from zoo.parts.replay.sum_tree import SumTree

# Side by side, so that reading a step waits for memory once.
FLAGS = [("terminated", "?"), ("ended", "?"), ("strayed", "?")]
STEP = np.dtype([("action", "i8"), ("reward", "f4"), *FLAGS], align=True)


@compiled
class Batch:
    """Sampled steps. A row's target is `returns + discounts × the value of next_inputs`."""

    def __init__(self, size: int, input_rows: Callable[[int], NDArray[Any]]) -> None:
        self.size = size
        self.slots = np.zeros(size, np.int64)
        self.last_slots = np.zeros(size, np.int64)  # where each return ends
        self.weights = np.ones(size)
        self.inputs, self.next_inputs = input_rows(size), input_rows(size)
        self.next_keys = np.zeros(size, np.int64)  # equal only where `next_inputs` are
        self.actions = np.zeros(size, np.int64)
        self.returns = np.zeros(size)
        self.discounts = np.zeros(size)  # 0 where the episode terminated


@compiled
class Replay:
    """The latest `capacity` steps, in order, so that n-step returns can be read off.

    A return stops at an episode's end, at the newest step, and before a step marked as `strayed`.
    """

    def __init__(
        self, inputs: Inputs | ImageInputs, capacity: int, n_steps: int, gamma: float
    ) -> None:
        self.inputs = inputs
        self.capacity, self.n_steps, self.gamma = capacity, n_steps, float(gamma)
        self.observations = inputs.storage(capacity)
        self.next_observations = inputs.storage(capacity)
        steps = np.zeros(capacity, STEP)
        self.actions, self.rewards = steps["action"], steps["reward"]
        self.terminated, self.ended = steps["terminated"], steps["ended"]
        self.strayed = steps["strayed"]
        self.size = self.added = 0
        self.newest = -1

    def after(self, slot: int) -> int:
        return slot + 1 if slot + 1 < self.capacity else 0

    def add(self, step: Transition) -> int:
        """Store a step, over the oldest if there is no room, and return its slot."""
        slot = self.newest = self.after(self.newest)
        self.size, self.added = max(self.size, slot + 1), self.added + 1
        self.inputs.store(self.observations, slot, step.observation)
        self.inputs.store(self.next_observations, slot, step.next_observation)
        self.actions[slot] = step.action
        self.rewards[slot] = step.reward
        self.terminated[slot] = step.terminated
        self.ended[slot] = step.terminated or step.truncated
        self.strayed[slot] = False
        return slot

    def fill(self, batch: Batch) -> None:
        """Read the steps at `batch.slots`."""
        for row in range(batch.size):
            first = last = batch.slots[row]
            if not -self.capacity <= first < self.capacity:  # a variant may have chosen it
                raise IndexError("`choose` set `batch.slots` to a slot outside the replay")
            total, discount = np.float64(self.rewards[first]), self.gamma
            for _ in range(self.n_steps - 1):
                if self.ended[last] or last == self.newest or self.strayed[self.after(last)]:
                    break
                last = self.after(last)
                total += discount * np.float64(self.rewards[last])
                discount *= self.gamma
            self.write_inputs(batch, row, first, last)
            batch.last_slots[row] = last
            age = self.newest - last + self.capacity * (last > self.newest)
            batch.next_keys[row] = self.inputs.key(self.next_observations[last], self.added - age)
            batch.actions[row] = self.actions[first]
            batch.returns[row] = total
            batch.discounts[row] = 0.0 if self.terminated[last] else discount

    def write_inputs(self, batch: Batch, row: int, first: int, last: int) -> None:
        self.inputs.write(batch.inputs, row, self.observations[first])
        self.inputs.write(batch.next_inputs, row, self.next_observations[last])


@compiled
class Sampler:
    """Chooses the slots to replay: uniformly, or by proportional priority (Schaul et al., 2016).

    Slot i is drawn with probability P(i) ∝ (|δ| + constant)^exponent, where δ is its last TD error,
    one from each of a batch's equal shares of the total. New steps get the highest priority so far.
    Weights are P(i)^−β over the batch's largest, with β rising to 1 at the end of the budget.
    """

    def __init__(
        self,
        capacity: int,
        rng: np.random.Generator,
        *,
        prioritised: bool,
        exponent: float,
        constant: float,
        beta: float,
    ) -> None:
        self.rng, self.prioritised = rng, prioritised
        self.exponent, self.constant, self.beta = float(exponent), float(constant), float(beta)
        self.tree = SumTree(capacity if prioritised else 1)
        self.highest = 1.0

    def admit(self, slot: int) -> None:
        if self.prioritised:
            self.tree.set(slot, self.highest)

    def choose(self, batch: Batch, size: int, progress: float) -> None:
        """Set the batch's slots, from the first `size`, and their weights."""
        if not self.prioritised:
            for row in range(batch.size):
                batch.slots[row] = uniform(size, self.rng)
            return
        share = self.tree.total() / batch.size
        masses, lowest = batch.weights, np.inf  # borrowed until the weights are known
        for row in range(batch.size):
            masses[row] = (row + self.rng.random()) * share
        self.tree.find(masses, batch.slots)
        for row in range(batch.size):
            lowest = min(lowest, self.tree.get(batch.slots[row]))
        beta = self.beta + (1 - self.beta) * progress
        for row in range(batch.size):
            batch.weights[row] = (lowest / self.tree.get(batch.slots[row])) ** beta

    def reprioritise(self, batch: Batch, td_errors: NDArray[np.float64]) -> None:
        if self.prioritised:
            for row in range(batch.size):
                priority = (abs(td_errors[row]) + self.constant) ** self.exponent
                self.tree.set(batch.slots[row], priority)
                self.highest = max(self.highest, priority)
