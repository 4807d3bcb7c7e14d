import numpy as np
import pytest
from sklearn import metrics as reference

from phonotope.numerics import metrics
from phonotope.numerics.lattice import Lattice
from phonotope.numerics.search.nearest import nearest


def test_quantization_error_is_a_plain_distance():
    found = nearest(np.array([[1, 2, 3, 4]]), np.array([[5, 6, 7, 8]]))
    assert metrics.quantization_error(np.sqrt(found.distances)) == 8


def test_a_diagonal_is_a_neighbour_on_a_rectangular_sheet_only():
    pairs = np.array([0, 0, 0]), np.array([1, 4, 2])
    assert metrics.topographic_error(Lattice((3, 3), "rect"), *pairs) == pytest.approx(1 / 3)
    assert metrics.topographic_error(Lattice((3, 3), "hex"), *pairs) == pytest.approx(2 / 3)


def test_cluster_measures_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    X, units, labels = (
        rng.normal(size=(300, 4)),
        rng.integers(5, size=300),
        rng.integers(3, size=300),
    )
    centres = np.array([X[units == unit].mean(axis=0) for unit in range(5)])
    index = metrics.davies_bouldin(centres, units, ((X - centres[units]) ** 2).sum(axis=1))
    assert index == pytest.approx(reference.davies_bouldin_score(X, units))
    assert metrics.pnmi(units, labels) == pytest.approx(reference.homogeneity_score(labels, units))
    table = reference.confusion_matrix(units, labels)
    assert metrics.purity(units, labels) == table.max(axis=1).sum() / 300


def test_mse_is_per_output():
    priors, labels = np.array([0.5, 0.3, 0.2]), np.array([0, 2, 1, 0])
    plain = ((priors - np.eye(3)[labels]) ** 2).mean()
    assert metrics.squared_errors(np.tile(priors, (4, 1)), labels).mean() == pytest.approx(plain)
    assert metrics.constant_mse(priors, labels) == pytest.approx(plain)
