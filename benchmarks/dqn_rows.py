"""The lines for `dqn`, and for Q-learning against JAX."""

import contextlib
import functools
import importlib
import itertools
import json
import os
import subprocess
import time
from pathlib import Path
from statistics import median

import gymnasium
import workloads
from engine_rows import ONE_SCORE, TABULAR, zoo_speed
from measuring import Measured, alternate, compared, rate, ratio, speed_of, timed_call, timed_run
from workloads import ADDITIONS

HERE = Path(__file__).parent
JAX_PYTHON = Path(os.environ.get("JAX_VENV", HERE / ".venv"), "bin", "python")


def has_avx512():
    from numpy._core._multiarray_umath import __cpu_features__

    return __cpu_features__.get("AVX512F", False)


def run(matchups, seed, engine="auto"):
    return timed_run({"seeds": [seed], "matchups": matchups}, engine)


def ours(workload, engine="auto"):
    """A function of the seed that gives two speeds: of training, and of the whole command."""
    run({"m": workload.matchup(steps=120)}, 0, engine)  # which may have to compile

    def speeds(seed):
        (record,), seconds = run({"m": workload.matchup()}, seed, engine)
        return speed_of(record), record["steps"] / seconds

    return speeds


def make_env(problem):
    importlib.import_module("zoo_envs")  # which registers them
    limit, options = problem.get("max_episode_steps"), problem.get("env_kwargs", {})
    env = gymnasium.make(problem["env"], max_episode_steps=limit, **options)
    for wrapper in problem.get("wrappers", ()):
        ((path, arguments),) = wrapper.items()
        env = getattr(gymnasium.wrappers, path.rpartition(".")[2])(env, **arguments)
    return env


def sb3(workload):
    """Stable-Baselines3 on its own, with none of zoo's code in the way."""
    import torch
    from stable_baselines3 import DQN
    from stable_baselines3.common.logger import Logger

    torch.set_num_threads(1)
    env, settings = make_env(workload.problem), workload.sliced()
    policy = "CnnPolicy" if len(env.observation_space.shape) == 3 else "MlpPolicy"
    settings["policy_kwargs"] = {"net_arch": settings.pop("net_arch")}

    def speed(seed):
        model = DQN(policy, env, seed=seed, device="cpu", **settings)
        model.set_logger(Logger(None, []))
        began = time.perf_counter()
        model.learn(workload.peer_steps)
        return model.num_timesteps / (time.perf_counter() - began)

    return speed


@contextlib.contextmanager
def jax_peers():
    """A function that asks jax_peers.py for a speed, or None without its environment."""
    if not JAX_PYTHON.exists():
        yield None
        return
    command, pipe = [JAX_PYTHON, HERE / "jax_peers.py"], subprocess.PIPE
    settings = os.environ | {"JAX_PLATFORMS": "cpu", "PYTHONWARNINGS": "ignore"}
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=settings) as process:

        def ask(peer, env, steps, settings, seed):
            print(json.dumps([peer, [env, steps, seed, settings]]), file=process.stdin, flush=True)
            if not (answer := process.stdout.readline()):
                raise RuntimeError(f"{peer} failed, for the reason above")
            return float(answer)

        yield ask


def unmeasured(workload, peer, target):
    return Measured(workload, "", peer, "", "not measured: no JAX environment", target, None)


def both_ways(name, speeds, peer, theirs, target):
    training, whole = zip(*speeds, strict=True)
    return [
        compared(name, training, peer, theirs, target),
        compared(f"{name}, whole command", whole, peer, theirs),
    ]


def with_additions(name, speeds, without):
    training, without = ([each[0] for each in side] for side in (speeds, without))
    times, figure = ratio(without, training)
    name, figure = f"{name} with double, dueling and PER", f"{figure} the time"
    return Measured(name, rate(training), "without them", rate(without), figure, "≤ 2×", times <= 2)


def against_all(name, workload, repeats, sb3_target, rivals, rivals_target, **others):
    """The lines for a workload, and the speeds of SB3 and of any `others` beside it."""
    sides = {"ours": ours(workload), "SB3": sb3(workload), **others}
    sides["additions"] = ours(workload.changed(**ADDITIONS))
    with jax_peers() as ask:
        task = workload.problem["env"], workload.peer_steps, workload.sliced()
        sides |= {rival: functools.partial(ask, rival, *task) for rival in rivals if ask}
        found = dict(zip(sides, alternate(repeats, *sides.values()), strict=True))
    lines = both_ways(name, found["ours"], "SB3", found["SB3"], sb3_target)
    if ask:
        fastest, *slower = sorted(rivals, key=lambda rival: -median(found[rival]))
        lines += both_ways(name, found["ours"], fastest, found[fastest], rivals_target)
        lines += [both_ways(name, found["ours"], each, found[each], None)[0] for each in slower]
    else:
        lines.append(unmeasured(name, " or ".join(rivals), f"{rivals_target}×"))
    return [*lines, with_additions(name, found["additions"], found["ours"])], found


