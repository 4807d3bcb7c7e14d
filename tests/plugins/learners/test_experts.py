import numpy as np
import pytest

import phonotope
from phonotope.algorithms.network import Mixture, Network, drawn_gate
from phonotope_plugins.learners.moe.experts import Basis, View
from phonotope_plugins.learners.moe.fitting import Ridge, Share
from tests.helpers import blobs


@pytest.mark.parametrize("gate", [None, "glm", "mlp"])
@pytest.mark.parametrize("sizes", [(6, 3), (6, 5, 3)])
def test_gradients_equal_finite_differences(gate, sizes):
    random = np.random.default_rng(0)
    parts = (
        drawn_gate(gate, 4, 3, random) if gate else Network([]),
        Network.drawn(3 if gate else 1, sizes, random),
    )
    mixture = Mixture(
        *(Network([a + random.normal(0, 0.3, a.shape) for a in each.arrays]) for each in parts)
    )
    data = random.standard_normal((9, 4)), random.standard_normal((9, 6)), np.arange(9) % 3
    kept = 2.0 * (random.random((9, 5)) < 0.5)
    for array, gradient in zip(mixture.arrays, mixture.gradient(*data, kept)[1], strict=True):
        for place in np.ndindex(array.shape):
            losses = []
            for change in (1e-6, -2e-6, 1e-6):
                array[place] += change
                losses.append(mixture.gradient(*data, kept)[0])
            assert gradient[place] == pytest.approx((losses[0] - losses[1]) / 2e-6, abs=1e-5)


def test_an_expert_equals_weighted_ridge_regression():
    from sklearn.linear_model import Ridge as Theirs

    X, y = blobs(3000, spread=1)
    share = Share(X, y, 3, np.arange(3000), np.linspace(0.1, 1, 3000, dtype=np.float32), 0 * X[:1])
    basis = Basis.around(View(X.mean(axis=0), np.empty((5, 0), "f4")), X[:20], X, None)
    list((ridge := Ridge(basis, share, 0.5)).add(share))
    theirs = Theirs(0.5).fit(basis(X).astype(float), np.eye(3)[y], share.weights)
    weights, biases = ridge.solve()
    np.testing.assert_allclose(basis(X) @ weights + biases, theirs.predict(basis(X)), atol=1e-3)


@pytest.mark.parametrize(
    "method, params",
    [
        ("moe", {}),
        ("moe", {"gate": "mlp"}),
        ("moe", {"basis": "clusters", "n_experts": 8, "learning_rate": 0.05}),
        ("mlp", {}),
        ("mlp-mixture", {"n_experts": 3}),
    ],
)
def test_a_chequerboard_is_learned_with_proper_posteriors(method, params):
    X = np.random.default_rng(0).uniform(-1, 1, (2000, 2))
    y = np.where(X.prod(axis=1) > 0, "same", "opposite")
    fitted = phonotope.create(method, random_state=0, **params).fit(X[:1500], y[:1500])
    assert fitted.score(X[1500:], y[1500:]) > 0.92
    np.testing.assert_allclose(fitted.predict_proba(X).sum(axis=1), 1, rtol=1e-5)


def test_the_mixture_beats_one_expert_and_the_constant_on_new_voices(reference):
    mixed, alone = (
        phonotope.train("moe", reference / "timit", params=p).provenance["scores"]
        for p in ({}, {"n_experts": 1})
    )
    assert mixed["accuracy"] > alone["accuracy"] + 0.02 > 2 * mixed["constant_accuracy"]
    assert mixed["mse"] < 0.7 * mixed["constant_mse"] and "not heard" in mixed["split"]
