import copy
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from gymnasium import spaces

from zoo import Transition, Unsuitable
from zoo.compiler import is_lowered, lower
from zoo.interface.agent import has_exact_probabilities
from zoo.planning.plan import load_plan
from zoo.registry.defaults import resolve
from zoo_dqn import DQN
from zoo_sb3 import SB3DQN

BOX = spaces.Box(-np.inf, np.inf, (5,))
IMAGES = spaces.Box(0, 255, (3, 36, 44), np.uint8)
CORRIDOR = "zoo/AliasedCorridor-v0"
NETS = """
    from torch import nn

    def mlp(shape, n_outputs, width=64):
        return nn.Sequential(nn.Linear(shape[0], width), nn.ReLU(), nn.Linear(width, n_outputs))

    def too_narrow(shape, n_outputs):
        return nn.Linear(shape[0], 1)

    def noisy(shape, n_outputs):
        layers = nn.LazyLinear(8), nn.BatchNorm1d(8), nn.Dropout(), nn.Linear(8, n_outputs)
        return nn.Sequential(*layers)
"""


@pytest.fixture
def nets(write, monkeypatch):
    monkeypatch.syspath_prepend(write(NETS, "nets.py").parent)
    yield
    sys.modules.pop("nets", None)


def make(problem, cls=DQN, seed=0, **given):
    return lower(cls(problem, np.random.default_rng(seed), **resolve(cls, problem, given)))


def steps_in(space, count):
    rng = np.random.default_rng(1)
    space.seed(1)
    for _ in range(count):
        action, reward, terminated = int(rng.integers(3)), 2 * rng.normal(), rng.random() < 0.2
        yield Transition(space.sample(), action, reward, space.sample(), terminated, False, 0.5)


def copy_weights(source, agent):
    agent.restore(dict(zip(agent.arrays(), source.arrays().values(), strict=True)))
    agent.network.update_target(1.0)


def with_its_pytorch_copy(monkeypatch, problem, **given):
    """A compiled agent, and one on the modules that a GPU would run, with the same draws."""
    ours = make(problem, **given)
    monkeypatch.setattr("zoo_dqn.networks.is_compiled", lambda *_: False)
    theirs = make(problem, **given)
    copy_weights(theirs, ours)
    theirs.rng.bit_generator.state = ours.rng.bit_generator.state
    return ours, theirs


def matchup(agent, env="CartPole-v1", steps=100):
    return {"matchups": {"m": {"env": env, "steps": steps, "agents": [agent]}}}


@pytest.mark.parametrize("additions", [False, True])
def test_a_pytorch_mlp_learns_as_the_compiled_one_does(task, nets, additions):
    given = dict.fromkeys(("double", "dueling", "per", "standardise"), additions)
    given |= {"learning_rate": 2e-3, "batch_size": 64, "train_freq": 4, "layer_norm": False}
    given |= {"learning_rate_decay": 0}
    given |= {"learning_starts": 10, "target_update_interval": 9, "tau": 0.5, "max_grad_norm": 0.3}
    ours = make(task(BOX, 3), net_arch=[24], **given)
    theirs = make(task(BOX, 3), network="nets.mlp", network_kwargs={"width": 24}, **given)
    copy_weights(ours, theirs)
    theirs.rng.bit_generator.state = ours.rng.bit_generator.state
    initial = copy.deepcopy(ours.arrays())
    for step in steps_in(BOX, 60):
        ours.learn(step)
        theirs.learn(step)
    for (name, array), other in zip(ours.arrays().items(), theirs.arrays().values(), strict=True):
        np.testing.assert_allclose(array, other, atol=2e-5)
        assert np.abs(array - initial[name]).max() > 5e-3
    assert is_lowered(ours)
    assert all(map(is_lowered, (theirs.replay, theirs.targets, theirs.network.head)))


def test_the_mlp_that_a_gpu_would_run_is_normalised_as_the_compiled_one_is(task, monkeypatch):
    given = {"net_arch": [24, 9], "learning_starts": 10}
    ours, theirs = with_its_pytorch_copy(monkeypatch, task(BOX, 3), **given)
    for step in steps_in(BOX, 30):
        ours.learn(step)
        theirs.learn(step)
    np.testing.assert_allclose(ours.td_errors, theirs.td_errors, atol=1e-4)
    assert (ours.td_errors.any(), ours.network.online.norm.size) == (True, 24)


