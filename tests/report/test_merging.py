import json
import shutil

import pytest

from zoo.report import export
from zoo.report.board import open_results

FAILED, MISSING = None, ...
WHOLE = {"base": [1.0, 2.0, 3.0, 4.0], "a": [3.0, 4.0, 5.0, 6.1]}


def rows(table):
    return {row.agent: row for row in table.rows}


def test_shards_and_copies_make_the_board_of_one_whole_folder(folder, read, tmp_path):
    whole = folder(dict.fromkeys("mn", WHOLE))
    shards = []
    for shard in (0, 1):
        part = {
            k: [x if i % 2 == shard else MISSING for i, x in enumerate(v)] for k, v in WHOLE.items()
        }
        shards.append(folder(dict.fromkeys("mn", part), scale=(0.0, 100.0) if shard else None))
    copy = shutil.copytree(shards[0], tmp_path / "copy")
    assert export.board_json(read(*shards, copy, shards[1])) == export.board_json(read(whole))
    with open_results([*shards, copy]) as source:
        assert len(list(export.records(source, False))) == 16


def test_other_agents_and_other_seeds_join_a_matchup(folder, read):
    first = folder({"m": WHOLE})
    second = folder({"m": {"base": [4.0, 9.0], "b": [0.0, 5.0]}}, seeds=[3, 4])
    third = folder({"m": {"c": [7.0]}}, seeds=[50], baseline=None)
    (table,) = read(first, second, third)
    found = rows(table)
    assert {name: row.runs for name, row in found.items()} == {"base": 5, "a": 4, "b": 2, "c": 1}
    assert all(row.rank for row in table.rows)
    assert (found["a"].verdict, found["b"].difference, found["c"].verdict) == ("better", -4, None)
    assert "shares no seed" in found["c"].errors[0]


def test_a_success_outweighs_a_failure_whose_log_is_otherwise_found(folder, read):
    first, second = folder({"m": {"a": [FAILED, FAILED]}}), folder({"m": {"a": [1.0, MISSING]}})
    (row,) = read(first, second)[0].rows
    assert (row.runs, row.errors) == (1, [f"1 failed: boom ({first / 'logs/boom.log'})"])


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"identity": {"env_kwargs": {"slip": 0.2}}}, 'env_kwargs is {"slip": 0.2}, not {}'),
        ({"budget": 7}, "budget is 7, not 9"),
        ({"metric": "auc"}, 'metric is "auc", not "final"'),
    ],
)
def test_matchups_that_differ_stay_apart_and_the_difference_is_named(folder, read, change, words):
    same = {"identity": {"env_kwargs": {}}}
    first, second = folder({"m": WHOLE}, **same), folder({"m": WHOLE}, **same | change)
    found = read(first, second)
    assert [table.matchup.name for table in found] == ["m", f"m ({second})"]
    assert words in found.merge_notes[0]
    assert words in repr(found)


def test_a_label_with_other_parameters_is_another_agent(folder, read):
    changed = {"a": {"key": "other", "params": {"alpha": 0.5}}}
    first, second = folder({"m": WHOLE}), folder({"m": WHOLE}, traits=changed)
    found = read(first, second)
    assert set(rows(found[0])) == {"base", "a", f"a ({second})"}
    assert 'alpha is 0.5, not "a"' in found.merge_notes[0]


def test_renaming_a_matchup_or_a_label_counts_no_run_twice(folder, read):
    same = {"identity": {"steps": 9}}
    renamed = folder({"n": {"b": WHOLE["a"]}}, traits={"b": {"key": "m/a"}}, **same)
    found = read(folder({"m": WHOLE}, **same), renamed)
    assert [set(rows(table)) for table in found] == [{"base", "a"}]
    assert len(found.merge_notes) == 2


def test_the_command_merges_and_warns_beside_its_output(folder, zoo):
    done = zoo(
        "leaderboard", folder({"m": WHOLE}), folder({"m": WHOLE}, budget=7), "--format", "json"
    )
    assert len(json.loads(done.stdout)["matchups"]) == 2
    assert "budget is 7, not 9" in done.stderr


def test_a_clashing_label_is_renamed_in_every_matchup(folder, read):
    other = {"a": {"key": "other", "params": {"alpha": 0.5}}}
    second = folder(dict.fromkeys("mn", WHOLE), traits=other)
    (ranking,) = read(folder({"m": WHOLE}), second).overall.rankings
    assert {row.agent for row in ranking.rows} == {"base", f"a ({second})"}
