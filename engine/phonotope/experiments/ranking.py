"""Ranks runs by their scores, with confidence intervals and paired tests.

Comparisons, sweeps and replications are all ranked here.
"""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from statistics import fmean

import msgspec
import numpy as np

from phonotope import results
from phonotope.base.descriptors import Method
from phonotope.errors import InputError
from phonotope.experiments.shared_split import space_key, split_key
from phonotope.model.model import Model
from phonotope.results import CHANCE_LEVELS, METRICS, Metric, Per, Scores
from phonotope.store.records import Trial

SIGNIFICANCE_LEVEL = 0.05

_NEVER_BY_DEFAULT = ("bitrate", "bit_rate")
"""A codebook of one unit would win on these, so they rank runs only when asked for."""


@dataclass(frozen=True)
class Summary:
    """One run's score, over all its folds or seeds."""

    name: str
    metric: str
    value: float
    """The mean of `parts`, so that each speaker counts alike."""
    interval: tuple[float, float] | None
    """95%, from Student's t; None with fewer than two parts."""
    over: str
    """What the parts are: "speakers", "folds" or "seeds"."""
    parts: dict[str, float]
    chance: dict[str, float]
    """For a metric whose level by chance depends on the run, that level in each part."""
    split: str
    """As a sentence."""
    dataset: str
    per: Per
    fully_held_out: bool
    """It was scored on all of a part that it was not trained on."""
    model_labelled: bool
    split_key: str
    space_key: str

    @property
    def above_chance(self) -> dict[str, float]:
        """The score of each part, less its level by chance. Runs are ranked and tested on these."""
        return {part: value - self.chance.get(part, 0.0) for part, value in self.parts.items()}


@dataclass(frozen=True)
class Difference:
    """A paired test of two runs."""

    first: str
    second: str
    metric: str
    mean: float
    """The first's value minus the second's, each less its level by chance."""
    interval: tuple[float, float] | None
    p_value: float | None
    """Two-sided, of the paired t-test."""
    count: int
    over: str

    @property
    def significant(self) -> bool:
        return self.p_value is not None and self.p_value < SIGNIFICANCE_LEVEL

    def __str__(self) -> str:
        measure = self.metric
        if measure in CHANCE_LEVELS:
            measure += " above chance"
        text = f"{self.first} − {self.second}: {measure} {self.mean:+.4f}"
        if self.interval is None or self.p_value is None:
            return f"{text} (a test needs at least two held-out speakers, or folds)"
        low, high = self.interval
        test = f"p = {self.p_value:.2g}, paired over {self.count} {self.over}"
        return f"{text} (95% interval {low:+.4f} to {high:+.4f}; {test})"


def summary_of(name: str, model: Model) -> Summary:
    """Of a finished run, from the scores that it was given on its own split."""
    if model.scores is None or model.scores.main_metric is None:
        raise InputError(f"{name} has no score.")
    trial = Trial(name, 0, split_key(model), model.scores, space_key=space_key(model))
    return _summary([trial], model.scores.main_metric.name, over_seeds=False)


def summarise(
    trials: Iterable[Trial], metric: str | None = None, *, over_seeds: bool = False
) -> list[Summary]:
    """One for each run that has a score so far. Runs that can be compared are together, best first.

    A run is judged by `metric` if it has it, and otherwise by its own main metric. Where that is in
    the units of its features, and other runs have other features, a comparable one is preferred.
    With `over_seeds`, a run's trials have one split, and the `fold` of each is its seed.
    """
    by_run: dict[str, list[Trial]] = {}
    spaces: dict[str, set[str]] = {}
    for trial in trials:
        if trial.scores is not None and trial.scores.metrics:
            by_run.setdefault(trial.name, []).append(trial)
            spaces.setdefault(trial.split_key, set()).add(trial.space_key)
    one_space = all(len(keys) == 1 for keys in spaces.values())

    groups: list[list[Summary]] = []
    for run_trials in by_run.values():
        chosen = _metric_for(_scores(run_trials[0]), metric, one_space=one_space)
        summary = _summary(run_trials, chosen, over_seeds=over_seeds)
        for group in groups:
            if not _mismatch(group[0], summary):
                group.append(summary)
                break
        else:
            groups.append([summary])
    return [summary for group in groups for summary in sorted(group, key=_best_first)]


def paired(first: Summary, second: Summary) -> Difference:
    """Refuses runs whose difference could come from their data and not from their methods."""
    names = f"{first.name} and {second.name}"
    cause = _mismatch(first, second)
    if cause:
        raise InputError(f"{names} {cause}.")
    if first.split_key != second.split_key or first.parts.keys() != second.parts.keys():
        raise InputError(
            f"{names} were not trained and scored on the same split of the same data, so they "
            "cannot be paired. Train them again in one comparison."
        )
    if not (first.fully_held_out and second.fully_held_out):
        raise InputError(f"{names} were not both scored on all of a held-out part.")
    subtracted = second.above_chance
    differences = [value - subtracted[part] for part, value in first.above_chance.items()]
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
    sentences = []
    for other in summaries[1:]:
        cause = _mismatch(summaries[0], other)
        if cause:
            names = f"{summaries[0].name} and {other.name}"
            sentences.append(f"{names} {cause}, so they are not ranked against each other.")
    return sentences


def comparable_metric(scores: Scores) -> Metric | None:
    """Of the metrics in `scores` that mean the same for any features, the one that says most."""
    for name, metric in METRICS.items():
        ranks = metric.comparable and metric.higher_is_better is not None
        if ranks and name in scores.metrics and name not in _NEVER_BY_DEFAULT:
            return metric
    return None


