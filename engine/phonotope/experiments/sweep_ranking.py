"""Which metric ranks the points of a sweep, and which points are tied for the first place."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Any

from phonotope import results
from phonotope.base import registry
from phonotope.base.descriptors import Method
from phonotope.errors import InputError
from phonotope.experiments.grid import Sweep, require_ranks
from phonotope.experiments.ranking import against_best, comparable_metric, summarise
from phonotope.results import Metric, Scores, counted, first_names
from phonotope.store.records import SweepResult, Trial

_MAX_SPEAKERS_NAMED = 12


@dataclass(frozen=True)
class Rank:
    """One point of a sweep, over its seeds."""

    values: dict[str, Any]
    metric: str
    mean: float
    deviation: float | None
    seeds: int
    means: dict[str, float]
    """Of every metric."""
    above_chance: float | None
    """For PNMI and purity, what the mean has over its level by chance. This ranks the points."""
    tied: bool
    """It is the best point, or a paired test cannot tell it from the best."""
    model_labelled: bool = False


def ranked(sweep: Sweep, finished: Iterable[SweepResult]) -> list[Rank]:
    """The points that have a score so far, best first. Of equals, the first in the grid leads."""
    finished = sorted(finished, key=lambda result: result.seed)
    metric = ranking_metric(sweep, finished)
    if metric is None:
        return []
    points = {repr(values): values for values in sweep.combinations()}
    scores: dict[str, dict[int, Scores]] = {name: {} for name in points}
    for result in finished:
        if result.scores is not None and metric.name in result.scores.metrics:
            scores.get(repr(result.values), {})[result.seed] = result.scores
    trials = [
        Trial(name, seed, "validation", seed_scores)
        for name, by_seed in scores.items()
        for seed, seed_scores in by_seed.items()
    ]
    # Where seeds change nothing, the differences between speakers are all that can be tested.
    over_seeds = len(sweep.seeds) > 1
    summaries = summarise(trials, metric.name, over_seeds=True)
    tested = summaries
    if not over_seeds:
        by_name = {summary.name: summary for summary in summarise(trials, metric.name)}
        tested = [by_name[summary.name] for summary in summaries]
    tied = {summary.name for summary in summaries[:1]}
    for difference in against_best(tested):
        if difference.mean == 0 or (difference.p_value is not None and not difference.significant):
            tied.add(difference.second)
    return [
        Rank(
            values=points[summary.name],
            metric=metric.name,
            mean=summary.value,
            deviation=_deviation(list(summary.parts.values())),
            seeds=len(summary.parts),
            means=_means(scores[summary.name].values()),
            above_chance=fmean(summary.above_chance.values()) if summary.chance else None,
            tied=summary.name in tied,
            model_labelled=summary.model_labelled,
        )
        for summary in summaries
    ]


def verdict(ranks: Sequence[Rank], finished: Iterable[SweepResult]) -> str:
    """What the ranking shows and on whose speech, in a few sentences."""
    best = ranks[0]
    scores = next(result.scores for result in finished if result.scores is not None)
    title = results.metric(best.metric).title
    sentences = []
    if best.above_chance is not None:
        sentences.append(f"{title} is ranked by how far it exceeds chance.")
    tied = sum(rank.tied for rank in ranks)
    if best.above_chance is not None and best.above_chance <= 0:
        sentences.append("No setting does better than chance.")
    elif tied > 1:
        seeds = counted(best.seeds, "seed")
        sentences.append(f"With {seeds}, {tied} settings are tied for the first place.")
    voices = scores.split.voices
    if voices is not None and voices.speakers:
        speakers = first_names(voices.speakers, _MAX_SPEAKERS_NAMED)
        sentences.append(f"The speakers who were scored: {speakers}.")
    return " ".join(sentences)


def ranking_metric(sweep: Sweep, finished: Sequence[SweepResult]) -> Metric | None:
    """The sweep's own metric, or else the usual one; None while there are no scores."""
    scored = [result.scores for result in finished if result.scores and result.scores.metrics]
    if not scored:
        return None
    one_space = _one_space(sweep, finished)
    if sweep.metric is None:
        return _usual_metric(sweep, scored[0], one_space=one_space)
    if not any(sweep.metric in scores.metrics for scores in scored):
        offer = ", ".join(metric.name for metric in metric_choices(sweep, finished))
        raise InputError(f"These runs have no score {sweep.metric!r}. They have: {offer}.")
    require_ranks(results.metric(sweep.metric), one_space=one_space)
    return results.metric(sweep.metric)


def metric_choices(sweep: Sweep, finished: Sequence[SweepResult]) -> list[Metric]:
    """The metrics by which these results can be ranked."""
    names = {name for result in finished if result.scores for name in result.scores.metrics}
    one_space = _one_space(sweep, finished)
    return [
        metric
        for name, metric in results.METRICS.items()
        if name in names
        and metric.higher_is_better is not None
        and (one_space or metric.comparable)
    ]


def _one_space(sweep: Sweep, finished: Sequence[SweepResult]) -> bool:
    """Whether all runs measure distances alike. A parameter may change that, as features do."""
    spaces = {result.space_key for result in finished if result.scores}
    return not sweep.varies_features and len(spaces) < 2


def _usual_metric(sweep: Sweep, scores: Scores, *, one_space: bool) -> Metric:
    """Clusters are ranked by their own error, or across spaces by what they say of labels."""
    if not registry.find(Method, sweep.spec.method).supervised:
        wanted = "quantization_error" if one_space else "pnmi"
        if wanted in scores.metrics:
            return results.metric(wanted)
    if one_space:
        usual = scores.main_metric
    else:
        usual = comparable_metric(scores)
    if usual is None:
        other = ""
        if "bitrate" in scores.metrics:
            other = ", or name the metric bitrate"
        raise InputError(
            "These runs measure their errors in different feature spaces, so those cannot rank "
            f"them. Use labelled data{other}."
        )
    require_ranks(usual, one_space=one_space)
    return usual


def _means(by_seed: Iterable[Scores]) -> dict[str, float]:
    values: dict[str, list[float]] = {}
    for scores in by_seed:
        for name, value in scores.metrics.items():
            values.setdefault(name, []).append(value)
    return {name: fmean(metric_values) for name, metric_values in values.items()}


def _deviation(values: list[float]) -> float | None:
    if len(values) < 2 or not math.isfinite(sum(values)):
        return None
    return stdev(values)
