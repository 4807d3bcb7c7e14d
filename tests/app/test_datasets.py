"""Several datasets in one project: nothing is replaced, and every score names its data."""

import csv
import shutil

import numpy as np
import openpyxl
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication, QMenu, QMessageBox

import phonotope
from phonotope.data.corpus.recordings import Tier
from phonotope_app.charts.views.label_mapping import NOT_SCORED, LabelMappingDialog
from phonotope_app.datasets.views.data_panel import ContentsTree
from tests.app.session import with_notes, write_table
from tests.helpers import SPEECH, blobs, small_corpus

YES, NO = QMessageBox.StandardButton.Yes, QMessageBox.StandardButton.No


def reopened(windows, user, path):
    user.workspace.document.save(path)
    user.settle()
    user.window.shut()
    (again := windows()).open(path)
    return again


def test_a_run_is_scored_on_another_dataset_and_all_results_are_kept(windows, tmp_path):
    user = windows()
    user.open(write_table(tmp_path / "first.csv"))
    run = user.train("lvq", rule="lvq1")
    compare = user.chart("Compare")
    compare.setCurrentWidget(compare.trials)
    compare.trials.folds.setValue(2)
    user.press("Compare the runs")
    compare.setCurrentWidget(compare.sweep)
    user.choose(compare.sweep.names[0], "Update rule")
    compare.sweep.values[0].setText("lvq1, glvq")
    user.press("Sweep", compare.sweep)
    user.settle()

    user.open(write_table(tmp_path / "second.csv", ("a", "b", "other"), 60))
    data, table = user.workspace.data, user.tabs.summary.full_table
    assert [each.name for each in data.every] == ["first.csv", "second.csv"]
    assert user.runs.current is None and run.spec.paths == (str(tmp_path / "first.csv"),)
    user.select(user.window.runs.list, run.name)
    user.chart("Scores")
    assert (data.name, table.heading.text()) == ("first.csv", "Scores on first.csv")
    user.select(user.window.data.list, "second.csv")
    assert table.heading.text() == "Scores on second.csv" and not table.values

    user.press("Score on…")
    menu = QApplication.activePopupWidget()
    next(each for each in menu.actions() if each.text() == "second.csv").trigger()
    menu.close()
    user.settle()
    assert "40 rows" in table.about.text() and "other (33%)" in table.about.text()
    user.command("Label mapping…")
    model = user.window.findChild(LabelMappingDialog).table.model()
    assert [model.index(0, column).data() for column in (0, 1)] == ["other", NOT_SCORED]
    model.setData(model.index(0, 1), "c")
    user.press("Score")
    user.settle()
    assert "60 rows" in table.about.text() and "second.csv" in user.tabs.front.scene.scored
    shown = table.values

    user = reopened(windows, user, tmp_path / "study.phonotope")
    assert user.tabs.summary.full_table.values == shown and "Accuracy" in shown
    assert user.workspace.scores().label_mapping["other"] == "c"
    compare = user.chart("Compare")
    assert compare.trials.table.rowCount() == 3 and compare.sweep.table.rowCount() == 2
    compare.setCurrentWidget(compare.sweep)
    user.press("Train the best")
    user.settle()
    assert user.runs.current.dataset == user.workspace.data.every[0].id
    assert user.workspace.layout.tab == "Codebook"


def test_speech_is_added_to_confirmed_annotated_and_read_again(windows, tmp_path):
    user = windows()
    data, project = user.workspace.data, user.workspace.project
    user.open(folder := small_corpus(tmp_path / "speech", each=2))
    guess = user.window.data.guess
    assert guess.isVisible() and data.corpus.speaker_source in guess.text()
    assert "speaker0, speaker1" in guess.text()
    user.press("Confirm")
    user.settle()
    assert not guess.isVisible()
    user.choose(user.window.side.settings.labels, "words")
    user.settle()
    run = user.train("som", shape="4x4")

    tree = user.window.data.findChild(ContentsTree)
    tree.setCurrentItem(tree.findItems("speaker2", Qt.MatchFlag.MatchRecursive)[0])
    tree.customContextMenuRequested.emit(QPoint(-1, -1))
    (menu := tree.findChild(QMenu)).actions()[0].trigger()
    menu.close()
    user.settle()
    assert {recording.speaker for recording in data.corpus.recordings if recording.test} == {
        "speaker2"
    }
    user.workspace.undo.undo()
    user.settle()

    name = data.recording.name
    tier = Tier(np.array([0.1]), np.array([0.4]), ("mine",))
    data.annotate("add tier", with_notes(data, name, tier))
    user.settle()
    assert data.recording.tiers["notes"].labels == ("mine",) and not run.spec.annotations
    user.command("Undo add tier")
    assert "notes" not in data.recording.tiers

    shutil.copy(SPEECH[-1], take := project.new_file("takes/take.flac"))
    user.workspace.add_take(take)
    user.settle()
    assert [each.name for each in data.every] == ["speech", "Takes"] and user.runs.current is run
    assert data.every[0].paths == (str(folder),) and data.recording.path == take
    user.select(user.window.runs.list, run.name)

    user.workspace.document.save(path := tmp_path / "study.phonotope")
    user.settle()
    user.window.shut()
    next(folder.rglob("*.wrd")).write_text("0 4000 edited\n")
    (user := windows()).open(path)
    assert "has changed" in user.messages
    user.press("Read again", user.window.banner)
    user.settle()
    data = user.workspace.data
    assert "has changed" not in user.messages and "edited" in data.opened.classes
    assert (data.label, data.options["speakers_confirmed"]) == ("words", True)


def test_answers_are_exported_for_the_run_s_sheet_and_nothing_is_replaced_unasked(user, tmp_path):
    book = openpyxl.Workbook()
    for sheet, rows in ((book.active, 30), (book.create_sheet("women"), 21)):
        sheet.append(["x", "y", "class"])
        for row, code in zip(*blobs(rows, 2), strict=True):
            sheet.append([*row.tolist(), "abc"[code]])
    book["women"]["A5"] = book["women"]["B5"] = None
    book.save(tmp_path / "two.xlsx")
    user.open(tmp_path / "two.xlsx")
    user.command("Reading options…")
    user.set(QApplication.activeModalWidget().form.fields["sheet"], "women")
    user.press("Read again", QApplication.activeModalWidget())
    user.settle()
    user.train("kmeans", n_clusters=3)
    for command, name in (("Export the answers…", "answers"), ("Export the features…", "rows")):
        user.answer(tmp_path / name)
        user.command(command)
        user.settle()
    with (tmp_path / "answers.csv").open(encoding="utf-8-sig") as file:
        answers = list(csv.DictReader(file))
    assert [each["distance"] == "" for each in answers] == [index == 3 for index in range(21)]
    assert len((tmp_path / "rows.csv").read_text().splitlines()) == 22

    for command, suffix in (("Save as…", ".phonotope"), ("Export the model…", ".npz")):
        (kept := tmp_path / f"exp.v2{suffix}").write_text("mine")
        user.answer(tmp_path / "exp.v2", NO, tmp_path / "exp.v3")
        user.command(command)
        user.settle()
        assert kept.read_text() == "mine" and (tmp_path / f"exp.v3{suffix}").exists()
    user.answer(tmp_path / "exp.v2", YES)
    user.command("Export the model…")
    user.settle()
    assert len(phonotope.load(kept).prototypes) == 3
