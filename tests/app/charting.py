"""Runs to draw, for the tests of charts."""

from functools import cache

import numpy as np

from phonotope.charts import catalogue
from phonotope.charts.chart_input import Selection, ViewState
from phonotope.charts.run_data import RunData
from phonotope.jobs.control import JobControl
from phonotope.jobs.training import train
from phonotope.spec import RunSpec


class Shown:
    """A run as the view server holds it."""

    def __init__(self, run, context=None):
        self.run, self.data = run, RunData(context or run.for_views())

    def state(self, index=-1, selection=None):
        snapshot = self.run.history[index]
        return ViewState(snapshot, snapshot is self.run.history[-1], selection or Selection())

    def drawn(self, name, index=-1, **options):
        options = {key.replace("_", " "): value for key, value in options.items()}
        state = self.state(index)
        return catalogue.draw(self.data, state, *catalogue.by_name(self.data, state)[name], options)

    def scene(self, name, index=-1, **options):
        return self.drawn(name, index, **options).scene


def trained(method, path, params=None, **fields):
    spec = RunSpec(method=method, paths=(str(path),), params=params or {}, **fields)
    return Shown(train(JobControl(), spec))


@cache
def vowel_map():
    return trained("som", "example:vowels", {"shape": "6x8"}, holdout=0.4)


def layers(scene, kind):
    return [layer for layer in scene.layers if isinstance(layer, kind)]


def write_vowels(path, rows=240):
    """Two vowels from two women and two men; the first row is an /i/ that lies far from its own."""
    random, lines = np.random.default_rng(0), ["speaker,sex,vowel,f1,f2"]
    for row in range(rows):
        speaker, vowel = row % 4, "iɑ"[row // 4 % 2]
        formants = np.array({"i": (300, 2300), "ɑ": (700, 1100)}[vowel]) * (1.2, 1)[speaker // 2]
        f1, f2 = formants * (1 + 0.03 * random.standard_normal(2)) if row else (600, 2000)
        lines.append(f"s{speaker},{'fm'[speaker // 2]},{vowel},{f1:.1f},{f2:.1f}")
    path.write_text("\n".join(lines), encoding="utf-8")
    return path
