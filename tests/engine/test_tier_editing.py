import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from phonotope.data.corpus import tier_editing as edit
from phonotope.data.corpus.recordings import Tier

WORDS = edit.filled(Tier(np.array([1.0, 2.0]), np.array([2.0, 3.0]), ("a", "b")), 4)


def intervals(tier):
    return list(zip(tier.starts.tolist(), tier.ends.tolist(), tier.labels, strict=True))


def test_edits_do_what_they_do_in_praat():
    assert intervals(WORDS) == [(0, 1, ""), (1, 2, "a"), (2, 3, "b"), (3, 4, "")]
    assert intervals(edit.with_boundary(WORDS, 1.5))[1:3] == [(1, 1.5, "a"), (1.5, 2, "")]
    assert intervals(edit.without_boundary(WORDS, 2))[1] == (1, 3, "ab")
    moved = edit.with_boundary_moved(WORDS, 2, 9)
    assert intervals(moved)[1:3] == [(1, 2.999, "a"), (2.999, 3, "b")]
    assert edit.with_boundary(WORDS, 2) is edit.without_boundary(WORDS, 0) is WORDS


@given(st.lists(st.tuples(st.sampled_from("+-m"), st.floats(-1, 5), st.integers(0, 99))))
def test_any_edits_leave_a_tier_without_gaps_or_overlaps(edits):
    tier = WORDS
    for kind, time, choice in edits:
        times = edit.boundaries(tier)
        if kind == "+" or not len(times):
            tier = edit.with_boundary(tier, time)
        elif kind == "-":
            tier = edit.without_boundary(tier, times[choice % len(times)])
        else:
            tier = edit.with_boundary_moved(tier, times[choice % len(times)], time)
    assert [0, *tier.ends] == [*tier.starts, 4] and (tier.ends > tier.starts).all()
    assert "".join(tier.labels) == "ab"
    assert intervals(edit.filled(tier.with_blanks_apart(), 4)) == intervals(tier)
