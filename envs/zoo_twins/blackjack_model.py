"""Blackjack as a finite model.

The deck is endless, so the dealer's hidden card might as well be drawn when the player sticks.
A natural looks like any other soft 21 but can pay more, so it has states of its own.
"""

import functools
import itertools
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from gymnasium.envs.toy_text import BlackjackEnv

from zoo import Model
from zoo_twins.blackjack import (
    BEST,
    DEALER_STANDS,
    EMPTY,
    HIT,
    RANKS,
    STICK,
    Hand,
    Payout,
    with_card,
)

CARDS = {card: (4 if card == 10 else 1) / RANKS for card in range(1, 11)}  # each one's chance


class State(NamedTuple):
    total: int
    soft: bool
    natural: bool
    shown: int  # the dealer's card


def blackjack_model(env: BlackjackEnv) -> Model:
    hands = [(total, False, False) for total in range(4, BEST + 11)]
    hands += [(total, True, False) for total in range(12, BEST + 1)] + [(BEST, True, True)]
    states = [State(*hand, shown) for hand in hands for shown in CARDS]
    number = {state: i for i, state in enumerate(states)}

    payout, table = Payout(env), {}
    for here, state in enumerate(states):
        if state.total > BEST:  # only ever the last observation of an episode
            table[here] = {action: [(1.0, here, 0.0, True)] for action in (STICK, HIT)}
            continue
        stick = [(p, here, reward, True) for reward, p in showdown(state, payout).items()]
        hit = []
        for card, p in CARDS.items():
            after = State(*with_card((state.total, state.soft), card), False, state.shown)
            bust = after.total > BEST
            hit.append((p, number[after], -1.0 if bust else 0.0, bust))
        table[here] = {STICK: stick, HIT: hit}

    start = np.zeros(len(states))
    for first, second, shown in itertools.product(CARDS, repeat=3):
        total, soft = with_card(with_card(EMPTY, first), second)
        chance = CARDS[first] * CARDS[second] * CARDS[shown]
        start[number[State(total, soft, total == BEST, shown)]] += chance

    observations = [(state.total, state.shown, int(state.soft)) for state in states]
    probability, next_state, reward, terminated, _ = Model.from_table(table, start).tables()
    return Model(probability, next_state, reward, terminated, start, observations)


def showdown(state: State, payout: Payout) -> dict[float, float]:
    """The chance of each reward for sticking."""
    chances: dict[float, float] = defaultdict(float)
    for dealer, chance in dealer_results(state.shown).items():
        chances[payout.reward(state.total, state.natural, *dealer)] += chance
    return chances


@functools.cache
def dealer_results(shown: int) -> dict[tuple[int, bool], float]:
    """The chance of each final total of the dealer's, and whether it is a natural."""
    chances: dict[tuple[int, bool], float] = defaultdict(float)
    for hidden, p in CARDS.items():
        hand = with_card(with_card(EMPTY, shown), hidden)
        for total, chance in final_totals(hand).items():
            chances[total, hand[0] == BEST] += p * chance
    return chances


@functools.cache
def final_totals(hand: Hand) -> dict[int, float]:
    """The chance of each total at which a dealer with this hand stops."""
    if hand[0] >= DEALER_STANDS:
        return {hand[0]: 1.0}
    chances: dict[int, float] = defaultdict(float)
    for card, p in CARDS.items():
        for total, chance in final_totals(with_card(hand, card)).items():
            chances[total] += p * chance
    return chances
