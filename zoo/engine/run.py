"""Trains one agent on one seed, and scores it along the way."""

import contextlib
import importlib
import math
from collections.abc import Callable
from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zoo.compiler import call, is_lowered, lower, on_compile
from zoo.engine.evaluation import exact
from zoo.engine.evaluation.policy_maps import map_of
from zoo.engine.evaluation.random_baseline import survey
from zoo.engine.evaluation.scoring import FINAL, Diverged, Scorer
from zoo.engine.gauge_readings import Readings
from zoo.engine.loop import train
from zoo.engine.offline import study
from zoo.engine.real_envs import Lender, RealEnv
from zoo.engine.run_envs import RunEnvs, Tap
from zoo.engine.stand_ins.check_after_run import Disagreement, verify_stand_ins
from zoo.engine.stand_ins.selection import StandInCache
from zoo.engine.stopwatch import Stopwatch
from zoo.environments.counting import BudgetSpent
from zoo.environments.wrapper_state import arrays_of
from zoo.importing.local_code import LocalCode
from zoo.interface.agent import Agent, Planner, Predictor, SelfTrainingAgent
from zoo.interface.errors import BadInput, Unsuitable
from zoo.interface.gauges import collecting
from zoo.records.result import Point, PolicyMap, Result
from zoo.records.spec import RunSpec
from zoo.registry.defaults import resolve
from zoo.registry.plugins import Registry
from zoo.seeding.global_generators import seed_run
from zoo.seeding.streams import Stream, derive

Arrays = dict[str, NDArray[Any]]


def with_plugins(installed: Registry, local: LocalCode, spec: RunSpec, seed: int) -> Registry:
    """Imports a run's local code. An environment's code makes the same draws for every seed."""
    seed_run(spec, 0, Stream.IMPORT)
    registry = installed.extended(local, spec.env_plugins)
    for module in spec.env_modules:
        importlib.import_module(module)
    seed_run(spec, seed, Stream.IMPORT)
    return registry.extended(local, [each for each in spec.plugins if each not in spec.env_plugins])


def run(
    cache: StandInCache,
    spec: RunSpec,
    seed: int,
    engine: str = "auto",
    *,
    agents: Registry | None = None,
    report: Callable[[float], None] = lambda share: None,
    tap: Tap | None = None,
) -> tuple[Result, Arrays]:
    """A run's result, and what its agent and its wrappers learned.

    The agent comes from `agents`, or else from the cache's registry. `report` hears the share done,
    starting at 0.
    """
    if spec.survey:
        report(0.0)
        return survey(cache, spec, seed), {}
    cls = (agents or cache.registry).agent(spec.agent).cls

    def attempt(spec: RunSpec) -> tuple[Result, Arrays]:
        seed_run(spec, seed, Stream.CONSTRUCTION)
        with RunEnvs(cache, cls, spec, seed, engine != "python", tap) as envs:
            return run_in(envs, cls, report)

    try:
        return attempt(spec)
    except Disagreement as fault:
        if spec.prediction:
            raise Unsuitable(f"it needs the environment's model, but {fault}") from None
        handling = spec.handling.without_stand_ins(str(fault))
    return attempt(replace(spec, handling=handling))


def run_in(
    envs: RunEnvs, cls: type[Agent], report: Callable[[float], None]
) -> tuple[Result, Arrays]:
    if issubclass(cls, Planner):
        envs.require_stand_ins()
    with collecting() as gauges:
        seed_run(envs.spec, envs.seed, Stream.GLOBAL)
        rng = np.random.default_rng(derive(envs.seed, Stream.AGENT))
        params = resolve(cls, envs.task, envs.spec.given)
        agent = lower(cls(envs.task, rng, **params))
        if isinstance(agent, Predictor):
            agent = envs.following(agent)
        for name, array in agent.arrays().items():
            if np.asarray(array).dtype.kind not in "biuf":
                raise BadInput(f"'{name}', which the agent gives as learned, must be an array")
        report(0.0)
        scorer = Scorer(envs, agent, params.get("deterministic"))
        training = Training(envs, agent, scorer, Readings(gauges), report)
        with on_compile(training.clock.pause, training.clock.resume):
            result = training.plan(agent) if isinstance(agent, Planner) else training.learn()
    wrappers = (arrays_of(each.env, each.counted) for each in envs.instances[:1])
    return result, agent.arrays() | next(wrappers, {})


