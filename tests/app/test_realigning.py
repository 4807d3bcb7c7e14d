"""Aligning again, after the transcript, the speakers or the label files have changed."""

import shutil
from itertools import pairwise

import parselmouth
import pytest
from parselmouth.praat import call

from phonotope.data.corpus.editing import with_correction
from phonotope.data.sources import open_corpus
from phonotope.phonetics.token_correction import TokenCorrection
from phonotope_app.labelling.label_export import export_labels
from tests.app.test_aligning import interviews, parts  # noqa: F401
from tests.helpers import cli
from tests.plugins.readers.samples import textgrid, write
from tests.transcribed import one_recording, sentences, text_of, transcribed_corpus

TEXT = "please enter a new extension followed by pound"


class Study:
    def __init__(self, session, aligning, tiers, folder):
        self.session, self.aligning, self.tiers, self.corpus = session, aligning, tiers, folder

    def start(self, text=TEXT, count=2):
        transcribed_corpus(self.corpus, count)
        (self.corpus / "take0.txt").write_text(text)
        self.session.open(self.corpus)
        self.align()

    def align(self):
        """Returns all that the user is told."""
        self.session.confirmations.clear()
        self.aligning.align()
        self.session.settle()
        return self.session.messages + " ".join(one.text for one in self.session.confirmations)

    def edit_file(self, name, old, new):
        path = self.corpus / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new, 1))
        self.read_again()

    def read_again(self):
        self.session.data.read_again(self.session.data.current)
        self.session.settle()

    def relabel(self, name, old, new):
        self.tiers.activate_named(name)
        self.tiers.set_label(self.tiers.active.tier.labels.index(old), new)
        self.session.settle()

    def export(self, suffix=".TextGrid"):
        def agree(question):
            assert "lost" not in question
            return True

        export_labels(self.session.workspace, self.corpus, suffix, agree)
        self.session.settle()

    def tier(self, name):
        return self.session.data.recording.tiers[name]

    def text(self, name):
        return " ".join(self.tier(name).labels)


@pytest.fixture
def study(session, parts, tmp_path):  # noqa: F811
    return Study(session, parts[0], parts[2], tmp_path / "corpus")


def test_a_missing_word_is_added_beside_a_typed_phone(study):
    study.start(TEXT.replace(" a ", " "))
    study.relabel("phones", "ER0", "AO1")
    study.edit_file("take0.txt", " new", " a new")
    for _ in range(2):
        assert "Aligned 2 of 2" in study.align()
        assert study.text("words") == TEXT and "AO1" in study.text("phones")


@pytest.mark.parametrize(
    "wrong", ["check the number and dial again the conference has been extended", "a " * 300]
)
def test_a_wrong_transcript_takes_nothing_from_a_corrected_utterance(study, wrong):
    study.start(count=6)
    study.relabel("phones", "L", "W")
    phones = study.tier("phones").spans()
    study.edit_file("take0.txt", TEXT, f"please {wrong}")
    told = study.align()
    assert "Aligned 5 of 6" in told and " the sound. Mend" in told
    assert study.tier("phones").spans() == phones


def test_a_typed_capital_stays(study):
    study.start()
    study.relabel("words", "please", "Please")
    for _ in range(3):
        study.align()
    assert study.tier("words").labels[0] == "Please"


def test_a_note_says_that_a_changed_word_keeps_its_corrected_phones(study):
    study.start(TEXT.replace("by", "my"))
    study.relabel("phones", "AY1", "AO1")
    study.relabel("words", "my", "by")
    study.edit_file("take0.txt", " my ", " by ")
    assert "not those of the dictionary: 'by' in take0" in study.align()
    assert "M AO1" in study.text("phones")


@pytest.mark.parametrize("corrects", [False, True])
def test_a_renamed_speaker_takes_their_phones_along(study, corrects):
    study.session.open(interviews(study.corpus, ["Ann", "Bob"]))
    study.align()
    if corrects:
        study.relabel("Bob - phones", study.tier("Bob - phones").labels[1], "ZH")
    count, data = len(study.tier("phones")), study.session.data
    rejection = "first", "Bob - phones", 2, TokenCorrection(rejected=True)
    data.annotate("reject", with_correction(data.annotations, data.opened.files, *rejection))
    study.edit_file("first.TextGrid", '"Bob"', '"Robert"')
    for _ in range(2):
        assert "Aligned 5 of 5" in study.align()
        assert len(study.tier("phones")) == count
        assert ("ZH" in study.tier("Robert - phones").labels) == corrects
        assert study.tier("Robert - phones").corrections[2].rejected


