"""Data that only lessons use. Each cloud of points has the proportions of the chart it fills."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from phonotope.plugin import Example, Floats
from phonotope_plugins.examples.generated import cached
from phonotope_resources import MODELS


def _example(name: str, title: str, summary: str, method: str) -> Example:
    return Example(
        name=name,
        title=title,
        summary=summary,
        target=f"{__name__}:{name}",
        holds="table",
        run={"method": method, "scaling": "none"},
        demo=True,
    )


PLUGINS = (
    _example("rectangle", "A rectangle", "1,000 points, spread evenly.", "som"),
    _example("upright", "An upright rectangle", "400 points, spread evenly.", "som"),
    _example("clusters", "Four clusters", "They lie in two pairs.", "kmeans"),
    _example("tilted", "A tilted cloud", "Its longest axis lies at 30 degrees.", "pca"),
    _example("disc", "A round cloud", "It is as wide in every direction.", "pca"),
    _example("bands", "Two bands", "Two long classes that lie close together.", "supervised-som"),
    Example(
        name="transcriber",
        title="The lecture's transcriber",
        summary="LVQ, DFC, an HMM and DEC, trained on the English speech.",
        target=f"{__name__}:transcriber",
        holds="model",
        run={"paths": ["example:english"]},
        demo=True,
    ),
)


def transcriber() -> Path:
    return MODELS / "transcriber.npz"


def _table(name: str, make: Callable[[np.random.Generator], Floats], **extra_arrays: Any) -> Path:
    def arrays() -> dict[str, Any]:
        # With two decimals, the numbers in a lesson's formula are the data's own.
        points = make(np.random.default_rng(0)).round(2)
        return {"X": points, "feature_names": np.array(["x", "y"]), **extra_arrays}

    return cached(name, arrays)


def rectangle() -> Path:
    return _table("rectangle", lambda rng: rng.uniform((0, 0), (12, 9), (1000, 2)))


def upright() -> Path:
    return _table("upright", lambda rng: rng.uniform((0, 0), (8, 11), (400, 2)))


def clusters() -> Path:
    means = np.array([[1.5, 3], [2, 5.8], [10.5, 2.6], [11, 5.4]]).repeat(60, axis=0)
    return _table("clusters", lambda rng: rng.normal(means, 0.6))


def tilted() -> Path:
    cosine, sine = np.cos(np.pi / 6), np.sin(np.pi / 6)
    turn = np.array([[cosine, sine], [-sine, cosine]])
    return _table("tilted", lambda rng: rng.normal(0, (2.4, 0.8), (300, 2)) @ turn)


def disc() -> Path:
    return _table("disc", lambda rng: rng.normal(0, 1.8, (300, 2)))


def bands() -> Path:
    def points(rng: np.random.Generator) -> Floats:
        heights = rng.normal(np.repeat([-0.45, 0.45], 300), 0.2)
        return np.column_stack([rng.uniform(-6, 6, 600), heights])

    return _table("bands", points, label=np.repeat(["A", "B"], 300))
