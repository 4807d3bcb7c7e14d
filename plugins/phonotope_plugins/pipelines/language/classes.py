"""Adds languages to an identifier that has its codebook and its concept space."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist

from phonotope.plugin import Array, Floats, InputError, Ints, Stage, softmax, unit_length
from phonotope_plugins.pipelines.language.context import STEP, LanguageOutputs
from phonotope_plugins.pipelines.language.documents import Concepts, FrameQuantizer, joined
from phonotope_plugins.pipelines.language.judgement import combined_log_odds
from phonotope_plugins.pipelines.language.material import Clip

_PLACES_ON_AN_AXIS = 15


@dataclass(frozen=True, eq=False)
class TrainingDocuments:
    """Half-overlapping windows over the speech of each language."""

    tokens: list[Ints]
    logits: list[Floats]
    """The projection's (contexts, 99) outputs for each; an empty list without a projection."""
    labels: Ints
    bigrams: Array
    """(languages, codewords, codewords): the counts over all of a language's speech."""
    hop: float


def documents_of(
    clips: Sequence[Clip],
    classes: Sequence[str],
    quantizer: FrameQuantizer,
    seconds: float,
    hop: float,
) -> TrainingDocuments:
    """Documents of that many seconds of speech, for each language that has clips."""
    documents: list[Ints] = []
    logits: list[Floats] = []
    labels = []
    size = len(quantizer.codebook)
    bigrams = np.zeros((len(classes), size, size), np.uint16)
    for language in sorted({clip.language for clip in clips} - {-1}):
        own = [clip for clip in clips if clip.language == language]
        units = np.concatenate([quantizer.units(clip.frames) for clip in own])
        tokens = quantizer.tokens(units)
        if len(tokens) * hop < 1:
            name = classes[language]
            raise InputError(f"The recordings of {name!r} sound like noise, not like speech.")
        pairs = np.bincount(size * tokens[:-1] + tokens[1:], minlength=size**2)
        bigrams[language] = pairs.clip(0, 65_535).reshape(size, size)
        length = max(2, min(round(seconds / hop), len(tokens) // 3))
        starts = range(0, len(tokens) - length + 1, length // 2)
        documents += [tokens[start : start + length] for start in starts]
        labels += [language] * len(starts)
        of_frames = [
            clip.logits.repeat(STEP, axis=0)[: len(clip.frames)]
            for clip in own
            if clip.logits is not None
        ]
        if of_frames:
            of_tokens = np.concatenate(of_frames)[quantizer.speech[units]]
            logits += [of_tokens[start : start + length : STEP].copy() for start in starts]
    return TrainingDocuments(documents, logits, np.array(labels, np.int32), bigrams, hop)


def with_languages(
    stage: Stage, classes: Sequence[str], documents: TrainingDocuments
) -> tuple[Stage, Floats]:
    """The stage that has learned from these documents too, and their (n, d) directions.

    `classes` starts with the languages that it knew, which keep their places in the chart.
    """
    arrays = dict(stage.arrays)
    labels = documents.labels
    known = len(arrays.get("class_points", ()))
    concepts = Concepts.from_arrays(arrays)
    points = np.array([concepts.point(part, len(arrays["codebook"])) for part in documents.tokens])
    width = points.shape[1]
    means = _updated_means(arrays.get("class_points", points[:0])[:, :width], points, labels)
    directions = unit_length(points)
    if documents.logits:
        logits = [
            np.concatenate([documents.logits[index] for index in np.flatnonzero(labels == label)])
            for label in range(known, len(classes))
        ]
        if logits:
            outputs = LanguageOutputs.from_arrays(arrays).extended(classes[known:], logits)
            arrays |= outputs.to_arrays()
        draft = replace(stage, arrays=arrays | {"class_points": means})
        second = _probabilities(draft, points, documents)
        if known and logits:
            arrays |= _widened(arrays, width + known, len(logits))
        old_second = arrays.get("class_points", directions[:0])[:, width:]
        weight = stage.settings["context_weight"]
        directions = joined(points, second, weight)
        means = joined(means, _updated_means(old_second, second, labels), weight)

    if not known:
        plane = _separating_plane(means, directions)
    elif documents.logits:
        plane = _with_free_places(arrays["document_plane"], means, known, width)
    else:
        plane = arrays["document_plane"]
    added = {"document_labels": labels, "documents": (directions @ plane).astype(np.float32)}
    if stage.settings["classifier"] == "knn":
        added["neighbours"] = directions
    for name, values in added.items():
        arrays[name] = np.concatenate([arrays.get(name, values[:0]), values])
    bigrams = documents.bigrams.astype(np.int32)
    bigrams[:known] += arrays.get("bigrams", 0)
    arrays["bigrams"] = bigrams.clip(0, 65_535).astype(np.uint16)
    arrays |= {"class_points": means, "document_plane": plane}
    return replace(stage, arrays=arrays), directions


def _updated_means(old_means: Floats, points: Floats, labels: Ints) -> Floats:
    """A mean for each language. In that of a known one, the new points count for a half."""
    means = list(old_means)
    for label in np.unique(labels):
        mean = points[labels == label].mean(axis=0)
        if label < len(old_means):
            means[label] = unit_length(np.array([means[label], mean])).mean(axis=0)
        else:
            means.append(mean)
    return np.array(means, np.float32)


def _probabilities(stage: Stage, points: Floats, documents: TrainingDocuments) -> Floats:
    """(documents, languages + 1): the second part of each document's point."""
    parts = zip(points, documents.logits, documents.tokens, strict=True)
    log_odds = [
        combined_log_odds(stage, point, logits, len(tokens) * documents.hop)
        for point, logits, tokens in parts
    ]
    return softmax(np.array(log_odds))


def _widened(arrays: Mapping[str, Array], position: int, count: int) -> dict[str, Array]:
    """The arrays that have a coordinate for each language, with `count` more at `position`."""
    axes = {"class_points": 1, "neighbours": 1, "document_plane": 0}
    return {
        name: np.insert(arrays[name], [position] * count, 0, axis=axis)
        for name, axis in axes.items()
        if name in arrays
    }


def _separating_plane(means: Floats, directions: Floats) -> Floats:
    """(d, 2). With two languages, the second axis is that of most variance."""
    spread = np.cov(unit_length(means).T) + 0.01 * np.cov(directions.T)
    return np.asarray(np.linalg.eigh(np.atleast_2d(spread))[1][:, [-1, -2 % means.shape[1]]])


def _with_free_places(plane: Floats, means: Floats, known: int, width: int) -> Floats:
    """The plane, with each new language's own coordinate pointing to the emptiest place."""
    plane = plane.copy()
    for language in range(known, len(means)):
        taken = means[:language] @ plane
        xs, ys = np.linspace(taken.min(axis=0), taken.max(axis=0), _PLACES_ON_AN_AXIS).T
        places = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)
        place = places[cdist(places, taken).min(axis=1).argmax()]
        coordinate = max(0.5, means[language, width + language])
        plane[width + language] = (place - means[language] @ plane) / coordinate
    return plane
