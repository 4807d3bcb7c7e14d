"""What every learner promises, and the hard cases that all must survive."""

import copy
import warnings

import numpy as np
import pytest
from sklearn.base import is_classifier, is_clusterer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import phonotope
from phonotope import InputError
from phonotope.base import registry
from phonotope.model.stage import check_stages
from phonotope.numerics.kernels.threads import set_thread_count
from phonotope.plugin import Method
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
    progress = [each.progress for each, _ in pairs]
    assert progress == sorted(progress) and progress[-1] == 1 and not pairs[-1][0].next_phase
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


def expected_refusal(method, case, learner):
    """The message that a method must give for some odd data, or None if it must learn from it."""
    if case == "gap" and not learner.skips_missing:
        return "Row 8 has a missing value"
    if case == "one row" and is_classifier(learner):
        return "at least two classes"
    if case == "one row" and method != "som":
        return "2 (clusters|codewords|Gaussians|components) need as many rows"
    if case == "one column" and method == "pca":
        return "2 components need as many rows and columns"
    return None


@pytest.mark.parametrize(
    "case", ["one row", "one column", "constant", "twins", "rare class", "gap"]
)
def test_odd_data_gives_a_finite_model_or_names_the_cause(method, case):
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
    if message := expected_refusal(method, case, learner):
        with pytest.raises(InputError, match=message):
            learner.fit(X, y)
        return
    learner.fit(X, y)
    assert all(np.isfinite(array).all() for arrays in state(learner) for array in arrays.values())
    assert len(learner.predict(X)) == len(X)


def test_float64_rows_far_from_zero_give_the_model_of_the_same_rows_near_zero(method):
    X, y = blobs(classes=2, spread=8)
    X = X.astype(np.float64) - X.mean(axis=0, dtype=np.float64)
    near, far = (made(method).fit(rows, y) for rows in (X, X + 1e10))
    if method == "pca":
        np.testing.assert_allclose(far.transform(X + 1e10), near.transform(X), atol=1e-3)
    else:
        assert (far.predict(X + 1e10) == near.predict(X)).mean() > 0.98
    if method in ("kmeans", "gmm", "som", "fuzzy-kmeans", "lbg", "rvq"):
        np.testing.assert_allclose(far.prototypes_ - 1e10, near.prototypes_, atol=0.05)
    if method == "gmm":
        np.testing.assert_allclose(far.means_ - 1e10, near.means_, atol=0.05)
    if method == "kmeans":
        start = X[:2] + 1e10
        learner = phonotope.create("kmeans", init=start)
        np.testing.assert_allclose(
            next(learner.steps(X + 1e10)).prototypes - 1e10, X[:2], atol=1e-3
        )
        assert np.array_equal(learner.init, start)


def test_a_huge_learning_rate_is_named(method):
    if "learning_rate" not in made(method).get_params():
        pytest.skip("It has no learning rate")
    # The default mixture of experts is solved in closed form, and takes no gradient steps.
    preset = {"preset": "paper"} if method == "moe" else {}
    with warnings.catch_warnings(), pytest.raises(InputError, match="learning_rate"):
        warnings.simplefilter("ignore")
        phonotope.create(method, learning_rate=1e30, **preset).fit(*blobs())


def test_it_is_a_classifier_a_clusterer_or_a_transformer_and_takes_a_random_state(method):
    X, y = blobs()
    first, second = (made(method, random_state=np.random.RandomState(3)) for _ in range(2))
    assert is_classifier(first) == registry.find(Method, method).supervised
    assert is_clusterer(first) == (not is_classifier(first) and method != "pca")
    np.testing.assert_equal(first.fit_predict(X, y), second.fit(X, y).predict(X))


def test_its_stages_pass_their_own_checks(method):
    X, y = blobs()
    check_stages(made(method).fit(X, y).stages(), columns=5, classes=3)
    if method in ("kmeans", "gmm", "som", "fuzzy-kmeans", "lbg", "rvq", "pca", "supervised-som"):
        with pytest.raises(ValueError, match="does not fit"):
            check_stages(made(method).fit(X, y).stages(), columns=6, classes=3)
