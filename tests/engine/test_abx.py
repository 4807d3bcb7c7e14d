"""ABX error equals the plain formula. tests/benchmarks/abx.py compares it with fastabx."""

import itertools
from collections import defaultdict

import numpy as np
import pytest

import phonotope
from phonotope.data.rows.extraction import extract
from phonotope.data.sources import open_source
from phonotope.evaluation.abx import MAX_TOKENS, Tokens, abx_errors, abx_metrics, sample_tokens
from tests.helpers import small_corpus


def plain_dtw(x, y):
    x, y = (each / np.linalg.norm(each, axis=1, keepdims=True) for each in (x, y))
    cost = np.arccos(np.clip(x @ y.T, -1, 1)) / np.pi
    cells = {(-1, -1): (0.0, 0)}
    for i, j in np.ndindex(cost.shape):
        ways = [cells[way] for way in [(i - 1, j - 1), (i, j - 1), (i - 1, j)] if way in cells]
        total, steps = min(ways, key=lambda way: way[0])
        cells[i, j] = total + cost[i, j], steps + 1
    return cells[i, j][0] / cells[i, j][1]


def plain_abx(vectors, speakers):
    tokens = [
        (who, kind, vectors[frames])
        for who, each in enumerate(speakers)
        for kind, frames in zip(
            each.classes, np.split(each.frames, each.lengths.cumsum()[:-1]), strict=True
        )
    ]
    distances = [[plain_dtw(x[2], y[2]) for y in tokens] for x in tokens]
    cells, pairs = defaultdict(list), defaultdict(lambda: defaultdict(list))
    for a, b, x in itertools.permutations(range(len(tokens)), 3):
        if tokens[a][0] == tokens[b][0] and tokens[a][1] == tokens[x][1] != tokens[b][1]:
            wrong = (1 + np.sign(distances[x][a] - distances[x][b])) / 2
            cells[tokens[a][1], tokens[b][1], tokens[a][0], tokens[x][0]].append(wrong)
    for (a, b, speaker, other), errors in cells.items():
        pairs["abx_within" if speaker == other else "abx"][a, b].append(np.mean(errors))
    return {name: np.mean([np.mean(e) for e in own.values()]) for name, own in pairs.items()}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("units", [None, 12])
def test_the_errors_are_those_of_the_plain_formula(seed, units):
    random = np.random.default_rng(seed)
    vectors, speakers = random.standard_normal((units or 300, 4)), []
    for who in range(3):
        lengths = random.integers(1, 9, 12)
        tokens = Tokens.of(100 * who + lengths.cumsum() - lengths, lengths, random.choice(4, 12))
        frames = tokens.frames if units is None else random.choice(units, len(tokens.frames))
        speakers.append(Tokens(frames, tokens.lengths, tokens.classes))
    wanted = plain_abx(vectors, speakers)
    assert abx_errors(vectors, speakers) == pytest.approx(
        wanted, abs=1e-9 if units is None else 0.01
    )


def test_one_unit_for_everything_scores_chance_and_one_for_each_class_scores_nothing():
    classes, lengths = np.arange(8) % 2, np.full(8, 3)
    for frames, error in ((np.zeros(24, int), 0.5), (classes.repeat(3), 0)):
        speakers = [Tokens(frames, lengths, classes) for _ in range(2)]
        assert abx_errors(np.eye(2), speakers) == {"abx": error, "abx_within": error}


def test_more_units_tell_phones_apart_better(tmp_path):
    folder = small_corpus(tmp_path, 2, 4)
    few, many = (phonotope.train("kmeans", folder, params={"n_clusters": k}) for k in (2, 50))
    data = extract(open_source([folder], {}), few.features)
    for tokens in sample_tokens(data, np.arange(len(data))):
        assert np.bincount(tokens.classes).max() <= MAX_TOKENS
        assert not data.label.take(tokens.frames).among(["sil"]).any()
    assert abx_metrics(many, data)["abx"] < 0.25 < abx_metrics(few, data)["abx"] < 0.5


def test_every_stage_of_a_residual_quantizer_counts(tmp_path):
    folder, errors = small_corpus(tmp_path, 2, 2), []
    for stages in (1, 8):
        model = phonotope.train("rvq", folder, params={"n_stages": stages, "n_clusters": 2})
        errors.append(abx_metrics(model, extract(open_source([folder], {}), model.features))["abx"])
    assert errors[1] < errors[0] - 0.05


def test_a_table_is_refused():
    model = phonotope.train("kmeans", "example:vowels")
    with pytest.raises(phonotope.InputError, match="needs speech"):
        abx_metrics(model, open_source(["example:vowels"], {}))
