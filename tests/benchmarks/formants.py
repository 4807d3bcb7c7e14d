"""The `formants` front end beside its peers: `python -m tests.benchmarks.formants PART`.

`synthetic` compares it with FastTrack, run by `--peers PYTHON`, on vowels synthesised from
Hillenbrand's measurements. `timit` compares it with Praat. `pitch` counts octave errors, and
`telephone` formant errors in the telephone's band. `hour` times an hour of speech.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import parselmouth
import polars as pl
import soundfile
import soxr
from scipy.signal import butter, sosfiltfilt
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline

from phonotope.audio.files import read_audio
from phonotope.data.frontend import Features
from phonotope.data.rows.preparation import rows_of
from phonotope.data.rows.settings import RowSettings
from phonotope.data.sources import open_corpus, open_dataset
from tests.benchmarks.front_end_peers import run_peer
from tests.vowel_synthesis import RATE, VOICES, vowel

REFERENCE = Path(os.environ["PHONOTOPE_REFERENCE_DATA"])
FORMANTS = Features("formants")
VOWELS = ("iy", "ih", "eh", "ey", "ae", "aa", "ah", "ao", "ow", "uh", "uw", "er")
FIELD_LANGUAGES = (
    "fieldwork/hak",
    "fieldwork/ell",
    "fieldwork/ewe",
    "voxangeles/gla",
    "voxangeles/kri",
)
GROSS_FORMANT_ERROR, GROSS_PITCH_ERROR = 0.15, 0.2


def at(frames, seconds):
    return frames[int(seconds * 100)]


def synthetic(options, work):
    """Speakers with even numbers; the front end's weights were set on those with odd ones."""
    columns = [f"f{number}_{point}" for point in range(1, 9) for number in (1, 2, 3)]
    table = pl.read_csv(next(REFERENCE.glob("tables/hillenbrand*")), infer_schema_length=None)
    table = table.drop_nulls(columns).filter(pl.col("speaker").str.slice(1).cast(int) % 2 == 0)
    table = table.sample(min(options.tokens, len(table)), seed=0)
    (folder := work / "vowels").mkdir()
    truth, speakers = [], []
    for index, row in enumerate(table.iter_rows(named=True)):
        tracks = np.reshape([row[name] for name in columns], (8, 3)).astype(float)
        speakers.append({"m": "man", "w": "woman"}.get(row["type"], "child"))
        samples = vowel(row["f0"], tracks, speakers[-1], VOICES[index % len(VOICES)], seed=index)
        soundfile.write(folder / f"{index:04}.wav", samples, RATE)
        truth.append([row["f0"], *tracks[3:5].mean(axis=0)])
    truth, speakers, front_end = np.array(truth), np.array(speakers), FORMANTS.build()
    front_end.frames(samples)
    began = time.perf_counter()
    paths = sorted(folder.iterdir())
    ours = np.array([at(front_end.frames(read_audio(path, RATE)), 0.15) for path in paths])
    seconds = time.perf_counter() - began
    peer = run_peer(options.peers, "fasttrack", folder)
    print(f"Tokens with F1, F2 or F3 missing or over 15% off, of {len(truth)}:")
    contenders = {"Phonotope": ours[:, 1:4], "FastTrack": peer["raw"], "smoothed": peer["smoothed"]}
    for name, found in contenders.items():
        wrong = ~(np.abs(found / truth[:, 1:] - 1) <= GROSS_FORMANT_ERROR).all(axis=1)
        print(f"  {name}: {wrong.mean():.1%}")
        for groups in (speakers, np.resize(VOICES, len(wrong))):
            parts = (f"{group} {wrong[groups == group].mean():.1%}" for group in np.unique(groups))
            print("    " + ", ".join(parts))
    right = np.abs(ours[:, 0] / truth[:, 0] - 1) <= GROSS_PITCH_ERROR
    print(f"Pitch missing or over 20% off: {1 - right.mean():.1%}")
    print(
        f"{1000 * seconds / len(paths):.2f} ms a token: {peer['seconds'] / seconds:.0f}× FastTrack"
    )


