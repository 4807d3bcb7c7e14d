"""What forms and plots call the values of parameters, in place of their names in code."""

from typing import Any

import numpy as np

from phonotope.base import registry
from phonotope.base.descriptors import FrontEndKind, Method
from phonotope.base.params import Param

GIVEN = "given"
"""Stands for an array of starting prototypes among a parameter's choices."""

_ACRONYMS = {"pca", "glm", "mlp", "hmm", "knn", "ann", "sgd", "lbfgs", "bic", "mse", "int8"}
_CHOICE_TITLES = {
    GIVEN: "Given prototypes",
    "hex": "Hexagonal",
    "rect": "Rectangular",
    "diag": "Diagonal",
    "kmeans": "k-means",
    "k-means++": "k-means++",
    "davies-bouldin": "Davies–Bouldin",
    "itakura-saito": "Itakura–Saito",
    "standard": "Standardise",
    "range": "To 0–1",
    "folders": "TEST folders",
    "core": "TIMIT core test",
    "f1-f3": "F1 to F3",
    "f1-f2": "F1 and F2",
    **{f"folder-{level}": f"Folder level {level}" for level in range(1, 10)},
    **{f"name-{part}": f"File name, part {part}" for part in range(1, 10)},
}


def choice_title(choice: str) -> str:
    """Such as "Hexagonal" for "hex"."""
    if choice in _ACRONYMS or "lvq" in choice:
        return choice.upper()
    return _CHOICE_TITLES.get(choice) or choice.replace("_", " ").capitalize()


def titled_choices(param: Param) -> dict[str, str]:
    """The title of each value that a list can offer; empty where values are typed."""
    if param.names == "classifier":
        methods = (
            method for method in registry.every(Method) if method.supervised and not method.pipeline
        )
        return {
            method.name: method.short_title or method.title or method.name for method in methods
        }
    if param.names == "front end":
        return {
            front_end.name: front_end.title or front_end.name
            for front_end in registry.every(FrontEndKind)
        }
    return {choice: choice_title(choice) for choice in param.choices}


def value_text(param: Param, value: Any) -> str:
    """A parameter's value as a form or a plot writes it, without its unit."""
    if value is None:
        return "Auto"
    if param.takes_array and np.ndim(value) > 0:
        return choice_title(GIVEN)
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if isinstance(value, tuple | list):
        return " × ".join(map(str, value))
    if isinstance(value, float):
        return f"{value:.12g}"
    if isinstance(value, str):
        return titled_choices(param).get(value, str(value))
    return str(value)
