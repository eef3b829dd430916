import inspect
import re

import numpy as np
import pytest

import zoo
from zoo.compiler import explain_failure, lower
from zoo.parts.exploration import greedy


class Caller:
    def __init__(self):
        self.rng = np.random.default_rng(0)


@zoo.compiled
class MisusesAPart(Caller):
    def act(self):
        return greedy(3.0, self.rng)  # here


@zoo.compiled
class Imports(Caller):
    def act(self):
        import math  # here

        return math.pi


def unmarked():
    return 1


@zoo.compiled
class CallsPlainPython(Caller):
    def act(self):
        return unmarked()  # here


@zoo.compiled
class Overrides(zoo.Model):
    def __init__(self):
        super().__init__([[[1]]], [[[0]]], [[[0]]], [[[0]]], [1], [0])

    def action_value(self, state):  # here
        return 0.0

    def act(self):
        return self.best_action(0, self.start, 1.0)


@pytest.mark.parametrize(
    ("cls", "words"),
    [
        (MisusesAPart, "getitem(float64"),
        (Imports, "unsupported opcode"),
        (CallsPlainPython, "Put @zoo.compiled on that function"),
        (Overrides, "too many positional arguments"),
    ],
)
def test_a_compile_error_points_at_the_users_line(cls, words):
    lines, first = inspect.getsourcelines(cls)
    line = first + next(i for i, text in enumerate(lines) if text.endswith("# here\n"))
    with pytest.raises(Exception, match=r"(?i)nopython|opcode") as failure:
        lower(cls()).act()
    explanation = explain_failure(failure.value)
    assert explanation.startswith(f"it does not compile (test_failures.py, line {line})")
    assert words in explanation


def test_an_object_given_to_compiled_code_is_blamed_on_its_caller():
    with pytest.raises(Exception, match="pyobject") as failure:
        lower(zoo.Gauge("loss")).add(Caller())
    place = rf"Caller \(test_failures.py, line {failure.tb.tb_lineno}\)"
    assert re.search(rf"compiled code cannot take a \S*{place}", explain_failure(failure.value))
