"""Splits that leak nothing, comparisons, and sweeps here and on a cluster."""

import os
import subprocess
import sys
from itertools import islice

import numpy as np
import pytest
from distributed import Client, LocalCluster
from scipy.stats import ttest_rel

import phonotope
from phonotope.data.sources import open_source
from phonotope.experiments import compare as trials
from phonotope.experiments import statistics as table
from phonotope.experiments.grid import Sweep, ranked
from phonotope.experiments.sweep import run_sweep
from phonotope.spec import RunSpec
from tests.helpers import blobs, cli, small_corpus


def write_table(path, spoil=()):
    X, y = blobs(600, spread=0.7)
    speakers = np.arange(600) // 75
    X[np.isin(speakers, spoil)] *= 100
    rows = (
        f"s{s},c{c}," + ",".join(map(str, row)) for s, c, row in zip(speakers, y, X, strict=True)
    )
    path.write_text("speaker,class,a,b,c,d,e\n" + "\n".join(rows))
    return str(path)


def plan(path, **fields):
    return Sweep(
        RunSpec(method="lvq", paths=(path,), **fields),
        {"n_prototypes": [3, 9], "rule": ["lvq1", "glvq"]},
        (0, 1),
    )


def test_test_speakers_reach_neither_the_model_nor_a_sweep(tmp_path):
    clean = phonotope.train("lvq", first := write_table(tmp_path / "a.csv"))
    held = [int(name[1:]) for name in clean.provenance["scores"]["by_speaker"]]
    spoilt = phonotope.train("lvq", second := write_table(tmp_path / "b.csv", held))
    np.testing.assert_equal(
        *([dict(stage.arrays) for stage in each.stages] for each in (clean, spoilt))
    )
    assert ranked(plan(first), run_sweep(plan(first), jobs=1)) == ranked(
        plan(second), run_sweep(plan(second), jobs=1)
    )


def test_a_score_says_what_it_was_taken_on(tmp_path):
    model = phonotope.train("lvq", path := write_table(tmp_path / "a.csv"))
    assert "by speaker" in phonotope.evaluate(model, path)["split"]
    assert (
        "training rows among them"
        in phonotope.evaluate(model, write_table(tmp_path / "b.csv", [0]))["split"]
    )
    assert "training rows" in phonotope.evaluate(phonotope.train("som", path), path)["split"]


def test_the_paired_test_is_over_speakers_and_agrees_with_scipy(tmp_path):
    specs = {"lvq": RunSpec(method="lvq", paths=(write_table(tmp_path / "a.csv"),))}
    best, *_, worst = summaries = table.summarise(trials.compare(specs, folds=4))
    theirs = ttest_rel(*([each.parts[name] for name in best.parts] for each in (best, worst)))
    found = table.paired(best, worst)
    assert len(summaries) == 3 and "commonest" in worst.name and found.count == 8
    assert [found.p_value, *found.interval] == pytest.approx(
        [theirs.pvalue, *theirs.confidence_interval()]
    )


def test_runs_on_other_splits_are_not_paired(tmp_path):
    path = write_table(tmp_path / "a.csv")
    pair = [table.summary_of("a", phonotope.train("lvq", path, split_seed=seed)) for seed in (0, 3)]
    with pytest.raises(phonotope.InputError, match="same split"):
        table.paired(*pair)


def test_an_interrupted_sweep_goes_on(tmp_path):
    sweep = plan(write_table(tmp_path / "a.csv"), split_seed=5)
    first = list(islice(run_sweep(sweep, jobs=1), 3))
    again = list(run_sweep(sweep, jobs=1))
    assert len(again) == 8 and [each.scores for each in again if each.resumed] == [
        each.scores for each in first
    ]


@pytest.fixture
def cluster(tmp_path):
    """Its workers have another home and folder, and any look at the client's files ends them."""
    guard = tmp_path / "guard.py"
    guard.write_text(
        "import os, sys\n"
        f"sys.addaudithook(lambda e, a: e == 'open' and {str(tmp_path / 'client')!r} in "
        "str(a[0]) and os._exit(1))\n"
    )
    (tmp_path / "client").mkdir()
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as made:
        command = [
            sys.executable,
            "-m",
            "distributed.cli.dask_worker",
            made.scheduler_address,
            "--preload",
            guard,
        ]
        command += ["--no-nanny", "--no-dashboard", "--nthreads=1", "--host=127.0.0.1"]
        home = os.environ | {"PHONOTOPE_HOME": str(tmp_path / "far")}
        workers = [subprocess.Popen(command, env=home, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            with Client(made) as client:
                client.wait_for_workers(2)
            yield made.scheduler_address, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_a_cluster_gives_the_local_results_also_when_a_worker_is_killed(
    tmp_path, cluster, monkeypatch
):
    address, workers = cluster
    folder, found = small_corpus(tmp_path / "client/speech", 4, 2), {}
    for where, flags in (("local", []), ("far", ["--scheduler", address])):
        monkeypatch.setenv("PHONOTOPE_HOME", str(tmp_path / "client" / where))
        cli("features", folder, "-o", tmp_path / f"{where}.npz", *flags)
        found[where] = open_source([tmp_path / f"{where}.npz"], {}).X
    np.testing.assert_equal(*found.values())
    sweep = plan(str(folder), classes=("s", "n", "iy"))
    results = run_sweep(sweep, scheduler=address)
    first = next(results)
    assert [worker.poll() for worker in workers] == [None, None]
    workers[0].kill()
    assert ranked(sweep, [first, *results]) == ranked(sweep, run_sweep(sweep, jobs=1))
