import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from zoo.compiler import cache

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

    def run(factor, folder="cache"):
        write(INLINED.format(factor), "inlined.py")
        environment = {**os.environ, "ZOO_CACHE_DIR": str(tmp_path / folder)}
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
    assert answer(3, folder="main.py/below-a-file") == "6 compiled"


def test_racing_writers_leave_one_whole_entry(tmp_path):
    entry, contents = tmp_path / "entry.bin", [bytes([i]) * 10**6 for i in range(8)]
    with ThreadPoolExecutor(8) as pool:
        seen = list(pool.map(lambda c: (cache.write(entry, c), entry.read_bytes())[1], contents))
    assert set(seen) <= set(contents)
    assert list(tmp_path.iterdir()) == [entry]


def test_a_full_disk_costs_no_result_and_leaves_no_draft(answer, write, tmp_path):
    no_room = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    write(f"\n    {no_room}{MAIN}", "main.py")
    assert answer(3) == "6 compiled"
    assert not list((tmp_path / "cache").iterdir())


def test_the_draft_of_a_killed_writer_is_cleared_away(tmp_path):
    old, new = tmp_path / "old.zoo-draft", tmp_path / "new.zoo-draft"
    old.touch()
    new.touch()
    os.utime(old, (0, 0))
    cache.write(tmp_path / "entry.bin", b"")
    assert {path.name for path in tmp_path.iterdir()} == {"entry.bin", new.name}


def test_nothing_is_written_beside_the_code(answer, tmp_path):
    """So an install can be read-only."""
    answer(3)
    assert {path.name for path in tmp_path.iterdir()} == {"main.py", "inlined.py", "cache"}


def test_loaded_code_finds_all_that_it_links_to(answer, write):
    body = "print(); return FACTOR * x + 0 * hash('a') + int(np.random.rand() * np.sinh(0))"
    write(MAIN.replace("inlined", "rich"), "main.py")
    write(
        f"\n    import numpy as np{INLINED.format(3)}".replace("return FACTOR * x", body), "rich.py"
    )
    assert [answer(3), answer(3)] == ["6 compiled", "6 loaded"]
