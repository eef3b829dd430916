import copy
import inspect
import itertools
from dataclasses import replace

import gymnasium
import numpy as np
import pytest
import stable_baselines3
import torch
from gymnasium import spaces

from zoo import Transition
from zoo.compiler import is_lowered, lower
from zoo.parts.nn.parameters import SB3_DEFAULTS
from zoo.registry.defaults import resolve
from zoo_dqn import DQN
from zoo_sb3 import SB3DQN

INPUTS, ACTIONS, BATCH = 5, 3, 13
BOX = spaces.Box(-np.inf, np.inf, (INPUTS,))


class TorchQ(torch.nn.Module):
    def __init__(self, arrays, dueling, layer_norm=False):
        super().__init__()
        self.tensors = torch.nn.ParameterList(torch.tensor(a.copy()) for a in arrays.values())
        self.dueling, self.layer_norm = dueling, layer_norm

    def forward(self, x):
        for i in range(0, len(self.tensors), 2):
            if i == 2 and self.layer_norm:
                x = torch.nn.functional.layer_norm(x, x.shape[1:])
            x = torch.nn.functional.linear(x.relu() if i else x, *self.tensors[i : i + 2])
        if self.dueling:
            advantages, value = x[:, :-1], x[:, -1:]
            return value + advantages - advantages.mean(dim=1, keepdim=True)
        return x


def random_steps(rng, count):
    for _ in range(count):
        before, after = rng.normal(size=(2, INPUTS)).astype(np.float32)
        reward, terminated = 2 * rng.normal(), rng.random() < 0.2
        yield Transition(before, int(rng.integers(ACTIONS)), reward, after, terminated, False, 0.5)


def gradients_of(network):
    for layer in network.layers:
        yield from layer.unpadded(layer.weight.gradient, layer.bias.gradient)


@pytest.mark.parametrize(
    ("double", "dueling", "per", "net_arch", "max_norm", "layer_norm"),
    [
        *((*on, (70, 19), 10, on[0]) for on in itertools.product([False, True], repeat=3)),
        (True, True, True, (), 10, True),
        (True, True, True, (128, 9, 256), 0.05, True),
    ],
)
def test_updates_match_pytorch(task, rng, double, dueling, per, net_arch, max_norm, layer_norm):
    switches = {"double": double, "dueling": dueling, "per": per, "layer_norm": layer_norm}
    sizes = {"net_arch": net_arch, "batch_size": BATCH, "learning_starts": 10**6}
    settings = {"gamma": 0.9, "n_steps": 1, "huber_delta": 1.5, "max_grad_norm": max_norm}
    agent = lower(DQN(task(BOX, ACTIONS), rng, **switches, **sizes, **settings))
    steps = list(random_steps(rng, 40))
    for step in steps:
        agent.learn(step)
    online = TorchQ(agent.arrays(), dueling, layer_norm)
    target = copy.deepcopy(online)
    optimiser = torch.optim.Adam(online.parameters(), lr=0.01)
    batch, weighted = agent.batch, False

    for update in range(12):
        agent.sampler.choose(batch, len(steps), 0.5)
        agent.replay.fill(batch)
        loss = agent.backpropagate(batch)

        columns = zip(*(steps[slot] for slot in batch.slots), strict=True)
        before, action, reward, after, terminated, *_ = (torch.tensor(np.array(c)) for c in columns)
        with torch.no_grad():
            best = (online if double else target)(after).argmax(dim=1)
            goal = reward.float() + 0.9 * ~terminated * target(after)[range(BATCH), best]
        value = online(before)[range(BATCH), action]
        losses = torch.nn.functional.huber_loss(value, goal, reduction="none", delta=1.5)
        expected = (torch.tensor(batch.weights) * losses).mean()
        optimiser.zero_grad()
        expected.backward()

        assert loss == pytest.approx(expected.item(), rel=1e-4)
        np.testing.assert_allclose(agent.td_errors, (goal - value).detach(), atol=1e-4)
        for ours, theirs in zip(gradients_of(agent.network.online), online.tensors, strict=True):
            np.testing.assert_allclose(ours, theirs.grad, atol=2e-5)

        agent.network.step(0.01)
        agent.sampler.reprioritise(batch, agent.td_errors)
        torch.nn.utils.clip_grad_norm_(online.parameters(), max_norm)
        optimiser.step()
        for ours, theirs in zip(agent.arrays().values(), online.tensors, strict=True):
            np.testing.assert_allclose(ours, theirs.detach(), atol=5e-5)
        if update == 6:
            agent.network.update_target(0.3)
            for old, new in zip(target.tensors, online.tensors, strict=True):
                old.data.lerp_(new.data, 0.3)
        weighted |= bool((batch.weights != 1).any())
    assert weighted == per


