import math
from numbers import Real
from typing import Any

from stable_baselines3.common.logger import Logger

from zoo import Gauge

RENAMED = {"rollout/exploration_rate": "epsilon"}
COUNTERS = ("train/n_updates", "train/iterations")  # whose means say nothing


class GaugeLogger(Logger):
    """Feeds gauges with what an algorithm records. The default logger leaves a folder behind."""

    def __init__(self) -> None:
        super().__init__(None, [])
        self.gauges: dict[str, Gauge] = {}

    def record(self, key: str, value: Any, exclude: str | tuple[str, ...] | None = None) -> None:
        super().record(key, value, exclude)
        self.feed(key, value)

    def record_mean(
        self, key: str, value: float | None, exclude: str | tuple[str, ...] | None = None
    ) -> None:
        super().record_mean(key, value, exclude)
        self.feed(key, value)

    def feed(self, key: str, value: Any) -> None:
        wanted = key in RENAMED or not key.startswith(("rollout/", "time/", *COUNTERS))
        if wanted and isinstance(value, Real) and math.isfinite(value):
            if key not in self.gauges:
                self.gauges[key] = Gauge(RENAMED.get(key, key.removeprefix("train/")))
            self.gauges[key].add(float(value))
