"""ABX error: how often a token X is nearer to a token B of another class than to an A of its own.

This is the measure of Schatz et al. (2013), "Evaluating speech features with the minimal-pair ABX
task", in the "any context" form of the ZeroSpeech challenges. Tokens are compared by dynamic time
warping over the angles between their frames. A and B are always by one speaker, and X is by the
same speaker ("within") or by another ("across"). Errors are averaged over speakers for each ordered
pair of classes, and then over those pairs. Chance is 0.5.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from phonotope.base.arrays import Array, Floats, Ints, Report, unreported
from phonotope.base.memory import require_memory
from phonotope.data.rows.dataset import Dataset
from phonotope.errors import InputError
from phonotope.model.model import Model
from phonotope.numerics import residual_vq
from phonotope.numerics.distances import unit_length
from phonotope.numerics.kernels.threads import in_parallel, single_blas
from phonotope.numerics.kernels.warping import cosines_to_angles, count_errors, packed_dtw
from phonotope.phonetics.phones import is_silence

MAX_TOKENS = 10
"""Of one class by one speaker. This and the next are the sample sizes of ZeroSpeech."""
MAX_X_SPEAKERS = 5
"""How many other speakers give X for one speaker's A and B."""
MAX_TOKEN_SECONDS = 3.0
MAX_CLASSES = 2000

_BLOCK_COSTS = 1 << 20


@dataclass(frozen=True, eq=False)
class Tokens:
    """One speaker's tokens, longest first."""

    frames: Ints
    """The tokens' frames end to end, as indices into a matrix of vectors."""
    lengths: Ints
    classes: Ints

    @classmethod
    def of(cls, starts: Ints, lengths: Ints, classes: Ints) -> "Tokens":
        """From the first frame, the number of frames and the class of each token, in any order."""
        order = np.argsort(-lengths, kind="stable")
        starts, lengths = starts[order], lengths[order]
        frames = np.repeat(starts + lengths - lengths.cumsum(), lengths) + np.arange(lengths.sum())
        return cls(frames, lengths, classes[order].astype(np.int64))


def abx_metrics(
    model: Model, data: Dataset, rows: Ints | None = None, report: Report = unreported
) -> dict[str, float]:
    """The errors "abx" (across speakers) and "abx_within" on these rows, each where it exists.

    A token is a run of frames with one label, other than silence. A frame stands for its unit's
    prototype, the sum of its residual codewords, a classifier's posteriors or a projection's
    output. Raises InputError if the data allows neither error.
    """
    speakers = sample_tokens(data, np.arange(len(data)) if rows is None else np.sort(rows))
    used = np.unique(np.concatenate([speaker.frames for speaker in speakers]))
    vectors, vector_of_frame = _representation(model, data, used)
    speakers = [
        Tokens(
            vector_of_frame[np.searchsorted(used, speaker.frames)], speaker.lengths, speaker.classes
        )
        for speaker in speakers
    ]
    errors = abx_errors(vectors, speakers, report)
    if not errors:
        raise InputError("ABX needs a speaker with two classes, and a second token of one of them.")
    return errors


def sample_tokens(data: Dataset, rows: Ints) -> list[Tokens]:
    """A fixed random sample of each speaker's tokens among the sorted `rows` of `data`."""
    if data.per != "frame" or data.recording is None:
        raise InputError("ABX compares sequences of frames, so it needs speech, taken per frame.")
    if data.label is None:
        raise InputError("ABX needs labelled phones or words, and this speech has no labels.")
    labels = data.label.codes[rows]
    if data.speaker:
        speakers = data.speaker.codes[rows]
    else:
        speakers = np.zeros(len(rows), np.int32)
    begins = np.diff(rows, prepend=-2) != 1
    for codes in (labels, speakers, data.recording.codes[rows]):
        begins |= np.diff(codes, prepend=-2) != 0
    first = np.flatnonzero(begins)
    lengths = np.diff(first, append=len(rows))
    labels = labels[first]
    speakers = speakers[first]
    spoken = np.array([*(not is_silence(name) for name in data.label.names), False])
    usable = spoken[labels] & (lengths * data.hop <= MAX_TOKEN_SECONDS)
    if (speakers >= 0).any():
        usable &= speakers >= 0
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(usable))
    if not len(shuffled):
        raise InputError(f"ABX needs labelled tokens of at most {MAX_TOKEN_SECONDS:g} seconds.")
    groups = speakers.astype(np.int64) * len(data.label.names) + labels
    grouped = shuffled[np.argsort(groups[shuffled], kind="stable")]
    rank = np.arange(len(grouped)) - np.searchsorted(groups[grouped], groups[grouped])
    kept = grouped[rank < MAX_TOKENS]
    present = np.unique(labels[kept])
    if len(present) > MAX_CLASSES:
        raise InputError(f"ABX takes {MAX_CLASSES:,} classes at most, not {len(present):,}.")
    return [
        Tokens.of(rows[first[group]], lengths[group], np.searchsorted(present, labels[group]))
        for group in np.split(kept, np.flatnonzero(np.diff(speakers[kept])) + 1)
    ]


