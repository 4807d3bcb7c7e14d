"""Trains the frame classifier, then chooses and learns the stages after it.

The stages are those of Kohonen's phonetic typewriter.
"""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np

from phonotope.plugin import (
    Analysis,
    Answer,
    Corpus,
    Dataset,
    Features,
    Floats,
    InputError,
    Method,
    Pipeline,
    Report,
    Runner,
    RunSpec,
    Snapshot,
    Stage,
    registry,
    run_stages,
    sample_evenly,
    undo,
)
from phonotope_plugins.pipelines.transcriber import TranscriberParams, quasi, tiers
from phonotope_plugins.pipelines.transcriber.folds import assign_folds, training_part
from phonotope_plugins.pipelines.transcriber.utterances import WORDS, LabelledUtterance, utterances
from phonotope_plugins.pipelines.transcriber.validation import Candidate, Validation
from phonotope_plugins.pipelines.transcriber.voting import voting_stage

_MAX_CLASSES = 256
_MAX_VALIDATION_SECONDS = 1800
_ROWS_FOR_TEMPERATURE = 10_000
_MAX_ERROR_RATIO = 0.99  # A stage is kept if it removes 1% of the errors; less is chance.
_PROGRESS_AFTER_FOLDS = 0.9
"""The fraction of the run that has passed when the last fold has its classifier."""


