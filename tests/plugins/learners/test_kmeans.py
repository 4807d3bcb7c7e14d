import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import KMeans

import phonotope


def blobs(count, rows=600, columns=4, seed=0):
    rng = np.random.default_rng(seed)
    centres = 10 * np.eye(max(count, columns))[:count, :columns]
    return (centres[np.arange(rows) % count] + rng.normal(size=(rows, columns))).astype(np.float32)


@pytest.mark.parametrize(("columns", "count"), [(2, 7), (39, 20), (20, 150)])
def test_agrees_with_scikit_learn_from_the_same_start(columns, count):
    X = np.random.default_rng(0).normal(size=(3000, columns)).astype(np.float32)
    ours = phonotope.create("kmeans", n_clusters=count, init=X[:count]).fit(X)
    theirs = KMeans(count, init=X[:count]).fit(X.astype(np.float64))
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)
    np.testing.assert_allclose(ours.prototypes_, theirs.cluster_centers_, atol=1e-5)
    assert ours.inertia_ == pytest.approx(theirs.inertia_)


@given(
    seed=st.integers(0, 999),
    count=st.integers(1, 30),
    init=st.sampled_from(["random", "k-means++"]),
)
def test_w_never_rises_and_is_what_it_says(seed, count, init):
    X = blobs(3, rows=120, seed=seed)
    learner = phonotope.create("kmeans", n_clusters=count, init=init, tol=0, random_state=seed)
    within = [each.metrics["within"] for each in learner.steps(X) if each.metrics]
    assert (np.diff(within) <= 1e-6 * within[0]).all()
    own = learner.prototypes_[learner.predict(X)]
    assert learner.within_ == pytest.approx(((X - own) ** 2).sum(), rel=1e-4)
    assert learner.between_ == pytest.approx(
        ((own - X.mean(axis=0)) ** 2).sum(), rel=1e-4, abs=1e-3
    )
    assert learner.total_ == pytest.approx(learner.within_ + learner.between_)


def test_each_half_step_names_the_next():
    steps = list(phonotope.create("kmeans", n_clusters=3, random_state=0).steps(blobs(3)))
    assert [each.phase for each in steps[:3]] == ["start", "assign", "recentre"]
    assert [each.next_phase for each in steps] == [each.phase for each in steps[1:]] + [""]


@pytest.mark.parametrize("criterion", ["davies-bouldin", "schwarz"])
def test_both_criteria_find_four_blobs(criterion):
    learner = phonotope.create("kmeans", n_clusters=None, criterion=criterion, random_state=0)
    last = list(learner.steps(blobs(4)))[-1]
    assert len(learner.prototypes_) == 4
    assert last.arrays["choice_k"].tolist() == list(range(1, 13))


def test_the_start_finds_small_far_clusters():
    X = np.concatenate([blobs(1, rows=5000), blobs(1, rows=5) + 200, blobs(1, rows=5) - 200])
    start = next(phonotope.create("kmeans", n_clusters=3, random_state=0).steps(X)).prototypes
    assert sorted(np.round(start[:, 1] / 200)) == [-1, 0, 1]


def test_coincident_centres_all_get_rows():
    X = blobs(4)
    assert len(set(phonotope.create("kmeans", init=X[[0, 0, 0, 0]]).fit(X).labels_)) == 4


def test_more_starts_keep_the_best():
    learner = phonotope.create("kmeans", n_clusters=9, n_init=5, random_state=0)
    steps = list(learner.steps(blobs(2)))
    assert learner.inertia_ == min(each.metrics.get("within", np.inf) for each in steps)
    np.testing.assert_array_equal(steps[-1].prototypes, learner.prototypes_)


def test_a_given_start_of_another_size_is_refused():
    X = blobs(4)
    for count in (5, 8):
        with pytest.raises(phonotope.InputError, match=rf"n_clusters is {count}, .* has 2 proto"):
            phonotope.create("kmeans", n_clusters=count, init=X[:2])
    with pytest.raises(phonotope.InputError, match="n_clusters is 5"):
        phonotope.create("kmeans", init=X[:2]).set_params(n_clusters=5).fit(X)


def test_weights_and_distances_agree_with_scikit_learn():
    X = blobs(2)
    weights = np.random.default_rng(0).random(len(X)) * (np.arange(len(X)) % 7 > 0)
    ours = phonotope.create("kmeans", init=X[1:6], tol=0).set_params(n_init="auto")
    theirs = KMeans(5, init=X[1:6], tol=0).fit(X.astype(float), sample_weight=weights)
    np.testing.assert_equal(ours.fit_predict(X, sample_weight=weights), theirs.labels_)
    np.testing.assert_equal(ours.labels_, theirs.labels_)
    np.testing.assert_allclose(ours.transform(X), theirs.transform(X.astype(float)), atol=1e-4)
    assert ours.inertia_ == pytest.approx(theirs.inertia_)


def test_a_starting_model_sets_the_number_of_clusters_unless_another_is_asked_for(tmp_path):
    phonotope.train("kmeans", "example:vowels", params={"n_clusters": 3}).save(tmp_path / "3.npz")
    start = str(tmp_path / "3.npz")
    assert len(phonotope.train("kmeans", "example:vowels", start=start).prototypes) == 3
    with pytest.raises(phonotope.InputError, match="n_clusters is 8"):
        phonotope.train("kmeans", "example:vowels", start=start, params={"n_clusters": 8})