@pytest.mark.parametrize(("n_steps", "gradient_steps", "decay"), [(1, 2, 0), (3, -1, 0.8)])
def test_with_the_preset_it_is_sb3s_algorithm_update_for_update(
    task, rng, n_steps, gradient_steps, decay
):
    """Both learn from one script of steps, and SB3 is made to replay the slots that ours did."""
    given = {"preset": "sb3", "learning_rate": 1e-3, "learning_starts": 12, "batch_size": 8}
    given |= {"target_update_interval": 6, "n_steps": n_steps, "gradient_steps": gradient_steps}
    given["learning_rate_decay"] = decay
    problem, slots = task(BOX, ACTIONS, steps=42), []

    class Recording(DQN):
        def backpropagate(self, batch):
            slots.append(batch.slots.copy())
            return super().backpropagate(batch)

    ours = lower(Recording(problem, rng, **resolve(DQN, problem, given)))
    theirs = SB3DQN(problem, rng, **resolve(SB3DQN, problem, given))
    ours.restore(dict(zip(ours.arrays(), theirs.arrays().values(), strict=True)))
    ours.network.update_target(1.0)
    initial = copy.deepcopy(ours.arrays())
    script = Script(random_steps(rng, 43))
    buffer = theirs.model.replay_buffer
    buffer.sample = lambda size, env: buffer._get_samples(slots.pop(0))
    theirs.model._sample_action = lambda *_: (np.array([script.steps[script.t].action]),) * 2
    for step in script.steps[:42]:
        ours.learn(step)
    assert len(slots) == 7 * (2 if gradient_steps > 0 else 4)  # after steps 16, 20, ... 40
    with pytest.raises(StopIteration):
        theirs.train(script)
    assert not slots
    for (name, array), expected in zip(
        ours.arrays().items(), theirs.arrays().values(), strict=True
    ):
        np.testing.assert_allclose(array, expected, atol=2e-5)
        assert np.abs(array - initial[name]).max() > 1e-3


class Script(gymnasium.Env):
    """Plays back steps, of which every seventh is truncated."""

    observation_space, action_space, progress = BOX, spaces.Discrete(ACTIONS), 0.5

    def __init__(self, steps):
        self.steps, self.t = [], 0
        for t, step in enumerate(steps):
            if t and not (self.steps[-1].terminated or self.steps[-1].truncated):
                step = step._replace(observation=self.steps[-1].next_observation)
            self.steps.append(step._replace(truncated=t % 7 == 6))

    def reset(self, **_):
        return self.steps[self.t].observation, {}

    def step(self, action):
        if self.t == len(self.steps) - 1:
            raise StopIteration
        step, self.t = self.steps[self.t], self.t + 1
        return step.next_observation, step.reward, step.terminated, step.truncated, {}


