import csv
import shutil
import subprocess

import numpy as np
import onnxruntime
import pytest
from scipy.io import loadmat

import phonotope
from phonotope.data.sources import open_source
from tests.helpers import SPEECH, cli, refusal, small_corpus

ODD = ["<b>x", "=1+1", 'a"b']
RUNS = [
    *[
        (name, {})
        for name in (
            "som",
            "supervised-som",
            "kmeans",
            "fuzzy-kmeans",
            "lbg",
            "lvq",
            "pca",
            "mlp",
            "mlp-mixture",
            "moe",
        )
    ],
    *[("gmm", {"covariance_type": kind}) for kind in ("full", "diag", "spherical")],
    ("moe", {"basis": "clusters", "gate": "mlp", "n_components": 0}),
]


@pytest.mark.parametrize("method, params", RUNS)
def test_onnx_gives_the_saved_model_s_answers(tmp_path, method, params):
    phonotope.train(method, "example:vowels", params=params).save(tmp_path / "a.npz")
    cli("export", tmp_path / "a.npz", "-o", tmp_path / "a.onnx")
    model, X = phonotope.load(tmp_path / "a.npz"), open_source(["example:vowels"], {}).X
    session = onnxruntime.InferenceSession(tmp_path / "a.onnx")
    found = dict(
        zip((each.name for each in session.get_outputs()), session.run(None, {"X": X}), strict=True)
    )
    if method == "pca":
        np.testing.assert_allclose(found["prediction"], model.predict(X), atol=1e-4)
    else:
        assert (found["prediction"] == model.predict(X)).mean() > 0.995
    for name in {"posteriors", "memberships"} & found.keys():
        np.testing.assert_allclose(
            found[name], getattr(model.analyse_rows(X, memberships=True), name), atol=6e-3
        )


def test_matlab_csv_and_cod_hold_prototypes_in_the_features_units(tmp_path):
    model = phonotope.train("som", "example:vowels", params={"shape": (3, 4)}, scaling="none")
    model.save(tmp_path / "a.npz")
    for suffix in ("mat", "csv", "cod"):
        cli("export", tmp_path / "a.npz", "-o", tmp_path / f"a.{suffix}")
    again = phonotope.load(tmp_path / "a.cod")
    table = [
        [float(row[name]) for name in model.feature_names]
        for row in csv.DictReader((tmp_path / "a.csv").open())
    ]
    for found in (loadmat(tmp_path / "a.mat")["prototypes"], table, again.prototypes):
        np.testing.assert_allclose(found, model.prototypes, rtol=1e-6)
    assert again.lattice == model.lattice


@pytest.fixture
def odd_model(tmp_path):
    folder = small_corpus(tmp_path / "speech", 2, 2)
    for path in folder.rglob("*.phn"):
        spans = (line.split()[:2] for line in path.read_text().splitlines())
        path.write_text("".join(f"{a} {b} {ODD[at % 3]}\n" for at, (a, b) in enumerate(spans)))
    phonotope.train("lvq", folder).save(tmp_path / "odd.npz")
    return tmp_path / "odd.npz"


def test_labels_stay_text_in_a_spreadsheet(tmp_path, odd_model):
    cli("apply", odd_model, SPEECH[0], "-o", tmp_path / "a.csv")
    assert {row["label"] for row in csv.DictReader((tmp_path / "a.csv").open())} == {
        "<b>x",
        "'=1+1",
        'a"b',
    }


@pytest.mark.skipif(not shutil.which("praat"), reason="Praat is not installed")
def test_praat_opens_the_textgrid(tmp_path, odd_model):
    cli("apply", odd_model, SPEECH[0], "-o", tmp_path / "a.TextGrid")
    (tmp_path / "read.praat").write_text(
        'Read from file: "a.TextGrid"\ntiers = Get number of tiers\nfor t to tiers\n'
        "n = Get number of intervals: t\nfor i to n\ns$ = Get label of interval: t, i\n"
        "appendInfoLine: s$\nendfor\nendfor\n"
    )
    said = subprocess.run(
        ["praat", "--run", "--no-pref-files", tmp_path / "read.praat"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert set(ODD) < set(said.stdout.splitlines())


def test_an_export_never_replaces_its_input(tmp_path):
    (table := tmp_path / "a.csv").write_text("x,y\n1,2\n3,4\n5,7\n")
    cli("train", "pca", table, "-o", tmp_path / "a.npz")
    assert "part of the input" in refusal("apply", tmp_path / "a.npz", table, "-o", table)
    assert table.read_text().startswith("x,y")
