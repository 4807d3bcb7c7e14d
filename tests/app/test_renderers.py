"""The same scene on screen and on paper, and the plot under the mouse and the keyboard."""

import io
import re
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QColor, QFont, QPalette
from PySide6.QtTest import QTest

from phonotope.charts import palette
from phonotope.charts.figure import Style, figure_bytes, save_figure
from phonotope.charts.figure_renderer import FigureRenderer
from phonotope.charts.labels import LabelPlacer
from phonotope.charts.plots import line_plot
from phonotope.charts.scene import Cells, Dots, Lines, Picture, Scene, Shapes, Texts, boxes
from phonotope_app.scenes.animation import animate
from phonotope_app.widgets import painting
from phonotope_app.widgets.canvas import Canvas
from phonotope_app.widgets.theme import theme
from phonotope_plugins.charts.pies import pies
from tests.app.charting import layers, trained, vowel_map, write_vowels
from tests.helpers import cli, refusal

WHITE = np.full(4, 255, np.uint8)


@pytest.mark.skipif(not hasattr(QFont.Tag, "fromString"), reason="PySide6 6.8.0 has no font tags.")
@pytest.mark.parametrize("vowel", "ɔɛ")
def test_a_nasal_vowel_has_its_tilde_above_it(qapp, vowel):
    def top(text):
        image = painting._text_image(text, qapp.font().family(), 30, (0, 0, 0, 255), None, 1.0)
        return (
            np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), -1).any(1).argmax()
        )

    theme.apply("light")
    assert top(vowel + "\u0303") < top(vowel) - 3


@pytest.fixture
def canvas(qtbot):
    made = Canvas()
    colours = made.palette()
    colours.setColor(QPalette.ColorRole.Base, QColor("white"))
    colours.setColor(QPalette.ColorRole.Text, QColor("black"))
    made.setPalette(colours)
    made.resize(500, 400)
    made.show()
    qtbot.addWidget(made)
    return made


def pixel_of(canvas, point):
    return canvas.mapFromScene(canvas.box.mapViewToScene(QPointF(*point)))


def on_screen(canvas, scene, points):
    """The RGB colours at points given in data units."""
    canvas.show_scene(scene, fresh=True)
    QTest.qWait(1)
    image = canvas.grab().toImage()
    return np.array([image.pixelColor(pixel_of(canvas, point)).getRgb()[:3] for point in points])


def on_paper(scene, points):
    figure = FigureRenderer(scene, **vars(Style(dpi=200))).render()
    figure.savefig(file := io.BytesIO(), format="png")
    x, y = figure.axes[0].transData.transform(points).astype(int).T
    return np.array(Image.open(file))[-1 - y, x, :3].astype(int)


def test_an_overlay_covers_the_picture_but_not_its_labels(canvas):
    middle = np.array([[0.5, 0.5]])
    scene = Scene(layers=[Dots(middle, "#0000ff", 90), Texts(middle, ["█"], size=2)])
    canvas.show_overlay([Dots(middle, "#ff0000", 90)])
    label, beside = on_screen(canvas, scene, [(0.5, 0.5), (0.56, 0.5)]).tolist()
    assert (label, beside) == ([0, 0, 0], [255, 0, 0])


@pytest.mark.parametrize("reversed_axes", [False, True])
def test_both_renderers_put_every_kind_of_layer_in_the_same_place(canvas, reversed_axes):
    colours = palette.series(np.arange(8))
    square = boxes(np.array([-0.5]), -5, np.array([0.5]), 5)[0]
    scene = Scene(bounds=(0, 0, 6, 40), equal=True, aspect=10, x_label="x", y_label="y")
    scene.reversed_axes = reversed_axes
    scene.layers = [
        Cells(np.array([[1, 10.0]]), square, colours[:1]),
        Shapes(square[None] + (1, 30), colours[1:2]),
        Dots(np.array([[2.5, 10]]), colours[2:3], 14),
        Lines(np.array([[[2, 30], [3, 30.0]]]), palette.SERIES[3], 8),
        Picture(colours[4:].reshape(2, 2, 4), (4, 10, 6, 30)),
    ]
    points = [(1, 10), (1, 30), (2.5, 10), (2.5, 30), (4.5, 15), (5.5, 15), (4.5, 25), (5.5, 25)]
    for found in (on_screen(canvas, scene, points), on_paper(scene, points)):
        assert np.abs(found - colours[:, :3]).max() <= 2
    step = pixel_of(canvas, (2, 20)) - pixel_of(canvas, (1, 10))
    assert abs(step.x() + step.y()) <= 2 and (step.x() < 0) == reversed_axes


