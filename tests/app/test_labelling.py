"""Labelling by ear in the real window: questions, names, relabelled rows, checks and exports."""

import re
import shutil
from contextlib import closing

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMessageBox

import phonotope
from phonotope.charts.chart_input import Selection
from phonotope.charts.scene import Texts
from phonotope.data.corpus.annotations import AnnotationLayer, Annotations
from phonotope.data.corpus.overlay import annotated
from phonotope.data.frontend import Features
from phonotope.data.sources import open_source
from phonotope.labelling.naming import named_tiers
from phonotope.labelling.relabelling import label_of, relabelled
from phonotope.store import recovery
from phonotope.store.project import Project, save_project
from phonotope.store.tier_export import export_tiers
from phonotope.training.partition import open_rows
from phonotope_app.labelling.labelling import relabel
from phonotope_app.scenes.label_style import LabelStyle
from tests.app.driver import wait
from tests.helpers import SPEECH, cli, refusal, small_corpus

Key = Qt.Key
NO_LABELS = shutil.ignore_patterns("*.phn", "*.wrd")


def read(folder):
    return open_source([folder], {})


def as_edited(dataset):
    return open_source(dataset.paths, dataset.options, annotations=dataset.annotations)


def tiers(corpus, name):
    """To the millisecond, which is all that an ELAN file holds."""
    return {
        each.name: list(zip(tier.starts.round(3), tier.ends.round(3), tier.labels, strict=True))
        for each in corpus.recordings
        if (tier := each.tiers.get(name))
    }


def enter(field, text):
    QTest.keyClicks(field, text)
    QTest.keyClick(field, Key.Key_Return)


def with_mfcc(user, *paths):
    user.open(*paths)
    view = user.chart("Label")
    user.choose(view.front_end, "MFCC (no download)")
    return view


def answer_truly(user, truth, count):
    """By a guess's key where one is right, and else by typing. Returns the spans and labels."""
    asking, field, given = user.window.labels.asking, user.tabs.front.ask.bar.field, {}
    for _ in range(count):
        user.until(lambda: asking.question)
        (name, start, end), guesses = asking.question.interval, asking.question.guesses
        given[name, start, end] = text = label_of(truth[name], start, end) or "sil"
        if text in guesses:
            QTest.keyClicks(field, str(guesses.index(text) + 1))
        else:
            enter(field, text)
        user.until(lambda: user.window.labels.labelling.idle)
    return given


@pytest.fixture
def labelled(tmp_path):
    return small_corpus(tmp_path / "labelled", 2, 2)


def test_unlabelled_speech_is_labelled_from_answers_and_exported(
    user, labelled, tmp_path, monkeypatch
):
    plain = shutil.copytree(labelled, tmp_path / "plain", ignore=NO_LABELS)
    truth = {each.name: each.tiers["phones"] for each in read(labelled).recordings}
    user.open(plain)
    monkeypatch.setattr(type(Features("whisper-base").weights()), "present", lambda _: False)
    user.command("Ask me")
    assert "Download" in user.workspace.messages.shown["weights"].actions
    assert user.window.labels.labelling.idle
    view, asking, data = user.tabs.front, user.window.labels.asking, user.workspace.data
    user.press("Use MFCC")
    user.until(lambda: asking.question)
    field, strip, first = view.ask.bar.field, user.window.strip.state, asking.question.interval
    assert (strip.recording.name, *strip.selection) == first and strip.span[0] <= first[1]
    assert user.window.focusWidget() is field

    QTest.keyClick(field, Key.Key_Right)
    assert asking.question.interval != first and not data.annotations
    QTest.keyClick(field, Key.Key_Left)
    enter(field, "=1+1")
    enter(field, "<b>&x")
    assert data.job is None, "An answer does not have the files read again."
    assert [each.text() for each in view.ask.bar.choices[:2]] == ["1:  <b>&&x", "2:  =1+1"]
    user.command("Undo answer")
    assert asking.position == 1 and asking.labels == ["=1+1"]
    user.command("Redo answer")
    view.ask.used.setCurrentRow(0)
    view.ask.used.itemClicked.emit(view.ask.used.item(0))
    assert asking.position == 2 and asking.label_counts == {"=1+1": 1, "<b>&x": 1}

    given = answer_truly(user, truth, 14)
    user.settle()
    assert all(asking.answer_of(span) == text for span, text in given.items())
    trials = user.window.labels.labelling.kept["trials mfcc by-ear"]
    right = sum(given[name, start, end] == guess for name, start, end, guess in trials)
    assert (asking.estimate.right, asking.estimate.count) == (right, len(trials)) and trials
    assert f"right for {right} of the last {len(trials)} random" in view.ask.estimate.text()
    assert data.corpus.model_labels == {"spread"} and user.workspace.label() == "by-ear"
    for each in data.corpus.recordings:
        spread = each.tiers["spread"]
        assert (spread.ends - spread.starts).sum() > each.seconds - 0.05
        assert all(label_of(spread, *s[1:]) == x for s, x in given.items() if s[0] == each.name)

    # A recording that the user has corrected and checked is not spread over again.
    editing, checked = user.window.strip.tiers, strip.recording.name
    editing.activate_named("spread")
    editing.set_label(0, "mine")
    user.command("Mark the tier as checked")
    answer_truly(user, truth, 1)
    assert tiers(data.corpus, "spread")[checked][0][2] == "mine"

    (out := tmp_path / "out").mkdir()
    user.answer(out)
    user.command("Export the labels as TextGrids…")
    user.settle()
    shutil.copytree(plain, out, dirs_exist_ok=True)
    again = read(out)
    (by_model,) = again.model_labels
    assert tiers(again, "by-ear") == tiers(data.corpus, "by-ear")
    assert tiers(again, "spread") | tiers(again, by_model) == tiers(data.corpus, "spread")
    assert list(tiers(again, "spread")) == [checked]
    assert {path.suffix for path in plain.rglob("*.*")} == {".flac"}

    edited = next(out.rglob("*.TextGrid"))
    mine = re.sub(r'text = ".+"', 'text = "changed"', edited.read_text("utf-8"), count=1)
    edited.write_text(mine, "utf-8")
    for reply, kept in (
        (QMessageBox.StandardButton.No, True),
        (QMessageBox.StandardButton.Yes, False),
    ):
        user.answer(out, reply)
        user.command("Export the labels as TextGrids…")
        user.settle()
        assert (edited.read_text("utf-8") == mine) == kept


