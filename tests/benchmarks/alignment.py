"""The aligner and the segmenter: `python -m tests.benchmarks.alignment PART... [--held-out]`.

The parts are phones, words, swapped, long, scores, spans, vowels and speed. Settings are chosen on
TIMIT's TRAIN speakers, Gaelic and Krio. `--held-out` scores the TEST speakers, Greek, Ewe and Hakka
instead. Each corpus is copied without its labels, and aligned from text files as a user's would be.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import psutil
import soundfile
from rapidfuzz.distance import Levenshtein

import phonotope
from phonotope.alignment.segmenter import segment_recordings
from phonotope.audio.files import read_audio
from phonotope.data.corpus.recordings import Tier
from phonotope.data.sources import open_corpus
from phonotope.labelling.relabelling import label_of
from phonotope.labelling.session import LabellingSession
from phonotope.phonetics.phones import is_silence
from phonotope.spec import RunSpec
from phonotope.training.partition import open_selected
from phonotope_plugins.readers.textgrid_export import new_textgrid

DATA = Path(os.environ.get("PHONOTOPE_REFERENCE_DATA", "."))
HELD_OUT = "--held-out" in sys.argv
TIMIT = "timit/TEST" if HELD_OUT else "timit/TRAIN"
FIELD = ("voxangeles/gla", "voxangeles/kri")
if HELD_OUT:
    FIELD = ("fieldwork/ell", "fieldwork/ewe", "fieldwork/hak")
FEATURES = ("mfcc", "whisper-base")
RATE, TOLERANCE = 16_000, 0.02


@cache
def corpus_of(name):
    return open_corpus([DATA / name], {})


def true_phones(recording):
    """Without pauses. TIMIT's closures are joined to their stops."""
    spans = []
    for start, end, label in recording.tiers.get("phones-61", recording.tiers["phones"]).spans():
        if spans and spans[-1][2].endswith("cl"):
            closure = spans[-1][2][0]
            if label == closure or (closure, label) in (("t", "ch"), ("d", "jh")):
                start = spans.pop()[0]
        spans.append((start, end, label))
    return [
        (start, end, label.removesuffix("cl"))
        for start, end, label in spans
        if not is_silence(label)
    ]


def phone_text(recording):
    return " ".join(label for _, _, label in true_phones(recording))


@contextmanager
def unlabelled(name, texts):
    """A folder with the corpus's sound, and these texts by the recordings' names."""
    with tempfile.TemporaryDirectory() as folder:
        for recording in corpus_of(name).recordings:
            target = Path(folder, *recording.name.split("/")[-2:])
            target.parent.mkdir(exist_ok=True)
            shutil.copy(recording.path, f"{target}.wav")
            Path(f"{target}.txt").write_text(texts[recording.name], encoding="utf-8")
        yield folder


def aligned(name, text_of, **settings):
    """Each recording of a corpus, with its aligned tiers."""
    recordings = corpus_of(name).recordings
    with unlabelled(name, {one.name: text_of(one) for one in recordings}) as folder:
        tiers = phonotope.align(folder, **settings).tiers
    return [(one, tiers["/".join(one.name.split("/")[-2:])]) for one in recordings]


def errors_of(truth, spans):
    """Seconds, for each boundary of the truth once. What was not aligned is infinitely wrong."""
    starts, ends = np.array([span[:2] for span in truth]).T
    before_pause = ends != np.append(starts[1:], np.inf)
    errors = np.full((len(truth), 2), np.inf)
    labels = [[span[2].lower() for span in tier] for tier in (truth, spans)]
    for tag, first, stop, other, _ in Levenshtein.opcodes(*labels):
        if tag in ("equal", "replace"):
            for step in range(stop - first):
                errors[first + step] = np.subtract(spans[other + step][:2], truth[first + step][:2])
    return np.abs(np.append(errors[:, 0], errors[before_pause, 1]))


def show(title, errors):
    errors = np.concatenate(errors)
    placed = np.isfinite(errors)
    print(
        f"{title:56} {1000 * errors[placed].mean():5.1f} ms, "
        f"{np.mean(errors <= TOLERANCE + 1e-9):.1%} of {len(errors):,} within 20 ms, "
        f"{np.mean(~placed):.1%} not aligned",
        flush=True,
    )


