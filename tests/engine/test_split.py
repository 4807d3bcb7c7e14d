import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phonotope import InputError
from phonotope.data.rows.dataset import Column, Dataset
from phonotope.training.split import split


def items(labels, speakers=None, recordings=None, **more):
    columns = [
        None if each is None else Column.of(map(str, each))
        for each in (labels, speakers, recordings)
    ]
    return Dataset.without_features(
        len(labels), **dict(zip(("label", "speaker", "recording"), columns, strict=True)), **more
    ), np.arange(len(labels))


@given(seed=st.integers(0, 999), speakers=st.integers(1, 9), classes=st.integers(1, 12))
def test_every_class_stays_in_training_and_no_row_is_lost(seed, speakers, classes):
    rng = np.random.default_rng(seed)
    labels, who = rng.integers(classes, size=60), rng.integers(speakers, size=60)
    parts = split(*items(labels, who), supervised=True, seed=seed)
    assert set(labels[parts.train]) == set(labels)
    assert sorted([*parts.train, *parts.test]) == list(range(60))
    assert ("by speaker" in parts.description) == set(who[parts.train]).isdisjoint(who[parts.test])


def test_one_voice_for_each_class_is_split_by_recording_and_says_so():
    recordings = np.arange(200) // 10
    labels = recordings % 2
    parts = split(*items(labels, labels, recordings), supervised=True)
    assert parts.description == "held out by recording; 2 voices heard in training"
    assert set(recordings[parts.train]).isdisjoint(recordings[parts.test])


def test_held_out_speakers_cover_the_classes():
    speakers = np.arange(250) // 10
    parts = split(*items(speakers % 5, speakers), supervised=True)
    assert sorted(set(speakers[parts.test] % 5)) == [0, 1, 2, 3, 4]


def test_plain_rows_are_stratified():
    labels = np.repeat([0, 1, 2], [50, 10, 1])
    parts = split(*items(labels), supervised=True)
    assert np.bincount(labels[parts.test]).tolist() == [10, 2]


def test_the_test_part_is_held_out_unless_told_otherwise():
    data = items(np.zeros(10), test=np.arange(10) >= 7)
    assert split(*data, supervised=False).test.tolist() == [7, 8, 9]
    assert "training rows" in split(*data, supervised=True, holdout=0).description


def test_folds_score_each_speaker_once():
    speakers = np.arange(120) // 10
    data = items(np.arange(120) % 3, speakers)
    folds = [set(speakers[split(*data, supervised=True, fold=(k, 4)).test]) for k in range(4)]
    assert [len(fold) for fold in folds] == [3] * 4
    assert set().union(*folds) == set(range(12))


@pytest.mark.parametrize("asked", [{"holdout": 1.0}, {"holdout": -0.1}, {"fold": (4, 4)}])
def test_impossible_splits_are_refused(asked):
    with pytest.raises(InputError):
        split(*items(np.zeros(10)), supervised=True, **asked)