def test_a_question_about_conflicting_edits_is_not_settled_by_aligning(study):
    study.start()
    study.export()
    study.relabel("phones", "AY1", "OY1")
    study.edit_file("take0.TextGrid", '"AY1"', '"UH1"')
    assert "not aligned until you choose" in study.align()
    assert "conflicting edits" in study.session.workspace.messages.shown


def test_an_exported_alignment_that_was_never_saved_is_no_correction(study, tmp_path):
    study.start(TEXT.replace("extension", "extenshun"))
    study.export()
    study.session.save(tmp_path / "study.phonotope")
    study.aligning.choose("", "", {"extenshun": "EH1 K S T IY1 N SH AH0 N"})
    study.align()
    study.export()
    study.session.open_project(tmp_path / "study.phonotope")
    study.aligning.choose("", "", {"extenshun": "IH0 K S T EH1 N SH AH0 N"})
    study.align()
    assert "IH0 K S T EH1" in study.text("phones")


def test_a_correction_made_in_praat_is_not_forgotten_in_an_elan_export(study):
    study.start()
    study.export()
    study.edit_file("take0.TextGrid", '"AY1"', '"UH1"')
    study.export(".eaf")
    study.align()
    assert "UH1" in study.text("phones")


@pytest.mark.parametrize("by_command", [False, True])
def test_elans_rounding_leaves_no_phones_overlapping(study, tmp_path, by_command):
    interviews(study.corpus, ["Ann", "Bob"])
    if by_command:
        cli("align", study.corpus, "-o", tmp_path / "aligned", "--features", "mfcc")
    study.session.open(study.corpus)
    if not by_command:
        study.align()
    for label in ("IY1", "K", "AY1"):
        study.relabel("Ann - phones", label, "ZH")
    study.export(".eaf")
    for _ in range(2):
        spans = study.tier("Ann - phones").spans()
        gaps = [second[0] - first[1] for first, second in pairwise(spans)]
        assert all(gap == 0 or gap > 0.001 for gap in gaps)
        study.session.workspace.undo.undo()
        study.session.settle()


def test_a_corrected_turn_follows_its_new_speaker(study):
    times = one_recording(study.corpus / "talk.wav", 3).tolist()
    turns = [(*times[at : at + 2], text_of(one)) for at, one in enumerate(sentences()[:3])]
    path = study.corpus / "talk.TextGrid"
    write(path, textgrid({"Ann": [turns[0], turns[2]], "Bob": [turns[1]]}, times[-1]))
    study.session.open(study.corpus)
    study.align()
    study.relabel("Ann - phones", "L", "ZH")
    count = len(study.tier("phones"))
    write(path, textgrid({"Ann": [turns[2]], "Bob": turns[:2]}, times[-1]))
    study.read_again()
    assert study.align() == "Aligned 3 of 3 utterances."
    assert len(study.tier("phones")) == count and "ZH" in study.tier("Bob - phones").labels


def test_saving_one_label_file_does_not_undo_an_edit_of_another_tier_in_the_other(study):
    study.start()
    study.export(".eaf")
    study.export()
    study.edit_file("take0.TextGrid", '"AY1"', '"UH1"')
    study.edit_file("take0.eaf", ">by<", ">buy<")
    study.edit_file("take0.TextGrid", '"AW1"', '"OY1"')
    assert "buy" in study.text("words") and "UH1 P OY1" in study.text("phones")


@pytest.mark.parametrize("file", ["own.dict", "aligned/guessed-words.dict"])
def test_the_window_aligns_with_the_commands_pronunciations(study, tmp_path, file):
    transcribed_corpus(study.corpus, 1)
    (study.corpus / "take0.txt").write_text(TEXT.replace("pound", "pownd"))
    command = "align", study.corpus, "-o", tmp_path / "aligned", "--features", "mfcc"
    cli(*command)
    (tmp_path / file).write_text("pownd\tP AW2 N D\n")
    cli(*command, *(["--dictionary", tmp_path / file] if file == "own.dict" else []))
    study.session.open(study.corpus)
    study.align()
    assert study.text("phones").endswith("P AW2 N D")


