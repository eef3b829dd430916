"""Reads an episode's score from its steps' `info`, or from the rewards of a wrapper."""

from collections.abc import Callable
from statistics import fmean
from typing import Any

from zoo.environments.budget_counting import CountSteps, HostWrapper, finite
from zoo.environments.making import Env, Step
from zoo.records.spec import Score

REDUCTIONS: dict[str, Callable[[list[float]], float]] = {
    "last": lambda values: values[-1],
    "sum": sum,
    "mean": fmean,
    "max": max,
    "min": min,
}


class ReadScore(HostWrapper):
    """Gives the counter a score that comes from `info`, or from a wrapper's reward."""

    def __init__(self, env: Env, counted: CountSteps, score: Score | None) -> None:
        super().__init__(env)
        self.counted, self.source = counted, score
        self.values: list[float] = []

    def step(self, action: Any) -> Step:
        counted, counter = self.counted, self.counted.counter
        was_over, episodes = counted.over, counter.episodes
        if not counted.length:
            self.values = []
        _, reward, _, _, info = step = self.env.step(action)
        if was_over:
            return step
        ended = counter.episodes > episodes
        if self.source is None and ended:
            counter.total += finite(reward)
        elif self.source is None:
            counted.score += finite(reward)
        else:
            self.read(self.source, info, ended)
        return step

    def read(self, source: Score, info: dict[str, Any], ended: bool) -> None:
        if source.info in info:
            self.values.append(float(info[source.info]))
        if ended:
            if not self.values:
                raise ValueError(f"an episode ended with no '{source.info}' in any step's info")
            self.counted.counter.total += REDUCTIONS[source.reduce](self.values)
            self.values = []

    def reset(self, **arguments: Any) -> tuple[Any, dict[str, Any]]:
        restarts = self.counted.over or not self.counted.length
        start = self.env.reset(**arguments)
        if restarts:
            self.values = []
        return start
