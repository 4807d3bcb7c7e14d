"""Rows that are segments or recordings, normalisation by speaker, and annotation layers."""

import numpy as np
import pandas
import pytest

import phonotope
from phonotope.data.corpus.annotations import Annotations
from phonotope.data.corpus.editing import with_edited_tiers
from phonotope.data.corpus.recordings import Tier
from phonotope.data.rows.normalisation import Normaliser, moments
from phonotope.data.rows.pooling import Pooling
from phonotope.data.sources import open_source
from phonotope.evaluation.evaluate import evaluate
from tests.helpers import SPEECH, cli, refusal, small_corpus


@pytest.mark.parametrize(
    "how, expected",
    [("midpoint", [4]), ("mean", [33 / 7]), ("points:3", [2, 4, 6]), ("parts:2", [7 / 3, 6.5])],
)
def test_an_interval_is_measured_as_asked(how, expected):
    frames = np.arange(12, dtype=np.float32)[:, None]
    frames[3] = np.nan
    found = Pooling.parse(how).pool(frames, np.arange(12.0), np.array([0.4]), np.array([8.2]))
    np.testing.assert_allclose(found, [expected], rtol=1e-6)


def test_a_token_table_has_its_neighbours_and_is_normalised_within_speakers(tmp_path):
    corpus = small_corpus(tmp_path / "speech", speakers=2, each=3)
    words = ["--per", "segment", "--normalise", "speaker", "--where", "broad_class=vowel"]
    cli("features", corpus, *words, "-o", tmp_path / "tokens.csv")
    table = pandas.read_csv(tmp_path / "tokens.csv")
    assert list(table.columns[:5]) == ["recording", "speaker", "start", "end", "label"]
    assert {"words", "previous", "next"} <= set(table.columns)
    assert set(table["broad_class"]) == {"vowel"} and (table["end"] > table["start"]).all()
    by_speaker = table.groupby("speaker")["c1"]
    np.testing.assert_allclose(by_speaker.mean(), 0, atol=1e-5)
    np.testing.assert_allclose(by_speaker.std(), 1, atol=1e-5)


def test_a_saved_model_pools_as_its_run_did(tmp_path):
    corpus = small_corpus(tmp_path / "speech")
    words = ["--per", "segment", "--pool", "points:3"]
    assert cli("train", "knn", corpus, *words, "-o", tmp_path / "a.npz")["per"] == "segment"
    cli("features", SPEECH[40], *words, "-o", tmp_path / "rows.npz")
    model, rows = phonotope.load(tmp_path / "a.npz"), np.load(tmp_path / "rows.npz")["X"]
    assert len(rows) == len(SPEECH[40].with_suffix(".phn").read_text().splitlines())
    assert (model.apply(SPEECH[40]) == model.predict(rows)).all()


@pytest.mark.parametrize("where", [{"broad_class": ["vowel"]}, {"phones": ["iy", "ih", "ah"]}])
def test_a_model_of_some_segments_neither_answers_nor_is_scored_on_the_others(tmp_path, where):
    corpus = small_corpus(tmp_path / "speech", speakers=2, each=3)
    speaker = open_source([corpus], {}).speakers[0]
    filters = {**where, "speaker": [speaker]}
    model = phonotope.train(
        "kmeans", corpus, per="segment", where=filters, params={"n_clusters": 2}
    )
    model.save(tmp_path / "a.npz")
    found = cli("apply", tmp_path / "a.npz", corpus, "-o", tmp_path / "a.csv")
    table, recordings = pandas.read_csv(tmp_path / "a.csv"), open_source([corpus], {}).recordings
    table["phones"] = [label for each in recordings for label in each.tiers["phones"].labels]
    ((name, values),) = where.items()
    wanted = table[name].isin(values)
    assert (table["unit"].notna() == wanted).all() and table[wanted]["speaker"].nunique() == 2
    assert any("other segments have no answer" in note for note in found["notes"])
    other = small_corpus(tmp_path / "other", speakers=2, each=2)
    answered = sum((model.apply(path) >= 0).sum() for path in other.rglob("*.flac"))
    assert 0 < evaluate(model, [str(other)]).count <= answered