def test_a_phone_typed_back_to_the_label_in_the_file_stays(study):
    study.start()
    study.export()
    study.aligning.choose("", "", {"pound": "P AW2 N D"})
    study.align()
    study.relabel("phones", "AW2", "AW1")
    study.align()
    assert study.text("phones").endswith("P AW1 N D")


def test_corrected_phones_stay_without_their_tier_of_words(study):
    study.start()
    study.export()
    study.edit_file("take0.TextGrid", '"AY1"', '"UH1"')
    study.edit_file("take0.TextGrid", 'name = "words"', 'name = "gloss"')
    assert "the tier of words is missing" in study.align()
    assert "UH1" in study.text("phones")


@pytest.mark.parametrize(("edited", "other"), [(".eaf", ".TextGrid"), (".TextGrid", ".eaf")])
def test_a_speaker_who_is_renamed_in_one_of_two_files_is_not_doubled(study, edited, other):
    study.session.open(interviews(study.corpus, ["Ann", "Bob"]))
    study.align()
    study.export()
    study.export(".eaf")
    phones = study.text("phones")
    path = study.corpus / f"first{edited}"
    lines = path.read_text().splitlines(keepends=True)
    # Praat renames a tier, and not its mention in the list of the model's tiers.
    path.write_text("".join(x if "made the" in x else x.replace("Bob", "Robert") for x in lines))
    study.read_again()
    for suffix in (other, edited, other):
        assert study.text("phones") == phones
        assert set(study.tier("phones").speakers) == {"Ann", "Robert"}
        assert study.tier("Robert - phones").origin == "model"
        study.export(suffix)
    assert "Aligned 5 of 5" in study.align()


def test_an_export_warns_of_losing_a_correction_that_only_its_file_holds(study):
    study.start()
    study.export(".eaf")
    study.export()
    study.edit_file("take0.TextGrid", '"AY1"', '"UH1"')
    study.relabel("words", "please", "Please")
    study.export()
    study.edit_file("take0.eaf", ">AW1<", ">OY1<")
    questions = []
    export_labels(study.session.workspace, study.corpus, ".TextGrid", questions.append)
    study.session.settle()
    assert "lost, in 1 file: take0.TextGrid (phones)." in questions[0]


def test_a_deleted_remark_is_not_given_to_the_speaker_who_was_talking(study):
    times = one_recording(study.corpus / "talk.wav", 2).tolist()
    answer = (*times[1:], text_of(sentences()[1]))
    turns = {"Ann": [(*times[:2], TEXT)], "Bob": [(2.65, 3.2, "pound"), answer]}
    write(study.corpus / "talk.TextGrid", textgrid(turns, times[-1]))
    study.session.open(study.corpus)
    study.align()
    study.relabel("Bob - phones", "AW1", "OY1")
    phones = study.text("Ann - phones")
    study.edit_file("talk.TextGrid", '"pound"', '""')
    assert "In talk, Bob, at" in study.align()
    assert study.text("Ann - phones") == phones


def test_an_exported_edit_gives_way_to_a_later_one_in_that_file(study):
    study.start()
    study.export()
    study.relabel("phones", "AY1", "UH1")
    study.export(".eaf")
    study.edit_file("take0.eaf", ">UH1<", ">AY1<")
    assert "AY1" in study.text("phones") and not study.session.messages


def test_a_message_names_the_edits_that_are_not_used_if_both_files_were_edited(study):
    study.start()
    study.export()
    study.export(".eaf")
    study.edit_file("take0.TextGrid", '"AY1"', '"UH1"')
    study.edit_file("take0.eaf", ">AW1<", ">OY1<")
    assert "The edits in take0.TextGrid are not used" in study.session.messages


