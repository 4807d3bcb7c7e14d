"""The ways in which an annotator could lose work, done in a workspace with its defaults."""

import os
import shutil
import time

import pympi
import pytest
import soundfile

from phonotope.data.corpus import tier_editing
from phonotope.data.corpus.annotations import AnnotationLayer
from phonotope.data.corpus.recordings import Tier
from phonotope.errors import InputError
from phonotope_app.labelling.label_export import export_labels
from phonotope_app.labelling.labelling import relabel
from phonotope_app.strip.tiers import Tiers
from tests.helpers import cli, refusal
from tests.plugins.readers.samples import AIUA, ELAN, RATE, as_praat_reads, lines, textgrid, write

INTERVIEW = {
    "Ann - phones": [(0, 0.5, "a"), (0.5, 1, "e"), (1, 2, "")],
    "Bo - phones": [(0, 0.5, ""), (0.5, 1, "i"), (1, 1.5, "u"), (1.5, 2, "o")],
}
PHN = lines((int(start * RATE), int(end * RATE), label) for start, end, label in AIUA)


class Annotator:
    def __init__(self, session):
        self.session, self.data = session, session.data
        self.tiers = Tiers(session.workspace, session.strip)
        self.questions = []

    def type(self, name, seconds, label):
        self.tiers.activate_named(name)
        self.tiers.set_label(tier_editing.interval_at(self.tiers.active.tier, seconds), label)
        self.session.settle()

    def labels(self, name):
        return " ".join(self.data.recording.tiers[name].labels)

    def export(self, folder, suffix=".TextGrid", *, agree=True):
        def ask(question):
            self.questions.append(question)
            return agree

        export_labels(self.session.workspace, folder, suffix, ask)
        self.session.settle()

    def read_again(self):
        self.data.read_again(self.data.current)
        self.session.settle()


@pytest.fixture
def annotator(sessions, tmp_path):
    """Opens a new project on a folder, which gets `story.wav` and the given label files."""

    def start(label_files, folder="corpus"):
        write(tmp_path / folder / "story.wav")
        for suffix, content in label_files.items():
            os.utime(write(tmp_path / folder / f"story.{suffix}", content), (0, 0))
        user = Annotator(sessions())
        user.folder = tmp_path / folder
        user.session.open(user.folder)
        return user

    return start


def in_praat(path):
    return {name: " ".join(x[-1] for x in items if x[-1]) for name, items in as_praat_reads(path)}


def save_elsewhere(path, old, new):
    """As Praat or ELAN would, a little later."""
    assert old in path.read_text("utf-8")
    write(path, path.read_text("utf-8").replace(old, new))
    os.utime(path, (0, time.time() + 1))


def test_one_edit_is_seen_in_the_joined_tier_and_in_the_speaker_s(annotator):
    user = annotator({"TextGrid": textgrid(INTERVIEW)})
    user.type("Ann - phones", 0.2, "ɑ")
    user.type("phones", 1.7, "ɔ")
    assert (user.labels("phones"), user.labels("Bo - phones")) == ("ɑ e i u ɔ", "i u ɔ")
    user.export(user.folder)
    assert in_praat(user.folder / "story.TextGrid") == {
        "Ann - phones": "ɑ e",
        "Bo - phones": "i u ɔ",
    }


def test_timit_s_39_phones_follow_its_61(annotator):
    user = annotator({"phn": "0 8000 h#\n8000 16000 ix\n16000 17000 q\n17000 32000 ao\n"})
    user.type("phones-61", 0.7, "ux")
    user.export(user.folder)
    user.type("phones", 1.5, "iy")
    assert (user.labels("phones"), user.labels("phones-61")) == ("sil uw iy", "h# ux q iy")
    user.type("phones", 0.7, "")
    user.export(user.folder)
    assert in_praat(user.folder / "story.TextGrid") == {"phones-61": "h# q iy"}
    assert not user.data.annotations


def test_edits_here_and_in_praat_both_survive(annotator):
    user = annotator({"TextGrid": textgrid({"phones": AIUA})})
    user.type("phones", 0.7, "e")
    save_elsewhere(path := user.folder / "story.TextGrid", '"u"', '"o"')
    user.export(user.folder)
    assert in_praat(path) == {"phones": "a e o a"} and not user.data.annotations


