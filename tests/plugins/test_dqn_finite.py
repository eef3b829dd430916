"""The additions that dqn turns on for finite observations."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

from zoo import Transition, Unsuitable
from zoo.parts.masks import ActionMask
from zoo.parts.replay.buffer import Batch
from zoo.registry.defaults import resolve
from zoo_dqn import DQN
from zoo_dqn.explorer import GREEDY, Explorer
from zoo_dqn.targets import Targets

ADDITIONS = ("recut_returns", "bound_targets", "untried_first", "exploration_repeats")
REWARDS = st.sampled_from([-100.0, -1.0, 0.0, 0.25, 20.0])


@pytest.mark.parametrize("longest", [1, 4])
def test_a_random_action_lasts_k_steps_or_more_with_probability_one_in_k(task, rng, longest):
    explorer, mask, lasted = Explorer(task(), longest, False, rng), ActionMask(5), Counter()
    for _ in range(4000):
        first, steps = explorer.next_action(0, mask, epsilon=1), 1
        while (action := explorer.next_action(0, mask, epsilon=0)) != GREEDY:
            assert action == first
            steps += 1
        lasted.update(range(1, steps + 1))
    shares = {steps: count / 4000 for steps, count in lasted.items()}
    assert shares == pytest.approx({k: 1 / k for k in range(1, longest + 1)}, abs=0.025)


def test_a_repeat_ends_for_good_when_the_mask_forbids_it(task, rng):
    explorer, anything, mask = Explorer(task(), 100, False, rng), ActionMask(3), ActionMask(3)
    for _ in range(50):
        mask.set(np.arange(3) != explorer.next_action(0, anything, epsilon=1))
        assert (
            explorer.next_action(0, mask, epsilon=0)
            == explorer.next_action(0, anything, epsilon=0)
            == GREEDY
        )


@pytest.mark.parametrize("ending", [(False, False), (True, False), (False, True)])
def test_a_repeat_ends_with_its_episode(task, rng, ending):
    settings = {"learning_starts": 0, "train_freq": 1000, "exploration_final_eps": 0.0}
    agent = DQN(task(actions=4), rng, exploration_repeats=2, **settings)
    best, went_on = agent.probabilities(0).argmax(), 0
    for _ in range(50):
        agent.progress = 0.0
        agent.learn(Transition(0, agent.act(0), 0.0, 0, *ending, 1.0))
        went_on += agent.act(0) != best
    assert (went_on == 0) == any(ending)


def test_random_actions_try_every_legal_action_before_repeating_any(task, rng):
    settings = {"learning_starts": 0, "train_freq": 1000, "untried_first": True}
    agent, taken = DQN(task(20, 5), rng, **settings), [[] for _ in range(20)]
    agent.allow(np.arange(5) != 2)
    for state in [*range(20)] * 8:
        taken[state].append(agent.act(state))
        agent.learn(Transition(state, taken[state][-1], 0.0, 0, False, False, 0.0))
    assert all(sorted(actions[:4]) == [0, 1, 3, 4] for actions in taken)
    for turn in (0, 4):  # at random both times
        assert {actions[turn] for actions in taken} == {0, 1, 3, 4}


def test_untried_actions_are_refused_where_states_cannot_be_counted(task):
    with pytest.raises(Unsuitable, match="'untried_first' needs a Discrete observation"):
        resolve(DQN, task(spaces.Box(-1, 1, (3,))), {"untried_first": True})


def bounds(problem, gamma, steps, bounded=True):
    """The targets for next values far below and far above any return."""
    targets = Targets(problem, len(steps), 2, gamma, bounded, np.random.default_rng(0))
    for slot, (reward, terminated) in enumerate(steps):
        targets.record_step(slot, reward, terminated, ActionMask(2))
    batch = Batch(2, np.zeros)
    batch.discounts[:] = 1
    next_values = np.float32([[-1e6, -1e6], [1e6, 1e6]])
    targets.compute(batch, next_values, next_values)
    return tuple(targets.values)


@given(
    steps=st.lists(st.tuples(REWARDS, st.booleans()), min_size=1, max_size=5),
    gamma=st.sampled_from([0.0, 0.5, 0.9]),
)
def test_the_bounds_are_the_worst_and_best_returns_that_seen_steps_can_make(task, steps, gamma):
    def value_iteration(pick):
        """In one state, whose actions are the steps, and one that ends it for nothing."""
        value = 0.0
        for _ in range(300):
            value = pick(0.0, *(reward + gamma * value * (not end) for reward, end in steps))
        return value

    expected = value_iteration(min), value_iteration(max)
    assert bounds(task(), gamma, steps) == pytest.approx(expected)


def test_without_discounting_only_last_rewards_make_a_bound(task):
    steps = [(0.0, False), (-1.0, False), (5.0, True)]
    assert bounds(task(), 1.0, steps) == (-1e6, 5)
    assert bounds(task(), 1.0, steps, bounded=False) == (-1e6, 1e6)


def test_the_agent_bounds_its_targets_by_its_own_steps(task, rng):
    agent = DQN(task(), rng, bound_targets=True, gamma=0.75, learning_starts=10)
    agent.learn(Transition(0, 0, -2.0, 1, False, True, 0.0))  # a truncated reward could go on
    agent.learn(Transition(0, 0, 3.0, 1, True, False, 0.0))
    assert (agent.targets.lowest, agent.targets.highest) == (-8, 3)


@pytest.mark.parametrize("masked", [False, True])
def test_a_replayed_step_is_judged_again_by_the_present_values(task, rng, masked):
    """The buffer has wrapped, and the values are no longer those that the agent acted on."""
    problem = replace(task(6, 3), masked=masked)
    settings = {"gamma": 1.0, "buffer_size": 40, "batch_size": 40, "learning_starts": 100}
    agent, history = DQN(problem, rng, recut_returns=True, **settings), []
    states, masks = rng.integers(6, size=56), (rng.random((56, 3)) < 0.6) | (not masked)
    masks[range(56), rng.integers(3, size=56)] = True
    agent.allow(masks[0])
    for t in range(55):
        history.append((states[t], agent.act(states[t]), masks[t]))
        agent.allow(masks[t + 1])
        agent.learn(Transition(*history[-1][:2], 1.0, states[t + 1], False, False, 0.0))
    agent.restore(DQN(problem, rng).arrays())

    def lengths():
        agent.batch.slots[:] = np.arange(15, 55) % 40
        agent.replay.fill(agent.batch)
        return agent.batch.returns.tolist()

    before = lengths()
    agent.backpropagate(agent.batch)
    greedy = []
    for state, action, mask in history:
        agent.allow(mask)
        greedy.append(agent.probabilities(state)[action] > 0)
    greedy += [False, False]
    expected = [1 + greedy[t + 1] + (greedy[t + 1] and greedy[t + 2]) for t in range(15, 55)]
    assert lengths() == expected != before


def test_the_finite_additions_are_on_by_default_only_for_the_mlp_on_finite_observations(task):
    def chosen(problem, **given):
        params = resolve(DQN, problem, given)
        return tuple(params[name] for name in ADDITIONS)

    rates = [resolve(DQN, task(each), {})["learning_rate"] for each in (3, spaces.Box(-1, 1, (3,)))]
    assert rates == [0.002, 0.004]
    off = (False, False, False, 1)
    assert chosen(task()) == (True, True, True, 4)
    assert chosen(task(), bound_targets=False, exploration_repeats=2) == (True, False, True, 2)
    assert chosen(task(), preset="sb3") == chosen(task(), network="recurrent") == off
    assert chosen(task(spaces.Box(0, 1, (3,)))) == (True, True, False, 4)  # as one-hot parts come
    assert chosen(task(spaces.Box(-1, 1, (3,)))) == off


def test_it_finds_the_way_through_four_rooms_with_its_defaults(train):
    rooms = {"env_kwargs": {"layout": "four-rooms", "slip": 0.1}, "max_episode_steps": 100}
    results = train("dqn", "zoo/GridWorld-v0", steps=10_000, seeds=8, evaluations=1, **rooms)
    assert min(result.final for result in results) > 0.5
