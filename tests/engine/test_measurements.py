"""Tokens of formants and pitch: their normalisation, their corrections, and their tables."""

import shutil

import numpy as np
import pandas
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

import phonotope
from phonotope.data.corpus.annotations import Annotations
from phonotope.data.corpus.editing import with_correction
from phonotope.data.corpus.overlay import annotated
from phonotope.data.rows.normalisation import Normaliser, merged_moments, moments
from phonotope.data.sources import open_corpus, open_dataset, resolve
from phonotope.data.tables.feature_table import feature_blocks
from phonotope.model.inputs import corpus_rows
from phonotope.phonetics.token_correction import TokenCorrection, TypedValue
from phonotope.spec import RunSpec
from phonotope.training.partition import open_rows, open_selected
from tests.helpers import SPEECH, cli, refusal
from tests.vowel_synthesis import RATE, vowel

TOKENS = ("--features", "formants", "--per", "segment")
VOWELS = (*TOKENS, "--where", "broad_class=vowel")
FIELDS = {"features": "formants", "per": "segment", "where": {"broad_class": ("vowel",)}}


@pytest.fixture
def study(tmp_path):
    """A woman and a man, who each say ten vowels twice."""
    for speaker in ("f1", "m1"):
        (folder := tmp_path / "study" / speaker).mkdir(parents=True)
        for path in resolve("example:speakers").glob(f"{speaker}-[12].*"):
            shutil.copy(path, folder)
    return tmp_path / "study"


def table_of(path, *words):
    output = path.parent / "tokens.csv"
    cli("features", path, *words, "-o", output, "--overwrite")
    return pandas.read_csv(output)


def points(table, measure, count, suffix=""):
    return table[[f"{measure}_{point}{suffix}" for point in range(1, count + 1)]].to_numpy()


def test_the_points_of_a_formant_share_one_mean_and_deviation(study):
    table = table_of(study, *VOWELS, "--pool", "points:3", "--normalise", "speaker")
    assert table["speaker"].nunique() == 2
    for _, own in table.groupby("speaker"):
        for measure in ("f0", "f1", "f2"):
            hertz = points(own, measure, 3)
            expected = (hertz - np.nanmean(hertz)) / np.nanstd(hertz, ddof=1)
            np.testing.assert_allclose(points(own, measure, 3, "_normalised"), expected, atol=1e-4)
    assert table["b2_2"].between(10, 900).all() and table["ceiling_2"].between(3000, 8000).all()
    read_back = open_dataset([study.parent / "tokens.csv"], {})
    assert len(read_back.feature_names) == 16
    assert all(name.endswith("_normalised") for name in read_back.feature_names)


@pytest.mark.parametrize(
    "hiding", [("--class", "aa", "--class", "ao"), ("--where", "phones=aa", "--where", "phones=ao")]
)
def test_hiding_vowels_does_not_move_the_others(study, hiding):
    every = table_of(study, *VOWELS, "--normalise", "speaker")
    two = table_of(study, *VOWELS, "--normalise", "speaker", *hiding)
    expected = every[every["label"].isin(["aa", "ao"])].reset_index(drop=True)
    assert len(two) == 8
    pandas.testing.assert_frame_equal(two, expected)


def test_pitch_alone_is_given_in_semitones_from_the_speakers_median(study):
    fields = FIELDS | {"feature_settings": {"columns": "f0"}, "pool": "points:4"}
    spec = RunSpec(method="", paths=(str(study),), normalise="semitones", **fields)
    data, rows = open_selected(spec)
    assert data.feature_names == ("f0_1", "f0_2", "f0_3", "f0_4")
    table = pandas.DataFrame(next(feature_blocks(data, rows)))
    for _, own in table.groupby("speaker"):
        hertz = points(own, "f0", 4)
        expected = 12 * np.log2(hertz / np.nanmedian(hertz))
        np.testing.assert_allclose(points(own, "f0", 4, "_semitones"), expected, atol=1e-3)
    model = phonotope.train("kmeans", study, normalise="semitones", **fields)
    applied = corpus_rows(model, data.corpus)
    blocks = [next(applied.blocks(index)).values for index in range(4)]
    np.testing.assert_allclose(np.concatenate(blocks)[rows], data.X[rows], atol=1e-3)


@settings(max_examples=25)
@given(st.sampled_from(["speaker", "nearey", "semitones"]), st.integers(0, 30), st.integers(0, 99))
def test_a_speakers_statistics_do_not_depend_on_how_their_rows_are_divided(kind, cut, seed):
    names, random = ("f0_1", "f1_1", "f0_2", "f1_2"), np.random.default_rng(seed)
    rows = random.uniform(80, 900, (30, 4))
    rows[random.random(rows.shape) < 0.1] = np.nan
    normaliser = Normaliser(kind, names, 10, np.ones((2, 4)), points_together=True)
    merged = merged_moments(moments(kind, names, rows[:cut]), moments(kind, names, rows[cut:]))
    expected = normaliser.normalised(rows)
    np.testing.assert_allclose(normaliser.normalised(rows, merged), expected, atol=1e-4)


