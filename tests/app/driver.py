"""Works the real window as a user would."""

from pathlib import Path

import numpy as np
from PySide6.QtCore import (
    QElapsedTimer,
    QEventLoop,
    QMetaObject,
    QObject,
    QPointF,
    Qt,
    QTimer,
    QUrl,
    Slot,
)
from PySide6.QtGui import QDesktopServices
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QComboBox,
    QFileDialog,
    QLineEdit,
    QMessageBox,
    QToolButton,
)
from shiboken6 import Shiboken

from phonotope_app.main_window.window import MainWindow

LEFT = Qt.MouseButton.LeftButton


def wait(milliseconds):
    """Unlike QTest's, it lets the window's other threads run."""
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


def unwatched_wrappers():
    """The types of the objects that Python holds, and that Qt may delete without telling it."""
    return {
        type(each).__name__
        for each in Shiboken.getAllValidWrappers()
        if not isinstance(each, QObject | QMetaObject)
        and not (Shiboken.createdByPython(each) or Shiboken.ownedByPython(each))
    }


class _Browser(QObject):
    page = None

    @Slot(QUrl)
    def show(self, url):
        self.page = Path(url.toLocalFile())


class UnansweredDialogs:
    """Cancels a dialog that a test leaves open. No time limit of pytest's can interrupt one."""

    def __init__(self):
        self.titles, self._last = [], None
        self.timer = QTimer(interval=30_000, timeout=self._look)
        self.timer.start()

    def _look(self):
        dialog = QApplication.activeModalWidget()
        if dialog is not None and dialog is self._last:
            self.titles.append(dialog.windowTitle())
            dialog.reject()
        self._last = dialog


