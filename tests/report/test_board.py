import io
import json
import subprocess
import sys

import numpy as np
import pytest
import scipy.stats
from rich.console import Console

from zoo.interface.errors import BadInput
from zoo.records.result import Result
from zoo.report import export, run_summaries, terminal
from zoo.report.export import write_board
from zoo.store.database import open_store

BASE = [10.0, 30.0, 20.0, 50.0, 40.0, 60.0]
FAILED, MISSING = None, ...
SCORES = {
    "base": BASE,
    "ahead": [score + 1 + i / 10 for i, score in enumerate(BASE)],
    "behind": [score - 1 for score in BASE],
    "shuffled": [score + 0.5 for score in reversed(BASE)],
    "planner": [99.0] * 6,
}


@pytest.fixture
def table(made):
    return lambda scores, **options: made({"m": scores}, **options)[0]


def verdicts(table):
    return [(row.rank, row.agent, row.verdict) for row in table.rows]


def shown(table, width=80, **options):
    console = Console(file=io.StringIO(), width=width, color_system=None, **options)
    terminal.show(console, table)
    return console.file.getvalue()


def test_verdicts_come_from_paired_differences_though_the_intervals_overlap(table):
    assert verdicts(table(SCORES)) == [
        (None, "planner", None),
        (1, "ahead", "better"),
        (2, "shuffled", "not separated"),
        (3, "base", None),
        (4, "behind", "worse"),
    ]


def test_a_row_has_its_median_its_worst_seed_and_the_size_of_its_difference(table):
    row = table(SCORES, seeds=[7, 8, 9, 10, 11, 12]).rows[2]
    assert (row.median, row.worst, row.worst_seed, row.normalised) == (35.5, 10.5, 12, 0.355)
    expected = scipy.stats.ttest_rel(SCORES["shuffled"], BASE).confidence_interval()
    assert (row.difference_low, row.difference_high) == pytest.approx(expected)
    assert table(SCORES, goal="min").rows[1].worst == 59


def test_agents_share_a_letter_unless_they_are_separated(table):
    found = table(SCORES)
    assert [row.group for row in found.rows] == [None, "a", "abc", "b", "c"]


@pytest.mark.parametrize("setting", [{"goal": "min"}, {"metric": "online"}])
def test_the_goal_and_the_metric_decide_the_order(table, setting):
    assert verdicts(table(SCORES, **setting))[1] == (1, "behind", "better")


def test_equal_means_rank_by_auc_and_full_ties_share_a_rank(table):
    scores = {"slow": [(1, 0)], "quick": [(1, 0.5)], "also": [(1, 0.5)]}
    assert [row[:2] for row in verdicts(table(scores))] == [(1, "quick"), (1, "also"), (3, "slow")]


def test_failures_are_shown_and_never_help(table):
    found = table({"lucky": [99.0] * 5 + [FAILED], "base": BASE, "lost": [FAILED] * 6})
    assert verdicts(found) == [(1, "base", None), (2, "lucky", None), (None, "lost", None)]
    assert "5, 1 failed" in shown(found)
    assert "lost: 6 failed: boom (logs/boom.log)" in shown(found)


def test_an_unfinished_row_is_neither_ranked_nor_compared(table):
    found = table({"early": [99.0] * 4 + [MISSING] * 2, "base": BASE, "idle": [MISSING] * 6})
    assert verdicts(found) == [(1, "base", None), (None, "early", None), (None, "idle", None)]
    assert "4 of 6" in shown(found)
    assert "until every seed has run: early and idle" in shown(found)


@pytest.mark.parametrize("format", ["md", "json", "csv", "latex", "html"])
def test_a_stale_row_is_marked_and_has_no_verdict(made, format):
    found = made({"m": SCORES}, traits={"ahead": {"stale": "its code changed"}})
    assert verdicts(found[0])[1] == (1, "ahead", None)
    assert "ahead (stale)" in repr(found)
    assert "its code changed" in export.BOARD_FORMATS[format](found)


