"""Which metric ranks runs, and in which order."""

import math

from phonotope.results import METRICS, Metric, Scores

_NEVER_BY_DEFAULT = ("bitrate", "bit_rate")
"""A codebook of one unit would win on these, so they rank runs only when asked for."""


def sort_key(metric: Metric, value: float) -> float:
    """Sorts the best first, and NaN last. A metric without a direction keeps the order."""
    if math.isnan(value):
        return math.inf
    return {True: -value, False: value, None: 0.0}[metric.higher_is_better]


def comparable_metric(scores: Scores) -> Metric | None:
    """Of the metrics in `scores` that mean the same for any features, the one that says most."""
    usable = (
        each
        for name, each in METRICS.items()
        if name in scores.metrics and name not in _NEVER_BY_DEFAULT
        if each.comparable and each.higher_is_better is not None
    )
    return next(usable, None)
