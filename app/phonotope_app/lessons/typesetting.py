"""Turns a rule's LaTeX into outlines, in the view server, so that the window can scale them."""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from phonotope.base.arrays import Floats, Ints
from phonotope.charts.notation import Rule
from phonotope.errors import InputError

MOVE, LINE, QUADRATIC, CUBIC = 1, 2, 3, 4
"""matplotlib's codes of a path's vertices. Any other code closes an outline."""
_SUM = re.compile(r"\\sum_(\w|\{[^{}]*\})")
_SIGN_AS_SUBSCRIPT = re.compile(r"_([+-])")


@dataclass(frozen=True, eq=False)
class Formula:
    """A typeset formula, and the plain words that stand beside it."""

    vertices: Floats
    """(n, 2), in ems from the left end of the baseline, with y upwards."""
    codes: Ints
    words: str


@dataclass(frozen=True, eq=False)
class TypesetRule:
    source: Rule
    formulas: list[Formula]
    symbols: list[Formula]


def typeset(rule: Rule) -> TypesetRule:
    return TypesetRule(
        rule,
        [_formula(latex, words) for latex, words in rule.formulas.items()],
        [_formula(latex, meaning) for latex, meaning in rule.symbols.items()],
    )


@lru_cache(maxsize=512)
def _formula(latex: str, words: str) -> Formula:
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import TextPath

    # mathtext sets a sum's term hard against its sign, and a sign in a subscript as an operator.
    latex = _SUM.sub(r"\g<0>\\,", latex)
    latex = _SIGN_AS_SUBSCRIPT.sub(r"_{\\!\1\\!}", latex)
    try:
        path = TextPath((0, 0), f"${latex}$", size=1, prop=FontProperties(math_fontfamily="stix"))
    except ValueError as error:
        raise InputError(f"The lesson's formula cannot be typeset: {error}") from error
    return Formula(np.array(path.vertices, np.float32), np.array(path.codes), words)
