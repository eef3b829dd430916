from collections import Counter

import numpy as np
import pytest
from gymnasium.envs.toy_text import BlackjackEnv
from scipy.stats import chisquare

from zoo.compiler import is_lowered, lower
from zoo.environments.space_conversion import indexer
from zoo_twins import zoo_model, zoo_twin

STICK, HIT = 0, 1
RULES = [{"sab": sab, "natural": natural} for sab in (False, True) for natural in (False, True)]


@pytest.mark.parametrize("rules", RULES, ids=str)
def test_the_twin_matches_gymnasium_card_for_card(rng, rules):
    env = BlackjackEnv(**rules)
    twin, index = lower(zoo_twin(env)), indexer(env.observation_space)
    assert is_lowered(twin)
    env.np_random, twin.rng = np.random.default_rng(3), np.random.default_rng(3)
    rewards, terminated = set(), True
    for action in rng.integers(2, size=5000).tolist():
        if terminated:
            assert twin.reset() == index(env.reset()[0])
        observation, reward, terminated, *_ = env.step(action)
        assert twin.step(action) == (index(observation), reward, terminated)
        rewards.add(reward)
    assert rewards == {-1, 0, 1} | ({1.5} if rules["natural"] and not rules["sab"] else set())


def test_value_iteration_reaches_the_optimum(train):
    (result,) = train("value-iteration", "Blackjack-v1", steps=1)
    assert result.optimum == pytest.approx(-0.043113, abs=5e-7)
    assert result.final == pytest.approx(result.optimum)


@pytest.mark.parametrize(
    ("sab", "natural", "prize", "ties"),
    [(True, False, 1, False), (True, True, 1, False), (False, True, 1.5, True)],
)
def test_what_a_natural_is_worth_against_a_six(sab, natural, prize, ties):
    """A six never makes a natural, so only the dealer's drawn 21 can tie with the player's."""
    model = zoo_model(BlackjackEnv(sab=sab, natural=natural))
    alike = [state for state, seen in enumerate(model.observations) if seen == (21, 6, 1)]
    drawn, dealt = sorted(alike, key=lambda state: model.start[state])
    values = (model.probability * model.reward)[:, STICK].sum(axis=1)
    assert model.start[dealt] == pytest.approx(2 * 4 / 13**3)
    assert values[dealt] == pytest.approx(prize * (values[drawn] if ties else 1))


@pytest.mark.parametrize("rules", RULES, ids=str)
def test_the_model_predicts_how_real_hands_end(rules):
    env = BlackjackEnv(**rules)
    model, hands = zoo_model(env), 8000
    assert all(seen in env.observation_space for seen in model.observations)

    def policy(seen):
        return HIT if seen[0] < (18 if seen[2] else 15) else STICK

    def ending(seen, reward):
        return seen[0], seen[2], seen[1] in (1, 10), reward

    expected, mass = Counter(), model.start * hands
    while mass.any():
        now, mass = mass, np.zeros(model.n_states)
        for state in np.flatnonzero(now):
            at = (state, policy(model.observations[state]))
            for p, after, reward, ends in zip(*(t[at] for t in model.tables()[:4]), strict=True):
                if ends:
                    expected[ending(model.observations[after], reward)] += now[state] * p
                else:
                    mass[after] += now[state] * p

    counts = Counter()
    env.reset(seed=0)
    for _ in range(hands):
        seen, terminated = env.reset()[0], False
        while not terminated:
            seen, reward, terminated, *_ = env.step(policy(seen))
        counts[ending(seen, reward)] += 1
    assert set(counts) <= set(expected)
    assert chisquare([counts[key] for key in expected], list(expected.values())).pvalue > 0.001
