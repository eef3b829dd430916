from dataclasses import replace
from statistics import fmean

import numpy as np
import pytest
import torch
from gymnasium import spaces

from zoo import Transition
from zoo.parts.action_distributions import Gaussian
from zoo_policy import ActorCritic, Reinforce


def live(agent, steps):
    """As if the agent had chosen these actions itself."""
    for t, step in enumerate(steps):
        agent.policy.remember(t, step.action)
        agent.learn(step)


def two_steps(terminated=True):
    return [
        Transition(0, 3, 1.0, 1, False, False, 0.0),
        Transition(1, 2, 6.0, 2, terminated, not terminated, 0.0),
    ]


@pytest.mark.parametrize("terminated", [True, False])
@pytest.mark.parametrize("cls", [Reinforce, ActorCritic])
def test_an_episode_follows_autograds_gradient(task, rng, cls, terminated):
    own = (
        {"baseline_alpha": 0.5} if cls is Reinforce else {"critic_alpha": 0.5, "trace_decay": 0.25}
    )
    agent = cls(task(3, 4), rng, alpha=0.2, gamma=0.5, normalise=False, **own)
    agent.actor.weights[:], agent.critic.weights[:, 0] = rng.normal(size=(3, 4)), [1, 2, 8]
    preferences = torch.tensor(agent.actor.weights, requires_grad=True)
    agent.allow(np.array([False, True, True, True]))
    live(agent, two_steps(terminated))

    second = 6 if terminated else 6 + 0.5 * 8
    following, emphasis = (second, 0.5) if cls is Reinforce else (0.75 * 2 + 0.25 * second, 1)
    advantages = [1 + 0.5 * following - 1, second - 2]
    logs = preferences[:, 1:].log_softmax(dim=1)  # of the allowed actions
    (advantages[0] * logs[0, 2] + emphasis * advantages[1] * logs[1, 1]).backward()
    np.testing.assert_allclose(agent.actor.weights, (preferences + 0.2 * preferences.grad).detach())
    assert agent.critic.weights[:, 0].tolist() == [1 + advantages[0] / 2, 2 + advantages[1] / 2, 8]


def test_over_an_mlp_an_episode_is_one_adam_step_on_the_mean_loss(task, rng):
    settings = {"alpha": 0.01, "baseline_alpha": 0.02, "normalise": False, "net_arch": (9,)}
    agent = Reinforce(task(5, 3), rng, **settings)
    networks = [
        [torch.tensor(array.copy(), requires_grad=True) for array in part.arrays().values()]
        for part in (agent.actor, agent.critic)
    ]
    optimisers = [torch.optim.Adam(net, lr) for net, lr in zip(networks, (0.01, 0.02), strict=True)]
    for length in (45, 3):  # more than one batch of gradients, and then less
        states, actions = rng.integers(5, size=length), rng.integers(3, size=length)
        rewards = rng.normal(size=length) / 10
        ends = np.arange(length) == length - 1
        columns = (states, actions, rewards, states, ends, [False] * length, [0.0] * length)
        live(agent, map(Transition, *columns))

        inputs = torch.eye(5)[states]
        logits, values = ((inputs @ a.T + b).relu() @ c.T + d for a, b, c, d in networks)
        advantages = torch.tensor(rewards[::-1].cumsum()[::-1].copy()) - values[:, 0]
        logs = logits.log_softmax(dim=1)[range(length), actions]
        (advantages**2 / 2 - advantages.detach() * logs).mean().backward()
        for optimiser in optimisers:
            optimiser.step()
            optimiser.zero_grad()
    for ours, theirs in zip(agent.arrays().values(), [*networks[0], *networks[1]], strict=True):
        np.testing.assert_allclose(ours, theirs.detach(), atol=1e-5)


def test_the_gaussians_gradient_is_autograds_over_the_fisher_information():
    policy = Gaussian(np.array([0.0, -np.inf]), np.array([4.0, np.inf]), 1)
    outputs = torch.tensor([0.2, -0.4, -1.0, -0.5], dtype=torch.float64, requires_grad=True)
    policy.remember(0, np.array([3.0, 0.1]))
    sigma = outputs[2:].exp()
    torch.distributions.Normal(outputs[:2], sigma).log_prob(
        torch.tensor([0.5, 0.1])
    ).sum().backward()
    fisher = torch.cat([1 / sigma**2, torch.full([2], 2.0)])
    expected = (outputs.grad / fisher).detach()
    np.testing.assert_allclose(policy.gradient(outputs.detach().numpy(), 0, 1.0), expected, 1e-6)


def test_gaussian_actions_are_spread_over_the_spaces_range(task, rng):
    agent = ActorCritic(replace(task(), action_space=spaces.Box(10, 30, (1,))), rng)
    agent.actor.weights[0] = [0.5, np.log(0.1)]
    actions = [agent.decide(0, rng) for _ in range(2000)]
    assert (np.mean(actions), np.std(actions)) == pytest.approx((25, 1), abs=0.1)


@pytest.mark.parametrize(
    ("steps", "mean", "margin"), [(5_000, 0.93, 0.04), (200_000, 0.9717, 3e-4)]
)
def test_on_the_corridor_reinforce_nears_the_best_stochastic_policy(train, steps, mean, margin):
    finals = [r.final for r in train("reinforce", "zoo/AliasedCorridor-v0", steps=steps, seeds=30)]
    assert fmean(finals) == pytest.approx(mean, abs=margin)
    assert max(finals) <= 0.972
    assert steps < 200_000 or min(finals) > 0.96


@pytest.mark.parametrize(
    ("env", "steps", "target"), [("CartPole-v1", 300_000, 450), ("Pendulum-v1", 300_000, -250)]
)
def test_actor_critic_with_its_defaults(train, env, steps, target):
    results = train("actor-critic", env, steps=steps, seeds=4, evaluations=1, final_episodes=30)
    assert fmean(result.final for result in results) > target


def test_reinforce_learns_cartpole_over_an_mlp(train):
    entry = {"reinforce": {"net_arch": [32]}}
    results = train(entry, "CartPole-v1", steps=150_000, seeds=3, evaluations=1, final_episodes=10)
    assert fmean(result.final for result in results) > 200
