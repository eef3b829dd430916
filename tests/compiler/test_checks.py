"""Compiled code that is not ours gives plain Python's result, or an error at the user's line."""

import math  # noqa: F401  (the programs use it)
import re
import textwrap

import numba
import numpy as np
import pytest
from numba.extending import register_jitable

import zoo
from zoo.compiler import call, is_lowered, lower
from zoo.compiler.ownership import is_ours
from zoo.parts.exploration import greedy, softmax
from zoo_classic import QLearning

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::DeprecationWarning")

# Each line is a program that leaves its answer in `x`.
SAME = """
    x = self.q[-1, -self.three]
    at = self.one, -1; x = self.q[at] + self.q[:, 1:99][0, 1]
    x = self.q[0][self.q[1] > 3][0] + self.q[0][self.counts][2]
    x = (self.three + self.t) ** -1
    x = pow(2, -self.three)
    x = 0.5 / 2 ** (self.t + 250)
    x = 1.1 ** self.three + math.pow(0.1, 63 * self.one)
    x = (self.large * 6364136223846793005 + 12345) & 0xFFFFFFFF
    x = (self.large * 31 ^ self.large << 7) % 2**32
    x = -self.large >> 70 * self.one
    x = self.one / self.counts[0]
    x = np.log(self.q[0, 0]) + self.counts[1] // self.counts[0]
    x = (self.counts[2] * self.large + 5) / 2
    x = self.pixels[0] + 100
    x = int(self.pixels[1]) - int(self.pixels[0])
    x = (self.q[0, 1] > 0) + (self.q[0, 2] > 0)
    x = (self.three > 0) + (self.t < 9)
    x = 0.1 * self.singles[0] + self.three
    x = self.singles[0] == 0.1
    x = math.exp(self.singles[0]) * float(self.singles[0]) * self.singles[0].item()
    x = round(2.675 * self.one, 2) + round(2.5 * self.one)
    self.single += 0.1; x = self.single
    self.t += 1; x = self.t
    row = self.q[0]; row[1:] += row[:-1]; row[1:] += row[:-1]; x = row[2]
    x = [i / value for i, value in enumerate(self.q[0][::-1])][2]
    x = caught(self.q[0], 7)
"""
BOTH_RAISE = """
    x = self.q[self.three, 0]
    x = self.q[0, -self.three - 1]
    self.q[0, self.three] += 1
    self.q[0][self.counts + 1] = 0
    x = self.q[0][self.counts + 1][0]
    x = self.q[0][self.q[:, 0] > 0][0]
    x = self.q.flat[6 * self.one]
    x = self.q.shape[self.three]
    x = self.q[0, :0].max()
    row = self.q[0]; row += self.q[:, 0]
    x = greedy(self.q[0, :0], self.rng)
    x = softmax(self.q[:, 0], self.q[0])[0]
    x = self.one / self.t
    x = self.one // self.t
    x = 1.5 % (self.t * 1.0)
    x = divmod(self.one, self.t)[0]
    x = (self.t * 1.0) ** -1
    x = 10.0 ** (400 * self.one)
    x = self.counts[2] ** -1
    x = (self.counts ** -self.counts)[1]
    x = (self.counts ** -1)[1]
    x = self.rng.integers(0, self.t)
    x = np.power(2, -self.one)
    x = self.one << -self.one
    x = math.log(self.t)
    x = math.sqrt(-self.one)
    x = math.exp(1000 * self.one)
    x = int(np.nan * self.one)
    x = math.floor(np.inf * self.one)
    x = len(range(self.three / 2))
    x = self.pixels[0] + 300 * self.one
    self.pixels[0] = 300 * self.one
    self.counts[0] = np.nan * self.one
    x = (self.q[0, 1] > 0) - (self.q[0, 2] > 0)
"""
# Python has an answer that machine numbers cannot hold.
COMPILED_RAISES = """
    x = self.large + self.large
    x = -self.large - self.large - 1
    y = self.large; y *= self.three; x = y
    x = self.three << 62
    x = -(-self.large * 2)
    x = abs(-self.large * 2)
    y = self.three ** 40; x = y % 7
    y = self.three ** (self.t - 1); x = y
    x = int(1e19 * self.one)
    x = round(1e19 * self.one)
    x = sum((self.large, self.large))
    x = (-1.0 * self.three) ** 0.5
    x = min(0.5, self.t) % self.counts[0]
    x = ~(self.three > 0)
    x = (self.pixels + 100)[0]
    self.single = 0.1 * self.one
    self.real = self.large + 1
    self.kept = np.uint64(2**63) * np.uint64(self.one)
"""
SOURCE = """
    class Programs:
        def __init__(self):
            self.one, self.three, self.large, self.t, self.kept = 1, 3, 2**62, 0, 0
            self.real, self.single, self.rng = 0.0, np.float32(1), np.random.default_rng(0)
            self.q, self.counts = np.arange(6.0).reshape(2, 3), np.arange(3)
            self.pixels, self.singles = np.uint8([200, 10]), np.float32([0.1])

        def run(self, line):
            x = 0.0
"""


