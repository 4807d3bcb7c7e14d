"""Small pictures, for the start page and the manual."""

from dataclasses import replace

from PIL import Image

from phonotope.charts.scene import Dots, Texts
from phonotope_app.main_window.start_page import thumbnail_path
from phonotope_app.widgets.canvas import Canvas
from tests.app.driver import wait

_SCALE = 2
"""For screens of high density."""
_DRAWN_PIXELS = 252


def save_small(source, target, size=None):
    """With 256 colours, which makes the file a third as large."""
    picture = Image.open(source).convert("RGB")
    picture = picture.resize(size, Image.Resampling.LANCZOS) if size else picture
    picture.quantize(256, dither=Image.Dither.NONE).save(target, optimize=True)


def save_thumbnail(scene, size, action, dark, *, words=False):
    """The scene without its axes and labels. A picture of `words` gets a dot in place of each."""
    layers = [each for each in scene.layers if not isinstance(each, Texts)]
    if words:
        written = (each for each in scene.layers if isinstance(each, Texts))
        layers += [Dots(each.points, each.colours, 16) for each in written]
    side, path = _SCALE * size.width(), thumbnail_path(action, dark=dark)
    canvas = Canvas(zooms=False)
    canvas.resize(_DRAWN_PIXELS, _DRAWN_PIXELS)
    canvas.show_scene(replace(scene, layers=layers, x_label=None, y_label=None), fresh=True)
    canvas.show()
    wait(50)
    path.parent.mkdir(exist_ok=True)
    canvas.grab().save(str(path))
    canvas.deleteLater()
    wait(1)
    save_small(path, path, (side, side))
