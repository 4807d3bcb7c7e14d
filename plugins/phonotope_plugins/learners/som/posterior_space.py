"""A transform for maps whose regions are classes, such as the bundled phone maps.

A perceptron turns each row into the square roots of its class probabilities. The Euclidean distance
between two such points is the Hellinger distance, which ignores the voice as far as the perceptron
does. The arrays are the `network`'s, and the (classes, d) `class_means` of its training rows.
"""

from dataclasses import replace

import numpy as np

from phonotope.plugin import (
    Analysis,
    Floats,
    Graph,
    Network,
    Sizes,
    Stage,
    add_network,
    blockwise,
    require_complete,
)


def _network(stage: Stage) -> Network:
    return Network.from_arrays(stage.arrays, "network")


def run(stage: Stage, analysis: Analysis) -> None:
    require_complete(analysis.rows)
    network, rows = _network(stage), analysis.rows.astype(np.float32, copy=False)
    analysis.rows = np.sqrt(blockwise(lambda block: network.probabilities(block)[0], rows))


def invert(stage: Stage, rows: Floats) -> Floats:
    """The mean input that has these probabilities, since a perceptron has no true inverse."""
    weights = np.square(rows)
    weights /= weights.sum(axis=1, keepdims=True).clip(1e-12)
    return np.asarray(weights @ stage.arrays["class_means"])


def check(stage: Stage, sizes: Sizes) -> Sizes:
    classes, columns = stage.require_floats("class_means", None, sizes.columns)
    for index in range(0, len(_network(stage).arrays), 2):
        columns = stage.require_floats(f"network_{index}", 1, columns, None)[2]
        stage.require_floats(f"network_{index + 1}", 1, 1, columns)
    if columns != classes:
        raise ValueError("its network has another number of classes")
    return replace(sizes, columns=classes)


def onnx(stage: Stage, graph: Graph) -> None:
    probabilities = graph.op("Squeeze", add_network(graph, _network(stage), graph.rows), [0])
    graph.rows = graph.op("Sqrt", probabilities)
