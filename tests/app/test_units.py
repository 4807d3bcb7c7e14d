"""Choosing, scoring and exporting speech units in the window."""

import json
import shutil

import numpy as np
from PySide6.QtWidgets import QApplication, QMessageBox

from phonotope.data.frontend import Features
from phonotope.evaluation.evaluate import evaluate
from phonotope_app.charts.views.label_mapping import LabelMappingDialog
from tests.helpers import SPEECH, small_corpus


def test_units_are_swept_scored_and_exported(user, tmp_path, monkeypatch):
    user.open(folder := small_corpus(tmp_path / "speech", 3, 2))
    user.fill("kmeans", holdout=0.3)
    sweep = (compare := user.chart("Compare")).sweep
    compare.setCurrentWidget(sweep)
    user.choose(sweep.names[0], "Number of clusters")
    sweep.values[0].setText("4 8, 60000")
    user.choose(sweep.names[1], "Front end")
    sweep.values[1].setText("mfcc, wav2vec2")
    monkeypatch.setattr(type(Features("wav2vec2").weights()), "present", lambda _: False)
    user.press("Sweep", sweep)
    assert "Download" in user.workspace.messages.shown["weights"].actions
    user.workspace.messages.clear("weights")
    sweep.values[1].setText("mfcc")
    user.press("Sweep", sweep)
    user.settle()
    table = sweep.table
    headings = [table.horizontalHeaderItem(at).text() for at in range(table.columnCount())]
    assert table.rowCount() == 3 and headings[6:10] == [
        "Purity",
        "Chance purity",
        "PNMI",
        "Chance PNMI",
    ]
    assert (table.item(2, 3).text(), headings[-1]) == ("failed", "Why it failed")

    user.press("Train the best")
    user.settle()
    user.chart("Scores")
    user.press("Measure the ABX error")
    user.settle()
    run, summary = user.runs.current, user.tabs.summary
    expected = evaluate(run.model, [str(folder)], abx=True).metrics["abx_within"]
    assert summary.full_table.values["ABX error within speakers"] == f"{expected:.1%}"
    assert not summary.abx.isVisible()

    (other := tmp_path / "other").mkdir()
    for suffix in (".flac", ".phn"):
        shutil.copy(SPEECH[-1].with_suffix(suffix), other)
    user.press("Score on…")
    menu = QApplication.activePopupWidget()
    menu.hide()
    user.answer(other)
    next(each for each in menu.actions() if each.text() == "Open a folder…").trigger()
    user.settle()
    user.press("Measure the ABX error")
    user.settle()
    assert summary.full_table.heading.text() == "Scores on other"
    assert {"PNMI", "ABX error within speakers"} <= summary.full_table.values.keys()

    user.command("Label mapping…")
    cells = user.window.findChild(LabelMappingDialog).table.model()
    row = [cells.index(at, 0).data() for at in range(cells.rowCount())].index("ɪ  (ih)")
    cells.setData(cells.index(row, 1), "i  (iy)")
    user.press("Score")
    user.settle()
    assert user.workspace.results.evaluation(run, user.workspace.data.current).label_mapping == {
        "ih": "iy"
    }

    user.answer(tmp_path / "units.jsonl", QMessageBox.StandardButton.Yes)
    user.command("Export the answers…")
    user.settle()
    line = json.loads((tmp_path / "units.jsonl").read_text())
    assert np.diff(line["units"]).all() and max(line["durations"]) > 1
