"""Label files that change behind the project's back: an older copy, or a later alignment."""

# ruff: noqa: F811

import shutil

import pytest

from phonotope.data.corpus.annotations import AnnotationLayer
from phonotope.data.corpus.recordings import Tier
from phonotope.data.corpus.settling import conflicts_in
from phonotope.data.sources import open_corpus
from phonotope_app.labelling.label_export import export_labels
from tests.app.test_aligning import interviews, parts  # noqa: F401
from tests.app.test_checking import check
from tests.app.test_realigning import TEXT, study  # noqa: F401
from tests.helpers import cli, refusal
from tests.plugins.readers.samples import textgrid, write
from tests.transcribed import one_recording, sentences, text_of, transcribed_corpus

FORMATS = pytest.mark.parametrize("suffix", [".TextGrid", ".eaf"])


def answer(study, choice):
    study.session.workspace.messages.shown["lost edits"].actions[choice]()
    study.session.settle()


def reopen(study):
    path = study.corpus.parent / "study.phonotope"
    study.session.save(path)
    study.session.open_project(path)
    study.read_again()


def rounded(tier):
    return [(round(start, 2), round(end, 2), label) for start, end, label in tier.spans()]


@FORMATS
def test_edits_that_an_open_editor_overwrote_are_restored_beside_its_own(study, suffix):
    study.start()
    study.export(suffix)
    path = study.corpus / f"take0{suffix}"
    opened = path.read_text()
    for old, new in ("AY1", "UH1"), ("UH1", "UH2"):
        study.relabel("phones", old, new)
        study.export(suffix)
    assert "no longer have" not in study.session.messages
    path.write_text(opened.replace("AW1", "OY1"))
    reopen(study)
    assert "exported into them: phones in take0." in study.session.messages
    answer(study, "Restore my work")
    study.export(suffix)
    labels = open_corpus([study.corpus], {}).recordings[0].tiers["phones"].labels
    assert "UH2" in labels and "OY1" in labels and "no longer have" not in study.session.messages


@FORMATS
@pytest.mark.parametrize("checked", [[], ["phones"]])
def test_tiers_that_an_open_editor_never_had_are_restored(study, suffix, checked):
    study.session.open(interviews(study.corpus, ["Ann", "Bob"]))
    study.export(suffix)
    path = study.corpus / f"first{suffix}"
    opened = path.read_bytes()
    study.align()
    study.relabel("phones", study.tier("phones").labels[2], "UH1")
    check(study, *checked)
    study.export(suffix)
    before = {name: study.tier(name) for name in ("words", "phones")}
    path.write_bytes(opened)
    reopen(study)
    answer(study, "Restore my work")
    study.export(suffix)
    study.align()
    for name, tier in before.items():
        assert study.tier(name).labels == tier.labels and study.tier(name).origin == tier.origin


def test_a_correction_may_be_taken_back_in_either_program(study):
    study.start()
    study.export()
    for old, new in ("AY1", "UH1"), ("UH1", "AY1"), ("AW1", "OY1"):
        study.relabel("phones", old, new)
        study.export()
        assert "no longer have" not in study.session.messages
    study.edit_file("take0.TextGrid", '"OY1"', '"AW1"')
    answer(study, "Use the files'")
    reopen(study)
    assert "AW1" in study.text("phones") and "no longer have" not in study.session.messages


def test_a_tier_that_is_checked_in_praat_gets_only_the_users_unexported_changes(study):
    study.start()
    study.export()
    expected = [
        (*span[:2], span[2].replace("AY1", "UH1")) for span in rounded(study.tier("phones"))
    ]
    study.aligning.choose("", "", {"please": "P L IH1 S"})
    study.align()
    assert "IH1 S" in study.text("phones")
    study.relabel("phones", "AY1", "UH1")
    study.edit_file("take0.TextGrid", '""words"", ""phones""', '""words""')
    study.export()
    labels = [span[2] for span in expected]
    assert list(study.tier("phones").labels) == labels and study.tier("phones").origin != "model"


