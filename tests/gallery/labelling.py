"""The gallery's views of labelling by ear."""

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from phonotope.charts.chart_input import Selection
from tests.app.driver import wait

_ANSWERS = 21


def labelling(user):
    """Begins and ends with a map of the English speech, whose phones give the answers."""
    labels, undo = user.window.labels, user.workspace.undo
    last = undo.undo_title
    user.chart("Map")
    for units, name in (((0, 1, 20), "s"), ((135, 136), "ɛ")):
        user.runs.select(Selection(units=units))
        labels.naming.name(name)
    user.settle()
    yield "label-names", user.window
    rows = user.chart("Rows")
    rows.table.selectAll()
    user.command("Relabel the selected rows…")
    wait(1)
    yield "label-rows", (dialog := QApplication.activeModalWidget())
    dialog.close()
    user.command("Clear the selection")
    view = user.chart("Label")
    user.choose(view.front_end, "MFCC (no download)")
    yield "label-start", user.window
    while undo.undo_title != last:
        undo.undo()
    user.command("Ask me")
    for _ in range(_ANSWERS):
        user.until(lambda: labels.asking.question and labels.labelling.idle)
        phone = labels.labelling.label_of(labels.asking.question.interval, "phones")
        view.ask.bar.field.setText(phone or "sil")
        QTest.keyClick(view.ask.bar.field, Qt.Key.Key_Return)
    user.settle()
    yield "label-ask", user.window
    user.command("Find similar spans")
    user.settle()
    yield "label-similar", user.window
    user.command("Find wrong labels")
    user.press("Check the labels")
    user.settle()
    yield "label-check", user.window
    while undo.undo_title != last:
        undo.undo()
    user.settle()
    labels.labelling.close()
    user.chart("Map")
