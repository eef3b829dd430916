"""Figures and TensorBoard's files."""

import struct
import sys
from xml.etree import ElementTree

import pytest
from tensorboardX.proto.event_pb2 import Event

from zoo.interface.errors import BadInput
from zoo.report.figures import write_figures
from zoo.report.tensorboard import write_events
from zoo.store.database import open_store

ODD = r"../_<b>$\oops{$"  # which Matplotlib would fail to parse as a formula
AGENTS = {ODD: [1.0, 2.0, 4.0], "base": [3.0, 4.0, None], "lost": [None] * 3, "planner": [9.0] * 3}


def test_every_figure_is_written_and_labels_stay_text(made, tmp_path):
    board = made({ODD: AGENTS, "overall": {ODD: [1.0], "base": [2.0]}}, gauge=ODD)
    paths = list(write_figures(board, tmp_path / "out", "svg", "seconds"))
    parts = ["curves", "online", "seeds", "policies", "gauge.b_oops"]
    assert [path.stem for path in paths] == [
        *(f"overall.{part}" for part in ("iqm", "profiles", "improvement")),
        *(f"{name}.{part}" for name in ("b_oops", "overall_2") for part in parts),
    ]
    assert set(paths) == set((tmp_path / "out").iterdir())
    for path in paths:
        assert not list(ElementTree.parse(path).iter("b"))
        assert "oops" in path.read_text(encoding="utf-8")


@pytest.mark.parametrize(("suffix", "magic"), [("pdf", b"%PDF"), ("png", b"\x89PNG")])
def test_figures_come_in_other_formats(made, tmp_path, suffix, magic):
    path = next(write_figures(made({"m": AGENTS}), tmp_path, suffix, None))
    assert path.read_bytes().startswith(magic)


def test_a_file_in_the_way_of_the_folder_is_left_alone(made, write):
    with pytest.raises(BadInput, match="cannot make the folder"):
        next(write_figures(made({"m": AGENTS}), write("mine", "out"), "svg", None))


def events(path):
    """A record is its length, a checksum, the event and another checksum."""
    data = path.read_bytes()
    while data:
        (length,) = struct.unpack_from("<Q", data)
        yield Event.FromString(data[12 : 12 + length])
        data = data[16 + length :]


def test_tensorboard_gets_each_runs_scores_and_gauges_once(folder, tmp_path):
    with open_store(folder({"m": AGENTS})) as store:
        assert [write_events(store, tmp_path / "tb") for _ in range(2)] == [8, 8]
    (file,) = (tmp_path / "tb/m/base/seed-1").iterdir()
    found = [(e.step, v.tag, v.simple_value) for e in events(file) for v in e.summary.value]
    assert [each for each in found if each[1] in ("score", "gauges/loss")] == [
        *[(3, "score", 0), (6, "score", 4), (6, "gauges/loss", 0.5)],
        *[(9, "score", 4), (9, "gauges/loss", 0.25)],
    ]


def test_a_missing_tensorboardx_is_named(folder, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorboardX.record_writer", None)
    with open_store(folder({"m": AGENTS})) as store, pytest.raises(BadInput, match="pip install"):
        write_events(store, tmp_path / "tb")