@pytest.mark.parametrize(("choice", "label"), [("Keep mine", "e"), ("Use the file's", "y")])
def test_the_user_chooses_where_one_interval_changed_on_both_sides(annotator, choice, label):
    user = annotator({"TextGrid": textgrid({"phones": AIUA})})
    user.type("phones", 0.7, "e")
    user.type("phones", 1.2, "o")
    save_elsewhere(path := user.folder / "story.TextGrid", '"i"', '"y"')
    user.export(user.folder)
    assert in_praat(path) == {"phones": "a y u a"} and "0.500 s" in user.session.messages
    user.session.press(choice)
    assert in_praat(path) == {"phones": f"a {label} o a"}


@pytest.mark.parametrize("suffix", [".TextGrid", ".eaf"])
def test_another_project_s_export_is_not_replaced_unasked(annotator, tmp_path, suffix):
    first, second = annotator({}, "one"), annotator({}, "two")
    relabel(first.data, "answer", "by-ear", [("story", 0.1, 0.2)], "s")
    first.export(tmp_path / "out", suffix)
    earlier = (tmp_path / f"out/story{suffix}").read_bytes()
    second.tiers.add_tier("by-ear")
    second.export(tmp_path / "out", suffix, agree=False)
    assert not first.questions and "lost" in second.questions[0]
    assert (tmp_path / f"out/story{suffix}").read_bytes() == earlier


@pytest.mark.parametrize(
    "content",
    [textgrid({"phones": AIUA})[:-9], textgrid({"phones": [(0, 80, "a"), (80, 90, "i")]}, 90)],
    ids=["cut short", "too long"],
)
def test_a_label_file_that_failed_to_load_is_left_alone(annotator, content):
    user = annotator({"TextGrid": content})
    relabel(user.data, "answer", "by-ear", [("story", 0.1, 0.2)], "s")
    user.export(user.folder)
    assert (user.folder / "story.TextGrid").read_text("utf-8") == content
    assert "left alone: story.TextGrid" in user.session.messages
    assert user.labels("by-ear") == "s"


def test_edits_wait_while_their_label_file_cannot_be_read(annotator, tmp_path):
    user = annotator({"TextGrid": (content := textgrid({"phones": AIUA}))})
    user.type("phones", 0.7, "e")
    write(user.folder / "story.TextGrid", content[:-9])
    user.read_again()
    assert "You have" not in user.session.messages
    write(user.folder / "story.TextGrid", content)
    user.read_again()
    assert user.labels("phones") == "a e u a"


def test_the_command_changes_the_corpus_only_with_overwrite(annotator, tmp_path):
    user = annotator({"TextGrid": (content := textgrid({"phones": AIUA}))})
    user.type("phones", 0.7, "e")
    user.session.save(project := tmp_path / "work.phonotope")
    assert "--overwrite" in refusal("export-labels", project, "-o", user.folder)
    assert (user.folder / "story.TextGrid").read_text("utf-8") == content
    cli("export-labels", project, "-o", user.folder, "--overwrite")
    assert (user.folder / "story.TextGrid").read_text("utf-8") == content.replace('"i"', '"e"')


@pytest.mark.parametrize("suffix", ["TextGrid", "phn"])
def test_a_model_s_answers_never_replace_exported_corrections(annotator, tmp_path, suffix):
    contents = {"TextGrid": textgrid({"phones": AIUA}), "phn": PHN}
    user = annotator({suffix: contents[suffix]})
    user.type("phones", 0.7, "e")
    user.export(user.folder)
    cli("train", "knn", user.folder, "-o", model := tmp_path / "model.npz")
    refusal("apply", model, user.folder, "-o", user.folder, "--each", "TextGrid", "--overwrite")
    assert in_praat(user.folder / "story.TextGrid") == {"phones": "a e u a"}


