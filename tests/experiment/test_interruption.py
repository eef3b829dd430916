"""Commands that are stopped, starved of disk, or run twice at once."""

import signal
import subprocess
import sys
import time

import psutil
import pytest

import zoo as api

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs signals and limits")

MANY = "{seeds: 400, matchups: {m: {env: FrozenLake-v1, steps: 20_000, agents: [q-learning]}}}"
STUBBORN = """
    import re, subprocess, sys, zoo

    class Stubborn(zoo.Agent):
        def act(self, observation):
            subprocess.Popen(["sleep", "600"])
            open("stuck", "w").close()
            re.match("(a+)+b", "a" * 99)  # which never lets another thread run

        def decide(self, observation, rng): return 0
"""


@pytest.fixture
def start(tmp_path):
    started = []

    def start_command(*arguments, **options):
        command = [sys.executable, "-m", "zoo", "run", "zoo.yaml", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(command, cwd=tmp_path, **pipes, **options))
        return started[-1]

    yield start_command
    for process in started:
        process.kill()
        process.communicate()


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def scores(folder):
    runs = api.load(folder).runs if (folder / "runs.sqlite").exists() else []
    return {} if not len(runs) else dict(zip(runs.seed, runs.auc, strict=True))


@pytest.mark.parametrize(("stop", "status"), [("SIGINT", 130), ("SIGTERM", 130), ("SIGKILL", -9)])
def test_finished_runs_are_kept_and_no_process_is_left(start, write, tmp_path, stop, status):
    write(STUBBORN, "stubborn.py")
    write("""
        seeds: 1
        plugins: [stubborn.py]
        matchups:
          short: {env: FrozenLake-v1, steps: 100, agents: [q-learning]}
          endless: {env: FrozenLake-v1, steps: 1e12, agents: [q-learning, Stubborn]}
    """)
    process = start("--workers", 2)
    assert process.stdout.readline().startswith("short")
    wait_for((tmp_path / "stuck").exists)
    family = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(getattr(signal, stop))
    errors = process.communicate(timeout=30)[1]
    assert (process.returncode, "Traceback" in errors, len(family)) == (status, False, 3)
    wait_for(lambda: all(not p.is_running() or p.status() == "zombie" for p in family))
    assert list(api.load(tmp_path / "results/zoo").runs.matchup) == ["short"]


def test_scores_survive_kills_a_full_disk_and_a_concurrent_command(start, write, tmp_path):
    import resource

    path, folder = write(MANY), tmp_path / "results/zoo"
    api.run(path, out=tmp_path / "unbroken", workers=1, quiet=True)
    unbroken = scores(tmp_path / "unbroken")

    full = start(
        "--workers", 1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (300_000,) * 2)
    )
    errors = full.communicate()[1]
    assert (full.returncode, "free some space" in errors, "Traceback" in errors) == (1, True, False)

    for pause in (0.0, 0.05):
        kept, process = scores(folder), start("--workers", 1)
        wait_for(lambda kept=kept: len(scores(folder)) > len(kept))  # it can be read meanwhile
        time.sleep(pause)
        process.kill()
        process.wait()
        assert kept.items() < scores(folder).items() <= unbroken.items()

    rivals = [start("--workers", 1) for _ in range(2)]
    errors = sorted(each.communicate()[1].splitlines()[-1][:7] for each in rivals)
    assert (errors[0], [each.returncode for each in rivals]) == ("Nothing", [0, 0])
    assert scores(folder) == unbroken
