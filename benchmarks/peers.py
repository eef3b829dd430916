"""What zoo is timed against. Each function trains once and returns the seconds that it took."""

import time

import gymnasium
import numpy as np


def numpy_q_learning(env_id, steps, seed, alpha, gamma, epsilon):
    """Q-learning as a tutorial writes it, with first-index ties, which are the quickest."""
    env, rng = gymnasium.make(env_id), np.random.default_rng(seed)
    n_actions = int(env.action_space.n)
    q = np.zeros((env.observation_space.n, n_actions))
    state, _ = env.reset(seed=seed)
    began = time.perf_counter()
    for _ in range(steps):
        action = int(rng.integers(n_actions) if rng.random() < epsilon else q[state].argmax())
        following, reward, terminated, truncated, _ = env.step(action)
        target = reward if terminated else reward + gamma * q[following].max()
        q[state, action] += alpha * (target - q[state, action])
        state = env.reset()[0] if terminated or truncated else following
    return time.perf_counter() - began


def sb3_dqn(env_id, steps, seed, preset, net_arch, **settings):
    """Stable-Baselines3 on its own, with none of zoo's code in the way."""
    import torch
    from stable_baselines3 import DQN
    from stable_baselines3.common.logger import Logger

    torch.set_num_threads(1)
    policy = {"net_arch": net_arch}
    model = DQN("MlpPolicy", env_id, policy_kwargs=policy, seed=seed, device="cpu", **settings)
    model.set_logger(Logger(None, []))
    began = time.perf_counter()
    model.learn(steps)
    return time.perf_counter() - began
