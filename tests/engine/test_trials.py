"""Comparisons and sweeps share one runner of trials, and one ranking that allows for chance."""

from itertools import islice

import numpy as np
import psutil
import pytest

from phonotope.experiments.compare import compare
from phonotope.experiments.grid import Sweep
from phonotope.experiments.sweep_ranking import ranked, verdict
from phonotope.results import Scores, Split, VoiceEvidence
from phonotope.spec import RunSpec
from phonotope.store.records import SweepResult
from phonotope.training.runner import Runner
from tests.helpers import blobs, cli


def write_table(path, *, random_labels=False):
    X, y = blobs(600, spread=0.7)
    if random_labels:
        y = np.random.default_rng(0).integers(8, size=600)
    rows = [f"s{at // 75},c{y[at]}," + ",".join(map(str, X[at])) for at in range(600)]
    path.write_text("speaker,class,a,b,c,d,e\n" + "\n".join(rows))
    return str(path)


def scores_of(trials):
    return [(trial.name, trial.fold, trial.scores) for trial in trials]


def test_a_comparison_gives_the_same_trials_in_worker_processes(tmp_path):
    specs = {"lvq": RunSpec(method="lvq", paths=(write_table(tmp_path / "a.csv"),))}
    in_parallel = scores_of(compare(specs, folds=2, jobs=2))
    commands = [" ".join(child.cmdline()) for child in psutil.Process().children()]
    assert sum("LokyProcess" in command for command in commands) >= 2
    assert in_parallel == scores_of(compare(specs, folds=2, jobs=1)) and len(in_parallel) == 6


def test_an_interrupted_comparison_trains_only_the_rest(tmp_path, monkeypatch):
    specs = {"lvq": RunSpec(method="lvq", paths=(write_table(tmp_path / "a.csv"),))}
    first = scores_of(islice(compare(specs, folds=3, jobs=1), 4))
    trained, run = [], Runner.run
    monkeypatch.setattr(Runner, "run", lambda self: trained.append(self.spec.method) or run(self))
    again = scores_of(compare(specs, folds=3, jobs=1))
    assert again[:4] == first and len(again) == 9
    assert len(trained) == 5 and "lvq" not in trained


@pytest.mark.parametrize("metric", ["pnmi", "purity"])
def test_more_units_do_not_win_on_random_labels(tmp_path, metric):
    table = write_table(tmp_path / "a.csv", random_labels=True)
    printed = cli("sweep", "kmeans", table, "--grid", "n_clusters=2,8,64", "--metric", metric)
    by_size = {rank["values"]["n_clusters"]: rank for rank in printed["ranking"]}
    assert by_size[64]["mean"] > by_size[2]["mean"] + 0.25
    gains = [rank["above_chance"] for rank in printed["ranking"]]
    assert gains == sorted(gains, reverse=True) and max(gains) < 0.05
    assert all(rank["seeds"] == 5 for rank in printed["ranking"])


def test_a_method_without_random_choices_is_trained_once(tmp_path):
    printed = cli("sweep", "commonest", write_table(tmp_path / "a.csv"))
    assert printed["ranking"][0]["seeds"] == 1


def test_settings_that_seeds_cannot_tell_apart_are_tied():
    errors = {
        4: [0.127, 0.182, 0.165, 0.150, 0.171],
        8: [0.170, 0.131, 0.158, 0.180, 0.140],
        16: [0.31, 0.29, 0.33, 0.30, 0.32],
    }
    split = Split("speaker", validation=True, voices=VoiceEvidence("new", ("ann", "bo")))
    results = [
        SweepResult(
            {"n_clusters": size},
            seed,
            Scores(dataset="a", per="frame", count=9, split=split, metrics={"abx": error}),
        )
        for size, by_seed in errors.items()
        for seed, error in enumerate(by_seed)
    ]
    spec = RunSpec(method="kmeans", paths=("a",))
    ranks = ranked(Sweep(spec, {"n_clusters": list(errors)}, range(5), "abx"), results)
    places = [(rank.values["n_clusters"], rank.tied) for rank in ranks]
    assert places == [(8, True), (4, True), (16, False)]
    assert "2 settings are tied" in verdict(ranks, results) and "ann, bo" in verdict(ranks, results)
