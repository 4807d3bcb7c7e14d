"""The symbols of the lessons and of the manual, and the rules that are written in them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

SYMBOLS = {
    "x": "a sample",
    r"\bar{x}": "the mean sample",
    "N": "number of samples",
    "d": "dimensions",
    "m_k": "prototype k",
    "m_c": "the winner",
    "K": "number of prototypes",
    "N_k": "samples of prototype k",
    "t": "step",
    r"\alpha": "learning rate",
    r"\alpha_c": "the winner's rate",
    "h_{ck}": "neighbourhood weight",
    "r_{ck}": "lattice distance from c to k",
    r"\sigma": "width",
    "S": "covariance matrix",
    "u": "a unit vector",
    "U": "the first L principal axes",
    "L": "number of components",
    r"\lambda_i": "variance along axis i",
    "y": "the new coordinates",
    "W": "scatter within clusters",
    "B": "scatter between clusters",
    "T": "total scatter",
    r"\lambda": "penalty",
    "v": "mean variance of a feature",
    r"\gamma_k": "membership of cluster k",
    "b": "fuzziness",
    r"\pi_k": "weight of Gaussian k",
    "D": "mean distortion",
    "C": "a class",
    "P(C)": "its prior",
    "p(x|C)": "its density",
    r"\delta_C": "discriminant of class C",
    "m_+": "prototype of x's class",
    "m_-": "prototype of another class",
    "d_+, d_-": "their distances from x",
    "w": "window width",
    "s": "ratio at the window's edge",
    r"\epsilon": "a small factor",
    "g_k": "the gate's weight of expert k",
}
"""In LaTeX, each with its meaning."""


@dataclass(frozen=True)
class Rule:
    """What a lesson's method computes, which the lesson typesets above its numbers."""

    formulas: Mapping[str, str]
    """Each line in the LaTeX of matplotlib's mathtext, with a few words on when it applies."""
    symbols: Mapping[str, str] = field(default_factory=dict)
    """Each symbol in LaTeX, with its meaning."""

    @classmethod
    def of(cls, formulas: Mapping[str, str], *symbols: str | tuple[str, str]) -> Self:
        """A symbol is one of the manual's, such as "m_c", or a new one paired with its meaning."""
        meanings = {}
        for symbol in symbols:
            if isinstance(symbol, str):
                meanings[symbol] = SYMBOLS[symbol]
            else:
                meanings[symbol[0]] = symbol[1]
        return cls(formulas, meanings)
