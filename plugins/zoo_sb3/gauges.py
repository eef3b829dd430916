import math
from numbers import Real
from typing import Any

from stable_baselines3.common.logger import Logger

from zoo import Gauge

RENAMED = {"rollout/exploration_rate": "epsilon"}
COUNTERS = ("train/n_updates", "train/iterations")  # the mean of a counter is meaningless


class GaugeLogger(Logger):
    """Sends what an algorithm logs to gauges. SB3's default logger would create a folder."""

    def __init__(self) -> None:
        super().__init__(None, [])
        self.gauges: dict[str, Gauge] = {}

    def record(self, key: str, value: Any, exclude: str | tuple[str, ...] | None = None) -> None:
        super().record(key, value, exclude)
        self.add_to_gauge(key, value)

    def record_mean(
        self, key: str, value: float | None, exclude: str | tuple[str, ...] | None = None
    ) -> None:
        super().record_mean(key, value, exclude)
        self.add_to_gauge(key, value)

    def add_to_gauge(self, key: str, value: Any) -> None:
        wanted = key in RENAMED or not key.startswith(("rollout/", "time/", *COUNTERS))
        if wanted and isinstance(value, Real) and math.isfinite(value):
            if key not in self.gauges:
                self.gauges[key] = Gauge(RENAMED.get(key, key.removeprefix("train/")))
            self.gauges[key].add(float(value))
