"""Charts of spoken documents: their concept space and their bigrams."""

import numpy as np

from phonotope.charts import palette
from phonotope.charts.chart_input import ChartInput
from phonotope.charts.scene import Dots, Picture, Scene, Texts, around


def concept_space(chart: ChartInput) -> Scene:
    points, labels = chart.arrays["documents"], chart.arrays["document_labels"]
    present, style = np.unique(labels), chart.class_style
    means = np.array([points[labels == label].mean(axis=0) for label in present])
    return Scene(
        layers=[
            Dots(points, palette.faded(style.colours[labels], 0.6), 4),
            Texts(means, [style.texts[label] for label in present], movable=True),
        ],
        bounds=around(points, 0.1),
        equal=True,
        x_label="first direction in concept space",
        y_label="second direction",
        legend=list(style.legend),
        caption="Each dot is a training document, in the plane that best separates the classes.",
    )


def bigrams(chart: ChartInput) -> Scene:
    every = chart.arrays["bigrams"].astype(np.float32)
    counts = every[chart.choose("Class", chart.class_style.texts[:-1], help="Whose bigrams")]
    # Tokens are sorted by the class that uses them most, so that each class is a block.
    uses = every.sum(axis=2) / every.sum(axis=(1, 2))[:, None].clip(1)
    order = np.lexsort((-uses.max(axis=0) / uses.sum(axis=0).clip(1e-9), uses.argmax(axis=0)))
    pixels, scale = palette.shaded(np.log10(1 + counts[order][:, order]), "log₁₀ count", "YlGnBu")
    bounds = 0, 0, len(counts), len(counts)
    return Scene(
        layers=[Picture(pixels, bounds)],
        bounds=bounds,
        equal=True,
        x_label="next token",
        y_label="token",
        scale=scale,
        caption="How often each token follows each other; tokens are sorted by their main class.",
    )
