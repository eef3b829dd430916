"""Sets up one run's environments for one agent: a twin where that is safe, else the real thing."""

import contextlib
import copy
import functools
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from zoo.agent import Agent, Form, Predictor, SelfTrainingAgent
from zoo.compiler import Pinned, is_lowered, lower
from zoo.config import recordings
from zoo.config.datasets import in_forms
from zoo.config.environments import Env, beneath_limit, constructing, frozen_copy, make, meet, wrap
from zoo.config.spec import Budget, EnvSpec, RunSpec
from zoo.engine.arena import Arena, Arenas
from zoo.engine.lockstep import MOST_LANES, Lanes
from zoo.engine.loop import Ledger, World
from zoo.engine.membership import has_true_bounds, is_unbounded, judge
from zoo.engine.offline import Dataset
from zoo.engine.prediction import Following
from zoo.engine.real import BareWorld, Metered, RealWorld, WholeEpisodes
from zoo.engine.seeding import Stream, derive, own_globals
from zoo.engine.twins import GuardedWorld, TableTwin, TwinWorld
from zoo.errors import BadInput
from zoo.spaces import Space, adapt_observations

Tap = Callable[[Any], Env]  # lays a wrapper over the training environment alone

read_recording = functools.lru_cache(1)(lambda path, digest: recordings.read(Path(path)))


latest: dict[str, Ledger] = {}


def steps_taken() -> tuple[int, ...]:
    """Changes with every step in this process, in training or scoring. Any thread may ask."""
    return tuple(ledger.steps for ledger in list(latest.values()))


def own_copy(space: Space) -> Space:
    """Seeding replaces a Discrete space's generator, which is all of it that can change."""
    return copy.copy(space) if type(space) is Discrete else copy.deepcopy(space)


