"""Correcting, exporting and reopening any number of times gives the same tiers."""

import json
import os
import time
from dataclasses import replace

import pytest

from phonotope.data.corpus.annotations import Annotations
from phonotope.data.corpus.editing import with_edited_tiers
from phonotope.data.corpus.overlay import annotated
from phonotope.data.corpus.settling import conflicts_in, settled
from phonotope.data.corpus.tier_editing import with_label
from phonotope.store.tier_export import export_tiers
from tests.plugins.readers.samples import (
    AIUA,
    LABEL_FILES,
    RATE,
    lines,
    opened,
    spans,
    textgrid,
    write,
)


def in_samples(labels):
    return lines(
        (int(a * RATE), int(b * RATE), x) for (a, b, _), x in zip(AIUA, labels, strict=True)
    )


XLABEL = "separator ;\nnfields 1\n#\n" + lines((end, 125, label) for _, end, label in AIUA)
TWO_SPEAKERS = [("Ann", *span) for span in AIUA[:2]] + [("Bo", *AIUA[2]), ("BO", *AIUA[3])]
FORMATS = {name: dict([file]) for name, file in LABEL_FILES.items()} | {
    "timit": {
        "take.phn": in_samples(["h#", "ix", "q", "ao"]),
        "take.wrd": in_samples(["she", "had", "your", "suit"]),
    },
    "phn": {"take.phn": in_samples("aiua")},
    "xlabel with tones": {"take.lab": XLABEL, "take.tone": "#\n0.7 125 H*\n1.2 125 L%\n"},
    "segs": {"take.segs": XLABEL},
    "rttm": {
        "take.lab": lines(AIUA),
        "take.rttm": lines(
            ("SPEAKER take 1", start, 1, "<NA> <NA>", name, "<NA> <NA>")
            for start, name in enumerate(["Ann", "Bo"])
        ),
    },
    "audacity": {"take.txt": "0\t1.2\tone\n1\t2\ttwo\n1.5\t1.5\tclick\n1.7\t1.9\t\n"},
    "mfa csv": {
        "take.csv": "Begin,End,Label,Type,Speaker\n"
        + lines(((a, b, x, "phones", who) for who, a, b, x in TWO_SPEAKERS), ",")
    },
    "mfa json": {"take.json": json.dumps({"tiers": {"phones": {"entries": AIUA}}})},
    "maus": {"take.TextGrid": textgrid({"ORT-MAU": [(0, 2, "aiua")], "MAU": AIUA})},
    "textgrid with points": {"take.TextGrid": textgrid({"phones": AIUA, "tones": [(0.7, "H")]})},
}


def summary(corpus):
    """The default label, the speakers, and each recording's tiers."""
    tiers = {
        (recording.name, name): spans(tier)
        for recording in corpus.recordings
        for name, tier in recording.tiers.items()
    }
    return corpus.label, corpus.speakers, corpus.speakers_guessed, tiers


@pytest.mark.parametrize(
    "suffixes", [[".TextGrid"] * 3, [".eaf"] * 3, [".eaf", ".TextGrid", ".eaf"]], ids=" ".join
)
@pytest.mark.parametrize("name", FORMATS)
def test_each_round_gives_the_same_tiers_with_its_correction(tmp_path, name, suffixes):
    for recording in ("take", "unlabelled"):
        write(tmp_path / f"{recording}.wav")
    for file_name, content in FORMATS[name].items():
        os.utime(write(tmp_path / file_name, content), (0, 0))
    files, annotations = opened(tmp_path), Annotations()
    for number, (suffix, label) in enumerate(zip(suffixes, ["s", "m", "n"], strict=True)):
        tier = with_label(files.recording("take").tiers[files.label], 1, label)
        annotations = with_edited_tiers(annotations, files, files.label, {"take": tier})
        corrected = annotated(files, annotations)
        for path in export_tiers(corrected, tmp_path, suffix, overwrite=True):
            os.utime(path, (0, time.time() + number))  # A file system's clock may be coarse.
        files = opened(tmp_path)
        annotations = settled(annotations, files)
        assert summary(files) == summary(corrected) == summary(annotated(files, annotations))
        assert files.recording("take").tiers[files.label].labels[1] == label
        assert not files.problems and not conflicts_in(annotated(files, annotations))
    if not FORMATS[name].keys() & {"take.TextGrid", "take.eaf"}:
        assert f"take{suffixes[-1]} is used" in " ".join(files.notes)
    assert name != "mfa csv" or set(files.label_choices) == {
        "phones",
        "Ann - phones",
        "Bo - phones",
        "speaker",
    }
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    export_tiers(files, tmp_path, suffixes[-1])
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("suffix", [".TextGrid", ".eaf"])
@pytest.mark.parametrize("name", ["timit", "spaces", "elan", "audacity"])
def test_cleared_labels_stay_cleared(tmp_path, name, suffix):
    write(tmp_path / "take.wav")
    for file_name, content in FORMATS[name].items():
        os.utime(write(tmp_path / file_name, content), (0, 0))
    files = opened(tmp_path)
    tier = files.recordings[0].tiers[files.label]
    cleared = replace(tier, labels=("",) * len(tier))
    annotations = with_edited_tiers(Annotations(), files, files.label, {"take": cleared})
    expected = summary(annotated(files, annotations))[-1]
    export_tiers(annotated(files, annotations), tmp_path, suffix, overwrite=True)
    files = opened(tmp_path)
    assert summary(files)[-1] == expected
    assert not conflicts_in(annotated(files, settled(annotations, files)))


def test_an_empty_exported_tier_does_not_hide_labels_that_come_later(tmp_path):
    write(tmp_path / "take.wav")
    os.utime(write(tmp_path / "take.TextGrid", textgrid({"phones": [(0, 2, "")]})), (0, 0))
    write(tmp_path / "take.phn", in_samples("aiua"))
    assert summary(opened(tmp_path))[-1] == {("take", "phones"): AIUA}


def test_a_blank_interval_does_not_push_aside_a_label_that_it_overlaps(tmp_path):
    write(tmp_path / "take.wav")
    write(tmp_path / "take.txt", "0\t1.2\t\n1\t2\ttwo\n")
    export_tiers(opened(tmp_path), tmp_path, ".eaf")
    assert summary(opened(tmp_path))[-1] == {("take", "labels"): [(1, 2, "two")]}