def abx_errors(
    vectors: Floats, speakers: Sequence[Tokens], report: Report = unreported
) -> dict[str, float]:
    """The errors "abx" and "abx_within" of tokens whose frames index the (n, d) `vectors`."""
    vectors = unit_length(np.nan_to_num(vectors).astype(np.float32, copy=False))
    classes = max(int(speaker.classes.max()) for speaker in speakers) + 1
    sums = {name: np.zeros((2, classes, classes)) for name in ("abx", "abx_within")}
    order = np.random.default_rng(0).permutation(len(speakers)).tolist()
    with single_blas():
        for position, index in enumerate(order):
            report(position / len(order), "Measuring ABX error")
            packed = _PackedTokens(vectors, speakers[index])
            # The next speakers around a circle, so that each gives X equally often.
            for shift in range(min(MAX_X_SPEAKERS + 1, len(order))):
                x = speakers[order[(position + shift) % len(order)]]
                errors, trials = packed.tally(x, classes)
                cells = trials > 0
                total, count = sums["abx" if shift else "abx_within"]
                total[cells] += errors[cells] / trials[cells]
                count += cells
    return {
        name: float(np.mean(total[count > 0] / count[count > 0]))
        for name, (total, count) in sums.items()
        if count.any()
    }


class _PackedTokens:
    """One speaker's tokens as A and B, in the layout of `kernels.warping`."""

    def __init__(self, vectors: Floats, tokens: Tokens) -> None:
        self._vectors, self._tokens = vectors, tokens
        lengths = tokens.lengths
        step, token = np.nonzero(np.arange(lengths[0])[:, None] < lengths)
        self._offsets = np.searchsorted(step, np.arange(lengths[0] + 1))
        self._last = self._offsets[lengths - 1] + np.arange(len(lengths))
        frames = tokens.frames[(lengths.cumsum() - lengths)[token] + step]
        # Discrete units repeat. Each angle is computed once, which also makes ties exact.
        distinct, columns = np.unique(frames, return_inverse=True)
        self._columns = columns if len(distinct) < len(frames) else None
        self._targets = vectors[frames if self._columns is None else distinct].T

    def tally(self, x: Tokens, classes: int) -> tuple[Floats, Floats]:
        """The errors and the number of triplets, each as (class of A and X, class of B)."""
        tokens = self._tokens
        count = len(x.lengths)
        starts = np.append(0, x.lengths.cumsum())
        distances = np.empty((count, len(tokens.lengths)), np.float32)

        def warp(first: int, stop: int) -> None:
            frames, rows = np.unique(x.frames[starts[first] : starts[stop]], return_inverse=True)
            costs = self._vectors[frames] @ self._targets
            cosines_to_angles(costs.reshape(-1))
            if self._columns is not None:
                costs = costs.take(self._columns, axis=1)
            queries = starts[first : stop + 1] - starts[first]
            packed_dtw(costs, rows, queries, self._offsets, self._last, distances[first:stop])

        block_frames = max(64, _BLOCK_COSTS // len(tokens.frames))
        edges = [*np.flatnonzero(np.diff(starts[:-1] // block_frames, prepend=-1)).tolist(), count]
        in_parallel(warp, list(map(range, edges, edges[1:])))
        errors, trials = np.zeros((2, classes, classes))
        itself = np.arange(count) if x is tokens else np.full(count, -1)
        count_errors(distances, x.classes, tokens.classes, itself, errors, trials)
        return errors, trials


def _representation(model: Model, data: Dataset, rows: Ints) -> tuple[Floats, Ints]:
    """A matrix of vectors, and the index in it of what the model makes of each of these rows."""
    prototypes = model.prototypes
    codebooks = model.last_array("codebooks")
    parts: list[Array] = []
    for _, block in data.blocks(rows):
        analysis = model.analyse(block)
        part: Array
        if model.answer == "rows":
            part = analysis.rows
        elif codebooks is not None and (codes := analysis.extra.get("codes")) is not None:
            part = residual_vq.decode(codes, codebooks)
        elif analysis.units is not None and prototypes is not None and prototypes.ndim == 2:
            part = analysis.units
        elif analysis.posteriors is not None:
            part = analysis.posteriors
        else:
            raise InputError("ABX needs a model with prototypes, posteriors or a projection.")
        if not parts:
            # The parts, their concatenation, and two copies made in scaling to unit length.
            require_memory(4 * len(rows) * part[0].nbytes, "Measuring ABX error")
        parts.append(part)
    joined = np.concatenate(parts)
    if joined.ndim == 2:
        return joined, np.arange(len(joined))
    assert prototypes is not None
    return prototypes, joined
