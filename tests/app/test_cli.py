import html
import os
import shlex
import shutil
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import psutil
import pytest

import phonotope
from phonotope.experiments.reproduce import as_command, as_python
from phonotope.spec import RunSpec
from phonotope_app.cli.features import features
from phonotope_app.cli.patterns import expand_patterns
from tests.helpers import ROOT, SPEECH, cli, refusal, small_corpus, workers_of


def test_info_features_train_evaluate_and_apply(tmp_path):
    folder, model = small_corpus(tmp_path / "speech"), tmp_path / "a.npz"
    about = cli("info", folder)
    cli("features", folder, "-o", tmp_path / "rows.npz")
    X = np.load(tmp_path / "rows.npz")["X"]
    assert X.shape == (about["rows"], 39) and about["speakers"] == 3 and about["seconds"] > 20
    trained = cli("train", "som", folder, "--set", "shape=4x5", "--holdout", "0.3", "-o", model)
    assert cli("evaluate", model, folder)["quantization_error"] == trained["quantization_error"]
    units = cli("apply", model, SPEECH[0])["results"][0]["units"]
    assert units == phonotope.load(model).predict(X[: len(units)]).tolist()
    assert cli("info", model)["prototypes"] == 20


@pytest.mark.parametrize(
    "words, cause",
    [
        ("train som missing.csv -o a.npz", "does not exist"),
        ("train nonesuch example:vowels -o a.npz", "No installed method"),
        ("train som example:vowels --set shape=999x999 -o a.npz", "at most 65,536"),
        ("train lvq example:faithful-gmm -o a.npz", "labels"),
        ("train codec example:vowels -o a.npz", "needs recordings"),
        ("evaluate example:phone-map example:vowels", "no column|takes speech"),
        ("export example:phone-map -o a.docx", "needs one of"),
        ("figure example:phone-map --view nonesuch -o a.png", "u-matrix"),
        ("figure example:phone-map --view component-planes --choose Feature=z -o a.png", "c0"),
    ],
)
def test_bad_input_gets_one_plain_message(tmp_path, monkeypatch, words, cause):
    monkeypatch.chdir(tmp_path)
    output = refusal(*words.split())
    assert any(each in output for each in cause.split("|")) and not list(tmp_path.iterdir())


def test_help_loads_nothing_heavy():
    script = (
        "import sys; from phonotope_app.cli import main; main(['--help'], "
        "standalone_mode=False); assert not {'numpy', 'PySide6'} & set(sys.modules)"
    )
    assert b"experiment" in subprocess.check_output([sys.executable, "-c", script])


def test_copied_python_and_commands_give_the_same_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["<b>x", "=1+1", 'a"b', "$(x)'"]
    cells = ['"' + name.replace('"', '""') + '"' for name in names]
    (table := tmp_path / "it's a.csv").write_text(
        "x,y,class\n" + "\n".join(f"{at % 11},{at % 7},{cells[at % 4]}" for at in range(99))
    )
    spec = RunSpec(
        method="lvq", paths=(str(table),), classes=tuple(names[1:]), params={"rule": "lvq3"}, seed=4
    )
    exec(as_python(spec), {})
    first = phonotope.load("model.npz")
    cli(*shlex.split(as_command(spec, windows=False))[1:])
    np.testing.assert_equal(phonotope.load("model.npz").prototypes, first.prototypes)
    assert set(first.classes) == set(names[1:])


def test_the_experiment_writes_one_page(tmp_path):
    markup = "&lt;" if os.name == "nt" else "<b>"  # Windows allows no < in a file's name.
    table = tmp_path / f"{markup}.csv"
    shutil.copy(ROOT / "resources/phonotope_resources/examples/vowels.csv", table)
    printed = cli("experiment", table, "--seeds", 2, "--jobs", 1, "-o", tmp_path / "a.html")
    systems, page = printed["systems"], (tmp_path / "a.html").read_text("utf-8")
    assert systems["default"]["Test MSE"] < systems["constant"]["Test MSE"]
    low, high = systems["paper 39"]["Test MSE interval"]
    assert low < systems["paper 39"]["Test MSE"] < high
    assert page.count("data:image/svg") == 5
    assert page.index("mixture&#x27;s MSE is") < page.index("accuracies are")
    assert page.index("four times worse") < page.index("Table 4") < page.index("611,250")
    assert "Meenakshisundaram" in page and phonotope.__version__ in page
    assert f"{markup}.csv" not in page and "<b>" not in page
    assert "http" not in page and str(tmp_path) not in page
    words = shlex.split(html.unescape(page.split("<pre>")[1].split("</pre>")[0]))
    assert words == ["phonotope", "experiment", table.name, "--seeds", "2", "-o", "a.html"]


def test_an_installed_plugin_works_everywhere_and_a_broken_one_harms_nothing(tmp_path):
    source = shutil.copytree(ROOT / "examples/neural-gas", tmp_path / "source")
    install = [
        "-m",
        "uv",
        "pip",
        "install",
        "-q",
        "--no-deps",
        "--no-build-isolation",
        "--python",
        sys.executable,
    ]
    subprocess.run([sys.executable, *install, "--target", tmp_path / "site", source], check=True)
    (broken := tmp_path / "site/broken-1.dist-info").mkdir()
    (broken / "METADATA").write_text("Name: broken\nVersion: 1\n")
    (broken / "entry_points.txt").write_text(
        "[phonotope.plugins]\nbroken = no_such_module:PLUGINS\n"
    )
    script = (
        "from PySide6.QtWidgets import QApplication; application = QApplication([])\n"
        "from tests.app.driver import Driver; from tests.helpers import cli\n"
        "assert cli('train', 'neural-gas', 'example:vowels', '-o', "
        "'gas.npz')['quantization_error'] < 1\n"
        "user = Driver(); user.open('example:vowels'); user.train('neural-gas', n_clusters=5)\n"
        "print(len(user.chart('Codebook').scene.targets.points), user.messages)\n"
        "user.workspace.document.save(__import__('pathlib').Path('a.phonotope')); user.settle(); "
        "user.window.shut()"
    )
    path = {"PYTHONPATH": os.pathsep.join([str(tmp_path / "site"), str(ROOT)])}
    output = subprocess.check_output(
        [sys.executable, "-c", script], env=os.environ | path, cwd=tmp_path, text=True
    )
    assert output.startswith("5 The plugin broken")
    assert "neural-gas" in cli("info", tmp_path / "a.phonotope")["notes"][0]


def test_the_workers_of_a_killed_sweep_end_too():
    words = ["sweep", "som", "example:english", "--grid", "epochs=900000,1000000", "--jobs", "2"]
    sweep = psutil.Popen([sys.executable, "-m", "phonotope_app", *words], stderr=subprocess.DEVNULL)
    workers = set()
    try:
        while len(workers) < 2:
            assert sweep.poll() is None
            time.sleep(0.1)
            workers = workers_of(sweep)
    finally:
        sweep.kill()
    sweep.wait()
    for worker in workers:
        with suppress(psutil.NoSuchProcess):
            while worker.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.1)
            continue
        assert not worker.is_running()


def test_on_windows_only_arguments_that_name_no_file_are_patterns(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("take1.csv", "take2.csv", "take[1].csv"):
        (tmp_path / name).touch()
    words = ["take[1].csv", "--overwrite", "take?.csv", "-o", "take[2].csv", "none*.wav"]
    assert expand_patterns(features, words) == [
        *("take[1].csv", "--overwrite", "take1.csv", "take2.csv"),
        *("-o", "take[2].csv", "none*.wav"),
    ]
