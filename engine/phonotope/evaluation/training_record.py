"""What a model remembers of its data, so that no score passes training rows off as new ones."""

import hashlib
from typing import Any

import numpy as np

from phonotope.arrays import Array, Floats, Ints, spread_rows
from phonotope.data.corpus import Corpus
from phonotope.data.dataset import Dataset
from phonotope.model.model import Model
from phonotope.training.split import UNKNOWN_VOICES, Items, Split, voices_note

_ROWS_REMEMBERED = 4096


def remember(
    data: Dataset | Corpus, items: Items, split: Split
) -> tuple[dict[str, Any], dict[str, Array]]:
    """The provenance's "data" entry, and arrays for `Model.seen`."""
    held = np.zeros(items.count, dtype=bool)
    held[split.test if len(split.test) else split.train] = True
    trained = split.train
    if isinstance(data, Dataset) and data.corpus is None:
        trained = trained[spread_rows(len(trained), _ROWS_REMEMBERED)]
    speakers = items.speaker.take(split.train).present() if items.speaker else ()
    entry = {"fingerprint": _fingerprint(data), "items": items.count, "speakers": list(speakers)}
    return entry, {"scored": np.packbits(held), "trained": np.unique(_keys(data, items, trained))}


def rows_to_score(
    model: Model, data: Dataset | Corpus, items: Items, usable: Ints
) -> tuple[Ints, str]:
    """The held-out part of the model's own data, or else all `usable`; and the split's name."""
    known = model.provenance.get("data")
    if not known:
        return usable, "all rows (the model does not say what it was trained on)"
    if (known["fingerprint"], known["items"]) == (_fingerprint(data), items.count):
        held = np.flatnonzero(np.unpackbits(model.training_record["scored"]))
        return held, model.provenance["split"]
    text = "new data"
    if np.isin(_keys(data, items, usable), model.training_record["trained"]).any():
        text = "all rows, training rows among them"
    if items.speaker is not None and known["speakers"]:
        text += voices_note(items.speaker.take(usable).present(), set(known["speakers"]))
    elif model.features is not None:
        text += UNKNOWN_VOICES
    return usable, text


def _fingerprint(data: Dataset | Corpus) -> str:
    if isinstance(data, Dataset):
        return data.fingerprint
    return hashlib.sha256(
        "".join(each.fingerprint for each in data.recordings).encode()
    ).hexdigest()


def _keys(data: Dataset | Corpus, items: Items, rows: Ints) -> Array:
    """A number for each recording that `rows` touch, or for each row of a table."""
    corpus = data if isinstance(data, Corpus) else data.corpus
    if corpus is None:
        assert isinstance(data, Dataset)
        return np.concatenate([_row_keys(block) for _, block in data.blocks(rows)])
    assert items.recording is not None
    used = np.flatnonzero(np.bincount(items.recording.codes[rows]))
    digests = (hashlib.sha256(corpus.recordings[at].fingerprint.encode()).digest() for at in used)
    return np.frombuffer(b"".join(digest[:8] for digest in digests), dtype="<u8")


def _row_keys(block: Floats) -> Array:
    mixers = (np.arange(block.shape[1], dtype=np.uint64) + 1) * np.uint64(0x9E3779B97F4A7C15)
    mixers ^= mixers >> np.uint64(29)
    keys: Array = np.ascontiguousarray(block).view(np.uint32) @ (mixers | np.uint64(1))
    return keys
