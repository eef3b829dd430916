"""Whatever is compiled into a function changes the name under which it is cached."""

import textwrap

import numba
import pytest

import zoo
from zoo.compiler import call, lower
from zoo.compiler.cache import DiskCache
from zoo.compiler.digest import UNREPEATABLE, digest

IMPORTS = """
import collections, enum, types
import numba, numpy as np, zoo
from numba.experimental import jitclass
from numba.extending import intrinsic, overload, overload_method, register_jitable

def module(**attributes):
    made = types.ModuleType("settings")
    vars(made).update(attributes)
    return made
"""
# Each defines `f`, and is edited by putting a 0 or a 1 in place of EDIT.
FOLLOWED = {
    "a jitclass's method": """
        @jitclass([("t", numba.int64)])
        class Part:
            def __init__(self): self.t = 0
            def value(self): return EDIT
        def f(): return Part().value()
    """,
    "a jitclass's property": """
        K = EDIT
        @jitclass([])
        class Part:
            def __init__(self): pass
            @property
            def value(self): return K
        def f(): return Part().value
    """,
    "a jitclass's field": """
        @jitclass([("t", (numba.int64, numba.float64)[EDIT])])
        class Part:
            def __init__(self): self.t = 0.5
        def f(): return Part().t
    """,
    "an njit helper": "g = numba.njit(lambda: EDIT)\ndef f(): return g()",
    "its options": "g = numba.njit(fastmath=bool(EDIT))(lambda: 0)\ndef f(): return g()",
    "its signature": "g = numba.njit(('i8(i8)', 'f8(f8)')[EDIT])(lambda x: x)\nf = lambda: g(0.5)",
    "a vectorized helper": "g = numba.vectorize(lambda x: x + EDIT)\ndef f(): return g(0)",
    "a jitable helper": "g = register_jitable(lambda: EDIT)\ndef f(): return g()",
    "a default": "g = zoo.compiled(lambda x=EDIT: x)\ndef f(): return g()",
    "a keyword's default": "g = zoo.compiled(lambda *, x=EDIT: x)\ndef f(): return g()",
    "a closure": "f = (lambda k: lambda: k)(EDIT)",
    "a wrapper": """
        import functools
        def f(): return 0
        inner = zoo.compiled(f)
        @functools.wraps(inner)
        def f(): return inner() + EDIT
    """,
    "a nested module": "m = module(inner=module(K=(0, (EDIT,))))\ndef f(): return m.inner.K[1][0]",
    "a module handed on": "m = module(K=EDIT)\ng = zoo.compiled(lambda m: m.K)\nf = lambda: g(m)",
    "a computed attribute": """
        def compute(name):
            if name == "K": return EDIT
            raise AttributeError(name)
        m = module(__getattr__=compute)
        def f(): return m.K
    """,
    "a long array": "A = np.zeros(5000); A[2500] = EDIT\ndef f(): return A[2500]",
    "a NumPy scalar's type": "K = (np.float32, np.float64)[EDIT](1)\ndef f(): return K",
    "an enum": "E = enum.IntEnum('E', {'A': EDIT})\ndef f(): return E.A.value",
    "a named tuple's fields": """
        P = collections.namedtuple("P", ("a b", "b a")[EDIT])(1, 2)
        def f(): return P.a
    """,
    "a method, beside a global of its attribute's name": """
        from numpy.random import default_rng
        rng = default_rng()
        def f(self): return self.rng.random() + EDIT, default_rng
    """,
    "the line that an error would name": "exec('\\n' * EDIT + 'def f(): return 0')",
}
DOUBTED = {
    "an overload": """
        def g(): pass
        overload(g)(lambda: lambda: 0)
        def f(): return g()
    """,
    "an overloaded method": """
        overload_method(numba.types.Array, "my_own_method")(lambda a: lambda a: 0)
        def f(a): return a.my_own_method()
    """,
    "an intrinsic": "g = intrinsic(lambda context: None)\ndef f(): return g()",
    "a cfunc": "g = numba.cfunc('f8()')(lambda: 0.0)\ndef f(): return g()",
}


def define(source, edit=0):
    namespace = {"__name__": __name__}
    exec(IMPORTS + textwrap.dedent(source).replace("EDIT", str(edit)), namespace)
    return namespace


@pytest.mark.parametrize("what", FOLLOWED)
def test_an_edit_changes_the_digest_and_importing_again_does_not(what):
    first, again, edited = (digest(define(FOLLOWED[what], edit)["f"]) for edit in (0, 0, 1))
    assert first == again != edited


@pytest.mark.parametrize("what", DOUBTED)
def test_what_cannot_be_followed_is_never_found_again(what):
    function = define(DOUBTED[what])["f"]
    assert digest(function) != digest(function)
    assert digest(digest(function)).startswith(UNREPEATABLE)


def test_nor_is_it_written(tmp_path, monkeypatch):
    monkeypatch.setenv("ZOO_CACHE_DIR", str(tmp_path))
    assert call(define(DOUBTED["an overload"])["f"]) == 0
    assert not list(tmp_path.iterdir())


def test_an_njit_helper_whose_global_has_changed_is_doubted():
    namespace = define("K = 0\ng = numba.njit(lambda: K)\ndef f(): return g()")
    assert not digest(namespace["f"]).startswith(UNREPEATABLE)
    namespace["K"] = 1
    assert digest(namespace["f"]).startswith(UNREPEATABLE)


@pytest.mark.parametrize(("name", "value"), [("BOUNDSCHECK", 1), ("LOOP_VECTORIZE", 0)])
def test_numbas_settings_are_part_of_an_entrys_name(monkeypatch, name, value):
    codegen = numba.core.registry.cpu_target.target_context.codegen()
    before = DiskCache("code").path((), codegen)
    monkeypatch.setattr(numba.config, name, value)
    assert DiskCache("code").path((), codegen) != before


def test_each_new_object_gets_the_globals_as_they_are_then():
    namespace = define("K = 0\ng = zoo.compiled(lambda: K)\ndef f(self): return g()")
    cls = zoo.compiled(type("Reader", (), {"read": namespace["f"]}))
    for value in (1, 2, 1):
        namespace["K"] = value
        assert lower(cls()).read() == value