def test_labelling_goes_on_when_a_folder_is_added(user, labelled, tmp_path):
    first, second = sorted(path for path in labelled.iterdir() if path.is_dir())
    for folder in first, second:
        shutil.copytree(folder, tmp_path / "plain" / folder.name, ignore=NO_LABELS)
    view = with_mfcc(user, tmp_path / "plain" / first.name)
    asking, data, field = user.window.labels.asking, user.workspace.data, view.ask.bar.field
    labelling = user.window.labels.labelling
    user.press("Start")
    for text in ("ae", "sh", None, "iy", "ae", "sh", "æ"):
        user.until(lambda: asking.question and labelling.idle)
        if text is None:
            skipped = asking.question.interval
            QTest.keyClick(field, Key.Key_Right)
        else:
            field.setText(text)
            QTest.keyClick(field, Key.Key_Return)
    user.settle()
    assert asking.label_counts == {"ae": 3, "sh": 2, "iy": 1}, "æ is the ae that is shown so"
    assert {each.text()[4:] for each in view.ask.bar.choices[:3]} == {"æ", "ʃ", "i"}
    row = user.window.strip.tiers.active
    for index, name in enumerate(["ae", "iy", "sh"]):
        item = view.ask.used.item(index)
        assert item.text() == row.text_of(name) != name
        assert list(item.background().color().getRgb()) == row.style.tints([name])[0].tolist()

    estimate, sound = asking.estimate, labelling.recordings[skipped[0]].path
    data.add_folder(str(tmp_path / "plain" / second.name))
    user.settle()
    name = data.find(sound).name
    assert name != skipped[0] and labelling.kept_spans("skipped by-ear") == [(name, *skipped[1:])]
    assert asking.estimate == estimate and estimate.count == 1
    assert user.workspace.label() == "by-ear" and asking.question
    assert len(tiers(data.corpus, "spread")) == len(data.corpus.recordings) == 4
    user.command("Undo add folder")
    user.settle()
    assert labelling.kept_spans("skipped by-ear") == [skipped] and asking.estimate == estimate


def test_edited_tiers_stay_when_the_takes_join_their_dataset(user, labelled):
    user.open(labelled)
    workspace, data = user.workspace, user.workspace.data
    edited, count = data.corpus.recordings[0], len(data.corpus.recordings)
    relabel(data, "answer", "by-ear", [(edited.name, 0.1, 0.2)], "s")
    workspace.project.takes_folder.mkdir(parents=True, exist_ok=True)
    workspace.add_take(shutil.copy(SPEECH[-1], workspace.project.takes_folder / "take.flac"))
    user.settle()
    user.press("Add to labelled")
    user.settle()
    assert len(data.corpus.recordings) == count + 1
    assert data.find(edited.path).tiers["by-ear"].labels == ("s",)