def test_the_preset_holds_sb3s_real_defaults(task):
    declared = inspect.signature(stable_baselines3.DQN).parameters
    real = {name: declared[name].default for name in SB3_DEFAULTS if name in declared}
    real["learning_rate_decay"] = 0.0
    real["net_arch"] = tuple(stable_baselines3.DQN("MlpPolicy", "CartPole-v1").policy.net_arch)
    assert real == SB3_DEFAULTS
    resolved = resolve(DQN, task(), {"preset": "sb3", "gamma": 0.5})
    assert resolved.items() >= {**real, "gamma": 0.5, "double": False, "per": False}.items()


def test_a_states_values_do_not_depend_on_the_rest_of_its_batch(task, rng):
    agent = lower(DQN(task(BOX, ACTIONS), rng, batch_size=BATCH))
    agent.batch.inputs[:BATCH, :INPUTS] = rng.normal(size=(BATCH, INPUTS))
    together = agent.network.values(agent.batch.inputs, BATCH)[4, :ACTIONS]
    assert np.array_equal(together, agent.action_values(agent.batch.inputs[4, :INPUTS].copy()))
    assert is_lowered(agent)


def test_it_explores_as_sb3_does(task, rng):
    settings = {"learning_starts": 5, "exploration_fraction": 0.5, "exploration_final_eps": 0.0}
    agent = lower(DQN(task(BOX, ACTIONS), rng, **settings))
    observation = np.ones(INPUTS, np.float32)
    best = agent.probabilities(observation).argmax()

    def share_greedy(steps, progress):
        agent.steps, agent.progress = steps, progress
        return np.mean([agent.act(observation) == best for _ in range(3000)])

    assert share_greedy(4, 1.0) == pytest.approx(1 / 3, abs=0.03)
    assert share_greedy(5, 0.25) == pytest.approx(1 / 2 + 1 / 6, abs=0.03)
    assert share_greedy(5, 0.5) == 1


def test_it_acts_and_is_deployed_within_the_mask(task, rng):
    settings = {"learning_starts": 5, "exploration_fraction": 0.5, "exploration_final_eps": 0.0}
    agent = lower(DQN(task(BOX, ACTIONS), rng, **settings))
    observation = np.ones(INPUTS, np.float32)
    worst, second, best = agent.action_values(observation).argsort()
    agent.allow(np.arange(ACTIONS) != best)
    assert {agent.act(observation) for _ in range(100)} == {worst, second}
    agent.steps, agent.progress = 5, 1.0
    assert agent.act(observation) == second
    assert agent.probabilities(observation)[second] == 1


@pytest.mark.parametrize("double", [False, True])
def test_targets_use_the_mask_at_the_end_of_their_return(task, rng, double):
    problem = replace(task(BOX, ACTIONS), masked=True)
    agent = lower(DQN(problem, rng, double=double, n_steps=2, gamma=0.5, batch_size=40))
    steps, masks = list(random_steps(rng, 40)), rng.random((40, ACTIONS)) < 0.4
    for step, mask in zip(steps, masks, strict=True):
        mask[rng.integers(ACTIONS)] = True
        mask &= not step.terminated  # nothing is allowed in a last state
        agent.allow(mask)
        agent.learn(step)
    agent.batch.slots[:] = range(40)
    agent.replay.fill(agent.batch)
    agent.backpropagate(agent.batch)

    network = TorchQ(agent.arrays(), dueling=True)  # before any update, the target network too
    for t, step in enumerate(steps):
        last = t if step.terminated else min(t + 1, 39)
        expected = step.reward + (0.5 * steps[last].reward if last > t else 0)
        if not steps[last].terminated:
            values = network(torch.tensor(steps[last].next_observation[None]))[0]
            expected += 0.5 ** (last - t + 1) * values[masks[last]].max().item()
        assert agent.targets.values[t] == pytest.approx(expected, abs=1e-5)


