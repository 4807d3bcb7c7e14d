import csv
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
from scipy.io import loadmat

import phonotope
from phonotope.data.rows.stream import Rows
from phonotope.data.sources import open_source
from phonotope.model.inference import analyse
from phonotope.store.export import export_model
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
            found[name], getattr(analyse(model, [Rows(X)], memberships=True), name), atol=6e-3
        )


@pytest.mark.parametrize("components", [None, 3])
def test_matlab_and_csv_hold_prototypes_in_the_features_units(tmp_path, components):
    model = phonotope.train("kmeans", "example:vowels", components=components)
    model.save(tmp_path / "a.npz")
    for suffix in ("mat", "csv"):
        cli("export", tmp_path / "a.npz", "-o", tmp_path / f"a.{suffix}")
    table = [
        [float(row[name]) for name in model.feature_names]
        for row in csv.DictReader((tmp_path / "a.csv").open())
    ]
    X = open_source(["example:vowels"], {}).X
    means = [X[model.predict(X) == unit].mean(axis=0) for unit in range(len(table))]
    assert np.abs(model.prototypes).max() < 10 and np.min(means) > 200
    for found in (loadmat(tmp_path / "a.mat")["prototypes"], table):
        np.testing.assert_allclose(found, means, rtol=0.02)


def test_an_unscaled_map_is_read_back_from_its_cod_file(tmp_path):
    model = phonotope.train("som", "example:vowels", params={"shape": (3, 4)}, scaling="none")
    export_model(model, tmp_path / "a.cod")
    again = phonotope.load(tmp_path / "a.cod")
    np.testing.assert_allclose(again.prototypes, model.prototypes, rtol=1e-6)
    assert again.lattice == model.lattice


def pak_rows(path):
    head, *lines = (line.split() for line in path.read_text().splitlines() if line[0] != "#")
    width = int(head[0])
    return np.array([line[:width] for line in lines], float), np.array([r[-1] for r in lines])


@pytest.mark.parametrize("method, fields", [("som", {}), ("lvq", {}), ("lvq", {"components": 2})])
def test_plain_distances_between_cod_and_dat_give_the_model_s_answers(tmp_path, method, fields):
    model = phonotope.train(method, "example:vowels", **fields)
    model.save(saved := tmp_path / "a.npz")
    assert "export MODEL DATA" in refusal("export", saved, "-o", tmp_path / "a.cod")
    assert list(tmp_path.iterdir()) == [saved]
    cli("export", saved, "example:vowels", "-o", tmp_path / "a.cod")
    (codes, labels), (rows, truth) = (pak_rows(tmp_path / f"a.{end}") for end in ("cod", "dat"))
    winners = ((rows[:, None] - codes) ** 2).sum(axis=2).argmin(axis=1)
    data = open_source(["example:vowels"], {})
    np.testing.assert_equal(labels[winners] if method == "lvq" else winners, model.predict(data.X))
    assert truth.tolist() == data.label.texts().tolist()


def test_a_model_with_another_distance_has_no_cod_file(tmp_path):
    model = phonotope.train("gmm", "example:vowels", scaling="none")
    with pytest.raises(phonotope.InputError, match="Euclidean"):
        export_model(model, tmp_path / "a.cod")


@pytest.mark.parametrize("reader", ["scipy", "octave-cli"])
def test_ipa_names_stay_whole_in_a_mat_file(tmp_path, reader):
    classes = ("ə", "tʃ", "aɪ̯ː", "\U0001df06x", "é", "a b", "=1+1", "ŋ̍", "日本", "s")
    model = replace(phonotope.train("kmeans", "example:vowels"), classes=classes)
    export_model(model, tmp_path / "a.mat")
    if reader == "scipy":
        found = loadmat(tmp_path / "a.mat", squeeze_me=True)["classes"]
    elif not shutil.which(reader):
        pytest.skip("Octave is not installed")
    else:
        command = [reader, "-q", "--eval", 'load a.mat; printf("%s\\n", classes{:})']
        found = subprocess.check_output(command, cwd=tmp_path, encoding="utf-8").splitlines()
    assert tuple(found) == classes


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
    result = subprocess.run(
        ["praat", "--run", "--no-pref-files", tmp_path / "read.praat"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert set(ODD) < set(result.stdout.splitlines())


def test_an_export_never_replaces_its_input(tmp_path):
    (table := tmp_path / "a.csv").write_text("x,y\n1,2\n3,4\n5,7\n")
    cli("train", "pca", table, "-o", tmp_path / "a.npz")
    assert "part of the input" in refusal("apply", tmp_path / "a.npz", table, "-o", table)
    assert table.read_text().startswith("x,y")
