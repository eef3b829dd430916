"""A model's policy as the host scores it. Nothing here changes what training uses."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from gymnasium import Space, spaces
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import (
    StackedObservations,
    VecFrameStack,
    VecTransposeImage,
    unwrap_vec_wrapper,
)

from zoo.parts.exploration import greedy_probabilities, softmax
from zoo_sb3.lookup import LIBRARIES
from zoo_sb3.numpy_mlp import numpy_mlp

# SB3's classes without memory, by how they choose an action.
GREEDY = ("DQNPolicy", "QRDQNPolicy")
ACTOR_CRITIC = ("ActorCriticPolicy", "MaskableActorCriticPolicy")
DETERMINISTIC = ("TD3Policy", "ARSPolicy")
SQUASHED_GAUSSIAN = ("SACPolicy", "TQCPolicy", "CrossQPolicy")


class DeployedPolicy:
    """`observations` are a sequence of the task's: just one, if the policy has memory."""

    def __init__(self, model: Any, observation_space: Space[Any]) -> None:
        self.policy, self.action_space = model.policy, model.action_space
        self.device = self.policy.device
        self.inputs = Preprocessing(model, observation_space)
        self.mlp = numpy_mlp(self.policy)
        self.noise = StateDependentNoise(model) if model.use_sde else None
        self.masks: dict[str, Any] = {}  # the keyword that gives the policy the latest mask
        self.state: Any = None  # of a recurrent policy

        kind = kind_of(type(self.policy))
        memoryless = kind in (*GREEDY, *ACTOR_CRITIC, *DETERMINISTIC, *SQUASHED_GAUSSIAN)
        self.has_memory = not memoryless or bool(self.noise or self.inputs.frames)
        self.is_stochastic = kind not in (*GREEDY, *DETERMINISTIC)
        self.is_finite = isinstance(self.action_space, spaces.Discrete)

    def reset(self) -> None:
        self.state, self.inputs.is_first = None, True
        if self.noise:
            self.noise.step = 0

    def probabilities(self, observation: Any, use_mode: bool) -> NDArray[np.float64]:
        """For finite actions, and a policy without memory. So few numbers are quicker in a list."""
        (preferences,) = self.preferences([observation]).tolist()
        if use_mode or not self.is_stochastic:
            return greedy_probabilities(preferences)
        return softmax(preferences, np.empty(len(preferences)))

    def batch_probabilities(self, observations: Any, use_mode: bool) -> NDArray[np.float64]:
        preferences = self.preferences(observations).astype(np.float64)
        gaps = preferences - preferences.max(axis=1, keepdims=True)
        odds = gaps == 0 if use_mode or not self.is_stochastic else np.exp(gaps)
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def preferences(self, observations: Any) -> NDArray[Any]:
        """Each action's logit or, from a greedy policy, a number that is largest for its choice."""
        batch = self.inputs(observations)
        if self.mlp:
            return self.mlp(batch)
        if not self.is_stochastic:
            chosen = self.predict(batch, use_mode=True)
            return np.asarray(chosen[:, None] == np.arange(self.action_space.n), np.float32)
        with self.evaluating():
            found = self.policy.get_distribution(self.policy.obs_to_tensor(batch)[0], **self.masks)
        return np.asarray(found.distribution.logits.cpu())

    def actions(self, observations: Any, use_mode: bool, rng: np.random.Generator) -> NDArray[Any]:
        batch, use_mode = self.inputs(observations), use_mode or not self.is_stochastic
        if self.mlp:
            return self.draw(self.mlp(batch), None if use_mode else rng)
        own_noise = self.noise.own() if self.noise and not use_mode else contextlib.nullcontext()
        with seeded(self.device, int(rng.integers(2**63))), own_noise:
            return self.predict(batch, use_mode)

    def draw(self, outputs: NDArray[Any], rng: np.random.Generator | None) -> NDArray[Any]:
        """From SB3's distribution with these means or logits; without `rng`, its mode."""
        space, shape = self.action_space, outputs.shape
        if isinstance(space, spaces.Box):
            if rng:
                deviations = np.exp(self.policy.log_std.detach().numpy())
                outputs = (outputs + deviations * rng.standard_normal(shape)).astype(np.float32)
            actions = outputs.reshape(-1, *space.shape)
            return np.asarray(np.minimum(np.maximum(actions, space.low), space.high))
        # Adding this noise to logits, and taking the largest, is a draw from their distribution.
        if isinstance(space, spaces.MultiBinary):
            return np.asarray(outputs + (rng.logistic(size=shape) if rng else 0) > 0, np.float32)
        outputs = outputs + (rng.gumbel(size=shape) if rng else 0)
        if self.is_finite:
            return np.asarray(outputs.argmax(axis=1))
        parts = np.split(outputs, np.cumsum(space.nvec[:-1]), axis=1)
        return np.stack([part.argmax(axis=1) for part in parts], axis=1)

    def predict(self, batch: Any, use_mode: bool) -> NDArray[Any]:
        with self.evaluating():  # the policy's own method, because a Q-learner's `predict` explores
            actions, self.state = self.policy.predict(
                batch, self.state, deterministic=use_mode, **self.masks
            )
        return np.asarray(actions)

    @contextlib.contextmanager
    def evaluating(self) -> Iterator[None]:
        """No gradients, dropout or updates of batch norm's statistics."""
        if was_training := self.policy.training:
            self.policy.set_training_mode(False)
        with torch.no_grad():
            yield
        if was_training:
            self.policy.set_training_mode(True)


