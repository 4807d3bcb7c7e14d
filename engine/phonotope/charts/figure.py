"""Scenes as figures for papers and slides."""

import io
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from phonotope.base.outputs import FIGURE, writing_output
from phonotope.base.params import param, parameters
from phonotope.charts.scene import Scene
from phonotope.errors import InputError

FORMATS = (".pdf", ".svg", ".png")
ANIMATION = ".gif"
MILLIMETRES_PER_INCH = 25.4
_ANIMATION_MILLISECONDS = 10_000
_FRAME_MILLISECONDS = 250, 1500
"""The shortest and the longest time that a frame is shown."""
_FIRST_FRAME_MILLISECONDS = 1500
_LAST_FRAME_MILLISECONDS = 3000


@parameters
class Style:
    width: float = param(85.0, "The figure's width.", title="Width", unit="mm", low=30, high=600)
    font: float = param(8.0, "The size of its text.", title="Text size", unit="pt", low=4, high=40)
    dpi: int = param(
        300, "For PNG files and animations.", title="Resolution", unit="dpi", low=30, high=1200
    )
    greyscale: bool = param(False, "Use no colour.", title="Greyscale")
    caption: bool = param(False, "Write the view's caption beneath.", title="Caption")


def drawn_figure(scene: Scene, style: Style, axes: Any = None) -> Any:
    """The scene as a matplotlib figure: a new one, or the one to which these `axes` belong."""
    # Imported late: matplotlib is slow to load, and the window needs only Style.
    import matplotlib

    from phonotope.charts.figure_renderer import FigureRenderer

    # Users' labels stay text, even between dollar signs.
    settings: Any = {"font.size": style.font, "text.parse_math": False, "axes.linewidth": 0.5}
    with matplotlib.rc_context(settings):
        return FigureRenderer(scene, axes, **vars(style)).render()


def figure_bytes(scene: Scene, style: Style, suffix: str) -> bytes:
    """The content of a file with one of the suffixes in FORMATS."""
    import matplotlib

    figure = drawn_figure(scene, style)
    file = io.BytesIO()
    with matplotlib.rc_context({"pdf.fonttype": 42, "svg.hashsalt": "phonotope"}):
        figure.savefig(file, format=suffix[1:].lower())
    return file.getvalue()


def save_figure(scene: Scene, style: Style, path: Path, overwrite: bool = False) -> None:
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"A figure's name ends in {', '.join(FORMATS)}, and {path.name} does not.")
    with writing_output(path, FIGURE, overwrite=overwrite) as temporary:
        temporary.write_bytes(figure_bytes(scene, style, path.suffix))


def save_animation(
    scenes: Iterable[Scene], style: Style, path: Path, overwrite: bool = False
) -> None:
    """A GIF that lasts about ten seconds, and rests on its first and last frames."""
    from PIL import Image

    if path.suffix.lower() != ANIMATION:
        raise InputError(f"An animation's name ends in {ANIMATION}, and {path.name} does not.")
    pictures = [Image.open(io.BytesIO(figure_bytes(scene, style, ".png"))) for scene in scenes]
    size = pictures[0].width, max(picture.height for picture in pictures)
    frames = [Image.new("RGB", size, "white") for _ in pictures]
    for frame, picture in zip(frames, pictures, strict=True):
        frame.paste(picture)
    shortest, longest = _FRAME_MILLISECONDS
    durations = [max(shortest, min(longest, _ANIMATION_MILLISECONDS // len(frames)))] * len(frames)
    durations[0] = _FIRST_FRAME_MILLISECONDS
    durations[-1] = _LAST_FRAME_MILLISECONDS
    with writing_output(path, FIGURE, overwrite=overwrite) as temporary:
        frames[0].save(
            temporary, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0
        )
