import io
import sys

import numpy as np
import pytest
from PIL import Image, ImageSequence
from rich.console import Console
from typer.testing import CliRunner

from zoo.cli import watch
from zoo.cli.app import app
from zoo.interface.errors import BadInput
from zoo.report import watched_frames

FILE = """
seeds: 2
matchups:
  grid: {env: zoo/GridWorld-v0, steps: 3000, max_episode_steps: 50, agents: [q-learning]}
  lake: {env: FrozenLake-v1, env_kwargs: {is_slippery: false}, steps: 9, agents: [value-iteration]}
  pole: {env: CartPole-v1, steps: 9, max_episode_steps: 3, agents: [random]}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    file = tmp_path_factory.mktemp("watch") / "zoo.yaml"
    file.write_text(FILE)
    assert CliRunner().invoke(app, ["run", str(file), "--workers", "1"]).exit_code == 0
    return file.parent / "results/zoo"


@pytest.fixture
def command(folder):
    def invoke(*arguments):
        line = ["watch", str(folder), *map(str, arguments)]
        return CliRunner().invoke(app, line, catch_exceptions=False)

    return invoke


@pytest.fixture
def no_pygame(monkeypatch):
    monkeypatch.setitem(sys.modules, "pygame", None)


def frames_of(path):
    with Image.open(path) as gif:
        return [np.asarray(frame.convert("RGB")) for frame in ImageSequence.Iterator(gif)]


def test_a_trained_policy_walks_to_the_goal(command):
    lines = command("grid", "q-learning", "--seed", 1).stdout.splitlines()
    assert lines[:4] == ["...G", ".#.P", "A...", "episode 1, step 0"]
    assert lines[-4:] == [
        "...A",
        ".#.P",
        "S...",
        "episode 1, step 5: action 1, reward 1, return 0.96",
    ]


def test_a_gif_has_a_frame_for_each_step(command, tmp_path):
    command("grid", "q-learning", "--gif", tmp_path / "a.gif", "--episodes", 2)
    frames = frames_of(tmp_path / "a.gif")
    assert len(frames) == 12
    assert frames[5][12, -12] == pytest.approx((0, 114, 178), abs=8)  # the agent, on the goal


def test_without_pygame_a_gif_shows_the_text_or_the_fix_is_named(command, tmp_path, no_pygame):
    assert (
        "pip install pygame-ce"
        in command("lake", "value-iteration", "--gif", tmp_path / "a.gif").stderr
    )
    red = [(frame[..., 0] > 100) & (frame[..., 1] < 20) for frame in frames_of(tmp_path / "a.gif")]
    assert len({mark.argmax() for mark in red}) == 7  # the cells of a shortest path
    with pytest.raises(BadInput, match="pip install pygame-ce"):
        command("pole", "random", "--gif", tmp_path / "b.gif")
    assert not (tmp_path / "b.gif").exists()


def test_a_pipe_gets_the_steps_of_an_environment_without_text(command):
    done = command("pole", "random")
    assert done.stdout.splitlines()[-1].endswith("reward 1, return 3")
    assert "--gif" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["grid", "q-lerning"], "Did you mean 'q-learning'"),
        (["grid", "q-learning", "--seed", 7], "no good run on seed 7"),
        (["grid", "q-learning", "--gif", "zoo.yaml"], "ends in .gif"),
    ],
)
def test_bad_input_is_explained(command, arguments, words):
    with pytest.raises(BadInput, match=words):
        command(*arguments)


def test_a_terminal_gets_two_pixels_a_character_within_its_size():
    frame = np.zeros((400, 800, 3), np.uint8)
    frame[:20] = (255, 0, 0)
    options = {"force_terminal": True, "color_system": "truecolor", "force_interactive": True}
    console = Console(file=io.StringIO(), width=40, height=30, no_color=False, **options)
    watch.show(console, iter([(frame, "[bold]x")]), 1000)
    text = console.file.getvalue()
    assert watched_frames.as_text(frame, 40, 27).plain.splitlines() == ["▀" * 40] * 10
    assert "38;2;255;0;0;48;2;0;0;0m▀" in text
    assert "[bold]x" in text


def test_a_long_gif_is_thinned_and_keeps_its_last_frame(tmp_path, monkeypatch):
    monkeypatch.setattr(watched_frames, "MAX_FRAMES", 4)
    watched_frames.write_gif(
        (np.full((2, 2, 3), 20 * i) for i in range(11)), tmp_path / "a.gif", 30
    )
    assert [frame[0, 0, 0] for frame in frames_of(tmp_path / "a.gif")] == [0, 80, 160, 200]