def phones():
    for features in FEATURES:
        in_field = []
        for name in (TIMIT, *FIELD):
            pairs = aligned(name, phone_text, transcript="phones", features=features)
            errors = [errors_of(true_phones(one), tiers["phones"].spans()) for one, tiers in pairs]
            show(f"Phones, {name}, {features}", errors)
            if name in FIELD:
                in_field += errors
        show(f"Phones, all field languages, {features}", in_field)


def words():
    """Needs pocketsphinx, which is given the words without capitals and punctuation."""
    from pocketsphinx import Decoder

    decoder, theirs = Decoder(samprate=RATE, lm=None, loglevel="FATAL"), {}
    for recording in corpus_of(TIMIT).recordings:
        truth = recording.tiers["words"]
        if all(map(decoder.lookup_word, truth.labels)):
            decoder.set_align_text(" ".join(truth.labels))
            decoder.start_utt()
            samples = np.round(32767 * read_audio(recording.path, RATE)).astype(np.int16)
            decoder.process_raw(samples.tobytes(), full_utt=True)
            decoder.end_utt()
            spans = [
                (word.start_frame / 100, (word.end_frame + 1) / 100, word.word.partition("(")[0])
                for word in decoder.seg() or ()
                if word.word[0] not in "<[("
            ]
            theirs[recording.name] = errors_of(truth.spans(), spans)
    show(f"Words, pocketsphinx, {len(theirs)} sentences", list(theirs.values()))
    for features in FEATURES:
        pairs = aligned(TIMIT, lambda recording: recording.transcript, features=features)
        errors = [
            errors_of(one.tiers["words"].spans(), tiers["words"].spans())
            for one, tiers in pairs
            if one.name in theirs
        ]
        show(f"Words, {features}", errors)


def swapped(seeds=range(4)):
    """In each trial, 5% of the recordings, and at least two, pass their transcripts on."""
    tasks = [(TIMIT, "words", lambda recording: recording.transcript)]
    tasks += [(name, "phones", phone_text) for name in FIELD]
    for features in FEATURES:
        for name, transcript, text_of in tasks:
            recordings, outcomes = corpus_of(name).recordings, {True: [], False: []}
            for seed in seeds:
                rng, count = np.random.default_rng(seed), max(2, round(len(recordings) / 20))
                chosen = [recordings[index] for index in rng.choice(len(recordings), count, False)]
                others = dict(zip(chosen, [*chosen[1:], chosen[0]], strict=True))
                pairs = aligned(
                    name,
                    lambda one, text_of=text_of, others=others: text_of(others.get(one, one)),
                    transcript=transcript,
                    features=features,
                )
                for one, tiers in pairs:
                    is_wrong = text_of(others.get(one, one)) != text_of(one)
                    outcomes[is_wrong].append(not len(tiers["phones"]))
            wrong, right = outcomes[True], outcomes[False]
            print(
                f"Swapped, {name}, {features}: named {sum(wrong)} of {len(wrong)}, "
                f"and {sum(right)} of the {len(right)} others",
                flush=True,
            )


def joined(path, recordings, seconds):
    """Recordings one after another in one file, over again if need be. Returns their starts."""
    placed = []
    with soundfile.SoundFile(path, "w", RATE, 1, "PCM_16") as file:
        while file.frames < seconds * RATE:
            recording = recordings[len(placed) % len(recordings)]
            placed.append((file.frames / RATE, recording))
            file.write(read_audio(recording.path, RATE))
    return placed


def long():
    """Ten minutes with one text; then each sentence once, with a text that has two faults."""
    recordings = corpus_of(TIMIT).recordings
    distinct = list({recording.transcript: recording for recording in recordings}.values())
    with tempfile.TemporaryDirectory() as folder:

        def score(title, texts, transcribed):
            Path(folder, "long.txt").write_text(" ".join(texts))
            truth = [
                (offset + start, offset + end, word)
                for offset, recording in transcribed
                for start, end, word in recording.tiers["words"].spans()
            ]
            for features in FEATURES:
                tier = phonotope.align(folder, features=features).tiers["long"]["words"]
                show(f"{title}, {features}", [errors_of(truth, tier.spans())])

        placed = joined(Path(folder, "long.wav"), recordings, 600)
        score("Ten minutes with one text", [one.transcript for _, one in placed], placed)
        seconds = sum(recording.seconds for recording in distinct) - 1
        placed, quarter = joined(Path(folder, "long.wav"), distinct, seconds), len(distinct) // 4
        kept = placed[:quarter] + placed[2 * quarter :]
        texts = [recording.transcript for _, recording in kept]
        texts[-quarter:-quarter] = [" ".join(text.split()[::-1]) for text in texts[:quarter]]
        score("A quarter of the text missing, and as much unsaid", texts, kept)