class Transcriber(TranscriberParams, Pipeline):
    """The curve's steps are the stages: 1 quasi-phonemes, 2 DFC, 3 HMM or voting, and 4 DEC."""

    answer: ClassVar[Answer] = "segments"

    _runner: Runner | None = None
    _temperature = 1.0
    _later: Sequence[Stage] = ()

    def stages(self) -> list[Stage]:
        """Until the later stages are chosen, a plain vote stands in for them."""
        if self._runner is None or not (learned := self._runner.learner.stages()):
            return []
        quasi_phonemes = quasi.quasi_stage(learned, self._temperature)
        later = self._later or [voting_stage(2, 2)]
        return [*self._runner.preprocessing, *learned, quasi_phonemes, *later]

    def steps(
        self, corpus: Corpus, *, features: Features, label: str | None, report: Report
    ) -> Iterator[Snapshot]:
        spec = self._classifier_spec()
        data, pieces = utterances(corpus, features, label, report)
        self._check(data, pieces)
        used, others = self._for_validation(pieces, data.hop)
        folds = assign_folds(data, used, self.folds)
        if not max(folds):
            raise InputError(
                "Transcription needs two different recordings, or one of over 30 seconds, to "
                "validate its stages."
            )
        runner = Runner(spec, report, data=data)
        for snapshot in runner.steps():
            self._runner = runner
            self.classes = runner.classes
            progress = _PROGRESS_AFTER_FOLDS / self.folds * snapshot.progress
            self._last = _classifier_snapshot(snapshot, runner.preprocessing, progress)
            yield self._last
        validation = Validation(used, folds, others, self.classes, data.hop, report)
        scores = yield from self._held_out_scores(spec, data, validation)
        yield from self._choose(validation, self._quasi_phonemes(validation, scores))

    def _classifier_spec(self) -> RunSpec:
        usable = [m.name for m in registry.every(Method) if m.supervised and not m.pipeline]
        if self.classifier not in usable:
            names = ", ".join(sorted(usable))
            raise InputError(f"classifier must be one of {names}, not {self.classifier!r}.")
        pairs = [setting.partition("=") for setting in self.classifier_params.split()]
        params = {name: value for name, _, value in pairs}
        spec = RunSpec(
            method=self.classifier, paths=(), params=params, seed=self.random_state or 0, holdout=0
        )
        spec.chosen_params()  # A wrong one is refused before the long work.
        return spec

    def _check(self, data: Dataset, pieces: list[LabelledUtterance]) -> None:
        count = len(data.label.present()) if data.label else 0
        if not 2 <= count <= _MAX_CLASSES:
            raise InputError(
                f"Transcription needs 2 to {_MAX_CLASSES} kinds of phone, and the tier "
                f"{data.label_name!r} has {count:,}."
            )
        if self.spelling == "on" and not any(piece.words for piece in pieces):
            raise InputError(
                f"Spelling is learned from a tier {WORDS!r}, and no recording has one."
            )

    def _for_validation(
        self, pieces: list[LabelledUtterance], hop: float
    ) -> tuple[list[LabelledUtterance], list[LabelledUtterance]]:
        """An even sample of at most half an hour, and the rest."""
        seconds = hop * sum(len(piece.times) for piece in pieces)
        limit = max(self.folds, int(len(pieces) * _MAX_VALIDATION_SECONDS / seconds))
        taken = set(sample_evenly(len(pieces), limit).tolist())
        used = [piece for index, piece in enumerate(pieces) if index in taken]
        return used, [piece for index, piece in enumerate(pieces) if index not in taken]

    def _held_out_scores(
        self, spec: RunSpec, data: Dataset, validation: Validation
    ) -> Generator[Snapshot, None, list[Floats]]:
        """(frames, classes) scores for each utterance, from a classifier that has not heard it.

        Rules must learn the mistakes made on new voices, which training frames do not show.
        """
        assert data.label is not None
        pieces = validation.utterances
        count = max(validation.folds) + 1
        scores = [np.full((len(u.times), len(self.classes)), -np.inf, np.float32) for u in pieces]
        for fold in range(count):
            held = [piece_fold == fold for piece_fold in validation.folds]
            part = training_part(data, pieces, held)
            if len(data.label.take(part.split.train).present()) < 2:
                raise InputError(
                    "Transcription needs more speech to validate its stages: with one fold left "
                    "out, fewer than two kinds of phone remain."
                )
            runner = Runner(spec, validation.report, partition=part)
            phase = f"validation fold {fold + 1} of {count}"
            for snapshot in runner.steps():
                fraction = (1 + (self.folds - 1) * (fold + snapshot.progress) / count) / self.folds
                progress = _PROGRESS_AFTER_FOLDS * fraction
                yield replace(self._last, progress=progress, phase=phase, next_phase=phase)
            learned = runner.learner.stages()
            stage = quasi.quasi_stage(learned, 1)
            columns = tiers.class_indices(runner.classes, self.classes)
            for index in np.flatnonzero(held).tolist():
                analysis = Analysis(np.asarray(data.X[pieces[index].rows]), runner.classes)
                run_stages([*runner.preprocessing, *learned], analysis)
                scores[index][:, columns] = quasi.class_scores(stage, analysis)
        return scores

    def _quasi_phonemes(self, validation: Validation, scores: list[Floats]) -> list[Analysis]:
        pieces = validation.utterances
        analyses = [
            Analysis(class_scores, self.classes, piece.times, validation.hop)
            for class_scores, piece in zip(scores, pieces, strict=True)
        ]
        truth = np.concatenate([*map(tiers.frame_labels, (u.phones for u in pieces), analyses)])
        known = np.flatnonzero(truth >= 0)
        rows = known[sample_evenly(len(known), _ROWS_FOR_TEMPERATURE)]
        self._temperature = quasi.best_temperature(np.concatenate(scores)[rows], truth[rows])
        for analysis, class_scores in zip(analyses, scores, strict=True):
            quasi.label(analysis, class_scores, self._temperature)
        return analyses

    def _choose(self, validation: Validation, frames: list[Analysis]) -> Iterator[Snapshot]:
        """One snapshot for each stage in order, with the error rate of the chain so far."""
        error = validation.error(frames, tiers.QUASI)
        yield self._stage_snapshot(1, tiers.QUASI, True, tiers.DFC, error)
        # Whether DFC helps shows only once the frames are merged.
        if self.focusing == "on":
            chain = []
        else:
            chain = [self._merge(validation, frames)]
        if self.focusing != "off":
            focused = validation.focusing(frames)
            merged = self._merge(validation, focused.analyses)
            if not chain or merged.error < _MAX_ERROR_RATIO * chain[-1].error:
                chain = [focused, merged]
                error = focused.error
        if chain[-1].stage.kind == "hmm":
            merging = tiers.HMM
        else:
            merging = tiers.VOTING
        self._later = [step.stage for step in chain]
        yield self._stage_snapshot(2, tiers.DFC, len(chain) > 1, merging, error)
        yield self._stage_snapshot(3, merging, True, tiers.DEC, chain[-1].error)
        corrects = False
        if self.correction != "off":
            corrected = validation.correction(chain[-1].analyses, merging)
            if (
                corrects := self.correction == "on"
                or corrected.error < _MAX_ERROR_RATIO * chain[-1].error
            ):
                chain.append(corrected)
                self._later = [*self._later, corrected.stage]
        may_spell = self.spelling != "off" and any(
            utterance.words for utterance in validation.utterances
        )
        next_phase = tiers.SPELLING if may_spell else ""
        yield self._stage_snapshot(4, tiers.DEC, corrects, next_phase, chain[-1].error)
        if may_spell:
            spelled = validation.spelling(chain[-1].analyses)
            unspelled = validation.unspelled_error(chain[-1].analyses)
            spells = self.spelling == "on" or spelled.error < _MAX_ERROR_RATIO * unspelled
            if spells:
                self._later = [*self._later, spelled.stage]
            yield self._stage_snapshot(4, tiers.SPELLING, spells, "", chain[-1].error)

    def _merge(self, validation: Validation, frames: list[Analysis]) -> Candidate:
        ways = {"hmm": validation.hmm, "voting": validation.voting}
        tried = (way(frames) for name, way in ways.items() if self.merging in (name, "auto"))
        return min(tried, key=lambda candidate: candidate.error)

    def _stage_snapshot(
        self, step: int, name: str, used: bool, next_phase: str, error: float
    ) -> Snapshot:
        return replace(
            self._last,
            step=step,
            progress=_PROGRESS_AFTER_FOLDS + (1 - _PROGRESS_AFTER_FOLDS) * step / 5
            if next_phase
            else 1,
            phase=name if used else f"{name} (not used)",
            next_phase=next_phase,
            metrics={"validation_phone_error_rate": error},
        )


def _classifier_snapshot(
    snapshot: Snapshot, preprocessing: Sequence[Stage], progress: float
) -> Snapshot:
    """Its prototypes with the scaling undone, since the pipeline's runner knows of none."""
    prototypes = snapshot.prototypes
    return Snapshot(
        step=0,
        progress=progress,
        phase=f"classifier: {snapshot.phase}",
        next_phase=f"classifier: {snapshot.next_phase}" if snapshot.next_phase else "validation",
        epoch=snapshot.epoch,
        epochs=snapshot.epochs,
        prototypes=None if prototypes is None else undo(preprocessing, prototypes),
        lattice=snapshot.lattice,
        arrays={k: v for k, v in snapshot.arrays.items() if k == "prototype_labels"},
    )
