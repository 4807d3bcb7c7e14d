import re
import warnings
from itertools import pairwise

import numpy as np
import onnxruntime
import pytest
from sklearn.utils.estimator_checks import check_estimator

import phonotope
from phonotope_plugins.learners.lvq.metric import glvq_gradient
from phonotope_plugins.learners.lvq.rules import OnlineTrainer, Options, Schedule
from tests.helpers import blobs, cli, small_corpus

# Prototypes at 0 (class 0) and 10, on a line; the rate is 0.1 and the window's edge 7/13.
BY_HAND = [
    ("lvq1", 4, 0, 1, [0.4, 10]),
    ("lvq1", 4, 1, 1, [-0.4, 10]),
    ("olvq1", 4, 0, 1, [0.4, 10]),
    ("lvq2", 4, 1, 1, [-0.4, 9.4]),
    ("lvq2", 4, 0, 1, [0, 10]),
    ("lvq2.1", 4, 0, 1, [0.4, 10.6]),
    ("lvq2.1", 4, 1, 1, [-0.4, 9.4]),
    ("lvq2.1", 3.6, 0, 1, [0.36, 10.64]),  # Outside the window if distances were squared.
    ("lvq2.1", 3, 0, 1, [0, 10]),
    ("lvq3", 4, 0, 1, [0.4, 10.6]),
    ("lvq3", 1, 0, 0, [0.05, 9.55]),
    ("glvq", 4, 0, 1, [0.1 * 4 * (36 / 52 + 0.25), 10 + 0.1 * 6 * 16 / 52]),
]


def trainer(rule, labels, steps=1, positions=(0, 10), runner_up_only=False):
    prototypes = np.array(positions, np.float32)[:, None]
    return OnlineTrainer(
        prototypes,
        np.array(labels),
        Schedule(rule, steps, 0.1),
        Options(7 / 13, 0.5, 0, runner_up_only),
    )


@pytest.mark.parametrize("rule, sample, label, second_class, wanted", BY_HAND)
def test_one_step(rule, sample, label, second_class, wanted):
    book = trainer(rule, [0, second_class])
    book.learn(np.array([[sample]]), np.array([label]))
    np.testing.assert_allclose(book.prototypes().ravel(), wanted, rtol=1e-6)


@pytest.mark.parametrize("label, wanted", [(0, 0.4 + 3.6 / 11), (1, -0.4 - 0.44)])
def test_olvq1_s_rate_falls_when_right_and_is_capped_when_wrong(label, wanted):
    book = trainer("olvq1", [0, 1], steps=2)
    book.learn(np.array([[4], [4]]), np.array([label, label]))
    assert book.prototypes()[0, 0] == pytest.approx(wanted)


@pytest.mark.parametrize("label, wanted", [(1, -0.4), (2, 0)])
def test_rule_iv_punishes_only_for_the_runner_up_class(label, wanted):
    book = trainer("lvq1", [0, 1, 2], positions=(0, 10, 30), runner_up_only=True)
    book.learn(np.array([[4]]), np.array([label]))
    assert book.prototypes()[0, 0] == pytest.approx(wanted)


def test_the_best_validated_codebook_is_kept():
    X, y = blobs(900, spread=0.8)
    learner = phonotope.create("lvq", rule="lvq2.1", learning_rate=0.5, random_state=0)
    accuracies = [
        s.metrics["validation_accuracy"]
        for s in learner.steps(X[:600], y[:600], validation=(X[600:], y[600:]))
        if s.metrics
    ]
    assert learner.score(X[600:], y[600:]) == pytest.approx(max(accuracies))
    assert min(accuracies) < max(accuracies)


def test_lvq_pak_s_phonemes(reference):
    models = (
        phonotope.train("lvq", reference / "kohonen/ex1.dat", holdout=0, seed=s) for s in range(5)
    )
    scores = [
        phonotope.evaluate(each, reference / "kohonen/ex2.dat")["accuracy"] for each in models
    ]
    assert np.mean(scores) > 0.895  # 1-NN has 88.5%.


def test_few_prototypes_stay_within_classes_that_overlap():
    model = phonotope.train(
        "lvq", "example:english", params={"n_prototypes": 50, "metric": "euclidean"}
    )
    scores = model.provenance["scores"]
    assert scores["quantization_error"] < 7 and scores["accuracy"] > 0.45