@pytest.mark.parametrize("shape", ["6x8", "16x16"])
def test_both_renderers_give_a_map_s_cells_their_colours(canvas, shape):
    """The screen draws a small map as polygons, and a large one as an image."""
    scene = trained("som", "example:vowels", {"shape": shape}).scene("classes", Labels="none")
    cells = layers(scene, Cells)[0]
    wanted = palette.blended(cells.colours, WHITE)[:, :3]
    for found in (on_screen(canvas, scene, cells.centres), on_paper(scene, cells.centres)):
        assert np.abs(found - wanted).max() <= 2


def test_labels_on_paper_do_not_collide():
    scene = trained("som", "example:words", {"shape": "10x12"}, scaling="none").scene("names")
    figure = FigureRenderer(scene, **vars(Style())).render()
    extents = [text.get_window_extent().padded(-1) for text in figure.axes[0].texts]
    assert len(extents) > 30 and not any(a.overlaps(b) for a, b in combinations(extents, 2))


@given(seed=st.integers(0, 999))
def test_labels_are_thinned_legible_and_revealed_by_zooming(seed):
    random = np.random.default_rng(seed)
    points, fills = random.random((60, 2)), random.integers(0, 256, (60, 4), np.uint8)
    layer = Texts(points, ["word"] * 60, backgrounds=fills)

    def placed(size):
        placer = LabelPlacer((size, size), lambda _: 2.0, (9, 12), 255 - WHITE, WHITE)
        return placer.place(layer, points * size, np.full(2, size))

    few = placed(100)
    assert len(few) < len(placed(1000))
    assert all(abs(a.x - b.x) >= 24 or abs(a.y - b.y) >= 12 for a, b in combinations(few, 2))
    assert all(palette.contrast(np.array(each.colour), np.array(each.halo)) >= 4.5 for each in few)


def test_every_class_colour_stands_out_on_dark_paper():
    assert palette.contrast(palette.rgba(palette.SERIES), palette.rgba(["#242424"])).min() >= 3


def test_ticks_of_large_close_numbers_differ(canvas):
    steps = np.arange(166_555.0, 166_570)
    canvas.show_scene(line_plot({"": (steps, 1 + steps / 1e9)}, "step", "error"), fresh=True)
    QTest.qWait(1)
    for side in ("bottom", "left"):
        axis = canvas.getAxis(side)
        texts = axis.tickStrings(axis.tickValues()[0][1])
        assert len(set(texts)) == len(texts) > 1


def test_a_plot_is_read_zoomed_and_used_by_keyboard(canvas):
    scene, clicks = vowel_map().scene("hits"), []
    canvas.show_scene(scene, fresh=True)
    canvas.stroked = lambda points, ended: clicks.append(canvas.hit_at(points[0]).number)
    QTest.qWait(1)
    QTest.mouseMove(canvas.viewport(), pixel_of(canvas, scene.targets.points[9] + 0.3))
    assert canvas.readout == scene.targets.tips[9]
    for key in (Qt.Key.Key_Right, Qt.Key.Key_Return, Qt.Key.Key_Down, Qt.Key.Key_Return):
        QTest.keyClick(canvas, key)
    assert clicks[0] == 10 and clicks[1] in (18, 19)
    whole = np.array(canvas.box.viewRange())
    QTest.keyClick(canvas, Qt.Key.Key_Plus)
    zoomed = np.array(canvas.box.viewRange())
    assert np.ptp(zoomed, axis=1) == pytest.approx(np.ptp(whole, axis=1) / 1.4, rel=0.01)
    QTest.mousePress(canvas.viewport(), Qt.MouseButton.RightButton, pos=QPoint(200, 200))
    QTest.mouseMove(canvas.viewport(), QPoint(150, 200))
    QTest.mouseRelease(canvas.viewport(), Qt.MouseButton.RightButton, pos=QPoint(150, 200))
    moved = canvas.box.viewRange()[0][0] - zoomed[0, 0]
    assert moved == pytest.approx(50 * canvas.pixel_size()[0], rel=0.05)
    QTest.keyClick(canvas, Qt.Key.Key_0)
    assert np.array(canvas.box.viewRange()) == pytest.approx(whole)


