import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import phonotope
from phonotope_plugins.pipelines.transcriber.correction import expanding
from phonotope_plugins.pipelines.transcriber.edits import aligned, edit_distance
from phonotope_plugins.pipelines.transcriber.rules import apply_rules, learn_rules
from phonotope_plugins.pipelines.transcriber.voting import vote
from phonotope_plugins.readers.textgrid import read_textgrid
from tests.helpers import SPEECH, cli, small_corpus

WORDS = st.text("abc", min_size=1, max_size=8)


def test_edits_and_votes_by_hand():
    assert edit_distance("kitten", "sitting") == 3
    assert vote(np.array([1, 1, 2, 1, 1, 3, 3, 3]), 1, 2).tolist() == [1, 1, 1, 1, 1, 3, 3, 3]


@given(truth=WORDS, heard=WORDS)
def test_an_alignment_shares_all_of_the_truth_out(truth, heard):
    parts = aligned(truth, heard)
    assert len(parts) == len(heard) and "".join(map("".join, parts)) == truth


def test_a_context_grows_only_as_far_as_conflicts_need():
    heard = np.random.default_rng(0).integers(3, size=400)
    meant = np.where((heard == 0) & (np.append(heard[1:], -1) == 1), 2, heard)
    rules = learn_rules(expanding(heard), meant, heard, 1)
    new = np.array([0, 1, 0, 0, 2])
    assert (
        apply_rules(rules, expanding(new), new).tolist() == [2, 1, 0, 0, 2]
        and len(rules["keys"]) <= 3
    )


def test_every_stage_is_a_tier_with_its_own_error_rate(tmp_path):
    folder, model = small_corpus(tmp_path / "speech", 5, 8), tmp_path / "a.npz"
    scores = cli(
        "train", "transcriber", folder, "--preset", "lecture", "--set", "spelling=on", "-o", model
    )
    assert (
        scores["stages"]["phones"]
        == scores["phone_error_rate"]
        < scores["stages"]["quasi-phonemes"]
    )
    assert cli("evaluate", model, folder)["phone_error_rate"] == scores["phone_error_rate"]
    cli("apply", model, SPEECH[0], "-o", tmp_path / "a.TextGrid")
    tiers = read_textgrid(tmp_path / "a.TextGrid", 16_000)
    assert (
        {"quasi-phonemes", "focused", "merged", "spelling", "phones"}
        == set(scores["stages"])
        <= set(tiers)
    )
    assert (
        list(filter(None, tiers["phones"].labels))
        == phonotope.load(model).apply(SPEECH[0]).tolist()
    )
