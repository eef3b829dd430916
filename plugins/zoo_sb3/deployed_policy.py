"""Runs a trained SB3 policy for scoring, without changing anything that training uses."""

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
    """An SB3 policy as the host scores it.

    Its methods take a sequence of the task's observations, of length 1 if the policy has memory.
    With `use_mode`, it takes the most likely action and does not sample.
    """

    def __init__(self, model: Any, observation_space: Space[Any]) -> None:
        self.policy, self.action_space = model.policy, model.action_space
        self.device = self.policy.device
        self.inputs = Preprocessing(model, observation_space)
        self.mlp = numpy_mlp(self.policy)
        self.noise = StateDependentNoise(model) if model.use_sde else None
        self.masks: dict[str, Any] = {}  # the keyword that gives the policy the latest mask
        self.state: Any = None  # of a recurrent policy

        kind = acting_class_name(type(self.policy))
        memoryless = kind in (*GREEDY, *ACTOR_CRITIC, *DETERMINISTIC, *SQUASHED_GAUSSIAN)
        self.has_memory = not memoryless or bool(self.noise or self.inputs.frames)
        self.is_stochastic = kind not in (*GREEDY, *DETERMINISTIC)
        self.is_finite = isinstance(self.action_space, spaces.Discrete)

    def reset(self) -> None:
        self.state, self.inputs.is_first = None, True
        if self.noise:
            self.noise.step = 0

    def probabilities(self, observation: Any, use_mode: bool) -> NDArray[np.float64]:
        """Each action's probability, for finite actions and a policy without memory."""
        # For so few numbers, a list is quicker than an array.
        (preferences,) = self.preferences([observation]).tolist()
        if use_mode or not self.is_stochastic:
            return greedy_probabilities(preferences)
        return softmax(preferences, np.empty(len(preferences)))

    def batch_probabilities(self, observations: Any, use_mode: bool) -> NDArray[np.float64]:
        preferences = self.preferences(observations).astype(np.float64)
        gaps = preferences - preferences.max(axis=1, keepdims=True)
        weights = gaps == 0 if use_mode or not self.is_stochastic else np.exp(gaps)
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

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
        noise = self.noise.swapped_in() if self.noise and not use_mode else contextlib.nullcontext()
        with seeded(self.device, int(rng.integers(2**63))), noise:
            return self.predict(batch, use_mode)

    def draw(self, outputs: NDArray[Any], rng: np.random.Generator | None) -> NDArray[Any]:
        """Sample SB3's distribution with these means or logits. Without `rng`, take its mode."""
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
        with self.evaluating():  # not the algorithm's `predict`, which explores in DQN
            actions, self.state = self.policy.predict(
                batch, self.state, deterministic=use_mode, **self.masks
            )
        return np.asarray(actions)

    @contextlib.contextmanager
    def evaluating(self) -> Iterator[None]:
        """Turn off gradients, dropout and updates of batch normalisation's statistics."""
        if was_training := self.policy.training:
            self.policy.set_training_mode(False)
        with torch.no_grad():
            yield
        if was_training:
            self.policy.set_training_mode(True)


def acting_class_name(policy: type) -> str | None:
    """The name of the class that defines how a policy acts, or None if it is not SB3's."""
    acting_class = next(
        base for base in policy.__mro__ if {"predict", "_predict"} & set(vars(base))
    )
    return acting_class.__name__ if acting_class.__module__.startswith(LIBRARIES) else None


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
    """Transforms observations as the algorithm's VecEnv does, without updating statistics."""

    def __init__(self, model: Any, space: Space[Any]) -> None:
        self.space, self.is_dict = space, isinstance(space, spaces.Dict)
        self.normalizer = model.get_vec_normalize_env()
        self.transposer = unwrap_vec_wrapper(model.env, VecTransposeImage)
        self.frames: Any = None  # a frame stack that is separate from training's
        self.is_first = True  # whether the next observation starts an episode
        if stacker := unwrap_vec_wrapper(model.env, VecFrameStack):
            training_stack = stacker.stacked_obs
            self.frames = StackedObservations(
                1, training_stack.n_stack, training_stack.observation_space
            )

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
    """gSDE's noise matrix for scoring, redrawn on SB3's schedule.

    SB3 draws it at the start of each rollout, and then every `sde_sample_freq` steps. Here the
    first rollout begins with the episode.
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
    def swapped_in(self) -> Iterator[None]:
        """For one step, use this noise matrix in place of training's."""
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
