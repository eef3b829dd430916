"""Learning the values of a target policy π from the actions of a behaviour policy b.

Sections are those of Sutton and Barto (2018). Where action values are given, π is greedy in them.
"""

import numpy as np
from numpy.typing import NDArray

from zoo.interface.decorators import compiled
from zoo.parts.behaviour_policies import BehaviourPolicy
from zoo.parts.exploration import greedy_probability


@compiled
class TreeBackup:
    """Weights the return that follows an action by π(a | s) (section 7.5).

    With eligibility traces it cuts them after an exploratory action, as Watkins's Q(λ) does.
    """

    def weight(self, values: NDArray[np.float64], action: int, behaviour: BehaviourPolicy) -> float:
        return greedy_probability(values, action)


@compiled
class ImportanceRatio:
    """Weights the return that follows an action by ρ = π(a | s) / b(a | s) (section 7.4)."""

    def weight(self, values: NDArray[np.float64], action: int, behaviour: BehaviourPolicy) -> float:
        return greedy_probability(values, action) / behaviour.probability(values, action)


def correction_for(name: str) -> TreeBackup | ImportanceRatio | None:
    if name == "none":
        return None
    return TreeBackup() if name == "tree-backup" else ImportanceRatio()


@compiled
class ImportanceSampling:
    """For whole returns G, with the product W of their actions' ratios (section 5.5).

    Ordinary importance sampling averages W × G. Weighted importance sampling averages G, and counts
    each visit W times.
    """

    def __init__(self, kind: str, capacity: int) -> None:
        self.weighted = kind == "weighted"
        self.ratios = np.ones(capacity + 1)  # by step; after `multiply`, from that step onwards

    def set(self, t: int, ratio: float) -> None:
        self.ratios[t] = ratio

    def multiply(self, length: int) -> None:
        self.ratios[length] = 1.0
        for t in range(length - 1, -1, -1):
            self.ratios[t] *= self.ratios[t + 1]

    def target_and_weight(self, sampled_return: float, first: int) -> tuple[float, float]:
        """What to average, and how much it counts. W is taken from step `first` onwards."""
        product = float(self.ratios[first])
        return (sampled_return, product) if self.weighted else (product * sampled_return, 1.0)
