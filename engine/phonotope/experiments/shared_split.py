"""Gives runs the same split, and tells whether finished runs had the same."""

import hashlib
import json
from dataclasses import replace

import numpy as np

from phonotope.arrays import Ints, Mask
from phonotope.data.corpus import Corpus
from phonotope.data.dataset import Dataset
from phonotope.data.sources import open_model
from phonotope.errors import InputError
from phonotope.evaluation.training_record import prior_training
from phonotope.model.model import Model
from phonotope.spec import RunSpec
from phonotope.training.partition import Partition
from phonotope.training.split import SplitRows


def imposed(
    spec: RunSpec, data: Dataset | Corpus, like: Partition
) -> tuple[RunSpec, Dataset | Corpus]:
    """The spec and data with which a Runner trains and scores on the parts of `like`.

    Its own split could differ: that depends on the frames, and on whether it learns from labels.
    """
    spec = replace(spec, holdout=None, fold=None)
    if isinstance(data, Dataset) and _same_rows(data, like.data):
        train, test = (_mask(rows, len(data)) for rows in (like.split.train, like.split.test))
    else:
        train, test = _recordings(like)
        if isinstance(data, Corpus):
            marked = zip(data.recordings, train | test, test.tolist(), strict=True)
            return spec, data.only(replace(one, test=held) for one, used, held in marked if used)
        assert data.recording is not None
        train, test = train[data.recording.codes], test[data.recording.codes]
    edges = np.flatnonzero(np.diff(train | test, prepend=False, append=False)).tolist()
    spans = tuple(zip(edges[::2], edges[1::2], strict=True))
    return replace(spec, spans=spans), replace(data, test=test)


def require_unseen_by_start(spec: RunSpec, selection: Partition, split: SplitRows) -> None:
    """A run that continues from a model has seen all that the model has."""
    if spec.start is None:
        return
    if prior_training(open_model(spec.start), selection.items).learned[split.test].any():
        raise InputError(
            "The run starts from a model that was trained on rows that would be held out here, "
            "so its score would be too good. Train it from the beginning."
        )


def split_key(model: Model) -> str:
    """Equal for models that were trained on the same data and scored on the same other data."""
    known = model.provenance
    spec, data = known.get("spec", {}), known.get("data", {})
    facts = [known.get("label"), known.get("split"), data.get("speakers")]
    facts += [spec.get("classes"), spec.get("spans")]
    tallies = known.get("scores", {}).get("by_speaker", {})
    if model.features is not None and "stratified rows" not in known.get("split", ""):
        # Whole recordings, which are the same whatever the front end makes of them.
        facts.append(sorted(tallies))
        rows = model.training_record.get("trained")
    else:
        counts = {name: count for name, (_, count) in tallies.items()}
        # Tables may differ in the columns used, but not in the rows' labels.
        facts += [
            counts,
            data.get("items"),
            np.asarray(model.training_record.get("class_shares", ())).tolist(),
        ]
        rows = model.training_record.get("scored")
    digest = hashlib.sha256(json.dumps(facts).encode())
    digest.update(b"" if rows is None else rows.tobytes())
    return digest.hexdigest()


def _mask(rows: Ints, count: int) -> Mask:
    return np.bincount(rows, minlength=count) > 0


def _same_rows(data: Dataset, other: Dataset | Corpus) -> bool:
    if not isinstance(other, Dataset) or len(data) != len(other):
        return False
    return data.time is None or other.time is None or np.array_equal(data.time, other.time)


def _recordings(like: Partition) -> tuple[Mask, Mask]:
    """Which recordings are trained on, and which are scored."""
    if (column := like.items.recording) is not None:
        parts = like.split.train, like.split.test
        train, test = (_mask(column.codes[rows], len(column.names)) for rows in parts)
        if not (train & test).any():
            return train, test
    raise InputError("The split is by rows, and these runs do not have the same rows.")
