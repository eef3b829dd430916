"""Trains one agent on one seed, and scores it along the way."""

import contextlib
import importlib
import math
from collections.abc import Callable
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zoo.agent import Agent, Planner, SelfTrainingAgent
from zoo.compiler import call, is_lowered, lower, on_compile
from zoo.config.result import Result
from zoo.config.spec import RunSpec
from zoo.engine import exact
from zoo.engine.clock import Stopwatch
from zoo.engine.loop import train
from zoo.engine.real import BudgetSpent, LentEnv
from zoo.engine.scoring import FINAL, Diverged, Scorer
from zoo.engine.seeding import Stream, derive, seed_globals
from zoo.engine.stage import Arenas, Stage
from zoo.errors import Unsuitable
from zoo.parameters import resolve

Arrays = dict[str, NDArray[Any]]


def run(
    arenas: Arenas,
    spec: RunSpec,
    seed: int,
    engine: str = "auto",
    report: Callable[[float], None] = lambda share: None,
) -> tuple[Result, Arrays]:
    """A run's result and what its agent learned. `report` hears the share done, starting at 0."""
    cls = arenas.registry.agent(spec.agent).cls
    if spec.uses_torch:  # imported later, its generator would miss this run's seed
        importlib.import_module("torch")
    with Stage(arenas, cls, spec, seed, allow_twins=engine != "python") as stage:
        seed_globals(derive(seed, Stream.GLOBAL))
        rng = np.random.default_rng(derive(seed, Stream.AGENT))
        agent = lower(cls(stage.task, rng, **resolve(cls, stage.task, spec.given)))
        report(0.0)
        training = Training(stage, agent, report)
        with on_compile(training.clock.pause, training.clock.resume):
            result = training.plan(agent) if isinstance(agent, Planner) else training.learn()
        return result, agent.arrays()


class Training:
    def __init__(self, stage: Stage, agent: Agent, report: Callable[[float], None]) -> None:
        self.stage, self.agent, self.report, self.ledger = stage, agent, report, stage.ledger
        self.scorer = Scorer(stage, agent)
        budget, points = stage.spec.budget.amount, stage.spec.evaluations
        self.points = sorted({-(-budget * i // points) for i in range(1, points + 1)})
        self.curve: list[tuple[int, int, float, float]] = []
        self.final_cut = 0.0
        self.clock = Stopwatch()  # of training alone, without compiling and scoring

    def learn(self) -> Result:
        engine = "python"
        with contextlib.suppress(BudgetSpent):
            with self.clock.paused():
                owns_loop = isinstance(self.agent, SelfTrainingAgent)
                world: Any = (
                    self.stage.real_training_world()
                    if owns_loop
                    else self.stage.training_world(self.agent)
                )
            if isinstance(self.agent, SelfTrainingAgent):
                self.agent.train(LentEnv(world, self.score_if_due))
            else:
                engine = "compiled" if is_lowered(world) else engine
                observation = world.reset()
                for point in self.points:
                    observation = call(train, self.agent, world, observation, point)
                    self.score_if_due()
        while len(self.curve) < len(self.points):
            self.score()

        ledger = self.ledger
        if not math.isfinite(ledger.total):
            raise Diverged(f"the training episodes' scores add up to {ledger.total}")
        return Result(
            steps=ledger.steps,
            episodes=ledger.episodes,
            final=self.curve[-1][-1],
            auc=fmean(point[-1] for point in self.curve),
            online=ledger.total / ledger.episodes if ledger.episodes else None,
            exact=self.scorer.exact,
            optimum=self.stage.eval_arena.optimum if self.stage.model else None,
            training_cut=ledger.cut / ledger.episodes if ledger.episodes else None,
            final_cut=self.final_cut,
            engine=engine,
            train_seconds=self.curve[-1][2],
            curve=self.curve,
        )

    def score_if_due(self) -> None:
        if self.ledger.spent >= self.points[-1]:
            raise BudgetSpent
        while self.ledger.spent >= self.points[len(self.curve)]:
            self.score()

    def score(self) -> None:
        """Add the next point to the curve. The last one is `final`."""
        number = len(self.curve) + 1
        with self.clock.paused():
            score, self.final_cut = self.scorer.score(
                FINAL if number == len(self.points) else number
            )
        self.curve.append((self.ledger.steps, self.ledger.episodes, self.clock.seconds, score))
        self.report(number / len(self.points))

    def plan(self, planner: Planner) -> Result:
        """A planner takes no steps: all three of its scores are its plan's expected return."""
        model, horizon = self.stage.model, self.stage.spec.env.max_episode_steps
        if model is None:
            raise Unsuitable("the environment does not behave as its model says")
        actions = np.zeros((horizon, model.n_states), np.int32)
        planner.plan(model, actions)
        seconds = self.clock.seconds
        if actions.min() < 0 or actions.max() >= model.n_actions:
            raise ValueError("the plan has an action outside the action space")
        score, cut = exact.expected_return(model, exact.Planned(actions), horizon)
        return Result(
            final=score,
            auc=score,
            online=score,
            exact=True,
            optimum=self.stage.eval_arena.optimum,
            training_cut=cut,
            final_cut=cut,
            engine="compiled" if is_lowered(planner) else "python",
            train_seconds=seconds,
            curve=[(0, 0, seconds, score)],
        )
