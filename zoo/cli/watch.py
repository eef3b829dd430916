"""`zoo watch`: plays a trained policy in the terminal, or records it as a GIF."""

import contextlib
import os
import sys
import time
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gymnasium
from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from zoo.api.policy import Policy
from zoo.api.policy_loading import load_policy
from zoo.interface.errors import BadInput, summarise
from zoo.report import watched_frames
from zoo.report.formatting import printable

# These settings let Pygame draw without a display, and silence its greeting.
HEADLESS = {
    "SDL_VIDEODRIVER": "dummy",
    "SDL_AUDIODRIVER": "dummy",
    "PYGAME_HIDE_SUPPORT_PROMPT": "1",
}
DEFAULT_FPS = 4


@dataclass(frozen=True)
class WatchOptions:
    episodes: int
    fps: float | None
    gif: Path | None


def watch(
    folder: Path,
    matchup: str,
    agent: str,
    seed: int | None,
    file: Path | None,
    options: WatchOptions,
) -> bool:
    """Returns whether the policy played to the end."""
    if options.gif:
        check_gif(options.gif)
    for name, value in HEADLESS.items():
        os.environ.setdefault(name, value)
    console = Console(file=sys.stdout)
    with contextlib.redirect_stdout(sys.stderr):  # keep plugins' prints out of stdout
        try:
            with warnings.catch_warnings(record=True) as raised:
                policy = load_policy(folder, matchup, agent, seed, file)
            for warning in raised:
                print(f"warning: {printable(str(warning.message))}")
            play(console, policy, options)
        except (BadInput, BrokenPipeError):
            raise
        except Exception as error:
            print(printable(f"Playing '{agent}' failed: {summarise(error)}"))
            return False
    return True


def check_gif(path: Path) -> None:
    if path.suffix.lower() != ".gif" or path.is_dir() or not path.absolute().parent.is_dir():
        raise BadInput(
            f"cannot write {path}. Give a name that ends in .gif, in a folder that exists."
        )


def play(console: Console, policy: Policy, options: WatchOptions) -> None:
    with policy.make_env() as env:
        offered = env.metadata.get("render_modes", ())
        fps = options.fps or env.metadata.get("render_fps") or DEFAULT_FPS
    if options.gif:
        mode = render_mode(policy, [each for each in ("rgb_array", "ansi") if each in offered])
        if mode is None:
            raise BadInput(
                "this environment renders neither 'rgb_array' nor 'ansi', so has no GIF."
            )
        frames = captioned_frames(policy, options.episodes, mode)
        watched_frames.write_gif((frame for frame, _ in frames), options.gif, fps)
        print(f"Wrote {options.gif}")
        return
    wanted = ("ansi", "rgb_array") if console.color_system else ("ansi",)
    mode = render_mode(policy, [each for each in wanted if each in offered])
    if mode is None:
        why = "Pictures need a terminal with colours, or --gif" if "rgb_array" in offered else None
        print(f"{why or 'This environment renders nothing'}; here are the steps.")
    show(console, captioned_frames(policy, options.episodes, mode), fps)


def render_mode(policy: Policy, modes: Sequence[str]) -> str | None:
    """Return the first of the modes that works with the installed packages."""
    for mode in modes:
        try:
            with policy.make_env(mode) as env:
                env.reset(seed=0)
                env.render()
            return mode
        except (gymnasium.error.DependencyNotInstalled, ImportError) as error:
            fix = "pip install pygame-ce" if "pygame" in str(error) else summarise(error)
            if mode == modes[-1]:
                raise BadInput(f"drawing this environment needs another package: {fix}") from None
            print(f"Drawing its text. For pictures: {fix}")
    return None


def captioned_frames(policy: Policy, episodes: int, mode: str | None) -> Iterator[tuple[Any, str]]:
    """Play the episodes, and yield each rendered frame with a caption."""
    for episode in range(episodes):
        total = 0.0
        for step, (env, action, reward) in enumerate(policy.episode(episode, mode)):
            total += reward
            caption = f"episode {episode + 1}, step {step}"
            if step:
                taken = " ".join(str(action).split())
                caption += f": action {taken}, reward {reward:g}, return {total:g}"
            yield env.render() if mode else None, caption


def show(console: Console, frames: Iterator[tuple[Any, str]], fps: float) -> None:
    def screen(frame: Any, caption: str) -> Group:
        size = console.width, console.height - 3
        picture = [] if frame is None else [watched_frames.as_text(frame, *size)]
        return Group(*picture, Text(printable(caption)))

    if not console.is_interactive:
        for captioned in frames:
            console.print(screen(*captioned), soft_wrap=True)
        return
    with Live(console=console, auto_refresh=False, redirect_stdout=False) as live:
        for captioned in frames:
            due = time.monotonic() + 1 / fps
            live.update(screen(*captioned), refresh=True)
            time.sleep(max(due - time.monotonic(), 0))
