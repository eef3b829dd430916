"""What the control methods share: Q, ε-greedy exploration, and the timing of their updates."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from zoo import Agent, Form, Task, Transition, Unsuitable, interpreted
from zoo.parts import search_spaces
from zoo.parts.behaviour_policies import BehaviourPolicy, Categorical, EpsilonGreedy
from zoo.parts.exploration import greedy_probabilities
from zoo.parts.gauges import UpdateGauges
from zoo.parts.linear import parameters as p
from zoo.parts.linear.function import LinearFunction, fit_features, forms_for
from zoo.parts.linear.traces import Traces
from zoo.parts.masks import ActionMask
from zoo.parts.off_policy import ImportanceRatio, TreeBackup, correction_for
from zoo.parts.returns import Trajectory
from zoo.parts.schedules import Rate


class ActionValueAgent(Agent):
    """Learns Q over a table or features, and deploys the greedy policy.

    A TD method implements `bootstrap` and `update`.
    """

    observation_forms = (Form.INDEX, Form.VECTOR)
    search_space = search_spaces.VALUE_METHODS
    n_estimates: ClassVar[int] = 1  # of each action's value

    # Optional parts. One that is None is not in the compiled code at all.
    n_step: Trajectory | None = None
    correction: TreeBackup | ImportanceRatio | None = None
    custom_policy: Categorical | None = None  # what a subclass's `behaviour` last returned

    def __init__(
        self,
        task: Task,
        rng: np.random.Generator,
        *,
        alpha: p.Alpha = p.TABLE_ALPHA,
        gamma: p.Gamma = 0.99,
        n_steps: p.NSteps = 1,
        trace_decay: p.TraceDecay = 0.0,
        traces: p.TraceKind = "replacing",
        epsilon: p.Epsilon = p.FALLING_EPSILON,
        features: p.FeatureChoice = None,
        initial_value: p.InitialValue = 0.0,
    ) -> None:
        self.rng, self.gamma, self.offline = rng, float(gamma), task.recorded is not None
        self.q = LinearFunction(task, features, self.n_estimates * task.n_actions, initial_value)
        if trace_decay > 0:
            self.q.traces = Traces(self.q.weights, gamma * trace_decay, traces)
        if n_steps > 1:
            self.n_step = Trajectory(task, n_steps, gamma)
        self.action_weight, self.state_value = 1.0, 0.0  # c and V of `Trajectory`, at the last step

        self.mask = ActionMask(task.n_actions)
        self.epsilon_greedy = EpsilonGreedy(self.mask, rng)
        if type(self).behaviour is not ActionValueAgent.behaviour:
            self.custom_policy = Categorical(task.n_actions, rng)
        self.policy: BehaviourPolicy = self.custom_policy or self.epsilon_greedy

        self.alpha_schedule, self.epsilon_schedule = Rate(alpha), Rate(epsilon)
        self.progress, self.episode = 0.0, 1
        self.state_visits = np.zeros(self.q.features.size, np.int64)
        self.gauges = UpdateGauges("mean_q")

    def bootstrap(self, next_state: Any) -> float:
        """The value of the next state, which is not terminal, as this method estimates it."""
        raise NotImplementedError

    def update(self, state: Any, action: int, reward: float, next_value: float) -> None:
        """Update Q(state, action). `next_value` stands for all that follows the reward.

        That is the next state's `bootstrap`, or 0 if it is terminal. With `n_steps`, it is the
        return of the other n − 1 steps, which ends in such a value.
        """
        raise NotImplementedError

    def act(self, observation: Any) -> int:
        action = self.explore(observation)
        self.weigh_action(observation, action)
        return action

    def learn(self, step: Transition) -> None:
        self.progress = step.progress
        if self.offline:  # `act` is not called
            self.weigh_action(step.observation, step.action)
        self.before_update()
        if self.q.traces is not None:
            self.q.traces.decay(self.action_weight)
        if self.n_step is None:
            self.update(step.observation, step.action, step.reward, self.next_value(step))
        elif self.n_step.add(step, step.action, self.action_weight, self.state_value):
            steps = self.n_step
            steps.compute_returns(self.next_value(step))
            complete = steps.length if step.terminated or step.truncated else 1
            for t in range(complete):
                state, action = steps.observations[t], steps.actions[t]
                self.update(state, action, steps.rewards[t], steps.next_values[t])
            steps.drop(complete)
        if step.terminated or step.truncated:
            self.episode += 1
            if self.q.traces is not None:
                self.q.traces.decay(0.0)
            self.after_episode()

    def next_value(self, step: Transition) -> float:
        return 0.0 if step.terminated else self.bootstrap(step.next_observation)

    def step_size(self, state: Any, action: int, visits: float = 1.0) -> float:
        """α for one update, which counts as that many visits to the state and action."""
        total = self.q.visit(state, action, visits) if self.alpha_schedule.counts_visits() else 1.0
        return self.alpha_schedule.at(self.progress, total, self.episode)

    def is_multi_step(self) -> bool:
        return self.n_step is not None or self.q.traces is not None

    @interpreted
    def use_correction(self, name: str) -> None:
        """For a method that learns the greedy policy. A one-step target needs no correction."""
        if self.is_multi_step():
            self.correction = correction_for(name)

    def weigh_action(self, state: Any, action: int) -> None:
        """Work out how much of the return after this action counts for the greedy policy."""
        if self.correction is not None:
            weight = self.correction.weight(self.action_values(state), action, self.policy)
            self.action_weight = weight
            self.state_value = 0.0 if weight == 1 else self.bootstrap(state)

    def before_update(self) -> None:
        pass

    def after_episode(self) -> None:
        pass

    def action_values(self, observation: Any) -> NDArray[np.float64]:
        """Q(s, ·), with −∞ for masked actions, in an array that the next call overwrites."""
        return self.mask.apply(self.q.values(observation))

    def explore(self, observation: Any) -> int:
        """Draw an action from the behaviour policy."""
        policy = self.behaviour_policy(observation)
        if self.epsilon_schedule.counts_visits():
            self.state_visits[self.q.index(observation)] += 1
        return policy.draw(self.action_values(observation))

    def behaviour_policy(self, observation: Any) -> BehaviourPolicy:
        """b(· | s): ε-greedy, unless a subclass overrides `behaviour`."""
        if self.custom_policy is None:
            self.q.features.encode(observation)
            self.epsilon_greedy.epsilon = self.exploration()
        else:
            probabilities = self.behaviour(observation, self.action_values(observation))
            self.custom_policy.set(np.asarray(probabilities, np.float64))
        return self.policy

    def behaviour(self, observation: Any, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """Each action's probability while training. Override this to explore by another rule."""
        epsilon, probabilities = self.exploration(), greedy_probabilities(values)
        for action in range(len(probabilities)):
            at_random = self.mask.allowed[action] / self.mask.count
            probabilities[action] += epsilon * (at_random - probabilities[action])
        return probabilities

    def exploration(self) -> float:
        """ε for the next action, at the state that Q was last evaluated at."""
        visit = self.state_visits[self.q.features.index(0)] + 1
        return self.epsilon_schedule.at(self.progress, visit, self.episode)

    def allow(self, mask: NDArray[np.bool_]) -> None:
        self.mask.set(mask)

    def probabilities(self, observation: Any) -> NDArray[np.float64]:
        return greedy_probabilities(self.action_values(observation))

    def arrays(self) -> dict[str, NDArray[Any]]:
        return self.q.arrays()

    @classmethod
    def observation_forms_for(cls, given: Mapping[str, Any]) -> tuple[Form, ...]:
        return forms_for(given)

    @classmethod
    def configure(cls, task: Task, given: Mapping[str, Any]) -> dict[str, Any]:
        if task.recorded and given.get("correction") == "importance":
            raise Unsuitable("a file does not say how likely its actions were. Use 'tree-backup'")
        features = fit_features(task, given.get("features"), cls.n_estimates * task.n_actions)
        if features.kind == "table":
            return {"features": features}
        traces = {} if "n_steps" in given else {"trace_decay": 0.9}
        rates = {"alpha": p.FALLING_ALPHA, "epsilon": p.FEATURES_EPSILON}
        return {"features": features, **rates, **traces}

    @classmethod
    def check_parameters_for(cls, task: Task, params: Mapping[str, Any]) -> None:
        p.check_td(params)
