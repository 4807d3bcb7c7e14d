"""Edits stay with the decoded sound on which they were made."""

import pytest
import soundfile

from phonotope.data.corpus import anchors
from phonotope.data.corpus.annotations import Annotations
from phonotope.data.corpus.editing import with_edited_tiers
from phonotope.data.corpus.overlay import annotated
from phonotope.data.corpus.recordings import Tier
from phonotope.data.corpus.settling import withheld_note
from tests.plugins.readers.samples import RATE, opened, write


@pytest.fixture
def annotations(tmp_path):
    """The recordings a and b in `tmp_path`, each labelled with its name in capitals."""
    for name in "ab":
        write(tmp_path / f"{name}.wav")
    tiers = {name: Tier.of_spans([(0.5, 1.0, name.upper())]) for name in "ab"}
    return with_edited_tiers(Annotations(), opened(tmp_path), "mine", tiers)


def labels(folder, annotations):
    recordings = annotated(opened(folder), annotations).recordings
    return {one.name: one.tiers["mine"].labels[0] for one in recordings if "mine" in one.tiers}


def test_labels_follow_a_converted_and_renamed_recording(tmp_path, annotations):
    soundfile.write(tmp_path / "c.flac", soundfile.read(tmp_path / "a.wav", dtype="int16")[0], RATE)
    (tmp_path / "b.wav").replace(tmp_path / "a.wav")
    assert labels(tmp_path, annotations) == {"a": "B", "c": "A"}
    moved = anchors.anchored(annotations, opened(tmp_path))
    assert anchors.anchored(moved, opened(tmp_path)).layers[0] is moved.layers[0]


@pytest.mark.parametrize(
    "change",
    [lambda x: [0] * 800 + x, lambda x: x[800:], lambda x: x[::-1]],
    ids=["padded", "trimmed", "replaced"],
)
def test_labels_wait_for_the_user_when_the_sound_changes(tmp_path, annotations, change):
    original = (tmp_path / "a.wav").read_bytes()
    write(tmp_path / "a.wav", change(soundfile.read(tmp_path / "a.wav")[0].tolist()))
    files = opened(tmp_path)
    waiting = anchors.anchored(annotations, files)
    assert labels(tmp_path, waiting) == {"b": "B"}
    assert "The sound of a has changed" in withheld_note(waiting, files)
    accepted = anchors.with_changed_sound_accepted(waiting, files)
    assert labels(tmp_path, accepted) == {"a": "A", "b": "B"}
    assert not withheld_note(accepted, files)
    (tmp_path / "a.wav").write_bytes(original)
    assert labels(tmp_path, waiting) == {"a": "A", "b": "B"}
