"""A chart plugin that passes a wrong type is told which field is wrong, and what it takes."""

import numpy as np
import pytest

from phonotope.plugin import Chart, Dots, InputError, Lines, Scene, Shapes, Texts, rgba

POINTS = np.zeros((3, 2))


def call(chart_input):
    return chart_input()


def draw(make_scene):
    return Chart(name="mine", target=f"{__name__}:call").draw(make_scene)


@pytest.mark.parametrize(
    ("make_layer", "message"),
    [
        (lambda: Shapes(POINTS[None], "#ff0000"), r"Shapes.colours .* \(1, 4\), not the text"),
        (lambda: Dots(POINTS, "red"), "Dots.colours must be .#rrggbb.* not the text 'red'"),
        (lambda: Dots(POINTS, np.ones((3, 4))), "whole numbers from 0 to 255"),
        (lambda: Dots(POINTS, rgba(["#ff0000"])), r"shape \(3, 4\), not an array"),
        (lambda: Dots(POINTS, rgba("#ff0000")), "rgba takes a list"),
        (lambda: Dots(POINTS, rgba(["red"] * 3)), "not 'red'"),
        (lambda: Dots(POINTS.tolist()), "Dots.points .* not a list"),
        (lambda: Lines(POINTS), r"Lines.points .* \(lines, points, 2\)"),
        (lambda: Texts(POINTS, [1, 2, 3]), "3 strings"),
        (lambda: POINTS, "a layer must be"),
    ],
)
def test_a_wrong_field_is_named(make_layer, message):
    with pytest.raises(InputError, match=f"'mine' cannot be drawn: .*{message}"):
        draw(lambda: Scene(layers=[make_layer()]))


def test_a_chart_must_return_a_scene():
    scene = Scene(layers=[Dots(POINTS, "#ff000080"), Texts(POINTS, ["a", "b", "c"])])
    assert draw(lambda: scene) is scene
    with pytest.raises(InputError, match="must return a Scene, not None"):
        draw(lambda: None)