class Training:
    def __init__(
        self,
        envs: RunEnvs,
        agent: Agent,
        scorer: Scorer,
        readings: Readings,
        report: Callable[[float], None],
    ) -> None:
        self.envs, self.agent, self.report, self.counter = envs, agent, report, envs.counter
        self.scorer, self.readings = scorer, readings
        budget, points = envs.spec.budget.amount, envs.spec.evaluations
        self.points = sorted({-(-budget * i // points) for i in range(1, points + 1)})
        self.curve: list[Point] = []
        self.final_cut = self.total_at_last_point = 0.0
        self.engine = "python"
        self.clock = Stopwatch()  # of training alone, without compiling and scoring

    def learn(self) -> Result:
        envs, counter, scorer = self.envs, self.counter, self.scorer
        if envs.spec.handling.one_instance and not (envs.spec.dataset or scorer.reported.exact):
            envs.between_episodes = self.score_due_points
        with contextlib.suppress(BudgetSpent):
            if envs.spec.dataset:
                self.study()
            elif isinstance(self.agent, SelfTrainingAgent):
                self.lend(self.agent)
            else:
                self.interact()
        while len(self.curve) < len(self.points):
            self.score()
        if not math.isfinite(counter.total):
            raise Diverged(f"the training episodes' scores add up to {counter.total}")
        verify_stand_ins(envs, self.agent, bool(scorer.deterministic))

        has_optimum = envs.model is not None and not envs.spec.prediction
        return Result(
            steps=counter.steps,
            episodes=counter.episodes,
            final=self.curve[-1].score,
            auc=fmean(point.score for point in self.curve),
            online=self.online(counter.total, counter.episodes),
            exact=scorer.reported.exact,
            optimum=envs.require_stand_ins().optimum if has_optimum else None,
            training_cut=counter.cut / counter.episodes if counter.episodes else None,
            final_cut=self.final_cut,
            engine=self.engine,
            observation_form=envs.observations.form.value,
            action_form=envs.actions.form.value,
            deterministic=scorer.deterministic,
            set_aside=envs.set_aside(),
            out_of_bounds=envs.out_of_bounds(),
            train_seconds=self.curve[-1].seconds,
            curve=self.curve,
            gauges=self.readings.by_name(),
            policy_map=self.draw(scorer.reported.policy),
        )

    def draw(self, policy: exact.Stationary | exact.Planned | None) -> PolicyMap | None:
        model, horizon = self.envs.model, self.envs.spec.eval_env.max_episode_steps
        return map_of(model, policy, horizon) if model and policy else None

    def online(self, total: float, episodes: int) -> float | None:
        """Part of an episode's score is not comparable, and leaving it out would be a bias."""
        return total / episodes if episodes and not self.counter.abandoned else None

    def interact(self) -> None:
        with self.clock.paused():
            env = self.envs.training_env(self.agent)
        self.engine = "compiled" if is_lowered(env) else "python"
        agent, observation = self.envs.driven(self.agent, env), env.reset()
        for point in self.points:
            observation = call(train, agent, env, observation, point)
            self.score_if_due()

    def lend(self, agent: SelfTrainingAgent) -> None:
        def make(number: int) -> RealEnv:
            with self.clock.paused():
                return self.envs.real_training_env(number)

        lender = Lender(make, self.envs.task, self.score_if_due)
        with contextlib.suppress(BudgetSpent):
            agent.train(lender.envs(1)[0])
        if lender.fault:
            raise lender.fault

    def study(self) -> None:
        with self.clock.paused():
            dataset = self.envs.dataset()
        allow_twins = self.envs.allow_twins and self.envs.bare
        if allow_twins and is_lowered(self.agent) and is_lowered(dataset):
            self.engine = "compiled"
            lower(self.counter)
        for point in self.points:
            call(study, self.agent, dataset, self.counter, point)
            self.score_if_due()

    def score_if_due(self) -> None:
        """Where the instance that trains also scores, a point waits for the episode's end."""
        if self.counter.spent >= self.points[-1]:
            raise BudgetSpent
        if not self.envs.between_episodes:
            self.score_due_points()

    def score_due_points(self) -> None:
        """But for the last, which waits until the agent has learned from the last step."""
        while self.counter.spent >= self.points[len(self.curve)] < self.points[-1]:
            self.score()

    def score(self) -> None:
        """Add the next point to the curve. The last one is `final`."""
        counter, number = self.counter, len(self.curve) + 1
        with self.clock.paused():
            point = FINAL if number == len(self.points) else number
            self.readings.read()
            score, self.final_cut = self.scorer.score(point)
            self.readings.discard()  # what the deployed policy added
            ended = counter.episodes - (self.curve[-1].episodes if self.curve else 0)
            online = self.online(counter.total - self.total_at_last_point, ended)
            self.total_at_last_point = counter.total
            self.curve.append(
                Point(counter.steps, counter.episodes, self.clock.seconds, score, online)
            )
            self.report(number / len(self.points))

    def plan(self, planner: Planner) -> Result:
        """A planner takes no steps: all three of its scores are its plan's expected return."""
        model = self.envs.require_stand_ins().require_model()
        horizon = self.envs.spec.env.max_episode_steps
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
            online=None if self.envs.spec.held_out else score,
            exact=True,
            optimum=self.envs.require_stand_ins().optimum,
            training_cut=cut,
            final_cut=cut,
            engine="compiled" if is_lowered(planner) else "python",
            train_seconds=seconds,
            curve=[Point(0, 0, seconds, score, score)],
            gauges=self.readings.by_name(),
            policy_map=self.draw(policy),
        )
