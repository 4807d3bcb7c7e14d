"""Learners are whole scikit-learn estimators in scripts, and training does not wait for it."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import BaseEstimator, clone

import phonotope
from phonotope.model.model import Model
from tests.helpers import blobs


def test_a_created_learner_has_scikit_learns_base_classes():
    X, _ = blobs()
    kmeans = phonotope.create("kmeans", n_clusters=2, random_state=0)
    assert isinstance(kmeans, BaseEstimator) and "n_clusters=2" in repr(kmeans)
    distances = clone(kmeans).set_output(transform="pandas").fit_transform(X)
    assert list(distances.columns) == ["kmeans0", "kmeans1"]
    restored = pickle.loads(pickle.dumps(kmeans.fit(X)))
    assert type(restored) is type(kmeans)
    np.testing.assert_array_equal(restored.predict(X), kmeans.predict(X))


@pytest.mark.parametrize("metric", ["euclidean", "matrix"])
def test_a_model_gives_the_probabilities_of_its_lvq_learner(metric):
    X, y = blobs()
    lvq = phonotope.create("lvq", metric=metric, steepness=6, random_state=0).fit(X, y)
    model = Model(
        stages=tuple(lvq.stages()),
        answer="labels",
        feature_names=tuple(f"x{column}" for column in range(X.shape[1])),
        classes=tuple(map(str, lvq.classes_)),
    )
    np.testing.assert_allclose(model.predict_proba(X), lvq.predict_proba(X), atol=1e-4)


def test_training_a_map_or_a_codebook_does_not_import_scikit_learn():
    script = (
        "import sys, phonotope\n"
        "for method in ('som', 'kmeans', 'lvq'):\n"
        "    phonotope.train(method, 'example:vowels')\n"
        "assert 'sklearn' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
