"""Small runs made by hand, and what it means for two to be the same."""

import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np

from phonotope.data.corpus.annotations import Annotations, TierRecord
from phonotope.data.corpus.recordings import Change
from phonotope.model import stages
from phonotope.model.model import Model
from phonotope.model.snapshot import Snapshot
from phonotope.numerics.lattice import Lattice
from phonotope.results import Provenance, Scores, Split, VoiceEvidence
from phonotope.spec import RunSpec
from phonotope.store import records
from phonotope.store.manifest import as_json
from phonotope.store.project import Project, save_project
from phonotope.store.run import Run

ROOT = Path(__file__).parents[3]


def saved(path, *runs, **fields):
    with closing(Project(runs=list(runs), **fields)) as project:
        save_project(project, path)
    return path


def small_run(name="run", paths=("example:english",), *, steps=3, shape=(2, 3), columns=2):
    random, lattice = np.random.default_rng(len(name)), Lattice(shape, "hex")
    history = [
        Snapshot(
            step=step,
            progress=step / steps,
            phase="Epoch",
            prototypes=random.random((lattice.size, columns), dtype=np.float32),
            lattice=lattice,
            metrics={"error": 1 / (step + 1)},
            arrays={"weights": random.random(lattice.size)},
        )
        for step in range(steps)
    ]
    spec = RunSpec(method="som", paths=tuple(map(str, paths)), params={"epochs": steps})
    before = (stages.scaler(np.ones(columns), np.arange(1.0, columns + 1)),)
    labels = np.arange(lattice.size) % 3
    model = Model(
        stages=(*before, stages.codebook(history[-1].prototypes, labels=labels, lattice=lattice)),
        answer="units",
        feature_names=tuple(f"f{at}" for at in range(columns)),
        classes=("=1+1", 'a"b', "ə"),
        origin=Provenance(method="som", spec=spec.to_json()),
        training_record={"class_shares": np.ones(3) / 3},
    )
    curves = [Snapshot(step=s.step, progress=0, phase="", metrics=s.metrics) for s in history]
    return Run(
        spec=spec, name=name, model=model, history=history, curves=curves, preprocessing=before
    )


def results_of(run):
    """A project's fields with two datasets and one result of each kind. The run gets the first."""
    changes = Change((0.0, 0.5, "a"), (0.0, 0.5, "ə")), Change(None, (0.5, 0.75, "=1+1"))
    edits = Annotations().with_records({("phones", "a/take"): TierRecord(changes=changes)})
    speech = records.ProjectDataset(
        name="english",
        paths=("example:english",),
        options={"test": "core"},
        annotations=edits,
        label="phones",
    )
    table = records.ProjectDataset(name="vowels", paths=("example:vowels",))
    scores = Scores(
        dataset="english",
        per="frame",
        count=9,
        split=Split("speaker", ("anna",), (0, 4), voices=VoiceEvidence("new", ("anna",))),
        metrics={"accuracy": 0.5, "pnmi": float("nan")},
        confusion=[[1, 2], [3, 3]],
        by_speaker={"anna": (4, 9)},
    )
    run.dataset, names = speech.id, {"runs": (run.id,), "dataset": speech.id}
    trials = [records.Trial("a", 0, "key", scores), records.Trial("b", 0, "key", error="No.")]
    points = [records.SweepResult({"shape": [2, 3]}, 0, scores)]
    return {
        "datasets": [speech, table],
        "evaluations": [
            records.Evaluation(run=run.id, dataset=table.id, scores=scores, label_mapping={"a": ""})
        ],
        "comparisons": [records.Comparison(folds=4, trials=trials, **names)],
        "sweeps": [
            records.SweepRecord(spec=run.spec, grid={"shape": [[2, 3]]}, results=points, **names)
        ],
    }


def assert_same_results(project, wanted):
    def texts(kept):
        return [as_json(vars(each)) for each in kept]

    for name in wanted.keys() - {"view"}:
        assert texts(getattr(project, name)) == texts(wanted[name])


def assert_same_model(found, wanted):
    for name in ("answer", "feature_names", "classes", "features", "lattice"):
        assert getattr(found, name) == getattr(wanted, name)
    assert [stage.kind for stage in found.stages] == [stage.kind for stage in wanted.stages]
    np.testing.assert_equal(found.arrays(), wanted.arrays())


def assert_same_run(found, wanted):
    assert (found.name, found.note, len(found.preprocessing)) == (wanted.name, wanted.note, 1)
    assert_same_model(found.model, wanted.model)
    for name in ("history", "curves"):
        np.testing.assert_equal(*([vars(s) for s in getattr(run, name)] for run in (found, wanted)))


def python(code, *arguments, **options):
    """Runs code in a fresh process, and gives what it printed."""
    command = [sys.executable, "-c", code, *map(str, arguments)]
    options = {"cwd": ROOT} | options
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout
