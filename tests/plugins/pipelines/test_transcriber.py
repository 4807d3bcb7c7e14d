import shutil
from itertools import compress

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

import phonotope
from phonotope.base.arrays import unreported
from phonotope.data.frontend import Features
from phonotope.data.sources import open_source
from phonotope.spec import RunSpec
from phonotope.training.runner import Runner
from phonotope_plugins.pipelines.transcriber.edits import aligned, edit_distance
from phonotope_plugins.pipelines.transcriber.folds import assign_folds, training_part
from phonotope_plugins.pipelines.transcriber.utterances import utterances
from phonotope_plugins.pipelines.transcriber.voting import vote
from phonotope_plugins.readers.textgrid import read_textgrid
from tests.helpers import SPEECH, cli, small_corpus

WORDS = st.text("abc", min_size=1, max_size=8)


def test_edits_and_votes_by_hand():
    assert edit_distance("kitten", "sitting") == 3
    assert vote(np.array([1, 1, 2, 1, 1, 3, 3, 3]), 1, 2).tolist() == [1, 1, 1, 1, 1, 3, 3, 3]


@given(truth=WORDS, heard=WORDS)
def test_an_alignment_distributes_all_of_the_reference(truth, heard):
    parts = aligned(truth, heard)
    assert len(parts) == len(heard) and "".join(map("".join, parts)) == truth


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = small_corpus(tmp_path_factory.mktemp("transcriber") / "speech", 5, 8)
    spec = RunSpec(
        method="transcriber", paths=(str(folder),), preset="lecture", params={"spelling": "on"}
    )
    runner = Runner(spec)
    snapshots = list(runner.steps())
    return folder, runner.model(), snapshots


def test_every_stage_is_a_tier_with_its_own_error_rate(trained, tmp_path):
    folder, model, _ = trained
    model.save(path := tmp_path / "a.npz")
    scores = cli("evaluate", path, folder)
    stages = scores["stages"]
    assert list(stages) == ["quasi-phonemes", "DFC", "voting", "DEC", "spelling"]
    assert stages["DEC"] == scores["phone_error_rate"] < stages["quasi-phonemes"]
    assert scores["phone_error_rate"] == model.scores.metrics["phone_error_rate"]
    cli("apply", path, SPEECH[0], "-o", tmp_path / "a.TextGrid")
    written = read_textgrid(tmp_path / "a.TextGrid", 16_000)
    assert {"quasi-phonemes", "DFC", "voting", "spelling", "phones"} <= set(written)
    assert list(filter(None, written["phones"].labels)) == model.apply(SPEECH[0]).tolist()


def test_the_curve_has_one_step_for_each_stage_in_order(trained):
    shown = [(each.step, each.phase) for each in trained[2] if each.metrics]
    assert shown == [(1, "quasi-phonemes"), (2, "DFC"), (3, "voting"), (4, "DEC"), (4, "spelling")]
    progress = [each.progress for each in trained[2]]
    assert progress == sorted(progress) and progress[-1] == 1


def relabelled(source, target, rename):
    shutil.copytree(source, target)
    for path in target.rglob("*.phn"):
        lines = (line.split() for line in path.read_text("utf-8").splitlines())
        path.write_text("".join(f"{a} {b} {rename(name)}\n" for a, b, name in lines), "utf-8")
    return target


def test_respelled_labels_cost_nothing_and_unknown_ones_are_not_errors(trained, tmp_path):
    folder, model, _ = trained
    plain = phonotope.evaluate(model, folder)
    upper = phonotope.evaluate(model, relabelled(folder, tmp_path / "upper", str.upper))
    assert upper["phone_error_rate"] == plain["phone_error_rate"]
    odd = relabelled(folder, tmp_path / "odd", lambda name: "zz9" if name in ("s", "n") else name)
    scores = phonotope.evaluate(model, odd)
    assert list(scores["unknown_labels"]) == ["zz9"] and "zz9" in " ".join(scores["notes"])
    assert scores["phones"] < plain["phones"]
    assert (
        scores["phone_error_rate"] * scores["phones"] <= plain["phone_error_rate"] * plain["phones"]
    )


@pytest.mark.parametrize("layout", ["copies", "one recording"])
def test_no_inner_fold_trains_on_sound_that_it_is_validated_on(layout, tmp_path):
    samples = np.random.default_rng(0).normal(0, 0.1, (3, 70 * 8000))
    sounds = [*samples[:, :16_000], *samples[:, :16_000]] if layout == "copies" else samples[:1]
    for number, sound in enumerate(sounds):
        soundfile.write(tmp_path / f"{'abcdef'[number]}.wav", sound, 8000)
        spans = (f"{at / 2} {at / 2 + 0.5} {'aiu'[at % 3]}\n" for at in range(len(sound) // 4000))
        (tmp_path / f"{'abcdef'[number]}.txt").write_text("".join(spans).replace(" ", "\t"))
    corpus = open_source([tmp_path], {})
    data, pieces = utterances(corpus, Features("mfcc-context", {}), corpus.label, unreported)
    folds = assign_folds(data, pieces, 3)
    assert set(folds) == {0, 1, 2}
    for fold in range(3):
        held = [each == fold for each in folds]
        train = training_part(data, pieces, held).split.train
        test = np.r_[tuple(each.rows for each in compress(pieces, held))]
        same_sound = data.recording.codes[train, None] % 3 == data.recording.codes[test] % 3
        gaps = np.abs(data.time[train, None] - data.time[test])
        assert len(train) > len(data) / 3 and (gaps[same_sound] > 0.1).all()
