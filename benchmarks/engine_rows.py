"""The lines for the loop, the value agents and scoring. `ROWS` also has those for the command."""

import os
from pathlib import Path
from unittest import mock

import peers
from command_rows import start_up, two_workers
from measuring import Measured, alternate, compared, records_of, speed_of, timed_run

TABULAR = {"alpha": 0.1, "gamma": 0.99, "epsilon": 0.1}
TILED = {  # Sutton and Barto's example 10.1
    "alpha": 0.5,
    "gamma": 1.0,
    "epsilon": 0.0,
    "features": {"kind": "tiles", "tilings": 8, "bins": 8},
    "trace_decay": 0.0,
}
PLAIN = str(Path(__file__).with_name("plain.py"))
EXAMPLES = str(Path(__file__).parents[1] / "examples")
OWN_NETWORK = {"dqn": {"network": "deep_networks.normalised_mlp"}}
ONE_SCORE = {"evaluations": 1, "final_episodes": 1}
TABLE_AGENTS = (
    *("monte-carlo", "sarsa", "expected-sarsa", "q-learning", "double-q-learning"),
    *("reinforce", "actor-critic"),
)


def gridworld(side):
    rows = ["S" + "." * (side - 1), *["." * side] * (side - 2), "." * (side - 1) + "G"]
    options = {"map": rows, "slip": 0.1}
    return {"env": "zoo/GridWorld-v0", "env_kwargs": options, "max_episode_steps": 1000}


def zoo_speed(agent, env, steps, seed, engine="auto", plugins=()):
    matchup = {"env": env, "steps": steps, "agents": [agent]}
    file = {"seeds": [seed], "plugins": plugins, "matchups": {"speed": matchup}}
    (record,) = records_of(file, engine)
    return speed_of(record)


def q_learning(repeats):
    env, steps = "FrozenLake8x8-v1", 150_000
    ours, theirs = alternate(
        repeats,
        lambda seed: zoo_speed({"q-learning": TABULAR}, env, 40_000_000, seed),
        lambda seed: steps / peers.numpy_q_learning(env, steps, seed, **TABULAR),
    )
    return [compared("Q-learning, FrozenLake 8×8", ours, "NumPy loop", theirs, 300)]


def tiled_sarsa(repeats):
    env, steps = "MountainCar-v0", 50_000
    ours, theirs = alternate(
        repeats,
        lambda seed: zoo_speed({"sarsa": TILED}, env, 5_000_000, seed),
        lambda seed: steps / peers.numpy_tiled_sarsa(env, steps, seed, **TILED),
    )
    return [compared("tile-coded SARSA, MountainCar", ours, "NumPy loop", theirs, 100)]


def plain_agent(repeats):
    def ours(env, steps, engine):
        return lambda seed: zoo_speed("plain-q", env, steps, seed, engine, [PLAIN])

    def theirs(env, steps):
        return lambda seed: steps / peers.hand_written_loop(env, steps, seed)

    cheap, lake = ("Chain-v0", 200_000), ("FrozenLake-v1", 60_000)
    sides = ours(*cheap, "auto"), theirs(*cheap), ours(*lake, "python"), theirs(*lake)
    chain, own_chain, real, own_lake, twin = alternate(repeats, *sides, ours(*lake, "auto"))
    peer = "hand-written loop"
    return [
        compared(
            "plain-Python agent, a cheap environment with no twin", chain, peer, own_chain, 0.9
        ),
        compared("plain-Python agent, FrozenLake on the Python engine", real, peer, own_lake, 0.9),
        compared("plain-Python agent, FrozenLake's twin", twin, peer, own_lake, 1),
    ]


def evaluation_share(repeats):
    """Once each, as both times come from one run. A run of ten steps gives the command's own."""
    runs = {
        "q-learning, 200×200 gridworld": ("q-learning", 60_000_000, gridworld(200)),
        "dqn, CartPole": ("dqn", 350_000, {"env": "CartPole-v1"}),
        "sb3-dqn, Taxi": ("sb3-dqn", 6_000, {"env": "Taxi-v4"}),
        "dqn on a PyTorch module, CartPole": (OWN_NETWORK, 10_000, {"env": "CartPole-v1"}),
        "sb3-ppo, CartPole": ("sb3-ppo", 8_000, {"env": "CartPole-v1"}),
        "sb3-ppo, Pendulum": ("sb3-ppo", 8_000, {"env": "Pendulum-v1"}),
    }
    path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), EXAMPLES]))
    lines = []
    for name, (agent, steps, problem) in runs.items():
        full = {**problem, "agents": [agent], "steps": steps}
        empty = {**full, **ONE_SCORE, "steps": 10}  # one step's arrays compile as other types
        with mock.patch.dict(os.environ, PYTHONPATH=path):  # the first run may have to compile
            before, (records, seconds), after = (
                timed_run({"seeds": 1, "matchups": {"m": each}}) for each in (empty, full, empty)
            )
        run = seconds - min(before[1], after[1])
        share = max(1 - records[0]["train_seconds"] / run, 0)
        whole, figure = f"{run:.1f} s a run", f"{share:.0%}"
        lines.append(Measured(f"evaluation, {name}", whole, "", "", figure, "20%", share < 0.2))
    return lines


def large_gridworld(repeats):
    """Once each: a cliff would be a factor of ten, not a matter of noise."""
    settings = {**ONE_SCORE, "steps": 2_000_000, "agents": TABLE_AGENTS}
    planning = {"steps": 1, "agents": ["value-iteration", "policy-iteration"]}
    matchups = {
        "large": gridworld(200) | settings,
        "small": gridworld(10) | settings,
        "plans": gridworld(200) | planning,
    }
    records = records_of({"seeds": 1, "matchups": matchups}, "auto")
    found = {(record["matchup"], record["agent"]): record for record in records}
    lines = []
    for agent in TABLE_AGENTS:
        large, small = ([speed_of(found[size, agent])] for size in ("large", "small"))
        lines.append(compared(f"{agent}, 200×200 gridworld", large, "itself on 10×10", small))
    for agent in planning["agents"]:
        seconds = f"{found['plans', agent]['train_seconds']:.1f} s a plan"
        lines.append(Measured(f"{agent}, 200×200 gridworld", seconds, "", "", "", "", None))
    return lines


ROWS = {
    "q-learning": q_learning,
    "tiled-sarsa": tiled_sarsa,
    "plain-agent": plain_agent,
    "evaluation": evaluation_share,
    "large-gridworld": large_gridworld,
    "two-workers": two_workers,
    "start-up": start_up,
}