def scores():
    """With 5% of the phones replaced at random, how many of the worst 5% are those."""
    rng, recordings = np.random.default_rng(0), corpus_of(TIMIT).recordings
    labels = {one.name: phone_text(one).split() for one in recordings}
    inventory = sorted({label for own in labels.values() for label in own})
    texts = {
        name: [rng.choice(inventory) if rng.random() < 0.05 else label for label in own]
        for name, own in labels.items()
    }
    for features in FEATURES:
        with unlabelled(TIMIT, {name: " ".join(own) for name, own in texts.items()}) as folder:
            alignment = phonotope.align(folder, transcript="phones", features=features)
        truth = {"/".join(name.split("/")[-2:]): own for name, own in labels.items()}
        ranked = sorted(
            (phone.score, phone.label != truth[utterance.recording][phone.word])
            for utterance in alignment.utterances
            for phone in utterance.phones
        )
        share = np.mean([is_wrong for _, is_wrong in ranked[: len(ranked) // 20]])
        print(f"Wrong phones among the worst 5% of scores, {features}: {share:.0%}")


def matches(truth, guesses):
    """How many guesses lie within the tolerance of a true boundary that no other has taken."""
    count = next_guess = 0
    for time_of_boundary in truth:
        while next_guess < len(guesses) and guesses[next_guess] < time_of_boundary - TOLERANCE:
            next_guess += 1
        if next_guess < len(guesses) and guesses[next_guess] <= time_of_boundary + TOLERANCE:
            count += 1
            next_guess += 1
    return count


def spans():
    recordings, counts = corpus_of(TIMIT).recordings, np.zeros(3)
    for recording, tier in zip(recordings, segment_recordings(recordings), strict=True):
        truth, guesses = recording.tiers["phones-61"].starts[1:], tier.starts[1:]
        counts += matches(truth, guesses), len(truth), len(guesses)
    print(f"Boundaries without a transcript: F1 {2 * counts[0] / counts[1:].sum():.3f}")
    for name in (TIMIT, *FIELD):
        data = open_selected(
            RunSpec(method="", paths=(str(DATA / name),), features="whisper-base")
        )[0]
        questions = LabellingSession(data).suggest(min(100, round(2 * data.corpus.seconds)))
        silent = [
            is_silence(label_of(data.corpus.recording(own).tiers[tier_name], start, end))
            for own, start, end in questions
            for tier_name in ["phones-61" if name == TIMIT else "phones"]
        ]
        short = [end - start < 0.045 for _, start, end in questions]
        print(f"Questions, {name}: {np.mean(silent):.0%} silence, {np.mean(short):.0%} under 45 ms")


def vowel_tokens(path, tier):
    """Each vowel's recording, middle, length, IPA as the chart shows it, and F1 and F2 in hertz."""
    spec = RunSpec(method="", paths=(str(path),), features="formants", per="segment", label=tier)
    data = open_selected(spec)[0]
    values = np.asarray(data.X)[:, [data.feature_names.index(name) for name in ("f1", "f2")]]
    inventory = data.corpus.phone_inventory(tier)
    kept = np.isin(data.label.texts(), inventory.vowels) & np.isfinite(values).all(axis=1)
    names = np.array(["/".join(name.split("/")[-2:]) for name in data.recording.texts()])
    # TIMIT has a symbol of its own for a fronted "oo", which no dictionary has.
    symbols = np.array([inventory.ipa(label).replace("ʉ", "u") for label in data.label.texts()])
    return [column[kept] for column in (names, data.time, data.duration, symbols, values)]


def vowels():
    """The means of the vowels with 15 tokens or more, from words and from TIMIT's own labels.

    A dictionary and a phonetician often name a vowel differently, so the means are also compared
    over just the tokens to which both give the same symbol.
    """
    names, times, lengths, symbols, values = vowel_tokens(DATA / TIMIT, "phones-61")
    texts = {one.name: one.transcript for one in corpus_of(TIMIT).recordings}
    for features in FEATURES:
        with unlabelled(TIMIT, texts) as folder:
            phonotope.align(folder, output=folder, features=features)
            our_names, our_times, _, our_symbols, our_values = vowel_tokens(folder, "phones")
        same = (our_names[:, None] == names) & (our_symbols[:, None] == symbols)
        same &= np.abs(our_times[:, None] - times) < lengths / 2
        everything = np.arange(len(our_names)), np.arange(len(names))
        for title, (ours, theirs) in ("all tokens", everything), ("same tokens", np.nonzero(same)):
            differences = {}
            for symbol in np.unique(symbols):
                own = our_values[ours[our_symbols[ours] == symbol]]
                true = values[theirs[symbols[theirs] == symbol]]
                if min(len(own), len(true)) >= 15:
                    differences[symbol] = own.mean(axis=0) / true.mean(axis=0) - 1
            sizes = np.abs(list(differences.values()))
            print(
                f"Vowel means, {title}, {features}: {sizes.mean():.1%} apart on average, at most "
                f"{sizes.max():.1%}; {(sizes <= 0.03).sum()} of {sizes.size} within 3%"
            )
            print("  ", *(f"{name} {f1:+.1%} {f2:+.1%};" for name, (f1, f2) in differences.items()))


def speed(seconds=3600):
    """The whole command, from its start to its last file, with the compiled kernels cached."""
    with tempfile.TemporaryDirectory() as name:
        sentences, interview, monologue = (Path(name, part) for part in ("a", "b", "c"))
        for folder in (sentences, interview, monologue):
            folder.mkdir()
        placed = joined(interview / "talk.wav", corpus_of(TIMIT).recordings, seconds)
        shutil.copy(interview / "talk.wav", monologue)
        (monologue / "talk.txt").write_text(" ".join(one.transcript for _, one in placed))
        turns = {"Ann": [], "Bob": []}
        for number, (start, recording) in enumerate(placed):
            speaker = list(turns)[number // 10 % 2]
            turns[speaker].append((start, start + recording.seconds, recording.transcript))
            (sentences / recording.speaker).mkdir(exist_ok=True)
            path = sentences / recording.speaker / f"take{number}.wav"
            # A gain of its own keeps each copy from being recognised as one.
            soundfile.write(path, read_audio(recording.path, RATE) * (1 - number / 4000), RATE)
            path.with_suffix(".txt").write_text(recording.transcript)
        tiers = {speaker: Tier.of_spans(spans) for speaker, spans in turns.items()}
        length = placed[-1][0] + placed[-1][1].seconds
        (interview / "talk.TextGrid").write_bytes(new_textgrid(tiers, length))
        aligned(FIELD[0], phone_text, transcript="phones", features="mfcc")
        folders = {"sentences": sentences, "an interview": interview, "one text": monologue}
        for features in FEATURES:
            for title, folder in folders.items():
                output = Path(name, f"{title} {features}")
                result = _measured("align", folder, "-o", output, "--features", features)
                print(f"{seconds / 60:.0f} minutes as {title}, {features}: {result}", flush=True)


def _measured(*arguments):
    command = [sys.executable, "-m", "phonotope_app.cli", *map(str, arguments)]
    began, peak, cpu = time.perf_counter(), 0, 0.0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        peak, cpu = max(peak, process.memory_info().rss), sum(process.cpu_times()[:2])
        time.sleep(0.05)
    assert process.returncode == 0
    return f"{time.perf_counter() - began:.1f} s, {cpu:.1f} s of CPU, {peak / 1e6:.0f} MB"


if __name__ == "__main__":
    parts = (phones, words, swapped, long, scores, spans, vowels, speed)
    for part in [argument for argument in sys.argv[1:] if argument != "--held-out"]:
        {function.__name__: function for function in parts}[part]()
