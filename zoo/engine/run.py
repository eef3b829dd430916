"""Trains one agent on one seed, and scores it along the way."""

import contextlib
import math
from collections.abc import Callable
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zoo.agent import Agent, Planner, Predictor, SelfTrainingAgent
from zoo.compiler import call, is_lowered, lower, on_compile
from zoo.config.result import Point, PolicyMap, Result
from zoo.config.spec import RunSpec
from zoo.engine import exact
from zoo.engine.arena import Arenas
from zoo.engine.clock import Stopwatch
from zoo.engine.loop import train
from zoo.engine.offline import study
from zoo.engine.policy_maps import map_of
from zoo.engine.readings import Readings
from zoo.engine.real import BudgetSpent, LentEnv
from zoo.engine.scoring import FINAL, Diverged, Scorer
from zoo.engine.seeding import Stream, derive, seed_run
from zoo.engine.stage import Stage, Tap
from zoo.engine.survey import survey
from zoo.errors import BadInput
from zoo.gauges import collecting
from zoo.parameters import resolve
from zoo.registry import Registry

Arrays = dict[str, NDArray[Any]]


def run(
    arenas: Arenas,
    spec: RunSpec,
    seed: int,
    engine: str = "auto",
    *,
    agents: Registry | None = None,
    report: Callable[[float], None] = lambda share: None,
    tap: Tap | None = None,
) -> tuple[Result, Arrays]:
    """A run's result and what its agent learned.

    The agent comes from `agents`, or else from the arenas' registry. `report` hears the share done,
    starting at 0.
    """
    if spec.survey:
        report(0.0)
        return survey(arenas, spec, seed), {}
    cls = (agents or arenas.registry).agent(spec.agent).cls
    seed_run(spec, seed, Stream.CONSTRUCTION)
    with Stage(arenas, cls, spec, seed, engine != "python", tap) as stage, collecting() as gauges:
        seed_run(spec, seed, Stream.GLOBAL)
        rng = np.random.default_rng(derive(seed, Stream.AGENT))
        agent = lower(cls(stage.task, rng, **resolve(cls, stage.task, spec.given)))
        if isinstance(agent, Predictor):
            agent = stage.following(agent)
        for name, array in agent.arrays().items():
            if np.asarray(array).dtype.kind not in "biuf":
                raise BadInput(f"'{name}', which the agent gives as learned, must be an array")
        report(0.0)
        training = Training(stage, agent, Readings(gauges), report)
        with on_compile(training.clock.pause, training.clock.resume):
            result = training.plan(agent) if isinstance(agent, Planner) else training.learn()
        return result, agent.arrays()


class Training:
    def __init__(
        self, stage: Stage, agent: Agent, readings: Readings, report: Callable[[float], None]
    ) -> None:
        self.stage, self.agent, self.report, self.ledger = stage, agent, report, stage.ledger
        self.scorer, self.readings = Scorer(stage, agent), readings
        budget, points = stage.spec.budget.amount, stage.spec.evaluations
        self.points = sorted({-(-budget * i // points) for i in range(1, points + 1)})
        self.curve: list[Point] = []
        self.final_cut = self.total_at_last_point = 0.0
        self.engine = "python"
        self.clock = Stopwatch()  # of training alone, without compiling and scoring

    def learn(self) -> Result:
        with contextlib.suppress(BudgetSpent):
            if self.stage.spec.dataset:
                self.study()
            elif isinstance(self.agent, SelfTrainingAgent):
                with self.clock.paused():
                    world = self.stage.real_training_world()
                self.agent.train(LentEnv(world, self.stage.task, self.score_if_due))
            else:
                self.interact()
        while len(self.curve) < len(self.points):
            self.score()

        ledger, stage = self.ledger, self.stage
        if not math.isfinite(ledger.total):
            raise Diverged(f"the training episodes' scores add up to {ledger.total}")
        has_optimum = stage.model is not None and not stage.spec.prediction
        return Result(
            steps=ledger.steps,
            episodes=ledger.episodes,
            final=self.curve[-1].score,
            auc=fmean(point.score for point in self.curve),
            online=self.online(ledger.total, ledger.episodes),
            exact=self.scorer.exact,
            optimum=stage.eval_arena.optimum if has_optimum else None,
            training_cut=ledger.cut / ledger.episodes if ledger.episodes else None,
            final_cut=self.final_cut,
            engine=self.engine,
            train_seconds=self.curve[-1].seconds,
            curve=self.curve,
            gauges=self.readings.by_name(),
            policy_map=self.draw(self.scorer.policy),
        )

    def draw(self, policy: exact.Stationary | exact.Planned | None) -> PolicyMap | None:
        model, horizon = self.stage.model, self.stage.spec.eval_env.max_episode_steps
        return map_of(model, policy, horizon) if model and policy else None

    def online(self, total: float, episodes: int) -> float | None:
        """Part of an episode's score is not comparable, and leaving it out would be a bias."""
        return total / episodes if episodes and not self.ledger.abandoned else None

    def interact(self) -> None:
        with self.clock.paused():
            world = self.stage.training_world(self.agent)
        self.engine = "compiled" if is_lowered(world) else "python"
        agent, observation = self.stage.driven(self.agent, world), world.reset()
        for point in self.points:
            observation = call(train, agent, world, observation, point)
            self.score_if_due()

    def study(self) -> None:
        with self.clock.paused():
            dataset = self.stage.dataset()
        if self.stage.allow_twins and is_lowered(self.agent) and is_lowered(dataset):
            self.engine = "compiled"
            lower(self.ledger)
        for point in self.points:
            call(study, self.agent, dataset, self.ledger, point)
            self.score_if_due()

    def score_if_due(self) -> None:
        if self.ledger.spent >= self.points[-1]:
            raise BudgetSpent
        while self.ledger.spent >= self.points[len(self.curve)]:
            self.score()

    def score(self) -> None:
        """Add the next point to the curve. The last one is `final`."""
        ledger, number = self.ledger, len(self.curve) + 1
        with self.clock.paused():
            point = FINAL if number == len(self.points) else number
            self.readings.read()
            score, self.final_cut = self.scorer.score(point)
            self.readings.discard()  # what the deployed policy added
            ended = ledger.episodes - (self.curve[-1].episodes if self.curve else 0)
            online = self.online(ledger.total - self.total_at_last_point, ended)
            self.total_at_last_point = ledger.total
            self.curve.append(
                Point(ledger.steps, ledger.episodes, self.clock.seconds, score, online)
            )
            self.report(number / len(self.points))

    def plan(self, planner: Planner) -> Result:
        """A planner takes no steps: all three of its scores are its plan's expected return."""
        model = self.stage.eval_arena.require_model()
        horizon = self.stage.spec.env.max_episode_steps
        actions = np.zeros((horizon, model.n_states), np.int32)
        planner.plan(model, actions)
        seconds = self.clock.seconds
        if actions.min() < 0 or actions.max() >= model.n_actions:
            raise ValueError("the plan has an action outside the action space")
        policy = exact.Planned(actions)
        score, cut = exact.expected_return(model, policy, horizon)
        self.readings.read()
        return Result(
            final=score,
            auc=score,
            online=score if self.stage.spec.env == self.stage.spec.eval_env else None,
            exact=True,
            optimum=self.stage.eval_arena.optimum,
            training_cut=cut,
            final_cut=cut,
            engine="compiled" if is_lowered(planner) else "python",
            train_seconds=seconds,
            curve=[Point(0, 0, seconds, score, score)],
            gauges=self.readings.by_name(),
            policy_map=self.draw(policy),
        )
