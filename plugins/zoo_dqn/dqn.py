from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from zoo import Agent, Form, Gauge, Task, Transition, compiled, interpreted
from zoo.parts import search_spaces
from zoo.parts.exploration import greedy, greedy_probabilities, maximum
from zoo.parts.masks import ActionMask
from zoo.parts.nn import parameters as p
from zoo.parts.nn.inputs import VectorInputs
from zoo.parts.nn.matrices import Floats
from zoo.parts.nn.standardiser import Standardiser, unscaled_columns
from zoo.parts.parameters import Gamma, NSteps
from zoo.parts.replay.buffer import Batch, Replay, Sampler
from zoo.parts.replay.sequences import SequenceReplay
from zoo.parts.schedules import Rate, Schedule
from zoo_dqn import settings as s
from zoo_dqn.additions import additions
from zoo_dqn.explorer import GREEDY, Explorer
from zoo_dqn.networks import NetworkConfig, make_inputs, make_network, modules_needed
from zoo_dqn.targets import Targets


@compiled
class DQN(Agent):
    """Deep Q-learning with many additions, or with none by `preset: textbook`.

    Minimises the Huber loss of δ = G + γⁿ Q⁻(s', a*) − Q(s, a) over replayed steps, where G sums n
    rewards and Q⁻ is the target network (Mnih et al., 2015). a* maximises Q⁻(s', ·), or with
    `double` Q(s', ·) (van Hasselt et al., 2016). The network is compiled, or a PyTorch module.

    A variant overrides `loss`, `explore`, `choose` or `priority`.
    """

    observation_forms = (Form.IMAGE, Form.VECTOR, Form.INDEX)
    learns_offline = True
    search_space = search_spaces.DEEP_Q

    def __init__(
        self,
        task: Task,
        rng: np.random.Generator,
        *,
        preset: s.Preset = None,
        learning_rate: p.LearningRate = 4e-3,
        learning_rate_decay: p.LearningRateDecay = 1.0,
        buffer_size: p.BufferSize = 100_000,
        learning_starts: p.LearningStarts = 1000,
        batch_size: p.BatchSize = 32,
        gamma: Gamma = 0.99,
        tau: p.Tau = 1.0,
        train_freq: p.TrainFreq = 2,
        gradient_steps: p.GradientSteps = 1,
        n_steps: NSteps = 3,
        target_update_interval: p.TargetUpdateInterval = 500,
        exploration_fraction: p.ExplorationFraction = 0.6,
        exploration_initial_eps: p.ExplorationInitialEps = 1.0,
        exploration_final_eps: p.ExplorationFinalEps = 0.08,
        max_grad_norm: s.MaxGradNorm = 10.0,
        net_arch: p.NetArch = (64, 64),
        double: s.Double = True,
        dueling: s.Dueling = True,
        per: s.Per = True,
        per_alpha: s.PerAlpha = 0.6,
        per_beta: s.PerBeta = 0.4,
        per_epsilon: s.PerEpsilon = 1e-3,
        cut_returns: s.CutReturns = True,
        recut_returns: s.RecutReturns = False,
        bound_targets: s.BoundTargets = False,
        exploration_repeats: s.ExplorationRepeats = 1,
        untried_first: s.UntriedFirst = False,
        huber_delta: s.HuberDelta = 100.0,
        layer_norm: s.UseLayerNorm = False,
        standardise: s.Standardise = False,
        network: s.NetworkName = "mlp",
        network_kwargs: s.NetworkKwargs = None,
        sequence_length: s.SequenceLength = 8,
        device: s.Device = "cpu",
    ) -> None:
        self.rng, self.n_actions, self.double = rng, task.n_actions, double
        self.learning_starts, self.train_freq = learning_starts, train_freq
        self.gradient_steps = train_freq if gradient_steps < 0 else gradient_steps
        self.target_update_interval, self.tau = target_update_interval, float(tau)
        self.learning_rate, self.decay = float(learning_rate), float(learning_rate_decay)
        self.cut_returns, self.was_exploratory = cut_returns and n_steps > 1, False
        self.recut_returns = self.cut_returns and recut_returns
        self.huber_delta = float(huber_delta)
        epsilon = Schedule(
            start=exploration_initial_eps, end=exploration_final_eps, fraction=exploration_fraction
        )
        self.epsilon = Rate(epsilon)
        self.explorer = Explorer(task, exploration_repeats, untried_first, rng)
        capacity = s.replay_capacity(task, buffer_size)
        config = NetworkConfig(
            network=network,
            network_kwargs=network_kwargs or {},
            net_arch=net_arch,
            sequence_length=sequence_length,
            dueling=dueling,
            layer_norm=layer_norm,
            device=device,
            batch_size=batch_size,
            max_grad_norm=max_grad_norm or np.inf,
            capacity=capacity,
        )
        self.inputs, self.mask = make_inputs(task, config), ActionMask(task.n_actions)
        self.network = make_network(task, self.inputs, config, rng)
        columns = unscaled_columns(task.observation_space)
        self.standardiser = Standardiser(columns if standardise else columns[:0])
        replay = SequenceReplay if network == "recurrent" else Replay
        self.replay = replay(self.inputs, capacity, n_steps, gamma)
        self.holds_whole_dataset = capacity == task.recorded
        self.sampler = Sampler(
            capacity, rng, prioritised=per, exponent=per_alpha, constant=per_epsilon, beta=per_beta
        )
        self.batch = Batch(batch_size, self.network.input_rows)
        self.targets = Targets(task, capacity, batch_size, gamma, bound_targets, rng)
        self.td_errors, self.slopes, self.priorities = np.zeros((3, batch_size))
        self.single = self.network.input_rows(1)  # the network's input for one observation
        self.steps, self.progress = 0, 0.0
        self.loss_gauge, self.td_error_gauge = Gauge("loss"), Gauge("td_error")
        self.epsilon_gauge, self.mean_q_gauge = Gauge("epsilon"), Gauge("mean_q")

    def act(self, observation: Any) -> int:
        warming_up = self.steps < self.learning_starts
        action = self.mask.draw(self.rng) if warming_up else self.explore(observation)
        if self.cut_returns:
            values = self.action_values(observation)
            self.was_exploratory = values[action] < maximum(values)
        return action

    def explore(self, observation: Any) -> int:
        """The action to take once learning has started: ε-greedy."""
        epsilon = self.epsilon.at(self.progress)
        self.epsilon_gauge.add(epsilon)
        action = self.explorer.next_action(self.inputs.key(observation, 0), self.mask, epsilon)
        return greedy(self.action_values(observation), self.rng) if action == GREEDY else action

    def learn(self, step: Transition) -> None:
        # Offline, the dataset's steps repeat, and need to be stored only once.
        if not (self.holds_whole_dataset and self.steps >= self.replay.capacity):
            self.remember(step)
        if step.terminated or step.truncated:
            self.explorer.stop()
        self.steps += 1
        self.progress = step.progress
        syncing = self.steps % self.target_update_interval == 0
        if self.standardiser.size and (syncing or self.steps <= self.learning_starts):
            # Rescaling at any other time would make the cached target values stale.
            self.standardiser.settle()
        if syncing:
            self.network.update_target(self.tau)
        if self.steps % self.train_freq == 0 and self.steps > self.learning_starts:
            for _ in range(self.gradient_steps):
                self.update(self.batch)

    def remember(self, step: Transition) -> None:
        slot = self.replay.add(step)
        self.replay.strayed[slot] = self.was_exploratory
        self.sampler.admit(slot)
        self.explorer.mark_tried(self.inputs.key(step.observation, 0), step.action)
        self.targets.record_step(slot, step.reward, step.terminated, self.mask)
        if self.standardiser.size:
            self.inputs.write(self.single, 0, step.observation)
            self.standardiser.observe(self.single)

    def update(self, batch: Batch) -> None:
        self.choose(batch)
        self.replay.fill(batch)
        self.standardise(batch.inputs, batch.size)
        self.standardise(batch.next_inputs, batch.size)
        self.backpropagate(batch)
        self.network.step(self.learning_rate * (1 - self.decay * self.progress))
        self.sampler.reprioritise(batch, self.priorities)

    def standardise(self, inputs: NDArray[Any], rows: int) -> None:
        if self.standardiser.size:
            self.standardiser.apply(inputs, rows)

    def choose(self, batch: Batch) -> None:
        """Set `batch.slots`, the steps to replay, and `batch.weights`, their losses' weights."""
        self.sampler.choose(batch, self.replay.size, self.progress)

    def backpropagate(self, batch: Batch) -> float:
        """Find a batch's TD errors and the gradient of its loss, and return the loss."""
        next_values = self.network.target_values(batch.next_inputs, batch.next_keys)
        selection_values = (
            self.network.values(batch.next_inputs, batch.size) if self.double else next_values
        )
        self.targets.compute(batch, next_values, selection_values)
        values = self.network.training_values(batch.inputs, batch.size)
        if self.recut_returns:
            self.targets.recut(batch, values, self.replay.strayed)
        total_loss = total_error = total_value = 0.0
        for row in range(batch.size):
            value = np.float64(values[row, batch.actions[row]])
            td_error = self.td_errors[row] = self.targets.values[row] - value
            loss, slope = self.loss(td_error)
            self.slopes[row] = -batch.weights[row] * slope / batch.size
            self.priorities[row] = self.priority(td_error)
            total_loss += batch.weights[row] * loss
            total_error += abs(td_error)
            total_value += value
        self.network.backward(batch.inputs, batch.actions, self.slopes)
        self.loss_gauge.add(total_loss / batch.size)
        self.td_error_gauge.add(total_error / batch.size)
        self.mean_q_gauge.add(total_value / batch.size)
        return total_loss / batch.size

    def loss(self, td_error: float) -> tuple[float, float]:
        """The Huber loss of one TD error, and its derivative."""
        clipped = min(max(td_error, -self.huber_delta), self.huber_delta)
        return clipped * (td_error - clipped / 2), clipped

    def priority(self, td_error: float) -> float:
        """A step's priority p. With `per`, it is replayed in proportion to (p + ε)^α.

        ε is `per_epsilon`, and α is `per_alpha`.
        """
        return abs(td_error)

    def allow(self, mask: NDArray[np.bool_]) -> None:
        self.mask.set(mask)

    def action_values(self, observation: Any) -> Floats:
        self.inputs.write(self.single, 0, observation)
        self.standardise(self.single, 1)
        return self.allowed_values(self.single)

    def allowed_values(self, inputs: NDArray[Any]) -> Floats:
        return self.mask.apply(self.network.values(inputs, 1)[0, : self.n_actions])

    def probabilities(self, observation: Any) -> NDArray[np.float64]:
        return greedy_probabilities(self.action_values(observation))

    @interpreted
    def batch_probabilities(self, observations: NDArray[Any]) -> NDArray[np.float64]:
        """`probabilities` for many observations, since each call to PyTorch has a high overhead."""
        cls = type(self)  # a variant may compute its action values differently
        if (cls.action_values, cls.allowed_values) != (DQN.action_values, DQN.allowed_values):
            return np.array([self.probabilities(each) for each in observations])
        found = []
        for first in range(0, len(observations), self.batch.size):
            chunk = observations[first : first + self.batch.size]
            inputs = self.network.input_rows(len(chunk))
            if isinstance(self.inputs, VectorInputs):
                inputs[: len(chunk), : self.inputs.size] = chunk
            else:
                for row, observation in enumerate(chunk):
                    self.inputs.write(inputs, row, observation)
            self.standardise(inputs, len(chunk))
            values = self.network.values(inputs, len(chunk))[: len(chunk), : self.n_actions]
            best = values == values.max(axis=1, keepdims=True)
            found.append(best / best.sum(axis=1, keepdims=True))
        return np.concatenate(found)

    def arrays(self) -> dict[str, NDArray[Any]]:
        return self.network.arrays() | self.standardiser.arrays()

    def restore(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self.network.restore(self.standardiser.restore(arrays))

    @classmethod
    def configure(cls, task: Task, given: Mapping[str, Any]) -> dict[str, Any]:
        return s.fitted_defaults(task, given)

    @classmethod
    def check_parameters_for(cls, task: Task, params: Mapping[str, Any]) -> None:
        s.check(task, params)

    @classmethod
    def search_space_for(cls, given: Mapping[str, Any]) -> Mapping[str, Any]:
        return search_spaces.keeping_preset(cls.search_space, given)

    @classmethod
    def note(cls, params: Mapping[str, Any]) -> str | None:
        added = additions(params)
        return f"textbook DQN plus {', '.join(added)}" if added else None

    @classmethod
    def modules(cls, params: Mapping[str, Any]) -> Iterable[str]:
        return modules_needed(params.get("network", "mlp"), params.get("device", "cpu"))

    def __new__(cls, *_: Any, **params: Any) -> Self:
        """Pick the recurrent subclass if needed: the host tells by class if a policy has memory."""
        from zoo_dqn.recurrent import with_memory  # here, to avoid a circular import

        recurrent = params.get("network") == "recurrent"
        return object.__new__(with_memory(cls) if recurrent else cls)
