"""Every answer stays with its row."""

import csv
import shutil
from functools import cache

import numpy as np
import openpyxl
import pandas
import pytest
import soundfile
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import phonotope
from phonotope import InputError
from phonotope.data.frontend import Features
from phonotope.data.rows.keys import selection_of
from phonotope.model import inputs
from phonotope.spec import RunSpec
from phonotope.training.partition import open_rows
from phonotope.training.runner import Runner
from phonotope_app.cli import main
from phonotope_resources import EXAMPLES
from tests.helpers import SPEECH, cli, refusal, small_corpus

VOWELS = pandas.read_csv(EXAMPLES / "vowels.csv", keep_default_na=False)


@cache
def vowel_model(method):
    return phonotope.train(method, "example:vowels")


def read(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("method", ["som", "kmeans", "gmm", "lvq", "knn", "mlp"])
@settings(max_examples=6)
@given(seed=st.integers(0, 999))
def test_blanking_reordering_or_appending_rows_changes_no_other_answer(
    tmp_path_factory, method, seed
):
    model, rng = vowel_model(method), np.random.default_rng(seed)
    table = VOWELS.iloc[:40].astype(dict.fromkeys(model.feature_names, float))
    expected = model.predict(table)
    order = rng.permutation(40)
    changed = pandas.concat([table.iloc[order], VOWELS.iloc[100 : 100 + rng.integers(30)]])
    blank = rng.random(len(changed)) < 0.2
    changed.loc[blank, list(model.feature_names)] = np.nan
    changed.to_csv(path := tmp_path_factory.mktemp("rows") / "changed.csv", index=False)
    column = "label" if model.answer == "labels" else "unit"
    nothing = "" if model.answer == "labels" else -1
    from_table = phonotope.answers(model, path)[column].fill_null(nothing).to_numpy()
    for found in (model.predict(changed), model.apply(path), from_table):
        assert len(found) == len(changed) and (found[blank] == nothing).all()
        assert (found[:40] == expected[order])[~blank[:40]].all()


def test_the_answer_table_has_truth_distance_position_and_the_rows_own_columns(tmp_path):
    model = phonotope.train("som", "example:vowels", params={"max_clusters": 4})
    model.save(tmp_path / "map.npz")
    trained = model.scores.metrics
    cli("apply", tmp_path / "map.npz", "example:vowels", "-o", tmp_path / "a.csv")
    rows = read(tmp_path / "a.csv")
    assert list(rows[0])[:9] == [
        *("source", "row", "unit", "label", "truth", "distance"),
        *("cluster", "map_row", "map_column"),
    ]
    assert [row["word"] for row in rows] == VOWELS["word"].tolist()
    assert np.mean([row["label"] == row["truth"] for row in rows]) == trained["accuracy"]
    distance = np.mean([float(row["distance"]) for row in rows])
    assert distance == pytest.approx(trained["quantization_error"], rel=1e-5)
    width = model.lattice.shape[1]
    assert all(int(r["unit"]) == width * int(r["map_row"]) + int(r["map_column"]) for r in rows)


def test_a_corpus_is_answered_at_once_and_one_bad_file_stops_nothing(tmp_path):
    corpus = small_corpus(tmp_path / "speech", speakers=2, each=2)
    (model := phonotope.train("mlp", corpus)).save(tmp_path / "a.npz")
    samples = np.zeros(160_000)
    samples[150_000] = np.nan
    soundfile.write(corpus / "speaker0" / "bad.wav", samples, 16_000, subtype="FLOAT")
    notes = cli("apply", tmp_path / "a.npz", corpus, "-o", tmp_path / "a.csv")["notes"]
    assert any("bad.wav" in note for note in notes)
    rows = read(tmp_path / "a.csv")
    assert len({row["source"] for row in rows}) == 4
    assert {"time", "truth", "confidence", "words", "speaker"} <= rows[0].keys()
    first = [row["label"] for row in rows if row["source"] == rows[0]["source"]]
    assert first == model.apply(rows[0]["source"]).tolist()


def test_a_model_reads_its_own_sheet(tmp_path):
    book = openpyxl.Workbook()
    for sheet, name, count in ((book.active, "men", 30), (book.create_sheet(), "women", 21)):
        sheet.title = name
        for row in [("F1", "F2", "vowel"), *((at, at % 5, "ab"[at % 2]) for at in range(count))]:
            sheet.append(row)
    book.save(path := tmp_path / "two.xlsx")
    cli("train", "knn", path, "--option", "sheet=women", "-o", model := tmp_path / "a.npz")
    renamed = shutil.copy(path, tmp_path / "renamed.xlsx")
    assert len(cli("apply", model, renamed)["results"][0]["answer"]) == 21
    assert len(phonotope.load(model).apply(path)) == 21
    assert len(cli("apply", model, path, "--option", "sheet=men")["results"][0]["answer"]) == 30


def test_columns_are_matched_by_name_or_refused(tmp_path):
    model = vowel_model("lvq")
    backwards = VOWELS[VOWELS.columns[::-1]]
    assert (model.predict(backwards) == model.apply("example:vowels")).all()
    with pytest.raises(InputError, match="no column f1"):
        model.predict(VOWELS[["f1", "f2", "f3"]].set_axis(["a", "b", "c"], axis=1))
    model.save(tmp_path / "start.npz")
    backwards.to_csv(tmp_path / "backwards.csv", index=False)
    start = str(tmp_path / "start.npz")
    again = phonotope.train("lvq", tmp_path / "backwards.csv", label="vowel", start=start)
    assert again.scores.count == model.scores.count
    assert again.scores.metrics["accuracy"] > model.scores.metrics["accuracy"] - 0.1


def test_a_start_from_another_front_end_is_refused(tmp_path):
    start, other = tmp_path / "lpc.npz", tmp_path / "b.npz"
    cli("train", "kmeans", SPEECH[0], "--features", "lpc", "-o", start)
    message = refusal(
        "train", "kmeans", SPEECH[0], "--features", "lpcc", "--start", start, "-o", other
    )
    assert "lpc, not of lpcc" in message


def test_several_arrays_give_named_sequences(tmp_path):
    for name, rows in (("a", 30), ("b", 20)):
        np.save(tmp_path / f"{name}.npy", np.random.default_rng(rows).normal(size=(rows, 3)))
    phonotope.train("kmeans", tmp_path / "a.npy").save(tmp_path / "model.npz")
    words = ["apply", *(str(tmp_path / name) for name in ("model.npz", "a.npy", "b.npy"))]
    lines = [line.split("\t") for line in CliRunner().invoke(main, words).stdout.splitlines()]
    assert [(name[-5:], len(units.split())) for name, units in lines] == [
        ("a.npy", 30),
        ("b.npy", 20),
    ]


def test_a_selection_names_the_same_sound_at_another_frame_rate(tmp_path):
    corpus = str(small_corpus(tmp_path, speakers=1))
    slow = RunSpec(method="kmeans", paths=(corpus,), feature_settings={"hop_ms": 20})
    data, _ = open_rows(slow, None)
    chosen = np.flatnonzero(data.label.among(["iy", "s"]))
    fast, rows = open_rows(
        RunSpec(method="kmeans", paths=(corpus,), **selection_of(data, chosen)), None
    )
    assert len(rows) == 2 * len(chosen) and fast.label.take(rows).among(["iy", "s"]).mean() > 0.85


def test_a_pinned_run_gives_the_same_model_or_names_what_changed(tmp_path):
    corpus = small_corpus(tmp_path, speakers=2, each=2)
    first = (runner := Runner(RunSpec(method="kmeans", paths=(str(corpus),)))).run()
    for suffix in (".flac", ".phn"):
        shutil.copy(SPEECH[10].with_suffix(suffix), corpus / "speaker0")
    np.testing.assert_equal(Runner(runner.pinned_spec).run().prototypes, first.prototypes)
    labels = corpus / "speaker0" / f"{SPEECH[0].stem}.phn"
    labels.write_text(labels.read_text().replace(" n\n", " m\n"))
    with pytest.raises(InputError, match=f"labels or the speaker of speaker0/{labels.stem}"):
        Runner(runner.pinned_spec).run()


def test_context_is_stacked_as_the_front_end_stacks_it(tmp_path):
    corpus = small_corpus(tmp_path, speakers=1, each=2)
    data, _ = open_rows(RunSpec(method="moe", paths=(str(corpus),)), None)
    front_end = Features("mfcc-context").build()
    direct = [
        front_end.frames(soundfile.read(each.path, dtype="float32")[0])
        for each in data.corpus.recordings
    ]
    np.testing.assert_allclose(data.X[:], np.concatenate(direct), atol=1e-4)


def test_a_run_s_options_apply_to_its_own_corpus_which_is_read_once(tmp_path, monkeypatch):
    own = small_corpus(tmp_path / "a/speech", 2, 2)
    model = phonotope.train("kmeans", own, options={"test_speakers": "speaker1"})
    renamed = shutil.copytree(own, tmp_path / "renamed")
    (namesake := tmp_path / "b/speech/speaker1").mkdir(parents=True)
    shutil.copy(SPEECH[-1], namesake)
    reads, read = [], inputs.open_corpus
    monkeypatch.setattr(inputs, "open_corpus", lambda *a, **k: reads.append(a) or read(*a, **k))
    for folder, held_out in ((namesake.parent, 0), (renamed, 2), (own, 2)):
        reads.clear()
        corpus = inputs.open_for(model, [str(folder)]).corpus
        assert sum(each.test for each in corpus.recordings) == held_out
    assert len(reads) == 1