RULES = ["lvq1", "olvq1", "lvq2", "lvq2.1", "lvq3", "glvq"]


def stepped(rule, **params):
    X, y = blobs(120, 2, spread=0.7)
    settings = {"n_prototypes": 6, "n_steps": 150, "report_every": 1, "random_state": 0}
    learner = phonotope.create("lvq", rule=rule, early_stopping=False, **settings, **params)
    return list(learner.steps(X, y))


@pytest.mark.parametrize("rule", RULES)
def test_the_numbers_shown_reproduce_each_move_and_nothing_else_moves(rule):
    snapshots = stepped(rule, warm_up=0)
    steps = [(a, b) for a, b in pairwise(snapshots) if "sample" in b.arrays]
    assert len(steps) == 150 and {b.phase for _, b in steps} == {rule.upper()}
    moves, prototype_rates = 0, np.full(6, 0.3)
    for done, (before, after) in enumerate(steps):
        arrays, expected = after.arrays, before.prototypes.copy()
        rate, factors = arrays["learning_rate"], arrays["factors"]
        written = re.findall(r"m(\d+) ([+−]) (\S+) ·", str(arrays["formula"]))
        for unit, sign, size in written:
            factor = float(size) if sign == "+" else -float(size)
            expected[int(unit)] += factor * (arrays["sample"] - expected[int(unit)])
        np.testing.assert_allclose(after.prototypes, expected, atol=3e-4)
        assert str(arrays["explanation"]).startswith("Nothing moved") == (not written)
        moves += bool(written)
        if rule == "olvq1":
            assert rate == pytest.approx(prototype_rates[arrays["moved"][0]])
            prototype_rates = arrays["prototype_rates"]
        else:
            assert rate == pytest.approx((0.1 if rule == "glvq" else 0.03) * (1 - done / 150))
        if rule != "glvq":
            assert all(np.isclose(abs(each) / rate, [1, 0.1]).any() for each in factors)
    assert moves > 3


@pytest.mark.parametrize("rule", RULES)
def test_stepping_reaches_the_chosen_rule_at_once(rule):
    phases = [each.phase for each in stepped(rule)]
    warm_up = [] if rule in ("lvq1", "olvq1") else ["OLVQ1 warm-up"]
    assert phases[: len(warm_up) + 3] == ["start", "balance", *warm_up, rule.upper()]


def test_stepping_to_the_next_update_skips_only_what_moves_nothing():
    every, updates = stepped("lvq2.1"), stepped("lvq2.1", only_updates=True)
    moving = [each.step for each in every if len(each.arrays.get("moved", ()))]
    shown = [each.step for each in updates if "moved" in each.arrays and not each.metrics]
    assert set(shown) <= set(moving) <= {each.step for each in updates} and len(moving) < 100
    np.testing.assert_equal(every[-1].prototypes, updates[-1].prototypes)


def test_the_glvq_gradient_equals_finite_differences():
    random = np.random.default_rng(0)
    rows, prototypes = random.standard_normal((7, 3)), random.standard_normal((6, 3))
    y, labels = np.arange(7) % 3, np.arange(6) % 3

    def cost():
        squares = np.square(rows[:, None] - prototypes).sum(axis=2)
        own = labels == y[:, None]
        near, far = (np.where(mask, squares, np.inf).min(axis=1) for mask in (own, ~own))
        return (4 / 3 / (1 + np.exp(-3 * (near - far) / (near + far)))).sum()

    single = [each.astype(np.float32) for each in (rows, prototypes, rows @ prototypes.T)]
    codes = y.astype(np.int32), labels.astype(np.int32)
    gradients = glvq_gradient(single[0], codes[0], single[1], codes[1], single[2], 3.0)
    for array, gradient in zip((rows, prototypes), gradients, strict=True):
        for index in np.ndindex(array.shape):
            costs = []
            for change in (1e-6, -2e-6, 1e-6):
                array[index] += change
                costs.append(cost())
            assert gradient[index] == pytest.approx((costs[0] - costs[1]) / 2e-6, abs=1e-4)