class Driver:
    def __init__(self, size=(1366, 768)):
        """Without a `size`, the window chooses its own, as it does when the program starts."""
        self.window = MainWindow()
        if size is None:
            self.window.show_fitted()
        else:
            self.window.resize(*size)
            self.window.show()
        self.workspace = self.window.workspace
        self.runs, self.tabs = self.workspace.runs, self.window.tabs

    @property
    def messages(self):
        return " ".join(each.text + each.report for each in self.workspace.messages.shown.values())

    def until(self, condition):
        (clock := QElapsedTimer()).start()
        while not condition():
            assert clock.elapsed() < 200_000, f"It never happened. {self.messages}"
            wait(5)

    def settle(self):
        """Until every job that is not paused has ended, and the views show the result."""

        def quiet():
            busy = [
                job
                for job in self.workspace.queue.jobs
                if not (job.command.paused and job.snapshot)
            ]
            busy += [] if self.window.labels.labelling.idle else ["labelling"]
            return not busy and self.workspace.viewer.idle and self.workspace.saver.idle

        for _ in range(3):
            self.until(quiet)
            if self.runs.timeline.playing:
                self.workspace.transport.stop()
            wait(20)
        assert not any(each.report for each in self.workspace.messages.shown.values()), (
            self.messages
        )

    def press(self, name, within=None):
        """Click a button, or else choose the item of that name in a button's menu."""
        wait(1)
        self.workspace.actions.refresh()
        buttons = (within or self.window).findChildren(QAbstractButton)
        buttons = [button for button in buttons if button.isVisible()]
        for button in buttons:
            if name in (button.text(), button.accessibleName()):
                QTest.mouseClick(button, LEFT)
                return
        for button in buttons:
            if isinstance(button, QToolButton) and button.menu() is not None:
                button.menu().aboutToShow.emit()
                for item in button.menu().actions():
                    if Path(item.text()).name == name:
                        item.trigger()
                        return
        raise AssertionError(f"There is no button {name!r} in sight.")

    def command(self, text):
        """Choose a menu item, by its title."""
        self.workspace.actions.refresh()
        item = next(each for each in self.window.actions() if each.text() == text)
        assert item.isEnabled(), text
        item.trigger()

    def open_manual(self):
        """The page that the Help menu hands to the web browser."""
        QDesktopServices.setUrlHandler("file", browser := _Browser(), "show")
        try:
            self.command("Manual")
            self.settle()
        finally:
            QDesktopServices.unsetUrlHandler("file")
        return browser.page

    def choose(self, box, text):
        assert box.findText(text) >= 0, text
        box.setCurrentText(text)
        box.activated.emit(box.currentIndex())

    def answer(self, reply, *later):
        """Give the next dialog a path, or press one of its buttons; then likewise with `later`."""

        def look():
            dialog = QApplication.activeModalWidget()
            if later and isinstance(dialog, QFileDialog | QMessageBox):
                self.answer(*later)
            if isinstance(dialog, QFileDialog):
                dialog.findChild(QLineEdit, "fileNameEdit").setText(str(reply))
                dialog.accept()
            elif isinstance(dialog, QMessageBox):
                dialog.button(reply).click()
            else:
                QTimer.singleShot(10, look)

        QTimer.singleShot(10, look)

    def open(self, *paths):
        self.window.files.open(list(map(str, paths)))
        self.settle()

    def select(self, entries, name):
        """Click the entry of that name in the list of runs or of datasets."""
        item = entries.findItems(name, Qt.MatchFlag.MatchExactly)[0]
        entries.scrollToItem(item)
        QTest.mouseClick(entries.viewport(), LEFT, pos=entries.visualItemRect(item).center())
        self.settle()

    def fill(self, method, **values):
        """Choose a method with its defaults, and set fields of the form by their code names."""
        box = self.window.toolbar.method
        self.choose(box, box.itemText(box.findData(method)))
        self.workspace.settings.choose_preset(None)
        for name, value in values.items():
            self.set(self.field(name), value)

    def field(self, name):
        """The control of a setting, by its code name, whether or not it is folded away."""
        panel = self.window.side.settings
        forms = panel.params, panel.more_params, panel.run, panel.more_run
        forms += panel.main_front_end, panel.front_end
        return next(form.fields[name] for form in forms if name in form.fields)

    def set(self, field, value):
        if isinstance(field, QComboBox):
            self.choose(field, field.itemText(field.findData(value)))
        elif isinstance(field, QAbstractButton):
            if field.isChecked() != value:
                field.click()
        else:
            field.selectAll()
            QTest.keyClicks(field, str(value))

    def set_control(self, title, choice):
        """One of the lesson's in front."""
        control = next(each for each in self.window.course.lesson.controls if each.title == title)
        widget = self.window.lesson_page.panel.controls[title]
        if control.slider:
            widget.setValue(list(control.choices).index(choice))
        else:
            self.choose(widget, choice)

    def train(self, method, **params):
        self.fill(method, **params)
        self.press("Train")
        self.settle()
        assert self.runs.current.model is not None, self.messages
        return self.runs.current

    def chart(self, tab, title=None):
        self.workspace.layout.show_tab(tab)
        self.settle()
        if title is not None:
            self.choose(self.tabs.page(tab).charts, title)
            self.settle()
        return self.tabs.page(tab)

    def sort_rows(self, title):
        """Click a heading in the Rows tab."""
        rows = self.tabs.page("Rows")
        rows.table.horizontalHeader().sectionClicked.emit(rows.model.first.titles.index(title))

    def stroke(self, canvas, *points):
        """One point is a click."""
        first, *others = (
            canvas.mapFromScene(canvas.box.mapViewToScene(QPointF(*p))) for p in points
        )
        QTest.mousePress(canvas.viewport(), LEFT, pos=first)
        for each in others:
            QTest.mouseMove(canvas.viewport(), each)
        QTest.mouseRelease(canvas.viewport(), LEFT, pos=[first, *others][-1])


def pixels(widget):
    image = widget.grab().toImage()
    return np.frombuffer(image.constBits(), np.uint8).copy()
