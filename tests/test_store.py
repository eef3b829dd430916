import contextlib
import sqlite3

import pytest

from zoo.config.result import Result
from zoo.errors import BadInput
from zoo.store import FILE, open_store


def test_a_failure_is_replaced_and_a_success_never_is(tmp_path):
    failed, good = Result(status="failed", error="boom"), Result(final=1.0)
    with open_store(tmp_path, create=True) as store:
        store.add([("key", 0, failed, None)])
        assert store.finished_seeds("key") == set()
        store.add([("key", 0, good, b"policy"), ("key", 0, failed, None)])
    with open_store(tmp_path) as store:
        assert store.results("key", [0, 1]) == {0: good}
        assert store.policy("key", 0) == b"policy"


def test_a_newer_format_is_refused_and_left_untouched(tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / FILE)) as connection:
        connection.execute("PRAGMA user_version = 99")
    before = (tmp_path / FILE).read_bytes()
    with pytest.raises(BadInput, match="format 99"), open_store(tmp_path, create=True):
        pass
    assert (tmp_path / FILE).read_bytes() == before


def test_what_is_not_a_store_is_named(tmp_path):
    with pytest.raises(BadInput, match="holds no results"), open_store(tmp_path):
        pass
    (tmp_path / FILE).write_text("just some text, and long enough to fill a header" * 9)
    with pytest.raises(BadInput, match="not a database"), open_store(tmp_path):
        pass
