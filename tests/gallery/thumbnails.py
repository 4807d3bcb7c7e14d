"""Small pictures, for the start page and the manual."""

from dataclasses import replace

from PIL import Image

from phonotope.charts.scene import Texts
from phonotope_app.main_window.start_page import THUMBNAIL_SIZE, thumbnail_path
from phonotope_app.widgets.canvas import Canvas
from tests.app.driver import wait

_SCALE = 2
"""For screens of high density."""


def save_small(source, target, size=None):
    """With 256 colours, which makes the file a third as large."""
    picture = Image.open(source).convert("RGB")
    picture = picture.resize(size, Image.Resampling.LANCZOS) if size else picture
    # An octree, which Pillow may choose, gives the white plots and the pale panels one colour.
    picture = picture.quantize(256, Image.Quantize.MEDIANCUT, dither=Image.Dither.NONE)
    picture.save(target, optimize=True)


def save_thumbnail(scene, action, dark):
    """The middle of a scene, as large as fills the thumbnail, without axes or labels."""
    left, bottom, right, top = scene.bounds
    half_height = (
        (right - left) * scene.aspect * THUMBNAIL_SIZE.height() / THUMBNAIL_SIZE.width() / 2
    )
    middle = (bottom + top) / 2
    plain = replace(
        scene,
        layers=[layer for layer in scene.layers if not isinstance(layer, Texts)],
        bounds=(left, max(bottom, middle - half_height), right, min(top, middle + half_height)),
        x_label=None,
        y_label=None,
    )
    path = thumbnail_path(action, dark=dark)
    canvas = Canvas(zooms=False)
    canvas.resize(THUMBNAIL_SIZE * _SCALE)
    canvas.show_scene(plain, fresh=True)
    canvas.show()
    wait(50)
    path.parent.mkdir(exist_ok=True)
    canvas.grab().save(str(path))
    canvas.deleteLater()
    wait(1)
    save_small(path, path)
