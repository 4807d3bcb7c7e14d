"""A vowel study in the real window."""

import csv
import shutil

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QTableWidgetSelectionRange

from phonotope.charts.scene import Dots, Lines
from phonotope.data.sources import resolve
from phonotope_app.labelling.labelling import relabel
from phonotope_plugins.examples.speakers import MISREAD
from tests.app.driver import LEFT


def read(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def gap_between_the_sexes(chart):
    """The mean distance between women's and men's means, as a fraction of the chart's size."""
    means = next(x.points for x in chart.scene.layers if isinstance(x, Dots) and x.ringed)
    assert len(means) == 20
    low, high = np.reshape(chart.scene.bounds, (2, 2))
    return np.hypot(*((means[::2] - means[1::2]) / (high - low)).T).mean()


def click_line(table, line):
    centre = table.visualRect(table.model().index(line, 0)).center()
    QTest.mouseClick(table.viewport(), LEFT, pos=centre)


def test_vowels_are_measured_normalised_heard_and_exported(user, tmp_path):
    user.press("Women and men")
    user.settle()
    user.press("Measure the vowels")
    user.settle()
    chart, settings = user.tabs.front, user.window.side.settings
    assert chart.scene.x_label == "F2 (Hz)" and len(chart.scene.row_targets.points) == 360
    assert user.window.strip.state.shows_tracks and not user.runs.every
    user.choose(chart.controls["Colour"], "speaker")
    user.settle()
    outlines = [x.points[0] for x in chart.scene.layers if isinstance(x, Lines)]
    assert len(outlines) == 12 and all((each[0] == each[-1]).all() for each in outlines)
    user.choose(chart.controls["Colour"], "sex")
    user.settle()
    gap_in_hertz = gap_between_the_sexes(chart)
    user.set(settings.run.fields["normalise"], "speaker")
    user.settle()
    assert chart.scene.x_label == "F2 (z-score)"
    assert gap_between_the_sexes(chart) < gap_in_hertz / 2

    user.command("Export a figure…")
    user.answer(tmp_path / "vowels.pdf")
    user.press("Save…", user.window.figure)

    rows, heard = user.chart("Rows"), []
    user.sort_rows("Distance from class")
    user.settle()
    user.workspace.output.revealed.connect(heard.append)
    click_line(rows.table, 0)
    for _ in range(9):
        QTest.keyClick(rows.table, Qt.Key.Key_Down)
    user.answer(tmp_path / "vowels.csv")
    user.press("Export…", rows)
    user.settle()
    table = read(tmp_path / "vowels.csv")
    assert {(each["recording"], each["phones"]) for each in table[:10]} == set(MISREAD)
    assert [each.recording.name for each in heard] == [each["recording"] for each in table[:10]]
    strip, token = user.window.strip.state, (float(table[9]["start"]), float(table[9]["end"]))
    assert strip.selection == pytest.approx(token) and strip.settings.max_hertz == 5000
    assert strip.span[0] <= token[0] < token[1] <= strip.span[1] < strip.span[0] + 2.5
    own = np.array([[e["f1"], e["f1_normalised"]] for e in table if e["speaker"] == "m1"], float).T
    assert own[1] == pytest.approx((own[0] - own[0].mean()) / own[0].std(ddof=1), abs=1e-4)
    assert (tmp_path / "vowels.pdf").read_bytes().startswith(b"%PDF")

    # Another method keeps the front end, and its codebook is drawn on every scale.
    run = user.train("kmeans", n_clusters=10)
    assert run.model.features.name == "formants" and "vowels" in run.name
    rows = user.chart("Rows").model.first
    assert rows.lines[0][rows.titles.index("Intensity")] == f"{float(table[0]['intensity']):.1f}"
    chart = user.chart("Codebook", "Vowel chart")
    user.choose(chart.controls["Model"], "codebook")
    for scale in ("Hz", "Bark", "normalised"):
        user.choose(chart.controls["Scale"], scale)
        user.settle()
        points, codebook = chart.scene.row_targets.points, chart.scene.targets.points
        assert (abs(codebook.mean(axis=0) - points.mean(axis=0)) < points.std(axis=0) / 2).all()
    answers = user.window.strip.state.answers.tiers["answer"]
    assert len([*filter(None, answers.labels)]) == 10, "Only the vowels have an answer"


def test_the_vowels_of_the_user_s_own_tier_are_measured(user, tmp_path):
    user.open(shutil.copy(resolve("example:speakers") / "f1-1.wav", tmp_path))
    data, strip = user.workspace.data, user.window.strip.state
    for at, phone in enumerate(["iy", "sh", "ae"]):
        relabel(data, "answer", "mine", [("f1-1", 0.15 + at / 4, 0.3 + at / 4)], phone)
    user.press("Measure the vowels")
    user.settle()
    rows = user.chart("Rows").model.first
    assert [line[rows.titles.index("Mine")] for line in rows.lines] == ["i", "æ"]
    user.press("Formants and pitch", user.window.strip)
    relabel(data, "answer", "mine", [("f1-1", 0.9, 1.05)], "iy")
    user.settle()
    assert user.chart("Rows").model.first.count == 3 and not strip.shows_tracks


def test_a_table_plays_its_rows_and_its_speakers_get_attributes(user, tmp_path):
    shutil.copy(resolve("example:speakers") / "f1-1.wav", tmp_path)
    lines = [
        f"f1-1,{who},{0.15 + at / 4},{0.3 + at / 4},{'ia'[at % 2]},{300 + 40 * at},{2200 - 90 * at}"
        for at, who in enumerate(["ann", "bea", "cal"] * 4)
    ]
    (tmp_path / "tokens.csv").write_text("\n".join(["file,speaker,start,end,vowel,f1,f2", *lines]))
    (tmp_path / "people.csv").write_text("name;town\nAnn;Oulu\nBea;Espoo\nCal;Espoo\n")
    user.open(tmp_path / "tokens.csv")
    rows = user.chart("Rows")
    click_line(rows.table, 2)
    strip = user.window.strip
    assert strip.isVisible() and strip.state.selection == pytest.approx((0.65, 0.8), abs=0.03)

    user.command("Speakers…")
    dialog = QApplication.activeModalWidget()
    dialog.table.setCurrentCell(0, 0)
    dialog.table.setRangeSelected(QTableWidgetSelectionRange(0, 0, 1, 0), True)
    QTest.keyClick(dialog.table, "f")
    QTest.keyClicks(dialog.table.focusWidget(), "emale")
    user.press("Apply", dialog)
    user.settle()
    user.command("Speakers…")
    user.answer(tmp_path / "people.csv")
    user.press("Add a table…", QApplication.activeModalWidget())
    user.settle()
    assert user.workspace.data.opened.speaker_attributes == {
        "ann": {"sex": "female", "town": "Oulu"},
        "bea": {"sex": "female", "town": "Espoo"},
        "cal": {"town": "Espoo"},
    }
    user.choose(user.window.side.settings.where, "Town: Espoo")
    user.settle()
    assert rows.model.first.count == 8 and {"Sex", "Town"} <= set(rows.model.first.titles)
