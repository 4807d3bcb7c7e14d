"""Writes the sample files of the present format version, once, before that version is released.

    python -m tests.released.write_files

Files that exist are never replaced. All data is from the bundled examples.
"""

import json
import shutil
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from phonotope.data.corpus.annotations import Annotations
from phonotope.data.corpus.editing import with_edited_tiers
from phonotope.data.corpus.recordings import Tier
from phonotope.data.sources import open_corpus
from phonotope.evaluation.evaluate import evaluate
from phonotope.experiments.compare import compare
from phonotope.experiments.grid import Sweep
from phonotope.experiments.sweep import run_sweep
from phonotope.spec import RunSpec
from phonotope.store.project import Project, save_project
from phonotope.store.records import Comparison, Evaluation
from phonotope.store.run import Run
from phonotope.store.schema import VERSION
from phonotope.training.runner import Runner
from tests.helpers import SPEECH

STEM = Path(__file__).with_name(f"version-{VERSION}")
ROWS = [[390, 2330, 2900], [950, 1870, 3140], [500, 1000, 2800], [560, 1500, 1900]]
TABLE_RUNS = {
    "som": {"method": "som", "params": {"shape": (3, 4), "epochs": 3}},
    "cosine": {"method": "kmeans", "params": {"metric": "cosine"}, "components": 2},
    "pca": {"method": "pca"},
    "rvq": {"method": "rvq"},
    "fuzzy": {"method": "fuzzy-kmeans"},
    "gmm": {"method": "gmm"},
    "lvq": {"method": "lvq", "params": {"metric": "euclidean"}},
    "relevance": {"method": "lvq", "params": {"metric": "relevance"}},
    "matrix": {"method": "lvq", "params": {"metric": "matrix"}},
    "knn": {"method": "knn"},
    "moe": {"method": "moe"},
}
SPEECH_RUNS = {
    "mfcc": {"method": "kmeans"},
    "edited": {"method": "lvq", "features": "logmel", "label": "halves", "holdout": 0},
    "speaker": {"method": "kmeans", "normalise": "speaker"},
    "segments": {
        "method": "kmeans",
        "per": "segment",
        "tier": "halves",
        "params": {"n_clusters": 2},
    },
}


def trained(name, dataset, fields):
    runner = Runner(
        RunSpec(
            paths=dataset.paths, options=dataset.options, annotations=dataset.annotations, **fields
        )
    )
    snapshots = list(runner.steps())
    return Run(
        spec=runner.pinned_spec,
        name=name,
        dataset=dataset.id,
        model=runner.model(),
        history=[snapshots[0], snapshots[-1]],
        curves=[replace(each, prototypes=None, arrays={}) for each in snapshots[-5:]],
        preprocessing=tuple(runner.preprocessing),
        classes=runner.classes,
    )


def fill(project):
    take = shutil.copy(SPEECH[0], project.new_file("takes/take.flac"))
    tier = Tier(np.array([0.0, 0.5]), np.array([0.5, 1.0]), ("ə", "=1+1"))
    for path in ("example:vowels", str(project.takes_folder)):
        project.datasets.append(project.new_dataset([path]))
    table, speech = project.datasets
    files = open_corpus(speech.paths, {})
    speech.annotations = with_edited_tiers(Annotations(), files, "halves", {"take": tier})
    speech.label = "halves"
    for dataset, runs in ((table, TABLE_RUNS), (speech, SPEECH_RUNS)):
        project.runs += [trained(name, dataset, fields) for name, fields in runs.items()]
    first, lvq = project.runs[0], next(run for run in project.runs if run.name == "lvq")
    first.note, project.view = 'ə, "quoted"', {"run": first.id}
    mapping = {"ao": "aa"}
    scores = evaluate(lvq.model, table.paths, label_mapping=mapping)
    project.evaluations = [
        Evaluation(run=lvq.id, dataset=table.id, scores=scores, label_mapping=mapping)
    ]
    trials = list(compare({"lvq": lvq.spec}, folds=2))
    project.comparisons = [Comparison(runs=(lvq.id,), dataset=table.id, folds=2, trials=trials)]
    sweep = Sweep(first.spec, {"shape": [(2, 2), (3, 4)]})
    project.sweeps = [sweep.record(dataset=table.id, results=list(run_sweep(sweep, jobs=1)))]
    return take


def main():
    if existing := list(STEM.parent.glob(f"{STEM.name}.*")):
        raise SystemExit(f"{existing[0]} exists.")
    with closing(Project()) as project:
        take = fill(project)
        save_project(project, STEM.with_suffix(".phonotope"))
        project.runs[0].model.save(STEM.with_suffix(".npz"))
        answers = {
            run.name: run.model.apply(take, **run.spec.options)
            if run.model.features
            else run.model.predict(ROWS)
            for run in project.runs
        }
        expected = {
            "rows": ROWS,
            "runs": {
                run.name: {
                    "answers": answers[run.name].tolist(),
                    "phases": [each.phase for each in run.history],
                    "points": len(run.curves),
                    "metrics": run.model.scores.metrics,
                }
                for run in project.runs
            },
            "evaluation": project.evaluations[0].scores.metrics,
            "comparison": [each.scores.metrics for each in project.comparisons[0].trials],
            "sweep": [each.scores.metrics for each in project.sweeps[0].results],
        }
    STEM.with_suffix(".json").write_text(json.dumps(expected), "ascii")


if __name__ == "__main__":
    main()
