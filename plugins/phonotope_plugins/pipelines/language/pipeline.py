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
    Floats,
    FrontEnd,
    InputError,
    Ints,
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
    unit_length,
    unit_sums,
)
from phonotope_plugins.pipelines.language import LanguageParams, context, material
from phonotope_plugins.pipelines.language.background import ContextStream, train_context
from phonotope_plugins.pipelines.language.documents import FrameQuantizer, joined
from phonotope_plugins.pipelines.language.material import Clip
from phonotope_plugins.pipelines.language.spaces import concept_space, frame_projection
from phonotope_plugins.pipelines.language.stage import language_of

_CODEBOOK_SECONDS = 300
"""Of each language."""
_OTHER_SOUNDS = 120
_MIN_SPEECH_FRACTION = 0.4
_MAX_LANGUAGES = 100


class LanguageID(LanguageParams, Pipeline):
    answer: ClassVar[Answer] = "verdict"
    _stage: Stage | None = None

    def stages(self) -> list[Stage]:
        return [self._stage] if self._stage else []

    def steps(
        self, corpus: Corpus, *, features: Features, label: str | None, report: Report
    ) -> Iterator[Snapshot]:
        self.classes = tuple(
            sorted({language_of(each, label) for each in corpus.recordings} - {""})
        )
        if not 2 <= len(self.classes) <= _MAX_LANGUAGES or UNSURE in self.classes:
            raise InputError(
                f"Language identification needs 2 to {_MAX_LANGUAGES} languages, none called "
                f"{UNSURE!r}, and has {len(self.classes)}. Use folders: language/[speaker/]."
            )
        rng, front_end = np.random.default_rng(self.random_state), features.build()
        projection = context.projection_for(features) if self.context_weight else None
        clips = self._clips(corpus, label, front_end, projection, rng, report)
        quantizer, last = yield from self._codebook(clips, front_end.hop, rng)
        stream = None if projection is None else train_context(clips, len(self.classes), rng)
        documents, contexts, labels, bigrams = self._documents(
            clips, quantizer, stream, front_end.hop
        )
        last = replace(last, step=last.step + 1, metrics={}, arrays={"bigrams": bigrams})
        yield replace(last, progress=0.7, phase="documents", next_phase="concepts")
        size = len(quantizer.codebook)
        concepts = concept_space(documents, labels, size, self.n_components, self.discriminant)
        points = np.array([concepts.point(each, size) for each in documents])
        means = self._means(points, labels)
        arrays = {"prototypes": last.prototypes, **vars(quantizer), **vars(concepts)}
        if projection and stream:
            size = len(stream.quantizer.codebook)
            second = np.array([stream.concepts.point(each, size) for each in contexts])
            points = joined(points, second, self.context_weight)
            second_means = self._means(second, labels)
            means = joined(means, second_means, self.context_weight)
            arrays |= stream.to_arrays(second_means) | projection.to_arrays("projection")
        shown = {"bigrams": bigrams, **self._classifier(points, labels, means)}
        settings = {
            "classifier": self.classifier,
            "threshold": self.threshold,
            "context_weight": self.context_weight if stream else 0.0,
        }
        self._stage = Stage("language", arrays | shown, settings)
        yield replace(last, progress=1, phase="concepts", next_phase="", arrays=shown)

    def _clips(
        self,
        corpus: Corpus,
        label: str | None,
        front_end: FrontEnd,
        projection: PoolingNetwork | None,
        rng: np.random.Generator,
        report: Report,
    ) -> list[Clip]:
        wanted: list[tuple[int, list[material.Piece]]] = [(-1, [])] * _OTHER_SOUNDS
        for index, name in enumerate(self.classes):
            recordings = [each for each in corpus.recordings if language_of(each, label) == name]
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
            of_language = [each for each in clips if each.language == language]
            spoken = np.concatenate([each.spoken for each in of_language] or [np.empty(0, bool)])
            if language >= 0 and spoken.sum() * hop < 2:
                raise InputError(f"{self.classes[language]!r} has under two seconds of speech.")
            limit = int(_CODEBOOK_SECONDS / hop / (3 if language < 0 else 1))
            rows = sample_evenly(len(spoken), limit)
            samples.append(
                np.concatenate([each.frames for each in of_language])[rows].astype(np.float32)
            )
            languages.append(np.where(spoken[rows], language, -1))
        frames, labels = np.concatenate(samples), np.concatenate(languages)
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

    def _documents(
        self, clips: list[Clip], quantizer: FrameQuantizer, stream: ContextStream | None, hop: float
    ) -> tuple[list[Ints], list[Ints], Ints, Array]:
        """Half-overlapping windows over each language's speech.

        Returns their frame tokens, their context tokens (if there is a `stream`), their languages,
        and each language's counts of bigrams.
        """
        documents, contexts, labels, size = [], [], [], len(quantizer.codebook)
        bigrams = np.zeros((len(self.classes), size, size), np.uint16)
        for language, name in enumerate(self.classes):
            frames = [each for each in clips if each.language == language]
            units = np.concatenate([quantizer.units(each.frames) for each in frames])
            tokens = quantizer.tokens(units)
            if len(tokens) * hop < 1:
                raise InputError(f"The recordings of {name!r} sound like noise, not like speech.")
            pairs = np.bincount(size * tokens[:-1] + tokens[1:], minlength=size**2)
            bigrams[language] = pairs.clip(0, 65_535).reshape(size, size)
            length = max(2, min(round(self.clip / hop), len(tokens) // 3))
            starts = range(0, len(tokens) - length + 1, length // 2)
            documents += [tokens[start : start + length] for start in starts]
            labels += [language] * len(starts)
            if stream:
                second = np.concatenate(
                    [
                        stream.quantizer.frame_units(each.logits, len(each.frames))
                        for each in frames
                        if each.logits is not None
                    ]
                )[quantizer.speech[units]]
                contexts += [second[start : start + length : context.STEP] for start in starts]
        return documents, contexts, np.array(labels, np.int32), bigrams

    def _means(self, points: Floats, labels: Ints) -> Floats:
        return np.array([points[labels == at].mean(axis=0) for at in range(len(self.classes))])

    def _classifier(self, points: Floats, labels: Ints, means: Floats) -> dict[str, Array]:
        directions = unit_length(points)
        # The plane separates the languages. With two, its second axis is that of most variance.
        spread = np.cov(unit_length(means).T) + 0.01 * np.cov(directions.T)
        plane = np.linalg.eigh(np.atleast_2d(spread))[1][:, [-1, -2 % len(means[0])]]
        arrays = {"class_points": means, "document_plane": plane, "document_labels": labels}
        arrays["documents"] = (directions @ plane).astype(np.float32)
        if self.classifier == "knn":
            arrays["neighbours"] = directions
        elif self.classifier == "ann":
            network = registry.find(Method, "mlp").load()(
                hidden=32, noise=0.5, random_state=self.random_state
            )
            arrays |= network.fit(directions, labels).mixture_.experts.to_arrays("network")
        return arrays