def test_a_corrected_model_s_tier_is_not_generated_again(annotator):
    def generate(user, label):
        tier = Tier.of_spans([(0, 1, label), (1, 2, "x")])
        user.data.show_generated(AnnotationLayer.of_generated("spread", {"story": tier}))
        user.session.settle()

    user = annotator({})
    generate(user, "a")
    user.export(user.folder)
    generate(user, "b")
    user.export(user.folder)
    assert user.labels("spread") == "b x" and not user.questions
    user.type("spread", 1.5, "mine")
    user.export(user.folder)
    generate(user, "c")
    assert user.labels("spread") == "b mine"
    other = annotator({})
    generate(other, "d")
    other.export(user.folder, agree=False)
    assert in_praat(user.folder / "story.TextGrid")["spread"] == "b mine"


def test_a_dataset_opens_when_its_label_has_another_name(annotator):
    user = annotator({"TextGrid": textgrid({"notes": AIUA})})
    relabel(user.data, "answer", "Word", [("story", 0.1, 0.2)], "s")
    user.data.correct("label", label="Word")
    user.session.settle()
    user.export(user.folder)
    assert user.data.opened.classes == ("s",) and not user.session.messages
    user.data.correct("label", label="notes")
    user.session.settle()
    save_elsewhere(user.folder / "story.TextGrid", '"notes"', '"vowels"')
    user.read_again()
    assert user.labels("vowels") == "a i u a" and "notes" in user.session.messages


def test_an_export_says_that_labels_wait_for_their_sound(annotator, tmp_path):
    user = annotator({"TextGrid": textgrid({"phones": AIUA})})
    user.type("phones", 0.7, "e")
    audio = user.folder / "story.wav"
    write(audio, [0] * 80 + soundfile.read(audio)[0].tolist())
    user.export(tmp_path / "out")
    assert "The sound of story has changed" in user.session.messages
    user.read_again()
    assert user.labels("phones") == "a i u a"
    user.session.press("Use them at their old times")
    assert user.labels("phones") == "a e u a"


def test_a_correction_outlasts_saving_the_other_label_file(annotator):
    user = annotator({"eaf": ELAN})
    user.type("phones", 0.7, "e")
    user.export(user.folder, ".TextGrid")
    user.type("phones", 1.2, "o")
    save_elsewhere(user.folder / "story.eaf", ">cat<", ">dog<")
    user.read_again()
    assert (user.labels("phones"), user.labels("gloss")) == ("a e o a", "dog PL")


def test_an_edited_export_within_the_corpus_is_not_replaced_unasked(annotator):
    user = annotator({"TextGrid": textgrid({"phones": AIUA})})
    user.type("phones", 0.7, "e")
    user.export(user.folder / "labels")
    save_elsewhere(user.folder / "story.TextGrid", '"u"', '"o"')
    other = annotator({})
    other.export(user.folder / "labels", agree=False)
    assert in_praat(user.folder / "labels/story.TextGrid") == {"phones": "a e u a"}


@pytest.mark.parametrize("suffix", [".TextGrid", ".eaf"])
@pytest.mark.parametrize(
    "name", ["word", "Phone", "labels", "Cy - words", "model-labelled too", "Speaker", "a\\sw"]
)
def test_a_tier_of_any_name_is_exported_once(annotator, name, suffix):
    user = annotator({"TextGrid": textgrid({"notes": [(0, 2, "old")]})})
    relabel(user.data, "answer", name, [("story", 0.1, 0.2)], "s")
    for _ in range(2):
        user.export(user.folder, suffix)
        tiers = [tier for tier in user.data.recording.tiers.values() if not tier.derived]
        assert sorted(tier.labels for tier in tiers) == [("old",), ("s",)]
        assert not user.data.annotations.layers or suffix == ".eaf"


@pytest.mark.parametrize("suffix", [".TextGrid", ".eaf"])
@pytest.mark.parametrize("typed", ["a\u0303", " a\u00a0", "\\sw", "a\x0bb", "a\r\nb", "𝼀"])
def test_whatever_is_typed_is_read_back(annotator, typed, suffix):
    user = annotator({"TextGrid": textgrid({"phones": AIUA})})
    user.type("phones", 0.7, typed)
    shown = user.labels("phones")
    user.export(user.folder, suffix)
    assert not user.session.messages
    assert " ".join(user.data.opened.files.recordings[0].tiers["phones"].labels) == shown


