from statistics import fmean

import numpy as np
import pytest
import torch

from zoo import Transition
from zoo.compiler import lower
from zoo_policy import Reinforce


@pytest.mark.parametrize("terminated", [True, False])
def test_an_episode_follows_autograds_gradient(task, rng, terminated):
    agent = lower(Reinforce(task(3, 4), rng, alpha=0.2, baseline_alpha=0.5, gamma=0.5))
    agent.preferences[:], agent.baseline[:] = rng.normal(size=(3, 4)), [1, 2, 8]
    preferences = torch.tensor(agent.preferences, requires_grad=True)
    agent.learn(Transition(0, 3, 1.0, 1, False, False, 0.0))
    agent.learn(Transition(1, 2, 6.0, 2, terminated, not terminated, 0.0))

    second = 6 if terminated else 6 + 0.5 * 8
    advantages = [1 + 0.5 * second - 1, second - 2]
    logs = preferences.log_softmax(dim=1)
    (advantages[0] * logs[0, 3] + 0.5 * advantages[1] * logs[1, 2]).backward()
    np.testing.assert_allclose(agent.preferences, (preferences + 0.2 * preferences.grad).detach())
    assert agent.baseline.tolist() == [1 + 0.5 * advantages[0], 2 + 0.5 * advantages[1], 8]


@pytest.mark.parametrize(
    ("steps", "mean", "margin"), [(5_000, 0.93, 0.04), (200_000, 0.9717, 3e-4)]
)
def test_on_the_corridor_it_nears_the_best_stochastic_policy(train, steps, mean, margin):
    finals = [r.final for r in train("reinforce", "zoo/AliasedCorridor-v0", steps=steps, seeds=30)]
    assert fmean(finals) == pytest.approx(mean, abs=margin)
    assert max(finals) <= 0.972
    assert steps < 200_000 or min(finals) > 0.96