@pytest.mark.parametrize("first_by_command", [True, False])
def test_the_command_does_not_change_what_was_checked_in_the_window(study, first_by_command):
    transcribed_corpus(study.corpus, 2)
    (study.corpus / "take0.txt").write_text(TEXT)
    folder, dictionary = study.corpus.parent / "aligned", study.corpus.parent / "own.dict"
    if first_by_command:
        cli("align", study.corpus, "-o", folder)
    study.session.open(study.corpus)
    if not first_by_command:
        study.align()
    study.relabel("phones", "AY1", "UH1")
    check(study, "phones")
    checked = rounded(study.tier("phones"))
    for phones in "P L IH1 S", "B L IY1 Z":
        dictionary.write_text(f"please {phones}\n")
        cli("align", study.corpus, "-o", folder, "--dictionary", dictionary, "--force")
        reopen(study)
        assert rounded(study.tier("phones")) == checked


def test_a_check_that_was_made_in_praat_outlasts_renaming_the_other_speaker(study):
    study.session.open(interviews(study.corpus, ["Ann", "Bob"]))
    study.align()
    study.export()
    study.edit_file("first.TextGrid", '""Ann - phones"", ', "")
    study.edit_file("first.TextGrid", '\n"Bob - phones"', '\n"Robert - phones"')
    assert study.tier("Ann - phones").origin != "model"
    assert study.tier("Robert - phones").origin == "model"


def overwritten_correction(study, *further):
    """Exports a correction, and any further (old, new) labels, and then saves an older copy."""
    study.start()
    study.export()
    path = study.corpus / "take0.TextGrid"
    opened = path.read_text()
    for old, new in ("AY1", "UH1"), *further:
        study.relabel("phones", old, new)
    study.export()
    path.write_text(opened)


def test_aligning_waits_for_the_choice_about_lost_work(study):
    overwritten_correction(study)
    assert "not aligned until you choose" in study.align()
    answer(study, "Restore my work")
    assert "Aligned 2 of 2" in study.align() and "UH1" in study.text("phones")


def test_an_export_waits_for_the_choice_about_lost_work(study, tmp_path):
    overwritten_correction(study)
    study.export()
    assert "no longer have work" in study.session.messages
    study.session.save(tmp_path / "study.phonotope")
    command = "export-labels", tmp_path / "study.phonotope", "-o", tmp_path / "out"
    assert "no longer have work" in refusal(*command)
    cli(*command, "--keep", "mine")
    assert "UH1" in (tmp_path / "out" / "take0.TextGrid").read_text()


def test_aligning_takes_up_new_recordings_and_edited_files(study):
    study.start()
    study.export()
    path = study.corpus / "take0.TextGrid"
    path.write_text(path.read_text().replace('"AY1"', '"UH1"'))
    transcribed_corpus(study.corpus, 3)
    (study.corpus / "take0.txt").write_text(TEXT)
    assert "Aligned 3 of 3" in study.align()
    study.export()
    assert "UH1" in study.text("phones") and "changed" not in study.session.messages


def test_the_user_chooses_if_a_checked_tier_was_both_corrected_and_aligned_again(study):
    transcribed_corpus(study.corpus, 2)
    (study.corpus / "take0.txt").write_text(TEXT)
    folder = study.corpus.parent / "aligned"
    cli("align", study.corpus, "-o", folder)
    study.session.open(study.corpus)
    check(study, "phones")
    path = folder / "take0.TextGrid"
    path.write_text(path.read_text().replace('"AY1"', '"UH1"'))
    dictionary = write(study.corpus.parent / "own.dict", "please P L IH1 S\n")
    cli("align", study.corpus, "-o", folder, "--dictionary", dictionary)
    study.read_again()
    in_file = [conflict.in_file[2] for conflict in conflicts_in(study.session.data.corpus)]
    assert {"UH1", "IH1"} <= set(in_file) and "IY1 Z" in study.text("phones")


