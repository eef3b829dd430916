"""A real Dask scheduler with two worker processes, on the loopback interface."""

import os
import signal
import threading
import time

import psutil
import pytest
from distributed import Client, LocalCluster

import zoo as api
from zoo.experiment.options import Options
from zoo.experiment.training import run_experiment
from zoo.planning.plan import load_plan
from zoo.provenance.code import InstalledCode

PLUGIN = """
    import os, pathlib, time
    import zoo
    from rules import pick

    class Slow(zoo.Agent):
        def __init__(self, task, rng, crash: bool = False):
            self.rng = rng
            print("hello")
            if crash:
                os.abort()
            if marker := os.environ.get("MARKER"):
                pathlib.Path(marker).touch()
                time.sleep(0.5)

        def act(self, observation): return pick(self.rng)
        def decide(self, observation, rng): return pick(rng)
"""
AGENTS = ["Slow", "q-learning", {"crash": {"use": "Slow", "crash": True}}]
FILE = {
    "seeds": 8,
    "plugins": ["slow.py"],
    "matchups": {
        "m": {
            "env": "CliffWalking-v1",
            "steps": 500,
            "max_episode_steps": 20,
            "agents": AGENTS[:2],
        },
        "bad": {"env": "CliffWalking-v1", "steps": 1, "seeds": 1, "agents": AGENTS[2:]},
    },
}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    marker = tmp_path_factory.mktemp("cluster") / "marker"
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    cluster = LocalCluster(n_workers=2, env={"MARKER": str(marker)}, **options)
    with cluster, Client(cluster, set_as_default=False) as connection:
        connection.marker = marker
        yield connection


@pytest.fixture
def project(write):
    write(PLUGIN, "slow.py")
    write("def pick(rng): return int(rng.integers(4))", "rules.py")
    return write(FILE)


@pytest.mark.filterwarnings("ignore:.*runs failed")
def test_a_cluster_that_loses_a_worker_gives_the_local_scores(zoo, client, project, tmp_path):
    local = api.run(project, out=tmp_path / "local", workers=1, quiet=True).runs
    victim = next(iter(client.run(os.getpid).values()))

    def interfere():
        while not client.marker.exists():
            time.sleep(0.02)
        for name in ("slow.py", "rules.py"):  # the workers can have them only from the command
            (tmp_path / name).unlink()
        time.sleep(0.7)
        os.kill(victim, signal.SIGKILL)

    threading.Thread(target=interfere, daemon=True).start()
    done = zoo("run", "zoo.yaml", "--cluster", client.scheduler.address, status=1)
    assert "Lost the worker" in done.stderr
    remote = api.load(tmp_path / "results/zoo").runs
    columns = ["agent", "seed", "status", "error", "final", "auc", "online"]
    assert remote[columns].equals(local[columns])
    assert "SIGABRT" in remote.error.iloc[-1]
    assert (tmp_path / "results/zoo" / remote.log[0]).read_text() == "hello\n"
    workers = map(psutil.Process, client.run(os.getpid).values())
    assert not psutil.wait_procs([child for each in workers for child in each.children()], 5)[1]


def test_the_python_interface_takes_a_client(client, tmp_path):
    mapping = {"seeds": 2, "matchups": {"m": {**FILE["matchups"]["m"], "agents": ["q-learning"]}}}
    assert list(api.run(mapping, out=tmp_path, client=client).runs.status) == ["ok", "ok"]


def test_workers_with_other_code_or_versions_are_refused(client, project, tmp_path):
    plan = load_plan(project)
    versions = {**plan.sources.installed.versions, "numpy": "0.1"}
    modules = {**plan.sources.installed.modules, "zoo_classic.q_learning": ("another", None)}
    plan.sources.installed = InstalledCode(versions, modules)
    with pytest.raises(api.BadInput, match="Every Dask worker was refused") as refusal:
        run_experiment(plan, tmp_path, Options(cluster=client))
    assert "not 0.1; zoo_classic.q_learning differs" in str(refusal.value)
    assert api.load(tmp_path).runs.empty
