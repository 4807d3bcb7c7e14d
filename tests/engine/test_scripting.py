"""The Python API on data in memory: training, features, pipelines, figures and sound."""

import io
import sys
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import polars as pl
import pytest
import soundfile
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from nbclient import NotebookClient
from polars.testing import assert_frame_equal
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import phonotope
from phonotope import InputError
from phonotope_app.cli import main

RATE = 16_000
PITCHES = (300, 1200, 3000)


def tones(seconds=0.5, rate=RATE):
    """Three tones in turn, in a little noise."""
    time = np.arange(int(seconds * rate)) / rate
    samples = np.concatenate([0.3 * np.sin(2 * np.pi * pitch * time) for pitch in PITCHES])
    return (samples + np.random.default_rng(0).normal(0, 0.001, len(samples))).astype(np.float32)


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    vowel = np.tile([0, 1, 2], 60)
    return pd.DataFrame(
        {
            "speaker": np.repeat(["Zoë", "Bo", "Ann", "Li", "Sam", "Kim"], 30),
            "vowel": pd.Categorical(np.array(["i", "ɑ", "u"])[vowel]),
            "f1": np.array([300, 750, 350])[vowel] + rng.normal(0, 30, 180),
            "f2": np.array([2300, 1200, 800])[vowel] + rng.normal(0, 80, 180),
        }
    )


@pytest.fixture(scope="module")
def classifier(frame):
    return phonotope.train("lvq", frame, n_prototypes=6)


@pytest.fixture(scope="module")
def codebook():
    return phonotope.train("kmeans", tones(), rate=RATE, n_clusters=3)


def test_a_data_frame_trains_the_model_that_its_file_does(frame, classifier, tmp_path):
    frame.to_csv(tmp_path / "vowels.csv", index=False)
    as_polars = pl.read_csv(tmp_path / "vowels.csv")
    as_polars.write_parquet(tmp_path / "vowels[1].parquet")
    for data in (tmp_path / "vowels.csv", as_polars, tmp_path / "vowels[1].parquet"):
        other = phonotope.train("lvq", data, params={"n_prototypes": 6})
        np.testing.assert_allclose(other.prototypes, classifier.prototypes, atol=1e-5)
        assert other.scores.split == classifier.scores.split
    assert classifier.scores.voices == "new" and classifier.feature_names == ("f1", "f2")
    assert classifier.provenance["spec"]["paths"] == ["data frame.arrow"]
    assert phonotope.evaluate(classifier, frame)["rows"] == classifier.scores.count
    assert phonotope.answers(classifier, frame)["truth"].to_list() == list(frame.vowel)


def test_an_array_takes_its_labels_beside_it(frame):
    X = frame[["f1", "f2"]].to_numpy()
    model = phonotope.train("knn", X, label=frame.vowel)
    assert (model.predict(X) == frame.vowel).all()


@settings(max_examples=6)
@given(st.sampled_from([8000, 22_050, 44_100]), st.sampled_from(["float32", "int16"]))
def test_samples_give_the_table_that_the_command_writes(tmp_path_factory, rate, dtype):
    folder = tmp_path_factory.mktemp("extract")
    soundfile.write(folder / "samples.wav", tones(0.1, rate), rate)
    arguments = ["features", str(folder / "samples.wav"), "-o", str(folder / "table.csv")]
    assert CliRunner().invoke(main, arguments).exit_code == 0
    table = phonotope.extract(soundfile.read(folder / "samples.wav", dtype=dtype)[0], rate)
    written = pl.read_csv(folder / "table.csv", schema=table.schema)
    assert_frame_equal(table, written)


def test_a_model_is_a_fitted_step_of_a_pipeline(frame, classifier):
    X, y = frame[["f1", "f2"]], frame.vowel.astype(str)
    last = make_pipeline(FunctionTransformer(), classifier).fit(X, y)
    assert (last.predict(X) == classifier.predict(X)).all()
    probabilities = last.predict_proba(X)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-6)
    assert (last.classes_[probabilities.argmax(axis=1)] == last.predict(X)).all()
    units = phonotope.train("kmeans", X, n_clusters=3)
    assert (units.transform(X).argmin(axis=1) == units.predict(X)).all()
    assert cross_val_score(make_pipeline(units, LogisticRegression()), X, y, cv=3).min() > 0.95
    with pytest.raises(InputError, match="no probabilities"):
        units.predict_proba(X)


@pytest.mark.parametrize(("method", "columns"), [("pca", 2), ("gmm", 3), ("mlp", 3)])
def test_other_models_transform_too(frame, method, columns):
    count = {"pca": {"n_components": 2}, "gmm": {"n_components": 3}, "mlp": {"max_iter": 3}}
    model = phonotope.train(method, frame, **count[method])
    assert model.transform(frame).shape == (len(frame), columns)


