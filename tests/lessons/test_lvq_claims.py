"""The claims of the lessons on LVQ. Each test is named after a lesson."""

from itertools import pairwise

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal

from tests.lessons.student import Student, fraction_right


def updates(student):
    """For each step: the distances from its sample, their changes, and who has its class."""
    for before, after in pairwise(student.history):
        old, new = (cdist([after.arrays["sample"]], step.prototypes)[0] for step in (before, after))
        yield old, new - old, after.arrays["prototype_labels"] == after.arrays["sample_label"]


def bayes_answers(student, count):
    """Fresh rows from the lesson's Gaussians, and the likeliest class of each."""
    truth, rng = student.data.data.gaussians, np.random.default_rng(1)
    classes = list(map(multivariate_normal, truth["means"], truth["covariances"]))
    rows = np.vstack([density.rvs(count, rng).reshape(count, -1) for density in classes])
    return rows, (truth["weights"] * np.transpose([d.pdf(rows) for d in classes])).argmax(axis=1)


def noisy_labels(seed, count, wrong=0.2):
    """Another draw of the data of the lessons on starting and stopping."""
    rng = np.random.default_rng(seed)
    rows = rng.uniform(-4, 4, (count, 2)).astype(np.float32)
    return rows, ((rows[:, 0] > 0) ^ (rng.random(count) < wrong)).astype(int)


def test_bayes():
    students = [Student("bayes", {"Prototypes": count}) for count in ("3", "6", "12")]
    fresh, best = bayes_answers(students[0], 5000)
    few, more, many = (fraction_right(student.history[-1], fresh, best) for student in students)
    assert few + 0.02 < more < many and many > 0.97


def test_densities():
    student = Student("densities")
    fresh, best = bayes_answers(student, 2000)
    assert fraction_right(student.history[0], fresh, best) < 0.7
    assert fraction_right(student.history[-1], fresh, best) > 0.95
    borders = student.lines("Bayes borders")[0]
    assert student.lines("LVQ's borders")[0] == pytest.approx(borders, abs=0.3)
    assert np.abs(student.history[-1].prototypes - borders).min() > 0.7


def test_lvq1():
    seen = set()
    for distances, changes, right in updates(Student("lvq1")):
        winner = distances.argmin()
        assert np.flatnonzero(changes).tolist() == [winner]
        assert (changes[winner] < 0) == right[winner]
        seen.add(bool(right[winner]))
    assert seen == {True, False}


def test_olvq1():
    student, rates, seen = Student("olvq1"), np.full(3, 0.3), set()
    for (distances, _, right), after in zip(updates(student), student.history[1:], strict=True):
        changes, winner = after.arrays["prototype_rates"] - rates, distances.argmin()
        rates = after.arrays["prototype_rates"]
        assert np.abs(np.delete(changes, winner)).max() < 1e-6 and rates.max() < 0.3 + 1e-6
        seen.add((bool(right[winner]), int(np.sign(changes[winner].round(5)))))
    assert seen == {(True, -1), (False, 1), (False, 0)}  # The last is a rate at its cap.

    # A prototype that is always right ends on the mean of its samples, whatever their order.
    rows = np.vstack([np.random.default_rng(0).random((9, 2)), [[50, 50]]])
    start = {"init": [[0, 0], [50, 50]], "init_labels": [0, 1], "learning_rate": 0.5}
    learner = student.learner(**start, n_steps=10).fit(rows, [0] * 9 + [1])
    assert learner.prototypes_[0] == pytest.approx(rows[:9].sum(axis=0) / 10, abs=1e-5)


@pytest.mark.parametrize("rule", ["LVQ2.1", "LVQ2"])
def test_window(rule):
    nearest_was_right = set()
    for distances, changes, right in updates(Student("window", {"Rule": rule})):
        pair = distances.argsort()[:2]
        assert {*np.flatnonzero(changes)} == {*pair} and right[pair].sum() == 1
        assert distances[pair[0]] / distances[pair[1]] > (1 - 0.2) / (1 + 0.2)
        assert ((changes[pair] < 0) == right[pair]).all()
        nearest_was_right.add(bool(right[pair[0]]))
    assert nearest_was_right == {False, rule == "LVQ2.1"}


def test_divergence():
    student = Student("divergence")
    assert student.reads("of LVQ2.1") > student.reads("A sample") > 2 * student.reads("of LVQ3")
    truth = np.arange(4000) % 2
    fresh = np.random.default_rng(1).normal(np.outer(2.4 * truth - 1.2, (1, 0)), (1.2, 1.1))
    reach = {
        rule: np.linalg.norm(student.learner(rule=rule).fit(fresh, truth).prototypes_, axis=1)
        for rule in ("lvq2.1", "lvq3")
    }
    radii = np.linalg.norm(fresh, axis=1)
    assert reach["lvq2.1"].min() > np.quantile(radii, 0.95)
    assert reach["lvq3"].max() < np.quantile(radii, 0.75)
    gentle = Student("divergence", {"First α": "0.003"})
    assert gentle.reads("of LVQ2.1") < gentle.reads("A sample")


def test_starting():
    student, fresh, gains = Student("starting"), noisy_labels(100, 2000), []
    for seed in range(20):
        right = {}
        for init in ("random", "knn"):
            steps = student.learner(init=init, random_state=seed).steps(*noisy_labels(seed, 400))
            right[init] = fraction_right([*steps][-1], *fresh)
        gains.append(right["knn"] - right["random"])
    assert np.mean(gains) > 0.05 and np.mean(np.greater(gains, 0)) >= 0.85


def test_stopping():
    student, (rows, truth) = Student("stopping"), noisy_labels(100, 5000)
    start, best, end = (student.lines(f"{moment}, t")[0] for moment in ("Start", "Best", "End"))
    assert best[2] > start[2] + 15 and best[2] > end[2] + 8 and end[1] > best[1] + 5
    stop = [snapshot.step for snapshot in student.history].index(best[0])
    # The peak was chosen on the lesson's validation rows, so it is checked on others.
    peak, last = (fraction_right(student.history[at], rows, truth) for at in (stop, -1))
    assert peak > last + 0.08

    def mean_loss(wrong):
        """From that step to the end, over other draws of 40 samples."""
        losses = []
        for seed in range(20):
            history = [*student.learner().steps(*noisy_labels(seed, 40, wrong))]
            peak, last = (fraction_right(history[at], rows, truth) for at in (stop, -1))
            losses.append(peak - last)
        return np.mean(losses)

    # The lesson's draw is a clear case. The others lose too, but only if labels are wrong.
    assert mean_loss(wrong=0.2) > 0.015 and mean_loss(wrong=0) < 0.005
