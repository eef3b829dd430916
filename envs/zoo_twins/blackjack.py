import numpy as np
from gymnasium.envs.toy_text import BlackjackEnv

from zoo import compiled

# A hand is its best total, and whether that counts an ace as 11 (a "soft" total).
Hand = tuple[int, bool]

EMPTY = (0, False)
RANKS, SUITS, FACES = 13, 4, 3
BEST, DEALER_STANDS = 21, 17
STICK, HIT = 0, 1


@compiled
def with_card(hand: Hand, card: int) -> Hand:
    total, soft = hand[0] + card, hand[1]
    if card == 1 and total + 10 <= BEST:
        return total + 10, True
    if soft and total > BEST:
        return total - 10, False
    return total, soft


@compiled
class Payout:
    """What sticking pays. A natural is 21 from the first two cards."""

    def __init__(self, env: BlackjackEnv) -> None:
        self.natural_beats_21 = bool(env.sab)
        self.natural_prize = 1.5 if env.natural and not env.sab else 1.0

    def reward(self, total: int, natural: bool, dealer_total: int, dealer_natural: bool) -> float:
        if total == dealer_total:
            return 1.0 if self.natural_beats_21 and natural and not dealer_natural else 0.0
        if total < dealer_total <= BEST:
            return -1.0
        return self.natural_prize if natural else 1.0


@compiled
class Blackjack:
    """Sutton and Barto's example 5.1, dealt from an endless deck.

    The observation is the index of (the player's total, the dealer's card, a usable ace).
    """

    bit_exact = True

    def __init__(self, env: BlackjackEnv) -> None:
        self.rng = np.random.default_rng(0)
        self.payout = Payout(env)
        self.total, self.soft, self.natural = 0, False, False
        self.shown, self.hidden = 0, 0

    def deal(self) -> int:
        return min(int(self.rng.integers(0, RANKS)) + 1, 10)

    def observe(self) -> int:
        return (self.total * 11 + self.shown) * 2 + self.soft

    def reset(self) -> int:
        self.shown, self.hidden = self.deal(), self.deal()
        self.total, self.soft = with_card(with_card(EMPTY, self.deal()), self.deal())
        self.natural = self.total == BEST
        # Gymnasium also draws the suit and the face that it would render.
        self.rng.integers(0, SUITS)
        if self.shown == 10:
            self.rng.integers(0, FACES)
        return self.observe()

    def step(self, action: int) -> tuple[int, float, bool]:
        if action == HIT:
            self.total, self.soft = with_card((self.total, self.soft), self.deal())
            self.natural = False
            bust = self.total > BEST
            return self.observe(), -1.0 if bust else 0.0, bust
        dealer = with_card(with_card(EMPTY, self.shown), self.hidden)
        dealer_natural = dealer[0] == BEST
        while dealer[0] < DEALER_STANDS:
            dealer = with_card(dealer, self.deal())
        reward = self.payout.reward(self.total, self.natural, dealer[0], dealer_natural)
        return self.observe(), reward, True
