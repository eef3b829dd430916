import pytest
from pydantic import ValidationError

from zoo.compiler import lower
from zoo.parts.schedules import Rate, Schedule


@pytest.mark.parametrize(
    ("setting", "when", "expected"),
    [
        (0.3, (0.9, 7, 7), 0.3),
        ({"start": 1, "end": 0.2, "fraction": 0.5}, (0.25, 1, 1), 0.6),
        ({"start": 1, "end": 0.2, "fraction": 0.5}, (0.75, 1, 1), 0.2),
        ({"decay": "exponential", "start": 1, "end": 0.01}, (0.5, 1, 1), 0.1),
        ({"decay": "visits"}, (0.5, 4, 9), 1 / 4),
        ({"decay": "visits", "power": 0.5, "start": 0.8}, (0.5, 16, 9), 0.2),
        ({"decay": "episodes"}, (0.5, 4, 8), 1 / 8),
        ({"decay": "episodes", "end": 0.5}, (0.5, 4, 8), 0.5),
    ],
)
def test_rates(setting, when, expected):
    setting = Schedule(**setting) if isinstance(setting, dict) else setting
    assert lower(Rate(setting)).at(*when) == pytest.approx(expected)


@pytest.mark.parametrize(
    "setting",
    [{"power": 0.5}, {"decay": "visits", "fraction": 0.5}, {"decay": "exponential"}, {"end": 2}],
)
def test_a_setting_that_would_be_ignored_or_meaningless_is_refused(setting):
    with pytest.raises(ValidationError):
        Schedule(**setting)
