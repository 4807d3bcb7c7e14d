"""Scores with confidence intervals over speakers or folds, and paired differences."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import msgspec
import numpy as np

from phonotope import results
from phonotope.base.descriptors import Method
from phonotope.errors import InputError
from phonotope.experiments.ranking import comparable_metric, sort_key
from phonotope.experiments.shared_split import space_key, split_key
from phonotope.model.model import Model
from phonotope.results import Per, Scores
from phonotope.store.records import Trial


@dataclass(frozen=True)
class Summary:
    """One run's score, over all folds."""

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
    """As a sentence."""
    dataset: str
    per: Per
    fully_held_out: bool
    """It was scored on all of a part that it was not trained on."""
    split_key: str
    space_key: str


@dataclass(frozen=True)
class Difference:
    first: str
    second: str
    metric: str
    mean: float
    """The first's value minus the second's."""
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


def summary_of(name: str, model: Model) -> Summary:
    """Of a finished run, from the scores that it was given on its own split."""
    if model.scores is None or (main := model.scores.main_metric) is None:
        raise InputError(f"{name} has no score.")
    return _summary(name, main.name, [model.scores], split_key(model), space_key(model))


def summarise(trials: Iterable[Trial], metric: str | None = None) -> list[Summary]:
    """One for each run that has a score so far. Runs that can be compared are together, best first.

    A run is judged by `metric` if it has it, and otherwise by its own main metric. Where that is in
    the units of its features, and other runs have other features, a comparable one is preferred.
    """
    scored = [(trial, trial.scores) for trial in trials if trial.scores and trial.scores.metrics]
    one_space = len({(t.split_key, t.space_key) for t, _ in scored}) == len(
        {trial.split_key for trial, _ in scored}
    )
    summaries = []
    for name in dict.fromkeys(trial.name for trial, _ in scored):
        run_trials, folds = zip(*(pair for pair in scored if pair[0].name == name), strict=True)
        chosen = folds[0].main_metric
        if metric is not None and metric in folds[0].metrics:
            chosen = results.metric(metric)
        elif not chosen.comparable and not one_space:
            chosen = comparable_metric(folds[0]) or chosen
        keys = " ".join(each.split_key for each in run_trials), run_trials[0].space_key
        summaries.append(_summary(name, chosen.name, folds, *keys))

    def order(summary: Summary) -> tuple[int, float]:
        group = next(at for at, each in enumerate(summaries) if not _mismatch(each, summary))
        return group, sort_key(results.metric(summary.metric), summary.value)

    return sorted(summaries, key=order)


def paired(first: Summary, second: Summary) -> Difference:
    """Refuses runs whose difference could come from their data and not from their methods."""
    names = f"{first.name} and {second.name}"
    if cause := _mismatch(first, second):
        raise InputError(f"{names} {cause}.")
    if first.split_key != second.split_key or first.parts.keys() != second.parts.keys():
        raise InputError(
            f"{names} were not trained and scored on the same split of the same data, so they "
            "cannot be paired. Train them again in one comparison."
        )
    if not (first.fully_held_out and second.fully_held_out):
        raise InputError(f"{names} were not both scored on all of a held-out part.")
    differences = [value - second.parts[part] for part, value in first.parts.items()]
    mean, interval, p_value = _t_test(differences, first.over)
    return Difference(
        first.name, second.name, first.metric, mean, interval, p_value, len(differences), first.over
    )


def against_best(summaries: Sequence[Summary]) -> list[Difference]:
    """The first summary paired with each other one that it can be paired with."""
    differences = []
    for other in summaries[1:]:
        with suppress(InputError):
            differences.append(paired(summaries[0], other))
    return differences


def incomparable(summaries: Sequence[Summary]) -> list[str]:
    """A sentence for each run whose value cannot be set against the first run's."""
    return [
        f"{summaries[0].name} and {other.name} {cause}, so they are not ranked against each other."
        for other in summaries[1:]
        if (cause := _mismatch(summaries[0], other))
    ]


def _mismatch(first: Summary, second: Summary) -> str:
    """Why two values do not measure the same thing, or ""."""
    if first.metric != second.metric:
        return f"have different measures: {first.metric} and {second.metric}"
    if first.per != second.per:
        return f"count different things: {first.per}s and {second.per}s"
    if not results.metric(first.metric).comparable and first.space_key != second.space_key:
        return f"have their {first.metric} in different feature spaces"
    return ""


def _summary(name: str, metric: str, folds: Sequence[Scores], split: str, space: str) -> Summary:
    tallies: dict[str, tuple[int, int]] = {}
    for scores in folds if metric == "accuracy" else ():
        for speaker, (right, count) in scores.by_speaker.items():
            earlier = tallies.get(speaker, (0, 0))
            tallies[speaker] = earlier[0] + right, earlier[1] + count
    over, parts = "speakers", {who: right / count for who, (right, count) in tallies.items()}
    if len(parts) < 2:
        values = [each.metrics[metric] for each in folds if metric in each.metrics]
        over, parts = "folds", {str(number): value for number, value in enumerate(values, 1)}
    value, interval, _ = _t_test(list(parts.values()), over)
    if interval is not None:
        highest = 1 if metric in ("accuracy", "purity", "pnmi") else math.inf
        interval = max(0, interval[0]), min(highest, interval[1])
    return Summary(
        name=name,
        metric=metric,
        value=value,
        interval=interval,
        over=over,
        parts=parts,
        split=_split_sentence(folds),
        dataset=folds[0].dataset,
        per=folds[0].per,
        fully_held_out=all(each.split.held_out and not each.sampled for each in folds),
        split_key=split,
        space_key=space,
    )


def _split_sentence(folds: Sequence[Scores]) -> str:
    """Such as "4 folds by speaker; 8 voices not heard in training", by the weakest evidence."""
    first = folds[0].split
    if len(folds) == 1 or first.fold is None:
        return first.description
    evidence = [each.split.voices for each in folds if each.split.voices]
    voices = min(evidence, key=lambda each: each.verdict == "new", default=None)
    if voices is not None:
        speakers = tuple(sorted({name for each in evidence for name in each.speakers}))
        heard = tuple(sorted({name for each in evidence for name in each.heard}))
        voices = msgspec.structs.replace(voices, speakers=speakers, heard=heard)
    overlap = next((each.split.overlap for each in folds if not each.split.held_out), "none")
    merged = msgspec.structs.replace(first, fold=None, voices=voices, overlap=overlap)
    count = str(len(folds)) if len(folds) == first.fold[1] else f"{len(folds)} of {first.fold[1]}"
    return f"{count} folds, each {merged.description}"


def _t_test(
    values: Sequence[float], over: str
) -> tuple[float, tuple[float, float] | None, float | None]:
    """The mean, its 95% interval, and the two-sided p-value of its being zero.

    Folds share their training rows, so their variance gets the correction of Nadeau and Bengio
    (2003), "Inference for the generalization error".
    """
    from scipy.special import stdtr, stdtrit

    count, mean = len(values), float(np.mean(values))
    if count < 2:
        return mean, None, None
    factor = 1 / count + (1 / (count - 1) if over == "folds" else 0)
    error = math.sqrt(np.var(values, ddof=1) * factor)
    margin = float(stdtrit(count - 1, 0.975)) * error
    p_value = float(2 * stdtr(count - 1, -abs(mean) / error)) if error else float(mean == 0)
    return mean, (mean - margin, mean + margin), p_value


def baseline_name(method: Method) -> str:
    """What a comparison calls the run of a baseline method."""
    return f"{method.name} (baseline)"
