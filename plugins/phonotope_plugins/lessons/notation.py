"""How the formulas write numbers, and how a picture marks the point that a formula works out."""

from collections.abc import Iterable

import numpy as np

from phonotope.plugin import Dots, Floats, Scene, Texts, palette

_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def number(value: float, decimals: int = 2) -> str:
    """With a true minus sign, and never as −0."""
    return f"{round(float(value), decimals) + 0.0:.{decimals}f}".replace("-", "−")


def numbers(values: Iterable[float], decimals: int = 2) -> str:
    return ", ".join(number(value, decimals) for value in values)


def significant(value: float) -> str:
    """Three significant digits, with no exponent."""
    return np.format_float_positional(value, 3, unique=False, fractional=False, trim="-")


def vector(values: Iterable[float], decimals: int = 2) -> str:
    """It is never broken between two lines."""
    return f"({numbers(values, decimals)})".replace(" ", "\N{NO-BREAK SPACE}")


def indexed(symbol: str, index: int) -> str:
    """Such as μ₃."""
    return symbol + str(index).translate(_SUBSCRIPTS)


def move(name: str, old: Floats, factor: str, new: Floats) -> str:
    """One prototype's update, in two lines. `factor` has its sign, as in "+ 0.3"."""
    return f"{name} ← {vector(old)} {factor}·(x − {name})\n      = {vector(new)}"


def mark_example(scene: Scene, point: Floats) -> Scene:
    """Ring a (2,) point, and call it x."""
    scene.layers.append(Dots(point[None], palette.MARK, 16, hollow=True))
    scene.layers.append(Texts(point[None], ["x"], palette.rgba([palette.MARK]), size=1.2, lift=1))
    return scene
