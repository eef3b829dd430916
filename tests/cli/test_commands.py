import csv
import io
import json
import os
import subprocess
import sys

import pytest
import safetensors.numpy

from zoo.store.database import open_store

FILE = """
    seeds: 4
    baseline: random
    matchups:
      lake: {env: FrozenLake-v1, steps: 20_000, agents: [q-learning: {alpha: 0.3}, value-iteration]}
      cliff: {env: CliffWalking-v1, steps: 500, agents: [sarsa]}
"""
FOLDER = "results/zoo"


def export(zoo, folder=FOLDER, *options):
    return json.loads(zoo("export", folder, *options).stdout)


def test_run_prints_the_board_and_writes_its_files(zoo, write, tmp_path):
    write(FILE)
    assert "lake: 12 runs to train" in zoo("run", "zoo.yaml", "--dry-run").stdout
    assert not (tmp_path / "results").exists()

    printed = zoo("run", "zoo.yaml").stdout
    assert "optimum 0.744" in printed
    assert printed == zoo("leaderboard", FOLDER).stdout
    for suffix in ("md", "json"):
        written = (tmp_path / FOLDER / f"leaderboard.{suffix}").read_text(encoding="utf-8")
        assert written == zoo("leaderboard", FOLDER, "--format", suffix).stdout
    lake = json.loads(written)["matchups"]["lake"]
    assert [(row["agent"], row["rank"], row["runs"], row["failed"]) for row in lake["rows"]] == [
        ("value-iteration", None, 4, 0),
        ("q-learning", 1, 4, 0),
        ("random", 2, 4, 0),
    ]
    assert lake["rows"][1]["ci_low"] < lake["rows"][1]["mean"] < lake["rows"][1]["ci_high"]

    record = export(zoo, FOLDER, "--curves")[0]
    expected = {"matchup": "lake", "agent": "q-learning", "seed": 0, "status": "ok", "error": None}
    assert record.items() >= {**expected, "steps": 20_000, "exact": True}.items()
    assert record.keys() >= {"params", "online", "engine", "train_seconds", "finished_at"}
    assert [point["steps"] for point in record["curve"]] == list(range(1000, 20_001, 1000))
    assert record["final"] == record["curve"][-1]["score"]
    assert record["auc"] == pytest.approx(sum(point["score"] for point in record["curve"]) / 20)

    for arguments, rows in [(["leaderboard"], 5), (["export"], 20), (["export", "--curves"], 324)]:
        text = zoo(*arguments, FOLDER, "--format", "csv").stdout
        assert len(list(csv.DictReader(io.StringIO(text)))) == rows
    with open_store(tmp_path / FOLDER) as store:
        assert store.connection.execute("SELECT * FROM inputs").fetchall() == []
        policy = store.policy(store.matchups()[0].entries[0].key, 0)
    assert safetensors.numpy.load(policy)["weights"].shape == (16, 4)


def test_only_what_is_missing_is_trained(zoo, write):
    write(FILE)
    assert "lake" not in zoo("run", "zoo.yaml", "--only", "cliff").stdout
    assert "Trained 12 runs" in zoo("run", "zoo.yaml").stderr
    before = export(zoo)
    assert "Nothing to train" in zoo("run", "zoo.yaml", "--only", "cliff").stderr
    assert export(zoo) == before
    write(FILE.replace("seeds: 4", "seeds: 5").replace("[sarsa]", "[{new: {use: sarsa}}]"))
    assert "Trained 5 runs" in zoo("run", "zoo.yaml").stderr
    assert {record["agent"] for record in export(zoo)} & {"new", "sarsa"} == {"new"}


def test_a_second_run_imports_neither_numba_nor_torch(zoo, write):
    write(FILE.replace("random", "sb3-dqn").replace("20_000", "9").replace("500", "9"))
    zoo("run", "zoo.yaml", "--workers", 1)
    imports = zoo("run", "zoo.yaml", PYTHONPROFILEIMPORTTIME="1").stderr.split()
    assert {"gymnasium.core", "numba", "torch"} & set(imports) == {"gymnasium.core"}


