"""Every view fits, reads well, and can be worked without a mouse."""

from dataclasses import asdict

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel, QLineEdit, QPushButton, QWidget

from phonotope.base import registry
from phonotope.plugin import FrontEndKind, Method
from phonotope_app.widgets.theme import DARK, LIGHT, theme
from tests.app.driver import wait
from tests.gallery.faults import faults, laid_out, map_fraction
from tests.gallery.views import SIZES, tour


def test_no_view_has_a_fault_of_layout(user, monkeypatch):
    # Nothing may overlap even while the curves wait for their next redraw.
    monkeypatch.setattr("phonotope_app.charts.views.curves._REDRAW_SECONDS", 1.0)
    found = {}
    for name, widget in tour(user):
        laid_out()
        found[name] = faults(widget)
        assert user.window.size().toTuple() == SIZES[0], name
        if name.startswith("example."):
            assert user.tabs.front.scene.layers or user.window.strip.isVisible(), name
            assert set(user.workspace.messages.shown) <= {"sound"}, name
            # The trail of a sound on an earlier map must not lie over this one.
            assert not user.tabs.page("Map").plot.canvas.overlay, name
        if name == "example.english":
            assert user.runs.current.model.lattice.shape == (20, 20)
            for size, fraction in zip(SIZES[::-1], (0.27, 0.20), strict=True):
                user.window.resize(*size)
                laid_out()
                assert map_fraction(user.tabs.front.plot.canvas, size) >= fraction
                assert user.window.strip.isVisible() and user.window.strip.spectrogram_height >= 90
    assert {name: own for name, own in found.items() if own} == {}


def test_every_form_is_legible_and_changes_nothing_by_itself(user):
    user.open("example:english")
    panel, settings = user.window.side.settings, user.workspace.settings
    for method in registry.every(Method):
        for preset in (None, *method.presets):
            user.fill(method.name)
            settings.choose_preset(preset)
            panel.advanced.button.setChecked(True)
            laid_out()
            assert faults(user.window) == [], (method.name, preset)
            assert panel.params.texts() | panel.more_params.texts() == {}, (method.name, preset)
    for kind in registry.every(FrontEndKind):
        settings.choose_front_end(kind.name)
        laid_out()
        assert faults(user.window) == [] and panel.front_end.texts() == {}, kind.name


def test_the_search_for_faults_finds_them(qapp):
    window = QWidget()
    QLabel("A caption that is far too long", window).setGeometry(0, 0, 40, 20)
    QLabel("n_init", window).setGeometry(0, 30, 80, 20)
    QPushButton("Go", window).setGeometry(60, 30, 90, 30)
    window.show()
    kinds = {each.partition(":")[0] for each in faults(window)}
    window.close()
    assert kinds == {"clipped", "code name", "overlap", "no tooltip"}


@pytest.mark.parametrize(("hint", "found"), [("lvq1, lvq2.1", 1), ("mfcc", 1), ("LVQ1, MFCC", 0)])
def test_the_search_for_faults_knows_the_code_names_of_choices(qapp, hint, found):
    window = QWidget()
    QLineEdit(window, placeholderText=hint)
    window.show()
    assert sum(each.startswith("code name") for each in faults(window)) == found
    window.close()


@pytest.mark.parametrize("colours", [LIGHT, DARK], ids=["light", "dark"])
def test_text_has_enough_contrast(colours):
    def luminance(name):
        """As WCAG 2 defines it."""
        rgb = np.array(QColor(asdict(colours)[name]).getRgbF()[:3])
        linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
        return linear @ [0.2126, 0.7152, 0.0722] + 0.05

    backgrounds = "paper", "panel", "hover", "selected"
    pairs = [(ink, back) for ink in ("ink", "muted", "accent", "error") for back in backgrounds]
    for pair in [*pairs, ("on_accent", "accent")]:
        darker, lighter = sorted(map(luminance, pair))
        assert lighter / darker >= 4.5, pair


def test_a_button_that_moves_between_tabs_follows_the_theme(user):
    user.open("example:vowels")
    user.train("kmeans")
    user.command("Dark theme")
    user.chart("Scores")
    text = user.tabs.summary.score.palette().buttonText().color()
    user.command("Light theme")
    assert text == QColor(DARK.ink)


def test_the_keyboard_alone_opens_trains_and_undoes(user):
    def keys(sequence):
        user.workspace.actions.refresh()
        QTest.keySequence(QApplication.focusWidget() or user.window, sequence)
        wait(5)

    user.window.activateWindow()
    assert QTest.qWaitForWindowActive(user.window)
    shortcuts = [key.toString() for each in user.window.actions() for key in each.shortcuts()]
    shortcuts = list(filter(None, shortcuts))
    assert len(shortcuts) == len(set(shortcuts))
    for words in ("vowel form", "k-means"):
        keys("Ctrl+K")
        QTest.keyClicks(QApplication.focusWidget(), words)
        QTest.keyClick(QApplication.activePopupWidget(), Qt.Key.Key_Return)
        user.settle()
        user.window.activateWindow()
    keys("Ctrl+Return")
    user.settle()
    assert user.runs.current.name == "k-means · 8 clusters"
    keys("Ctrl+3")
    assert user.workspace.layout.tab == "Scores"
    reached = set()
    for _ in range(5):
        keys("F6")
        parts = user.window.toolbar, user.window.data, user.window.runs, user.tabs, user.window.side
        reached |= {each for each in parts if each.isAncestorOf(QApplication.focusWidget())}
    assert len(reached) == 5
    keys("Ctrl+Z")
    assert user.runs.every == []


def test_panels_and_the_theme_are_remembered_and_nothing_moves(windows):
    user = windows()
    assert not any(
        each.isVisible() for each in (user.window.data, user.window.side, user.window.strip)
    )
    user.command("Old Faithful: k-means")
    user.settle()
    toolbar, geometries = user.window.toolbar, set()
    for act in (lambda: user.command("Delete the run"), toolbar.step.click, toolbar.step.click):
        geometries.add((toolbar.step.geometry().getRect(), user.tabs.geometry().getRect()))
        act()
        user.workspace.messages.say("test", "A message.")
        user.settle()
    assert len(geometries) == 1 and user.window.toast.text.startswith("Deleted")
    user.window.centralWidget().moveSplitter(300, 1)
    user.command("Settings, selection and notes")
    user.command("Dark theme")
    user.window.strip.state.change_settings(max_hertz=5000)
    user.window.shut()
    theme.apply("light")
    (user := windows()).open("example:vowels")
    assert theme.dark and not user.window.side.isVisible() and user.window.data.width() == 300
    assert user.window.strip.state.settings.max_hertz == 5000
    user.command("Restore the layout")
    user.command("Light theme")
    assert user.window.side.isVisible() and user.window.data.width() < 300