def test_a_model_prints_a_few_lines(classifier, codebook):
    assert "Accuracy" in repr(classifier) and "f1, f2" in repr(classifier)
    assert "mfcc" in repr(codebook) and len(repr(codebook)) < 400


def test_every_chart_draws_on_the_callers_axes(frame, classifier):
    with pytest.raises(InputError, match="There are: ") as refusal:
        classifier.plot("none", frame)
    views = str(refusal.value).partition("There are: ")[2].rstrip(".").split(", ")
    assert "confusion" in views
    for view in views:
        figure = Figure()
        left, right = figure.subplots(1, 2)
        assert classifier.plot(view, frame, ax=right) is figure
        assert right.collections or right.images
        assert not left.collections and not figure.legends


def test_a_charts_controls_are_keywords():
    model = phonotope.load("example:phone-map")
    assert model.plot("u-matrix", style="cells", width=100).get_figwidth() == pytest.approx(
        3.94, 0.01
    )
    with pytest.raises(InputError, match="Style must be one of"):
        model.plot("u-matrix", style="pretty")


def test_a_unit_sounds_like_its_frames(codebook):
    samples = tones()
    units = codebook.apply(samples, rate=RATE)
    for index, pitch in enumerate(PITCHES):
        sound = codebook.hear(units[25 + 50 * index], samples, rate=RATE)
        spectrum = np.abs(np.fft.rfft(sound.samples))
        assert spectrum.argmax() * sound.rate / len(sound.samples) == pytest.approx(pitch, abs=10)
    assert sound._repr_html_().startswith("<audio")


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: phonotope.train("som", tones()), "sample rate"),
        (lambda: phonotope.train("som", (tones(), RATE)), "apart"),
        (lambda: phonotope.train("som", {"a": 1}), "dict is none of them"),
        (lambda: phonotope.train("som"), "Give recordings"),
        (lambda: phonotope.train("som", np.eye(9), seed="x"), "seed cannot be"),
        (lambda: phonotope.train("som", np.eye(9), colour=1), "no setting 'colour'"),
        (lambda: phonotope.train("knn", np.eye(9), label=[1, 2]), "9 rows"),
        (lambda: phonotope.train("som", pd.DataFrame([[1, 2]], columns=["a", "a"])), "'a'"),
        (lambda: phonotope.extract(tones(), 0.5), "whole number"),
        (lambda: phonotope.extract("example:english", RATE), "own sample rate"),
        (lambda: phonotope.evaluate("model.npz", np.eye(9)), "must be a model"),
        (lambda: phonotope.load("example:phone-map").hear(-1), "from 0 to"),
    ],
)
def test_bad_input_is_refused_with_its_cause(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


@pytest.mark.parametrize("length", [RATE, RATE // 2])
def test_several_recordings_are_not_mixed_as_channels(codebook, length):
    recordings = [tones()[:RATE], tones()[-length:]]
    with pytest.raises(InputError, match="several recordings"):
        codebook.apply(recordings, rate=RATE)
    assert phonotope.answers(codebook, recordings, rate=RATE)["source"].n_unique() == 2


def test_a_misspelt_reading_option_is_refused(codebook, tmp_path):
    path, options = tmp_path / "tones.wav", {"chanel": 2}
    soundfile.write(path, tones(), RATE)
    for call in (
        lambda: phonotope.train("kmeans", path, options=options),
        lambda: phonotope.extract(path, options=options),
        lambda: phonotope.evaluate(codebook, path, options=options),
        lambda: phonotope.answers(codebook, path, options=options),
        lambda: phonotope.align(path, options=options),
        lambda: codebook.apply(path, **options),
    ):
        with pytest.raises(InputError, match="no parameter 'chanel'"):
            call()


def test_long_work_shows_progress(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr("phonotope.base.progress._QUIET_SECONDS", 0)
    monkeypatch.setattr(sys, "stderr", Terminal())
    phonotope.train("kmeans", np.random.default_rng(0).random((100, 2)))
    assert "%|" in sys.stderr.getvalue()


def test_the_example_notebook_runs_without_qt(tmp_path):
    path = Path(__file__).parents[2] / "examples" / "map-of-speech.ipynb"
    notebook = nbformat.read(path, as_version=4)
    check = "import sys; assert not {'PySide6', 'phonotope_app'} & sys.modules.keys()"
    notebook.cells.append(nbformat.v4.new_code_cell(check))
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    shown = {kind for output in outputs for kind in output.get("data", ())}
    assert {"image/png", "text/html"} <= shown
    assert (tmp_path / "map.onnx").stat().st_size > 10_000