def test_edits_follow_a_tier_that_praat_gave_to_a_speaker(annotator):
    user = annotator({"TextGrid": textgrid({"phones": AIUA})})
    user.type("phones", 0.7, "e")
    save_elsewhere(path := user.folder / "story.TextGrid", '"phones"', '"Ann - phones"')
    user.export(user.folder)
    assert in_praat(path) == {"Ann - phones": "a e u a"}


def test_edits_follow_a_tier_that_was_renamed_in_praat(annotator):
    user = annotator({"TextGrid": textgrid({"phones": AIUA, "notes": [(0, 2, "old")]})})
    user.type("phones", 0.7, "e")
    save_elsewhere(path := user.folder / "story.TextGrid", '"phones"', '"vowels"')
    user.export(user.folder)
    assert in_praat(path) == {"vowels": "a e u a", "notes": "old"}


def test_relabelling_a_span_spares_the_other_speaker(annotator):
    tiers = INTERVIEW | {"Cy - phones": [(0, 1.2, ""), (1.2, 1.3, "m"), (1.3, 2, "")]}
    user = annotator({"TextGrid": textgrid(tiers)})
    relabel(user.data, "label similar spans", "phones", [("story", 1.05, 1.45)], "y")
    assert (user.labels("Bo - phones"), user.labels("Cy - phones")) == ("i u y u o", "m")
    with pytest.raises(InputError, match="Ann and Bo both speak"):
        relabel(user.data, "correct label", "phones", [("story", 0.5, 1.0)], "y")


def test_each_of_a_recording_s_elan_files_gets_only_its_own_changes(annotator, tmp_path):
    link = '<MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/story.wav" MIME_TYPE="audio/x-wav"/>'
    gestures = ELAN.replace('seconds"/>', f'seconds">{link}</HEADER>')
    for old, new in {"Word": "hands", "gloss": "meaning", "phones": "phase"}.items():
        gestures = gestures.replace(f'"{old}"', f'"{new}"')
    path = write(tmp_path / "corpus/gestures.eaf", gestures)
    user = annotator({"eaf": ELAN})
    user.type("meaning", 0.2, "dog")
    user.export(tmp_path / "out", ".eaf")
    assert ">dog<" in (tmp_path / "out/gestures.eaf").read_text("utf-8")
    user.export(user.folder, ".eaf")
    assert path.read_text("utf-8") == gestures.replace(">cat<", ">dog<")
    assert (user.folder / "story.eaf").read_text("utf-8") == ELAN


def test_elan_finds_the_media_of_an_export(annotator, tmp_path):
    user = annotator({"lab": lines(AIUA)}, "Field work/séance 1")
    user.export(user.folder, ".eaf")
    user.export(tmp_path / "out", ".eaf")
    for folder, link in ((user.folder, "./"), (tmp_path / "out", "../Field work/séance 1/")):
        (medium,) = pympi.Elan.Eaf(str(folder / "story.eaf")).media_descriptors
        assert medium["MEDIA_URL"].endswith("/Field work/séance 1/story.wav")
        assert medium["RELATIVE_MEDIA_URL"] == f"{link}story.wav"


def test_plain_letters_are_stored_as_typed(annotator):
    user = annotator(
        {"lab": lines((*x[:2], y) for x, y in zip(AIUA, ["sil", "s", "n", "ch"], strict=True))}
    )
    user.type("phones", 0.7, "j")
    user.type("phones", 1.2, "i")
    assert user.labels("phones") == "sil j i ch"


def test_settings_and_edits_outlast_relinking(annotator, sessions, tmp_path):
    user = annotator({"TextGrid": textgrid(INTERVIEW)})
    user.type("phones", 0.2, "ɑ")
    user.session.fill("kmeans", per="segment", normalise="speaker")
    user.session.settings.edit("measuring", measuring=True)
    saved = dict(user.session.settings.run_fields)
    user.session.save(project := tmp_path / "work.phonotope")
    user.session.close()
    shutil.move(user.folder, tmp_path / "moved")
    user = Annotator(sessions())
    user.session.open_project(project)
    user.session.paths_to_choose.append(tmp_path / "moved")
    user.session.press("Relink…")
    assert not user.session.messages and user.labels("Ann - phones") == "ɑ e"
    assert dict(user.session.settings.run_fields) == saved and user.session.settings.measuring
