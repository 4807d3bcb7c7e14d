"""The bundled phone models on new voices: `python -m tests.benchmarks.phone_models [PART ...]`.

The parts are `file`, `live`, `vowels` and `loopback`, which plays the speech in real time and must
run under `tests/with-virtual-mic`. They score the TEST speakers of the TIMIT sample, or with the
word `development` its TRAIN speakers. Further words pick models by their names.
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from itertools import groupby
from pathlib import Path
from statistics import mode

import numpy as np
import soundfile
from scipy.signal import correlate

import phonotope
from phonotope.audio import augmentation
from phonotope.audio.capture import Capture, Microphone
from phonotope.audio.files import read_audio
from phonotope.data.corpus.recordings import Tier
from phonotope.model.listener import listener_for
from phonotope.phonetics.label_mapping import FOLDED_TO_39
from phonotope_plugins.pipelines.transcriber.scoring import rate, spoken, tally
from tests.vowel_synthesis import RATE, VOICES, vowel

DATA = Path(os.environ["PHONOTOPE_REFERENCE_DATA"])
MODELS = "phone-map-whisper", "phone-map", "transcriber"
DEVELOPMENT = "development" in sys.argv
BLOCK = RATE // 20
RELEASES = {"bcl": "b", "dcl": "d jh", "gcl": "g", "pcl": "p", "tcl": "t ch", "kcl": "k"}
HELD_VOWELS = {
    "hillenbrand": {
        "iy": "iy", "eh": "eh", "ae": "ae", "ah": "aa", "oa": "ow", "uw": "uw", "er": "er"
    },
    "peterson": {"i": "iy", "E": "eh", "{": "ae", "A": "aa", "u": "uw", "3'": "er"},
}  # fmt: skip
"""For each table of formants, from its names of the vowels to ARPAbet."""


def folded(labels):
    return [FOLDED_TO_39.get(label, label) for label in labels]


def sentence(path):
    """Its samples, and its phones with each closure joined to its stop."""
    rows = [line.split() for line in path.with_suffix(".PHN").read_text().splitlines()]
    spans = []
    for (start, end, label), (*_, following) in zip(rows, [*rows[1:], ("",)], strict=True):
        if spans and spans[-1][1] is None:
            spans[-1][1] = int(end)
        elif following in RELEASES.get(label, "").split():
            spans.append([int(start), None, following])
        else:
            spans.append([int(start), int(end), label.removesuffix("cl")])
    return read_audio(path, RATE), [span for span in spans if span[2] != "q"]


def speakers(part):
    """For each speaker, the sentences without SA1 and SA2."""
    paths = sorted((DATA / "timit" / part).rglob("S[IX]*.WAV"))
    return {name: [*map(sentence, own)] for name, own in groupby(paths, lambda p: p.parent.name)}


def joined(sentences):
    spans, offset = [], 0
    for samples, own in sentences:
        spans += [((a + offset) / RATE, (b + offset) / RATE, label) for a, b, label in own]
        offset += len(samples)
    return np.concatenate([samples for samples, _ in sentences]), Tier.of_spans(spans)


def in_a_room(samples):
    """An echo of 0.4 s, 6 dB below the direct sound, and noise 20 dB below the speech."""
    random = np.random.default_rng(1)
    echoed = augmentation.in_room(samples, RATE, 0.4, 6, random)
    return augmentation.with_noise(echoed, RATE, 20, random)


def heard_live(model, samples):
    """The times and labels that Live shows, with each frame's last answer."""
    listener, answers = listener_for(model, RATE), {}
    for first in range(0, len(samples), BLOCK):
        analysis = listener.push(samples[first : first + BLOCK]).analysis
        if analysis is not None:
            answers |= zip(analysis.times.round(3), analysis.label_names(), strict=True)
    return np.array(list(answers)), list(answers.values())


def through_loopback(samples):
    """The sound as the microphone gives it back, with the device's delay removed."""
    with tempfile.TemporaryDirectory() as folder:
        soundfile.write(path := Path(folder, "a.wav"), 0.5 * samples / abs(samples).max(), RATE)
        blocks, rates = [], []

        class Sink:
            append = blocks.append

            def close(self):
                pass

        capture = Capture(Microphone(), lambda rate: rates.append(rate) or Sink())
        while not blocks:
            time.sleep(0.05)
        subprocess.run(["paplay", "--latency-msec=200", path], check=True)
        time.sleep(0.5)
        capture.stop()
        capture.wait()
        soundfile.write(path, np.concatenate(blocks), rates[0], "FLOAT")
        heard = read_audio(path, RATE)
    delay = correlate(heard[: 6 * RATE], samples[: 3 * RATE], "valid").argmax()
    return heard[delay : delay + len(samples)]


