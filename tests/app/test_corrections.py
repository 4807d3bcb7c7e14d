"""Correcting and rejecting single tokens in the real window."""

import shutil
from contextlib import closing

from PySide6.QtWidgets import QApplication

from phonotope.data.sources import resolve
from phonotope.store.project import open_project
from phonotope_app.labelling.labelling import relabel
from tests.app.test_vowels import click_line, read


def test_a_token_is_corrected_and_another_rejected_and_both_are_kept(user, tmp_path):
    for path in resolve("example:speakers").glob("f1-1.*"):
        shutil.copy(path, tmp_path)
    user.open(tmp_path / "f1-1.wav")
    user.press("Measure the vowels")
    user.settle()
    rows = user.chart("Rows")

    def dialog_of(line):
        click_line(rows.table, line)
        user.command("Correct the token…")
        dialog = QApplication.activeModalWidget()
        user.until(lambda: dialog.analyses)
        return dialog

    def column(title):
        user.settle()
        return [line[rows.model.first.titles.index(title)] for line in rows.model.first.lines]

    dialog = dialog_of(0)
    user.stroke(dialog.canvas, (4, 2000))
    user.set(dialog.fields[0, "f2"], "high")
    user.press("Apply", dialog)
    assert dialog.isVisible(), "A value that is no number is not applied"
    user.set(dialog.fields[0, "f2"], 2500)
    user.press("Apply", dialog)
    assert column("F2")[0] == "2500" and column("Ceiling")[0] == "5500"
    strip = user.window.strip.state
    user.until(lambda: strip.tracks is not None and 2500 in strip.tracks.hertz[:, 2])

    dialog = dialog_of(1)
    dialog.rejection.click()
    user.set(dialog.note, "a cough")
    user.press("Apply", dialog)
    assert column("Correction")[:3] == ["ceiling, f2", "rejected", ""]
    user.workspace.undo.undo()
    assert column("Correction")[1] == ""
    user.workspace.undo.redo()
    start, end = (float(column(title)[0]) for title in ("Start (s)", "End (s)"))
    relabel(user.workspace.data, "answer", "phones", [("f1-1", start, end)], "uw", 0.001)
    assert column("Phones")[0] == "u" and column("F2")[0] == "2500"
    assert len(user.chart("Codebook").scene.row_targets.points) == 9
    user.answer(tmp_path / "means.csv")
    user.command("Export a table…")
    user.settle()
    assert sum(int(line["count"]) for line in read(tmp_path / "means.csv")) == 9

    user.answer(tmp_path / "study.phonotope")
    user.command("Save as…")
    user.settle()
    with closing(open_project(tmp_path / "study.phonotope", copy=True)) as project:
        tokens = project.datasets[0].annotations.record("phones", "f1-1").corrections
    assert [token.correction.note for token in tokens] == ["", "a cough"]
