"""The checks that `zoo check` makes of an agent.

No check assumes a learning rate, a discount or a speed of learning. Most compare two runs that must
be identical if the agent is correct. Checks that need learning use a budget in which this agent was
seen to learn.
"""

import functools
import itertools
from collections.abc import Callable, Iterator

import numpy as np

from zoo.compiler import is_lowered
from zoo.conformance.compiled import compare_with_plain
from zoo.conformance.findings import CheckFailed, CheckSkipped, errors_as_failures
from zoo.conformance.probe_envs import (
    BAD,
    DECOY,
    GOOD,
    N_OBSERVATIONS,
    OBSERVATION_SPACES,
    START,
    ProbeSpaces,
    TinyMDP,
    fork,
    matching,
    ring,
)
from zoo.conformance.probe_runs import ProbeRunner, TrainedAgent
from zoo.interface.agent import Form, Planner, Predictor, overrides
from zoo.interface.decorators import is_compiled
from zoo.interface.errors import Unsuitable

SHORT_BUDGET, FIRST_BUDGET = 40, 300
PASSING_SCORE = 0.6  # on both versions of `matching`, where a random policy scores 0.5
# The form that each kind of space has without conversion.
NATIVE = {"finite": Form.INDEX, "vector": Form.VECTOR, "image": Form.IMAGE}