class Stage(contextlib.ExitStack):
    """Closes the real environments that it made, on exit."""

    def __init__(
        self,
        arenas: Arenas,
        cls: type[Agent],
        spec: RunSpec,
        seed: int,
        allow_twins: bool,
        tap: Tap | None = None,
    ) -> None:
        super().__init__()
        self.spec, self.seed, self.tap = spec, seed, tap
        self.arena, self.eval_arena = arenas.of(spec.env), arenas.of(spec.eval_env)
        self.bare = bare = not (spec.wrappers or spec.score)
        self.model = self.eval_arena.model if bare else None
        self.allow_twins = allow_twins and bare
        self.ledger = latest["training"] = Ledger(spec.budget)
        self.real: RealWorld | None = None  # the training world, where that can be lent to an agent
        # An environment that no plugin knows may draw its spaces as it is made.
        self.sample = self.arena.env if bare and self.arena.is_known else self.training_env
        task, self.observations, self.actions = meet(cls, self.sample, spec, self.model)
        seen, taken = own_copy(task.observation_space), own_copy(task.action_space)
        for part, space in enumerate((seen, taken)):  # for an agent that samples from them
            space.seed(derive(seed, Stream.SPACES, part))
        self.task = replace(task, observation_space=seen, action_space=taken)

    def make(self, spec: EnvSpec) -> Env:
        # Both environments get the same draws, so that one which lays itself out at random is the
        # same in training and in scoring.
        seed = derive(self.seed, Stream.CONSTRUCTION)
        with own_globals(seed), constructing(seed):
            return make(spec)

    @functools.cached_property
    def metered_env(self) -> Metered:
        return Metered(self.make(self.spec.env), self.ledger, self.spec.score)

    @functools.cached_property
    def training_env(self) -> Env:
        with own_globals(derive(self.seed, Stream.CONSTRUCTION, 1)):
            return self.enter_context(wrap(self.metered_env, self.spec.wrappers))

    @functools.cached_property
    def tapped_env(self) -> Env:
        return self.tap(self.training_env) if self.tap else self.training_env

    @functools.cached_property
    def scoring_env(self) -> Env:
        return self.new_scoring_env()

    def new_scoring_env(self) -> Env:
        return self.enter_context(self.make(self.spec.eval_env))

    def real_world(self, env: Env, meter: Metered, seed: int) -> RealWorld:
        """The world of `env`, which is `meter` or wrappers over it.

        Bounds are judged beneath the wrappers, since these often keep a space that no longer fits.
        Wrappers that end in an unbounded Box promise the agent nothing, and turn that check off.
        """
        bounded = has_true_bounds(meter) and not is_unbounded(env.observation_space)
        if self.spec.wrappers:
            meter.judge, bounded = judge(meter.observation_space, bounded), False
        adapters = self.observations, self.actions
        return RealWorld(env, meter.ledger, *adapters, seed, self.spec.env.masked, bounded)

    def bare_world(self, env: Env, spec: EnvSpec, ledger: Ledger, seed: int) -> World | None:
        if not self.bare or spec.masked or (inner := beneath_limit(env)) is None:
            return None
        adapters = self.observations, self.actions
        return BareWorld(inner, spec.max_episode_steps, ledger, *adapters, seed)

    def real_training_world(self) -> RealWorld:
        seed = derive(self.seed, Stream.TRAINING)
        self.real = self.real_world(self.tapped_env, self.metered_env, seed)
        return self.real

    def training_world(self, agent: Agent) -> World:
        seed = derive(self.seed, Stream.TRAINING)
        world = self.twin_world(self.arena, agent, self.ledger, seed)
        if world is None and self.tapped_env is self.metered_env:
            world = self.bare_world(self.metered_env.env, self.spec.env, self.ledger, seed)
        return world or self.real_training_world()

    def driven(self, agent: Agent, world: World) -> Any:
        """The agent, as the training loop should call it. Any form but the raw fixes the types."""
        crossing = is_lowered(agent) and not is_lowered(world)
        return Pinned(agent) if crossing and self.observations.form is not Form.RAW else agent

    def scoring_world(self, agent: Agent, episodes: int, point: int) -> World:
        ledger = latest["scoring"] = Ledger(Budget(episodes, "episodes"))
        seed = derive(self.seed, Stream.EVALUATION, point)
        twin = self.twin_world(self.eval_arena, agent, ledger, seed)
        return twin or self.real_scoring_world(self.scoring_env, ledger, seed)

    def real_scoring_world(self, env: Env, ledger: Ledger, seed: int) -> World:
        if bare := self.bare_world(env, self.spec.eval_env, ledger, seed):
            return bare
        env = meter = Metered(env, ledger, self.spec.score)
        if self.spec.wrappers:
            env = WholeEpisodes(frozen_copy(self.training_env, self.metered_env, meter), ledger)
        return self.real_world(env, meter, seed)

    def scoring_lanes(self, agent: Agent) -> Lanes | None:
        """Copies of the scoring environment, if they can safely share a generator.

        A sound twin shows that it draws from nothing else, and that it holds no simulator or
        connection. That does not depend on the engine, so neither do the scores.
        """
        spec = self.spec
        stackable = not (spec.wrappers or spec.env.masked or self.observations.form is Form.RAW)
        if not (stackable and self.has_sound_twin()):
            return None
        worlds = []
        for _ in range(min(MOST_LANES, max(spec.eval_episodes, spec.final_episodes))):
            ledger = Ledger(Budget(0, "episodes"))
            twin = self.twin_world(self.eval_arena, agent, ledger, 0)
            worlds.append(
                twin.world  # `Batched` gives actions their types
                if isinstance(twin, GuardedWorld)
                else self.real_scoring_world(self.new_scoring_env(), ledger, 0)
            )
        lanes = Lanes(worlds, self.observations.space)
        latest["scoring"] = lanes.ledger
        return lower(lanes) if is_lowered(worlds[0]) else lanes

    def has_sound_twin(self) -> bool:
        """Only a process's first run makes the audit, so its draws are kept from the run's.

        The Python engine is the way round a twin that raises, and must not fail for it.
        """
        with own_globals(0), contextlib.suppress(Exception):
            return self.eval_arena.twin_forms is not None
        return False

    def twin_world(self, arena: Arena, agent: Agent, ledger: Ledger, seed: int) -> World | None:
        if not self.allow_twins:
            return None
        forms = self.observations.form, self.actions.form
        found = arena.idle_twins.pop(forms, None) or arena.twin(self.observations, self.actions)
        # An agent that trains on the real environment is not scored on one that rounds otherwise.
        if found is None or (isinstance(agent, SelfTrainingAgent) and not found[0].bit_exact):
            return None
        twin, gate, sight = found
        if isinstance(twin, TableTwin) and ledger is self.ledger:
            self.callback(arena.idle_twins.setdefault, forms, found)
        world = lower(TwinWorld(twin, gate, sight, arena.spec.max_episode_steps, ledger, seed))
        return world if is_lowered(agent) else GuardedWorld(world)

    def dataset(self) -> Dataset:
        assert self.spec.dataset is not None
        columns, digest = read_recording(self.spec.dataset.path, self.spec.dataset.digest)
        if digest != self.spec.dataset.digest:
            raise BadInput(f"{self.spec.dataset.path} changed after the command started")
        return lower(Dataset(in_forms(columns, self.sample, self.observations, self.actions.form)))

    def following(self, predictor: Predictor) -> Following:
        """The agent that acts for a predictor. From here on, the worlds show it indices."""
        assert self.spec.prediction is not None
        own = self.observations
        index = self.observations = adapt_observations(self.sample.observation_space, [Form.INDEX])
        truth = self.arena.truth(self.spec.prediction, index)
        shown: Any = np.arange(len(truth.policy))
        if own.form is not Form.INDEX:
            raw = self.arena.require_model().observations
            seen = {index.convert(each): own.convert(each) for each in raw}
            filler = own.convert(raw[0])  # for indices that no state shows
            shown = [seen.get(i, filler) for i in shown]
            shown = shown if own.form is Form.RAW else np.array(shown)
        rng = np.random.default_rng(derive(self.seed, Stream.POLICY))
        return lower(Following(predictor, truth, shown, rng))
