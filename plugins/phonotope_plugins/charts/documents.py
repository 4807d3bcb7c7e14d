"""Charts of spoken documents: their concept space and their bigrams."""

import numpy as np

from phonotope.plugin import ChartInput, Dots, Picture, Scene, Texts, around, palette

_MAX_WITHOUT_LEGEND = 10
"""Of more classes, some names find no room in the picture."""


def concept_space(chart: ChartInput) -> Scene:
    points = chart.arrays["documents"]
    labels = chart.arrays["document_labels"]
    present = np.unique(labels)
    style = chart.class_style
    means = np.array([points[labels == label].mean(axis=0) for label in present])
    names = [style.texts[label] for label in present]
    colours = style.colours[present]
    return Scene(
        layers=[
            # A class's documents may all but coincide, so the disc is what shows from afar.
            Dots(means, palette.faded(colours, 0.45), 26),
            Dots(points, palette.faded(style.colours[labels], 0.8), 4),
            Texts(means, names, colours, size=1.1, lift=1.3, movable=True),
        ],
        bounds=around(points, 0.1),
        equal=True,
        x_label="first direction in concept space",
        y_label="second direction",
        legend=list(style.legend) if len(present) > _MAX_WITHOUT_LEGEND else [],
        caption="Training documents and their means, in the plane that best separates the classes.",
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
        x_label="next token",
        y_label="token",
        scale=scale,
        caption="How often each token follows each other; tokens are sorted by their main class.",
    )