def small_dqn(repeats):
    name, workload = "small DQN", workloads.small
    python = ours(workload, "python")
    lines, found = against_all(name, workload, repeats, 100, ["rejax"], 6, python=python)
    return lines + both_ways(f"{name}, Python engine", found["python"], "SB3", found["SB3"], 25)


def wide_dqn(repeats):
    target = 12 if has_avx512() else 7
    return against_all("wide DQN", workloads.wide, repeats, target, ["rejax", "SBX"], 2.5)[0]


def many_seeds(repeats):
    """As people use it: everything counts, and one start-up serves many runs. Measured once."""
    lines = []
    cases = {
        "small DQN": (workloads.small, 100, {"SB3": 100, "rejax": 6}),
        "wide DQN": (workloads.wide, 8, {"SB3": 12 if has_avx512() else 7, "rejax": 2.5}),
    }
    for name, (workload, seeds, targets) in cases.items():
        file = {"seeds": seeds, "matchups": {"m": workload.matchup()}}
        run({"m": workload.matchup(steps=120)}, 0)  # which may have to compile
        seconds = {"`zoo run`": timed_run(file)[1], "`zoo.run`": timed_call(file)}
        peers = {"SB3": sb3(workload)(0)}
        with jax_peers() as ask:
            task = workload.problem["env"], workload.peer_steps, workload.sliced()
            peers |= {"rejax": ask("rejax", *task, 0)} if ask else {}
        for (way, taken), (peer, theirs) in itertools.product(seconds.items(), peers.items()):
            title, speed = f"{name}, {seeds} seeds, all of {way}", seeds * workload.steps / taken
            lines.append(compared(title, [speed], peer, [theirs], targets[peer]))
    return lines


def cnn(repeats):
    cases = {
        "CNN, 36×36 in colour": workloads.colour,
        "CNN, four frames of 84×84": workloads.frames,
        "CNN, the same with a sync at each update": workloads.frames.changed(
            target_update_interval=4
        ),
    }
    lines = []
    for name, workload in cases.items():
        speeds, theirs = alternate(repeats, ours(workload), sb3(workload))
        lines += both_ways(name, speeds, "SB3", theirs, 2)
    return lines


def shapes(repeats):
    matchups = {
        str(i): workload.matchup(**ONE_SCORE)
        for i, workload in enumerate(workloads.SHAPES.values())
    }

    def all_of_ours(seed):
        return {int(record["matchup"]): speed_of(record) for record in run(matchups, seed)[0]}

    found, *peers = alternate(repeats, all_of_ours, *map(sb3, workloads.SHAPES.values()))
    return [
        compared(f"small DQN, {name}", [speeds[i] for speeds in found], "SB3", peers[i])
        for i, name in enumerate(workloads.SHAPES)
    ]


def long_run(repeats):
    def late(seed):
        (record,), _ = run({"m": workloads.million.matchup(evaluations=6)}, seed)
        before, last = record["curve"][-2:]
        return (last["steps"] - before["steps"]) / (last["seconds"] - before["seconds"])

    speeds, theirs = alternate(repeats, late, sb3(workloads.million))
    return [compared("small DQN, with a full buffer of a million", speeds, "SB3", theirs)]


def q_learning_against_jax(repeats):
    name, peer, env = "Q-learning, FrozenLake 8×8", "JAX, 64 seeds at once", "FrozenLake8x8-v1"
    with jax_peers() as ask:
        if not ask:
            return [unmeasured(name, peer, "4×")]
        speeds, theirs = alternate(
            repeats,
            functools.partial(zoo_speed, {"q-learning": TABULAR}, env, 40_000_000),
            functools.partial(ask, "JAX", env, 20_000_000, TABULAR),
        )
    return [compared(name, speeds, peer, theirs, 4)]


ROWS = {
    "q-learning-jax": q_learning_against_jax,
    "small-dqn": small_dqn,
    "wide-dqn": wide_dqn,
    "many-seeds": many_seeds,
    "cnn": cnn,
    "dqn-shapes": shapes,
    "dqn-long-run": long_run,
}
