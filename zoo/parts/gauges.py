"""What the tabular and linear agents log about their updates."""

from zoo.interface.decorators import compiled
from zoo.interface.gauges import Gauge


@compiled
class UpdateGauges:
    """The mean absolute TD error, and the mean of the values before their updates."""

    def __init__(self, value_name: str) -> None:
        self.td_errors, self.values = Gauge("td_error"), Gauge(value_name)

    def add(self, td_error: float, value: float) -> None:
        self.td_errors.add(abs(td_error))
        self.values.add(value)
