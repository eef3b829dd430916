import contextlib
import json
import shutil
import sqlite3
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import zoo
from zoo.interface.errors import BadInput
from zoo.records.result import Result
from zoo.report.board import board, open_results
from zoo.report.export import BOARD_FORMATS, records
from zoo.store.database import FILE, FORMAT, open_store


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


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_the_sample_of_every_format_opens_whole(tmp_path, number):
    """Each sample's `export.json` is what the release that wrote it printed. Never rewrite one."""
    sample = Path(__file__).parent / f"samples/format-{number}"
    folder = shutil.copytree(sample, tmp_path / "copy")
    expected = json.loads((folder / "export.json").read_text())
    with open_results([folder]) as store:
        found, page = list(records(store, curves=True)), BOARD_FORMATS["html"](board(store))
        learner = store.matchups()[0].entries[0]
        weights = safetensors.numpy.load(store.policy(learner.key, 0))["weights"]
        assert (list(store.provenances(key=learner.key)), store.source()) == (
            [learner.key],
            "../../zoo.yaml",
        )
    assert all(new.items() >= old.items() for new, old in zip(found, expected, strict=True))
    assert {record["status"] for record in found} == {"ok", "failed"}
    assert (weights.any(), learner.label in page) == (True, True)
    assert (folder / FILE).read_bytes() == (sample / FILE).read_bytes()


@pytest.mark.filterwarnings("ignore:the code behind")
def test_policies_of_format_1_act_as_they_did(tmp_path):
    """`actions.json` has an episode of each, as the release that trained them played it."""
    folder = shutil.copytree(Path(__file__).parent / "samples/format-1-policies", tmp_path / "copy")
    results = zoo.load(folder / "stored", source=folder / "zoo.yaml")
    for name, expected in json.loads((folder / "actions.json").read_text()).items():
        _, *steps = results.policy(*name.split()).episode(0)
        assert [np.asarray(action).tolist() for _, action, _ in steps] == expected, name
