"""Many short runs, kills at random moments, and the time to stop. All through `zoo run`.

python benchmarks/scale.py [throughput] [kills] [interrupt]
"""

import json
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from measuring import zoo


def start(folder, file, out):
    Path(folder, "zoo.yaml").write_text(json.dumps(file))
    command = [sys.executable, "-m", "zoo", "run", "zoo.yaml", "--out", out, "--workers", "2"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return psutil.Popen(command, cwd=folder, **quiet)


def lake(seeds, steps, agents=("q-learning",)):
    matchup = {"env": "FrozenLake-v1", "steps": steps, "agents": agents}
    return {"seeds": seeds, "matchups": {"lake": matchup}}


def throughput(folder):
    start(folder, lake(2, 1_000), "warm").wait()
    for runs in (10_000, 100_000):
        began, peak = time.perf_counter(), 0
        process = start(folder, lake(runs, 1_000), f"runs-{runs}")
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.05)
        seconds = time.perf_counter() - began
        assert process.returncode == 0
        speed = f"{seconds:.1f} s, {runs / seconds:,.0f} a second"
        print(f"{runs:,} runs: {speed}; the coordinator's peak is {peak / 1e6:.0f} MB")


def scores(folder):
    records = json.loads(zoo("export", folder))
    return [
        [each[name] for name in ("agent", "seed", "final", "auc", "online")] for each in records
    ]


def kills(folder, times=50):
    """Each kill comes between the command's start and a moment after its first stored run."""
    file, rng = lake(600, 200_000, ("q-learning", "sarsa")), random.Random(0)
    start(folder, lake(2, 1_000, ("q-learning", "sarsa")), "warm").wait()
    began = time.perf_counter()
    start(folder, lake(2, 1_000), "start-up").wait()
    start_up = time.perf_counter() - began
    assert start(folder, file, "unbroken").wait() == 0
    killed = 0
    while killed < times:
        process = start(folder, file, "broken")
        time.sleep(rng.uniform(0.3 * start_up, start_up + 0.4))
        if process.poll() is not None:
            break
        process.send_signal(rng.choice([signal.SIGKILL] * 3 + [signal.SIGINT, signal.SIGTERM]))
        process.wait()
        killed += 1
    kept = len(scores(Path(folder, "broken")))
    assert start(folder, file, "broken").wait() == 0
    broken, unbroken = (scores(Path(folder, name)) for name in ("broken", "unbroken"))
    outcome = "the same" if broken == unbroken else "DIFFERENT"
    print(f"{killed} kills kept {kept} of {len(unbroken)} runs; once resumed, scores are {outcome}")


def interrupt(folder):
    start(folder, lake(2, 1_000), "warm").wait()
    delays = []
    for _ in range(3):
        process = start(folder, lake(2, 10**12), "endless")
        time.sleep(4)
        began = time.perf_counter()
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
        delays.append(time.perf_counter() - began)
    print(f"Ctrl-C inside compiled code returns in at most {max(delays):.2f} s")


if __name__ == "__main__":
    parts = {each.__name__: each for each in (throughput, kills, interrupt)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](scratch)
