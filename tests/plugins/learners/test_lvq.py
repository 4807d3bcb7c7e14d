import numpy as np
import pytest

import phonotope
from phonotope_plugins.learners.lvq.rules import Options, Schedule, Tuner
from tests.helpers import blobs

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


def tuner(rule, labels, steps=1, places=(0, 10), runner_up_only=False):
    prototypes = np.array(places, np.float32)[:, None]
    return Tuner(
        prototypes,
        np.array(labels),
        Schedule(rule, steps, 0.1),
        Options(7 / 13, 0.5, 0, runner_up_only),
    )


@pytest.mark.parametrize("rule, sample, label, second_class, wanted", BY_HAND)
def test_one_step(rule, sample, label, second_class, wanted):
    book = tuner(rule, [0, second_class])
    book.learn(np.array([[sample]]), np.array([label]))
    np.testing.assert_allclose(book.prototypes().ravel(), wanted, rtol=1e-6)


@pytest.mark.parametrize("label, wanted", [(0, 0.4 + 3.6 / 11), (1, -0.4 - 0.44)])
def test_olvq1_s_rate_falls_when_right_and_is_capped_when_wrong(label, wanted):
    book = tuner("olvq1", [0, 1], steps=2)
    book.learn(np.array([[4], [4]]), np.array([label, label]))
    assert book.prototypes()[0, 0] == pytest.approx(wanted)


@pytest.mark.parametrize("label, wanted", [(1, -0.4), (2, 0)])
def test_rule_iv_punishes_only_for_the_runner_up_class(label, wanted):
    book = tuner("lvq1", [0, 1, 2], places=(0, 10, 30), runner_up_only=True)
    book.learn(np.array([[4]]), np.array([label]))
    assert book.prototypes()[0, 0] == pytest.approx(wanted)


def test_the_best_validated_codebook_is_kept():
    X, y = blobs(900, spread=0.8)
    learner = phonotope.create("lvq", rule="lvq2.1", learning_rate=0.5, random_state=0)
    seen = [
        s.metrics["validation_accuracy"]
        for s in learner.steps(X[:600], y[:600], validation=(X[600:], y[600:]))
        if s.metrics
    ]
    assert learner.score(X[600:], y[600:]) == pytest.approx(max(seen)) and min(seen) < max(seen)


def test_lvq_pak_s_phonemes(reference):
    models = (
        phonotope.train("lvq", reference / "kohonen/ex1.dat", holdout=0, seed=s) for s in range(5)
    )
    scores = [
        phonotope.evaluate(each, reference / "kohonen/ex2.dat")["accuracy"] for each in models
    ]
    assert np.mean(scores) > 0.895  # 1-NN has 88.5%.


def test_few_prototypes_stay_within_classes_that_overlap():
    model = phonotope.train("lvq", "example:english", params={"n_prototypes": 50})
    scores = model.provenance["scores"]
    assert scores["quantization_error"] < 7 and scores["accuracy"] > 0.5
