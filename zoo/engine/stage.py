"""Sets up one run's environments for one agent: a twin where that is safe, else the real thing."""

import contextlib
from typing import Any

from zoo.agent import Agent
from zoo.compiler import is_lowered, lower
from zoo.config.environments import Env, frozen_copy, make, meet, wrap
from zoo.config.spec import Budget, EnvSpec, RunSpec
from zoo.engine.arena import Arena
from zoo.engine.loop import Ledger, World
from zoo.engine.real import Metered, RealWorld
from zoo.engine.seeding import Stream, derive, own_globals
from zoo.engine.twins import GuardedWorld, TwinWorld
from zoo.registry import Registry


class Arenas:
    """Keeps the arenas of the last few environments, since runs come matchup by matchup."""

    def __init__(self, registry: Registry) -> None:
        self.registry = registry
        self.kept: dict[str, Arena] = {}

    def of(self, spec: EnvSpec) -> Arena:
        key = repr(spec)
        self.kept[key] = self.kept.pop(key) if key in self.kept else Arena(self.registry, spec)
        if len(self.kept) > 4:
            self.kept.pop(next(iter(self.kept))).env.close()
        return self.kept[key]

    def close(self) -> None:
        while self.kept:
            self.kept.popitem()[1].env.close()


class Stage(contextlib.ExitStack):
    """Closes the real environments that it made, on exit."""

    def __init__(
        self, arenas: Arenas, cls: type[Agent], spec: RunSpec, seed: int, allow_twins: bool
    ) -> None:
        super().__init__()
        self.spec, self.seed = spec, seed
        self.arena, self.eval_arena = arenas.of(spec.env), arenas.of(spec.eval_env)
        bare = not (spec.wrappers or spec.score)
        self.model = self.eval_arena.model if bare else None
        self.allow_twins = allow_twins and bare
        self.ledger = Ledger(spec.budget)
        self.envs: dict[str, Any] = {}
        # An environment that no plugin knows may draw its spaces as it is made.
        sample = self.arena.env if bare and self.arena.is_known else self.training_env()
        self.task, self.observations, self.actions = meet(cls, sample, spec, self.model)

    def make(self, spec: EnvSpec) -> Env:
        # Both environments get the same draws, so that one which lays itself out at random from
        # the global generators is the same in training and in scoring.
        with own_globals(derive(self.seed, Stream.CONSTRUCTION)):
            return make(spec)

    def training_env(self) -> Env:
        if "training" not in self.envs:
            self.envs["base"] = Metered(self.make(self.spec.env), self.ledger, self.spec.score)
            self.envs["training"] = wrap(self.envs["base"], self.spec.wrappers)
            self.callback(self.envs["training"].close)
        env: Env = self.envs["training"]
        return env

    def real_training_world(self) -> RealWorld:
        seed = derive(self.seed, Stream.TRAINING)
        return RealWorld(self.training_env(), self.ledger, self.observations, self.actions, seed)

    def training_world(self, agent: Agent) -> World:
        twin = self.twin_world(self.arena, agent, self.ledger, derive(self.seed, Stream.TRAINING))
        return twin or self.real_training_world()

    def scoring_world(self, agent: Agent, episodes: int, point: int) -> World:
        ledger = Ledger(Budget(episodes, "episodes"))
        seed = derive(self.seed, Stream.EVALUATION, point)
        if twin := self.twin_world(self.eval_arena, agent, ledger, seed):
            return twin
        if "scoring" not in self.envs:
            self.envs["scoring"] = self.enter_context(self.make(self.spec.eval_env))
        env: Env = Metered(self.envs["scoring"], ledger, self.spec.score)
        if self.spec.wrappers:
            env = frozen_copy(self.envs["training"], self.envs["base"], env)
        return RealWorld(env, ledger, self.observations, self.actions, seed)

    def twin_world(self, arena: Arena, agent: Agent, ledger: Ledger, seed: int) -> World | None:
        twin = arena.twin(self.observations, self.actions) if self.allow_twins else None
        if twin is None:
            return None
        limit = arena.spec.max_episode_steps
        world = lower(TwinWorld(twin, self.task.n_actions, limit, ledger, seed))
        return world if is_lowered(agent) else GuardedWorld(world)