def test_a_speaker_whose_transcript_was_removed_is_named(study):
    study.session.open(interviews(study.corpus, ["Ann", "Bob"]))
    study.align()
    path = study.corpus / "first.TextGrid"
    ann = study.tier("Ann")
    write(path, textgrid({"Ann": ann.spans()}, study.session.data.recording.seconds))
    study.read_again()
    assert "no longer have a transcript: Bob in first." in study.align()
    assert study.text("phones") and len(study.tier("Bob - phones"))


def test_an_export_does_not_warn_of_losing_what_was_passed_on_to_the_other_file(study):
    study.start()
    study.relabel("phones", "AY1", "UH1")
    study.export(".eaf")
    study.relabel("phones", "AW1", "OY1")
    study.export()
    study.edit_file("take0.TextGrid", '"ER0"', '"AO1"')
    study.export(".eaf")
    assert {"UH1", "OY1", "AO1"} <= set(study.tier("phones").labels)


def test_a_project_without_runs_takes_up_edited_label_files_as_it_opens(study, tmp_path):
    study.start()
    study.export()
    study.session.save(tmp_path / "study.phonotope")
    path = study.corpus / "take0.TextGrid"
    path.write_text(path.read_text().replace('"AY1"', '"UH1"'))
    study.session.open_project(tmp_path / "study.phonotope")
    assert "UH1" in study.text("phones") and "has changed" not in study.session.messages


def align_a_second_speaker_after_an_export(study, suffix):
    times = one_recording(study.corpus / "talk.wav", 2).tolist()
    ann, bob = ([(*times[at : at + 2], text_of(sentences()[at]))] for at in (0, 1))
    path = write(study.corpus / "talk.TextGrid", textgrid({"Ann": ann}, times[-1]))
    study.session.open(study.corpus)
    study.align()
    study.relabel("phones", study.tier("phones").labels[2], "UH1")
    study.export(suffix)
    grid = parselmouth.read(str(path))
    call(grid, "Insert interval tier", 2, "Bob")
    call(grid, "Insert boundary", 2, bob[0][0])
    call(grid, "Set interval text", 2, 2, bob[0][2])
    grid.save(str(path))
    study.align()


def test_a_late_correction_to_the_first_speakers_old_tier_is_a_conflict(study):
    align_a_second_speaker_after_an_export(study, ".TextGrid")
    study.edit_file("talk.TextGrid", '"UH1"', '"OY1"')
    study.export()
    assert "the file has 'OY1'" in study.session.messages
    assert '"OY1"' in (study.corpus / "talk.TextGrid").read_text()


@pytest.mark.parametrize("suffix", [".TextGrid", ".eaf"])
def test_a_second_speaker_is_transcribed_after_an_export(study, suffix):
    align_a_second_speaker_after_an_export(study, suffix)
    study.relabel("phones", study.tier("phones").labels[4], "OY1")
    for _ in range(2):
        phones = study.tier("phones")
        assert set(phones.speakers) == {"Ann", "Bob"} and phones.labels[2:5:2] == ("UH1", "OY1")
        study.export(suffix)
        assert "Aligned 2 of 2" in study.align() and "no longer" not in study.session.messages
    assert len(open_corpus([study.corpus], {}).recordings[0].tiers["phones"]) == len(phones)


def test_a_copied_corpus_still_takes_each_tier_from_the_file_that_changed_it(study):
    study.start()
    study.export(".eaf")
    study.export()
    study.corpus = shutil.copytree(study.corpus, study.corpus.with_name("copy"))
    study.session.open(study.corpus)
    study.edit_file("take0.TextGrid", '"AY1"', '"UH1"')
    study.edit_file("take0.eaf", ">please<", ">Please<")
    assert "UH1" in study.text("phones") and "Please" in study.text("words")


@pytest.mark.parametrize(
    "glosses",
    [[(0, 1, "to eat"), (1, 2, "water")], [(0, 1, "to eat")], [(0, 1, "a door slams here")]],
)
def test_a_gloss_with_a_space_is_not_taken_for_the_transcript(study, glosses):
    one_recording(study.corpus / "list.wav", 1)
    words = [(0, 1, "troo"), (1, 2, "nero")]
    write(study.corpus / "list.TextGrid", textgrid({"Greek": words, "English": glosses}))
    study.session.open(study.corpus)
    assert "several tiers that may hold its transcript" in study.align()
