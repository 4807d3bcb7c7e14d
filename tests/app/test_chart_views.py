"""Charts, the Rows tab and the figure dialog, in the real window."""

import csv

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from tests.app.charting import write_vowels
from tests.app.driver import LEFT
from tests.helpers import small_corpus


def test_a_cell_s_rows_are_listed_and_played(user, tmp_path, monkeypatch):
    played = []
    user.workspace.output.revealed.connect(played.append)
    user.open(small_corpus(tmp_path / "corpus"))
    user.train("som", shape="4x4")
    chart = user.chart("Map")
    user.stroke(chart.plot.canvas, chart.scene.targets.points[5] + (0.3, 0.25))
    view = user.chart("Rows")
    assert view.summary.text().startswith(f"Unit 5: {user.window.side.inspector.shown.text}")

    table, model = view.table, view.model
    QTest.mouseClick(table.viewport(), LEFT, pos=table.visualRect(model.index(2, 0)).center())
    QTest.keyClick(table, Qt.Key.Key_Down)
    assert played == model.first.excerpts[2:4]

    user.press("Show all", view)
    user.sort_rows("Distance")
    user.sort_rows("Distance")
    user.settle()
    last, column = model.rowCount() - 1, model.first.titles.index("Distance")
    table.setCurrentIndex(model.index(last, column))  # Its page has yet to be fetched.
    user.settle()
    assert last > 1000 and played[2:] == [model.page_of(last).excerpts[-1]]
    assert float(model.index(last, column).data()) > float(model.index(0, column).data())


def test_points_are_picked_maps_split_and_the_results_exported(user, tmp_path):
    user.open(write_vowels(tmp_path / "vowels.csv"))
    user.train("som", shape="3x3")
    chart = user.chart("Map", "Hits")
    user.choose(chart.controls["Split by"], "sex")
    user.settle()
    user.stroke(chart.plot.canvas, chart.scene.targets.points[9 + 2])
    assert (user.runs.selection.units, user.runs.selection.filters) == ((2,), (("sex", "m"),))

    chart = user.chart("Codebook", "Vowel chart")
    user.stroke(chart.plot.canvas, (2000, 600))
    assert user.runs.selection.rows.tolist() == [0]
    user.stroke(chart.plot.canvas, (1600, 500), (900, 500), (900, 950), (1600, 950))
    user.settle()
    assert user.runs.selection.rows.tolist() == np.flatnonzero(np.arange(240) // 4 % 2).tolist()

    dialog = user.window.figure
    dialog.show()
    user.choose(dialog.sizes, "Two columns (170 mm)")
    user.settle()
    assert dialog.measures.text().startswith("170 × ") and not dialog.preview.pixmap().isNull()
    user.answer(tmp_path / "chart")
    user.press("Save…", dialog)
    user.settle()
    assert (tmp_path / "chart.pdf").read_bytes().startswith(b"%PDF")

    view = user.chart("Rows")
    QTest.keyClicks(view.filter, "sex=f")
    user.until(lambda: view.model.rowCount() == 60)
    user.answer(tmp_path / "women")
    user.press("Export…", view)
    user.settle()
    with (tmp_path / "women.csv").open(encoding="utf-8-sig") as file:
        assert [(row["sex"], row["vowel"]) for row in csv.DictReader(file)] == [("f", "ɑ")] * 60