def test_too_few_seeds_and_an_imposed_limit_are_pointed_out(table):
    text = shown(table({"base": [1.0, 1.0], "a": [2.0, 2.0]}, limit_imposed=True))
    assert "takes at least 3" in text
    assert "about 3 for a" in text
    assert "after 2 equal scores, up to 78%" in text  # as 0.22² = 0.05
    assert "25%" in text


def test_a_narrow_terminal_loses_columns_and_no_digits(table):
    found = table(SCORES)
    assert shown(found, width=30).split() == shown(found, width=200).split()
    lines = shown(found, width=70, force_terminal=True).splitlines()[1:8]
    assert max(map(len, lines)) <= 70
    assert "not separated" in lines[4]


def test_curves_are_means_over_runs_however_many_are_read_at_once(table, monkeypatch):
    monkeypatch.setattr(run_summaries, "RUNS_PER_BATCH", 4)
    found = table({"base": [*BASE, FAILED]}).runs["base"]
    assert found.curves.scores["score"].mean.tolist() == [0, 35, 35]
    np.testing.assert_equal(found.curves.gauges["loss"].mean, [np.nan, 0.5, 0.25])
    assert found.curves.axes["episodes"].tolist() == [1, 4, 5]
    seeds = {place: seed for place, (seed, _) in found.maps.items()}
    assert seeds == {"worst": 0, "median": 1, "best": 5}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "scores", [[1e308, -1e308, 1e308], [5e-324, 0.0, 0.0], [FAILED] * 3, [7.0]]
)
def test_extreme_scores_break_no_format(made, scores):
    agents = {"base": [-1e308, 1e308, 0.0][: len(scores)], "odd": scores}
    found = made({"m": agents, "n": agents})
    written = {name: write(found) for name, write in export.BOARD_FORMATS.items()}
    assert all("odd" in text for text in (*written.values(), repr(found)))
    assert json.loads(written["json"], parse_constant=pytest.fail)["overall"]


def test_the_export_has_each_points_gauges(folder):
    with open_store(folder({"m": {"a": [1.0, FAILED]}})) as store:
        good, failed = export.records(store, curves=True)
    assert [point["gauges"]["loss"] for point in good["curve"]] == [None, 0.5, 0.25]
    assert (good["gauges"], failed["gauges"]) == ({"loss": 0.25}, {})
    assert {line.count(",") for line in export.records_csv([good, failed]).splitlines()} == {10}


def test_a_failed_survey_costs_only_the_normalised_scores(folder, read):
    path = folder({"m": SCORES, "n": SCORES}, scale=None)
    with open_store(path) as store:
        store.add([("m", 0, Result(status="failed", error="no display", log="logs/s.log"), None)])
    found = read(path)
    assert (found[0].rows[1].verdict, found[0].rows[1].normalised) == ("better", None)
    assert "measuring its environment failed: no display (logs/s.log)" in found.notes[0]


def test_writing_the_board_imports_nothing_heavy(folder):
    path = folder({"m": SCORES, "n": SCORES})
    script = f"""
import pathlib, sys
from zoo.report.export import write_board
from zoo.store.database import open_store
with open_store(path := pathlib.Path({str(path)!r})) as store:
    write_board(path, store)
print(*sys.modules)
"""
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    assert not {b"matplotlib", b"scipy.stats", b"numba", b"torch"} & set(loaded.split())
    assert {each.suffix for each in path.glob("leaderboard.*")} == {".md", ".json", ".html"}


def test_a_file_that_cannot_be_written_is_named_and_leaves_no_draft(folder):
    path = folder({"m": SCORES})
    (path / "leaderboard.json").mkdir()
    with open_store(path) as store, pytest.raises(BadInput, match=r"cannot write .*json"):
        write_board(path, store)
    assert not list(path.glob(".draft*"))


def test_rounding_noise_separates_nothing_and_a_real_difference_shows(folder, read):
    scores = {"base": [0.96] * 10, "same": [0.9599999999999984] * 10, "more": [0.96005] * 10}
    found = read(folder({"m": scores}))
    assert {row.agent: row.verdict for row in found[0].rows if row.verdict} == {
        "more": "better",
        "same": "not separated",
    }
    assert "+0.00005" in repr(found)