def test_segments_need_a_tier(tmp_path):
    message = refusal("features", "example:languages", "--per", "segment", "-o", tmp_path / "a.csv")
    assert "tier of labelled intervals" in message


def test_a_speaker_with_little_speech_leans_on_the_average_speaker():
    normaliser = Normaliser("speaker", ("f1",), 10, np.array([[500.0], [100.0**2]]))
    (value,) = normaliser.normalised(np.array([[700.0]]))[0]
    assert value == pytest.approx((700 - 520) / np.sqrt(0.9 * 100**2))


def test_nearey_removes_a_speaker_s_scale():
    normaliser = Normaliser("nearey", ("f1", "f2", "duration"), 1, np.zeros((2, 3)))
    man = np.array([[300.0, 2200, 0.1], [700, 1200, 0.2]])
    child = man * [1.3, 1.3, 1]
    np.testing.assert_allclose(normaliser.normalised(man), normaliser.normalised(child), atol=1e-6)


def test_an_edit_changes_the_labels_but_not_the_files_or_earlier_annotations(tmp_path):
    corpus = small_corpus(tmp_path, speakers=1, each=2)
    files, edit = open_source([corpus], {}), Tier.of_spans([(0.0, 1.0, "x")])
    first, second = files.recordings
    earlier = with_edited_tiers(Annotations(), files, "phones", {first.name: edit})
    later = with_edited_tiers(earlier, files, "phones", {second.name: edit})

    def phones(annotations):
        recordings = open_source([corpus], {}, annotations=annotations).recordings
        return [recording.tiers["phones"] for recording in recordings]

    assert [tier.origin for tier in phones(earlier)] == ["edit", "file"]
    assert phones(earlier)[0].labels == phones(later)[1].labels == ("x",)
    assert phones(Annotations())[0].labels != ("x",)


@pytest.mark.parametrize("kind", ["speaker", "nearey"])
def test_normalising_as_the_average_speaker_can_be_undone(kind):
    rows = np.random.default_rng(0).uniform(200, 2500, (20, 3)).astype(np.float32)
    names = "f0", "f1", "f2"
    normaliser = Normaliser(kind, names, 10, moments(kind, names, rows)[1:])
    normalised = normaliser.of_average_speaker(rows)
    np.testing.assert_allclose(normalised, normaliser.normalised(rows), atol=1e-5)
    np.testing.assert_allclose(normaliser.undone(normalised), rows, rtol=1e-5)


def test_segments_with_formants_suit_templates_and_can_be_f1_and_f2_alone(tmp_path):
    corpus = small_corpus(tmp_path / "speech", speakers=2, each=3)
    rows = {"features": "formants", "per": "segment", "where": {"broad_class": ["vowel"]}}
    templates = phonotope.train("dtw", corpus, pool="parts:3", **rows)
    assert len(templates.feature_names) == 15 and len(templates.apply(SPEECH[0]))
    flat = phonotope.train("som", corpus, feature_settings={"columns": "f1-f2"}, **rows)
    assert flat.feature_names == ("f1", "f2")


def test_a_note_names_speakers_with_too_little_speech_to_normalise(tmp_path):
    lines = [f"{who},{at}" for who, count in (("ann", 12), ("bob", 3)) for at in range(count)]
    (tmp_path / "rows.csv").write_text("\n".join(["speaker,f1", *lines]))
    settings = {"normalise": "speaker", "params": {"n_clusters": 2}}
    model = phonotope.train("kmeans", tmp_path / "rows.csv", **settings)
    assert any(
        "fewer than 10 rows" in note and note.endswith(": 1.") for note in model.origin.notes
    )
