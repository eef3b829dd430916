"""No command overwrites or deletes what it cannot bring back."""

import contextlib
import sqlite3

import pytest

import zoo
from zoo.cli.tune import tune_file
from zoo.experiment.options import Options
from zoo.store.pruning import prune

PLUGIN = """
    import zoo

    class Fixed(zoo.Agent):
        search_space = {{"action": (0, 1)}}

        def __init__(self, task, rng, action: int = 0):
            self.action = action

        def act(self, observation):
            return {}

        def decide(self, observation, rng):
            return self.action
"""
MATCHUP = {"env": "zoo/AliasedCorridor-v0", "steps": 5, "agents": ["fixed"]}
FILE = {"seeds": 1, "plugins": ["fixed.py"], "matchups": {"m": MATCHUP}}
QUIET = {"workers": 1, "quiet": True}


@pytest.fixture
def file(write):
    write(PLUGIN.format("self.action"), "fixed.py")
    return write(FILE)


@pytest.mark.filterwarnings("ignore:.*(runs failed|did not load)")
@pytest.mark.parametrize("typo", ["self.actoin", "self.action)"])
def test_pruning_keeps_the_runs_of_a_plugin_with_a_typo(file, write, tmp_path, typo):
    folder = tmp_path / "results/zoo"
    good = zoo.run(file, **QUIET).runs
    write(PLUGIN.format(typo), "fixed.py")
    zoo.run(file, keep_going=True, **QUIET)
    with pytest.raises(zoo.BadInput, match=r"every run of '[Ff]ixed' in 'm' has failed"):
        prune(folder, False, print)
    write(PLUGIN.format("self.action"), "fixed.py")
    assert zoo.run(file, **QUIET).runs.equals(good)  # with the time at which it finished
    assert prune(folder, False, print) == 1


def test_a_file_with_the_same_stem_does_not_take_over(file, write):
    zoo.run(file, **QUIET)
    other = write(FILE, "zoo.yml")
    with pytest.raises(zoo.BadInput, match=r"holds the results of zoo\.yaml"):
        zoo.run(other, **QUIET)
    file.unlink()  # as if it had been renamed
    assert len(zoo.run(other, **QUIET).runs) == 1


def test_a_tuned_file_is_replaced_neither_by_a_smaller_search_nor_by_another_files(
    file, write, tmp_path
):
    def tune(file, trials):
        return tune_file(file, tmp_path / "trials", Options(**QUIET), trials, 1)

    assert tune(file, 3)
    tuned = (tmp_path / "zoo.tuned.yaml").read_text()
    with pytest.raises(zoo.BadInput, match="--trials 3 --seeds 1, and this smaller search"):
        tune(file, 2)
    with pytest.raises(zoo.BadInput, match=r"was tuned from zoo\.yaml"):
        tune(write(FILE, "zoo.yml"), 3)
    assert tune(file, 3)
    assert (tmp_path / "zoo.tuned.yaml").read_text() == tuned


@pytest.mark.parametrize("name", ["leaderboard.md", "leaderboard.html"])
def test_a_users_own_leaderboard_is_kept(file, write, name):
    own = write("my notes", f"paper/{name}")
    with pytest.raises(zoo.BadInput, match="would be replaced"):
        zoo.run(file, out=own.parent, **QUIET)
    assert [path.read_text() for path in own.parent.iterdir()] == ["my notes"]


@pytest.mark.parametrize("version", [0, 1])
def test_another_programs_database_is_left_alone(file, tmp_path, version):
    path = tmp_path / "runs.sqlite"
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.executescript(f"CREATE TABLE runs (km); PRAGMA user_version = {version}")
    before = path.read_bytes()
    with pytest.raises(zoo.BadInput, match="another program's database"):
        zoo.run(file, out=tmp_path, **QUIET)
    assert path.read_bytes() == before
