"""What lies between a front end and the stages, as ONNX nodes: pooling and normalisation."""

import numpy as np

from phonotope.plugin import DOUBLE, FLOAT, INT64, FrontEnd, Graph, Normaliser, Pooling

_MIN_VARIANCE_RATIO = 1e-8
"""A column with less than this fraction of the average speaker's variance is constant."""


def pooled(graph: Graph, frames: str, samples: str, front_end: FrontEnd, pooling: Pooling) -> str:
    """The (1, features) row of `Pooling.pool`, for the whole recording as one interval.

    Times are worked out in the same order and precision, so that ties fall on the same side.
    """

    def double(values: float | np.ndarray) -> str:
        return graph.constant(values, np.float64)

    numbers = graph.op("Range", 0, graph.length(frames), 1)
    times = graph.op("Mul", graph.op("Cast", numbers, to=DOUBLE), double(front_end.hop))
    times = graph.op("Add", times, double(front_end.first_centre))
    seconds = graph.op("Cast", graph.length(samples), to=DOUBLE)
    seconds = graph.op("Div", seconds, double(front_end.rate))
    sums = graph.op("Add", graph.slice(times, 0, -1), graph.slice(times, 1, graph.length(times)))
    midpoints = graph.op("Div", sums, double(2))

    def at_fractions(numerators: np.ndarray, denominator: int) -> str:
        """A column of times within the recording."""
        scaled = graph.op("Mul", seconds, double(numerators[:, None]))
        return graph.op("Div", scaled, double(denominator))

    def nearest_frames(points: str) -> str:
        passed = graph.op("Cast", graph.op("Less", midpoints, points), to=INT64)
        return graph.op("Gather", frames, graph.op("ReduceSum", passed, [1], keepdims=0))

    parts = np.arange(pooling.count)
    if pooling.kind == "points":
        values = nearest_frames(at_fractions(parts + 1, pooling.count + 1))
        return graph.op("Reshape", values, [1, -1])
    starts = at_fractions(parts, pooling.count)
    ends = at_fractions(parts + 1, pooling.count)
    within = graph.op("And", graph.op("LessOrEqual", starts, times), graph.op("Less", times, ends))
    within = graph.op("Cast", within, to=FLOAT)
    sizes = graph.op("ReduceSum", within, [1])
    means = graph.op("Div", graph.op("MatMul", within, frames), sizes)
    nearest = nearest_frames(graph.op("Div", graph.op("Add", starts, ends), double(2)))
    values = graph.op("Where", graph.op("Greater", sizes, 0.0), means, nearest)
    if pooling.kind == "summary":
        # A summary has one part, which holds every frame.
        mean_squares = graph.op("ReduceMean", graph.op("Mul", frames, frames), [0])
        is_delta = np.isin(np.arange(len(front_end.names)), pooling.deltas)
        values = graph.op("Where", is_delta, graph.op("Sqrt", mean_squares), values)
    return graph.op("Reshape", values, [1, -1])


def normalised(graph: Graph, rows: str, normaliser: Normaliser) -> str:
    """The z-scores of `Normaliser.normalised`, with the recording as all of a speaker's speech."""

    def column_means(values: str) -> str:
        # In double precision, since there may be hours of frames.
        means = graph.op("ReduceMean", graph.op("Cast", values, to=DOUBLE), [0])
        return graph.op("Cast", means, to=FLOAT)

    count = graph.op("Cast", graph.length(rows), to=FLOAT)
    weight = graph.op("Min", graph.op("Div", count, float(normaliser.min_rows)), 1.0)

    def blended(measured: str, average: np.ndarray) -> str:
        filled_up = graph.op("Mul", graph.op("Sub", 1.0, weight), average)
        return graph.op("Add", graph.op("Mul", weight, measured), filled_up)

    mean = column_means(rows)
    gaps = graph.op("Sub", rows, mean)
    degrees = graph.op("Max", graph.op("Sub", count, 1.0), 1.0)
    variance = column_means(graph.op("Mul", gaps, gaps))
    variance = graph.op("Mul", variance, graph.op("Div", count, degrees))
    average_mean, average_variance = normaliser.average
    variance = blended(variance, average_variance)
    gaps = graph.op("Sub", rows, blended(mean, average_mean))
    scores = graph.op("Div", gaps, graph.op("Sqrt", variance))
    # Frames of digital silence differ here by their rounding, which must not be magnified.
    varies = graph.op("Greater", variance, _MIN_VARIANCE_RATIO * average_variance)
    return graph.op("Where", varies, scores, 0.0)
