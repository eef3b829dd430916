"""A function that is linear in features. With one feature for each observation it is a table."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zoo.interface.agent import Form, Task
from zoo.interface.decorators import FixedWidth, compiled, interpreted
from zoo.parts.linear.feature_settings import Features, dimensions, fitted, sizes
from zoo.parts.linear.features import encoder_for
from zoo.parts.linear.scaling import scale_for
from zoo.parts.linear.traces import Traces
from zoo.parts.memory_needs import require_memory

BYTES_PER_WEIGHT = 32  # the weight, its visit count, and its trace or its last visit


@compiled
class Offset:
    """What every output is before any update, as for optimistic exploration."""

    def __init__(self, value: float) -> None:
        self.value = float(value)


@compiled
class LinearFunction:
    """`initial + φ(s) @ weights`: an output for each action's value, or one for the state's.

    Updates are divided by ‖φ‖², so that a step size of 1 moves an output all the way to its target,
    with any features: α with 8 tilings is what the textbook writes as α/8.
    """

    weights: FixedWidth
    out: FixedWidth
    initial: Offset | None = None
    traces: Traces | None = None

    def __init__(
        self, task: Task, features: Features | None, n_outputs: int, initial: float = 0.0
    ) -> None:
        self.features = encoder_for(fitted(features, task), task)
        if initial:
            self.initial = Offset(initial)
        self.weights = np.zeros((self.features.size, n_outputs))
        self.visits = np.zeros((self.features.size, n_outputs))
        self.out = np.zeros(n_outputs)

    def initial_value(self) -> float:
        # The compiler can drop an addition of −0.0, but not one of 0.0.
        return -0.0 if self.initial is None else self.initial.value

    def value(self, observation: Any, output: int) -> float:
        self.features.encode(observation)
        total = self.initial_value()
        for i in range(self.features.active()):
            total += self.weights[self.features.index(i), output] * self.features.value(i)
        return total

    def values(self, observation: Any) -> NDArray[np.float64]:
        """All the outputs, in an array that the next call overwrites."""
        features = self.features
        features.encode(observation)
        for output in range(len(self.out)):
            total = self.initial_value()
            for i in range(features.active()):
                total += self.weights[features.index(i), output] * features.value(i)
            self.out[output] = total
        return self.out

    def add(self, observation: Any, output: int, change: float) -> None:
        """Add `change` to an output. With traces, recently visited ones get their share of it."""
        features = self.features
        features.encode(observation)
        step = change / features.squared_norm()
        if self.traces is None:
            for i in range(features.active()):
                self.weights[features.index(i), output] += step * features.value(i)
        else:
            self.traces.visit(features, output)
            self.traces.update_weights(step)

    def index(self, observation: Any) -> int:
        """The first active feature, which stands for the observation where visits are counted."""
        self.features.encode(observation)
        return self.features.index(0)

    def visit(self, observation: Any, output: int, weight: float) -> float:
        """Count `weight` visits, and return the total so far."""
        index = self.index(observation)
        self.visits[index, output] += weight
        return float(self.visits[index, output])

    def ascend(
        self, observation: Any, gradient: NDArray[np.float64], scale: float, alpha: float
    ) -> None:
        """Add `alpha × scale × gradient` to the outputs."""
        for output in range(len(gradient)):
            self.add(observation, output, alpha * scale * gradient[output])

    def commit(self) -> None:
        """Unlike a network's, this function's updates take effect at once."""

    @interpreted
    def arrays(self) -> dict[str, NDArray[Any]]:
        return {"weights": self.weights}


def forms_for(given: Mapping[str, Any]) -> tuple[Form, ...]:
    """A table needs an index, and other features do better on a vector's separate numbers."""
    features = given.get("features")
    if features is None:
        return (Form.INDEX, Form.VECTOR)
    return (Form.INDEX,) if features.kind == "table" else (Form.VECTOR, Form.INDEX)


def fit_features(task: Task, features: Features | None, n_outputs: int) -> Features:
    """For `Agent.configure`: the features with every option set, if they fit in memory."""
    features = fitted(features, task)
    size, active = sizes(features, task)
    fixes = {"table": "Choose other 'features'", "fourier": "Lower their 'order', or use tiles"}
    fixes |= dict.fromkeys(("grid", "tiles"), "Lower the features' 'max_size' or 'tilings'")
    require_memory(
        size * n_outputs * BYTES_PER_WEIGHT + 8 * active * dimensions(task),
        f"'{features.kind}' with {size:,} features × {n_outputs:,} outputs",
        fixes.get(features.kind, "Lower the features' 'count'"),
    )
    scale_for(features, task)  # which checks their bounds
    return features