def test_on_images_an_update_with_the_preset_is_sb3s(task):
    given = {"preset": "sb3", "batch_size": 4, "learning_starts": 900}
    ours, theirs = make(task(IMAGES, 3), **given), make(task(IMAGES, 3), SB3DQN, **given)
    copy_weights(theirs, ours)
    buffer = theirs.model.replay_buffer
    for step in steps_in(IMAGES, 4):
        ours.learn(step)
        columns = step.observation, step.next_observation, step.action, step.reward, step.terminated
        buffer.add(*(np.array([column]) for column in columns), [{}])
    ours.batch.slots[:] = range(4)
    ours.replay.fill(ours.batch)
    ours.backpropagate(ours.batch)
    buffer.sample = lambda size, env: buffer._get_samples(np.arange(4))
    theirs.model.train(gradient_steps=1, batch_size=4)
    gradients = gradients_of(ours.network.online)
    for one, other in zip(gradients, theirs.model.q_net.parameters(), strict=True):
        np.testing.assert_allclose(one.reshape(other.shape), other.grad, atol=1e-6)
    ours.network.step(1e-4)
    for one, other in zip(ours.arrays().values(), theirs.arrays().values(), strict=True):
        np.testing.assert_allclose(one.reshape(other.shape), other, atol=2e-5)  # a step is 1e-4
    assert is_lowered(ours.network)


def gradients_of(network):
    for depth, layer in enumerate(network.layers):
        weight, bias = layer.unpadded(layer.weight.gradient, layer.bias.gradient)
        yield from (network.shaped(depth, weight), bias)


@pytest.mark.parametrize("shape", [(1, 53, 45), (4, 36, 60)])
def test_the_cnn_that_a_gpu_would_run_learns_as_the_compiled_one_does(task, monkeypatch, shape):
    images = spaces.Box(0, 255, shape, np.uint8)
    given = {"learning_starts": 6, "batch_size": 5, "target_update_interval": 9, "train_freq": 2}
    given |= {"net_arch": [128, 7], "learning_rate": 1e-5}
    ours, theirs = with_its_pytorch_copy(monkeypatch, task(images, 3), **given)
    for step in steps_in(images, 20):
        ours.learn(step)
        theirs.learn(step)
        np.testing.assert_allclose(ours.td_errors, theirs.td_errors, atol=2e-6)
    for one, other in zip(ours.arrays().values(), theirs.arrays().values(), strict=True):
        assert np.abs(one.reshape(other.shape) - other).mean() < 1e-7  # a step is 1e-5
    assert ours.td_errors.any()


@pytest.mark.parametrize("network", ["cnn", "mlp", "recurrent"])
def test_each_network_tells_images_apart_and_can_be_restored(task, rng, network):
    """The reward is for naming the channel that is lit."""
    problem, images = task(IMAGES, 3, steps=150), np.zeros((3, *IMAGES.shape), np.uint8)
    images[range(3), range(3)] = 255
    given = {"network": network, "batch_size": 8, "train_freq": 2, "learning_rate": 5e-4}
    agent, other = make(problem, **given), make(problem, seed=1, **given)
    for lit, action in rng.integers(3, size=(150, 2)).tolist():
        agent.learn(
            Transition(images[lit], action, 1.0 * (action == lit), images[0], True, False, 0)
        )
    other.restore(agent.arrays())
    for lit in range(3):
        other.reset_memory()
        assert other.decide(images[lit], rng) == lit


def test_a_sequences_values_are_the_lstms_over_its_latest_observations(task, rng):
    agent = make(task(BOX, 3), network="recurrent", sequence_length=3, dueling=False)
    module, observations = agent.network.online, rng.normal(size=(5, 5)).astype(np.float32)
    expected = []
    for t, observation in enumerate(observations):
        features = module.encoder(torch.tensor(observations[max(t - 2, 0) : t + 1]))
        expected.append(module.output(module.lstm(features)[0][-1]).detach())
        assert agent.decide(observation, rng) == expected[-1].argmax()
        agent.learn(Transition(observation, 0, 0.0, observation, False, False, 0.0))
    agent.batch.slots[:5] = range(5)
    agent.replay.fill(agent.batch)
    np.testing.assert_allclose(agent.network.values(agent.batch.inputs, 5), expected, atol=1e-6)


def test_a_recurrent_network_beats_the_best_memoryless_policy(train):
    agent = {"dqn": {"network": "recurrent"}}
    (result,) = train(agent, CORRIDOR, steps=3000, evaluations=1, final_episodes=300)
    assert result.final > 0.975
    assert not result.exact


@pytest.mark.parametrize("network", ["recurrent", "nets.noisy"])
def test_evaluation_never_changes_training(train, write, network):
    write(NETS, "nets.py")
    small = {"steps": 200, "eval_episodes": 1, "final_episodes": 2}
    agent = {"dqn": {"network": network}}
    once, often = (train(agent, "CartPole-v1", evaluations=n, **small)[0] for n in (1, 23))
    assert (once.online, once.final) == (often.online, often.final)


