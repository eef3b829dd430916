"""Training steps a second on one core, for zoo and its peers in alternating repeats.

    python benchmarks/speed.py [--repeats N] [WORKLOAD ...]

zoo is run through its command line. Imports, compilation and evaluation are left out on both sides.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median

import peers
from measuring import keep_to_one_core, records_of, speed_of


@dataclass
class Workload:
    env: str
    agent: str
    settings: dict
    steps: int
    peer_name: str
    peer: Callable
    peer_steps: int
    engine: str = "auto"


TABULAR = {"alpha": 0.1, "gamma": 0.99, "epsilon": 0.1}
SMALL = {"preset": "sb3", "net_arch": [64, 64], "batch_size": 32, "train_freq": 4}
WIDE = {  # RL Baselines3 Zoo's settings for CartPole
    "preset": "sb3",
    "net_arch": [256, 256],
    "learning_rate": 2.3e-3,
    "batch_size": 64,
    "buffer_size": 100_000,
    "learning_starts": 1000,
    "target_update_interval": 10,
    "train_freq": 256,
    "gradient_steps": 128,
    "exploration_fraction": 0.16,
    "exploration_final_eps": 0.04,
}
NUMPY = ("NumPy loop", peers.numpy_q_learning, 500_000)
SB3 = ("SB3", peers.sb3_dqn, 50_000)
WORKLOADS = {
    "q-learning": Workload("FrozenLake8x8-v1", "q-learning", TABULAR, 50_000_000, *NUMPY),
    "small-dqn": Workload("CartPole-v1", "dqn", SMALL, 50_000, *SB3),
    "wide-dqn": Workload("CartPole-v1", "dqn", WIDE, 50_000, *SB3),
    "small-dqn-python": Workload("CartPole-v1", "dqn", SMALL, 50_000, *SB3, engine="python"),
}


def zoo_speed(workload, seed):
    agents = [{workload.agent: workload.settings}]
    matchup = {"env": workload.env, "steps": workload.steps, "agents": agents}
    (record,) = records_of({"seeds": [seed], "matchups": {"speed": matchup}}, workload.engine)
    return speed_of(record)


def peer_speed(workload, seed):
    steps = workload.peer_steps
    return steps / workload.peer(workload.env, steps, seed, **workload.settings)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=", ".join(WORKLOADS))
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    if unknown := set(options.workloads) - set(WORKLOADS):
        parser.error(f"no such workload: {', '.join(unknown)}")
    keep_to_one_core()

    print("| workload | zoo, steps/s | peer | peer, steps/s | ratio (range) |")
    print("| :-- | --: | :-- | --: | --: |")
    for name in options.workloads or WORKLOADS:
        workload = WORKLOADS[name]
        pairs = [(zoo_speed(workload, i), peer_speed(workload, i)) for i in range(options.repeats)]
        ours, theirs = (f"{median(side):,.0f}" for side in zip(*pairs, strict=True))
        ratios = [a / b for a, b in pairs]
        ratio = f"{median(ratios):.1f}× ({min(ratios):.1f}–{max(ratios):.1f})"
        print(f"| {name} | {ours} | {workload.peer_name} | {theirs} | {ratio} |", flush=True)


if __name__ == "__main__":
    main()
