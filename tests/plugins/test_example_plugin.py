"""The example plugin brings a distance and a chart, through `phonotope.plugin` alone."""

import ast

import numpy as np
import onnxruntime
import pytest
from scipy.spatial.distance import cdist

import phonotope
from phonotope.base import registry
from phonotope.model.stage import Sizes
from phonotope.plugin import Stage, StageKind
from tests.helpers import ROOT, blobs, cli

EXAMPLE = ROOT / "examples" / "neural-gas"


@pytest.fixture
def installed(tmp_path, monkeypatch):
    (metadata := tmp_path / "site" / "gas-1.dist-info").mkdir(parents=True)
    (metadata / "METADATA").write_text("Name: gas\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text(
        "[phonotope.plugins]\ngas = phonotope_neural_gas:PLUGINS\n"
    )
    with monkeypatch.context() as patch:
        patch.syspath_prepend(metadata.parent)
        patch.syspath_prepend(EXAMPLE)
        registry._installed.cache_clear()
        yield
    registry._installed.cache_clear()


def test_it_imports_nothing_else_of_the_product():
    nodes = [n for path in EXAMPLE.glob("*/*.py") for n in ast.walk(ast.parse(path.read_text()))]
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    modules |= {name.name for node in nodes if isinstance(node, ast.Import) for name in node.names}
    ours = {name for name in modules if name.startswith("phonotope") and "neural_gas" not in name}
    assert ours == {"phonotope.plugin"}


def test_winners_during_training_follow_its_distance(installed):
    X = blobs(spread=1)[0] * np.float32([20, 1, 1, 1, 0.1])
    snapshot = next(phonotope.create("neural-gas", n_clusters=6, reach=1, random_state=0).steps(X))
    plain = cdist(X, snapshot.prototypes, "mahalanobis", VI=np.linalg.inv(np.cov(X.T, ddof=0)))
    found = snapshot.stage().assign(X)
    np.testing.assert_equal(found.units, plain.argmin(axis=1))
    np.testing.assert_allclose(found.distances, plain.min(axis=1), rtol=1e-4)
    assert (found.units != cdist(X, snapshot.prototypes).argmin(axis=1)).mean() > 0.2
    assert not snapshot.stage().is_euclidean


def test_it_is_saved_checked_exported_and_drawn(installed, tmp_path):
    saved = tmp_path / "gas.npz"
    cli("train", "neural-gas", "example:vowels", "-o", saved)
    model, rows = phonotope.load(saved), np.float32([[300, 2700, 3200], [700, 1100, 2500]])
    with pytest.raises(ValueError, match="prototypes of its mahalanobis-codebook"):
        model.stages[1].check(Sizes(columns=4))

    cli("export", saved, "-o", tmp_path / "gas.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "gas.onnx")
    np.testing.assert_equal(session.run(["prediction"], {"X": rows})[0], model.predict(rows))

    cli("figure", saved, "--view", "pull-by-rank", "-o", tmp_path / "pull.svg")
    assert "rank by distance" in (tmp_path / "pull.svg").read_text()


def negate(stage, analysis):
    analysis.rows = -analysis.rows


def test_a_stage_kind_with_only_a_function_runs_and_passes_the_checks(installed):
    registry._installed().add((StageKind(name="negation", target=f"{__name__}:negate"),))
    stage = Stage("negation")
    assert stage.assign(np.ones((1, 1), np.float32)).rows == -1
    assert stage.check(Sizes(3)) == Sizes(None) and not stage.is_transform


def test_every_name_that_is_offered_to_plugins_loads():
    assert all(getattr(phonotope.plugin, name) is not None for name in phonotope.plugin.__all__)
