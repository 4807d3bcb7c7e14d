"""How the lessons write their numbers."""

from collections.abc import Iterable

import numpy as np

from phonotope.plugin import Floats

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


def move(name: str, old: Floats, factor: float, new: Floats) -> str:
    """One prototype's update, by `factor` times its distance from the sample."""
    signed = f"{'+' if factor >= 0 else '−'} {abs(factor):.3f}"
    return f"{name} ← {vector(old)} {signed}·(x − {name}) = {vector(new)}"
