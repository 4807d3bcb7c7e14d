"""A two-speaker interview in the real window: open, correct, train, export and reopen."""

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMessageBox

from tests.app.driver import LEFT
from tests.app.test_strip import at
from tests.plugins.readers.samples import textgrid, write

INTERVIEW = textgrid(
    {
        "Ann - phones": [(0, 0.4, "a"), (0.4, 0.8, "wrong"), (0.8, 1.2, "a"), (1.2, 2, "")],
        "Bo - phones": [(0, 1, ""), (1, 1.4, "i"), (1.4, 1.7, "typo"), (1.7, 2, "i")],
    }
)


def correct(user, tier, seconds, label):
    strip = user.window.strip
    QTest.mouseClick(strip.canvas, LEFT, pos=at(strip, seconds, tier))
    user.workspace.output.stop()
    QTest.mouseDClick(strip.canvas, LEFT, pos=at(strip, seconds, tier))
    strip.canvas.editor.selectAll()
    QTest.keyClicks(strip.canvas.editor, label)
    QTest.keyClick(strip.canvas.editor, Qt.Key.Key_Return)
    user.settle()


def test_both_speakers_are_corrected_and_only_those_labels_change(user, tmp_path):
    folder = write(tmp_path / "corpus/talk.wav").parent
    path = write(folder / "talk.TextGrid", INTERVIEW)
    user.open(folder)
    user.until(lambda: user.window.strip.state.sound)
    correct(user, "Ann - phones", 0.6, "i")
    correct(user, "phones", 1.55, "a")
    assert set(user.train("knn").classes) == {"a", "i"}

    user.answer(folder, QMessageBox.StandardButton.Yes)
    user.command("Export the labels as TextGrids…")
    user.settle()
    assert path.read_text("utf-8") == INTERVIEW.replace("wrong", "i").replace("typo", "a")
    assert not user.workspace.data.annotations

    user.workspace.document.new()
    user.open(folder)
    joined = user.workspace.data.recording.tiers["phones"]
    assert joined.labels == ("a", "i", "a", "i", "a", "i")
    assert joined.speakers == 3 * ("Ann",) + 3 * ("Bo",)
