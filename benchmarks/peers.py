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


def numpy_tiled_sarsa(env_id, steps, seed, alpha, gamma, epsilon, features, trace_decay):
    """One-step SARSA over tiles, with all tilings found at once and each state encoded once."""
    assert not trace_decay
    env, rng = gymnasium.make(env_id), np.random.default_rng(seed)
    tilings, bins, n_actions = features["tilings"], features["bins"], int(env.action_space.n)
    low, high = env.observation_space.low, env.observation_space.high
    dimensions, cells = np.arange(len(low)), bins + 1
    scale = bins / (high - low).astype(np.float64)
    shifts = np.outer(np.arange(tilings), 2 * dimensions + 1) % tilings / tilings - low * scale
    strides, firsts = cells**dimensions, np.arange(tilings) * cells ** len(low)
    weights = np.zeros((tilings * cells ** len(low), n_actions))

    def choose(observation):
        tiles = (observation * scale + shifts).astype(np.intp) @ strides + firsts
        values = weights[tiles].sum(axis=0)
        action = int(rng.integers(n_actions) if rng.random() < epsilon else values.argmax())
        return tiles, action, values[action]

    tiles, action, _ = choose(env.reset(seed=seed)[0])
    began = time.perf_counter()
    for _ in range(steps):
        observation, reward, terminated, truncated, _ = env.step(action)
        next_tiles, next_action, next_value = choose(observation)
        target = reward if terminated else reward + gamma * next_value
        active = weights[tiles, action]
        weights[tiles, action] = active + alpha / tilings * (target - active.sum())
        tiles, action = next_tiles, next_action
        if terminated or truncated:
            tiles, action, _ = choose(env.reset()[0])
    return time.perf_counter() - began


def hand_written_loop(env_id, steps, seed):
    """The plugin in plain.py, driven by the loop that its author would otherwise write."""
    from plain import PlainQ

    from zoo import Task, Transition

    env = gymnasium.make(env_id)
    task = Task(env.observation_space, env.action_space, steps, None, env.spec.max_episode_steps)
    agent = PlainQ(task, np.random.default_rng(seed))
    state, _ = env.reset(seed=seed)
    began = time.perf_counter()
    for t in range(steps):
        action = agent.act(state)
        following, reward, terminated, truncated, _ = env.step(action)
        agent.learn(Transition(state, action, reward, following, terminated, truncated, t / steps))
        state = env.reset()[0] if terminated or truncated else following
    return time.perf_counter() - began
