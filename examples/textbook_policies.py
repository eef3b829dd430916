"""The policy that textbook.yaml evaluates on Blackjack."""

STICK, HIT = 0, 1


def stick_on_twenty(observation):
    total, _dealer, _usable_ace = observation
    return STICK if total >= 20 else HIT
