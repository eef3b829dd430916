import copy
import gc

import numba
import numpy as np
import pytest
from numba.core.errors import TypingError

from zoo import compiled, interpreted
from zoo.compiler import DirectCalls, call, generators, is_lowered, lower
from zoo.parts.masks import ActionMask
from zoo.parts.schedules import Decay, Rate, Schedule


@compiled
class Counter:
    rate: float
    bonus = 10

    def __init__(self, rate=1):
        self.count, self.rate, self.on = 0, rate, True
        self.history = np.zeros((2, 3))
        self.note = "unused by compiled code"

    def tick(self):
        self.count += self.bonus if self.on else 0
        self.rate *= 0.5
        self.history[1, 0] += 1
        return self.count

    def row(self, i):
        return self.history[i]

    @interpreted
    def report(self):
        return {"count": self.count}


@compiled
class Holder:
    def __init__(self, parts, rng):
        self.parts, self.first, self.rng = parts, parts[0], rng

    def tick_all(self):
        total = 0
        for part in self.parts:
            total += part.tick()
        return total

    def last(self):
        return self.parts[len(self.parts) - 1]

    def draw(self):
        return self.rng.random(), self.rng.integers(0, 1000), self.rng.standard_normal()


@compiled
class Drawer:
    def __init__(self, rng):
        self.rng = rng

    def draw(self, other, own):
        rng = self.rng
        mixed = rng.random(), rng.random(2)[1], rng.random(dtype=np.float32), rng.random()
        return mixed, (rng if own else other).random()


class PlainCounter(Counter):
    def tick(self):
        return super().tick() + 1


def test_a_lowered_object_behaves_as_the_plain_one_does():
    plain, lowered = Counter(), lower(Counter())
    assert is_lowered(lowered)
    assert isinstance(lowered, Counter)
    for each in (plain, lowered):
        each.tick()
        each.on = False
        each.tick()
        each.count += 1
    assert lowered.report() == plain.report() == {"count": 11}
    assert lowered.rate == plain.rate == 0.25  # a float by its annotation, though it began as 1
    assert lowered.history.tolist() == plain.history.tolist()


def test_parts_stay_shared_and_come_back_as_themselves(rng):
    parts = [Counter(), Counter()]
    holder = lower(Holder(parts, rng))
    assert holder.tick_all() == 20
    assert holder.first.count == 10
    assert holder.last() is parts[1]
    with pytest.raises(TypeError):  # compiled code would go on using the old one
        holder.parts[0] = Counter()


def test_compiled_code_draws_numpys_own_stream():
    holder = lower(Holder([Counter()], np.random.default_rng(5)))
    assert holder.draw() == Holder([Counter()], np.random.default_rng(5)).draw()
    holder.rng = np.random.default_rng(6)
    assert holder.draw()[0] == np.random.default_rng(6).random()


@pytest.mark.parametrize("kind", [np.random.PCG64, np.random.PCG64DXSM])
def test_draws_are_numpys_own_and_python_carries_on_from_them(kind):
    def draws(prepare):
        drawer, other = prepare(Drawer(np.random.Generator(kind(7)))), np.random.default_rng(1)
        return [(drawer.draw(other, i % 2 == 0), drawer.rng.random()) for i in range(500)]

    assert draws(lower) == draws(lambda plain: plain)


def test_a_plain_part_keeps_its_holder_in_python_but_not_its_siblings(rng):
    holder = lower(Holder([Counter(), PlainCounter()], rng))
    assert [is_lowered(each) for each in (holder, *holder.parts)] == [False, True, False]
    assert holder.tick_all() == 21


def test_python_can_replace_an_array_only_with_its_like():
    counter = lower(Counter())
    counter.history = np.ones((4, 4))
    counter.tick()
    assert counter.history[1, 0] == 2
    with pytest.raises(TypeError, match="history"):
        counter.history = np.ones(4)


def test_a_returned_view_outlives_its_owner():
    counter = lower(Counter())
    counter.tick()
    row = counter.row(1)
    counter.history[:] = 7
    del counter
    gc.collect()
    assert row.tolist() == [1, 0, 0]


def test_a_copy_is_independent():
    counter = lower(Counter())
    counter.tick()
    other = lower(copy.deepcopy(counter))
    assert (other.tick(), counter.count, counter.history[1, 0]) == (20, 10, 1)


@pytest.mark.parametrize(("method", "message"), [("halve", "cannot hold"), ("swap", "replaced")])
def test_a_write_that_python_would_treat_differently_is_refused(method, message):
    @compiled
    class Careless:
        def __init__(self):
            self.whole, self.values = 1, np.zeros(2)

        def halve(self):
            self.whole = self.whole * 0.5

        def swap(self):
            self.values = np.ones(2)

    with pytest.raises(TypingError, match=message):
        getattr(lower(Careless()), method)()


def test_classes_that_differ_only_in_a_closure_get_their_own_code():
    def make(answer):
        @compiled
        class Oracle:
            def ask(self):
                return answer

        return lower(Oracle())

    assert [make(n).ask() for n in (1, 2, 1)] == [1, 2, 1]


def test_call_compiles_only_when_every_argument_allows():
    @compiled
    def overflow(counter, big):
        return big * 4 + counter.count

    with pytest.raises(OverflowError, match="64 bits"):
        call(overflow, lower(Counter()), 2**62)
    assert call(overflow, Counter(), 2**62) == 2**64


def test_a_pinned_object_answers_as_the_lowered_one_does():
    counter = lower(Counter())
    pinned = DirectCalls(counter)
    assert [pinned.tick() for _ in range(3)] == [10, 20, 30]
    assert pinned.report() == pinned.report() == {"count": 30}
    rows = [pinned.row(1), pinned.row(1)]
    counter.history[:] = 7
    assert [row.tolist() for row in rows] == [[3, 0, 0]] * 2


def test_numbas_global_generators_are_put_back_whole():
    @compiled
    def normal():
        return np.random.standard_normal()  # which draws two at a time, and keeps one

    generators.seed(1)
    call(normal)
    saved = generators.get_state()
    expected = [call(normal) for _ in range(3)]
    generators.seed(2)
    generators.set_state(saved)
    assert [call(normal) for _ in range(3)] == expected


def test_an_absent_part_cannot_be_added_once_compiled():
    rate = lower(Rate(0.25))
    assert is_lowered(rate)
    with pytest.raises(TypeError, match="'decay' is compiled as none"):
        rate.decay = Decay(Schedule())
    assert rate.at(0.5) == 0.25


def test_a_users_class_that_makes_a_part_later_runs_in_python():
    @compiled
    class Lazy:
        counter: Counter | None = None

        def tick(self):
            if self.counter is None:
                self.counter = Counter()
            return self.counter.tick()

    assert lower(Lazy()).tick() == 10


def test_an_array_of_fixed_width_can_only_be_replaced_by_one_as_wide():
    mask = lower(ActionMask(3))
    mask.allowed = np.array([False, True, False])
    with pytest.raises(TypeError, match="last dimension of 3"):
        mask.allowed = np.ones(2, np.bool_)


def test_inner_functions_compile_here_and_in_numba_itself():
    def top_of_row(counter):
        def top(row):
            return row.max()

        return top(counter.history[1])

    counter = lower(Counter())
    counter.history[1] = [1, 5, 2]
    assert call(compiled(top_of_row), counter) == 5
    assert numba.njit(lambda x: (lambda row: row.max())(x))(np.arange(3)) == 2
