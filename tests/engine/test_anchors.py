"""Edited tiers stay with their sound, whatever becomes of the files' names."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from phonotope.data.corpus import anchors, annotations
from phonotope.data.corpus.recordings import Corpus, Recording, Tier


def corpus(seconds=2.0, **sounds):
    common = {"rate": 16_000, "channels": 1, "seconds": seconds}
    recordings = (
        Recording(path=Path(k), name=k, fingerprint=v, **common) for k, v in sounds.items()
    )
    return Corpus(root=Path(), recordings=tuple(recordings))


def tier(label):
    return Tier(np.array([0.5]), np.array([1.5]), (label,))


def edited(files):
    """Each recording is labelled with its own fingerprint."""
    tiers = {each.name: tier(each.fingerprint) for each in files.recordings}
    return anchors.anchored(annotations.with_tiers({}, "t", tiers)["annotations"], files)


def labels(files, layers):
    found = annotations.annotated(files, {"annotations": layers}).recordings
    return {each.name: each.tiers["t"].labels[0] for each in found if each.tiers}


@given(st.lists(st.tuples(st.permutations("abcde"), st.sets(st.sampled_from("ABC"))), max_size=4))
def test_edits_follow_their_sound_through_renaming_and_absence(changes):
    layers = edited(first := corpus(a="A", b="B", c="C"))
    for names, present in changes:
        sounds = dict(zip(names, sorted(present), strict=False))
        layers = anchors.anchored(layers, files := corpus(**sounds))
        assert labels(files, layers) == sounds
        assert len(anchors.orphaned(layers, files)) == 3 - len(sounds)
        assert anchors.anchored(layers, files)[0] is layers[0]
    assert labels(first, layers) == {"a": "A", "b": "B", "c": "C"}


def test_other_sound_under_the_same_name_keeps_only_labels_that_fit():
    layers = edited(corpus(a="A"))
    assert labels(corpus(a="denoised"), layers) == {"a": "A"}
    assert labels(corpus(a="new", b="A"), layers) == {"b": "A"}
    waiting = anchors.anchored(layers, shorter := corpus(1.0, a="shorter"))
    assert not labels(shorter, waiting) and anchors.orphaned(waiting, shorter)
    assert labels(corpus(a="A"), waiting) == {"a": "A"}


def test_a_label_file_that_changes_after_an_edit_is_noticed():
    def with_file(label):
        files = corpus(a="A")
        return files.only([replace(files.recordings[0], tiers={"t": tier(label)})])

    layers = edited(with_file("old"))
    assert anchors.outdated(layers, with_file("old")) == ([], [])
    assert anchors.outdated(layers, with_file("A")) == ([], [("t", "a")])
    newer = with_file("new")
    assert anchors.outdated(layers, newer) == ([("t", "a")], [])
    kept = anchors.settled(layers, [("t", "a")], newer)
    assert anchors.outdated(kept, newer) == ([], []) and labels(newer, kept) == {"a": "A"}
    assert labels(newer, anchors.discarded(layers, [("t", "a")])) == {"a": "new"}
