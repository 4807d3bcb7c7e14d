import shutil

import numpy as np
import pytest
import soundfile
from scipy import signal

import phonotope
from phonotope.audio.files import read_audio
from phonotope_resources import EXAMPLES
from tests.helpers import cli, need_whisper


@pytest.fixture
def folder(tmp_path):
    for language in ("fr", "it"):
        (tmp_path / "speech" / language).mkdir(parents=True)
        for path in sorted((EXAMPLES / "languages" / language).rglob("*.opus"))[:10]:
            shutil.copy(path, tmp_path / "speech" / language)
    return tmp_path / "speech"


@pytest.mark.parametrize("classifier", ["mean", "knn", "ann"])
def test_the_lecture_s_pipeline_tells_its_own_voices_apart(tmp_path, folder, classifier):
    model = tmp_path / "a.npz"
    cli(
        "train",
        "language-id",
        folder,
        "--preset",
        "lecture",
        "--set",
        f"classifier={classifier}",
        "--set",
        "clip=5",
        "-o",
        model,
    )
    scores = cli("evaluate", model, folder)
    assert (scores["accuracy"], scores["files"]) == (1, 4) and "by recording" in scores["split"]
    assert "heard in training" in scores["split"]


def test_one_language_is_refused(folder):
    with pytest.raises(phonotope.InputError, match="two classes"):
        phonotope.train("language-id", folder / "fr", preset="lecture")


def test_the_bundled_model_knows_a_new_voice(tmp_path, reference):
    need_whisper()
    files = sorted((reference / "arctic").rglob("*.wav"))[:3]
    soundfile.write(
        tmp_path / "a.wav", np.concatenate([read_audio(each, 16_000) for each in files]), 16_000
    )
    assert phonotope.load("example:language-id").apply(tmp_path / "a.wav").tolist() == ["en"]


def other_sounds():
    """Five seconds each, of kinds that the training's own generator of noise does not make."""
    random, times = np.random.default_rng(7), np.arange(80_000) / 16_000
    notes = 220 * 2 ** (random.integers(0, 13, 20).repeat(4000) / 12)
    ringing = np.sin(2 * np.pi * 440 * times) + np.sin(2 * np.pi * 480 * times)
    return {
        "uniform noise": random.uniform(-1, 1, len(times)),
        "sweep": signal.chirp(times, 100, 5, 6000, "logarithmic"),
        "siren": np.sin(2 * np.pi * 700 * times + 300 * np.sin(5 * times)),
        "square wave": signal.square(2 * np.pi * 100 * times),
        "ringing": ringing * (times % 2 < 1.2),
        "crackle": random.standard_normal(len(times)) * (random.random(len(times)) < 0.002),
        "melody": signal.sawtooth(2 * np.pi * np.cumsum(notes) / 16_000) * (1 - 4 * times % 1),
    }


def test_silence_other_sounds_and_a_single_word_are_unsure_and_say_why():
    need_whisper()
    model = phonotope.load("example:language-id")
    word = read_audio(next((EXAMPLES / "languages/fr").rglob("*.opus")), 16_000, 1, 1.5)
    sounds = {"nothing": np.zeros(0), "silence": np.zeros(80_000), "word": word}
    sounds |= {name: 0.1 * sound for name, sound in other_sounds().items()}
    front_end = model.features.build()
    found = {k: model.analyse_frames(front_end.frames(v.astype("f4"))) for k, v in sounds.items()}
    assert {name: each.verdict for name, each in found.items()} == dict.fromkeys(found, "unsure")
    assert "less than a second" in found["word"].notes[0]
    assert "not sound like speech" in found["silence"].notes[0]


def test_scoring_says_which_folders_it_expects(tmp_path):
    need_whisper()
    model = phonotope.load("example:language-id")
    with pytest.raises(phonotope.InputError, match=r"folders named after its languages \(.*en, es"):
        phonotope.evaluate(model, "example:english")
    for code, name in (("fr", "fr"), ("it", "uk")):
        (tmp_path / name).mkdir()
        shutil.copy(min((EXAMPLES / "languages" / code).rglob("*.opus")), tmp_path / name)
    scores = phonotope.evaluate(model, tmp_path)
    assert (scores["accuracy"], scores["unknown_unsure"]) == (1, 0)
    (tmp_path / "uk").rename(tmp_path / "Italian")
    with pytest.raises(phonotope.InputError, match="Rename Italian to it"):
        phonotope.evaluate(model, tmp_path)