@zoo.compiled
def caught(values, index):
    try:
        return values[index]
    except Exception:
        return -1.0


def lines(text):
    return textwrap.dedent(text).strip().splitlines()


def numbered(text):
    """Each program with its line in the file that `programs` makes."""
    first = len(lines(SOURCE)) + 1
    return [pytest.param(text, first + i, id=each) for i, each in enumerate(lines(text))]


@pytest.fixture(scope="module")
def programs():
    """The plain and the compiled object. A group's programs share a method, to compile once."""
    classes = {}

    def make(text):
        if text not in classes:
            source = lines(SOURCE)
            for each in lines(text):
                source.append(f"        if line == {len(source) + 1}: {each}; return float(x)")
            namespace = dict(globals())
            exec(compile("\n".join([*source, "        return x"]), "mine.py", "exec"), namespace)
            classes[text] = zoo.compiled(namespace["Programs"])
        compiled = lower(classes[text]())
        assert is_lowered(compiled)
        return classes[text](), compiled

    return make


@pytest.mark.parametrize(("group", "line"), numbered(SAME))
def test_it_gives_pythons_result(programs, group, line):
    plain, compiled = programs(group)
    assert compiled.run(line) == plain.run(line)


@pytest.mark.parametrize(("group", "line"), numbered(BOTH_RAISE))
def test_it_raises_what_python_raises_at_the_users_line(programs, group, line):
    plain, compiled = programs(group)
    with pytest.raises((IndexError, ValueError, TypeError, ArithmeticError)) as expected:
        plain.run(line)
    kind = next(each for each in expected.type.__mro__ if each.__module__ == "builtins")
    with pytest.raises(kind, match=rf"\(mine.py, line {line}\)$"):
        compiled.run(line)


@pytest.mark.parametrize(("group", "line"), numbered(COMPILED_RAISES))
def test_it_raises_where_it_cannot_give_pythons_result(programs, group, line):
    with pytest.raises(Exception, match=rf"\w.* \(mine.py, line {line}\)$"):
        programs(group)[1].run(line)


@zoo.compiled
def marked(values, index):
    return values[index]  # raises


@register_jitable
def jitable(values, index):
    return values[index]  # raises


@numba.njit
def divides(values, index):
    return 1 / (index - index)


class Undecorated:
    def inherited(self, index):
        return self.values[index]  # raises


@zoo.compiled
class Caller(Undecorated):
    def __init__(self):
        self.values = np.zeros(3)

    def run(self, which, index):
        if which == 0:
            return marked(self.values, index)
        if which == 1:
            return jitable(self.values, index)
        if which == 2:
            return self.inherited(index)
        if which == 3:
            return divides(self.values, index)  # raises
        if which == 4:
            raise ValueError("the index is", index)  # raises
        for i in range(3 - index):
            last = self.values[i]
        return last  # raises