def two_useful_columns(rows=900):
    """Three classes in the first two columns, then eight columns of much larger noise."""
    random = np.random.default_rng(0)
    y = np.arange(rows) % 3
    useful = np.array([[0, 0], [4, 0], [0, 4]])[y] + random.standard_normal((rows, 2))
    return np.hstack([useful, 10 * random.standard_normal((rows, 8))]).astype(np.float32), y


@pytest.mark.parametrize("params", [{"metric": "relevance"}, {"metric": "matrix"}, {"rank": 2}])
def test_a_learned_metric_finds_the_useful_columns(params):
    X, y = two_useful_columns()
    learner = phonotope.create("lvq", random_state=0, **params).fit(X[:600], y[:600])
    plain = phonotope.create("lvq", random_state=0).fit(X[:600], y[:600])
    assert learner.score(X[600:], y[600:]) > max(0.9, plain.score(X[600:], y[600:]) + 0.05)
    assert learner.relevances_.sum() == pytest.approx(1) and learner.relevances_[:2].sum() > 0.95
    omega = getattr(learner, "omega_", np.diag(np.sqrt(learner.relevances_)))
    assert omega.shape == (params.get("rank", 10), 10)
    distances = np.linalg.norm((X[:, None] - learner.prototypes_) @ omega.T, axis=2)
    np.testing.assert_allclose(learner.analyse(X).distances, distances.min(axis=1), atol=1e-3)


@pytest.mark.parametrize("metric", ["relevance", "matrix"])
def test_a_learned_metric_meets_scikit_learn_s_checks_and_survives_files(metric, tmp_path):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        results = check_estimator(phonotope.create("lvq", metric=metric), on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []
    model = phonotope.train("lvq", "example:vowels", params={"metric": metric})
    scaler = model.stages[0].arrays
    X = np.random.default_rng(0).normal(scaler["mean"], scaler["scale"], (200, len(scaler["mean"])))
    model.save(tmp_path / "a.npz")
    np.testing.assert_equal(phonotope.load(tmp_path / "a.npz").predict(X), model.predict(X))
    cli("export", tmp_path / "a.npz", "-o", tmp_path / "a.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "a.onnx")
    assert (session.run(None, {"X": X.astype(np.float32)})[0] == model.predict(X)).mean() > 0.99


@pytest.mark.parametrize("metric", ["euclidean", "matrix"])
@pytest.mark.parametrize("classes", [2, 4])
def test_margins_and_probabilities_agree_with_the_prediction(metric, classes):
    X, y = blobs(400, classes=classes, spread=0.7)
    learner = phonotope.create("lvq", metric=metric, random_state=0).fit(X, y)
    margins, probabilities = learner.decision_function(X), learner.predict_proba(X)
    chosen = (margins > 0).astype(int) if classes == 2 else margins.argmax(axis=1)
    np.testing.assert_equal(chosen, learner.predict(X))
    np.testing.assert_equal(probabilities.argmax(axis=1), chosen)
    right = chosen == y
    assert probabilities[right].max(axis=1).mean() > probabilities[~right].max(axis=1).mean()


@pytest.mark.parametrize("given, counts", [("2", [2, 2, 2]), ("3,1,5", [3, 1, 5])])
def test_prototypes_for_each_class(given, counts):
    learner = phonotope.create("lvq", prototypes_per_class=given).fit(*blobs())
    assert np.bincount(learner.prototype_labels_).tolist() == counts


@pytest.mark.parametrize(
    "params, cause",
    [
        ({"metric": "matrix", "rule": "lvq1"}, "rule=glvq"),
        ({"metric": "euclidean", "rank": 2}, "needs metric=matrix"),
        ({"prototypes_per_class": "1,2"}, "each of the 3 classes"),
        ({"prototypes_per_class": 2, "n_prototypes": 9}, "not both"),
    ],
)
def test_settings_that_contradict_each_other_are_refused(params, cause):
    with pytest.raises(phonotope.InputError, match=cause):
        phonotope.create("lvq", **params).fit(*blobs())


def test_speech_gets_a_matrix_unless_another_rule_is_chosen(tmp_path):
    folder = small_corpus(tmp_path / "speech")
    runs = [(folder, {}), (folder, {"rule": "lvq3"}), ("example:vowels", {})]
    chosen = [phonotope.train("lvq", path, params=p).origin.params["metric"] for path, p in runs]
    assert chosen == ["matrix", "euclidean", "euclidean"]
