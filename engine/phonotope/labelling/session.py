"""One dataset prepared for labelling: questions, guesses, the spread tier, and similar spans."""

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from phonotope.base.arrays import Floats, Ints
from phonotope.data.corpus.recordings import Tier
from phonotope.data.rows.dataset import Column, Dataset
from phonotope.data.rows.keys import Interval, rows_in
from phonotope.data.rows.row_context import RowContext
from phonotope.errors import InputError
from phonotope.labelling import questions
from phonotope.labelling.space import FrameSpace, mean_directions
from phonotope.labelling.spans import Spans
from phonotope.labelling.spreading import ITERATIONS, LabelledSpans, Spreader, spreading_steps
from phonotope.labelling.tiers import frame_labels, tiers_of
from phonotope.numerics.distances import unit_length


@dataclass(frozen=True)
class Guess:
    label: str
    score: float
    """From 0 to 1. It ranks guesses, and is not a calibrated probability."""


class LabellingSession:
    """Call `learn` with the labels so far whenever they change."""

    def __init__(self, data: Dataset, seed: int = 0) -> None:
        if data.per != "frame" or data.recording is None or not len(data):
            raise InputError("Labelling by ear needs recordings, with a row for each frame.")
        self.data = data
        self._rng = np.random.default_rng(seed)
        self.space = FrameSpace.of(data.X, RowContext.of(data, np.arange(len(data))))
        self.labels = Column(np.full(len(data), -1, dtype=np.int32), ())
        self._labelled = LabelledSpans.of(self.labels.codes, self.space.context.follows)
        self._spreader: Spreader | None = None

    @cached_property
    def spans(self) -> Spans:
        return Spans.of(self.data, self.space.frames)

    def learn(self, labels: Column | Mapping[str, Tier], *, quickly: bool = False) -> None:
        """From a label for each frame, or from a tier for each recording by its name.

        `quickly` goes on from the last model by one iteration, which suits one more answer.
        """
        if isinstance(labels, Column):
            self.labels = labels
        else:
            self.labels = frame_labels(self.data, labels)
        self._labelled = LabelledSpans.of(self.labels.codes, self.space.context.follows)
        start = self._spreader if quickly else None
        self._spreader = None
        if len(self._labelled.classes):
            known = self.space, self._labelled, len(self.labels.names)
            steps = spreading_steps(*known, iterations=1 if start else ITERATIONS, start=start)
            (self._spreader,) = deque(steps, maxlen=1)

    def suggest(self, count: int, skipped: Iterable[Interval] = ()) -> list[Interval]:
        """The unlabelled spans most worth naming, best first.

        Sounds that are nearer to a `skipped` span than to any labelled one are not asked about,
        since the user would skip those too.
        """
        if self._spreader is None:
            return self.typical(count, skipped)
        skipped = list(skipped)
        free = self._free_spans(skipped)
        frames = self.space.frames
        follows = self.space.context.follows
        answered = mean_directions(frames, self._labelled.firsts, self._labelled.stops)
        passed = LabelledSpans.of(np.where(rows_in(self.data, skipped), 0, -1), follows)
        if len(passed.firsts):
            unwanted = mean_directions(frames, passed.firsts, passed.stops)
            free = questions.unlike(self.spans, free, unwanted, answered, count, self._rng)
        chosen = questions.doubtful_spans(
            self.spans, self._spreader, answered, free, count, self._rng
        )
        return self._intervals(chosen)

    def typical(self, count: int, skipped: Iterable[Interval] = ()) -> list[Interval]:
        """Unlabelled spans that together stand for the corpus, whatever has been learned."""
        free = self._free_spans(skipped)
        return self._intervals(questions.typical_spans(self.spans, free, count, self._rng))

    def random_span(self, skipped: Iterable[Interval] = ()) -> Interval | None:
        """An unlabelled span drawn in proportion to its duration.

        The guess for it, made before its answer is learned, is a fair trial of the tier's speech.
        Suggested spans are no such trial, since they are chosen for being typical or doubtful.
        """
        if not len(free := self._free_spans(skipped)):
            return None
        lengths = self.spans.lengths[free]
        return self._intervals(self._rng.choice(free, 1, p=lengths / lengths.sum()))[0]

    def guesses(self, interval: Interval, count: int = 5) -> list[Guess]:
        """The likeliest labels for a span, best first."""
        if self._spreader is None:
            return []
        scores = self._spreader.scores(self.space.frames[self._rows(interval)]).mean(axis=0)
        named = np.unique(self._labelled.classes)
        best = named[np.argsort(-scores[named])][:count]
        return [Guess(self.labels.names[at], float(scores[at].clip(0, 1))) for at in best]

    def spread_labels(self) -> Column:
        """A label for every frame: the user's where there is one, and else the model's."""
        if self._spreader is None:
            return self.labels
        scores = self._spreader.scores(self.space.frames, self.space.context.follows)
        codes = np.where(self.labels.codes >= 0, self.labels.codes, scores.argmax(axis=1))
        return Column(codes.astype(np.int32), self.labels.names)

    def spread_tiers(self) -> dict[str, Tier]:
        """`spread_labels` as a model-labelled tier for each recording, by its name."""
        return tiers_of(self.data, self.spread_labels())

    def similar(self, interval: Interval, count: int = 20) -> list[tuple[Interval, float]]:
        """The stretches of the same length that are most like a span, with their mean cosines.

        Up to three parts of the span are matched in order, so a diphthong or a word finds its like.
        """
        rows = self._rows(interval)
        frames = self.space.frames
        length = len(rows)
        starts = len(frames) - len(rows) + 1
        parts = np.array_split(np.arange(length), min(3, length))
        query = unit_length(np.stack([frames[rows[part]].mean(axis=0) for part in parts]))
        sums = np.cumsum(np.pad(query @ frames.T, ((0, 0), (1, 0))), axis=1, dtype=np.float64)
        scores = np.zeros(starts)
        for running_sum, part in zip(sums, parts, strict=True):
            scores += (
                running_sum[part[-1] + 1 :][:starts] - running_sum[part[0] :][:starts]
            ) / length
        assert self.data.recording is not None
        recordings = self.data.recording.codes
        scores[recordings[:starts] != recordings[length - 1 :]] = -np.inf
        peaks = _peaks(scores, int(rows[0]), length, count)
        return list(zip(self._between(peaks, peaks + length), scores[peaks].tolist(), strict=True))

    def _rows(self, interval: Interval) -> Ints:
        """Those in a span; of a span shorter than a frame, the nearest."""
        name, start, end = interval
        margin = max(0.0, self.data.hop - (end - start)) / 2 + 1e-6
        rows = np.flatnonzero(rows_in(self.data, [(name, start - margin, end + margin)]))
        if not len(rows):
            raise InputError(f"{name} has no frame between {start:.3f} and {end:.3f} s.")
        return rows

    def _free_spans(self, skipped: Iterable[Interval]) -> Ints:
        taken = (self.labels.codes >= 0) | rows_in(self.data, skipped)
        taken_before = np.append(0, np.cumsum(taken))
        return np.flatnonzero(taken_before[self.spans.stops] == taken_before[self.spans.firsts])

    def _intervals(self, spans: Ints) -> list[Interval]:
        return [self.spans.intervals[span] for span in spans.tolist()]

    def _between(self, firsts: Ints, stops: Ints) -> list[Interval]:
        assert self.data.recording is not None
        names = self.data.recording.take(firsts).texts().tolist()
        starts = self.data.intervals(firsts)[0]
        ends = self.data.intervals(stops - 1)[1]
        return list(zip(names, starts.round(6).tolist(), ends.round(6).tolist(), strict=True))


def _peaks(scores: Floats, query_start: int, length: int, count: int) -> Ints:
    """The `count` best start rows of stretches that overlap neither one another nor the query."""
    peaks: list[int] = []
    scores = scores.copy()
    position = query_start
    for _ in range(count):
        scores[max(0, position - length) : position + length + 1] = -np.inf
        if scores[position := int(scores.argmax())] == -np.inf:
            break
        peaks.append(position)
    return np.array(peaks, dtype=np.intp)
