"""The two ways to learn values from steps: temporal differences, and Monte Carlo.

An agent gives each step to `add`, and when that returns True, calls `learn` with its estimate of
what follows. `column` is the output to update. `carry` and `offset` are as in `Trajectory`, and
correct for the action that the step took. Action values need that correction only for later steps'
actions. State values (`of_states`) need it for the step's own action too.
"""

import numpy as np

from zoo.interface.agent import Task, Transition
from zoo.interface.decorators import compiled
from zoo.interface.gauges import Gauge
from zoo.parts.linear.function import LinearFunction
from zoo.parts.linear.traces import Traces
from zoo.parts.returns import Trajectory
from zoo.parts.schedules import Rate, Schedule


@compiled
class Errors:
    """Finds how far values are from their targets, and logs both."""

    def __init__(self, of_states: bool) -> None:
        self.sizes, self.values = Gauge("td_error"), Gauge("mean_v" if of_states else "mean_q")

    def between(self, target: float, value: float) -> float:
        self.sizes.add(abs(target - value))
        self.values.add(value)
        return target - value


@compiled
class TDLearner:
    """n-step TD, or TD(λ) with eligibility traces (Sutton and Barto, 2018, chapters 7 and 12)."""

    def __init__(
        self,
        task: Task,
        function: LinearFunction,
        *,
        alpha: float | Schedule,
        gamma: float,
        n_steps: int,
        trace_decay: float,
        traces: str,
        of_states: bool = False,
    ) -> None:
        self.function, self.alpha, self.of_states = function, Rate(alpha), of_states
        self.steps, self.errors = Trajectory(task, n_steps, gamma), Errors(of_states)
        self.traced, self.fading = trace_decay > 0, float(gamma * trace_decay)
        self.traces = Traces(function, traces == "replacing", self.traced)
        self.multi_step = self.traced or n_steps > 1
        self.waits = self.multi_step or of_states  # or else a step need not be kept
        self.column = 0

    def add(self, step: Transition, column: int, carry: float, offset: float) -> bool:
        self.column = column
        return self.steps.add(step, column, carry, offset) if self.waits else True

    def learn(self, step: Transition, bootstrap: float, episode: int) -> None:
        """Update the oldest waiting step or, at the end of an episode, all of them."""
        steps, function, ended = self.steps, self.function, step.terminated or step.truncated
        if not self.waits:
            function.show(step.observation)
            target = step.reward + steps.gamma * bootstrap
            function.move(self.column, self.distance(self.column, target, step.progress, episode))
            return
        steps.compute_returns(bootstrap)
        due = steps.length if ended else 1
        for t in range(due):
            column = steps.columns[t]
            function.show(steps.observations[t])
            target = steps.passed_on(t) if self.of_states and not self.traced else steps.returns[t]
            distance = self.distance(column, target, step.progress, episode)
            if self.traced:
                self.traces.fade(self.fading * steps.carries[t])
                self.traces.mark(column, steps.carries[t] if self.of_states else 1.0)
                self.traces.move(distance)
            else:
                function.move(column, distance)
        steps.forget(due)
        if ended:
            self.traces.fade(0.0)

    def distance(self, column: int, target: float, progress: float, episode: int) -> float:
        """α δ, for the observation last shown."""
        alpha = self.alpha.at(progress, self.function.visit(column, 1.0), episode)
        return alpha * self.errors.between(target, self.function.output(column))


@compiled
class MonteCarloLearner:
    """Whole returns G, weighted by the product W of their carries (sections 5.1, 5.5 and 9.3).

    Ordinary importance sampling averages W × G. Weighted importance sampling averages G, with each
    visit counting as W visits.
    """

    def __init__(
        self,
        task: Task,
        function: LinearFunction,
        *,
        alpha: float | Schedule,
        gamma: float,
        n_steps: int | None,
        first_visit: bool,
        weighted: bool,
        of_states: bool = False,
    ) -> None:
        self.function, self.alpha, self.of_states = function, Rate(alpha), of_states
        self.first_visit, self.weighted = first_visit, weighted
        self.steps, self.errors = Trajectory(task, n_steps, gamma), Errors(of_states)
        self.ratios = np.ones(self.steps.capacity + 1)
        self.last_seen = np.zeros(function.weights.shape, np.int64)  # in which episode
        self.multi_step = True

    def add(self, step: Transition, column: int, carry: float, offset: float) -> bool:
        self.ratios[self.steps.length] = carry
        return self.steps.add(step, column, 1.0, 0.0)

    def learn(self, step: Transition, bootstrap: float, episode: int) -> None:
        steps, function, ratios = self.steps, self.function, self.ratios
        steps.compute_returns(bootstrap)
        ratios[steps.length] = 1.0
        for t in range(steps.length - 1, -1, -1):
            ratios[t] *= ratios[t + 1]
        for t in range(steps.length):
            column, weight = steps.columns[t], ratios[t if self.of_states else t + 1]
            function.show(steps.observations[t])
            if self.first_visit:
                if self.last_seen[function.features.index(0), column] == episode:
                    continue
                self.last_seen[function.features.index(0), column] = episode
            count, target = (
                (weight, steps.returns[t]) if self.weighted else (1.0, weight * steps.returns[t])
            )
            if count > 0:
                alpha = self.alpha.at(step.progress, function.visit(column, count), episode)
                error = self.errors.between(target, function.output(column))
                function.move(column, min(count * alpha, 1.0) * error)
        steps.forget(steps.length)


Learner = TDLearner | MonteCarloLearner
