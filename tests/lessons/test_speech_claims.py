"""The claims of the lessons on codebooks of speech. Each test is named after a lesson."""

import csv

import numpy as np
import pytest

from phonotope.audio.spectrogram import SpectrogramSettings, spectrogram
from phonotope_app.lessons import lessons
from phonotope_resources import EXAMPLES
from tests.lessons.student import Student, purity, shuffled_scores


def trials(system, voice):
    with (EXAMPLES / "language-trials.csv").open(encoding="utf-8", newline="") as file:
        rows = csv.DictReader(file)
        return [row for row in rows if (row["system"], row["voice"]) == (system, voice)]


def identified(student, voice):
    """The true languages of the test clips, and the answers that the lesson's model gives now."""
    rows, model = trials("LPC cepstra", voice), student.run.model
    answers = []
    for row in rows:
        (clip,) = (EXAMPLES / "telephone-voices").glob(f"*/*/{row['clip']}.opus")
        answers.append(model.classes[model.analyse(clip).extra["probabilities"].argmax()])
    assert answers == [row["answer"] for row in rows], "the stored trials are out of date"
    return np.array([row["language"] for row in rows]), np.array(answers)


def test_tokens():
    student = Student("tokens")
    shown = student.input()
    kinds = np.array([*shown.class_style.broad_classes, ""])[shown.winners.truth]
    chance = shuffled_scores(lambda kinds: purity(shown.winners.units, kinds), kinds, 20)
    assert purity(shown.winners.units, kinds) > chance.max() + 0.15
    larger = Student("tokens", {"K": "16"})
    assert larger.lines("Bits")[0][1] == student.lines("Bits")[0][1] + 1
    assert larger.reads("D =") < student.reads("D =")


def test_transcriber():
    student = Student("transcriber", {"Stage": "DEC"})
    errors = np.array([student.lines(f"{name}:")[0] for name in ("LVQ", "DFC", "Voting", "DEC")])
    in_the_sentence, in_all_held_out_speech = errors[:, 0], errors[:, 3]
    assert (np.diff(in_the_sentence) < 0).all() and (np.diff(in_all_held_out_speech) < 0).all()
    for stage, worked in (("DFC", "rule that fires"), ("Voting", "votes"), ("DEC", "that fires")):
        assert worked in Student("transcriber", {"Stage": stage}).text()
    sentences = {setup.recording for setup in student.lesson.controls[0].choices.values()}
    assert {f"allison/{name}" for name in sentences} <= {*student.run.model.scores.split.names}


def test_compression():
    student = Student("compression")
    assert student.lines("Spectrum")[0].tolist() == [1, 10, 100, 1000]

    def spectral_shapes(title):
        """(frames, bands) in decibels, without the level of each frame or the mean spectrum."""
        samples, rate = lessons.sound(student.data, student.step(), title)
        decibels = spectrogram(samples, rate, 0.05, 0.01, 190, SpectrogramSettings(max_hertz=4000))
        shapes = decibels - decibels.mean(axis=1, keepdims=True)
        return shapes - shapes.mean(axis=0)

    original, coded = spectral_shapes("Original"), spectral_shapes("Coded")

    def likeness(frames):
        return np.corrcoef(original.ravel(), frames.ravel())[0, 1]

    assert likeness(coded) > 0.55 and shuffled_scores(likeness, coded, 20).max() < 0.15
    low, high = (Student("compression", {"Codec": f"residual, n = {n}"}) for n in (1, 12))
    assert high.reads("distortion") < student.reads("distortion") < low.reads("distortion")


def test_language_id():
    languages, answers = identified(Student("language-id"), "known")
    chance = shuffled_scores(lambda languages: (answers == languages).mean(), languages)
    assert (answers == languages).mean() >= 0.95 and chance.max() < 0.6


def test_new_voice():
    languages, answers = identified(Student("new-voice"), "new")
    assert len(languages) == 16 and (answers == languages).mean() < 0.3
    # These answers are stored, since the repair needs Whisper's weights.
    repaired = trials("Whisper's frames", "new")
    assert np.mean([row["answer"] == row["language"] for row in repaired]) > 0.9


@pytest.mark.parametrize(
    ("variance", "least", "most"), [("1, as published", 90, 100), ("from the data", 0, 0)]
)
def test_basis_width(variance, least, most):
    assert least <= Student("basis-width", {"σ²": variance}).reads("a response under") <= most
