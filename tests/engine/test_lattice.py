import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phonotope import InputError
from phonotope.numerics.lattice import Lattice
from phonotope_plugins.charts import umatrix


@given(rows=st.integers(3, 12), columns=st.integers(3, 12))
def test_an_inner_hex_unit_has_six_neighbours_at_distance_one(rows, columns):
    lattice, units = Lattice((rows, columns), "hex"), np.arange(rows * columns)
    for inner in units.reshape(rows, columns)[1:-1, 1:-1].ravel():
        touching = units[lattice.adjacent(inner, units)]
        np.testing.assert_allclose(lattice.distances(inner, touching), [1] * 6)


@pytest.mark.parametrize(
    ("shape", "kind", "count"),
    [((9,), "hex", 2), ((4, 5), "hex", 6), ((5, 4), "rect", 8), ((3, 4, 5), "rect", 26)],
)
def test_every_unit_of_a_toroid_has_all_its_neighbours(shape, kind, count):
    assert set(np.bincount(Lattice(shape, kind, toroid=True).neighbours.ravel())) == {count}


@pytest.mark.parametrize(
    ("shape", "cause"), [((5, 4), "even number of rows"), ((1000, 1000), "at most 65,536")]
)
def test_impossible_maps_are_refused(shape, cause):
    with pytest.raises(InputError, match=cause):
        Lattice(shape, "hex", toroid=True)


@pytest.mark.parametrize("kind", ["hex", "rect"])
@pytest.mark.parametrize("shape", [(4, 6), (5, 6), (6, 6), (7, 6), (11, 7), (7, 11)])
def test_prototypes_on_their_own_coordinates_give_a_flat_u_matrix(shape, kind):
    lattice = Lattice(shape, kind)
    np.testing.assert_allclose(umatrix.cell_heights(lattice.positions, lattice), 1)


def test_a_6_by_4_sheet_has_11_by_7_cells():
    cells = (2 * umatrix.cell_positions(Lattice((6, 4)))).astype(int).tolist()
    assert sorted(cells) == [[y, x] for y in range(11) for x in range(7)]


@pytest.mark.parametrize("kind", ["hex", "rect"])
def test_the_u_matrix_of_a_toroid_rolls_with_its_prototypes(kind):
    lattice = Lattice((6, 5), kind, toroid=True)
    prototypes = np.random.default_rng(0).normal(size=(30, 3))
    rolled = umatrix.unit_heights(np.roll(prototypes, 10, axis=0), lattice)
    np.testing.assert_allclose(rolled, np.roll(umatrix.unit_heights(prototypes, lattice), 10))
