"""Data that only lessons use. Each cloud of points has the proportions of the chart it fills."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from phonotope.plugin import Example, Floats
from phonotope_plugins.examples.generated import cached
from phonotope_resources import EXAMPLES, MODELS


def _example(name: str, title: str, summary: str, method: str) -> Example:
    return Example(
        name=name,
        title=title,
        summary=summary,
        target=f"{__name__}:{name.replace('-', '_')}",
        holds="table",
        run={"method": method, "scaling": "none"},
        demo=True,
    )


def _model(name: str, title: str, summary: str, speech: str) -> Example:
    return Example(
        name=name,
        title=title,
        summary=summary,
        target=f"{__name__}:{name.replace('-', '_')}",
        holds="model",
        run={"paths": [f"example:{speech}"]},
        demo=True,
    )


PLUGINS = (
    _example("rectangle", "A rectangle", "1,000 points, spread evenly.", "som"),
    _example("upright", "An upright rectangle", "400 points, spread evenly.", "som"),
    _example("clusters", "Four clusters", "They lie in two pairs.", "kmeans"),
    _example("tilted", "A tilted cloud", "Its longest axis lies at 30 degrees.", "pca"),
    _example("disc", "A round cloud", "It is as wide in every direction.", "pca"),
    _example("bands", "Two bands", "Two long classes that lie close together.", "supervised-som"),
    _example("waves", "Two waves", "Two classes whose border bends.", "lvq"),
    _example("colours", "A cube of colours", "Red, green and blue, spread evenly.", "som"),
    _example("line", "Classes on a line", "Three known Gaussians in one dimension.", "lvq"),
    _example("two-classes", "Two classes", "They overlap.", "lvq"),
    _example("three-classes", "Three classes", "They overlap a little.", "lvq"),
    _example("noisy-labels", "Noisy labels", "A fifth of the labels are wrong.", "lvq"),
    Example(
        name="telephone-voices",
        title="Telephone voices",
        summary="Test clips of the lecture's identifier: its own voices, and two new ones.",
        target=f"{__name__}:telephone_voices",
        holds="speech",
        run={"method": "som"},
        demo=True,
    ),
    _model(
        "lecture-transcriber",
        "The lecture's transcriber",
        "LVQ, DFC, voting and DEC on MFCCs, trained on the English speech.",
        "english",
    ),
    _model("lecture-codec", "The lecture's codec", "One of 1,024 spectra every 10 ms.", "english"),
    _model(
        "lecture-language-id",
        "The lecture's identifier",
        "Bigrams of 64 symbols from LPC cepstra. It knows only its training voices.",
        "telephone-voices",
    ),
)


def lecture_transcriber() -> Path:
    return MODELS / "lecture-transcriber.npz"


def lecture_codec() -> Path:
    return MODELS / "lecture-codec.npz"


def lecture_language_id() -> Path:
    return MODELS / "lecture-language-id.npz"


def telephone_voices() -> Path:
    return EXAMPLES / "telephone-voices"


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


def waves() -> Path:
    def points(rng: np.random.Generator) -> Floats:
        x = rng.uniform(-6, 6, 500)
        heights = rng.normal(np.repeat([-0.6, 0.6], 250), 0.25)
        return np.column_stack([x, heights + 1.2 * np.sin(x / 2)])

    return _table("waves", points, label=np.repeat(["A", "B"], 250))


def colours() -> Path:
    names = np.array(["red", "green", "blue"])
    return _table("colours", lambda rng: rng.random((1500, 3)), feature_names=names)


def line() -> Path:
    means, deviations, counts = (
        np.array([-3, 0, 3.2]),
        np.array([1.1, 0.9, 1.3]),
        [1400, 1200, 1400],
    )
    labels = np.array(["A", "B", "C"])
    gaussians = {
        "gaussians/means": means[:, None],
        "gaussians/covariances": deviations[:, None, None] ** 2,
        "gaussians/weights": np.divide(counts, sum(counts)),
        "gaussians/labels": labels,
    }
    return _table(
        "line",
        lambda rng: rng.normal(means.repeat(counts), deviations.repeat(counts))[:, None],
        feature_names=np.array(["x"]),
        label=labels.repeat(counts),
        **gaussians,
    )


def two_classes() -> Path:
    means = np.array([[-1.2, 0], [1.2, 0]]).repeat(120, axis=0)
    labels = np.repeat(["A", "B"], 120)
    return _table("two-classes", lambda rng: rng.normal(means, (1.2, 1.1)), label=labels)


def three_classes() -> Path:
    means = np.array([[-1.8, -0.7], [1.8, -0.7], [0, 1.6]]).repeat(60, axis=0)
    labels = np.repeat(["A", "B", "C"], 60)
    return _table("three-classes", lambda rng: rng.normal(means, 0.9), label=labels)


def noisy_labels() -> Path:
    def arrays() -> dict[str, Any]:
        # Most draws of so few samples overlearn by a few points. This one shows it plainly.
        rng = np.random.default_rng(93)
        parts = np.repeat(["training", "validation"], [40, 2000])
        points = rng.uniform(-4, 4, (len(parts), 2)).round(2)
        labels = np.where((points[:, 0] > 0) ^ (rng.random(len(parts)) < 0.2), "B", "A")
        names = np.array(["x", "y"])
        return {"X": points, "feature_names": names, "label": labels, "columns/part": parts}

    return cached("noisy-labels", arrays)
