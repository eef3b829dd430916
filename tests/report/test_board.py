import csv
import io
import json

import pytest
from markdown_it import MarkdownIt
from rich.console import Console

from zoo.config.manifest import Contest, Contestant
from zoo.config.result import Result
from zoo.report import formats, terminal
from zoo.report.board import standings
from zoo.store import open_store

BASE = [10.0, 30.0, 20.0, 50.0, 40.0, 60.0]
FAILED = None


@pytest.fixture
def table(tmp_path):
    """Standings from each agent's scores by seed. A score can be a pair of final and auc."""

    def build(scores, **settings):
        agents = [Contestant(label, "x", {}, {}, label == "planner", label) for label in scores]
        seeds = list(range(max(map(len, scores.values()))))
        contest = {"name": "m", "env": "E-v0", "budget": 9, "unit": "steps", "max_episode_steps": 9}
        contest |= {"limit_imposed": False, "metric": "final", "score": "return", "goal": "max"}
        contest |= {"baseline": "base", "seeds": seeds, "contestants": agents, **settings}
        with open_store(tmp_path, create=True) as store:
            for label, values in scores.items():
                store.add((label, seed, result(v), None) for seed, v in enumerate(values))
            return standings(store, Contest(**contest))

    return build


def result(score):
    if score is FAILED:
        return Result(status="failed", error="boom")
    final, auc = score if isinstance(score, tuple) else (score, score)
    return Result(steps=9, final=final, auc=auc, online=-final, final_cut=0.25)


def verdicts(table):
    return [(row.rank, row.agent, row.verdict) for row in table.rows]


def shown(table, width=80):
    console = Console(file=io.StringIO(), width=width)
    terminal.show(console, table)
    return console.file.getvalue()


SCORES = {
    "base": BASE,
    "ahead": [score + 1 + i / 10 for i, score in enumerate(BASE)],
    "behind": [score - 1 for score in BASE],
    "shuffled": [score + 0.5 for score in reversed(BASE)],
    "planner": [99.0] * 6,
}


def test_verdicts_come_from_paired_differences_though_the_intervals_overlap(table):
    assert verdicts(table(SCORES)) == [
        (None, "planner", None),
        (1, "ahead", "better"),
        (2, "shuffled", "not separated"),
        (3, "base", None),
        (4, "behind", "worse"),
    ]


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
    assert "lost: 6 failed: boom" in shown(found)


def test_too_few_seeds_and_an_imposed_limit_are_pointed_out(table):
    text = shown(table({"base": [1.0, 1.0], "a": [2.0, 2.0]}, limit_imposed=True))
    assert "takes at least 3" in text
    assert "25%" in text


def test_a_narrow_terminal_loses_no_digits(table):
    found = table(SCORES)
    assert shown(found, width=30).split() == shown(found, width=200).split()


@pytest.mark.parametrize(
    "label", ["[bold]x[/bold]", "a|b", "<b>x</b>", "*x* _y_ `z`", "=1+1", "a\\", ":smile: &amp;"]
)
def test_a_label_stays_text_in_every_format(table, label):
    found = table({label: BASE}, name=label, baseline=label)
    assert shown(found).count(label) == 3
    tokens = MarkdownIt("js-default", {"html": True}).parse(formats.board_markdown([found]))
    texts = [child.content for token in tokens for child in token.children or ()]
    assert texts.count(label) == 2
    assert f"vs {label}" in texts
    assert json.loads(formats.board_json([found]))["matchups"][label]["rows"][0]["agent"] == label
    (row,) = csv.DictReader(io.StringIO(formats.board_csv([found])))
    assert row["agent"] == (f"'{label}" if label.startswith("=") else label)