def test_corrections_reach_tables_training_and_answers(study):
    files, annotations = open_corpus([study], {}), Annotations()
    recording = files.recordings[0]
    vowels = files.phone_inventory("phones").vowels
    indices = [at for at, label in enumerate(recording.tiers["phones"].labels) if label in vowels]
    corrections = [
        TokenCorrection(values=(TypedValue("f2", 0.5, 1234),), note="by eye"),
        TokenCorrection(ceiling=4000),
        TokenCorrection(rejected=True, note="a cough"),
        TokenCorrection(values=(TypedValue("f1", 0.2, 500),)),
    ]
    for index, correction in zip(indices, corrections, strict=False):
        annotations = with_correction(
            annotations, files, recording.name, "phones", index, correction
        )
    spec = RunSpec(method="", paths=(str(study),), annotations=annotations, **FIELDS)
    table = pandas.DataFrame(next(feature_blocks(*open_selected(spec))))
    marks = ["f2", "ceiling", "rejected", "f1 at 20% (not applied)", ""]
    assert list(table["correction"][:5]) == marks
    assert list(table["correction_note"][:3]) == ["by eye", "", "a cough"]
    assert table["f2"][0] == 1234 and np.isnan(table["b2"][0]) and np.isnan(table["f1"][2])
    usual, low = table_of(study, *VOWELS), table_of(study, *VOWELS, "--feature-set", "ceiling=4000")
    for name in ("f1", "f2", "f3", "b1", "ceiling"):
        assert table[name][1] == pytest.approx(low[name][1], rel=1e-3)
        np.testing.assert_allclose(table[name][3:], usual[name][3:], rtol=1e-5)

    data, rows = open_rows(spec, None)
    assert len(rows) == len(table) - 1, "A rejected token is neither drawn nor trained on"
    model = phonotope.train("kmeans", study, **FIELDS)
    answered = next(corpus_rows(model, annotated(files, annotations)).blocks(0)).values
    np.testing.assert_array_equal(answered[indices, :4], data.X[indices, :4])


def test_a_speaker_has_their_own_pitch_range_and_ceiling(study):
    usual = table_of(study, *VOWELS)
    people = study.parent / "people.csv"
    people.write_text("speaker,Pitch ceiling,formant_ceiling\nf1,140 Hz,6000\nm1,,\n")
    with_people = *VOWELS, "--option", f"speaker_table={people}"
    table = table_of(study, *with_people)
    woman = table["speaker"] == "f1"
    assert (table["ceiling"][woman] == 6000).all() and table["f0"][woman].max() < 150
    pandas.testing.assert_frame_equal(table[~woman][usual.columns], usual[~woman])
    model = phonotope.train("kmeans", study, **FIELDS)
    corpus = open_corpus([study], {"speaker_table": str(people)})
    answered = next(corpus_rows(model, corpus).blocks(0)).values
    np.testing.assert_allclose(answered[np.isfinite(answered[:, 1]), 1], table["f1"][:10], 1e-5)
    people.write_text("speaker,pitch_floor\nf1,990\nm1,60\n")
    assert "speaker f1" in refusal("features", study, *with_people, "-o", study.parent / "bad.csv")


def test_a_delay_between_two_microphones_moves_no_formant(tmp_path):
    samples = vowel(120, (450, 870, 2500), "man")
    soundfile.write(tmp_path / "mono.wav", samples, RATE)
    soundfile.write(tmp_path / "stereo.wav", np.c_[samples, 0.9 * np.roll(samples, 10)], RATE)
    mono, stereo = (
        table_of(tmp_path / name, "--features", "formants") for name in ("mono.wav", "stereo.wav")
    )
    np.testing.assert_allclose(stereo[["f1", "f2", "f3"]], mono[["f1", "f2", "f3"]])
    earlier = table_of(
        tmp_path / "stereo.wav", "--features", "formants", "--feature-set", "revision=1"
    )
    assert abs(earlier["f2"][15] / mono["f2"][15] - 1) > 0.1, "Earlier models keep the mix"


def test_length_does_not_make_a_clip_an_outlier_and_silence_is_named(tmp_path):
    speech = np.concatenate([soundfile.read(path)[0] for path in SPEECH[:60]])
    (folder := tmp_path / "clips").mkdir()
    lengths = np.tile([3, 8], 10) * RATE
    for number, (end, length) in enumerate(zip(lengths.cumsum(), lengths, strict=True)):
        soundfile.write(folder / f"clip{number:02}.wav", speech[end - length : end], RATE)
    soundfile.write(folder / "mute.wav", np.zeros(5 * RATE), RATE)
    result = cli("features", folder, "--per", "recording", "-o", tmp_path / "clips.csv")
    assert "These recordings are silent and left out: mute." in result["notes"]
    deltas = pandas.read_csv(tmp_path / "clips.csv").filter(like="Δ").to_numpy()
    assert np.isnan(deltas[-1]).all()
    short, long = deltas[:-1:2].mean(), deltas[1:-1:2].mean()
    assert short == pytest.approx(long, rel=0.1) and short > 0
