from itertools import combinations, pairwise, product

import numpy as np
import pytest

from phonotope.base.arrays import frozen
from phonotope.numerics.context_rules import apply_rules, expanding_contexts, learn_rules
from phonotope.numerics.hmm import HMM, NEVER, best_path


def test_a_context_grows_only_as_far_as_conflicts_need():
    heard = np.random.default_rng(0).integers(3, size=400)
    meant = np.where((heard == 0) & (np.append(heard[1:], -1) == 1), 2, heard)
    rules = learn_rules(expanding_contexts(heard), meant, heard, 1)
    new = np.array([0, 1, 0, 0, 2])
    assert (
        apply_rules(rules, expanding_contexts(new), new).tolist() == [2, 1, 0, 0, 2]
        and len(rules["keys"]) <= 3
    )


@pytest.mark.parametrize("seed", range(20))
def test_viterbi_finds_the_best_of_all_segmentations(seed):
    random = np.random.default_rng(seed)
    frames, count, states = int(random.integers(1, 7)), 3, int(random.integers(1, 4))
    shapes = (frames, count), (count, count), (count, states), (count, states)
    arrays = [frozen(random.normal(0, 2, shape)) for shape in shapes]
    emissions, bigrams, leave, stay = arrays

    def score(phones, firsts):
        total = sum(bigrams[pair] for pair in pairwise(phones))
        for phone, (start, stop) in zip(phones, pairwise([*firsts, frames]), strict=True):
            ages = np.minimum(np.arange(stop - start), states - 1)
            total += emissions[start:stop, phone].sum()
            total += stay[phone, ages[:-1]].sum() + leave[phone, ages[-1]]
        return total

    best = max(
        score(phones, (0, *cuts))
        for size in range(frames)
        for cuts in combinations(range(1, frames), size)
        for phones in product(range(count), repeat=size + 1)
    )
    path = best_path(HMM.fully_connected(bigrams, leave, stay), emissions)
    assert score(path.nodes, path.edges[:-1]) == pytest.approx(best, abs=1e-4)
    assert path.score == pytest.approx(best, abs=1e-4)


@pytest.mark.parametrize("seed", range(10))
def test_a_band_equals_forbidding_the_frames_outside_it(seed):
    random = np.random.default_rng(seed)
    hmm = HMM.fully_connected(*(random.normal(size=shape) for shape in [(6, 6), (6, 3), (6, 3)]))
    emissions = random.normal(0, 3, (30, 6))
    starts = np.sort(random.integers(0, 6, 30))
    stops = np.minimum(starts + 2, 6)
    inside = (np.arange(6) >= starts[:, None]) & (np.arange(6) < stops[:, None])
    banded = best_path(hmm, emissions, band=(starts, stops))
    masked = best_path(hmm, np.where(inside, emissions, NEVER))
    assert banded.nodes.tolist() == masked.nodes.tolist()
    assert banded.edges.tolist() == masked.edges.tolist()


def test_no_frames_give_no_path():
    hmm = HMM.fully_connected(np.zeros((2, 2)), np.zeros((2, 2)), np.zeros((2, 2)))
    assert len(best_path(hmm, np.zeros((0, 2))).nodes) == 0
