"""Trains the frame classifier, then chooses and learns the stages after it."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np

from phonotope.arrays import Floats, Report, spread_rows
from phonotope.data.corpus import Corpus
from phonotope.data.dataset import Column, Dataset
from phonotope.data.frontend import Features
from phonotope.data.items import Items
from phonotope.errors import InputError
from phonotope.model.stages import undo
from phonotope.plugin import Method, registry
from phonotope.plugin.pipeline import Pipeline
from phonotope.plugin.snapshot import Snapshot
from phonotope.plugin.stage import Analysis, Answer, Stage, run_stages
from phonotope.spec import RunSpec
from phonotope.training.runner import Runner
from phonotope.training.split import take_fold
from phonotope_plugins.pipelines.transcriber import TranscriberParams, quasi
from phonotope_plugins.pipelines.transcriber.tiers import QUASI, frame_labels, places
from phonotope_plugins.pipelines.transcriber.utterances import WORDS, Utterance, utterances
from phonotope_plugins.pipelines.transcriber.validation import Outcome, Validation
from phonotope_plugins.pipelines.transcriber.voting import voting_stage

_MAX_CLASSES = 256
_MAX_VALIDATION_SECONDS = 1800
_ROWS_FOR_TEMPERATURE = 10_000
_WORTHWHILE = 0.99  # A stage helps if it removes a hundredth of the errors; less is chance.
_VALIDATED = 0.9
"""The share of the run that is past when the last fold has its classifier."""


class Transcriber(TranscriberParams, Pipeline):
    answer: ClassVar[Answer] = "segments"

    _runner: Runner | None = None
    _temperature = 1.0
    _after: Sequence[Stage] = ()

    def stages(self) -> list[Stage]:
        """Until the later stages are chosen, a plain vote stands in for them."""
        if self._runner is None or not (learned := self._runner.learner.stages()):
            return []
        first = [
            *self._runner.preprocessing,
            *learned,
            quasi.quasi_stage(learned, self._temperature),
        ]
        return [*first, *(self._after or [voting_stage(2, 2)])]

    def steps(
        self, corpus: Corpus, *, features: Features, label: str | None, report: Report
    ) -> Iterator[Snapshot]:
        spec = self._classifier_spec()
        data, pieces = utterances(corpus, features, label, report)
        self._check(data, pieces)
        runner, share = Runner(spec, report, data=data), _VALIDATED / self.folds
        for snapshot in runner.steps():
            self._runner, self.classes = runner, runner.classes
            self._last = _in_features(snapshot, runner.preprocessing, share * snapshot.progress)
            yield self._last
        hop = features.build().hop
        validation = self._validation(pieces, hop, report)
        scores = yield from self._held_out_scores(spec, data, validation)
        yield from self._choose(validation, self._quasi_phonemes(validation, scores))

    def _classifier_spec(self) -> RunSpec:
        usable = [m.name for m in registry.every(Method) if m.supervised and not m.pipeline]
        if self.classifier not in usable:
            names = ", ".join(sorted(usable))
            raise InputError(f"classifier must be one of {names}, not {self.classifier!r}.")
        pairs = [each.partition("=") for each in self.classifier_params.split()]
        params = {name: value for name, _, value in pairs}
        spec = RunSpec(
            method=self.classifier, paths=(), params=params, seed=self.random_state or 0, holdout=0
        )
        spec.chosen_params()  # A wrong one is refused before the long work.
        return spec

    def _check(self, data: Dataset, pieces: list[Utterance]) -> None:
        count = len(data.label.present()) if data.label else 0
        if not 2 <= count <= _MAX_CLASSES:
            raise InputError(
                f"Transcription needs 2 to {_MAX_CLASSES} kinds of phone, and the tier "
                f"{data.label_name!r} has {count:,}."
            )
        if len(pieces) < 2:
            raise InputError("Transcription needs two recordings or more, to validate its stages.")
        if self.spelling == "on" and not any(each.words for each in pieces):
            raise InputError(
                f"Spelling is learned from a tier {WORDS!r}, and no recording has one."
            )

    def _validation(self, pieces: list[Utterance], hop: float, report: Report) -> Validation:
        seconds = hop * sum(len(each.times) for each in pieces)
        most = max(self.folds, int(len(pieces) * _MAX_VALIDATION_SECONDS / seconds))
        taken = set(spread_rows(len(pieces), most).tolist())
        used = [each for at, each in enumerate(pieces) if at in taken]
        others = [each for at, each in enumerate(pieces) if at not in taken]
        speaker, rows = Column.of(each.speaker for each in used), np.arange(len(used))
        count = min(self.folds, len(speaker.names) if len(speaker.names) > 1 else len(used))
        folds = np.zeros(len(used), dtype=int)
        for fold in range(count):
            folds[take_fold(Items(len(used), speaker=speaker), rows, fold, count, seed=0).test] = (
                fold
            )
        return Validation(used, folds.tolist(), others, self.classes, hop, report)

    def _held_out_scores(
        self, spec: RunSpec, data: Dataset, validation: Validation
    ) -> Generator[Snapshot, None, list[Floats]]:
        """Rules must learn the mistakes made on new voices, which training frames do not show."""
        pieces, count = validation.utterances, max(validation.folds) + 1
        scores = [np.full((len(u.times), len(self.classes)), -np.inf, np.float32) for u in pieces]
        for fold in range(count):
            held = np.array(validation.folds) == fold
            spans = tuple(
                (pieces[at].rows.start, pieces[at].rows.stop)
                for at in np.flatnonzero(~held).tolist()
            )
            runner = Runner(replace(spec, spans=spans), validation.report, data=data)
            phase = f"validation fold {fold + 1} of {count}"
            for snapshot in runner.steps():
                share = (1 + (self.folds - 1) * (fold + snapshot.progress) / count) / self.folds
                yield replace(
                    self._last, progress=_VALIDATED * share, phase=phase, next_phase=phase
                )
            learned, columns = runner.learner.stages(), places(runner.classes, self.classes)
            for at in np.flatnonzero(held).tolist():
                analysis = Analysis(np.asarray(data.X[pieces[at].rows]), runner.classes)
                run_stages([*runner.preprocessing, *learned], analysis)
                scores[at][:, columns] = quasi.class_scores(quasi.quasi_stage(learned, 1), analysis)
        return scores

    def _quasi_phonemes(self, validation: Validation, scores: list[Floats]) -> list[Analysis]:
        pieces = validation.utterances
        analyses = [
            Analysis(own, self.classes, each.times, validation.hop)
            for own, each in zip(scores, pieces, strict=True)
        ]
        truth = np.concatenate([*map(frame_labels, (each.phones for each in pieces), analyses)])
        known = np.flatnonzero(truth >= 0)
        rows = known[spread_rows(len(known), _ROWS_FOR_TEMPERATURE)]
        self._temperature = quasi.best_temperature(np.concatenate(scores)[rows], truth[rows])
        for analysis, own in zip(analyses, scores, strict=True):
            quasi.label(analysis, own, self._temperature)
        return analyses

    def _choose(self, validation: Validation, heard: list[Analysis]) -> Iterator[Snapshot]:
        errors = {"quasi_phonemes": validation.error(heard, QUASI)}
        chain: list[Outcome] = []
        if self.focusing != "on":
            chain = [self._merge(validation, heard)]
            errors["merged"] = chain[-1].error
            yield self._keep(chain, errors, 0.93, "merge", "focus")
        if self.focusing != "off":
            focused = validation.focusing(heard)
            merged = self._merge(validation, focused.analyses)
            errors |= {"focused": focused.error, "focused_and_merged": merged.error}
            if not chain or merged.error < _WORTHWHILE * chain[-1].error:
                chain = [focused, merged]
            yield self._keep(chain, errors, 0.96, "focus", "correct")
        if self.correction != "off":
            corrected = validation.correction(chain[-1].analyses)
            errors["corrected"] = corrected.error
            if self.correction == "on" or corrected.error < _WORTHWHILE * chain[-1].error:
                chain.append(corrected)
            yield self._keep(chain, errors, 0.98, "correct", "spell")
        if self.spelling != "off" and any(each.words for each in validation.utterances):
            spelled = validation.spelling(chain[-1].analyses)
            errors["spelling"] = spelled.error
            unspelled = validation.unspelled_error(chain[-1].analyses)
            if self.spelling == "on" or spelled.error < _WORTHWHILE * unspelled:
                chain.append(spelled)
        yield self._keep(chain, errors, 1, "done", "")

    def _merge(self, validation: Validation, heard: list[Analysis]) -> Outcome:
        ways = {"hmm": validation.hmm, "voting": validation.voting}
        tried = (way(heard) for name, way in ways.items() if self.merging in (name, "auto"))
        return min(tried, key=lambda outcome: outcome.error)

    def _keep(
        self, chain: list[Outcome], errors: dict[str, float], done: float, phase: str, then: str
    ) -> Snapshot:
        self._after = [each.stage for each in chain]
        metrics = {f"validation_{name}_error": error for name, error in errors.items()}
        self._last = replace(self._last, step=self._last.step + 1, metrics=metrics)
        return replace(self._last, progress=done, phase=phase, next_phase=then)


def _in_features(snapshot: Snapshot, before: Sequence[Stage], progress: float) -> Snapshot:
    """A classifier's snapshot with its scaling undone, since the runner knows of none."""
    prototypes = snapshot.prototypes
    return replace(
        snapshot,
        progress=progress,
        next_phase=snapshot.next_phase or "validate",
        prototypes=None if prototypes is None else undo(before, prototypes),
        arrays={k: v for k, v in snapshot.arrays.items() if k == "prototype_labels"},
    )
