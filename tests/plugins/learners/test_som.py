import numpy as np
import pytest

import phonotope
from phonotope.numerics.lattice import Lattice
from phonotope_plugins.learners.som.smoothing import Smoother

LATTICES = [
    ((7,), "rect", False),
    ((11, 7), "hex", False),
    ((7, 11), "rect", False),
    ((6, 5), "hex", True),
    ((5, 4), "rect", True),
    ((3, 4, 2), "rect", False),
]


@pytest.fixture(scope="module")
def X():
    return (np.random.default_rng(0).normal(size=(400, 5)) * [1, 5, 0.5, 3, 0.2]).astype(np.float32)


def pulls(lattice, neighbourhood, radius):
    units = np.arange(lattice.size)
    apart = lattice.distances(units[:, None], units)
    return (
        (apart <= radius + 1e-6) * 1.0
        if neighbourhood == "bubble"
        else np.exp(-(apart**2) / 2 / radius**2)
    )


def test_a_hex_bubble_of_radius_one_covers_seven_units():
    covered = Smoother(Lattice((5, 5), "hex"), "bubble")(np.eye(25)[:, [12]], 1.0)
    assert covered.round(9).sum() == 7


@pytest.mark.parametrize("neighbourhood", ["gaussian", "bubble"])
@pytest.mark.parametrize(("shape", "kind", "toroid"), LATTICES)
def test_both_modes_equal_the_plain_formula(X, shape, kind, toroid, neighbourhood):
    lattice = Lattice(shape, kind, toroid)
    H, start = pulls(lattice, neighbourhood, 2.0), X[: lattice.size] + 0.1
    common = {"shape": shape, "lattice": kind, "toroid": toroid, "neighbourhood": neighbourhood}
    common |= {"init": start, "radius": 2, "final_radius": 2, "random_state": 1}

    weights = H[:, ((X[:, None] - start) ** 2).sum(axis=2).argmin(axis=1)]
    batch = phonotope.create("som", epochs=1, **common).fit(X)
    np.testing.assert_allclose(batch.prototypes_, weights @ X / weights.sum(1)[:, None], atol=1e-4)

    plain = start.astype(np.float64)
    for step, row in enumerate(X[np.random.default_rng(1).permutation(len(X))[:30]]):
        winner = ((row - plain) ** 2).sum(axis=1).argmin()
        plain += 0.1 * (1 - step / 30) * H[winner, :, None] * (row - plain)
    online = phonotope.create("som", mode="online", n_steps=30, **common).fit(X)
    np.testing.assert_allclose(online.prototypes_, plain, atol=1e-3)


def test_the_pca_start_spans_the_two_largest_components(X):
    start = phonotope.create("som", shape=(6, 9), epochs=0).fit(X).prototypes_ - X.mean(axis=0)
    axes = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)[2]
    np.testing.assert_allclose(start @ axes[2:].T, 0, atol=1e-3)
    assert abs((start[8] - start[0]) @ axes[0]) > 10


@pytest.mark.parametrize("mode", ["batch", "online"])
def test_missing_values_take_no_part(X, mode):
    holed = np.column_stack([X, np.full(len(X), 7, dtype=np.float32)])
    holed[::3, -1] = np.nan
    som = phonotope.create("som", mode=mode, shape=(4, 4), random_state=0).fit(holed)
    np.testing.assert_allclose(som.prototypes_[:, -1], 7, rtol=1e-5)


def test_two_stage_clustering_finds_three_blobs():
    rng = np.random.default_rng(0)
    labels = np.arange(600) % 3
    X = rng.normal(size=(600, 3)) + 12 * np.eye(3)[labels]
    som = phonotope.create("som", shape=(8, 8), max_clusters=8, random_state=0).fit(X)
    assert len(set(zip(som.unit_clusters_[som.predict(X)], labels, strict=True))) == 3
    assert som.unit_clusters_.max() == 2


def test_the_class_code_separates_what_the_data_alone_would_not():
    rng = np.random.default_rng(0)
    labels = np.arange(1000) % 2
    X = np.column_stack([rng.normal(size=(1000, 2)) * 3, labels + rng.normal(size=1000) * 0.1])
    som = phonotope.create("supervised-som", shape=(6, 6), code_weight=2, random_state=0).fit(
        X, labels
    )
    assert som.prototypes_.shape == (36, 3)
    assert som.score(X, labels) > 0.7


def test_the_defaults_order_a_map_of_speech():
    assert phonotope.train("som", "example:english").provenance["scores"]["topographic_error"] < 0.1


def test_som_pak_s_example_reaches_its_quantization_error(reference):
    X = np.loadtxt(reference / "kohonen" / "ex.dat", skiprows=1)
    common = {"shape": (8, 12), "mode": "online", "neighbourhood": "bubble", "final_radius": 1}
    common |= {"random_state": 0}
    first = phonotope.create(
        "som", init="random", n_steps=1000, learning_rate=0.05, radius=10, **common
    )
    start = first.fit(X).prototypes_
    second = phonotope.create(
        "som", init=start, n_steps=10_000, learning_rate=0.02, radius=3, **common
    )
    assert -second.fit(X).score(X) == pytest.approx(3.57, rel=0.03)


def test_a_supervised_map_names_its_units_and_needs_one_for_each_class(X):
    names = np.array(list("abcde"))[np.arange(len(X)) % 5]
    som = phonotope.create("supervised-som", shape=(3, 3)).fit(X, names)
    np.testing.assert_equal(som.prototype_labels_, som.predict(som.prototypes_))
    with pytest.raises(phonotope.InputError, match="5 classes but the map has only 4 units"):
        som.set_params(shape=(2, 2)).fit(X, names)


def test_an_oversized_map_is_refused_before_any_data():
    with pytest.raises(phonotope.InputError, match="at most 65,536 units"):
        phonotope.create("som", shape="1000x1000")


def test_epochs_on_all_rows_equal_the_plain_formula(X):
    lattice, plain = Lattice((4, 5), "hex"), X[:20].astype(np.float64)
    for radius in np.geomspace(2, 1, 5):
        winners = ((X[:, None] - plain) ** 2).sum(axis=2).argmin(axis=1)
        weights = pulls(lattice, "gaussian", radius)[:, winners]
        plain = weights @ X / weights.sum(axis=1)[:, None]
    som = phonotope.create("som", shape=(4, 5), init=X[:20], epochs=5, radius=2, final_radius=1)
    np.testing.assert_allclose(som.fit(X).prototypes_, plain, atol=1e-4)
