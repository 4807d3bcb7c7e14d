"""The window offers few choices at a time, and gives its room to the picture."""

import csv
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractSpinBox,
    QApplication,
    QCheckBox,
    QComboBox,
    QFileDialog,
    QLineEdit,
    QWidget,
)

from phonotope.base import registry
from phonotope.base.descriptors import Method
from phonotope_app.main_window.start_page import Card, thumbnail_path
from phonotope_app.rows.views.rows_tab import RowsView
from tests.app.driver import Driver
from tests.app.session import write_table
from tests.gallery.faults import faults, laid_out, map_fraction
from tests.helpers import small_corpus

NO_ROLE = QAction.MenuRole.NoRole
FIELDS = QAbstractSpinBox | QCheckBox | QComboBox | QLineEdit


def visible(within, kinds):
    """The controls of these kinds that are in sight, without the pieces of other controls."""
    return [
        widget
        for widget in within.findChildren(QWidget)
        if isinstance(widget, kinds)
        and widget.isVisible()
        and not isinstance(widget.parent(), FIELDS)
    ]


def settings_in_sight(user):
    laid_out()
    return [field.accessibleName() for field in visible(user.window.side.settings, FIELDS)]


def test_the_start_page_and_the_menus_are_short_and_the_search_finds_the_rest(user, tmp_path):
    user.open("example:vowels")
    user.workspace.document.save(tmp_path / "recent.phonotope")
    user.settle()
    for tab in ("Rows", "Live", "Label", "Compare"):  # Their pages bring commands of their own.
        user.chart(tab)
        assert user.window.toolbar.method.isVisible() == (tab != "Live")
        assert user.window.side.settings.isVisible() == (tab != "Live")
    user.command("Start page")
    user.settle()
    choices = [choice.accessibleName() for choice in visible(user.window, QAbstractButton | FIELDS)]
    assert "Recent projects" in choices and "Train" not in choices
    assert len(choices) <= 12, choices

    menus = [title.menu() for title in user.window.menuBar().actions()]
    entries = [item.text() for menu in menus for item in menu.actions() if not item.isSeparator()]
    assert len(entries) <= 60, entries
    actions = user.workspace.actions
    assert all(action in actions.search(action.state.title) for action in actions)

    # On macOS, Qt moves an item to the application's menu unless it has no role.
    moved = [item.text() for item in user.window.actions() if item.menuRole() != NO_ROLE]
    assert moved == ["Quit", "About Phonotope"]
    for card in user.window.start.findChildren(Card)[:3]:
        assert all(thumbnail_path(card.action, dark=dark).exists() for dark in (False, True))


def test_each_job_shows_about_five_settings(user, tmp_path):
    user.open(small_corpus(tmp_path / "other", 2, 1))
    for method in registry.every(Method):
        user.fill(method.name)
        assert len(settings_in_sight(user)) <= 6, (method.name, settings_in_sight(user))

    user.fill("kmeans")
    assert "Largest K" not in settings_in_sight(user)
    user.set(user.field("n_clusters"), "Auto")
    assert "Largest K" in settings_in_sight(user)

    user.fill("som", toroid=True)
    assert user.window.side.settings.also_set.text() == "Toroid: Yes"
    assert user.window.side.settings.also_set.isVisible()

    user.open("example:gaussians")
    assert "Seed" not in settings_in_sight(user)
    user.command("Settings, selection and notes")
    user.workspace.actions.search("seed")[0].trigger()
    assert "Seed" in settings_in_sight(user) and user.window.focusWidget() is user.field("seed")
    assert "Speaker normalisation" not in settings_in_sight(user)
    user.window.side.settings.advanced.button.click()

    user.open(small_corpus(tmp_path / "speech", 1, 2))
    user.press("Measure the vowels")
    user.settle()
    assert len(settings_in_sight(user)) <= 6 and "Lattice" not in settings_in_sight(user)
    assert user.tabs.bar.tabText(user.tabs.bar.currentIndex()) == "Vowel chart"
    pool = user.window.side.settings.pool
    user.choose(pool.kind, "Points")
    pool.count.setValue(5)
    assert user.workspace.spec().pool == "points:5"