def baseline_name(method: Method) -> str:
    """What a comparison calls the run of a baseline method."""
    return f"{method.name} (baseline)"


def _scores(trial: Trial) -> Scores:
    assert trial.scores is not None
    return trial.scores


def _metric_for(scores: Scores, wanted: str | None, *, one_space: bool) -> str:
    if wanted is not None and wanted in scores.metrics:
        return wanted
    main = scores.main_metric
    assert main is not None
    if not main.comparable and not one_space:
        main = comparable_metric(scores) or main
    return main.name


def _best_first(summary: Summary) -> float:
    """A sort key that puts NaN last. A metric without a direction keeps the runs' order."""
    value = fmean(summary.above_chance.values())
    if math.isnan(value):
        return math.inf
    direction = results.metric(summary.metric).higher_is_better
    return {True: -value, False: value, None: 0.0}[direction]


def _mismatch(first: Summary, second: Summary) -> str:
    """Why two values do not measure the same thing, or ""."""
    if first.metric != second.metric:
        return f"have different measures: {first.metric} and {second.metric}"
    if first.per != second.per:
        return f"count different things: {first.per}s and {second.per}s"
    if not results.metric(first.metric).comparable and first.space_key != second.space_key:
        return f"have their {first.metric} in different feature spaces"
    return ""


def _summary(trials: Sequence[Trial], metric: str, *, over_seeds: bool) -> Summary:
    """Of one run's trials, which all have scores."""
    trials = sorted(trials, key=lambda trial: trial.fold)
    scores = [_scores(trial) for trial in trials]
    over = "seeds" if over_seeds else "folds"
    parts = _by_trial(trials, metric)
    if metric == "accuracy" and not over_seeds:
        by_speaker = _accuracy_by_speaker(scores)
        if len(by_speaker) > 1:
            over, parts = "speakers", by_speaker
    value, interval, _ = _t_test(list(parts.values()), over)
    if interval is not None:
        highest = 1 if metric in ("accuracy", "purity", "pnmi") else math.inf
        interval = max(0, interval[0]), min(highest, interval[1])
    return Summary(
        name=trials[0].name,
        metric=metric,
        value=value,
        interval=interval,
        over=over,
        parts=parts,
        chance=_by_trial(trials, CHANCE_LEVELS.get(metric, "")),
        split=_split_sentence(scores[:1] if over_seeds else scores),
        dataset=scores[0].dataset,
        per=scores[0].per,
        fully_held_out=all(part.split.held_out and not part.sampled for part in scores),
        model_labelled=any(part.split.model_labelled for part in scores),
        split_key=" ".join(trial.split_key for trial in trials),
        space_key=trials[0].space_key,
    )


def _by_trial(trials: Sequence[Trial], metric: str) -> dict[str, float]:
    """The metric's value in each trial that has it, by the trial's number from 1."""
    return {
        str(trial.fold + 1): _scores(trial).metrics[metric]
        for trial in trials
        if metric in _scores(trial).metrics
    }


def _accuracy_by_speaker(folds: Sequence[Scores]) -> dict[str, float]:
    tallies: dict[str, tuple[int, int]] = {}
    for scores in folds:
        for speaker, (right, count) in scores.by_speaker.items():
            earlier_right, earlier_count = tallies.get(speaker, (0, 0))
            tallies[speaker] = earlier_right + right, earlier_count + count
    return {speaker: right / count for speaker, (right, count) in tallies.items()}


def _split_sentence(folds: Sequence[Scores]) -> str:
    """Such as "4 folds, each held out by speaker; 8 voices not heard in training".

    Of the folds' evidence about voices and overlap, it gives the weakest.
    """
    first = folds[0].split
    if len(folds) == 1 or first.fold is None:
        return first.description
    evidence = [scores.split.voices for scores in folds if scores.split.voices]
    voices = min(evidence, key=lambda fold: fold.verdict == "new", default=None)
    if voices is not None:
        speakers = tuple(sorted({name for fold in evidence for name in fold.speakers}))
        heard = tuple(sorted({name for fold in evidence for name in fold.heard}))
        voices = msgspec.structs.replace(voices, speakers=speakers, heard=heard)
    overlap = next((scores.split.overlap for scores in folds if not scores.split.held_out), "none")
    model_labelled = any(scores.split.model_labelled for scores in folds)
    merged = msgspec.structs.replace(
        first, fold=None, voices=voices, overlap=overlap, model_labelled=model_labelled
    )
    count = str(len(folds))
    if len(folds) < first.fold[1]:
        count += f" of {first.fold[1]}"
    return f"{count} folds, each {merged.description}"


def _t_test(
    values: Sequence[float], over: str
) -> tuple[float, tuple[float, float] | None, float | None]:
    """The mean, its 95% interval, and the two-sided p-value of its being zero.

    Folds share their training rows, so their variance gets the correction of Nadeau and Bengio
    (2003), "Inference for the generalization error".
    """
    count, mean = len(values), float(np.mean(values))
    if count < 2:
        return mean, None, None

    from scipy.special import stdtr, stdtrit

    factor = 1 / count
    if over == "folds":
        factor += 1 / (count - 1)
    standard_error = math.sqrt(np.var(values, ddof=1) * factor)
    if not standard_error:
        return mean, (mean, mean), float(mean == 0)
    margin = float(stdtrit(count - 1, 1 - SIGNIFICANCE_LEVEL / 2)) * standard_error
    p_value = float(2 * stdtr(count - 1, -abs(mean) / standard_error))
    return mean, (mean - margin, mean + margin), p_value
