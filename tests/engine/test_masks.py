import json

import numpy as np
import pytest

from zoo.parts.masks import ActionMask
from zoo.records.spec import EnvSpec

PLUGIN = """
    import gymnasium
    import numpy as np
    import zoo
    from zoo_classic import QLearning

    class Doors(gymnasium.Env):
        '''Two steps through doors, of which the last is a trap, and so is one more at random.'''
        observation_space = gymnasium.spaces.Discrete(2)
        action_space = gymnasium.spaces.Discrete(4, start=10)

        def reset(self, seed=None, options=None):
            super().reset(seed=seed)
            self.t = 0
            return self.show(), {}

        def show(self):
            self.traps = (10 + int(self.np_random.integers(3)), 13)
            return min(self.t, 1)

        def action_masks(self):
            return [door not in self.traps and self.t < 2 for door in range(10, 14)]

        def step(self, action):
            reward, self.t = -100.0 if action in self.traps else 1.0, self.t + 1
            return self.show(), reward, self.t == 2, False, {}

    class Strict(Doors):
        '''Like a board game: it raises on an illegal move, and has no mask once it is over.'''
        action_masks = property()

        def reset(self, seed=None, options=None):
            return super().reset(seed)[0], {"action_mask": Doors.action_masks(self)}

        def step(self, action):
            assert action not in self.traps
            *step, _ = super().step(action)
            return *step, {"won": 1} if step[2] else {"action_mask": Doors.action_masks(self)}

    gymnasium.register("Doors-v0", Doors)
    gymnasium.register("Strict-v0", Strict)

    class Cheat(QLearning):
        def act(self, observation):
            return 3

    class Deaf(zoo.Agent):
        def act(self, observation):
            return 3

        def decide(self, observation, rng):
            return 3

    @zoo.hookimpl
    def zoo_agents():
        return {"cheat": Cheat, "deaf": Deaf}
"""
TAXI = {"env": "Taxi-v4", "action_masks": True}


def test_a_draw_is_uniform_over_the_allowed_actions(rng):
    mask = ActionMask(6)
    mask.set(np.array([0, 1, 0, 0, 1, 1], bool))
    shares = np.bincount([mask.draw(rng) for _ in range(3000)]) / 3000
    assert shares == pytest.approx([0, 1 / 3, 0, 0, 1 / 3, 1 / 3], abs=0.03)


@pytest.mark.parametrize(
    "agent",
    [
        *("random", "monte-carlo", "sarsa", "expected-sarsa", "q-learning", "double-q-learning"),
        *("reinforce", "actor-critic", "dqn"),
    ],
)
def test_masks_are_honoured_in_training_and_as_deployed(train, agent):
    matchup = {"steps": 300, "evaluations": 2, "action_masks": True}
    (result,) = train(agent, "Doors-v0", plugin=PLUGIN, **matchup)
    assert result.online == result.auc == 2


def test_an_environment_that_raises_on_an_illegal_move(train):
    matchup = {
        "wrappers": ["gymnasium.Wrapper"] * 9,
        "score": {"info": "won"},
        "action_masks": True,
    }
    assert train("q-learning", "Strict-v0", plugin=PLUGIN, steps=50, **matchup)[0].final == 1


def test_random_is_scored_exactly_under_taxis_masks_on_both_engines(train):
    auto, python = (train("random", engine=e, steps=20_000, **TAXI)[0] for e in ("auto", "python"))
    assert (auto.engine, auto.exact, auto.optimum) == ("compiled", True, 7.93)
    assert (auto.online, auto.final) == (python.online, python.final)
    assert -200 < auto.final == pytest.approx(auto.online, abs=10)  # unmasked, it gets -771


def test_a_planner_keeps_to_the_masks(stand_in_cache):
    model = stand_in_cache.of(EnvSpec("Taxi-v4", {}, 200, masked=True)).model
    values = np.arange(500.0)[::-1] * 1000  # which make staying put attractive
    assert all(model.masks[s, model.best_action(s, values, 1.0)[0]] for s in range(500))


@pytest.mark.parametrize("env", ["Doors-v0", "Taxi-v4"])
def test_an_agent_that_breaks_its_word_fails(train, env):
    with pytest.raises(ValueError, match="the mask forbids"):
        train("cheat", env, plugin=PLUGIN, steps=300, action_masks=True)


def test_an_agent_that_cannot_honour_them_is_shown_but_not_ranked(zoo, write):
    write(PLUGIN, "doors.py")
    matchup = {"env": "Doors-v0", "steps": 9, "action_masks": True, "agents": ["random"]}
    write({"plugins": ["doors.py"], "baseline": "deaf", "seeds": 4, "matchups": {"m": matchup}})
    assert "Not ranked or compared" in zoo("run", "zoo.yaml").stdout
    board = json.loads(zoo("leaderboard", "results/zoo", "--format", "json").stdout)
    rows = [
        (r["agent"], r["rank"], r["mean"], r["verdict"]) for r in board["matchups"]["m"]["rows"]
    ]
    assert rows == [("random", 1, 2, None), ("deaf", None, -200, None)]


@pytest.mark.parametrize(
    ("env", "message"), [("CartPole-v1", "neither"), ("Pendulum-v1", "Discrete")]
)
def test_an_environment_without_masks_is_refused(problems, env, message):
    matchup = {"env": env, "steps": 9, "action_masks": True, "agents": ["random"]}
    (found,) = problems({"matchups": {"m": matchup}})
    assert message in found


PANEL = """
    import gymnasium
    import numpy as np
    from gymnasium import spaces

    class Panel(gymnasium.Env):
        '''Each part of the action may take only odd values.'''
        observation_space = spaces.Discrete(1)

        def __init__(self, sizes):
            self.sizes = sizes
            self.action_space = spaces.MultiDiscrete(sizes)
            if set(sizes) == {2}:
                self.action_space = spaces.MultiBinary(len(sizes))

        def reset(self, seed=None, options=None):
            return 0, {}

        def action_masks(self):
            return [value % 2 for size in self.sizes for value in range(size)]

        def step(self, action):
            return 0, float(np.all(action % 2)), True, False, {}

    gymnasium.register("Panel-v0", Panel)
"""


@pytest.mark.parametrize(
    ("agent", "sizes"), [("q-learning", [3, 4]), ("random", [2, 2, 2]), ("random", [10] * 9)]
)
def test_each_part_of_an_action_has_its_mask(train, agent, sizes):
    matchup = {"steps": 30, "env_kwargs": {"sizes": sizes}, "action_masks": True}
    (result,) = train(agent, "Panel-v0", plugin=PANEL, **matchup)
    assert result.online == result.auc == 1
