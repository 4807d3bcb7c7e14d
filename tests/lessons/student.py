"""Takes a lesson without a window, and reads what a student would read."""

import re
from functools import cache

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.metrics.cluster import contingency_matrix

from phonotope.base import registry
from phonotope.charts.chart_input import Selection
from phonotope.charts.run_data import RunData
from phonotope.jobs.control import JobControl
from phonotope.plugin import Lesson, Method
from phonotope_app.lessons import lessons
from phonotope_app.lessons.lessons import LessonStep

_runs = {}


def numbers(text):
    """All numbers in a text. A sign counts only where it touches its digits."""
    texts = re.findall(r"(?<![\w.])[−-]?\d+(?:,\d{3})*(?:\.\d+)?", text, re.ASCII)
    return np.array([float(number.replace("−", "-").replace(",", "")) for number in texts])


def winners(prototypes, rows):
    """(n,): the nearest prototype of each row, found without Phonotope's search."""
    return cdist(rows, prototypes).argmin(axis=1)


def fraction_right(snapshot, rows, truth):
    answers = snapshot.arrays["prototype_labels"][winners(snapshot.prototypes, rows)]
    return (answers == truth).mean()


def shuffled_scores(score, labels, count=200):
    """What the function `score` gives for labels in random orders."""
    rng = np.random.default_rng(0)
    return np.array([score(rng.permutation(labels)) for _ in range(count)])


def purity(units, labels):
    """The fraction of rows that have the commonest label of their unit."""
    return contingency_matrix(units, labels).max(axis=1).sum() / len(units)


class Student:
    def __init__(self, name, choices=()):
        self.lesson = registry.find(Lesson, name)
        self.setup = self.lesson.setup_for(dict(choices))
        key = repr((self.setup.model, self.setup.run, self.setup.last_step))
        if key not in _runs:
            run = lessons.prepare(JobControl(), self.setup) if self.setup.run else None
            _runs[key] = run, RunData(lessons.shown_run_of(run))
        self.run, self.data = _runs[key]
        self.history = self.run.history if self.run else [None]

    def step(self, index=-1, selection=Selection()):  # noqa: B008
        return LessonStep.of(self.lesson, self.setup, self.run, index, selection)

    def input(self, index=-1):
        return self.step(index).input(self.data)

    @property
    def rows(self):
        return self.data.sample_rows

    @property
    def truth(self):
        return self.data.truth(self.data.sample)

    def learner(self, **changes):
        """An untrained one with the lesson's parameters, to try them on other data."""
        spec = self.run.spec
        return registry.find(Method, spec.method).load()(**spec.chosen_params() | changes)

    def frame(self, index=-1):
        return lessons.draw(self.data, self.step(index))

    @cache  # noqa: B019
    def text(self, index=-1):
        return self.lesson.load()(self.input(index))

    def lines(self, start, index=-1):
        """The numbers after `start`, in each line of the text that has it."""
        lines = self.text(index).splitlines()
        return [numbers(line.partition(start)[2]) for line in lines if start in line]

    def reads(self, start, index=-1):
        """The last number of the last line that has `start`."""
        return self.lines(start, index)[-1][-1]

    def steps(self, phase):
        return [index for index, snapshot in enumerate(self.history) if snapshot.phase == phase]
