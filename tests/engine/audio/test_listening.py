from contextlib import closing

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

import phonotope
from phonotope.audio.endpoints import SpeechDetector, WordCutter
from phonotope.audio.files import read_audio
from phonotope.audio.ring_buffer import RingBuffer
from phonotope.data.corpus.recordings import Corpus
from phonotope.data.corpus.take_labels import TakeLabels
from phonotope.data.sources import open_source
from phonotope.model.listener import listener_for
from phonotope.store.project import Project
from phonotope.store.takes import TakeWriter
from tests.helpers import SPEECH
from tests.vowel_synthesis import RATE, vowel

I, A, U = (300, 2300, 3000), (750, 1200, 2600), (320, 800, 2400)  # noqa: E741
WORDS = {"?": [A, I], "con": [I, A], "e": [U, I], "E": [A, U]}


def room(seconds, seed=0):
    return np.random.default_rng(seed).normal(0, 3e-4, round(seconds * RATE)).astype(np.float32)


def word(name, seed):
    return vowel(110 + 5 * seed, WORDS[name], "man", seconds=0.35 + 0.03 * seed, seed=seed)


def heard(model, samples, block=400):
    listener = listener_for(model, RATE)
    answers = (listener.push(samples[at : at + block]) for at in range(0, len(samples), block))
    return [each for each in answers if each.analysis]


@pytest.fixture
def project():
    with closing(Project()) as project:
        yield project


def record(project, samples, *labels):
    with closing(TakeWriter(project, RATE, TakeLabels(*labels))) as take:
        for block in np.array_split(samples, 7):
            take.append(block)
    return take.path


@given(st.lists(st.integers(0, 70), min_size=1, max_size=8), st.floats(0, 9))
def test_a_tape_holds_the_latest_samples(sizes, time):
    tape, samples = RingBuffer(10, 5), np.arange(sum(sizes), dtype=np.float32)
    for block in np.split(samples, np.cumsum(sizes)[:-1]):
        tape.add(block)
    kept, first = tape.since(time)
    np.testing.assert_array_equal(kept, samples[int(10 * time) :][-50:])
    assert not len(kept) or first == kept[0] / 10


def test_live_units_are_those_of_the_file():
    model = phonotope.train("som", SPEECH[0], holdout=0)
    units = {}
    for each in heard(model, read_audio(SPEECH[0], RATE)):
        units |= zip(each.analysis.times, each.analysis.units, strict=True)
    assert list(units.values()) == model.apply(SPEECH[0]).tolist()


@pytest.mark.parametrize("gain", [1, 0.003])
def test_words_are_cut_at_any_level_and_a_click_is_no_word(gain):
    click = np.ones(40, np.float32)
    samples = np.concatenate(
        [room(1), word("e", 0), room(0.6), click, room(0.6), word("E", 5), room(1)]
    )
    cutter = WordCutter(RATE)
    words = [each for block in np.array_split(gain * samples, 90) for each in cutter.push(block)]
    spans = [(start, start + len(sound) / RATE) for start, sound in words]
    np.testing.assert_allclose(spans, [(1, 1.35), (2.55, 3.05)], atol=0.05)


def test_any_class_and_speaker_of_a_take_read_back_beside_older_takes(project):
    (old := project.takes_folder / "yes").mkdir(parents=True)
    soundfile.write(old / "take-20260101-120000.wav", word("e", 9), RATE)
    given = {
        record(project, word(name, seed), name, speaker): (name, speaker)
        for seed, (name, speaker) in enumerate(zip(WORDS, ["a/b", "Zoë", "", "NUL"], strict=True))
    }
    corpus = open_source([project.takes_folder], {})
    assert isinstance(corpus, Corpus) and not corpus.problems
    found = {each.path: (each.tags[corpus.label], each.speaker) for each in corpus.recordings}
    assert found == given | {next(old.iterdir()): ("yes", "")}


def test_a_word_recogniser_from_takes_answers_each_spoken_word(project):
    random = np.random.default_rng(0)
    for seed in range(4):
        for name in WORDS:  # The pauses around a word are as long as the user takes to click.
            before, after = (room(random.uniform(0.3, 2), seed) for _ in range(2))
            record(project, np.concatenate([before, word(name, seed), after]), name)
    model = phonotope.train("lvq", project.takes_folder, per="recording", holdout=0)
    names = ["E", "?", "e", "con", "?"]
    samples = np.concatenate([part for name in names for part in (room(0.7), word(name, 5))])
    answers = heard(model, np.append(samples, room(0.7)))
    assert [name for each in answers for name in each.analysis.label_names()] == names


@pytest.mark.parametrize("per", ["frame", "segment"])
def test_a_held_vowel_gives_its_formants(per):
    model = phonotope.train(
        "kmeans", SPEECH[0], features="formants", per=per, holdout=0, params={"n_clusters": 3}
    )
    answers = heard(model, np.concatenate([room(0.5), vowel(120, A, "man", seconds=0.8), room(1)]))
    rows = np.concatenate([each.rows[:, 1:3] for each in answers if each.rows is not None])
    assert len(rows) > 70 and answers[-1].rows is None
    assert np.mean((np.abs(rows / A[:2] - 1) < 0.1).all(axis=1)) > 0.7


@pytest.mark.parametrize("per", ["frame", "segment"])
def test_a_model_of_vowels_names_none_in_a_pause(per):
    model = phonotope.train(
        "lvq", "example:speakers", features="formants", per=per, classes=["iy", "aa"], holdout=0
    )
    answers = heard(model, np.concatenate([room(1), vowel(120, A, "man", seconds=0.5), room(1)]))
    times = np.concatenate([each.analysis.times for each in answers])
    names = np.concatenate([each.analysis.label_names() for each in answers])
    assert set(names[np.abs(times - 1.25) > 0.3]) == {""}
    assert np.mean(names[np.abs(times - 1.25) < 0.15] == "aa") > 0.9


@pytest.mark.parametrize(("pause", "seconds", "start"), [(4, 1, 6), (1, 1, None), (4, 0.3, None)])
def test_a_turn_is_speech_after_a_long_pause(pause, seconds, start):
    detector = SpeechDetector(RATE)
    for part in (room(1), vowel(120, A, "man", seconds=1), room(pause)):
        detector.push(part)
    detector.push(np.append(vowel(120, I, "man", seconds=seconds), room(1)))
    assert detector.turn_start() == (pytest.approx(start, abs=0.1) if start else -np.inf)
