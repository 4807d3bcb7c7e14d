"""What every learner promises, and the hard cases that all must survive."""

import copy
import warnings

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import phonotope
from phonotope import InputError
from phonotope.kernels.threads import set_thread_count
from phonotope.plugin import Method, registry
from tests.helpers import blobs

METHODS = [each.name for each in registry.every(Method) if not each.pipeline]
SMALL = {"n_clusters": 2, "n_components": 2, "n_experts": 2, "random_state": 0}
pytestmark = pytest.mark.parametrize("method", METHODS)


def made(method, **more):
    known = {each.name for each in registry.find(Method, method).params}
    return phonotope.create(method, **{k: v for k, v in (SMALL | more).items() if k in known})


def state(learner):
    return [dict(stage.arrays) for stage in learner.stages()]


def test_scikit_learn_s_checks(method):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        results = check_estimator(made(method), on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


def test_in_a_pipeline_under_a_grid_search(method):
    X, y = blobs()
    steps = make_pipeline(StandardScaler(), made(method))
    search = GridSearchCV(steps, {"standardscaler__with_std": [True, False]}, cv=2).fit(X, y)
    assert np.isfinite(search.best_score_) and len(search.predict(X)) == len(X)


def test_snapshots_never_change_and_end_where_fit_does(method):
    X, y = blobs()
    before, watched = X.copy(), made(method)
    pairs = [(each, copy.deepcopy(each)) for each in watched.steps(X, y)]
    for snapshot, then in pairs:
        np.testing.assert_equal(
            [snapshot.prototypes, dict(snapshot.arrays)], [then.prototypes, dict(then.arrays)]
        )
    shares = [each.progress for each, _ in pairs]
    assert shares == sorted(shares) and shares[-1] == 1 and not pairs[-1][0].next_phase
    np.testing.assert_equal(state(watched), state(made(method).fit(X, y)))
    np.testing.assert_equal(X, before)


def test_the_same_model_on_one_and_two_threads(method):
    X, y = blobs(30_000, 24, 4, spread=0.7)
    found = []
    for threads in (1, 2):
        set_thread_count(threads)
        try:
            learner = made(
                method, n_clusters=24, n_components=12, max_iter=2, epochs=2, n_centres=80
            )
            found.append(state(learner.fit(X, y)))
        finally:
            set_thread_count(None)
    np.testing.assert_equal(*found)


def test_two_blobs_moved_by_10000_keep_their_assignments(method):
    X, y = blobs(classes=2, spread=8)
    if method in ("mlp", "mlp-mixture", "commonest", "pca"):
        pytest.skip("It assigns no rows to prototypes")
    X = (X + np.float32(10_000)) - np.float32(10_000)
    near, far = (
        made(method, shape=(1, 2) if "som" in method else None).fit(rows, y).predict(rows)
        for rows in (X, X + 10_000)
    )
    np.testing.assert_equal(near, far)


@pytest.mark.parametrize(
    "case", ["one row", "one column", "constant", "twins", "rare class", "gap"]
)
def test_odd_data_gives_a_finite_model_or_says_what_is_needed(method, case):
    X, y = blobs(60)
    gapped = X.copy()
    gapped[7, 2] = np.nan
    X, y = {
        "one row": (X[:1], y[:1]),
        "one column": (X[:, :1], y),
        "constant": (X * [1, 0, 1, 1, 1], y),
        "twins": (np.ones_like(X), y),
        "rare class": (X, np.append(y[:-1], 9)),
        "gap": (gapped, y),
    }[case]
    learner = made(method)
    try:
        learner.fit(X, y)
    except InputError as error:
        assert "need" in str(error) or ("Row 8" in str(error) and not learner.skips_missing)
        return
    assert all(np.isfinite(array).all() for arrays in state(learner) for array in arrays.values())
    assert len(learner.predict(X)) == len(X)