@pytest.mark.parametrize("key, limit", [(Qt.Key.Key_Plus, 2000), (Qt.Key.Key_Minus, 0.1)])
def test_zooming_stops_at_a_limit(canvas, key, limit):
    canvas.show_scene(vowel_map().scene("u-matrix"), fresh=True)
    QTest.qWait(1)
    whole = np.ptp(canvas.box.viewRange()[0])
    for _ in range(60):
        QTest.keyClick(canvas, key)
    canvas.grab()
    assert whole / np.ptp(canvas.box.viewRange()[0]) == pytest.approx(limit, rel=0.01)


def test_a_figure_has_its_width_is_vectors_and_can_be_grey(tmp_path):
    scene = vowel_map().scene("classes")
    svg = figure_bytes(scene, Style(width=100), ".svg").decode()
    assert float(re.search(r'width="([\d.]+)pt"', svg)[1]) == pytest.approx(100 / 25.4 * 72)
    assert "<image" not in svg
    save_figure(scene, Style(greyscale=True, dpi=60), tmp_path / "a.png")
    assert np.ptp(np.array(Image.open(tmp_path / "a.png"))[..., :3], axis=2).max() == 0


def test_an_animation_is_slow_enough_to_follow(tmp_path):
    run = trained("kmeans", "example:faithful-kmeans", {"n_clusters": 2, "n_init": 1}).run
    animate(run, ("Codebook", "Cells", {}), Style(dpi=40), tmp_path / "a.gif", False, lambda *_: 0)
    with Image.open(tmp_path / "a.gif") as gif:
        durations = [gif.seek(at) or gif.info["duration"] for at in range(gif.n_frames)]
    # Steps that change no point differ only in their captions, or the GIF would merge them.
    assert len(durations) == len(run.history) and min(durations) >= 250 and sum(durations) > 5000


def test_the_command_draws_the_scores_of_the_data_that_it_is_given(tmp_path):
    own, other = write_vowels(tmp_path / "own.csv"), write_vowels(tmp_path / "other.csv", 400)
    other.write_text(other.read_text("utf-8").replace(".", "1.").replace("vowel", "v"), "utf-8")
    model, figure = tmp_path / "model.npz", tmp_path / "figure.svg"
    cli("train", "lvq", own, "--label", "vowel", "-o", model)
    cli("figure", model, other, "--label", "v", "--view", "confusion", "-o", figure)
    assert "400 rows of other.csv" in figure.read_text("utf-8")
    figure.write_text("mine")
    assert "--overwrite" in refusal("figure", model, "--view", "confusion", "-o", figure)
    cli("figure", model, "--view", "confusion", "-o", figure, "--overwrite")
    assert "rows of own.csv" in figure.read_text("utf-8")


@pytest.mark.parametrize("count", [4, 2500])
def test_pies_are_the_same_as_polygons_and_as_an_image(canvas, count):
    centres = np.column_stack(np.divmod(np.arange(count), 50)).astype(float)
    colours = palette.series(np.tile([0, 1], count))
    layer = pies(centres, np.arange(count).repeat(2), np.tile([1, 3], count), colours)
    points = centres[3] + [(0.2, 0.2), (0.2, -0.2), (-0.2, 0.2), (0.47, 0.47)]
    found = on_screen(canvas, Scene(layers=[layer], bounds=(-1, 2, 1, 4)), points)
    assert np.abs(found - np.vstack([colours[[0, 1, 1]], WHITE])[:, :3]).max() <= 2
