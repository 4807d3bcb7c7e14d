"""A tour of the window. It stops at every view, for a picture or an inspection."""

from collections.abc import Iterator

import numpy as np
from PySide6.QtWidgets import QApplication, QDialog, QWidget

from phonotope.base import registry
from phonotope.charts.chart_input import Selection
from phonotope.plugin import Example
from tests.app.driver import Driver, wait
from tests.gallery.labelling import labelling
from tests.gallery.lessons import present

SIZES = (1366, 768), (1920, 1080)
THEMES = "light", "dark"

Stop = tuple[str, QWidget]


def tour(user: Driver) -> Iterator[Stop]:
    """Yields each view's name, and the window or dialog that shows it."""
    yield "start", user.window
    for part in (_featured, _speech, _table, _comparisons, _examples, _dialogs):
        yield from part(user)


def _charts(user: Driver, prefix: str, *tabs: str) -> Iterator[Stop]:
    for tab in tabs:
        offered = user.chart(tab).drawn.offered
        for title in offered:
            user.chart(tab, title)
            yield "-".join([prefix, tab, *title.split()]).lower(), user.window
        user.chart(tab, offered[0] if offered else None)


def dialog(user: Driver, name: str, command: str) -> Iterator[Stop]:
    user.command(command)
    user.settle()
    dialog = next(
        w for w in QApplication.topLevelWidgets() if isinstance(w, QDialog) and w.isVisible()
    )
    yield name, dialog
    dialog.close()
    wait(1)


def _featured(user: Driver) -> Iterator[Stop]:
    for example in registry.every(Example):
        if example.featured:
            user.press(example.title)
            user.settle()
            yield f"example.{example.name}", user.window
            user.command("Delete the run")
            user.command("Start page")


def _speech(user: Driver) -> Iterator[Stop]:
    user.press("English speech")
    user.settle()
    yield "speech-opened", user.window
    user.train("som")
    yield "example.english", user.window
    yield from _charts(user, "speech", "Map", "Codebook", "Scores")
    user.chart("Map")
    user.runs.select(Selection(units=(135,)))
    user.settle()
    yield "speech-selection", user.window
    user.chart("Rows")
    yield "speech-rows", user.window
    user.command("Clear the selection")
    yield from labelling(user)
    user.workspace.layout.show_side_page("Notes")
    yield "speech-notes", user.window
    yield from dialog(user, "reading-options", "Reading options…")
    yield from dialog(user, "figure", "Export a figure…")
    present(user)
    user.settle()
    yield "presenter-mode", user.window
    user.command("Presenter mode")
    user.window.resize(*SIZES[0])
    user.workspace.layout.show_side_page("Settings")
    user.chart("Live")
    yield "live", user.window


def _table(user: Driver) -> Iterator[Stop]:
    user.command("Vowel formants")
    user.settle()
    yield "table-columns", user.window
    user.train("som")
    user.chart("Map", "Classes")
    yield "example.vowels", user.window
    user.chart("Map", "U-matrix")
    user.runs.go(9)
    user.settle()
    yield "training-replayed", user.window
    user.train("lvq", rule="lvq2.1")
    yield from _charts(user, "lvq", "Codebook", "Scores")
    run, data = user.runs.current, user.workspace.data
    data.open(data.paths, {"decimal": "point"}, name="vowels, second session")
    user.settle()
    user.workspace.score_on(data.current)
    user.chart("Scores")
    yield "scored-on-other-data", user.window
    yield from dialog(user, "label-mapping", "Label mapping…")
    user.select(user.window.runs.list, run.name)


def _comparisons(user: Driver) -> Iterator[Stop]:
    user.train("lvq", rule="lvq1")
    compare = user.chart("Compare")
    yield "compare-runs", user.window
    user.workspace.results.runs_to_compare = user.runs.every[-2:]
    compare.setCurrentWidget(compare.trials)
    user.press("Compare the runs")
    user.settle()
    yield "compare-cross-validation", user.window
    compare.setCurrentWidget(compare.sweep)
    user.choose(compare.sweep.names[0], "Update rule")
    user.press("Sweep", compare.sweep)
    user.settle()
    yield "compare-sweep", user.window
    compare.setCurrentWidget(compare.experiment)
    yield "compare-report", user.window


def _examples(user: Driver) -> Iterator[Stop]:
    for example in registry.every(Example):
        seen = example.featured or example.name in ("english", "vowels")
        if example.card and not (seen or example.demo):
            user.workspace.layout.show_start_page()
            user.press(example.title)
            user.settle()
            if example.name == "speakers":
                yield from dialog(user, "speakers", "Speakers…")
                user.press("Measure the vowels")
                user.settle()
            yield f"example.{example.name}", user.window
    user.command("Paint your own points")
    user.settle()
    pad, angles = user.tabs.front, np.linspace(0, np.pi, 30)
    for name, sign in (("A", 1), ("B", -1)):
        user.choose(pad.brush, name)
        x, y = (
            0.5 + sign * (0.25 * np.cos(angles) - 0.12),
            0.5 + sign * (0.3 * np.sin(angles) - 0.05),
        )
        user.stroke(pad.plot.canvas, *zip(x, y, strict=True))
    user.settle()
    yield "example.paint", user.window


def _dialogs(user: Driver) -> Iterator[Stop]:
    for command in ("Keyboard shortcuts", "About Phonotope"):
        yield from dialog(user, f"help-{command.split()[0].lower()}", command)
