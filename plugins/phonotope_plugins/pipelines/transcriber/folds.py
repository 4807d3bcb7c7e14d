"""Divides the training speech into folds, on which the later stages are learned and chosen."""

from collections.abc import Sequence

import numpy as np

from phonotope.plugin import (
    Column,
    Dataset,
    Ints,
    Partition,
    Split,
    SplitRows,
    groupings,
    touching,
)
from phonotope_plugins.pipelines.transcriber.utterances import LabelledUtterance


def assign_folds(data: Dataset, pieces: Sequence[LabelledUtterance], count: int) -> list[int]:
    """The fold of each utterance, of at most `count` folds.

    A speaker stays in one fold. With one speaker each sound does, along with its copies; and a
    single recording is cut into consecutive parts.
    """
    assert data.recording is not None
    firsts = np.array([piece.rows.start for piece in pieces])
    indices = np.arange(len(pieces))
    speakers = Column.of(piece.speaker for piece in pieces)
    utterances = Dataset.without_features(
        len(pieces), speaker=speakers, recording=data.recording.take(firsts), corpus=data.corpus
    )
    for _, groups in groupings(utterances, indices, np.zeros_like(indices)):
        order = np.random.default_rng(0).permutation(groups.max() + 1)
        return [int(fold) for fold in order[groups] % count]
    by_time = np.unique([piece.times[0] for piece in pieces], return_inverse=True)[1]
    parts = int(by_time.max()) + 1
    return [int(fold) for fold in by_time * min(count, parts) // parts]


def training_part(
    data: Dataset, pieces: Sequence[LabelledUtterance], held: Sequence[bool]
) -> Partition:
    """The labelled frames of the utterances that are not `held`.

    Frames that share sound with a held one, as a copy or through the front end's context, are
    left out.
    """
    assert data.label is not None

    def frames(wanted: bool) -> Ints:
        rows = [piece.rows for piece, flag in zip(pieces, held, strict=True) if flag == wanted]
        return np.concatenate([np.arange(row.start, row.stop) for row in rows])

    train, test = frames(False), frames(True)
    train = train[(data.label.codes[train] >= 0) & ~touching(data, train, test)]
    return Partition(data, SplitRows(train, train[:0], Split()))
