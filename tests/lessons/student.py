"""Takes a lesson without a window, and reads what a student would read."""

import re
from functools import cache

import numpy as np

from phonotope.base import registry
from phonotope.charts.chart_input import Selection
from phonotope.charts.run_data import RunData
from phonotope.jobs.control import Control
from phonotope.plugin import Lesson
from phonotope_app.lessons import lessons
from phonotope_app.lessons.lessons import LessonStep

_runs = {}


def numbers(text):
    """All numbers in a text. A sign counts only where it touches its digits."""
    found = re.findall(r"(?<![\w.])[−-]?\d+(?:,\d{3})*(?:\.\d+)?", text, re.ASCII)
    return np.array([float(each.replace("−", "-").replace(",", "")) for each in found])


class Student:
    def __init__(self, name, choices=()):
        self.lesson = registry.find(Lesson, name)
        self.setup = self.lesson.setup_for(dict(choices))
        key = repr((self.setup.model, self.setup.run))
        if key not in _runs:
            run = lessons.prepare(Control(), self.setup) if self.setup.run else None
            _runs[key] = run, RunData(lessons.context_of(run))
        self.run, self.data = _runs[key]
        self.history = self.run.history if self.run else [None]

    def step(self, index=-1, selection=Selection()):  # noqa: B008
        return LessonStep.of(self.lesson, self.setup, self.run, index, selection)

    def frame(self, index=-1):
        return lessons.draw(self.data, self.step(index))

    @cache  # noqa: B019
    def text(self, index=-1):
        return self.lesson.load()(self.step(index).input(self.data))

    def lines(self, start, index=-1):
        """The numbers after `start`, in each line of the text that has it."""
        lines = self.text(index).splitlines()
        return [numbers(line.partition(start)[2]) for line in lines if start in line]

    def reads(self, start, index=-1):
        """The last number of the last line that has `start`."""
        return self.lines(start, index)[-1][-1]

    def steps(self, phase):
        return [index for index, each in enumerate(self.history) if each.phase == phase]
