"""One run: makes the environments and the agent for a seed, and has the agent trained."""

import importlib
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zoo.compiler import lower, on_compile
from zoo.engine.evaluation.random_baseline import survey
from zoo.engine.evaluation.scoring import Scorer
from zoo.engine.gauge_readings import GaugeReadings
from zoo.engine.run_envs import RunEnvs, Tap
from zoo.engine.stand_ins.check_after_run import Disagreement
from zoo.engine.stand_ins.selection import StandInCache
from zoo.engine.training import Training
from zoo.environments.wrapper_state import arrays_of
from zoo.importing.local_code import LocalCode
from zoo.interface.agent import Agent, Planner, Predictor
from zoo.interface.errors import BadInput, Unsuitable
from zoo.interface.gauges import collecting
from zoo.records.result import Result
from zoo.records.spec import RunSpec
from zoo.registry.defaults import resolve
from zoo.registry.plugins import Registry
from zoo.seeding.global_generators import seed_run
from zoo.seeding.streams import Stream, derive

Arrays = dict[str, NDArray[Any]]


def with_plugins(installed: Registry, local: LocalCode, spec: RunSpec, seed: int) -> Registry:
    """Import a run's local plugins, and return a registry that has them.

    An environment's modules are imported under one fixed seed, so that all runs get the same one.
    """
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
    """Return a run's result, and the arrays that its agent and its wrappers learned.

    The agent comes from `agents`, or else from the cache's registry. `report` is called with the
    fraction that is done, starting at 0. If a model or a twin turns out to differ from the real
    environment, the run is repeated on the real one.
    """
    if spec.survey:
        report(0.0)
        return survey(cache, spec, seed), {}
    cls = (agents or cache.registry).agent(spec.agent).cls

    def attempt(spec: RunSpec) -> tuple[Result, Arrays]:
        seed_run(spec, seed, Stream.CONSTRUCTION)
        with RunEnvs(cache, cls, spec, seed, engine != "python", tap) as envs:
            return train_agent(envs, cls, report)

    try:
        return attempt(spec)
    except Disagreement as fault:
        if spec.prediction:
            raise Unsuitable(f"it needs the environment's model, but {fault}") from None
        handling = spec.handling.without_stand_ins(str(fault))
    return attempt(replace(spec, handling=handling))


def train_agent(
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
            agent = envs.follower(agent)
        for name, array in agent.arrays().items():
            if np.asarray(array).dtype.kind not in "biuf":
                raise BadInput(f"'{name}', which the agent gives as learned, must be an array")
        report(0.0)
        scorer = Scorer(envs, agent, params.get("deterministic"))
        training = Training(envs, agent, scorer, GaugeReadings(gauges), report)
        with on_compile(training.clock.pause, training.clock.resume):
            result = training.plan(agent) if isinstance(agent, Planner) else training.learn()
    wrappers = (arrays_of(each.env, each.counted) for each in envs.instances[:1])
    return result, agent.arrays() | next(wrappers, {})
