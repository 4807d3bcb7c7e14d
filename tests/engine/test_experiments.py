"""Splits that leak nothing, comparisons, and sweeps here and on a cluster."""

import csv
import os
import pickle
import subprocess
import sys
from dataclasses import replace
from itertools import islice
from pathlib import PureWindowsPath

import numpy as np
import pytest
from distributed import Client, LocalCluster
from scipy.stats import ttest_rel

import phonotope
from phonotope.data.rows.timeline import timeline_of
from phonotope.data.sources import open_source
from phonotope.experiments import compare as comparison
from phonotope.experiments import ranking
from phonotope.experiments.cluster import packed_data, unpacked_data
from phonotope.experiments.grid import Sweep
from phonotope.experiments.shared_split import with_split_of
from phonotope.experiments.sweep import run_sweep
from phonotope.experiments.sweep_ranking import ranked
from phonotope.spec import RunSpec
from phonotope.training.partition import open_data, select
from tests.helpers import SPEECH, blobs, cli, refusal, small_corpus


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
    held = [int(name[1:]) for name in clean.scores.by_speaker]
    spoilt = phonotope.train("lvq", second := write_table(tmp_path / "b.csv", held))
    np.testing.assert_equal(
        *([dict(stage.arrays) for stage in each.stages] for each in (clean, spoilt))
    )
    assert ranked(plan(first), run_sweep(plan(first), jobs=1)) == ranked(
        plan(second), run_sweep(plan(second), jobs=1)
    )


def test_the_paired_test_is_over_speakers_and_agrees_with_scipy(tmp_path):
    specs = {"lvq": RunSpec(method="lvq", paths=(write_table(tmp_path / "a.csv"),))}
    best, *_, worst = summaries = ranking.summarise(comparison.compare(specs, folds=4))
    theirs = ttest_rel(*([each.parts[name] for name in best.parts] for each in (best, worst)))
    found = ranking.paired(best, worst)
    assert len(summaries) == 3 and "commonest" in worst.name and found.count == 8
    assert [found.p_value, *found.interval] == pytest.approx(
        [theirs.pvalue, *theirs.confidence_interval()]
    )


def test_runs_on_other_splits_are_not_paired(tmp_path):
    path = write_table(tmp_path / "a.csv")
    pair = [
        ranking.summary_of("a", phonotope.train("lvq", path, split_seed=seed)) for seed in (0, 3)
    ]
    with pytest.raises(phonotope.InputError, match="same split"):
        ranking.paired(*pair)


def test_an_interrupted_sweep_goes_on(tmp_path):
    sweep = plan(write_table(tmp_path / "a.csv"), split_seed=5)
    first = list(islice(run_sweep(sweep, jobs=1), 3))
    again = list(run_sweep(sweep, jobs=1))
    assert len(again) == 8 and [each.scores for each in again if each.resumed] == [
        each.scores for each in first
    ]


def test_another_front_end_gets_the_same_stretches_with_its_own_gap():
    spec = RunSpec(method="knn", paths=(str(max(SPEECH, key=lambda path: path.stat().st_size)),))
    reference = select(spec, open_data(spec))
    wider = replace(spec, features="mfcc-context")
    shared = with_split_of(reference, wider, open_data(wider))
    assert shared.split.record.kind == "stretch"
    np.testing.assert_equal(shared.split.test, reference.split.test)
    train, test = (shared.data.time[rows] for rows in (shared.split.train, shared.split.test))
    assert np.abs(train[:, None] - test).min() >= timeline_of(shared.data).gap
    assert timeline_of(shared.data).gap > timeline_of(reference.data).gap


def test_a_comparison_refuses_a_start_that_learned_the_held_out_rows(tmp_path):
    spec = RunSpec(method="lvq", paths=(path := write_table(tmp_path / "a.csv"),))
    phonotope.train("lvq", path, holdout=0).save(tmp_path / "all.npz")
    specs = {"fresh": spec, "continued": replace(spec, start=str(tmp_path / "all.npz"))}
    fresh, continued = comparison.compare(specs, baselines=False)
    assert fresh.scores.split.held_out and "too good" in continued.error


