"""Turns an environment's rendered frames into text for a terminal, or into a GIF."""

from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from rich.color import Color
from rich.console import Console
from rich.style import Style
from rich.text import Text

from zoo.report.writing_files import atomic_write

MAX_FRAMES = 600
MAX_SIDE = 640  # pixels
MIN_FRAME_MS = 20  # browsers slow shorter frames down
LAST_FRAME_MS = 1000
CHAR_WIDTH, LINE_HEIGHT = 15, 29  # pixels
BACKGROUND, FOREGROUND = (28, 30, 34), (233, 233, 230)


def picture_of(frame: Any) -> Image.Image:
    if isinstance(frame, str):
        return draw_text(Text.from_ansi(frame))
    if np.ndim(frame) not in (2, 3):
        raise ValueError(
            f"render() gave {type(frame).__name__}, which is neither text nor a picture"
        )
    return Image.fromarray(np.asarray(frame, np.uint8)).convert("RGB")


def as_text(frame: Any, columns: int, lines: int) -> Text:
    """Return a frame as terminal text. A picture becomes half blocks, two pixels to each."""
    if isinstance(frame, str):
        return Text.from_ansi(frame.rstrip("\n"), no_wrap=True)
    picture = picture_of(frame)
    scale = min(columns / picture.width, 2 * lines / picture.height, 1)
    size = max(int(picture.width * scale), 1), 2 * max(int(picture.height * scale / 2), 1)
    pixels = np.asarray(picture.resize(size, Image.Resampling.BOX)).tolist()

    def block(top: list[int], bottom: list[int]) -> tuple[str, Style]:
        return "▀", Style.from_color(Color.from_rgb(*top), Color.from_rgb(*bottom))

    pairs = zip(pixels[::2], pixels[1::2], strict=True)
    return Text("\n", no_wrap=True).join(Text.assemble(*map(block, *pair)) for pair in pairs)


def draw_text(text: Text) -> Image.Image:
    """Draw text as a picture. Colours are kept, as they may be all that marks the agent."""
    # Matplotlib ships a font of fixed width, and need not be imported for it.
    package = find_spec("matplotlib")
    assert package is not None
    path = Path(package.origin or "").with_name("mpl-data") / "fonts/ttf/DejaVuSansMono.ttf"
    font, lines, console = ImageFont.truetype(path, 24), text.split(), Console()
    size = CHAR_WIDTH * (max(map(len, lines), default=0) + 2), LINE_HEIGHT * (len(lines) + 1)
    picture = Image.new("RGB", size, BACKGROUND)
    pen = ImageDraw.Draw(picture)
    for row, line in enumerate(lines):
        for column, character in enumerate(line.plain):
            style = line.get_style_at_offset(console, column)
            x, y = CHAR_WIDTH * (column + 1), LINE_HEIGHT * row + LINE_HEIGHT // 2
            if style.bgcolor:
                pen.rectangle(
                    (x, y, x + CHAR_WIDTH, y + LINE_HEIGHT), style.bgcolor.get_truecolor()
                )
            pen.text(
                (x, y), character, style.color.get_truecolor() if style.color else FOREGROUND, font
            )
    return picture


def write_gif(frames: Iterable[Any], path: Path, fps: float) -> None:
    """Write a GIF. A long episode keeps every second frame, or fourth and so on, and the last."""
    kept: list[Image.Image] = []
    stride = 1
    for i, frame in enumerate(frames):
        if i % stride == 0:
            kept.append(gif_frame(frame))
        if len(kept) > MAX_FRAMES:
            kept, stride = kept[::2], 2 * stride
    if i % stride:
        kept.append(gif_frame(frame))
    size = max(each.width for each in kept), max(each.height for each in kept)
    first, *rest = (each if each.size == size else padded(each, size) for each in kept)
    durations = [*[max(round(1000 / fps), MIN_FRAME_MS)] * len(rest), LAST_FRAME_MS]
    with atomic_write(path) as draft:
        first.save(draft, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)


def gif_frame(frame: Any) -> Image.Image:
    picture = picture_of(frame)
    picture.thumbnail((MAX_SIDE, MAX_SIDE))
    return picture.quantize(method=Image.Quantize.FASTOCTREE)


def padded(picture: Image.Image, size: tuple[int, int]) -> Image.Image:
    """Pad a frame at the top, since the lines that a text frame gains are usually a heading."""
    canvas = Image.new("RGB", size, BACKGROUND)
    canvas.paste(picture, (0, size[1] - picture.height))
    return canvas
