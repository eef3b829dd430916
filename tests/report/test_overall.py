import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from zoo.report.overall import shared_matchups

FAILED, MISSING = None, ...


def rows_by_agent(board):
    return {row.agent: row for row in board.overall.rankings[0].rows}


def test_scores_are_normalised_from_blind_play_to_the_optimum(made, rng):
    scores = rng.uniform(-300, -13, (2, 3, 6))  # agent, matchup, seed
    matchups = {
        f"m{i}": dict(zip(("base", "a"), scores[:, i].tolist(), strict=True)) for i in range(3)
    }
    found = rows_by_agent(made(matchups, scale=(-200, -13)))["a"]
    normalised = (scores[1] + 200) / 187
    assert found.iqm == pytest.approx(scipy.stats.trim_mean(normalised, 0.25, axis=None))
    assert (found.mean, found.median) == pytest.approx(
        (normalised.mean(), np.median(normalised.mean(1)))
    )
    assert found.improvement == pytest.approx((scores[1][..., None] > scores[0][:, None]).mean())
    assert found.ci_low < found.iqm < found.ci_high


def test_a_reference_counts_as_one_also_where_lower_is_better(made):
    agents = {"a": [30.0] * 2, "b": [10.0] * 2}
    found = rows_by_agent(
        made({"m": agents, "n": agents}, scale=(51, None), goal="min", reference=10)
    )
    assert [(each.rank, each.agent, each.iqm) for each in found.values()] == [
        (1, "b", 1),
        (2, "a", 0.5),
    ]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"scale": (0, None)}, "give it a 'reference:'"),
        ({"scale": (5, 5)}, "acting blindly scores 5"),
        ({"scale": None, "reference": 1}, "not been measured"),
        ({"held_out": True, "metric": "online"}, "the training environment"),
    ],
)
def test_a_matchup_without_a_scale_is_left_out_with_the_reason(made, options, reason):
    found = made(dict.fromkeys("mn", {"a": [1.0], "b": [2.0]}), **options)  # noqa: RUF024
    assert not found.overall.rankings
    assert reason in found.notes[0]


def test_only_agents_with_all_their_runs_in_shared_matchups_are_ranked(made):
    full = {"a": [10.0, 10.0], "b": [20.0, 20.0], "old": [90.0, 90.0], "planner": [100.0, 100.0]}
    matchups = {
        "m": {**full, "late": [90.0, 90.0], "once": [99.0, 99.0]},
        "n": {**full, "late": [90.0, MISSING]},
        "apart": {"a": [100.0, 100.0], "other": [0.0, 0.0]},
    }
    found = made(matchups, traits={"old": {"stale": "its code changed"}})
    assert {name: each.iqm for name, each in rows_by_agent(found).items()} == pytest.approx(
        {"b": 0.2, "a": 0.1}
    )
    assert "apart" in found.notes[0]


def test_a_failure_counts_below_any_score(made):
    agents = {
        "whole": [-900.0, 10, 20, 30],
        "once": [FAILED, 10, 20, 30],
        "often": [FAILED, FAILED, 99, 99],
    }
    found = rows_by_agent(made({"m": agents, "n": agents}))
    assert list(found) == ["whole", "once", "often"]
    assert found["once"].iqm == pytest.approx(found["whole"].iqm)
    assert (found["once"].mean, found["often"].iqm, found["often"].rank) == (None, None, None)


def test_agents_that_miss_a_matchup_get_a_ranking_of_their_own():
    played = {"p": "abc", "q": "abc", "r": "bc", "s": "bc", "t": "ab", "u": "a"}
    found = shared_matchups({agent: frozenset(names) for agent, names in played.items()})
    assert found == [({"b", "c"}, list("pqrs")), ({"a", "b"}, list("pqt"))]


@given(st.dictionaries(st.integers(0, 9), st.frozensets(st.sampled_from("abcde"))))
def test_a_ranking_has_no_gaps_and_exists_whenever_it_could(played):
    found = shared_matchups(played)
    for shared, agents in found:
        assert min(len(shared), len(agents)) > 1
        assert agents == [agent for agent in played if shared <= played[agent]]
    assert bool(found) == any(
        len(played[a] & played[b]) > 1 for a in played for b in played if a != b
    )