def test_one_click_gives_the_model_s_own_cells_which_sound_until_escape(user, monkeypatch):
    output, played, stopped = user.workspace.output, [], []
    monkeypatch.setattr(output, "play_examples", played.append)
    monkeypatch.setattr(output, "stop", lambda: stopped.append(True))
    user.press("Divide vowels into cells")
    user.settle()
    chart, model = user.tabs.front, user.runs.current.model
    assert (chart.drawn.title, chart.controls["Lines"].currentText()) == ("Cells", "cells")
    low, high = np.reshape(chart.scene.bounds, (2, 2))
    units = set()
    for formants in low + (high - low) * np.random.default_rng(0).uniform(0.1, 0.9, (8, 2)):
        user.stroke(chart.plot.canvas, formants)
        user.settle()
        if user.runs.selection.units:  # A click on a dot picks that one vowel instead.
            assert user.runs.selection.units == (model.predict(formants[None])[0],)
            units.update(user.runs.selection.units)
    assert len(units) >= 4 and len(played) == 8 and all(played) and not stopped
    user.command("Clear the selection")
    assert stopped and not user.runs.selection


def test_any_table_is_exported_by_one_command(user, tmp_path):
    user.open(write_table(tmp_path / "points.csv"))
    user.train("kmeans", n_clusters=2)
    rows = user.chart("Rows")
    assert isinstance(rows, RowsView) and not visible(rows, QComboBox)
    rows.table.setCurrentIndex(rows.model.index(0, rows.model.first.titles.index("Distance")))
    QTest.keyClick(rows.table, Qt.Key.Key_S)
    assert (rows.query.sort, rows.query.descending) == ("Distance", True)

    compare = user.chart("Compare")
    compare.setCurrentWidget(sweep := compare.sweep)
    assert not sweep.scheduler.isVisible()
    user.choose(sweep.names[0], "Number of clusters")
    sweep.values[0].setText("2, 3")
    user.press("Sweep", sweep)
    user.settle()
    kinds = []

    def note_the_kinds(dialog):
        kinds.extend(dialog.nameFilters())
        dialog.selectFile(str(tmp_path / "ranking"))
        return True

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(QFileDialog, "exec", note_the_kinds)
        user.press("Export…", sweep)
    user.settle()
    assert [kind.split()[0] for kind in (kinds[0], kinds[1], kinds[-1])] == [
        "Ranking",
        "Answers:",
        "Features",
    ]
    assert sum("fairseq" in kind for kind in kinds) == 1
    with (tmp_path / "ranking.csv").open(encoding="utf-8-sig") as file:
        lines = list(csv.DictReader(file))
    assert {float(line["Number of clusters"]) for line in lines} == {2, 3}


def first_start():
    """Runs in a process of its own, on a screen of its own."""
    # Openbox runs its start-up command once it manages the screen.
    manager = subprocess.Popen(["openbox", "--startup", "echo ready"], stdout=subprocess.PIPE)
    assert b"ready\n" in manager.stdout
    application = QApplication([])
    user = Driver(size=None)
    user.press("Map the sounds of English")
    epochs_in_sight = set()

    def has_learned_in_sight():
        if user.runs.current is not None and user.tabs.front.drawn.title == "U-matrix":
            epochs_in_sight.add(int(user.runs.timeline.position))
        return len(epochs_in_sight) > 3

    try:
        user.until(has_learned_in_sight)
        user.settle()
        laid_out()
        frame = user.window.frameGeometry()
        assert frame.height() > user.window.height(), "There is no window manager."
        assert application.primaryScreen().geometry().contains(frame)
        assert user.window.strip.isVisible() and faults(user.window) == []
        assert map_fraction(user.tabs.front.plot.canvas, (1366, 768)) >= 0.25
    finally:
        user.window.shut()
        manager.terminate()


@pytest.mark.skipif(
    not all(map(shutil.which, ("xvfb-run", "openbox"))), reason="It needs Xvfb and Openbox."
)
def test_one_click_gives_a_large_live_map_that_fits_under_a_window_manager(tmp_path):
    script = "from tests.app.test_calm import first_start; first_start()"
    screen = "xvfb-run", "--auto-servernum", "--server-args=-screen 0 1366x768x24"
    environment = os.environ | {"QT_QPA_PLATFORM": "xcb", "PHONOTOPE_HOME": str(tmp_path)}
    command = [*screen, sys.executable, "-c", script]
    subprocess.run(command, env=environment, cwd=Path(__file__).parents[2], check=True)
