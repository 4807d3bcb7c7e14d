"""A classifier that normalises by speaker must not depend on which classes a new speaker says."""

import numpy as np
import polars
import pytest
import soundfile

import phonotope

RATE = 16_000
FORMANTS = {"i": (300, 2300), "e": (500, 1900), "a": (800, 1300), "o": (500, 900), "u": (320, 750)}


def tokens(scales, vowels, rng):
    """Twelve of each vowel from each speaker, whose formants are scaled by one factor."""
    rows = [
        (f"speaker {scale}", vowel, *(scale * rng.normal(1, 0.025, 2) * FORMANTS[vowel]))
        for scale in scales
        for vowel in 12 * vowels
    ]
    return polars.DataFrame(rows, ["speaker", "vowel", "F1", "F2"], orient="row")


@pytest.mark.parametrize("normalise", ["speaker", "nearey"])
def test_a_speaker_with_one_vowel_is_answered_as_well_as_one_with_all(tmp_path, normalise):
    rng = np.random.default_rng(0)
    tokens([0.85, 0.95, 1.05, 1.15], "ieaou", rng).write_csv(tmp_path / "training.csv")
    phonotope.train("knn", tmp_path / "training.csv", normalise=normalise).save(tmp_path / "m.npz")
    model = phonotope.load(tmp_path / "m.npz")
    for scale, vowels in [(1.02, "i"), (1.02, "o"), (0.6, "ieaou"), (1.5, "ieaou")]:
        table = tokens([scale], vowels, rng)
        table.drop("vowel").write_csv(tmp_path / "new.csv")
        analysis = model.analyse(tmp_path / "new.csv")
        assert analysis.label_names().tolist() == table["vowel"].to_list()
        assert any("mix of classes" in note for note in analysis.notes) == (len(vowels) == 1)


def test_measurements_are_normalised_by_the_speaker_s_own_statistics_alone(tmp_path):
    rng = np.random.default_rng(0)
    table = polars.concat([tokens([0.9, 1.1], "ieaou", rng), tokens([1.0], "i", rng)])
    table.write_csv(tmp_path / "tokens.csv")
    model = phonotope.train("kmeans", tmp_path / "tokens.csv", normalise="speaker")
    normalised = model.normaliser.normalised(table[-12:].select("F1", "F2").to_numpy())
    np.testing.assert_allclose(normalised.std(axis=0, ddof=1), 1, rtol=1e-4)


def say(path, formants, rng):
    times, harmonics = np.arange(RATE // 4) / RATE, np.arange(1, 40) * rng.normal(110, 0.2)
    gains = sum(1 / (1 + ((harmonics - formant) / 80) ** 2) for formant in formants)
    samples = gains @ np.sin(2 * np.pi * harmonics[:, None] * times) + rng.normal(
        0, 0.01, len(times)
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, 0.1 * samples, RATE)


def test_a_folder_of_one_word_is_recognised(tmp_path):
    rng = np.random.default_rng(0)
    for speaker, scale in enumerate([0.96, 1.0, 1.04]):
        for vowel, formants in FORMANTS.items():
            for take in range(3):
                path = tmp_path / f"words/spk{speaker}/{vowel}/{take}.wav"
                say(path, scale * np.array(formants), rng)
    for take in range(12):
        say(tmp_path / f"new/spk9/a/{take}.wav", 1.01 * np.array(FORMANTS["a"]), rng)
    model = phonotope.train(
        "knn", tmp_path / "words", per="recording", pool="mean", normalise="speaker"
    )
    answers = phonotope.answers(model, tmp_path / "new", options={"speaker_from": "folder-1"})
    assert answers["label"].to_list() == 12 * ["a"]
