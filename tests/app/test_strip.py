import shutil

import numpy as np
import pytest
import soundfile
from PySide6.QtCore import Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from phonotope.data.rows.excerpts import Excerpt
from phonotope.data.sources import open_source
from tests.app.driver import LEFT
from tests.helpers import SPEECH
from tests.sound.virtual_mic import speaking, with_virtual_mic
from tests.vowel_synthesis import RATE, vowel

Key = Qt.Key


def at(strip, time, tier=None):
    """The pixel of a time, in a tier or else in the middle of the spectrogram."""
    canvas = strip.canvas
    titles = [row.title for row in canvas.rows]
    lane = canvas.lanes.spectrogram if tier is None else canvas.lanes.of_tier(titles.index(tier))
    return canvas.position_of(time, sum(lane) / 2).toPoint()


def drag(strip, start, end, tier=None):
    QTest.mousePress(strip.canvas, LEFT, pos=at(strip, start, tier))
    QTest.mouseMove(strip.canvas, at(strip, end, tier))
    QTest.mouseRelease(strip.canvas, LEFT, pos=at(strip, end, tier))


def name_the_tier(name):
    def answer():
        dialog = QApplication.activeModalWidget()
        dialog.setTextValue(name)
        dialog.accept()

    QTimer.singleShot(0, answer)


def test_select_zoom_and_edit_tiers_without_touching_the_files(user, tmp_path):
    (folder := tmp_path / "corpus").mkdir()
    for suffix in (".flac", ".wrd"):
        shutil.copy(SPEECH[0].with_suffix(suffix), folder)
    files = {path: path.read_bytes() for path in folder.iterdir()}
    user.open(folder)
    strip, actions = user.window.strip, user.workspace.actions
    state, canvas, words = strip.state, strip.canvas, strip.state.recording.tiers["words"]
    user.until(lambda: state.sound)

    QTest.mousePress(canvas, LEFT, pos=at(strip, 0.75))
    QTest.mouseRelease(canvas, LEFT, pos=at(strip, 0.75, "words"))
    assert state.selection == pytest.approx((0.75, 0.75), abs=0.02), "It began above the tier."
    drag(strip, 0.5, 1.5)
    assert "selected" in strip.readout.text()
    user.press("Zoom to the selection", strip)
    assert state.span == pytest.approx((0.5, 1.5), abs=0.02)
    index = words.at(np.array([0.75]))[0]
    start, end = words.starts[index], words.ends[index]
    QTest.mouseClick(canvas, LEFT, pos=at(strip, 0.75, "words"))
    assert state.selection == (start, end) and user.workspace.output.playback
    user.workspace.output.stop()
    drag(strip, end, end - 0.1, "words")

    name_the_tier("mine")
    actions["tier.add"].trigger()
    drag(strip, 0.8, 1.0)
    QTest.keyClick(canvas, Key.Key_Return)
    QTest.keyClicks(canvas.editor, "<b>t")
    canvas.editor.open_palette()
    palette = canvas.editor.palette_popup
    palette.setCurrentItem(palette.findItems("ʃ", Qt.MatchFlag.MatchExactly)[0])
    QTest.keyClick(palette, Key.Key_Return)
    QTest.keyClick(canvas.editor, Key.Key_Tab)
    QTest.keyClicks(canvas.editor, "a")
    user.until(lambda: user.workspace.data.job is None)  # Reading the dataset again loses no text.
    QTest.keyClick(canvas.editor, Key.Key_Return)
    assert strip.tiers.active.tier.labels == ("", "<b>tʃ", "a")
    QTest.keyClick(canvas, Key.Key_Delete)
    assert strip.tiers.active.tier.labels == ("", "<b>tʃa")
    user.workspace.undo.undo()
    user.workspace.output.stop()
    user.until(lambda: user.workspace.data.job is None)

    tiers = (
        open_source([folder], {}, annotations=user.workspace.data.annotations).recordings[0].tiers
    )
    assert tiers["mine"].labels == ("<b>tʃ", "a") and tiers["mine"].origin == "edit"
    assert tiers["mine"].starts == pytest.approx([0.8, 1.0], abs=0.005)
    moved = tiers["words"].labels.index(words.labels[index])
    assert tiers["words"].ends[moved] == pytest.approx(end - 0.1, abs=0.005)
    assert {path: path.read_bytes() for path in folder.iterdir()} == files
    while user.workspace.data.annotations:
        user.workspace.undo.undo()
    user.until(lambda: [row.title for row in strip.tiers.rows] == ["words"])
    assert end in strip.tiers.rows[0].tier.ends


def test_a_corrected_copy_of_a_models_tier_stays_model_labelled(user):
    user.open("example:english", "example:phone-map")
    strip, data = user.window.strip, user.workspace.data
    user.until(lambda: strip.state.answers)
    assert strip.spectrogram_height >= 90
    QTest.mouseClick(strip.canvas, LEFT, pos=at(strip, 1, "answer (model)"))
    assert not strip.tiers.editable
    name_the_tier("draft")
    user.workspace.actions["tier.copy"].trigger()
    QTest.keyClicks(strip.canvas, "x")
    QTest.keyClick(strip.canvas.editor, Key.Key_Return)
    assert strip.tiers.active.title == "draft (model)" and "x" in strip.tiers.active.tier.labels
    user.workspace.actions["tier.check"].trigger()
    assert strip.tiers.active.title == "draft"

    other = data.corpus.recordings[5]
    user.workspace.output.reveal(Excerpt(other, 0.2, 0.4))
    assert (strip.state.recording.name, strip.state.selection) == (other.name, (0.2, 0.4))


def test_the_readout_gives_the_formants_under_the_pointer(user, tmp_path):
    soundfile.write(tmp_path / "a.wav", vowel(120, (700, 1200, 2600), "man", seconds=1), RATE)
    user.open(tmp_path / "a.wav")
    strip = user.window.strip
    plain = len(strip.canvas.shown.layers)
    user.press("Formants and pitch", strip)
    user.until(lambda: strip.state.tracks)
    assert len(strip.canvas.shown.layers) > plain
    QTest.mouseMove(strip.canvas, at(strip, 0.5))
    _, hertz, *tracks = strip.readout.text().split(" · ")
    assert float(hertz.removesuffix(" Hz").replace(",", "")) == pytest.approx(2500, abs=150)
    assert [float(each.split()[1]) for each in tracks] == pytest.approx(
        [120, 700, 1200, 2600], rel=0.08
    )


@with_virtual_mic
def test_a_silent_take_is_dropped_and_a_spoken_one_is_added(user):
    user.open("example:english")
    workspace, strip, record = (
        user.workspace,
        user.window.strip,
        user.workspace.actions["sound.record"],
    )
    record.trigger()
    user.until(lambda: "privacy" in user.messages)
    assert workspace.recorder.capture.seconds < 2
    record.trigger()
    user.until(lambda: "not kept" in user.messages)
    assert workspace.project.takes == []

    record.trigger()
    QTest.keyClicks(strip.recorder.label, "?")
    QTest.keyClicks(strip.recorder.speaker, "Ann")
    with speaking(SPEECH[0]):
        user.until(lambda: strip.state.take_sound and strip.state.take_sound.shades.any())
        user.until(lambda: strip.recorder.meter.fraction > 0.5)
    record.trigger()
    user.until(lambda: len(workspace.project.datasets) == 2 and workspace.data.job is None)
    take = strip.state.recording
    assert (take.speaker, *take.tags.values()) == ("Ann", "?") and "privacy" not in user.messages