def test_offline_it_holds_the_file_once_and_finds_its_values(task, rng):
    """A chain 0 → 1 → end. Action 1 moves on and pays 1 at the end; action 0 gives up."""
    file = [(0, 0, 0.0, 0, True), (0, 1, 0.0, 1, False), (1, 1, 1.0, 1, True), (1, 0, 0.0, 1, True)]
    problem = replace(task(BOX, 2, steps=4000), recorded=len(file))
    params = resolve(DQN, problem, {"gamma": 0.5})
    agent, states = lower(DQN(problem, rng, **params)), np.eye(INPUTS, dtype=np.float32)
    for before, action, reward, after, end in itertools.islice(itertools.cycle(file), 3999):
        agent.learn(Transition(states[before], action, reward, states[after], end, False, 0.5))
    assert (params["buffer_size"], agent.replay.size, agent.replay.newest) == (4, 4, 3)
    values = [agent.action_values(state) for state in states[:2]]
    np.testing.assert_allclose(values, [[0, 0.5], [0, 1]], atol=0.03)
    assert resolve(DQN, replace(problem, recorded=300_000), {})["buffer_size"] == 300_000


def test_a_return_stops_before_an_action_that_was_not_greedy(task, rng):
    settings = {"n_steps": 3, "gamma": 1.0, "batch_size": 60, "learning_starts": 100}
    agent, greedy = lower(DQN(task(BOX, ACTIONS), rng, **settings)), []
    for step in random_steps(rng, 60):
        action = agent.act(step.observation)
        greedy.append(agent.probabilities(step.observation)[action] == 1)
        agent.learn(step._replace(action=action, reward=1.0, terminated=False))
    agent.batch.slots[:] = range(60)
    agent.replay.fill(agent.batch)
    lengths = [1 + len(list(itertools.takewhile(bool, greedy[t + 1 : t + 3]))) for t in range(60)]
    assert (agent.batch.returns.tolist(), set(lengths)) == (lengths, {1, 2, 3})


def test_the_units_of_an_observation_change_nothing_and_the_scale_is_stored(task):
    """Powers of two scale a float exactly."""
    problem, units, agents = task(BOX, ACTIONS), np.float32([1, 2**-20, 2**20, 4, 1]), []
    params = resolve(DQN, problem, {"learning_starts": 30, "target_update_interval": 10})
    for unit in (np.float32(1), units):
        agent = lower(DQN(problem, np.random.default_rng(0), **params))
        steps = list(random_steps(np.random.default_rng(1), 100))
        for before, action, reward, after, *rest in steps:
            agent.learn(Transition(before * unit, action, reward, after * unit, *rest))
        agents.append(agent)
    seen, (plain, scaled) = np.array([step.observation for step in steps]), agents
    np.testing.assert_allclose(plain.arrays()["inputs.mean"], seen.mean(axis=0), rtol=1e-4)
    np.testing.assert_allclose(plain.arrays()["inputs.scale"], 1 / seen.std(axis=0), rtol=1e-4)
    restored = lower(DQN(problem, np.random.default_rng(2), **params))
    restored.restore(scaled.arrays())
    assert np.array_equal(restored.action_values(seen[0] * units), plain.action_values(seen[0]))
    expected = list(map(plain.probabilities, seen))
    assert np.array_equal(restored.batch_probabilities(seen * units), expected)


def test_binary_inputs_are_not_scaled_and_a_constant_input_cannot_blow_up(task, rng):
    space = spaces.Box(np.float32([0, -9, -9]), np.float32([1, 9, 9]))
    agent = lower(DQN(task(space), rng, standardise=True))
    for tremor in (0, 1e-6):
        observation = np.float32([1, 5, tremor])
        agent.learn(Transition(observation, 0, 0.0, observation, False, False, 0.0))
    agent.action_values(np.float32([1, 7, 1]))
    assert agent.single[0, :3].tolist() == [1, 2, 10]


def test_it_learns_cartpole_with_its_defaults(train):
    results = train("dqn", "CartPole-v1", steps=25_000, seeds=5, evaluations=1)
    assert np.mean([result.final for result in results]) > 400  # random gets 22
