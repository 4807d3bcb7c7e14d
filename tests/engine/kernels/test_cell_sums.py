"""Repeated searches with bounds give the winners and sums of the plain formula."""

import numpy as np
import pytest

from phonotope.numerics.search import int16
from phonotope.numerics.search.cell_sums import CellSums
from phonotope.numerics.search.full_search import FullSearch
from phonotope.numerics.search.group_bounds import GroupBounds
from phonotope.numerics.search.row_bounds import RowBounds

CASES = [(RowBounds, 3, 9), (RowBounds, 40, 130)]
if int16.AVAILABLE:
    CASES += [(GroupBounds, 17, 65), (GroupBounds, 40, 130)]
if int16.FASTER_THAN_FLOATS:
    CASES += [(FullSearch, 1, 1), (FullSearch, 3, 9), (FullSearch, 17, 65), (FullSearch, 40, 128)]
needs_int16 = pytest.mark.skipif(not int16.AVAILABLE, reason="no 16-bit dot products")
KINDS = ["plain", "huge columns", "far clusters", "crowded", "ties", "tiny", "vast", "on the rows"]


def awkward(kind, columns, count, rng):
    X = rng.normal(size=(2500, columns)) + 3 * rng.normal(size=(20, columns))[np.arange(2500) % 20]
    if kind == "huge columns":
        X[::40, :2] *= 200
    elif kind == "far clusters":
        X[::2] += 10_000
    X = {"ties": np.round(X / 4), "tiny": X * 1e-20, "vast": X * 1e13}.get(kind, X)
    prototypes = X[:count] * (1e-3 if kind == "crowded" else 1)
    if kind == "ties":
        prototypes[count // 2 :] = prototypes[: count - count // 2]
    return X.astype(np.float32), prototypes.astype(np.float32)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("search", "columns", "count"), CASES)
def test_winners_and_sums_stay_true_as_the_prototypes_move(search, columns, count, kind):
    rng = np.random.default_rng(count)
    X, prototypes = awkward(kind, columns, count, rng)
    cells, spread = CellSums(X, count), prototypes[::2].std()
    cells.search = search(cells.X, count)
    for step in (0, 0.3, 0.03, 1e-4, 0.03, 1):
        moving = rng.random((count, 1)) < (0.05 if kind in ("ties", "on the rows") else 0.7)
        moves = step * spread * moving * rng.normal(size=prototypes.shape)
        prototypes = (prototypes + moves).astype(np.float32)
        list(cells.assigning(prototypes))
        plain = np.array([np.square(X - each).sum(axis=1) for each in prototypes.astype(float)])
        np.testing.assert_array_equal(cells.units, plain.argmin(axis=0))
        members = np.eye(count)[cells.units].T
        np.testing.assert_array_equal(cells.counts, members.sum(axis=1))
        np.testing.assert_allclose(cells.sums, members @ X, atol=1e-9 * np.abs(X).max())


@needs_int16
def test_huge_columns_need_few_exact_rows_and_small_moves_little_work():
    X, prototypes = awkward("huge columns", 64, 256, np.random.default_rng(0))
    cells = CellSums(X, 256)
    cells.search = GroupBounds(cells.X, 256)
    list(cells.assigning(prototypes))
    pairs, exact = np.sum(cells.search.work, axis=0)
    assert pairs == len(X) * 256 // int16.GROUP and exact < 0.05 * len(X)
    list(cells.assigning(prototypes + np.float32(0.002)))
    assert np.sum(cells.search.work, axis=0)[0] < 0.1 * pairs


@pytest.mark.skipif(not int16.FASTER_THAN_FLOATS, reason="the full search gains nothing here")
@pytest.mark.parametrize(("kind", "search"), [("plain", FullSearch), ("far clusters", GroupBounds)])
def test_bounds_take_over_only_where_the_full_search_decides_too_few_rows(kind, search):
    X, prototypes = awkward(kind, 40, 100, np.random.default_rng(0))
    cells = CellSums(X, 100)
    for _ in range(2):
        list(cells.assigning(prototypes))
    assert type(cells.search) is search and cells.changed == 0