class AgentChecks:
    """Has a method for each check in `names`, which returns what it saw or raises CheckFailed."""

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

    def __init__(self, runner: ProbeRunner, max_steps: int) -> None:
        self.runner, self.cls, self.max_steps = runner, runner.cls, max_steps
        self.steps = min(FIRST_BUDGET, max_steps)  # `learning` raises it to what the agent needs
        self.has_learned = False

    @functools.cached_property
    def accepted_spaces(self) -> list[ProbeSpaces]:
        """The probe spaces that the agent takes without conversion or, failing that, with it."""
        native: list[ProbeSpaces] = []
        converted: list[ProbeSpaces] = []
        refusals = []
        kinds = ["finite"] if issubclass(self.cls, Planner | Predictor) else OBSERVATION_SPACES
        for observations, actions in itertools.product(kinds, ("finite", "continuous")):
            probe_spaces = ProbeSpaces(observations, actions)
            try:
                spec = self.runner.spec(ring(), probe_spaces, self.steps)
                adapter, _ = self.runner.adapters_for(spec)
            except Unsuitable as refusal:
                refusals.append(str(refusal))
                continue
            is_native = adapter.form in (NATIVE.get(observations), Form.RAW)
            (native if is_native else converted).append(probe_spaces)
        if not (native or converted):
            reason = max(refusals, key=lambda text: not text.startswith("it needs"))
            fix = "Give it parameters that suit a small task, with `--set`."
            raise CheckFailed(f"It refuses every task that there is to check it on: {reason}", fix)
        return native or converted

    @property
    def learning_spaces(self) -> list[ProbeSpaces]:
        """The simplest and the richest spaces. Images are slow, so are used only if needed."""
        fast = [each for each in self.accepted_spaces if each.observations in ("finite", "vector")]
        return list(dict.fromkeys([self.accepted_spaces[0], *fast[-1:]]))

    @functools.cached_property
    def reference(self) -> TrainedAgent:
        """A run that the checks compare other runs with."""
        return self.runner.train(ring(), self.accepted_spaces[0], self.steps)

    def spaces(self) -> str:
        fix = (
            "Size everything from `task`, and return actions in `task.action_space`. To refuse "
            "such spaces, narrow `observation_forms` or `action_forms`, or raise zoo.Unsuitable "
            "in `configure`."
        )
        for probe_spaces in self.accepted_spaces:
            with errors_as_failures(f"With {probe_spaces}", fix):
                self.runner.train(ring(), probe_spaces, SHORT_BUDGET)
        observations, actions = (
            ", ".join(dict.fromkeys(each)) for each in zip(*self.accepted_spaces, strict=True)
        )
        return f"It runs with {observations} observations, and {actions} actions."

    def learning(self) -> str:
        if not self.cls.learns:
            raise CheckSkipped("It declares `learns = False`.")
        needed = []
        for probe_spaces in self.learning_spaces:
            needed.append(self.steps_to_learn(probe_spaces))
            self.steps, self.has_learned = needed[0], True
        return f"It learns a one-step task within {max(needed):,} steps."

    def budgets(self) -> Iterator[int]:
        steps = FIRST_BUDGET
        while steps < self.max_steps:
            yield steps
            steps *= 10
        yield self.max_steps

    def steps_to_learn(self, probe_spaces: ProbeSpaces) -> int:
        """Find a budget in which the agent learns both versions of the `matching` task.

        An agent that starts out right on one version by luck is wrong on the other.
        """
        for steps in self.budgets():
            for measured_action in (0, 1):
                trained = self.runner.train(matching(measured_action), probe_spaces, steps)
                score = (trained.preference(START) + 1 - trained.preference(GOOD)) / 2
                if score <= PASSING_SCORE:
                    break
            else:
                return steps
        raise CheckFailed(
            f"With {probe_spaces}, after {steps:,} steps of a one-step task in which each of two "
            f"observations has its own right action, it scores {score:.2f}. "
            "A random policy scores 0.50.",
            "Check the update's sign and indices, that training explores, and that the deployed "
            "policy uses what was learned. If it is only slow, raise `--steps` or `--set` quicker "
            "parameters. If it is not meant to learn, declare `learns = False`.",
        )

    def seeding(self) -> str:
        if not self.is_reproducible:
            raise CheckFailed(
                "Two runs with one seed differ.",
                "Draw only from the constructor's `rng`, or from generators seeded by it, and keep "
                "what is learned on `self`, not on the class or in the module.",
            )
        return "Two runs with one seed are the same."

    @functools.cached_property
    def is_reproducible(self) -> bool:
        return self.reference.matches(
            self.runner.train(ring(), self.accepted_spaces[0], self.steps)
        )

    def require_reproducible(self) -> None:
        if not self.is_reproducible:
            raise CheckSkipped("It compares two runs, so `seeding` must pass first.")

    def evaluation(self) -> str:
        if issubclass(self.cls, Planner):
            raise CheckSkipped("A planner is scored on its plan.")
        self.require_reproducible()
        reference = self.reference
        has_both = reference.states_probabilities and overrides(type(reference.agent), "decide")
        # With a model, the host scores `probabilities`. Without one, it scores `decide`.
        for modelled in (True, False) if has_both else (True,):
            scored = self.runner.train(ring(), reference.probe_spaces, self.steps, 7, modelled)
            if not scored.matches(reference):
                raise CheckFailed(
                    "Scoring it along the way changes what it does or learns.",
                    "In `probabilities`, `decide` and `value`, change nothing that training uses, "
                    "and draw only from the `rng` that `decide` is given, never from `self.rng`.",
                )
        for observation in range(N_OBSERVATIONS) if has_both else ():
            stated, drawn = (
                reference.action_probabilities(observation),
                reference.frequencies(observation),
            )
            if np.abs(stated - drawn).max() > 0.25:  # six standard errors
                raise CheckFailed(
                    f"`probabilities` gives {stated.round(2)}; `decide` draws {drawn.round(2)}.",
                    "Remove `decide`, and the host will draw from `probabilities`.",
                )
        return "Scoring it along the way changes nothing."

    def require_learning(self) -> None:
        if not self.has_learned:
            raise CheckSkipped("It needs an agent that has passed `learning`.")
        self.require_reproducible()

    @property
    def ample_steps(self) -> int:
        return min(10 * self.steps, self.max_steps)

    def ignores_last_observation(self, steps: int, *, terminated: bool) -> bool:
        """Whether the agent learns the same when an episode ends in the GOOD or the BAD state."""
        limit = 10 if terminated else 1
        forks = (fork(0, to, terminated=terminated, limit=limit) for to in (GOOD, BAD))
        good, bad = (self.runner.train(each, self.accepted_spaces[0], steps) for each in forks)
        return good.matches(bad)

    def prefers_worse_action(self, make_fork: Callable[[int], TinyMDP]) -> bool:
        """Whether the agent learns to prefer a return of 0 to 0.3, on both versions of a fork."""
        steps = self.ample_steps
        trained_agents = (
            self.runner.train(make_fork(measured_action), self.accepted_spaces[0], steps)
            for measured_action in (0, 1)
        )
        threshold = 0.45 if issubclass(self.cls, Predictor) else PASSING_SCORE
        return all(trained.preference(START) > threshold for trained in trained_agents)

    def termination(self) -> str:
        self.require_learning()
        # An agent may have other uses for a last observation, such as a model or a normaliser.
        uses_it = not self.ignores_last_observation(self.steps, terminated=True)
        if uses_it and self.prefers_worse_action(functools.partial(fork, to=GOOD, terminated=True)):
            raise CheckFailed(
                "It values a step that terminates by the observation that follows it.",
                "When `terminated` is true, the target is the reward alone: do not bootstrap.",
            )
        return "It does not bootstrap past a termination."

    def truncation(self) -> str:
        if issubclass(self.cls, Planner):
            raise CheckSkipped("A planner takes no steps.")
        self.require_learning()
        for steps in (self.steps, self.ample_steps):  # values may take a while to spread
            if not self.ignores_last_observation(steps, terminated=False):
                return "It learns from a truncated episode's last observation."
        # Only an agent that bootstraps is misled by a worthless state that looks like GOOD.
        misleading = functools.partial(fork, to=DECOY, terminated=False, decoy_observation=GOOD)
        if self.prefers_worse_action(misleading):
            raise CheckFailed(
                "It bootstraps within an episode, but not from a truncated one's last observation, "
                "so it treats a time limit as a terminal state.",
                "Stop bootstrapping on `terminated` alone, not on `terminated or truncated`, and "
                "use the observation that the step returned, not that of the next reset.",
            )
        raise CheckSkipped(
            "It ignores a truncated episode's last observation, but was not seen to bootstrap "
            "elsewhere either. If it has value estimates, it should bootstrap there."
        )

    def restore(self) -> str:
        if issubclass(self.cls, Planner) or not self.cls.learns:
            raise CheckSkipped("It has nothing to store.")
        trained = self.reference
        if not trained.arrays:
            raise CheckSkipped("It stores no policy. List its arrays or modules in `learned`.")
        fix = (
            "Name in `learned`, or return from `arrays`, all that the deployed policy depends on, "
            "also what the constructor drew at random, and have `restore` put all of it back."
        )
        with errors_as_failures("Its arrays cannot be put into a new agent", fix):
            fresh = self.runner.untrained(trained)
            fresh.agent.restore({name: array.copy() for name, array in trained.arrays.items()})
        if not np.allclose(fresh.outputs(), trained.outputs(), atol=1e-6):
            raise CheckFailed("A new agent that is given its arrays behaves differently.", fix)
        return "A new agent that is given its arrays behaves the same."

    def compiled(self) -> str:
        if not is_compiled(self.cls):
            raise CheckSkipped("It does not have `@zoo.compiled`.")
        if not is_lowered(self.reference.agent):
            raise CheckSkipped(
                "It stays in Python, since its methods use a plain Python attribute."
            )
        self.require_reproducible()
        steps = self.ample_steps
        is_exact = [compare_with_plain(self.runner, each, steps) for each in self.learning_spaces]
        but = "" if all(is_exact) else ", apart from rounding"
        return f"Compiled and as plain Python, it learns the same in {steps:,} steps{but}."
