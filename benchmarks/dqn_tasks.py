"""The tasks on which dqn_defaults.py chooses defaults, and those on which it only checks them."""

import numpy as np
from gymnasium.envs.toy_text.frozen_lake import generate_random_map
from scipy.ndimage import label


def lake(size, seed, steps, frozen=0.8):
    options = {"desc": generate_random_map(size, frozen, seed), "is_slippery": False}
    return task("FrozenLake-v1", steps, env_kwargs=options)


def maze(rows, columns, seed, steps, slip=0.0):
    """Random walls and pits, with a way from one corner to the opposite one."""
    rng = np.random.default_rng(seed)
    while True:
        cells = rng.choice([".", "#", "P"], (rows, columns), p=[0.72, 0.23, 0.05])
        cells[0, 0], cells[-1, -1] = "S", "G"
        regions, _ = label(~np.isin(cells, ["#", "P"]))
        if regions[0, 0] == regions[-1, -1]:
            return gridworld(steps, map=["".join(row) for row in cells], slip=slip)


def gridworld(steps, **options):
    return task("zoo/GridWorld-v0", steps, env_kwargs=options, max_episode_steps=100)


def task(env, steps, **keys):
    return {"env": env, "steps": steps, **keys}


FINITE = {
    "lake-3": lake(3, 1, 2_000, frozen=0.6),
    "lake-4": lake(4, 2, 4_000, frozen=0.6),
    "lake-5": lake(5, 3, 5_000, frozen=0.7),
    "lake-6": lake(6, 4, 10_000),
    "slippery-lake": task("FrozenLake-v1", 10_000),
    "slippery-lake-8": task("FrozenLake8x8-v1", 60_000),
    "maze-4": maze(4, 5, 5, 3_000),
    "maze-6": maze(6, 7, 6, 6_000, slip=0.2),
    "maze-10": maze(10, 10, 7, 30_000),
    "four-rooms": gridworld(10_000, layout="four-rooms", slip=0.1),
    "corridor": task("zoo/AliasedCorridor-v0", 4_000),
    "cliff": task("CliffWalking-v1", 10_000, max_episode_steps=200),
    "blackjack": task("Blackjack-v1", 10_000),
    "taxi": task("Taxi-v4", 50_000),
}
CONTINUOUS = {
    "cartpole-short": task("CartPole-v1", 15_000, reference=500),
    "cartpole": task("CartPole-v1", 50_000, reference=500),
    "mountain-car": task("MountainCar-v0", 120_000, reference=-100.8),
    "lander": task("LunarLander-v3", 30_000, reference=200, final_episodes=5, eval_episodes=1),
}
LONG = {
    "cartpole": task("CartPole-v1", 100_000, reference=500),
    "mountain-car": CONTINUOUS["mountain-car"],
    "lander": task("LunarLander-v3", 100_000, reference=200, final_episodes=10, eval_episodes=1),
}
# Named before any run on them. Never choose a default by these.
HELD_OUT = {
    "new-lake": lake(5, 101, 6_000),
    "new-maze": maze(7, 9, 102, 10_000, slip=0.1),
    "windy": task("zoo/WindyGridWorld-v0", 10_000, max_episode_steps=200),
    "slippery-cliff": task("CliffWalkingSlippery-v1", 15_000, max_episode_steps=200),
    "acrobot": task("Acrobot-v1", 25_000, reference=-76.6, final_episodes=30),
    "pendulum": task(
        "Pendulum-v1",
        15_000,
        wrappers=[{"gymnasium.wrappers.DiscretizeAction": {"bins": 5}}],
        reference=-150,
        final_episodes=20,
    ),
}
