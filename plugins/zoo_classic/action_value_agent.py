"""ε-greedy control over action values. An algorithm is a learner and a choice of `bootstrap`."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from zoo import Agent, Form, Gauge, Task, Transition, Unsuitable
from zoo.interface.agent import defining_class, sample
from zoo.parts import search_spaces
from zoo.parts.exploration import epsilon_greedy_value, greedy, greedy_chance, greedy_probabilities
from zoo.parts.learners import Learner, TDLearner
from zoo.parts.linear import parameters as p
from zoo.parts.linear.function import LinearFunction, fit_features, forms_for
from zoo.parts.masks import ActionMask
from zoo.parts.schedules import Rate, Schedule

Correction = Annotated[
    Literal["tree-backup", "importance", "none"],
    Field(description="How n-step returns and traces allow for exploratory actions."),
]
FEATURES_EPSILON = Schedule(start=0.2, end=0.01, fraction=0.5)  # the default with no table


class ActionValueAgent(Agent):
    observation_forms = (Form.INDEX, Form.VECTOR)
    search_space = search_spaces.VALUE_METHODS
    estimates: ClassVar[int] = 1  # for each action
    learner: Learner  # which a subclass's constructor adds

    def __init__(
        self,
        task: Task,
        rng: np.random.Generator,
        *,
        epsilon: p.Epsilon = p.FALLING_EPSILON,
        features: p.Features = None,
        initial_value: p.InitialValue = 0.0,
    ) -> None:
        self.rng, self.offline = rng, task.recorded is not None
        self.q = LinearFunction(task, features, self.estimates * task.n_actions, initial_value)
        self.mask = ActionMask(task.n_actions)
        self.epsilon = Rate(epsilon)
        self.visits = np.zeros(self.q.features.size, np.int64)
        self.episode, self.progress = 1, 0.0
        self.explored, self.carry, self.offset = 0.0, 1.0, 0.0  # of the last action
        # Without a rule of its own there are shortcuts, which need no array of chances.
        self.has_own_rule = defining_class(type(self), "behaviour") is not ActionValueAgent
        self.has_own_explore = defining_class(type(self), "explore") is not ActionValueAgent
        self.chosen_value, self.chance = 0.0, 1.0  # of the last action; `chance` needs such a rule
        self.epsilon_gauge = Gauge("epsilon")

    @classmethod
    def observation_forms_for(cls, given: Mapping[str, Any]) -> tuple[Form, ...]:
        return forms_for(given)

    @classmethod
    def configure(cls, task: Task, given: Mapping[str, Any]) -> dict[str, Any]:
        features = fit_features(task, given.get("features"), cls.estimates * task.n_actions)
        if features.kind == "table":
            return {"features": features}
        return {"features": features, "epsilon": FEATURES_EPSILON}

    def bootstrap(self, observation: Any) -> float:
        """The estimate of the return that follows an observation which is not terminal."""
        raise NotImplementedError

    def action_values(self, observation: Any) -> NDArray[np.float64]:
        return self.mask.apply(self.q.outputs(observation))

    def column(self, action: int) -> int:
        """The output of `q` that a step updates."""
        return action

    def weigh(self, observation: Any, action: int) -> None:
        """Set `carry` and `offset`, if the action is not the target policy's own."""

    def exploration(self) -> float:
        """ε for the next action at the observation whose values were last asked for."""
        visit = self.visits[self.q.features.index(0)] + 1
        return self.epsilon.at(self.progress, visit, self.episode)

    def behaviour(self, observation: Any, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """Each action's chance while training. Override this to explore by another rule."""
        epsilon, chances = self.exploration(), greedy_probabilities(values)
        for action in range(len(chances)):
            at_random = self.mask.allowed[action] / self.mask.count
            chances[action] += epsilon * (at_random - chances[action])
        return chances

    def explore(self, observation: Any) -> int:
        values, place = self.action_values(observation), self.q.features.index(0)
        if self.has_own_rule:
            chances = self.checked_behaviour(observation, values)
            action = sample(chances, self.rng)
            self.chance, values = chances[action], self.action_values(observation)
        else:
            self.explored = self.exploration()
            self.epsilon_gauge.add(self.explored)
            at_random = self.rng.random() < self.explored
            action = self.mask.draw(self.rng) if at_random else greedy(values, self.rng)
        self.visits[place] += 1
        self.chosen_value = values[action]
        return action

    def checked_behaviour(
        self, observation: Any, values: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        chances, total = self.behaviour(observation, values), 0.0
        for action in range(len(chances)):
            total += chances[action] if chances[action] >= 0 else np.nan
        if not (len(chances) == len(values) and abs(total - 1) < 1e-4):
            raise ValueError("`behaviour` must give a chance for each action, adding up to 1")
        return chances

    def behaviour_chance(self, target_chance: float) -> float:
        """How likely `explore` was to take its action, given how likely a greedy choice was."""
        if self.has_own_rule:
            return self.chance
        return (1 - self.explored) * target_chance + self.explored / self.mask.count

    def behaviour_value(self, observation: Any) -> float:
        """The expected value of the action that `explore` would take."""
        if not self.has_own_rule:
            return epsilon_greedy_value(self.action_values(observation), self.exploration())
        chances = self.checked_behaviour(observation, self.action_values(observation)).copy()
        values, total = self.action_values(observation), 0.0  # the rule may have changed its own
        for action in range(len(values)):
            total += chances[action] * values[action] if chances[action] > 0 else 0.0
        return total

    def allow(self, mask: NDArray[np.bool_]) -> None:
        self.mask.set(mask)

    def act(self, observation: Any) -> int:
        action = self.explore(observation)
        if self.learner.multi_step:
            self.weigh(observation, action)
        return action

    def learn(self, step: Transition) -> None:
        self.progress = step.progress
        if self.offline and self.learner.multi_step:
            self.weigh(step.observation, step.action)
        if self.learner.add(step, self.column(step.action), self.carry, self.offset):
            bootstrap = 0.0 if step.terminated else self.bootstrap(step.next_observation)
            self.learner.learn(step, bootstrap, self.episode)
        if step.terminated or step.truncated:
            self.episode += 1
            self.end_episode()

    def end_episode(self) -> None:
        pass

    def probabilities(self, observation: Any) -> NDArray[np.float64]:
        return greedy_probabilities(self.action_values(observation))

    def arrays(self) -> dict[str, NDArray[Any]]:
        return self.q.arrays()


class TemporalDifference(ActionValueAgent):
    """Q(s, a) moves towards discounted rewards plus the `bootstrap` of the state reached."""

    def __init__(
        self,
        task: Task,
        rng: np.random.Generator,
        *,
        alpha: p.Alpha = p.TABLE_ALPHA,
        gamma: p.Gamma = 0.99,
        n_steps: p.NSteps = 1,
        trace_decay: p.TraceDecay = 0.0,
        traces: p.Traces = "replacing",
        **parameters: Any,
    ) -> None:
        super().__init__(task, rng, **parameters)
        self.learner = TDLearner(
            task,
            self.q,
            alpha=alpha,
            gamma=gamma,
            n_steps=n_steps,
            trace_decay=trace_decay,
            traces=traces,
        )

    @classmethod
    def configure(cls, task: Task, given: Mapping[str, Any]) -> dict[str, Any]:
        p.check_td(given)
        defaults = super().configure(task, given)
        if defaults["features"].kind != "table":
            defaults["alpha"] = p.FALLING_ALPHA
            if "n_steps" not in given:
                defaults["trace_decay"] = 0.9
        return defaults


class GreedyTarget(TemporalDifference):
    """Learns the greedy policy's values from other actions (sections 7.4 and 7.5).

    A later step passes on c × its return + (1 − c) × its `bootstrap`. For tree backup c is
    π(a | s), and for importance sampling π(a | s) / b(a | s). Traces fade by γλc, which cuts them
    after an exploratory action, as in Watkins's Q(λ).
    """

    learns_offline = True

    def __init__(
        self,
        task: Task,
        rng: np.random.Generator,
        *,
        correction: Correction = "tree-backup",
        **parameters: Any,
    ) -> None:
        super().__init__(task, rng, **parameters)
        self.corrects, self.by_ratio = correction != "none", correction == "importance"

    @classmethod
    def configure(cls, task: Task, given: Mapping[str, Any]) -> dict[str, Any]:
        if task.recorded and given.get("correction") == "importance":
            raise Unsuitable("a file does not say how likely its actions were. Use 'tree-backup'")
        return super().configure(task, given)

    def weigh(self, observation: Any, action: int) -> None:
        if self.corrects:
            chance = greedy_chance(self.action_values(observation), action)
            self.carry = chance / self.behaviour_chance(chance) if self.by_ratio else chance
            self.offset = 0.0 if self.carry == 1 else (1 - self.carry) * self.bootstrap(observation)