def test_new_names_reach_every_dataset_that_has_them(user, labelled, tmp_path):
    data, naming = user.workspace.data, user.window.labels.naming
    user.open(labelled)
    run, own = user.train("kmeans", n_clusters=3), data.current
    user.runs.select(Selection(units=(0, 1, 2)))
    naming.name("iy")
    user.settle()
    user.open(shutil.copytree(labelled, tmp_path / "other", ignore=NO_LABELS))
    other = data.current
    user.workspace.select_run(run)
    data.choose(other)
    user.settle()
    user.command("Label the dataset with the names")
    user.settle()
    user.workspace.select_run(run)
    user.runs.select(Selection(units=(0, 1, 2)))
    naming.name("eh")
    user.settle()
    for dataset in own, other:
        found = tiers(as_edited(dataset), "names")
        assert {label for each in found.values() for *_, label in each} == {"eh"}
    rows = {row.name: row.style for row in user.window.strip.tiers.rows}
    assert (rows["names"].tints(["eh"]) == rows["phones"].tints(["ih"])).all()

    (later := tmp_path / "later").mkdir()
    shutil.copy(SPEECH[-1], later)
    data.add_folder(str(later), other)
    user.until(lambda: len(tiers(data.corpus, "names") if data.corpus else ()) == 5)


def test_a_new_ipa_symbol_joins_an_arpabet_tier_under_its_arpabet_name():
    style = LabelStyle(["iy", "sh", "h#", "r"])
    typed = ["ʃ", "æ", "tʃ", "j", "ae", "e", "y", "ø", "noise"]
    stored = ["sh", "ae", "ch", "y", "ae", "e", "y", "ø", "noise"]
    assert [*map(style.label_for, typed)] == stored
    assert LabelStyle([*style.labels, style.label_for("æ")]).text_of("sh") == "ʃ"
    assert LabelStyle(["IY1", "SH", "sil"]).label_for("θ") == "TH"
    for labels in ([], ["ʃ", "i"], ["one", "two"]):
        assert LabelStyle(labels).label_for("æ") == "æ"


def test_a_project_s_tiers_are_exported_from_the_command_line(labelled, tmp_path):
    files, path, out = read(labelled), tmp_path / "work.phonotope", tmp_path / "out"
    words = {each.name: each.tiers["words"] for each in files.recordings}
    edits = relabelled(
        Annotations(), files, "phones", [(files.recordings[0].name, 0.1, 0.2)], "=1+1"
    )
    edits = edits.with_generated(AnnotationLayer.of_generated("spread", words))
    with closing(Project()) as project:
        project.datasets.append(project.new_dataset([str(labelled)], annotations=edits))
        save_project(project, path)
        found = cli("export-labels", path, "-o", out, "--format", "elan")
    assert (found["files"], found["model_labelled"]) == (4, ["spread"])
    shutil.copytree(labelled, out, dirs_exist_ok=True, ignore=NO_LABELS)
    again, wanted = read(out), annotated(files, edits)
    assert all(tiers(again, name) == tiers(wanted, name) for name in ("phones", "words", "spread"))
    assert again.model_labels == {"spread"}
    corrected = next(out.rglob("*.eaf"))
    corrected.write_text(corrected.read_text("utf-8").replace("VALUE>", "VALUE>x", 1), "utf-8")
    assert "--overwrite" in refusal("export-labels", path, "-o", out, "--format", "elan")
    assert "labelled" in refusal("export-labels", path, "-o", out, "--dataset", "other")


def test_every_exported_file_has_the_same_tiers_in_one_order(labelled, tmp_path):
    plain = shutil.copytree(labelled, tmp_path / "plain", ignore=NO_LABELS)
    files, names = read(plain), [each.name for each in read(plain).recordings]
    edits = relabelled(Annotations(), files, "tones", [(names[1], 0.1, 0.2)], "H")
    edits = relabelled(edits, files, "by-ear", [(names[2], 0.1, 0.2)], "s")
    for path in export_tiers(annotated(files, edits), tmp_path / "out"):
        assert re.findall(r'name = "(.*)"', path.read_text("utf-8")) == ["by-ear", "tones"]