@pytest.mark.parametrize("name", ["word", "word@Eleni"])
def test_a_transcript_that_is_read_as_words_gains_one_aligned_tier_of_words(study, name):
    times = one_recording(study.corpus / "talk.wav", 1).tolist()
    transcript = {name: [(*times, text_of(sentences()[0]))]}
    write(study.corpus / "talk.TextGrid", textgrid(transcript, times[-1]))
    study.session.open(study.corpus)
    for _ in range(2):
        study.align()
        study.export()
    check(study, "words (model)")
    study.export()
    study.export()
    names = [tier.name for tier in study.session.data.recording.file_tiers]
    assert names == [name, "words (model)", "phones"]


def test_a_label_is_restored_to_an_interval_whose_boundary_was_moved_meanwhile(study):
    overwritten_correction(study)
    study.read_again()
    index = study.tier("phones").labels.index("AY1")
    start = float(study.tier("phones").starts[index])
    study.tiers.move_boundary(start, start + 0.02)
    study.read_again()
    answer(study, "Restore my work")
    assert study.tier("phones").labels[index] == "UH1"
    assert study.tier("phones").starts[index] == pytest.approx(start + 0.02)


def test_one_boundary_that_is_back_at_its_old_time_is_noticed(study):
    one_recording(study.corpus / "talk.wav", 1)
    path = study.corpus / "talk.TextGrid"

    def save_in_praat(end):
        write(path, textgrid({"vowels": [(0, 0.2, ""), (0.2, end, "i"), (end, 2, "")]}))

    save_in_praat(0.35)
    study.session.open(study.corpus)
    study.tiers.activate_named("vowels")
    study.tiers.move_boundary(0.2, 0.22)
    study.export()
    save_in_praat(0.365)
    study.read_again()
    answer(study, "Restore my work")
    assert study.tier("vowels").spans() == [(0.22, 0.365, "i")]


@FORMATS
@pytest.mark.parametrize("copied", [False, True])
def test_a_generated_tier_that_is_corrected_in_its_file_is_not_made_again(study, suffix, copied):
    def generate(label):
        tiers = {name: Tier.of_spans([(0.1, 0.5, label)]) for name in ("take0", "take1")}
        study.session.data.show_generated(AnnotationLayer.of_generated("spread", tiers))
        study.session.settle()

    study.session.open(transcribed_corpus(study.corpus, 2))
    generate("first")
    folder = study.corpus.parent / "student" if copied else study.corpus
    export_labels(study.session.workspace, folder, suffix, lambda question: True)
    study.session.settle()
    if copied:
        shutil.copytree(folder, study.corpus, dirs_exist_ok=True)
    study.edit_file(f"take0{suffix}", "first", "corrected")
    for label in "second", "third":
        generate(label)
        study.export(suffix)
        recordings = study.session.data.corpus.recordings
        assert [one.tiers["spread"].labels for one in recordings] == [("corrected",), (label,)]


def test_an_edit_while_the_files_are_read_again_does_not_cancel_the_alignment(study):
    study.start()
    study.tiers.activate_named("phones")
    study.session.confirmations.clear()
    study.aligning.align()
    study.tiers.set_label(study.tier("phones").labels.index("AY1"), "UH1")
    study.session.settle()
    assert "Aligned 2 of 2" in study.session.confirmations[-1].text and "UH1" in study.text(
        "phones"
    )


def test_an_older_copy_with_a_speakers_earlier_name_is_noticed(study):
    study.session.open(interviews(study.corpus, ["Ann", "Bob"]))
    study.align()
    study.export()
    study.edit_file("first.TextGrid", '\n"Ann"', '\n"Anna"')
    opened = (study.corpus / "first.TextGrid").read_text()
    study.align()
    study.relabel("Anna - phones", study.tier("Anna - phones").labels[2], "UH1")
    study.export()
    (study.corpus / "first.TextGrid").write_text(opened)
    study.read_again()
    answer(study, "Restore my work")
    study.align()
    study.export()
    assert "UH1" in study.text("Anna - phones")
    assert set(study.tier("phones").speakers) == {"Anna", "Bob"}


def test_an_edit_that_agrees_with_the_older_copy_hides_no_other_loss(study):
    overwritten_correction(study, ("AW1", "OY1"))
    study.relabel("phones", "OY1", "AW1")
    study.read_again()
    answer(study, "Restore my work")
    assert "UH1" in study.text("phones") and "OY1" not in study.text("phones")
