"""Chooses the stages after the classifier, by cross-validation over the training speech."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import product
from typing import TypeVar

import numpy as np

from phonotope.plugin import Analysis, Array, Report, Stage, Tier
from phonotope_plugins.pipelines.transcriber.correction import correction_stage
from phonotope_plugins.pipelines.transcriber.edits import aligned
from phonotope_plugins.pipelines.transcriber.focusing import focusing_stage
from phonotope_plugins.pipelines.transcriber.hmm import count_phones, hmm_stage
from phonotope_plugins.pipelines.transcriber.letters import Speller, written
from phonotope_plugins.pipelines.transcriber.scoring import rate, spoken, tally, tier_tally
from phonotope_plugins.pipelines.transcriber.spelling import spelling_stage
from phonotope_plugins.pipelines.transcriber.tiers import (
    DFC,
    PHONES,
    SPELLING,
    frame_labels,
)
from phonotope_plugins.pipelines.transcriber.utterances import LabelledUtterance
from phonotope_plugins.pipelines.transcriber.voting import voting_stage

T = TypeVar("T")

ALL = -1
"""Instead of a fold to leave out: none."""
_MARGINS = (2, 4, 8)
_NO_PHONES = Tier(np.empty(0), np.empty(0), ())
_HMM_GRIDS = {
    "weight": (0.5, 0.75, 1.0, 1.5, 2.0, 3.0, 4.0),
    "bonus": (-2.0, -1.0, 0.0, 1.0, 2.0, 3.0, 4.0),
    "prior": (0.0, 0.5, 1.0),
}
_START_HMM = {"weight": 1.5, "bonus": 1.0, "prior": 0.5}

Learn = Callable[[int], Stage]
"""Learns a stage without the fold of that number."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """A way to learn a stage, and what it made of each held-out utterance."""

    learn: Learn
    analyses: list[Analysis]
    error: float

    @cached_property
    def stage(self) -> Stage:
        return self.learn(ALL)


@dataclass(frozen=True, eq=False)
class Validation:
    """Held-out utterances on which each later stage is tuned.

    `focusing`, `voting`, `hmm`, `correction` and `spelling` each take the analyses from the
    previous stage, one for each utterance, and return the Outcome of their best settings.
    """

    utterances: Sequence[LabelledUtterance]
    folds: Sequence[int]
    """Of each utterance."""
    others: Sequence[LabelledUtterance]
    """In no fold: only their labels are learned from."""
    classes: tuple[str, ...]
    hop: float
    report: Report

    def error(self, analyses: Sequence[Analysis], tier: str) -> float:
        """The error rate of that tier over all utterances."""
        pairs = zip(self.utterances, analyses, strict=True)
        return rate(np.sum([tier_tally(*pair, tier) for pair in pairs], axis=0))

    def focusing(self, inputs: list[Analysis]) -> Candidate:
        hypotheses = [np.asarray(analysis.labels) for analysis in inputs]
        truth = [frame_labels(u.phones, a) for u, a in zip(self.utterances, inputs, strict=True)]

        def learner(margin: int) -> Learn:
            return lambda fold: focusing_stage(
                self._without(fold, hypotheses), self._without(fold, truth), self.hop, margin
            )

        def frame_errors(candidate: Candidate) -> int:
            pairs = zip(candidate.analyses, truth, strict=True)
            return sum(
                int(np.count_nonzero(analysis.labels != wanted)) for analysis, wanted in pairs
            )

        return min(
            (self._try(learner(margin), inputs, DFC) for margin in _MARGINS), key=frame_errors
        )

    def voting(self, inputs: list[Analysis]) -> Candidate:
        def learner(reach: int, shortest: int) -> Learn:
            return lambda fold: voting_stage(reach, shortest)

        return self._best(
            (learner(*widths) for widths in product(range(5), range(1, 5))), inputs, PHONES
        )

    def hmm(self, inputs: list[Analysis]) -> Candidate:
        """Tunes one setting at a time, twice over."""

        @cache
        def counts(fold: int) -> dict[str, Array]:
            known = [*self._without(fold, self.utterances), *self.others]
            return count_phones([utterance.phones for utterance in known], self.classes, self.hop)

        def attempt(**settings: float) -> Candidate:
            return self._try(lambda fold: hmm_stage(counts(fold), **settings), inputs, PHONES)

        error = cache(lambda **settings: attempt(**settings).error)
        best = _START_HMM
        for name, values in 2 * list(_HMM_GRIDS.items()):
            at = values.index(best[name])
            near = [best | {name: value} for value in values[max(0, at - 2) : at + 3]]
            best = min([best, *near], key=lambda settings: error(**settings))
        return attempt(**best)

    def correction(self, inputs: list[Analysis], input_tier: str) -> Candidate:
        hypotheses = [analysis.tiers[PHONES].labels for analysis in inputs]
        targets = [
            aligned(u.phones.labels, h) for u, h in zip(self.utterances, hypotheses, strict=True)
        ]

        def learner(margin: int) -> Learn:
            return lambda fold: correction_stage(
                self._without(fold, hypotheses),
                self._without(fold, targets),
                self.classes,
                margin,
                input_tier,
            )

        return self._best(map(learner, _MARGINS), inputs, PHONES)

    def spelling(self, inputs: list[Analysis]) -> Candidate:
        """Learns from the true phones and from the recognised ones, with their usual mistakes."""
        pairs = zip(inputs, self.utterances, strict=True)
        recognised = [(analysis.tiers[PHONES], utterance.words) for analysis, utterance in pairs]
        true = [
            (utterance.phones, utterance.words) for utterance in (*self.utterances, *self.others)
        ]

        @cache
        def examples(fold: int) -> list[tuple[Tier, list[str]]]:
            known = [(phones, words) for phones, words in self._without(fold, true) if words]
            speller = Speller(known)
            known += [(phones, words) for phones, words in self._without(fold, recognised) if words]
            spelled = [(phones, speller.letters(phones, words)) for phones, words in known]
            return spelled or [(_NO_PHONES, [])]

        def learner(margin: int) -> Learn:
            return lambda fold: spelling_stage(examples(fold), self.classes, margin)

        return self._best(map(learner, (1, *_MARGINS)), inputs, SPELLING)

    def unspelled_error(self, analyses: Sequence[Analysis]) -> float:
        """The letter error rate of writing the phones' own names, which spelling has to beat."""
        tallies = [
            tally(written(utterance.words), "".join(spoken(analysis.tiers[PHONES].labels)).lower())
            for utterance, analysis in zip(self.utterances, analyses, strict=True)
            if utterance.words
        ]
        return rate(np.sum([np.zeros(2, int), *tallies], axis=0))

    def _without(self, fold: int, values: Sequence[T]) -> list[T]:
        """The values outside that fold. Those past the last utterance belong to `others`."""
        return [
            one for at, one in enumerate(values) if at >= len(self.folds) or self.folds[at] != fold
        ]

    def _best(self, learners: Iterable[Learn], inputs: list[Analysis], tier: str) -> Candidate:
        return min(
            (self._try(learn, inputs, tier) for learn in learners),
            key=lambda attempt: attempt.error,
        )

    def _try(self, learn: Learn, inputs: list[Analysis], tier: str) -> Candidate:
        """Run each utterance through the stage that was learned without its fold."""
        stages = {fold: learn(fold) for fold in set(self.folds)}
        outputs = [replace(one, tiers=dict(one.tiers), extra=dict(one.extra)) for one in inputs]
        for index, (fold, analysis) in enumerate(zip(self.folds, outputs, strict=True)):
            if not index % 64:
                self.report(index / len(outputs), f"Validating the stage {stages[fold].kind}")
            stages[fold].run(analysis)
        return Candidate(learn, outputs, self.error(outputs, tier))