def test_names_and_relabelled_rows_are_undone_and_survive_a_crash(user, labelled, tmp_path):
    before = {path: path.read_bytes() for path in labelled.rglob("*.*")}
    user.open(labelled)
    run, data = user.train("som", shape="4x4"), user.workspace.data
    trained, field = run.model, user.window.labels.name_panel.field
    for units, name in (((0, 1), "=1+1"), ((5,), "<b>"), ((6,), "=1+1")):
        user.runs.select(Selection(units=units))
        user.command("Name the selected units")
        enter(field, name)
    user.settle()
    assert run.model.unit_names == {0: "=1+1", 1: "=1+1", 5: "<b>", 6: "=1+1"}
    written = next(x for x in user.chart("Map").scene.layers if isinstance(x, Texts)).texts
    assert set(filter(None, written)) == {"=1+1", "<b>"}
    named = named_tiers(run.model, open_rows(run.spec, run.model)[0])
    for each in data.corpus.recordings:
        assert each.tiers["names"].labels == named[each.name].labels
    assert "=1+1" in {label for each in named.values() for label in each.labels}
    assert data.corpus.model_labels == {"names"} and user.workspace.label() == "phones"
    user.answer(tmp_path / "named.npz")
    user.command("Export the model…")
    user.settle()
    assert phonotope.load(tmp_path / "named.npz").unit_names == run.model.unit_names
    for _ in range(3):
        user.command("Undo naming")
    user.settle()
    assert run.model is trained and not data.corpus.model_labels
    user.command("Redo naming")

    user.runs.select(Selection())
    rows, old = user.chart("Rows"), tiers(data.corpus, "phones")
    rows.filter.setText("phones=s")
    user.until(lambda: " of " in rows.summary.text())
    QTest.keyClick(rows.table, Key.Key_A, Qt.KeyboardModifier.ControlModifier)
    user.command("Relabel the selected rows…")
    enter(QApplication.activeModalWidget().field, "<b>")
    user.settle()
    wanted = {k: [(a, b, "<b>" if x == "s" else x) for a, b, x in own] for k, own in old.items()}
    assert tiers(data.corpus, "phones") == wanted != old
    rows.filter.setText("phones=<b>")
    user.until(lambda: rows.model.rowCount() and "<b>" in rows.model.first.lines[0])
    user.command("Undo relabel rows")
    assert tiers(data.corpus, "phones") == old
    user.command("Redo relabel rows")
    user.settle()

    # What a killed window leaves behind is its working folder, without the locks.
    folder = user.workspace.project.folder
    shutil.copytree(folder, folder.with_name("killed"))
    (work,) = recovery.abandoned()
    project = recovery.recover(work)
    corpus = as_edited(project.datasets[0])
    assert tiers(corpus, "phones") == wanted
    assert project.runs[0].model.unit_names == {0: "=1+1", 1: "=1+1"}
    project.close()
    assert {path: path.read_bytes() for path in labelled.rglob("*.*")} == before


def test_a_wrong_label_is_found_and_similar_spans_are_labelled(user, tmp_path):
    folder = small_corpus(tmp_path / "speech", 2, 5)
    view, data = with_mfcc(user, folder), user.workspace.data
    labels, strip = user.window.labels, user.window.strip
    user.command("Find wrong labels")
    user.press("Check the labels")
    user.settle()
    first, second, third = labels.doubts.matches[:3]
    table = view.doubts.table
    assert strip.state.selection == first.interval[1:]
    QTest.keyClicks(table, "12")
    QTest.keyClicks(table, "q")
    enter(view.doubts.bar.field, "x")
    now = [labels.labelling.label_of(each.interval, "phones") for each in (first, second, third)]
    assert now == [first.label, second.proposal, "qx"]
    outcomes = [table.item(line, 6).text() for line in range(4)]
    written = strip.tiers.active.text_of(second.proposal)
    assert outcomes == ["kept", f"changed to {written}", "changed to qx", ""]
    user.press("Check the labels")
    user.settle()
    assert first.interval not in [each.interval for each in labels.doubts.matches]

    recording = next(each for each in data.corpus.recordings if "s" in each.tiers["phones"].labels)
    data.show(recording)
    strip.tiers.activate_named("phones")
    strip.tiers.select_interval(strip.tiers.active.tier.labels.index("s"))
    user.command("Find similar spans")
    user.settle()
    spans = [each.interval for each in labels.similar.matches[:4]]
    assert np.mean([labels.labelling.label_of(span, "phones") in "sz" for span in spans]) > 0.7
    for _ in range(3):
        QTest.keyClick(view.similar.table, Key.Key_Down, Qt.KeyboardModifier.ShiftModifier)
    assert (strip.state.recording.name, *strip.state.selection) == spans[3]
    enter(view.similar.field, "hiss")
    wait(1)
    assert [view.similar.table.item(line, 4).text() for line in range(5)] == ["hiss"] * 4 + [""]
    user.command("Undo label similar spans")
    assert not tiers(data.corpus, "by-ear")
