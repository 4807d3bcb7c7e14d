"""Public test files, each against the reading that its EXPECTED.json gives."""

import hashlib
import json

import numpy as np
import pytest

from phonotope import InputError
from phonotope.audio.files import open_audio
from phonotope.base.readers import reader_for
from phonotope.data.sources import open_source


def expected(reference, key):
    every = json.loads((reference / "formats/EXPECTED.json").read_text())
    return [(reference / "formats" / name, each) for name, each in every.items() if key in each]


def spans(path):
    tiers = reader_for(path, "labels", "labels").load()(path, 16_000)
    return [list(zip(t.starts, t.ends, t.labels, strict=True)) for t in tiers.values()]


def test_audio(reference):
    for path, wanted in expected(reference, "rate"):
        try:
            audio = open_audio(path)
        except InputError as error:
            assert wanted["dtype"] == "int64" or "shorten" in str(error).lower(), path
            continue
        with audio:
            assert (audio.rate, audio.frames, audio.channels) == (
                wanted["rate"],
                wanted["frames"],
                wanted["channels"],
            ), path
            samples = audio.take(audio.frames).astype(float)
        kind = np.dtype(wanted["dtype"])
        scale = 1 if kind.kind == "f" else 2.0 ** (8 * kind.itemsize - 1)
        values = samples * scale + 128 * (kind.kind == "u")
        found = [*values[:3].ravel(), values.min(), values.max()]
        np.testing.assert_allclose(
            found,
            [*np.ravel(wanted["first"]), wanted["min"], wanted["max"]],
            rtol=1e-6,
            err_msg=str(path),
        )
        if kind.itemsize <= 2:
            assert (
                hashlib.sha256(values.astype(kind).tobytes()).hexdigest()
                == wanted["sha256_le_interleaved"]
            ), path


def test_textgrids(reference):
    for path, wanted in expected(reference, "tiers"):
        entries = [[(e[0], e[-2], e[-1]) for e in tier["entries"]] for tier in wanted["tiers"]]
        assert [[(a, b, text.strip()) for a, b, text in tier] for tier in spans(path)] == entries, (
            path
        )


def test_other_labels(reference):
    for path, wanted in expected(reference, "seconds"):
        assert spans(path)[0] == [
            (pytest.approx(a), pytest.approx(b), text) for a, b, text in wanted["seconds"]
        ], path
    for path, wanted in expected(reference, "end_time_and_label"):
        assert [[end, text] for _, end, text in spans(path)[0]] == wanted["end_time_and_label"], (
            path
        )


@pytest.mark.parametrize(
    "name, files, speakers",
    [("timit", 120, 12), ("arctic", 60, 1), ("digits", 900, 6), ("voxangeles", None, 2)],
)
def test_corpora_open_with_labels_and_speakers(reference, name, files, speakers):
    corpus = open_source([reference / name], {})
    assert len(corpus.speakers) == speakers and files in (None, len(corpus.recordings))
    assert (
        all(corpus.label in {*each.tiers, *each.tags} for each in corpus.recordings)
        and not corpus.problems
    )
