"""Checks the scene that a chart returns, so that a plugin's mistake is named where it was made.

Otherwise it would surface as an obscure error in a renderer, which may be in another process.
"""

import re

import numpy as np

from phonotope.charts.scene import (
    FAINT,
    INK,
    PAPER,
    Cells,
    Dots,
    Lines,
    Picture,
    Scene,
    Shapes,
    Texts,
)

_HEX_COLOUR = re.compile(r"#([0-9a-fA-F]{2}){3,4}")


class SceneError(TypeError):
    """A field of a scene or of one of its layers has the wrong type or shape."""


def check_scene(scene: object) -> Scene:
    """Return the scene, or raise a SceneError that names the first wrong field."""
    if not isinstance(scene, Scene):
        raise SceneError(f"it must return a Scene, not {_described(scene)}")
    for layer in scene.layers:
        _check_layer(layer)
    if np.shape(scene.bounds) != (4,):
        raise SceneError("Scene.bounds must be four numbers: left, bottom, right and top")
    for entry in scene.legend:
        if not isinstance(entry, tuple | list) or len(entry) != 2:
            raise SceneError(f"Scene.legend must list (name, colour), not {_described(entry)}")
        _check_colour("A colour in Scene.legend", entry[1])
    if scene.scale is not None:
        _check_colours("Scale.colours", scene.scale.colours)
    for targets in (scene.targets, scene.row_targets):
        if targets is not None:
            _check_array("Targets.points", targets.points, ("n", 2))
    return scene


def is_hex_colour(value: object) -> bool:
    """Whether it is a text such as "#3388dd", or with an opacity "#3388dd80"."""
    return isinstance(value, str) and _HEX_COLOUR.fullmatch(value) is not None


def _check_layer(layer: object) -> None:
    match layer:
        case Cells():
            _check_array("Cells.centres", layer.centres, ("n", 2))
            _check_array("Cells.corners", layer.corners, ("corners", 2))
            _check_colours("Cells.colours", layer.colours, len(layer.centres))
        case Shapes():
            _check_array("Shapes.outlines", layer.outlines, ("n", "corners", 2))
            _check_colours("Shapes.colours", layer.colours, len(layer.outlines))
        case Picture():
            _check_array("Picture.pixels", layer.pixels, ("rows", "columns", 4))
        case Lines():
            _check_array("Lines.points", layer.points, ("lines", "points", 2))
            _check_colour("Lines.colour", layer.colour)
        case Dots():
            _check_array("Dots.points", layer.points, ("n", 2))
            if isinstance(layer.colours, str):
                _check_colour("Dots.colours", layer.colours)
            else:
                _check_colours("Dots.colours", layer.colours, len(layer.points))
        case Texts():
            _check_texts(layer)
        case _:
            raise SceneError(
                "a layer must be Cells, Shapes, Picture, Lines, Dots or Texts, not "
                + _described(layer)
            )


def _check_texts(layer: Texts) -> None:
    _check_array("Texts.points", layer.points, ("n", 2))
    count = len(layer.points)
    is_list = not isinstance(layer.texts, str) and len(layer.texts) == count
    if not is_list or not all(isinstance(text, str) for text in layer.texts):
        raise SceneError(f"Texts.texts must be a list of {count} strings, one for each point")
    for name, colours in (("colours", layer.colours), ("backgrounds", layer.backgrounds)):
        if colours is not None:
            _check_colours(f"Texts.{name}", colours, count)


def _check_array(field: str, value: object, shape: tuple[str | int, ...], hint: str = "") -> None:
    """In `shape`, a name stands for any length."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "iuf" and value.ndim == len(shape):
        lengths = zip(shape, value.shape, strict=True)
        if all(isinstance(wanted, str) or wanted == length for wanted, length in lengths):
            return
    wanted_shape = ", ".join(map(str, shape))
    raise SceneError(
        f"{field} must be an array of shape ({wanted_shape}), not {_described(value)}{hint}"
    )


def _check_colours(field: str, value: object, count: int | str = "n") -> None:
    hint = '. `rgba(["#rrggbb", ...])` makes such an array of colours'
    _check_array(field, value, (count, 4), hint)
    assert isinstance(value, np.ndarray)
    if value.dtype.kind == "f" and len(value):
        raise SceneError(f"{field} must hold whole numbers from 0 to 255, not {value.dtype}{hint}")


def _check_colour(field: str, value: object) -> None:
    if is_hex_colour(value) or (isinstance(value, str) and value in (INK, FAINT, PAPER)):
        return
    raise SceneError(f'{field} must be "#rrggbb", INK, FAINT or PAPER, not {_described(value)}')


def _described(value: object) -> str:
    if isinstance(value, np.ndarray):
        return f"an array of {value.dtype} with shape {value.shape}"
    if isinstance(value, str):
        return f"the text {value!r}"
    if value is None:
        return "None"
    return f"a {type(value).__name__}"
