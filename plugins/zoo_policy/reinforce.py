from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from zoo import Agent, Task, Transition, compiled
from zoo.parts import parameters as p
from zoo.parts.exploration import sample, softmax
from zoo.parts.returns import Trajectory
from zoo.parts.schedules import Rate

PolicyAlpha = Annotated[
    p.Alpha, Field(description="The policy's step size. A schedule's visits are to the state.")
]
BaselineAlpha = Annotated[
    p.Epsilon, Field(description="The baseline's step size; at 0 there is no baseline.")
]


@compiled
class Reinforce(Agent):
    """Monte Carlo policy gradient over a softmax, with a learned baseline.

    After each episode, for each step t with return G and δ = G − V(s):

    θ ← θ + α γᵗ δ ∇ ln π(a | s)
    V(s) ← V(s) + α' δ

    It deploys the distribution that it learned, so it can be right where only chance is.
    Williams (1992); Sutton and Barto (2018), section 13.4.
    """

    learned = ("preferences", "baseline")

    def __init__(
        self,
        task: Task,
        rng: np.random.Generator,
        *,
        alpha: PolicyAlpha = 0.3,
        baseline_alpha: BaselineAlpha = 0.1,
        gamma: p.Gamma = 1.0,
        features: p.Features = "table",
    ) -> None:
        self.rng, self.gamma = rng, float(gamma)
        self.alpha, self.baseline_alpha = Rate(alpha), Rate(baseline_alpha)
        self.preferences = np.zeros((task.n_observations, task.n_actions))
        self.baseline = np.zeros(task.n_observations)
        self.visits = np.zeros(task.n_observations, np.int64)
        self.trajectory = Trajectory(task, None, gamma)
        self.policy = np.zeros(task.n_actions)
        self.episode = 1

    def act(self, observation: int) -> int:
        return sample(softmax(self.preferences[observation], self.policy), self.rng)

    def learn(self, step: Transition) -> None:
        steps = self.trajectory
        if not steps.add(step):
            return
        steps.compute_returns(0.0 if step.terminated else self.baseline[step.next_observation])
        discount = 1.0
        for t in range(steps.length):
            state = steps.observations[t]
            self.visits[state] += 1
            now = (step.progress, self.visits[state], self.episode)
            advantage = steps.returns[t] - self.baseline[state]
            self.baseline[state] += self.baseline_alpha.at(*now) * advantage
            self.ascend(state, steps.actions[t], self.alpha.at(*now) * discount * advantage)
            discount *= self.gamma
        steps.forget(steps.length)
        self.episode += 1

    def ascend(self, state: int, taken: int, distance: float) -> None:
        """Move along ∇ ln π(taken | state), which is 1 at the action taken, less π."""
        policy = softmax(self.preferences[state], self.policy)
        for action in range(len(policy)):
            self.preferences[state, action] += distance * ((action == taken) - policy[action])

    def probabilities(self, observation: int) -> NDArray[np.float64]:
        return softmax(self.preferences[observation], np.empty(len(self.policy)))
