"""Scores with intervals over speakers, and paired differences."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from phonotope.errors import InputError
from phonotope.experiments.shared_split import split_key
from phonotope.model.model import Model

if TYPE_CHECKING:
    from phonotope.experiments.compare import Trial

_MAIN = ("phone_error_rate", "spectral_distortion", "accuracy", "quantization_error", "mse")


@dataclass(frozen=True)
class Summary:
    name: str
    metric: str
    value: float
    """The mean of `parts`, so that each speaker counts alike."""
    interval: tuple[float, float] | None
    """95%, from Student's t; None with fewer than two parts."""
    over: str
    """What the parts are: "speakers" or "folds"."""
    parts: dict[str, float]
    split: str
    split_key: str


@dataclass(frozen=True)
class Difference:
    first: str
    second: str
    metric: str
    mean: float
    """The first's value less the second's."""
    interval: tuple[float, float] | None
    p_value: float | None
    """Two-sided, of the paired t-test."""
    count: int
    over: str

    def __str__(self) -> str:
        text = f"{self.first} − {self.second}: {self.metric} {self.mean:+.4f}"
        if self.interval is None or self.p_value is None:
            return f"{text} (a test needs at least two held-out speakers, or folds)"
        low, high = self.interval
        test = f"p = {self.p_value:.2g}, paired over {self.count} {self.over}"
        return f"{text} (95% interval {low:+.4f} to {high:+.4f}; {test})"


def main_metric(scores: Mapping[str, Any]) -> str:
    """The score that says most about a model."""
    numbers = [name for name, value in scores.items() if isinstance(value, float)]
    if not numbers:
        raise InputError("The run has no score.")
    return next((name for name in _MAIN if name in numbers), numbers[0])


def badness(metric: str, value: float) -> float:
    """Sorts the best first."""
    lower_is_better = any(word in metric for word in ("error", "mse", "distortion", "bit_rate"))
    return math.inf if math.isnan(value) else value if lower_is_better else -value


def summary_of(name: str, model: Model) -> Summary:
    """Of a finished run, from the scores that it was given on its own split."""
    scores = model.provenance.get("scores", {})
    return _summary(name, [scores], scores.get("split", ""), split_key(model))


def summarise(trials: Iterable["Trial"]) -> list[Summary]:
    """One for each run that has a score so far, best first."""
    by_name: dict[str, list[Trial]] = {}
    for trial in trials:
        if not trial.error:
            by_name.setdefault(trial.name, []).append(trial)
    summaries = []
    for name, own in by_name.items():
        splits = " | ".join(
            dict.fromkeys(re.sub(r"fold \d+ of (\d+)", r"\1 folds", each.split) for each in own)
        )
        key = " ".join(each.split_key for each in own)
        summaries.append(_summary(name, [each.scores for each in own], splits, key))
    return sorted(summaries, key=lambda each: (each.metric, badness(each.metric, each.value)))


def paired(first: Summary, second: Summary) -> Difference:
    """Refuses runs whose difference could come from their data and not from their methods."""
    names = f"{first.name} and {second.name}"
    if first.metric != second.metric:
        raise InputError(f"{names} have different measures: {first.metric} and {second.metric}.")
    if first.split_key != second.split_key or first.parts.keys() != second.parts.keys():
        raise InputError(
            f"{names} were not trained and scored on the same split of the same data, so they "
            "cannot be paired. Train them again in one comparison."
        )
    if "training rows" in first.split or "a sample" in first.split + second.split:
        raise InputError(f"{names} were not both scored on all of a held-out part.")
    gaps = [value - second.parts[part] for part, value in first.parts.items()]
    mean, interval, p_value = _t_test(gaps, first.over)
    return Difference(
        first.name, second.name, first.metric, mean, interval, p_value, len(gaps), first.over
    )


def against_best(summaries: Sequence[Summary]) -> list[Difference]:
    """The first summary paired with each other one that it can be paired with."""
    differences = []
    for other in summaries[1:]:
        with suppress(InputError):
            differences.append(paired(summaries[0], other))
    return differences


def _summary(name: str, folds: Sequence[Mapping[str, Any]], split: str, key: str) -> Summary:
    metric = main_metric(folds[0])
    tallies: dict[str, Any] = {}
    for scores in folds if metric == "accuracy" else ():
        for speaker, tally in scores.get("by_speaker", {}).items():
            tallies[speaker] = tallies.get(speaker, 0) + np.array(tally)
    over, parts = "speakers", {who: float(hits / count) for who, (hits, count) in tallies.items()}
    if len(parts) < 2:
        over, parts = "folds", {str(at + 1): scores[metric] for at, scores in enumerate(folds)}
    value, interval, _ = _t_test(list(parts.values()), over)
    if interval is not None:
        interval = max(0, interval[0]), min(1 if metric == "accuracy" else math.inf, interval[1])
    return Summary(name, metric, value, interval, over, parts, split, key)


def _t_test(
    values: Sequence[float], over: str
) -> tuple[float, tuple[float, float] | None, float | None]:
    """The mean, its 95% interval, and the p-value of its being zero."""
    from scipy.special import stdtr, stdtrit

    count, mean = len(values), float(np.mean(values))
    if count < 2:
        return mean, None, None
    # Folds share their training rows; Nadeau and Bengio's correction allows for that.
    share = 1 / count + (1 / (count - 1) if over == "folds" else 0)
    error = math.sqrt(np.var(values, ddof=1) * share)
    reach = float(stdtrit(count - 1, 0.975)) * error
    p_value = float(2 * stdtr(count - 1, -abs(mean) / error)) if error else float(mean == 0)
    return mean, (mean - reach, mean + reach), p_value
