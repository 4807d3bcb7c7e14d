import shutil

import numpy as np
import pytest
import soundfile
from scipy import signal

import phonotope
from phonotope.audio.files import read_audio
from phonotope.data.frontend import Features
from phonotope.evaluation.answer_table import probabilities
from phonotope_plugins.pipelines.language import context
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
    need_whisper("whisper-base")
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
    need_whisper("whisper-base")
    model = phonotope.load("example:language-id")
    word = read_audio(next((EXAMPLES / "languages/fr").rglob("*.opus")), 16_000, 1, 1.5)
    sounds = {"an instant": np.zeros(10), "silence": np.zeros(80_000), "word": word}
    sounds |= {name: 0.1 * sound for name, sound in other_sounds().items()}
    front_end = model.features.build()
    found = {k: model.analyse(v, rate=front_end.rate) for k, v in sounds.items()}
    assert {name: each.verdict for name, each in found.items()} == dict.fromkeys(found, "unsure")
    assert all(each.extra["other_probability"] > 0.5 for each in found.values())
    assert "less than a second" in found["word"].notes[0]
    assert "not sound like speech" in found["silence"].notes[0]


def test_scoring_says_which_folders_it_expects(tmp_path):
    need_whisper("whisper-base")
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


def test_the_bundled_model_s_probabilities_agree_with_its_verdicts(reference):
    need_whisper("whisper-base")
    model = phonotope.load("example:language-id")
    paths = {code: min((EXAMPLES / "czech-dutch" / code).rglob("*.opus")) for code in ("cs", "nl")}
    others = (min((reference / "languages" / code).rglob("*.opus")) for code in ("ar", "da", "fa"))
    for expected, path in [*paths.items(), *(("unsure", each) for each in others)]:
        analysis = model.analyse(path)
        found = probabilities(analysis)
        assert analysis.verdict == expected and found[expected] > 0.5
        assert sum(found.values()) == pytest.approx(1, abs=1e-4)


def test_languages_that_were_not_taught_are_unsure_and_invented_ones_are_learned(tmp_path):
    """The folders' names mean nothing to Whisper, and it has never heard speech run backwards."""
    need_whisper("whisper-base")
    files = {
        code: sorted((EXAMPLES / "languages" / code).rglob("*.opus"))
        for code in ("en", "es", "fr", "it")
    }
    for name, code, step in (("one", "fr", 1), ("two", "it", 1), ("backwards", "en", -1)):
        for index, path in enumerate(files[code][:5]):
            (folder := tmp_path / ("train" if index else "new") / name).mkdir(
                parents=True, exist_ok=True
            )
            soundfile.write(folder / f"{index}.wav", read_audio(path, 16_000)[::step], 16_000)
    model = phonotope.train("language-id", tmp_path / "train", params={"minutes": 0.8}, holdout=0)
    model.save(tmp_path / "a.npz")
    model = phonotope.load(tmp_path / "a.npz")
    for name in model.classes:
        assert model.analyse(tmp_path / "new" / name / "0.wav").verdict == name
    assert model.analyse(files["es"][0]).verdict == "unsure"


def test_a_change_of_language_is_given_with_its_time(tmp_path):
    need_whisper("whisper-base")
    paths = [min((EXAMPLES / "languages" / code).rglob("*.opus")) for code in ("en", "fr")]
    english, french = (read_audio(path, 16_000, 0, 9) for path in paths)
    soundfile.write(tmp_path / "a.wav", np.concatenate([english, french]), 16_000)
    model = phonotope.load("example:language-id")
    assert model.apply(tmp_path / "a.wav").tolist() == ["en", "fr"]
    table = phonotope.answers(model, tmp_path / "a.wav")
    assert table["answer"].to_list() == ["en", "fr"] and table["p(fr)"][1] > 0.5
    assert table["end"].to_list() == pytest.approx([9, 18], abs=1)


def test_a_taught_language_leaves_the_others_as_they_were(tmp_path):
    need_whisper("whisper-base")
    paths = sorted((EXAMPLES / "languages/it").rglob("*.opus"))
    backwards = [read_audio(path, 16_000)[::-1] for path in paths[:3]]
    folder = tmp_path / "takes" / "Backwards"
    folder.mkdir(parents=True)
    for number, samples in enumerate(backwards[:2]):
        soundfile.write(folder / f"{number}.wav", samples, 16_000)
    before = phonotope.load("example:language-id")
    settings = {"start": "example:language-id", "params": {"minutes": 0.4}, "holdout": 0}
    after = phonotope.train("language-id", folder.parent, **settings)
    assert after.classes == (*before.classes, "Backwards")
    assert after.apply(backwards[2], rate=16_000).tolist() == ["Backwards"]
    old, new = (model.analyse(paths[3]) for model in (before, after))
    assert new.verdict == old.verdict == "it"
    assert new.extra["document"] == pytest.approx(old.extra["document"], abs=0.05)


def test_a_context_depends_only_on_the_frames_around_it():
    projection = context.projection_for(Features("whisper-base", {"block": 6}))
    frames = np.random.default_rng(0).standard_normal((2010, 512), np.float32)
    logits = context.context_logits(projection, frames)
    assert logits.shape == (81, 99)
    later = context.context_logits(projection, frames[1000:])
    np.testing.assert_allclose(logits[50:], later[10:], atol=1e-3)
    assert context.context_logits(projection, frames[:0]).shape == (0, 99)
    for features in (Features("whisper-base"), Features("whisper"), Features("mfcc")):
        assert context.projection_for(features) is None


def test_a_language_with_its_own_output_has_less_claim_on_those_of_its_neighbours():
    codes = context._bundled()["languages"].tolist()
    logits = np.full((1, len(codes)), -20, np.float32)
    logits[0, [codes.index(code) for code in ("da", "no", "sv")]] = 0
    outputs = context.LanguageOutputs.of_no_language().extended(["da", "Scanian"], [logits] * 2)
    assert outputs.own.tolist() == [codes.index("da"), -1]
    danish, scanian = outputs.shared[:, codes.index("sv")]
    assert 0 < danish < scanian / 2
