"""The checks of an agent.

None assumes a step size, a discount or a speed. Most compare two runs that a sound agent makes
alike, and those that need learning first find a budget in which this agent learns.
"""

import functools
import itertools
from collections.abc import Callable, Iterator

import numpy as np

from zoo.compiler import is_lowered
from zoo.conformance.compiled import compare_with_plain
from zoo.conformance.findings import Fault, Inapplicable, blaming
from zoo.conformance.probe_runs import Bench, Trained
from zoo.conformance.probes import (
    LOOKS,
    OBSERVATIONS,
    OTHER,
    POOR,
    RICH,
    START,
    Process,
    Setting,
    fork,
    matching,
    ring,
)
from zoo.interface.agent import Form, Planner, Predictor, overrides
from zoo.interface.decorators import is_compiled
from zoo.interface.errors import Unsuitable

BRIEF, FIRST_BUDGET = 40, 300
CLEAR = 0.6  # a score on `matching` that chance, at 0.5, does not reach on both of its versions
# The form in which each kind of space comes unconverted.
NATIVE = {"finite": Form.INDEX, "vector": Form.VECTOR, "image": Form.IMAGE}


class AgentChecks:
    names = (
        "spaces",
        "learning",
        "seeding",
        "evaluation",
        "termination",
        "truncation",
        "restore",
        "compiled",
    )

    def __init__(self, bench: Bench, most_steps: int) -> None:
        self.bench, self.cls, self.most_steps = bench, bench.cls, most_steps
        self.steps = min(FIRST_BUDGET, most_steps)  # `learning` raises it to what the agent needs
        self.has_learned = False

    @functools.cached_property
    def settings(self) -> list[Setting]:
        """One for each pair of forms that the agent accepts, and for each raw space."""
        native: list[Setting] = []
        converted: list[Setting] = []
        refusals = []
        kinds = ["finite"] if issubclass(self.cls, Planner | Predictor) else OBSERVATIONS
        for seen, taken in itertools.product(kinds, ("finite", "continuous")):
            setting = Setting(seen, taken)
            try:
                sight, _ = self.bench.meet(self.bench.spec(ring(), setting, self.steps))
            except Unsuitable as refusal:
                refusals.append(str(refusal))
                continue
            (native if sight.form in (NATIVE.get(seen), Form.RAW) else converted).append(setting)
        if not (native or converted):
            reason = max(refusals, key=lambda text: not text.startswith("it needs"))
            fix = "Give it parameters that suit a small task, with `--set`."
            raise Fault(f"It refuses every task that there is to check it on: {reason}", fix)
        return native or converted

    @property
    def learning_settings(self) -> list[Setting]:
        """The simplest and the richest. Images are slow, and left to agents that need them."""
        last = [each for each in self.settings if each.observations in ("finite", "vector")][-1:]
        return list(dict.fromkeys([self.settings[0], *last]))

    @functools.cached_property
    def reference(self) -> Trained:
        return self.bench.train(ring(), self.settings[0], self.steps)

    def spaces(self) -> str:
        fix = (
            "Size everything from `task`, and return actions in `task.action_space`. To refuse "
            "such spaces, narrow `observation_forms` or `action_forms`, or raise zoo.Unsuitable "
            "in `configure`."
        )
        for setting in self.settings:
            with blaming(f"With {setting}", fix):
                self.bench.train(ring(), setting, BRIEF)
        seen, taken = (", ".join(dict.fromkeys(each)) for each in zip(*self.settings, strict=True))
        return f"It runs with {seen} observations, and {taken} actions."

    def learning(self) -> str:
        if not self.cls.learns:
            raise Inapplicable("It declares `learns = False`.")
        needed = []
        for setting in self.learning_settings:
            needed.append(self.steps_to_learn(setting))
            self.steps, self.has_learned = needed[0], True
        return f"It learns a one-step task within {max(needed):,} steps."

    def budgets(self) -> Iterator[int]:
        steps = FIRST_BUDGET
        while steps < self.most_steps:
            yield steps
            steps *= 10
        yield self.most_steps

    def steps_to_learn(self, setting: Setting) -> int:
        """An agent that starts out right on one version of the task is wrong on the other."""
        for steps in self.budgets():
            for watched in (0, 1):
                pupil = self.bench.train(matching(watched), setting, steps)
                if (score := (pupil.leaning(START) + 1 - pupil.leaning(RICH)) / 2) <= CLEAR:
                    break
            else:
                return steps
        raise Fault(
            f"With {setting}, after {steps:,} steps of a one-step task in which each of two "
            f"observations has its own right action, it scores {score:.2f}. Chance scores 0.50.",
            "Check the update's sign and indices, that training explores, and that the deployed "
            "policy uses what was learned. If it is only slow, raise `--steps` or `--set` quicker "
            "parameters. If it is not meant to learn, declare `learns = False`.",
        )

    def seeding(self) -> str:
        if not self.repeats:
            raise Fault(
                "Two runs with one seed differ.",
                "Draw only from the constructor's `rng`, or from generators seeded by it, and keep "
                "what is learned on `self`, not on the class or in the module.",
            )
        return "Two runs with one seed are the same."

    @functools.cached_property
    def repeats(self) -> bool:
        return self.reference.is_like(self.bench.train(ring(), self.settings[0], self.steps))

    def require_repeats(self) -> None:
        if not self.repeats:
            raise Inapplicable("It compares two runs, so `seeding` must pass first.")

    def evaluation(self) -> str:
        if issubclass(self.cls, Planner):
            raise Inapplicable("A planner is scored on its plan.")
        self.require_repeats()
        reference = self.reference
        has_both = reference.states_probabilities and overrides(type(reference.agent), "decide")
        for modelled in (True, False) if has_both else (True,):  # without, `decide` is scored
            scored = self.bench.train(ring(), reference.setting, self.steps, 7, modelled)
            if not scored.is_like(reference):
                raise Fault(
                    "Scoring it along the way changes what it does or learns.",
                    "In `probabilities`, `decide` and `value`, change nothing that training uses, "
                    "and draw only from the `rng` that `decide` is given, never from `self.rng`.",
                )
        for look in range(LOOKS) if has_both else ():
            stated, drawn = reference.chances(look), reference.frequencies(look)
            if np.abs(stated - drawn).max() > 0.25:  # six standard errors
                raise Fault(
                    f"`probabilities` gives {stated.round(2)}; `decide` draws {drawn.round(2)}.",
                    "Remove `decide`, and the host will draw from `probabilities`.",
                )
        return "Scoring it along the way changes nothing."

    def require_learning(self) -> None:
        if not self.has_learned:
            raise Inapplicable("It needs an agent that has passed `learning`.")
        self.require_repeats()

    @property
    def ample_steps(self) -> int:
        return min(10 * self.steps, self.most_steps)

    def ignores_last_observation(self, steps: int, *, terminated: bool) -> bool:
        """Whether it is all one to the agent that an episode ends in a rich state or a poor one."""
        limit = 10 if terminated else 1
        forks = (fork(0, to, terminated=terminated, limit=limit) for to in (RICH, POOR))
        rich, poor = (self.bench.train(each, self.settings[0], steps) for each in forks)
        return rich.is_like(poor)

    def is_lured(self, process: Callable[[int], Process]) -> bool:
        """Whether it comes to prefer nothing to 0.3, whichever action that takes."""
        steps = self.ample_steps
        pupils = (self.bench.train(process(watched), self.settings[0], steps) for watched in (0, 1))
        threshold = 0.45 if issubclass(self.cls, Predictor) else CLEAR
        return all(pupil.leaning(START) > threshold for pupil in pupils)

    def termination(self) -> str:
        self.require_learning()
        # An agent may have other uses for a last observation, such as a model or a normaliser.
        if not self.ignores_last_observation(self.steps, terminated=True) and self.is_lured(
            lambda watched: fork(watched, RICH, terminated=True)
        ):
            raise Fault(
                "It values a step that terminates by the observation that follows it.",
                "When `terminated` is true, the target is the reward alone: do not bootstrap.",
            )
        return "It does not bootstrap past a termination."

    def truncation(self) -> str:
        if issubclass(self.cls, Planner):
            raise Inapplicable("A planner takes no steps.")
        self.require_learning()
        for steps in (self.steps, self.ample_steps):  # values may take a while to spread
            if not self.ignores_last_observation(steps, terminated=False):
                return "It learns from a truncated episode's last observation."
        # Only an agent that bootstraps is taken in by a hollow state that looks like a rich one.
        if self.is_lured(lambda watched: fork(watched, OTHER, terminated=False, hollow_look=RICH)):
            raise Fault(
                "It bootstraps within an episode, but not from a truncated one's last observation, "
                "so it takes a time limit for the end of the world.",
                "Stop bootstrapping on `terminated` alone, not on `terminated or truncated`, and "
                "use the observation that the step returned, not that of the next reset.",
            )
        raise Inapplicable(
            "It ignores a truncated episode's last observation, but was not seen to bootstrap "
            "elsewhere either. If it has value estimates, it should bootstrap there."
        )

    def restore(self) -> str:
        if issubclass(self.cls, Planner) or not self.cls.learns:
            raise Inapplicable("It has nothing to store.")
        trained = self.reference
        if not trained.arrays:
            raise Inapplicable("It stores no policy. List its arrays or modules in `learned`.")
        fix = (
            "Name in `learned`, or return from `arrays`, all that the deployed policy depends on, "
            "also what the constructor drew at random, and have `restore` put all of it back."
        )
        with blaming("Its arrays cannot be put into a new agent", fix):
            fresh = self.bench.untrained(trained)
            fresh.agent.restore({name: array.copy() for name, array in trained.arrays.items()})
        if not np.allclose(fresh.answers(), trained.answers(), atol=1e-6):
            raise Fault("A new agent that is given its arrays behaves differently.", fix)
        return "A new agent that is given its arrays behaves the same."

    def compiled(self) -> str:
        if not is_compiled(self.cls):
            raise Inapplicable("It does not have `@zoo.compiled`.")
        if not is_lowered(self.reference.agent):
            raise Inapplicable(
                "It stays in Python, since its methods use a plain Python attribute."
            )
        self.require_repeats()
        steps = self.ample_steps
        is_exact = [compare_with_plain(self.bench, each, steps) for each in self.learning_settings]
        but = "" if all(is_exact) else ", but for rounding"
        return f"Compiled and as plain Python, it learns the same in {steps:,} steps{but}."