def test_scores_depend_on_neither_engine_nor_workers_racing_on_a_cold_cache(zoo, write, tmp_path):
    write("""
        seeds: 3
        matchups:
          lake: {env: FrozenLake-v1, steps: 2000, agents: [q-learning, sarsa]}
          pole: {env: CartPole-v1, steps: 2000, final_episodes: 5, agents: [dqn, random]}
    """)
    cold = {"ZOO_CACHE_DIR": str(tmp_path / "cache")}
    zoo("run", "zoo.yaml", "--out", "raced", "--workers", 3, **cold)
    entries = {entry: entry.stat().st_mtime_ns for entry in (tmp_path / "cache").iterdir()}
    zoo("run", "zoo.yaml", "--out", "warm", "--workers", 1, **cold)
    assert entries == {entry: entry.stat().st_mtime_ns for entry in (tmp_path / "cache").iterdir()}
    zoo("run", "zoo.yaml", "--out", "python", "--workers", 2, "--engine", "python")
    raced, warm, python = (export(zoo, folder) for folder in ("raced", "warm", "python"))
    for key in ("final", "auc", "online", "episodes"):
        assert [r[key] for r in raced] == [r[key] for r in warm] == [r[key] for r in python]
    assert [{r["engine"] for r in runs} for runs in (raced, python)] == [{"compiled"}, {"python"}]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "bad.yaml"], "bad.yaml:4: unknown agent 'q-lerning'. Did you mean 'q-learning'?"),
        (["run", "missing.yaml"], "no such file"),
        (["run", "zoo.yaml", "--only", "clif"], "Did you mean 'cliff'?"),
        (["run", "zoo.yaml", "--out", "bad.yaml"], "cannot make the folder"),
        (["leaderboard", "."], "holds no results"),
        (["describe", "sarssa"], "Did you mean 'sarsa'?"),
        (["init"], "exists already"),
    ],
)
def test_bad_input_exits_with_2_before_anything_is_made(zoo, write, tmp_path, arguments, message):
    before = write(FILE).read_text()
    write(FILE.replace("q-learning", "q-lerning"), "bad.yaml")
    done = zoo(*arguments, status=2)
    assert (message in done.stderr, done.stdout) == (True, "")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bad.yaml", "zoo.yaml"]
    assert (tmp_path / "zoo.yaml").read_text() == before


def test_init_list_and_describe(zoo):
    zoo("init")
    assert "runs to train" in zoo("run", "zoo.yaml", "--dry-run").stdout
    assert {"dqn", "sb3-dqn", "zoo/GridWorld-v0", "Taxi-v4"} <= set(zoo("list").stdout.split())
    assert "number in [0, 1]" in zoo("describe", "q-learning", COLUMNS="200").stdout
    assert "MultiBinary(4)" in zoo("describe", "zoo/AliasedCorridor-v0").stdout
    assert "sampled" in zoo("describe", "Acrobot-v1").stdout


def test_an_installed_package_is_found_by_its_entry_point(zoo, write, tmp_path):
    write("Metadata-Version: 2.1\nName: extra\nVersion: 1", "site/extra-1.dist-info/METADATA")
    write("[rl_agent_zoo]\nextra = extra", "site/extra-1.dist-info/entry_points.txt")
    plugin = """
        import zoo, zoo_reference
        print("chatter")

        @zoo.hookimpl
        def zoo_agents():
            return {"newcomer": zoo_reference.RandomAgent}
    """
    write(plugin, "site/extra.py")
    write(FILE.replace("sarsa", "newcomer"))
    for arguments in (["list"], ["run", "zoo.yaml", "--only", "cliff"]):
        printed = zoo(*arguments, PYTHONPATH=str(tmp_path / "site")).stdout
        assert ("newcomer" in printed, "chatter" in printed) == (True, False)
    assert "newcomer" in zoo("leaderboard", FOLDER).stdout  # which needs no plugin


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_progress_bar_with_the_time_left(write, tmp_path):
    write(FILE.replace("20_000", "1e7"))
    reader, terminal = os.openpty()
    command = [sys.executable, "-m", "zoo", "run", "zoo.yaml"]
    environment = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(
        command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, stderr=terminal
    ) as process:
        os.close(terminal)
        screen = b""
        while b"Results are in" not in screen:
            screen += os.read(reader, 4096)
        assert b"left" not in process.communicate()[0]
    os.close(reader)
    assert b"of 20 runs, about" in screen
