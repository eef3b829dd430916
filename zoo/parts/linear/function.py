"""A function that is linear in features. With one feature for each observation it is a table."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zoo.interface.agent import Form, Task
from zoo.interface.decorators import compiled, interpreted
from zoo.parts.linear.feature_settings import Features, dimensions, fitted, sizes
from zoo.parts.linear.features import encoder_for
from zoo.parts.linear.scaling import scale_for
from zoo.parts.memory_limit import require_memory

BYTES_A_WEIGHT = 32  # itself, its visits, and its trace or its last episode


@compiled
class LinearFunction:
    """Outputs `initial + φ(s) @ weights`. The methods act on the observation last shown.

    Steps are divided by ‖φ‖², so that a step size of 1 moves an output all the way, with any
    features: α with 8 tilings is what the textbook writes as α/8.
    """

    def __init__(
        self, task: Task, features: Features | None, n_outputs: int, initial: float = 0.0
    ) -> None:
        self.features = encoder_for(fitted(features, task), task)
        self.initial = float(initial)
        self.weights = np.zeros((self.features.size, n_outputs))
        self.visits = np.zeros((self.features.size, n_outputs))
        self.out = np.zeros(n_outputs)

    def show(self, observation: Any) -> None:
        self.features.encode(observation)

    def output(self, column: int) -> float:
        total = self.initial
        for i in range(self.features.active()):
            total += self.weights[self.features.index(i), column] * self.features.value(i)
        return total

    def outputs(self, observation: Any) -> NDArray[np.float64]:
        """Show an observation and return all outputs, in an array that the next call reuses."""
        self.show(observation)
        features, initial = self.features, self.initial
        first, value = self.weights[features.index(0)], features.value(0)  # all that a table has
        for column in range(len(self.out)):
            total = initial + first[column] * value
            for i in range(1, features.active()):
                total += self.weights[features.index(i), column] * features.value(i)
            self.out[column] = total
        return self.out

    def visit(self, column: int, weight: float) -> float:
        """Count a visit, at the first active feature, and return the count."""
        self.visits[self.features.index(0), column] += weight
        return float(self.visits[self.features.index(0), column])

    def move(self, column: int, distance: float) -> None:
        """Change one output by `distance`."""
        distance /= self.features.squared_norm()
        for i in range(self.features.active()):
            self.weights[self.features.index(i), column] += distance * self.features.value(i)

    def ascend(self, direction: NDArray[np.float64], scale: float, alpha: float) -> None:
        """Change the outputs by `alpha × scale × direction`."""
        for column in range(len(direction)):
            self.move(column, alpha * scale * direction[column])

    def commit(self) -> None:
        """Nothing waits here: each step has been taken already."""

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
        size * n_outputs * BYTES_A_WEIGHT + 8 * active * dimensions(task),
        f"'{features.kind}' with {size:,} features × {n_outputs:,} outputs",
        fixes.get(features.kind, "Lower the features' 'count'"),
    )
    scale_for(features, task)  # which checks their bounds
    return features
