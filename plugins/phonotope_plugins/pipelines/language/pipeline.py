"""Trains the identifier: clips, codebook, documents, concept space, classifier."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from typing import ClassVar

import numpy as np

from phonotope.plugin import (
    UNSURE,
    Answer,
    Array,
    Corpus,
    Features,
    FrontEnd,
    InputError,
    Method,
    Pipeline,
    PoolingNetwork,
    Report,
    Snapshot,
    Stage,
    in_parallel,
    registry,
    require_memory,
    sample_evenly,
    single_blas,
    thread_count,
    unit_sums,
)
from phonotope_plugins.pipelines.language import LanguageParams, context, material, version_2
from phonotope_plugins.pipelines.language.classes import (
    TrainingDocuments,
    documents_of,
    with_languages,
)
from phonotope_plugins.pipelines.language.context import LanguageOutputs
from phonotope_plugins.pipelines.language.documents import FrameQuantizer
from phonotope_plugins.pipelines.language.judgement import frame_quantizer
from phonotope_plugins.pipelines.language.material import Clip
from phonotope_plugins.pipelines.language.spaces import concept_space, frame_projection
from phonotope_plugins.pipelines.language.stage import language_of

_CODEBOOK_SECONDS = 300
"""Of each language."""
_OTHER_SOUNDS = 120
_MIN_SPEECH_FRACTION = 0.4
_MAX_LANGUAGES = 100
_SHOWN_ARRAYS = "bigrams", "class_points", "document_plane", "document_labels", "documents"


class LanguageID(LanguageParams, Pipeline):
    answer: ClassVar[Answer] = "verdict"
    _stage: Stage | None = None

    def stages(self) -> list[Stage]:
        return [self._stage] if self._stage else []

    def steps(
        self, corpus: Corpus, *, features: Features, label: str | None, report: Report
    ) -> Iterator[Snapshot]:
        names = sorted({language_of(recording, label) for recording in corpus.recordings} - {""})
        known = self.start.classes if self.start else ()
        # New languages come last, so that the known ones keep their colours.
        self.classes = tuple(dict.fromkeys([*known, *names]))
        if not names or not 2 <= len(self.classes) <= _MAX_LANGUAGES or UNSURE in self.classes:
            raise InputError(
                f"Language identification needs 2 to {_MAX_LANGUAGES} languages, none called "
                f"{UNSURE!r}, and has {len(names)}. Use folders: language/[speaker/]."
            )
        if self.start is None:
            yield from self._learn_all(corpus, features, label, report)
        else:
            yield self._teach(self.start.stages[-1], corpus, features, label, report)

    def _learn_all(
        self, corpus: Corpus, features: Features, label: str | None, report: Report
    ) -> Iterator[Snapshot]:
        rng = np.random.default_rng(self.random_state)
        front_end = features.build()
        projection = None
        if self.context_weight:
            projection = context.projection_for(features)
        clips = self._clips(corpus, label, front_end, projection, rng, report)
        quantizer, last = yield from self._codebook(clips, front_end.hop, rng)
        documents = documents_of(clips, self.classes, quantizer, self.clip, front_end.hop)
        last = replace(last, step=last.step + 1, metrics={}, arrays={"bigrams": documents.bigrams})
        yield replace(last, progress=0.7, phase="documents", next_phase="concepts")
        size = len(quantizer.codebook)
        concepts = concept_space(
            documents.tokens, documents.labels, size, self.n_components, self.discriminant
        )
        arrays = {"prototypes": last.prototypes, **vars(quantizer), **vars(concepts)}
        settings = {"classifier": self.classifier, "threshold": self.threshold, "context_weight": 0}
        if projection is not None:
            settings["context_weight"] = self.context_weight
            arrays |= projection.to_arrays("projection")
            arrays |= LanguageOutputs.of_no_language().to_arrays()
        shown = self._add_languages(Stage("language", arrays, settings), documents)
        yield replace(last, progress=1, phase="concepts", next_phase="", arrays=shown)

    def _teach(
        self, stage: Stage, corpus: Corpus, features: Features, label: str | None, report: Report
    ) -> Snapshot:
        """Add the corpus's languages to a trained stage, whose codebook and concepts stay."""
        if stage.settings["classifier"] == "ann" or "context_weight" not in stage.settings:
            raise InputError(
                "An identifier with a perceptron, or of format version 1, cannot be taught. "
                "Train a new one on all of the languages."
            )
        if version_2.has_context_tokens(stage):
            stage = version_2.without_context_tokens(stage)
        projection = None
        if stage.settings["context_weight"]:
            projection = PoolingNetwork.from_arrays(stage.arrays, "projection")
        rng = np.random.default_rng(self.random_state)
        front_end = features.build()
        clips = self._clips(corpus, label, front_end, projection, rng, report)
        quantizer = frame_quantizer(stage)
        documents = documents_of(clips, self.classes, quantizer, self.clip, front_end.hop)
        shown = self._add_languages(stage, documents)
        prototypes = stage.arrays["prototypes"]
        return Snapshot(step=0, progress=1, phase="concepts", prototypes=prototypes, arrays=shown)

    def _add_languages(self, stage: Stage, documents: TrainingDocuments) -> dict[str, Array]:
        """Completes the model, and returns the arrays that charts show."""
        stage, directions = with_languages(stage, self.classes, documents)
        if stage.settings["classifier"] == "ann":
            network = registry.find(Method, "mlp").load()(
                hidden=32, noise=0.5, random_state=self.random_state
            )
            network.fit(directions, documents.labels)
            weights = network.mixture_.experts.to_arrays("network")
            stage = replace(stage, arrays={**stage.arrays, **weights})
        self._stage = stage
        return {name: stage.arrays[name] for name in _SHOWN_ARRAYS}

    def _clips(
        self,
        corpus: Corpus,
        label: str | None,
        front_end: FrontEnd,
        projection: PoolingNetwork | None,
        rng: np.random.Generator,
        report: Report,
    ) -> list[Clip]:
        wanted: list[tuple[int, list[material.Piece]]] = []
        if self.start is None:  # The codebook learns from these what is not speech.
            wanted += [(-1, [])] * _OTHER_SOUNDS
        for index, name in enumerate(self.classes):
            recordings = [
                recording
                for recording in corpus.recordings
                if language_of(recording, label) == name
            ]
            wanted += [
                (index, c) for c in material.plan(recordings, 60 * self.minutes, self.perturb, rng)
            ]
        values = len(wanted) * material.CLIP_SECONDS / front_end.hop * len(front_end.names)
        require_memory(6 * values, "This run")
        seeds, clips, size = rng.integers(2**31, size=len(wanted)), [], 2 * thread_count()

        def make(at: int, _: int) -> Clip:
            return material.make(*wanted[at], front_end, projection, self.perturb, int(seeds[at]))

        front_end.stream()
        for start in range(0, len(wanted), size):
            report(start / len(wanted), "Analysing speech")
            indices = range(start, min(len(wanted), start + size))
            with single_blas():
                clips += in_parallel(make, [range(at, at + 1) for at in indices])
        return clips

    def _codebook(
        self, clips: list[Clip], hop: float, rng: np.random.Generator
    ) -> Generator[Snapshot, None, tuple[FrameQuantizer, Snapshot]]:
        samples, languages = [], []
        for language in range(-1, len(self.classes)):
            of_language = [clip for clip in clips if clip.language == language]
            spoken = np.concatenate(
                [document.spoken for document in of_language] or [np.empty(0, bool)]
            )
            if language >= 0 and spoken.sum() * hop < 2:
                raise InputError(f"{self.classes[language]!r} has under two seconds of speech.")
            limit = int(_CODEBOOK_SECONDS / hop / (3 if language < 0 else 1))
            rows = sample_evenly(len(spoken), limit)
            samples.append(
                np.concatenate([document.frames for document in of_language])[rows].astype(
                    np.float32
                )
            )
            languages.append(np.where(spoken[rows], language, -1))
        frames = np.concatenate(samples)
        labels = np.concatenate(languages)
        origin, directions = frame_projection(frames, labels, self.discriminant)
        count = min(self.n_clusters, len(frames) // 8)
        means = registry.find(Method, "kmeans").load()(
            n_clusters=count, max_iter=15, random_state=int(rng.integers(2**31))
        )
        for snapshot in means.steps((frames - origin) @ directions):
            last = replace(snapshot, progress=0.6 * snapshot.progress, prototypes=None, arrays={})
            yield replace(last, next_phase=last.next_phase or "documents")
        sums, sizes = unit_sums(frames, means.labels_, count)
        speech = np.bincount(means.labels_, labels >= 0, count) > _MIN_SPEECH_FRACTION * sizes[:, 0]
        shown = np.where(sizes > 0, sums / sizes.clip(1), origin).astype(np.float32)
        return FrameQuantizer(origin, directions, means.prototypes_, speech), replace(
            last, prototypes=shown
        )
