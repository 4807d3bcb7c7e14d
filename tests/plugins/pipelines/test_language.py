import shutil

import numpy as np
import pytest
import soundfile

import phonotope
from phonotope.audio.files import read_audio
from phonotope_plugins.pipelines.language.voices import not_speech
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
    with pytest.raises(phonotope.InputError, match="2 to 100 languages"):
        phonotope.train("language-id", folder / "fr", preset="lecture")


def test_the_bundled_model_knows_a_new_voice(tmp_path, reference):
    need_whisper()
    files = sorted((reference / "arctic").rglob("*.wav"))[:3]
    soundfile.write(
        tmp_path / "a.wav", np.concatenate([read_audio(each, 16_000) for each in files]), 16_000
    )
    assert phonotope.load("example:language-id").apply(tmp_path / "a.wav").tolist() == ["en"]


def test_silence_noise_and_a_single_word_are_unsure():
    need_whisper()
    model, random = phonotope.load("example:language-id"), np.random.default_rng(7)
    word = read_audio(next((EXAMPLES / "languages/fr").rglob("*.opus")), 16_000, 1, 1.5)
    sounds = [
        np.zeros(0),
        np.zeros(80_000),
        word,
        *(not_speech(80_000, 16_000, random) for _ in range(8)),
    ]
    frames = (model.features.build().frames(each.astype("f4")) for each in sounds)
    assert {model.analyse_frames(each).verdict for each in frames} == {"unsure"}