@pytest.mark.parametrize("which", range(6))
def test_an_error_names_the_users_innermost_line(which):
    with open(__file__, encoding="utf-8") as file:  # noqa: PTH123
        marks = [i for i, text in enumerate(file, 1) if text.endswith("# raises\n")]
    with pytest.raises((IndexError, ZeroDivisionError, ValueError, NameError)) as expected:
        Caller().run(which, 3)
    for _ in range(2):
        with pytest.raises(expected.type, match=rf"\(test_checks.py, line {marks[which]}\)$"):
            lower(Caller()).run(which, 3)


def test_our_own_code_stays_unchecked():
    """Also after a user's code has called a checked copy of it."""

    @zoo.compiled
    def fill(preferences, out):
        softmax(preferences, out)

    preferences, out = np.zeros(3)[:2], np.empty(3)
    with pytest.raises(IndexError):
        call(fill, preferences, out)
    assert call(softmax, preferences, out).tolist() == [1 / 3] * 3  # it read past the view


def test_only_what_ships_with_zoo_is_ours():
    namespace = {"__name__": "zoo_mine"}
    exec("def act(): pass", namespace)
    assert [is_ours(each) for each in (greedy, QLearning.update, namespace["act"])] == [1, 1, 0]


OPERATORS = ["+", "-", "*", "/", "//", "%", "**", "<<", ">>", "&", "^", "<"]
NUMBERS = {
    "int({})": np.int64([0, 1, -1, 2, -7, 63, 64, 255, 2**32 + 1, 2**62, 2**63 - 1, -(2**63)]),
    "float({})": np.float64([0, 1, -1, 0.1, -2.5, 3, 1e-300, 1e19, 1e300, np.inf, np.nan]),
    "{}": np.uint8([0, 1, 7, 200, 255]),
    "+{}": np.float32([0, 0.1, -2.5, 3e38, np.inf]),
}


@pytest.mark.parametrize(
    ("left", "right"),
    [("int({})", "int({})"), ("float({})", "float({})"), ("{}", "int({})"), ("+{}", "float({})")],
)
def test_no_operator_differs_silently_at_the_edges_of_its_types(left, right):
    symbols = [s for s in OPERATORS if "int" in right or s not in ["<<", ">>", "&", "^"]]
    source = [f"def run(line, a, b):\n    x, y = {left.format('a[0]')}, {right.format('b[0]')}"]
    source += [f"    if line == {i}: return float(x {s} y)" for i, s in enumerate(symbols, 3)]
    namespace = {"__name__": __name__}
    exec(compile("\n".join(source), "mine.py", "exec"), namespace)
    run, answered = namespace["run"], 0
    for line, symbol in enumerate(symbols, 3):
        for a in NUMBERS[left][:, None]:
            for b in NUMBERS[right][:, None]:
                try:
                    found = call(run, line, a, b)
                except (ArithmeticError, ValueError) as error:
                    found = str(error)
                if isinstance(found, str):
                    assert re.search(rf"\(mine.py, line {line}\)$", found)
                elif not (symbol in ("**", "<<") and b[0] > 1000):  # which Python never finishes
                    tolerance = 1e-15 * (symbol == "/")  # integers above 2⁵³ are rounded first
                    np.testing.assert_allclose(found, run(line, a, b), tolerance, 0, True, symbol)
                    answered += 1
    assert answered > len(symbols) * len(NUMBERS[left]) * len(NUMBERS[right]) / 3


def test_python_cannot_assign_a_value_that_an_attributes_type_does_not_hold(programs):
    compiled = programs(SAME)[1]
    compiled.real = np.nan
    with pytest.raises(ValueError, match="'t' starts as int64"):
        compiled.t = 2**70
