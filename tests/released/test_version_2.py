"""Files as format version 2 wrote them. Once it is released, they must never be rewritten."""

import json
import shutil
from contextlib import closing

import pytest

import phonotope
from phonotope.data.sources import open_corpus
from phonotope.experiments.grid import Sweep
from phonotope.experiments.ranking import summarise
from phonotope.experiments.sweep_ranking import ranked
from phonotope.store.project import open_project, save_project
from phonotope.training.partition import open_data
from tests.released.test_version_1 import HERE, assert_answers

EXPECTED = json.loads((HERE / "version-2.json").read_text("utf-8"))


@pytest.fixture(params=["as written", "saved again"])
def project(request, tmp_path):
    path = shutil.copy(HERE / "version-2.phonotope", tmp_path)
    if request.param == "saved again":
        with closing(open_project(path)) as project:
            save_project(project, path)
    with closing(open_project(path)) as project:
        yield project


def test_the_model():
    model = phonotope.load(HERE / "version-2.npz")
    assert_answers(model, EXPECTED["runs"]["som"]["answers"], None)
    assert model.scores.metrics == EXPECTED["runs"]["som"]["metrics"]


def test_the_runs(project):
    (take,) = project.embedded_files().values()
    assert [run.name for run in project.runs] == list(EXPECTED["runs"])
    assert project.run(project.view["run"]).note == 'ə, "quoted"'
    for run, expected in zip(project.runs, EXPECTED["runs"].values(), strict=True):
        assert [each.phase for each in run.history] == expected["phases"]
        assert len(list(run.curves)) == expected["points"]
        assert run.model.scores.metrics == expected["metrics"]
        assert project.dataset(run.dataset).paths == run.spec.paths
        if run.spec.per == "frame":
            assert_answers(run.model, expected["answers"], take)
        else:
            spec = run.spec
            corpus = open_corpus(spec.paths, spec.options, annotations=spec.annotations)
            assert run.model.apply(corpus.recordings[0]).tolist() == expected["answers"]


def test_the_datasets_and_the_edited_labels(project):
    assert [(each.name, each.label) for each in project.datasets] == [
        ("vowels", None),
        ("takes", "halves"),
    ]
    spec = next(run.spec for run in project.runs if run.name == "edited")
    assert spec.inventory and spec.options == project.datasets[1].options
    assert open_data(spec).label.names == ("=1+1", "ə")


def test_the_results(project):
    (evaluation,), (comparison,), (sweep,) = (
        project.evaluations,
        project.comparisons,
        project.sweeps,
    )
    assert (project.run(evaluation.run).name, evaluation.label_mapping) == ("lvq", {"ao": "aa"})
    assert evaluation.scores.metrics == EXPECTED["evaluation"]
    assert [each.scores.metrics for each in comparison.trials] == EXPECTED["comparison"]
    assert "commonest" in summarise(comparison.trials)[-1].name
    assert [each.scores.metrics for each in sweep.results] == EXPECTED["sweep"]
    assert ranked(Sweep.of(sweep), sweep.results)[0].values == {"shape": [3, 4]}
