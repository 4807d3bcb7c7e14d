"""Spoken digits, each speaker left out in turn: `python -m tests.benchmarks.words [SYSTEM ...]`.

A system that rejects is also given sounds that are no digits. Its threshold was chosen on other
ones, and on all speakers but the two of NEW_SPEAKERS.
"""

import os
import sys
from pathlib import Path

import numpy as np

import phonotope
from phonotope.audio.augmentation import not_speech
from phonotope.audio.endpoints import WordCutter
from phonotope.audio.files import read_audio
from phonotope.data.rows.stream import joined_rows
from phonotope.data.rows.words import rows_of_words
from phonotope.model.inference import analyse

DATA, RATE = Path(os.environ["PHONOTOPE_REFERENCE_DATA"]), 8000
SYSTEMS = {
    "dtw": ("dtw", {}),
    "dtw-whisper": ("dtw", {"features": "whisper-base"}),
    "lvq": ("lvq", {"per": "recording", "features": "whisper-base"}),
}
NEW_SPEAKERS = "theo", "yweweler"
NUMBERS = "zero one two to too three four for five six seven eight nine".split()  # noqa: SIM905


def other_sounds():
    """By their kind, at the digits' sampling rate. Live would cut the first two kinds like this."""

    def cut(paths):
        sounds = []
        for path in paths:
            cutter = WordCutter(RATE)
            sounds += [sound for _, sound in cutter.push(read_audio(path, RATE)) + cutter.finish()]
        return sounds

    sentences, inner_words = sorted((DATA / "timit/TEST").rglob("S[IX]*.WAV")), []
    for path in sentences:
        samples = read_audio(path, RATE)
        for start, end, word in map(str.split, path.with_suffix(".WRD").read_text().splitlines()):
            if int(end) - int(start) > 4000 and word not in NUMBERS:
                inner_words.append(samples[int(start) // 2 : int(end) // 2])
    foreign = [
        path for path in (DATA / "voxangeles").rglob("*") if path.suffix in (".wav", ".flac")
    ]
    random = np.random.default_rng(1)
    return {
        "sentences": cut(sentences + sorted((DATA / "arctic").rglob("*.wav"))[:30]),
        "single words of other languages": cut(sorted(foreign)),
        "words cut out of sentences": inner_words,
        "noises": [not_speech(size, RATE, random) for size in random.integers(2400, 8000, 50)],
    }


def rows_of(model, sounds):
    words = [(0.0, sound.astype(np.float32)) for sound in sounds]
    front_end = model.features.build()
    return joined_rows(rows_of_words(words, RATE, front_end, model.row_settings))


def measure(name):
    method, fields = SYSTEMS[name]
    tallies, rejected, others = {}, {}, {}
    for index in range(6):
        model = phonotope.train(method, DATA / "digits", fold=(index, 6), **fields)
        ((speaker, (right, count)),) = model.scores.by_speaker.items()
        tallies[speaker] = [right, right, count]
        if method == "dtw":
            paths = sorted((DATA / "digits").rglob(f"*_{speaker}_*.wav"))
            analysis = analyse(model, [rows_of(model, [read_audio(p, RATE) for p in paths])])
            nearest = np.array(model.classes)[analysis.extra["class_distances"].argmin(axis=1)]
            is_right = nearest == [path.name[0] for path in paths]
            tallies[speaker][:2] = np.sum(is_right & (analysis.labels >= 0)), np.sum(is_right)
            others = others or {kind: rows_of(model, own) for kind, own in other_sounds().items()}
            for kind, rows in others.items():
                rejected.setdefault(kind, []).append(analyse(model, [rows]).labels < 0)
    for title, speakers in (("all six", tallies), ("the two new", NEW_SPEAKERS)):
        right, nearest, count = np.sum([tallies[speaker] for speaker in speakers], axis=0)
        print(f"{name}, {title}: {right / count:.1%}; {nearest / count:.1%} without rejection")
    for kind, masks in rejected.items():
        print(f"    {np.mean(masks):.1%} of {len(masks[0])} {kind} rejected", flush=True)
    if rejected:
        print(f"    {np.hstack([*rejected.values()]).mean():.1%} of all these rejected")


if __name__ == "__main__":
    for system in sys.argv[1:] or SYSTEMS:
        measure(system)