def right_frames(times, labels, truth):
    spans = truth.at(times)
    wanted = np.array(folded(truth.labels))[spans]
    return np.array([(wanted == folded(labels))[spans >= 0].sum(), (spans >= 0).sum()])


def report(title, tallies):
    """`tallies` has the right frames and all frames of each speaker."""
    groups = {"all": "", "women": "F", "men": "M"}
    figures = (
        f"{group} {rate(sum(t for name, t in tallies.items() if name.startswith(initial))):.1%}"
        for group, initial in groups.items()
    )
    print(f"{title}: {', '.join(figures)} of frames", flush=True)


def file(models, voices):
    """Each sentence is a file of its own."""
    for name, model in models.items():
        tallies, errors = defaultdict(int), 0
        for speaker, sentences in voices.items():
            for samples, truth in (joined([one]) for one in sentences):
                analysis = model.analyse(samples, rate=RATE)
                tallies[speaker] += right_frames(analysis.times, analysis.label_names(), truth)
                if analysis.tiers:
                    typed = analysis.tiers["phones"].labels
                    errors += tally(spoken(folded(truth.labels)), spoken(folded(typed)))
        report(f"{name}, from files", tallies)
        if model.answer == "segments":
            print(f"{name}: phone error rate {rate(errors):.1%} of {errors[1]} phones")


def live(models, voices, channel=np.asarray, title="live"):
    """A speaker's sentences follow one another, from a listener that has not heard the voice."""
    maps = {name: model for name, model in models.items() if model.answer == "units"}
    talks = {speaker: joined(sentences) for speaker, sentences in voices.items()}
    for place, change in (("quiet", np.asarray), ("room", in_a_room)):
        sounds = {speaker: channel(change(samples)) for speaker, (samples, _) in talks.items()}
        for name, model in maps.items():
            tallies = {
                speaker: right_frames(*heard_live(model, sound), talks[speaker][1])
                for speaker, sound in sounds.items()
            }
            report(f"{name}, {title}, {place}", tallies)


def loopback(models, voices):
    live(models, voices, through_loopback, "through the loopback microphone")


def held_vowels(table):
    """(phone, samples): a synthetic vowel of one second for the formants of each adult's token."""
    (path,) = (DATA / "tables").glob(f"{table}*.csv")
    with path.open(encoding="utf-8") as lines:
        rows = [row for row in csv.DictReader(lines) if row["type"] in "mw" and row["f3"]]
    talkers = sorted({row["speaker"] for row in rows})
    for number, talker in enumerate(talkers[2::4] if DEVELOPMENT else talkers[::12]):
        for row in rows:
            if row["speaker"] == talker and row["vowel"] in HELD_VOWELS[table] and row["f2"]:
                formants = [float(row[key]) for key in ("f1", "f2", "f3")]
                sex = {"m": "man", "w": "woman"}[row["type"]]
                held = vowel(float(row["f0"]), formants, sex, VOICES[number % 4], seconds=1)
                yield HELD_VOWELS[table][row["vowel"]], np.pad(held, RATE // 4)


def vowels(models, voices):
    for table in HELD_VOWELS:
        sounds = list(held_vowels(table))
        for name, model in models.items():
            answers = defaultdict(Counter)
            for phone, samples in sounds:
                analysis = model.analyse(samples, rate=RATE)
                middle = analysis.label_names()[abs(analysis.times - 0.75) < 0.3]
                answers[phone][str(mode(folded(middle)))] += 1
            right = sum(counts[phone] for phone, counts in answers.items())
            print(f"{name}: {right} of {len(sounds)} held vowels from {table.title()}")
            print("   ", {phone: dict(counts) for phone, counts in answers.items()}, flush=True)


if __name__ == "__main__":
    words = sys.argv[1:]
    names = [name for name in MODELS if name in words] or MODELS
    loaded = {name: phonotope.load(f"example:{name}") for name in names}
    voices = speakers("TRAIN" if DEVELOPMENT else "TEST")
    parts = [part for part in (file, live, vowels, loopback) if part.__name__ in words]
    for part in parts or (file, live, vowels):
        part(loaded, voices)