@pytest.mark.parametrize(
    ("space", "network"),
    [(spaces.Discrete(9), "nets.mlp"), (spaces.Box(0, 1, (3,)), "nets.mlp"), (IMAGES, "cnn")],
)
def test_probabilities_are_the_same_in_batches(task, nets, space, network):
    class Contrary(DQN):
        def action_values(self, observation):
            return -super().action_values(observation)

    observations = np.array([step.observation for step in steps_in(space, 11)])
    for cls in (DQN, Contrary):
        agent = make(task(space, 3), cls, network=network, batch_size=4)
        expected = [agent.probabilities(observation) for observation in observations]
        assert np.array_equal(agent.batch_probabilities(observations), expected)


def test_a_variant_keeps_its_overrides_when_it_has_memory(task):
    class Squared(DQN):
        def loss(self, td_error):
            return td_error**2 / 2, td_error

    agent = make(task(), Squared, network="recurrent")
    assert agent.loss(4.0) == (8.0, 4.0)
    assert not has_exact_probabilities(type(agent))
    assert has_exact_probabilities(type(make(task(IMAGES))))


def test_only_runs_on_pytorch_depend_on_it_and_on_the_users_code(write):
    def plan(network):
        specs = load_plan(write(matchup({"dqn": {"network": network}}))).specs
        ((key, spec),) = ((key, spec) for key, spec in specs.items() if not spec.survey)
        return key, spec.uses_torch

    write(NETS, "own/nets.py")
    networks = "mlp", "recurrent", "own.nets:mlp"
    before = list(map(plan, networks))
    write(NETS.replace("ReLU", "Tanh"), "own/nets.py")
    after = list(map(plan, networks))
    assert [uses_torch for _, uses_torch in before] == [False, True, True]
    assert [old == new for old, new in zip(before, after, strict=True)] == [True, True, False]


def test_validating_does_not_import_pytorch(write):
    write(NETS, "nets.py")
    file = matchup({"dqn": {"network": "nets.mlp"}})
    file["matchups"]["m"]["agents"] += ["sb3-dqn", "sb3-ppo", "sb3-a2c"]
    program = """if True:
        import pathlib, sys
        from zoo.planning.plan import load_plan
        specs = load_plan(pathlib.Path(sys.argv[1])).specs.values()
        print(sum(not spec.survey for spec in specs), "torch" in sys.modules)
    """
    command = [sys.executable, "-c", program, write(file)]
    assert subprocess.check_output(command, text=True).split() == ["4", "False"]


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ({"network": "lstm"}, "use mlp, cnn, recurrent, or a path"),
        ({"network": "nest.mlp"}, "there is no module 'nest'"),
        ({"network": "nets.Mlp"}, "'nets' has no 'Mlp'. It defines: mlp, too_narrow, noisy"),
        ({"network": "broken.Net"}, "syntax error"),
        ({"network": "cnn"}, "needs images"),
        ({"network": "recurrent", "net_arch": []}, "'net_arch' is empty"),
        ({"network": "nets.mlp", "layer_norm": True}, "is for 'network: mlp'"),
        ({"network": "recurrent", "standardise": True}, "does not work with"),
        ({"network_kwargs": {"width": 3}}, "a network of your own"),
        ({"device": "gpu"}, "must be cpu, cuda or cuda:N"),
        ({"device": "cuda:99"}, "needs a GPU"),
    ],
)
def test_a_network_that_cannot_work_is_refused_before_training(problems, write, given, reason):
    write(NETS, "nets.py")
    write("class Net(", "broken.py")
    (problem,) = problems(matchup({"dqn": given}))
    assert reason in problem


def test_a_module_with_the_wrong_outputs_says_so(task, nets):
    with pytest.raises(Unsuitable, match=r"shape \(2, 1\), not \(2, 4\)"):
        make(task(BOX, 3), network="nets.too_narrow")


@pytest.mark.parametrize("cls", [DQN, SB3DQN])
def test_what_cannot_fit_in_memory_is_refused_with_the_setting(task, cls):
    problem = task(IMAGES, steps=10**10)
    with pytest.raises(Unsuitable, match="Lower 'buffer_size'"):
        resolve(cls, problem, {"buffer_size": 10**10})
    assert resolve(cls, replace(problem, steps=100), {"buffer_size": 10**10})  # it never fills
    with pytest.raises(Unsuitable, match="Shrink 'net_arch'"):
        resolve(cls, task(2**24, steps=10), {"net_arch": [16_384]})


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
@pytest.mark.parametrize("network", ["mlp", "recurrent"])
def test_it_learns_on_a_gpu(train, network):
    agent, grid = {"dqn": {"network": network, "device": "cuda"}}, {"map": ["S.P", "..G"]}
    (result,) = train(agent, "zoo/GridWorld-v0", env_kwargs=grid, steps=2000, evaluations=1)
    assert result.final > 0.9
