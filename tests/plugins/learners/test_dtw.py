from functools import cache

import numpy as np
import pytest
import soundfile

import phonotope
from phonotope_plugins.learners.dtw.stage import unit_frames
from phonotope_plugins.learners.dtw.warping import aligned_sums, distances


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

    def say(path, tones):
        hertz = np.repeat(tones, random.integers(800, 4000, 3))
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