def timit(options, work):
    """F0 to F3 at the midpoints of vowels. Praat's ceiling is 5,000 Hz for men, 5,500 for women."""
    front_end = Features("formants", {"revision": options.revision}).build()
    ours, praat, labels, speakers, is_test = [], [], [], [], []
    for path in sorted(REFERENCE.glob("timit/*/*/*/*.WAV")):
        samples, speaker = read_audio(path, RATE), path.parent.name
        frames, sound = front_end.frames(samples), parselmouth.Sound(samples, RATE)
        tracks = sound.to_formant_burg(maximum_formant=5000 if speaker[0] == "M" else 5500)
        pitch = sound.to_pitch()
        for start, end, label in map(str.split, path.with_suffix(".PHN").read_text().splitlines()):
            if label in VOWELS:
                middle = (int(start) + int(end)) / 2 / RATE
                formants = [tracks.get_value_at_time(number, middle) for number in (1, 2, 3)]
                praat.append([pitch.get_value_at_time(middle), *formants])
                ours.append(at(frames, middle)[:4])
                labels.append(label)
                speakers.append(speaker)
                is_test.append("TEST" in path.parts)
    ours, praat, is_test = np.array(ours), np.array(praat), np.array(is_test)
    women = np.char.startswith(speakers, "F")
    groups = {"all": women | ~women, "women": women, "men": ~women, "TEST speakers": is_test}
    for name, rows in groups.items():
        medians = np.nanmedian(np.abs(ours[rows] / praat[rows] - 1), axis=0)
        shown = ", ".join(f"F{number} {value:.2%}" for number, value in enumerate(medians))
        print(f"Median difference from Praat, {name} ({rows.sum()} vowels): {shown}")
    classifier = make_pipeline(SimpleImputer(), LinearDiscriminantAnalysis())
    for name, values in {"Phonotope": ours, "Praat": praat}.items():
        answers = cross_val_predict(
            classifier, np.log(values), labels, groups=speakers, cv=LeaveOneGroupOut()
        )
        right, missing = answers == labels, np.isnan(values).mean(axis=0)
        print(
            f"{name}: LDA on new speakers {right.mean():.1%} (TEST {right[is_test].mean():.1%}); "
            f"no F0 {missing[0]:.1%}, no F1 {missing[1]:.1%}"
        )


def recordings_with_vowels(folder):
    """Each recording's samples, with the (vowels, 2) starts and ends of its vowels."""
    corpus = open_corpus([REFERENCE / folder], {})
    vowels = corpus.phone_inventory("phones").vowels
    for recording in corpus.recordings:
        tier = recording.tiers["phones"]
        spans = np.column_stack([tier.starts, tier.ends])[np.isin(tier.labels, list(vowels))]
        yield read_audio(recording.path, RATE), spans