def test_errors_from_different_spaces_are_neither_ranked_nor_paired(tmp_path):
    np.save(tmp_path / "a.npy", blobs()[0])
    spec = RunSpec(method="kmeans", paths=(str(tmp_path / "a.npy"),), scaling="standard")
    specs = {
        "few": replace(spec, params={"n_clusters": 2}),
        "shrunk": replace(spec, scaling="range"),
        "many": replace(spec, params={"n_clusters": 9}),
    }
    summaries = ranking.summarise(comparison.compare(specs, folds=3))
    assert [each.name for each in summaries] == ["many", "few", "shrunk"]
    assert summaries[2].value < summaries[0].value
    assert [each.second for each in ranking.against_best(summaries)] == ["few"]
    assert "different feature spaces" in ranking.incomparable(summaries)[0]


def test_a_sweep_over_front_ends_gives_one_table_and_plot_by_a_comparable_metric(tmp_path):
    words = ["sweep", "kmeans", small_corpus(tmp_path / "speech", 8, 2), "--jobs", 1, "--seeds", 1]
    words += ["--grid", "features=mfcc,mfcc-context", "--grid", "n_clusters=2,32"]
    found = cli(*words, "-o", tmp_path / "a.csv", "--plot", tmp_path / "a.svg")
    rows = list(csv.DictReader((tmp_path / "a.csv").open()))
    assert [row["n_clusters"] for row in rows] == ["32", "32", "2", "2"]
    assert [float(row["pnmi"]) for row in rows] == [each["mean"] for each in found["ranking"]]
    for name, best_is_higher in {"purity": True, "bitrate": True, "abx": False}.items():
        assert (float(rows[0][name]) > float(rows[-1][name])) == best_is_higher
    assert all(float(row["pnmi_chance"]) < float(row["pnmi"]) for row in rows)
    assert "ABX error" in (tmp_path / "a.svg").read_text()
    errors = [each["means"]["abx"] for each in cli(*words, "--metric", "abx")["ranking"]]
    assert errors == sorted(errors)
    assert "comparable metric" in refusal(*words, "--metric", "quantization_error")


def test_a_setting_varies_only_for_the_front_ends_that_have_it():
    grid = {"features": ["mfcc", "whisper"], "features.block": ["2", "3"]}
    sweep = Sweep(RunSpec(method="kmeans", paths=("example:english",)), grid)
    specs = [sweep.spec_of(*point) for point in sweep.points()]
    assert [(spec.features, spec.feature_settings) for spec in specs] == [
        ("mfcc", {}),
        ("whisper", {"block": 2}),
        ("whisper", {"block": 3}),
    ]
    assert Sweep.of(sweep.record()) == sweep


@pytest.mark.parametrize("seeds", [10**9, 10**30])
def test_too_many_seeds_are_refused_before_they_are_listed(seeds):
    assert "10,000 runs" in refusal("sweep", "kmeans", "example:vowels", "--seeds", seeds)


def test_a_windows_client_sends_no_windows_path():
    data = open_data(RunSpec(method="kmeans", paths=(str(SPEECH[0]),), features="mfcc-context"))
    path = PureWindowsPath(r"C:\speech\a.flac")
    corpus = data.corpus.only(replace(each, path=path) for each in data.corpus.recordings)
    packed = packed_data(replace(data, corpus=replace(corpus, root=path.parent)))
    assert b"WindowsPath" in pickle.dumps(corpus) and b"WindowsPath" not in packed.tobytes()
    with unpacked_data(packed) as arrived:
        np.testing.assert_equal(arrived.X[:], data.X[:])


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
    model = tmp_path / "units.npz"
    for settings in ({"per": "segment", "normalise": "speaker"}, {}):
        phonotope.train("kmeans", folder, **settings).save(model)
        for where, flags in (("local", []), ("far", ["--scheduler", address])):
            cli("apply", model, folder, "-o", tmp_path / f"{where}.jsonl", *flags)
        assert (tmp_path / "far.jsonl").read_text() == (tmp_path / "local.jsonl").read_text()
    sweep = plan(str(folder), classes=("s", "n", "iy"))
    results = run_sweep(sweep, scheduler=address)
    first = next(results)
    assert [worker.poll() for worker in workers] == [None, None]
    workers[0].kill()
    assert ranked(sweep, [first, *results]) == ranked(sweep, run_sweep(sweep, jobs=1))
