import os
import subprocess
import sys

import pytest

MAIN = """
    from numba.core import event
    from inlined import scaled
    from zoo import compiled
    from zoo.compiler import lower

    @compiled
    class Thing:
        def __init__(self):
            self.value = 2

        def answer(self):
            return scaled(self.value)

    with event.install_recorder("numba:compile") as compilations:
        print(lower(Thing()).answer(), "compiled" if compilations.buffer else "loaded")
"""
INLINED = """
    from zoo import compiled

    FACTOR = {}

    @compiled
    def scaled(x):
        return FACTOR * x
"""


@pytest.fixture
def answer(write, tmp_path):
    write(MAIN, "main.py")

    def run(factor, cache="cache"):
        write(INLINED.format(factor), "inlined.py")
        environment = {**os.environ, "ZOO_CACHE_DIR": str(tmp_path / cache)}
        command = [sys.executable, "-B", "main.py"]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).strip()

    return run


def test_a_new_process_loads_the_code_until_something_inlined_changes(answer):
    assert [answer(3), answer(3), answer(4)] == ["6 compiled", "6 loaded", "8 compiled"]


def test_a_corrupt_entry_is_compiled_again(answer, tmp_path):
    answer(3)
    (entry,) = (tmp_path / "cache").iterdir()
    entry.write_bytes(entry.read_bytes()[:-100])
    assert [answer(3), answer(3)] == ["6 compiled", "6 loaded"]


def test_a_cache_that_cannot_be_written_is_done_without(answer):
    assert answer(3, cache="main.py/below-a-file") == "6 compiled"