def kind_of(policy: type) -> str | None:
    """The name of SB3's class whose way to choose actions a policy has, if it is one of SB3's."""
    chooser = next(base for base in policy.__mro__ if {"predict", "_predict"} & set(vars(base)))
    return chooser.__name__ if chooser.__module__.startswith(LIBRARIES) else None


@contextlib.contextmanager
def seeded(device: torch.device, seed: int) -> Iterator[None]:
    """Seed PyTorch's generator on a device for a block, and then put it back as it was."""
    on_gpu = device.type == "cuda"
    generator = torch.cuda.default_generators[device.index] if on_gpu else torch.default_generator
    state = generator.get_state()
    generator.manual_seed(seed)
    try:
        yield
    finally:
        generator.set_state(state)


class Preprocessing:
    """What the model's VecEnv does to observations. It reads statistics, and updates none."""

    def __init__(self, model: Any, space: Space[Any]) -> None:
        self.space, self.is_dict = space, isinstance(space, spaces.Dict)
        self.normalizer = model.get_vec_normalize_env()
        self.transposer = unwrap_vec_wrapper(model.env, VecTransposeImage)
        self.frames: Any = None  # a stack of its own
        self.is_first = True  # of an episode's observations
        if stacker := unwrap_vec_wrapper(model.env, VecFrameStack):
            theirs = stacker.stacked_obs
            self.frames = StackedObservations(1, theirs.n_stack, theirs.observation_space)

    def __call__(self, observations: Any) -> Any:
        space: Any = self.space
        batch: Any
        if self.is_dict:
            columns = {key: [each[key] for each in observations] for key in space}
            batch = {key: as_batch(space[key], column) for key, column in columns.items()}
        else:
            batch = as_batch(space, observations)
        if self.normalizer:
            batch = self.normalizer.normalize_obs(batch)
        if self.frames and self.is_first:
            batch, self.is_first = self.frames.reset(batch), False
        elif self.frames:
            batch, _ = self.frames.update(batch, np.zeros(1, bool), [{}])
        return self.transposer.transpose_observations(batch) if self.transposer else batch


def as_batch(space: Any, observations: Any) -> NDArray[Any]:
    batch = np.asarray(observations, space.dtype)
    return batch if batch.shape[1:] == space.shape else batch.reshape(-1, *space.shape)


class StateDependentNoise:
    """gSDE's noise matrix, drawn when SB3 would draw it in a rollout that began with the episode.

    That is at the start of each rollout, and then every `sde_sample_freq` steps.
    """

    def __init__(self, model: Any) -> None:
        self.actor = getattr(model.policy, "actor", model.policy)
        self.sample_freq = model.sde_sample_freq
        if hasattr(model, "train_freq"):
            count, unit = model.train_freq
            self.rollout = count if unit.value == "step" else None
        else:
            self.rollout = getattr(model, "n_steps", None)
        self.step = 0  # of the rollout
        self.matrix: Any = None

    @contextlib.contextmanager
    def own(self) -> Iterator[None]:
        """For one step, put this noise in the place of the one that training is using."""
        distribution = self.actor.action_dist
        in_training = dict(vars(distribution))
        if self.step == 0 or (self.sample_freq > 0 and self.step % self.sample_freq == 0):
            with torch.no_grad():
                self.actor.reset_noise()
            self.matrix = distribution.exploration_mat
        self.step = 0 if self.step + 1 == self.rollout else self.step + 1
        distribution.exploration_mat = self.matrix
        try:
            yield
        finally:
            vars(distribution).update(in_training)