def higher_pitch_is_right(samples, seconds, lower, higher):
    """Whether the higher pitch's harmonics stand 6 dB above the lower one's other harmonics."""
    multiple, length = round(higher / lower), round(RATE * max(0.04, 4 / lower))
    centre = round(seconds * RATE) + length
    window = np.pad(samples, length)[centre - length // 2 : centre + length // 2]
    decibels = 20 * np.log10(np.abs(np.fft.rfft(window * np.hanning(len(window)), RATE)) + 1e-9)
    spacing = higher / multiple
    numbers = np.arange(1, max(2 * multiple, int(1200 / spacing)) + 1)
    peaks = np.array(
        [decibels[int(spacing * (n - 0.15)) : int(spacing * (n + 0.15)) + 1].max() for n in numbers]
    )
    shared = numbers % multiple == 0
    return peaks[shared].mean() - peaks[~shared].mean() > 6


def pitch(options, work):
    """A vowel has an octave error if the harmonics favour Praat at any of five points."""
    front_end = Features("formants", {"revision": options.revision}).build()
    for folder in (*FIELD_LANGUAGES, "timit", "arctic"):
        vowels = disputed = wrong = 0
        missing = np.zeros(2)
        for samples, spans in recordings_with_vowels(folder):
            frames, praat = front_end.frames(samples), parselmouth.Sound(samples, RATE).to_pitch()
            for start, end in spans:
                times = np.linspace(start, end, 7)[1:-1]
                pairs = np.array([(at(frames, t)[0], praat.get_value_at_time(t)) for t in times])
                apart = np.abs(np.log2(pairs[:, 0] / pairs[:, 1])) > 0.6
                vowels, disputed = vowels + 1, disputed + apart.any()
                missing += np.isnan(pairs).sum(axis=0)
                wrong += any(
                    higher_pitch_is_right(samples, time, *sorted(pair)) != (pair[0] > pair[1])
                    for time, pair in zip(times[apart], pairs[apart], strict=True)
                )
        ours, theirs = missing / (5 * vowels)
        print(
            f"{folder}: {vowels} vowels, {disputed} disputed, {wrong} wrong "
            f"({wrong / vowels:.1%}); points without pitch {ours:.1%} (Praat {theirs:.1%})"
        )


def telephone(options, work):
    """Each program's F2 at 300 to 3,400 Hz, against its own F2 in the whole band."""
    front_end = Features("formants", {"revision": options.revision}).build()
    line = butter(6, [300, 3400], "bandpass", fs=RATE, output="sos")
    ratios = {"Phonotope": [], "Praat, with three formants below 3,400 Hz": []}
    for samples, spans in recordings_with_vowels("arctic"):
        narrow = soxr.resample(sosfiltfilt(line, samples), RATE, 8000).astype(np.float32)
        whole, filtered = map(front_end.frames, (samples, soxr.resample(narrow, 8000, RATE)))
        praat_whole = parselmouth.Sound(samples, RATE).to_formant_burg(maximum_formant=5500)
        praat_filtered = parselmouth.Sound(narrow, 8000).to_formant_burg(None, 3, 3400)
        ours, theirs = ratios.values()
        for middle in spans.mean(axis=1):
            ours.append(at(filtered, middle)[2] / at(whole, middle)[2])
            theirs.append(
                praat_filtered.get_value_at_time(2, middle)
                / praat_whole.get_value_at_time(2, middle)
            )
    for name, values in ratios.items():
        wrong, missing = np.abs(np.array(values) - 1) > 0.2, np.isnan(values)
        print(
            f"{name}: of {len(wrong)} vowels, F2 is over 20% off in {wrong.mean():.1%}, "
            f"and missing in either band in {missing.mean():.1%}"
        )


def hour(options, work):
    """From a folder with labels to a table of tokens, with nothing cached."""
    os.environ["PHONOTOPE_HOME"] = str(work / "home")
    random, speech, paths = np.random.default_rng(0), 0, sorted(REFERENCE.glob("timit/**/*.WAV"))
    FORMANTS.build().frames(read_audio(paths[0], RATE))
    (folder := work / "speech").mkdir()
    index = 0
    while speech < 60 * options.minutes:
        path, index = paths[index % len(paths)], index + 1
        samples = read_audio(path, RATE) * random.uniform(0.5, 1)  # No two files are the same.
        soundfile.write(folder / f"{index:04}.wav", samples, RATE)
        (folder / f"{index:04}.phn").write_bytes(path.with_suffix(".PHN").read_bytes())
        speech += len(samples) / RATE
    began = time.perf_counter()
    data = rows_of(open_dataset([folder], {}), FORMANTS, RowSettings(per="segment"))
    print(f"{speech / 60:.0f} minutes to {len(data):,} tokens: {time.perf_counter() - began:.1f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (synthetic, timit, pitch, telephone, hour)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--peers", default=sys.executable, metavar="PYTHON")
    parser.add_argument("--tokens", type=int, default=300)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--revision", type=int, default=2, help="1 is the analysis of 0.2.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        parts[arguments.part](arguments, Path(temporary))
