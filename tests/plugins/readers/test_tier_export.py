"""Tiers written for Praat and ELAN, and a model's tiers read back."""

import numpy as np
import parselmouth
import pympi
import pytest
from parselmouth.praat import call

import phonotope
from phonotope.base.outputs import OutputExistsError
from phonotope.data.corpus.annotations import Annotations
from phonotope.data.corpus.editing import with_edited_tiers, with_model_tiers
from phonotope.data.corpus.overlay import annotated
from phonotope.data.corpus.recordings import Tier
from phonotope.store.tier_export import export_tiers
from tests.helpers import cli, refusal
from tests.plugins.readers.samples import (
    AIUA,
    ELAN,
    as_praat_reads,
    lines,
    opened,
    spans,
    textgrid,
    write,
)

USER_TIERS = {
    "Phone": [(0.0, 0.123456789, " ʃ"), (0.123456789, 1.0, ""), (1.0, 1.5, ""), (1.5, 2.0, "<&>")],
    "tones": [(0.25, "H*"), (1.75, "")],
    "no points yet": [],
    "notes": [(0.0, 2.0, "old")],
}


def tier(marks):
    starts, ends, labels = zip(*marks, strict=True)
    return Tier(np.array(starts), np.array(ends), labels)


def edited(folder):
    files, notes = opened(folder), tier([(0.5, 1.0, 'say "=1+1"')])
    edits = with_edited_tiers(Annotations(), files, "notes", {"a": notes})
    return annotated(files, with_model_tiers(edits, files, "guess", {"a": tier(AIUA)}))


@pytest.fixture
def folder(tmp_path):
    write(tmp_path / "corpus/a.TextGrid", textgrid(USER_TIERS))
    return write(tmp_path / "corpus/a.wav").parent


def test_praat_reads_the_edits_and_the_other_tiers_unchanged(folder, tmp_path):
    (path,) = export_tiers(edited(folder), tmp_path / "out")
    found = dict(as_praat_reads(path))
    assert "guess" in found.pop("model-labelled")[0][2]
    notes = [(0, 0.5, ""), (0.5, 1, 'say "=1+1"'), (1, 2, "")]
    assert list(found.items()) == list((USER_TIERS | {"notes": notes, "guess": AIUA}).items())


def test_pympi_reads_the_same_times_and_labels(folder, tmp_path):
    (path,) = export_tiers(edited(folder), tmp_path / "out", ".eaf")
    document = pympi.Elan.Eaf(str(path))
    assert {name: document.get_annotation_data_for_tier(name) for name in document.tiers} == {
        "Phone": [(0, 123, "ʃ"), (1500, 2000, "<&>")],
        "tones": [(250, 251, "H*"), (1750, 1751, "")],
        "no points yet": [],
        "notes": [(500, 1000, 'say "=1+1"')],
        "guess": [(1000 * start, 1000 * end, label) for start, end, label in AIUA],
    }


def test_an_elan_file_keeps_its_hierarchy(tmp_path):
    write(tmp_path / "corpus/a.eaf", ELAN)
    folder = write(tmp_path / "corpus/a.wav").parent
    before = opened(folder).recordings[0].tiers
    (path,) = export_tiers(edited(folder), folder, ".eaf", overwrite=True)
    assert pympi.Elan.Eaf(str(path)).get_parameters_for_tier("gloss")["PARENT_REF"] == "Word"
    after = opened(folder).recordings[0].tiers
    assert all(spans(after[name]) == spans(before[name]) for name in before)
    assert (spans(after["guess"]), after["guess"].origin) == (AIUA, "model")


def test_overlapping_labels_keep_their_times(tmp_path):
    write(tmp_path / "a.wav")
    write(tmp_path / "a.txt", "0\t1.2\tone\n1\t2\ttwo\n1.5\t1.5\tclick\n")
    (path,) = export_tiers(opened(tmp_path), tmp_path / "out")
    found = [item for items in dict(as_praat_reads(path)).values() for item in items if item[-1]]
    assert found == [(0, 1.2, "one"), (1, 2, "two"), (1.5, "click")]


def test_the_user_s_file_is_not_replaced_unasked(folder):
    with pytest.raises(OutputExistsError):
        export_tiers(edited(folder), folder)
    assert (folder / "a.TextGrid").read_text("utf-8") == textgrid(USER_TIERS)


@pytest.mark.parametrize("form", ["text", "short text", "binary", "chronological text"])
def test_a_model_s_tier_stays_marked_when_praat_saves_it(tmp_path, form):
    write(tmp_path / "a.wav")
    files = opened(tmp_path)
    added = with_model_tiers(Annotations(), files, "phones", {"a": tier([(0, 2, "x")])})
    (path,) = export_tiers(annotated(files, added), tmp_path)
    call(parselmouth.read(str(path)), f"Save as {form} file", str(path))
    corpus = opened(tmp_path)
    assert (corpus.label, corpus.label_choices, corpus.model_labels) == (
        None,
        ["phones"],
        {"phones"},
    )
    write(tmp_path / "a.lab", lines([(0, 1, "iy"), (1, 2, "aa")]))
    corpus = opened(tmp_path)
    assert corpus.recordings[0].tiers[corpus.label].labels == ("iy", "aa")
    assert corpus.model_labels == {"phones (model)"}


def test_a_model_is_not_scored_on_its_own_answers(tmp_path):
    folder = tmp_path / "corpus"
    for name in "abc":
        write(folder / f"{name}.wav")
        write(folder / f"{name}.lab", lines(AIUA))
    phonotope.train("knn", folder).save(model := tmp_path / "model.npz")
    before = cli("evaluate", model, folder)["accuracy"]
    cli("apply", model, folder, "-o", folder, "--each", "TextGrid")
    assert cli("evaluate", model, folder)["accuracy"] == before < 0.6
    assert cli("evaluate", model, folder, "--label", "label")["accuracy"] == 1
    for path in folder.glob("*.lab"):
        path.unlink()
    assert "label" in refusal("evaluate", model, folder)


def test_the_unmarked_tiers_of_version_0_1_are_recognised(tmp_path):
    edges = (0.0075 + 0.01 * np.array([0, 3, 4, 9, 30, 31, 90])).round(4).tolist()
    answers = [(0, edges[0], ""), *zip(edges, edges[1:], "121212", strict=False)]
    write(tmp_path / "a.TextGrid", textgrid({"unit": answers, "label": answers}))
    write(tmp_path / "b.TextGrid", textgrid({"label": AIUA}))
    for name in "ab":
        write(tmp_path / f"{name}.wav")
    corpus = opened(tmp_path)
    assert (corpus.label, corpus.model_labels) == ("label", {"unit", "label (model)"})
