"""What the gate does: the weight that it gives each expert."""

import numpy as np

from phonotope.plugin import Cells, ChartInput, Floats, Network, Scene, shaded

_SQUARE = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])
_MAX_TICKS = 64


def _gates(chart: ChartInput, rows: Floats) -> Floats:
    """(n, experts)."""
    arrays = chart.arrays
    centred = rows - arrays["origin"]
    directions = arrays["directions"]
    gate = Network.from_arrays(arrays, "gate")
    return np.asarray(gate.probabilities(centred @ directions if directions.size else centred)[0])


def gate_weights(chart: ChartInput) -> Scene:
    """The mean weight of each expert over the rows of each class."""
    run, style = chart.run, chart.class_style
    gates = _gates(chart, run.sample_rows)
    truth = run.truth(run.sample)
    classes = [label for label in style.order.tolist() if (truth == label).any()]
    if not classes:
        return Scene(message="No row of this data has one of the model's classes.")
    means = np.array([gates[truth == label].mean(axis=0) for label in classes])
    # Experts are ordered by the classes that they serve, which brings out the diagonal.
    order = np.argsort(np.arange(len(classes)) @ means**2 / (means**2).sum(axis=0).clip(1e-30))
    columns, rows = np.meshgrid(np.arange(len(classes)), np.arange(len(order)), indexing="ij")
    colours, scale = shaded(means[:, order].ravel(), "mean gate weight", limits=(0, means.max()))
    centres = np.column_stack([columns.ravel(), rows.ravel()]).astype(np.float64)
    x_ticks = [(float(index), style.texts[label]) for index, label in enumerate(classes)]
    y_ticks = [(float(index), str(expert + 1)) for index, expert in enumerate(order.tolist())]
    return Scene(
        layers=[Cells(centres, _SQUARE, colours)],
        bounds=(-0.5, -0.5, len(classes) - 0.5, len(order) - 0.5),
        x_label="class",
        y_label="expert",
        x_ticks=x_ticks[:: 1 + len(x_ticks) // _MAX_TICKS],
        y_ticks=y_ticks[:: 1 + len(y_ticks) // _MAX_TICKS],
        scale=scale,
        caption="The gate's weight gₖ(x) for each expert, averaged over each class's rows.",
    )
