"""A stochastic policy is deployed by its mode or as a distribution, whichever does better."""

import sys
import types

import pytest

import zoo
from zoo.seeding.global_generators import isolated_globals, seed_globals

PLUGIN = """
    import gymnasium
    import numpy as np
    import zoo

    class Pick(gymnasium.Env):
        '''One step, which pays if the action is `best`.'''
        observation_space, action_space = gymnasium.spaces.Discrete(1), gymnasium.spaces.Discrete(2)

        def __init__(self, best=0):
            self.best = best

        def reset(self, seed=None, options=None):
            super().reset(seed=seed)
            return 0, {}

        def step(self, action):
            return 0, float(action == self.best), True, False, {"paid": action == self.best}

    gymnasium.register("Pick-v0", Pick)

    class Coin(zoo.Agent):
        has_mode = True

        def __init__(self, task, rng, deterministic: bool | None = None):
            pass

        def act(self, observation):
            assert not self.use_mode
            return 0

        def probabilities(self, observation):
            return np.array([1.0, 0.0] if self.use_mode else [0.7, 0.3])
"""


@pytest.mark.parametrize(
    ("fixed", "matchup", "mode", "score"),
    [
        (None, {}, True, 1),
        (None, {"env_kwargs": {"best": 1}}, False, 0.3),
        (None, {"score": {"info": "paid", "goal": "min"}}, False, 0.7),
        (None, {"eval_env_kwargs": {"best": 1}}, True, 0),  # what is held out does not choose
        (False, {}, False, 0.7),
        (True, {"env_kwargs": {"best": 1}}, True, 0),
    ],
)
def test_the_better_way_is_taken_unless_it_is_fixed(train, fixed, matchup, mode, score):
    agent = {"coin": {"deterministic": fixed}}
    (result,) = train(agent, "Pick-v0", plugin=PLUGIN, steps=4, final_episodes=1000, **matchup)
    assert result.deterministic is mode
    assert result.final == pytest.approx(score, abs=0.05)


def variants(train, agent, env, **matchup):
    entries = ({agent: {"deterministic": each}} for each in (None, False, True))
    return [train(entry, env, **matchup)[0] for entry in entries]


def test_the_corridor_keeps_its_coin_and_the_lake_does_not(train):
    chosen, drawn, likeliest = variants(train, "reinforce", "zoo/AliasedCorridor-v0", steps=5000)
    assert (chosen.deterministic, chosen.final) == (False, drawn.final)
    assert likeliest.final <= 0.394 < 0.85 < drawn.final
    options = {"env_kwargs": {"is_slippery": False}, "steps": 5000}
    chosen, drawn, likeliest = variants(train, "reinforce", "FrozenLake-v1", **options)
    assert (chosen.deterministic, chosen.final, likeliest.final) == (True, 1, 1)
    assert chosen.auc >= max(drawn.auc, likeliest.auc)


def test_choosing_changes_neither_training_nor_the_reported_episodes(train):
    chosen, *fixed = variants(train, "actor-critic", "Pendulum-v1", steps=400, final_episodes=6)
    assert (
        chosen.final == fixed[chosen.deterministic].final != fixed[not chosen.deterministic].final
    )
    assert chosen.online == fixed[0].online == fixed[1].online


def test_the_board_and_the_stored_policy_follow_the_choice(write):
    write(PLUGIN, "plugin.py")
    agents = ["coin", {"drawn": {"use": "coin", "deterministic": False}}]
    matchup = {"env": "Pick-v0", "steps": 2, "agents": agents}
    file = write({"seeds": 1, "plugins": ["plugin.py"], "matchups": {"m": matchup}})
    results = zoo.run(file, workers=1, quiet=True)
    said = " ".join(repr(results.board).split())
    assert "deployed by their mode: Coin; as distributions: drawn." in said
    coin, drawn = (results.policy("m", label) for label in ("coin", "drawn"))
    assert ({coin(0) for _ in range(30)}, {drawn(0) for _ in range(30)}) == ({0}, {0, 1})


@pytest.mark.parametrize("started", [True, False])
def test_a_gpus_generator_is_seeded_and_put_back(monkeypatch, started):
    """On a stand-in for PyTorch, whose generators only hold their seeds."""
    seeds = {}
    cuda = types.SimpleNamespace(
        is_available=lambda: True,
        is_initialized=lambda: started,
        manual_seed_all=lambda seed: seeds.update(cuda=seed),
        get_rng_state_all=lambda: seeds["cuda"],
        set_rng_state_all=lambda state: seeds.update(cuda=state),
    )
    torch = types.SimpleNamespace(
        cuda=cuda,
        default_generator=types.SimpleNamespace(manual_seed=lambda seed: seeds.update(cpu=seed)),
        initial_seed=lambda: seeds["cpu"],
        get_rng_state=lambda: seeds["cpu"],
        set_rng_state=lambda state: seeds.update(cpu=state),
    )
    monkeypatch.setitem(sys.modules, "torch", torch)
    seed_globals(3)
    with isolated_globals(4):
        assert seeds == {"cpu": 4, "cuda": 4}
    assert seeds == {"cpu": 3, "cuda": 3}
