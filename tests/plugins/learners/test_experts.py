import numpy as np
import pytest

import phonotope
from phonotope.numerics.discriminant import Projection, WeightedRows
from phonotope.numerics.network import GatedMixture, Network, random_gate
from phonotope_plugins.learners.moe import fine_tuning
from phonotope_plugins.learners.moe.experts import Basis, Experts
from phonotope_plugins.learners.moe.ridge import Ridge
from tests.helpers import blobs


@pytest.mark.parametrize("gate", [None, "glm", "mlp"])
@pytest.mark.parametrize("sizes", [(6, 3), (6, 5, 3)])
def test_gradients_equal_finite_differences(gate, sizes):
    random = np.random.default_rng(0)
    parts = (
        random_gate(gate, 4, 3, random) if gate else Network([]),
        Network.random(3 if gate else 1, sizes, random),
    )
    mixture = GatedMixture(
        *(Network([a + random.normal(0, 0.3, a.shape) for a in each.arrays]) for each in parts)
    )
    data = random.standard_normal((9, 4)), random.standard_normal((9, 6)), np.arange(9) % 3
    dropout = 2.0 * (random.random((9, 5)) < 0.5)
    for array, gradient in zip(mixture.arrays, mixture.gradient(*data, dropout)[1], strict=True):
        for index in np.ndindex(array.shape):
            losses = []
            for change in (1e-6, -2e-6, 1e-6):
                array[index] += change
                losses.append(mixture.gradient(*data, dropout)[0])
            assert gradient[index] == pytest.approx((losses[0] - losses[1]) / 2e-6, abs=1e-5)


def test_an_expert_equals_weighted_ridge_regression():
    from sklearn.linear_model import Ridge as Theirs

    X, y = blobs(3000, spread=1)
    data = WeightedRows(
        X, y, 3, np.arange(3000), np.linspace(0.1, 1, 3000, dtype=np.float32), 0 * X[:1]
    )
    basis = Basis.around(Projection(X.mean(axis=0), np.empty((5, 0), "f4")), X[:20], X, None)
    list((ridge := Ridge(basis, data, 0.5)).add(data))
    theirs = Theirs(0.5).fit(basis(X).astype(float), np.eye(3)[y], data.weights)
    weights, biases = ridge.solve()
    np.testing.assert_allclose(basis(X) @ weights + biases, theirs.predict(basis(X)), atol=1e-3)


@pytest.mark.parametrize(
    "method, params",
    [
        ("moe", {}),
        ("moe", {"gate": "mlp"}),
        ("moe", {"basis": "clusters", "n_experts": 8, "learning_rate": 0.05}),
        ("moe", {"fine_tune": 2}),
        ("moe", {"fine_tune": 1, "n_components": 0, "gate": "untrained"}),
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


@pytest.mark.parametrize("gate", ["glm", "mlp"])
def test_the_joint_gradient_equals_finite_differences(gate):
    random = np.random.default_rng(0)

    def projection():
        return Projection(random.standard_normal(4), random.normal(0, 0.5, (4, 2)))

    bases = [Basis(projection(), random.standard_normal((5, 2)), np.array(0.4)) for _ in range(3)]
    parts = random_gate(gate, 2, 3, random), Network.random(3, [5, 3], random)
    networks = (Network([a + random.normal(0, 0.3, a.shape) for a in n.arrays]) for n in parts)
    experts = Experts(projection(), bases, GatedMixture(*networks))
    data = experts, random.standard_normal((9, 4)), np.arange(9) % 3, 0
    gradients = fine_tuning.gradient(*data)[1]
    for array, gradient in zip(fine_tuning.trainable(experts), gradients, strict=True):
        for index in np.ndindex(array.shape):
            losses = []
            for change in (1e-6, -2e-6, 1e-6):
                array[index] += change
                losses.append(fine_tuning.gradient(*data)[0])
            assert gradient[index] == pytest.approx((losses[0] - losses[1]) / 2e-6, abs=1e-5)


@pytest.mark.parametrize("rate", [1e30, 1e4, 30])
@pytest.mark.parametrize(
    "method, params", [("mlp", {}), ("mlp-mixture", {"n_experts": 3}), ("moe", {"fine_tune": 3})]
)
def test_a_learning_rate_that_wrecks_the_model_is_named(method, params, rate):
    learner = phonotope.create(method, learning_rate=rate, random_state=0, **params)
    with pytest.raises(phonotope.InputError, match="learning_rate"):
        learner.fit(*blobs(600, classes=6, spread=0.5))


def test_too_many_classes_are_refused_before_any_training():
    X = np.random.default_rng(0).standard_normal((6000, 4))
    with pytest.raises(phonotope.InputError, match="500 classes at most"):
        next(phonotope.create("moe").steps(X, np.arange(6000) % 2000))


def test_the_gate_s_loss_is_not_called_a_validation_loss():
    names = {name for each in phonotope.create("moe").steps(*blobs()) for name in each.metrics}
    assert names == {"gate_training_loss", "mse", "accuracy"}
