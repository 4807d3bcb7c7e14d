import shutil
from functools import cache

import numpy as np
import pytest
import soundfile

import phonotope
from phonotope.model.listener import listener_for
from phonotope_plugins.learners.dtw.stage import unit_frames
from phonotope_plugins.learners.dtw.warping import aligned_sums, distances
from tests.helpers import cli, need_whisper


def test_the_distance_equals_the_recurrence_and_the_cost_along_the_path():
    sequences = unit_frames(np.random.default_rng(0).standard_normal((5, 7, 3)))
    found = distances(sequences[:3], sequences[3:])
    for row, column in np.ndindex(found.shape):
        sequence, template = sequences[row], sequences[3 + column]
        costs = 1 - sequence @ template.T

        @cache
        def best(i, j, costs=costs):
            if min(i, j) < 0:
                return 0 if i == j else np.inf
            cost = costs[i, j]
            return cost + min(best(i - 1, j - 1) + cost, best(i - 1, j), best(i, j - 1))

        along_path = 1 - (aligned_sums(sequence, template) * template).sum() / 14
        assert found[row, column] == pytest.approx(best(6, 6) / 14, abs=1e-5)
        assert found[row, column] == pytest.approx(along_path, abs=1e-5)


def test_words_that_differ_only_in_order_are_told_apart_at_any_pace(tmp_path):
    random = np.random.default_rng(0)

    def say(path, tones, samples=(800, 4000)):
        hertz = np.repeat(tones, random.integers(*samples, 3))
        sound = 0.3 * np.sin(2 * np.pi * hertz.cumsum() / 16_000)
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, sound + random.normal(0, 0.01, len(sound)), 16_000)
        return path

    words = {"up": (300, 900, 2000), "down": (2000, 900, 300), "peak": (300, 2000, 900)}
    for word, tones in words.items():
        for take in "abcde":
            say(tmp_path / "words" / word / f"{take}.wav", tones)
    phonotope.train("dtw", tmp_path / "words").save(tmp_path / "a.npz")
    model = phonotope.load(tmp_path / "a.npz")
    assert (model.scores.per, model.scores.metrics["accuracy"]) == ("recording", 1)
    heard = [model.apply(say(tmp_path / "new.wav", tones)).item() for tones in words.values()]
    assert heard == list(words)

    other = model.analyse(say(tmp_path / "new.wav", (900, 300, 900)))
    assert model.answer_of(other).tolist() == ["none of these"] and other.distances > 0
    assert model.apply(np.zeros(16_000), rate=16_000).tolist() == ["none of these"]
    drawn_out = say(tmp_path / "new.wav", words["up"], samples=(12_000, 12_001))
    assert model.apply(drawn_out).tolist() == ["none of these"]

    # A file of several words gets Live's answers, also for the last one, which no pause follows.
    pause = random.normal(0, 0.01, 8000)
    sounds = [soundfile.read(say(tmp_path / "new.wav", tones))[0] for tones in words.values()]
    samples = np.concatenate([part for sound in sounds for part in (pause, sound)], dtype="f4")
    analysis, listener = model.analyse(samples, rate=16_000), listener_for(model, 16_000)
    assert model.answer_of(analysis).tolist() == list(words)
    live = [listener.push(samples).analysis, listener.finish().analysis]
    for name in ("labels", "times", "distances"):
        values = np.concatenate([getattr(part, name) for part in live])
        np.testing.assert_allclose(values, getattr(analysis, name), atol=1e-5)


def test_a_few_words_on_an_encoder_are_accepted_from_a_new_voice(tmp_path, reference):
    need_whisper("whisper-base")

    def takes(digits, speaker):
        return sorted(reference.glob(f"digits/**/[{digits}]_{speaker}_[0-4].wav"))

    for speaker in ("jackson", "lucas", "nicolas"):
        for path in takes("358", speaker):
            (folder := tmp_path / path.name[0] / speaker).mkdir(parents=True, exist_ok=True)
            shutil.copy(path, folder)
    model = phonotope.train("dtw", tmp_path, features="whisper-base", holdout=0)
    right = [model.apply(path).item() == path.name[0] for path in takes("358", "george")]
    rejected = [model.apply(path).item() == "none of these" for path in takes("0127", "george")]
    assert np.mean(right) > 0.9 and np.mean(rejected) > 0.7


def test_a_rejected_word_counts_against_its_class_in_the_charts(tmp_path):
    random = np.random.default_rng(0)

    def say(folder, word, tones):
        hertz = np.repeat(tones, random.integers(800, 4000, 3))
        sound = 0.3 * np.sin(2 * np.pi * hertz.cumsum() / 16_000)
        (tmp_path / folder / word).mkdir(parents=True, exist_ok=True)
        path = tmp_path / folder / word / f"{len(sound)}.wav"
        soundfile.write(path, sound + random.normal(0, 0.01, len(sound)), 16_000)

    for word, tones in {"up": (300, 900, 2000), "down": (2000, 900, 300)}.items():
        for folder in ["words"] * 5 + ["half"]:
            say(folder, word, tones)
        for folder in ("half", "none"):
            say(folder, word, (5000, 100, 5000))
    model = tmp_path / "model.npz"
    phonotope.train("dtw", tmp_path / "words").save(model)
    for folder, percentage in (("half", 50), ("none", 0)):
        data = tmp_path / folder
        assert cli("evaluate", model, data)["rejections"] == [1, 1]
        cli("figure", model, data, "--view", "confusion", "-o", tmp_path / f"{folder}.svg")
        bars = phonotope.load(model).plot("accuracy-by-class", data).axes[0]
        assert [text.get_text() for text in bars.texts].count(str(percentage)) == 2
