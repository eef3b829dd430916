"""The means of the values that an agent logs, at each point of the learning curve."""

import math
from collections import defaultdict

from zoo.interface.gauges import Gauge


class GaugeReadings:
    """The agent may add to `gauges` while it trains. Gauges that share a name are pooled."""

    def __init__(self, gauges: list[Gauge]) -> None:
        self.gauges = gauges
        self.points: list[dict[str, float | None]] = []

    def read(self) -> None:
        sums: dict[str, list[float]] = defaultdict(lambda: [0.0, 0])
        for gauge in self.gauges:
            total, count = gauge.take()
            if count:
                sums[str(gauge.name)][0] += total
                sums[str(gauge.name)][1] += count
        self.points.append({name: mean(*pair) for name, pair in sums.items()})

    def discard(self) -> None:
        for gauge in self.gauges:
            if gauge.count:
                gauge.take()

    def by_name(self) -> dict[str, list[float | None]]:
        names = dict.fromkeys(name for point in self.points for name in point)
        return {name: [point.get(name) for point in self.points] for name in names}


def mean(total: float, count: float) -> float | None:
    """Rounded, to hide the sum's rounding error. None stands for what JSON cannot hold."""
    return float(f"{total / count:.9g}") if math.isfinite(total) else None
