"""Each step of a lesson changes what its name says, and its numbers reproduce the move."""

from itertools import pairwise

import numpy as np
import pytest
from scipy.stats import multivariate_normal

import phonotope
from phonotope.numerics.lattice import Lattice
from phonotope.plugin import ClusterCountChoice, Mixture, Neighbourhood, SampleUpdate
from tests.helpers import blobs

X = blobs(200, 2, 3, spread=2)[0]
SETTINGS = {
    "kmeans": {"n_clusters": 3, "init": "random"},
    "fuzzy-kmeans": {"n_clusters": 3, "init": "random", "m": 2},
    "gmm": {"n_components": 3, "init": "random"},
    "lbg": {"n_clusters": 5},
    "som": {"shape": (3, 4), "epochs": 4, "report_every": 1},
}


def steps(method, **more):
    return list(phonotope.create(method, random_state=0, **SETTINGS[method] | more).steps(X))


def colours(snapshot):
    """What the rows show: None while grey, else their memberships or one-hot winners."""
    if (stage := snapshot.assigning_stage()) is None:
        return None
    found = stage.assign(X, memberships=True)
    return np.eye(16)[found.units] if found.memberships is None else found.memberships


def moves(snapshots, phase):
    pairs = [(before, after) for before, after in pairwise(snapshots) if after.phase == phase]
    assert pairs
    return pairs


@pytest.mark.parametrize("method", SETTINGS)
def test_a_step_either_recolours_the_rows_or_moves_the_model(method):
    snapshots, recoloured = steps(method), 0
    assert colours(snapshots[0]) is None
    assert [s.next_phase for s in snapshots] == [s.phase for s in snapshots[1:]] + [""]
    for before, after in pairwise(snapshots):
        if after.phase in ("assign", "E"):
            np.testing.assert_equal(after.prototypes, before.prototypes)
            np.testing.assert_equal(after.arrays.get("weights"), before.arrays.get("weights"))
            np.testing.assert_equal(after.assigning_stage().arrays["prototypes"], after.prototypes)
            recoloured += not np.array_equal(colours(before), colours(after))
        else:
            np.testing.assert_equal(colours(after), colours(before))
    assert recoloured > 1 and snapshots[-1].phase in ("assign", "E")


@pytest.mark.parametrize(("method", "power"), [("kmeans", 1), ("lbg", 1), ("fuzzy-kmeans", 2)])
def test_recentring_takes_the_means_of_the_rows_as_coloured(method, power):
    for before, after in moves(steps(method), "recentre"):
        weights = colours(before)[:, : len(after.prototypes)] ** power
        np.testing.assert_allclose(
            after.prototypes, weights.T @ X / weights.sum(0)[:, None], atol=1e-4
        )


def test_e_and_m_follow_their_formulas():
    for before, after in moves(steps("gmm"), "M"):
        old, new = before.part(Mixture), after.part(Mixture)
        gaussians = zip(old.weights, before.prototypes, old.covariances, strict=True)
        densities = np.array([w * multivariate_normal(m, c).pdf(X) for w, m, c in gaussians])
        gamma = densities / densities.sum(axis=0)
        np.testing.assert_allclose(colours(before), gamma.T, atol=1e-4)
        np.testing.assert_allclose(new.weights, gamma.mean(axis=1), atol=1e-4)
        np.testing.assert_allclose(after.prototypes, gamma @ X / gamma.sum(1)[:, None], atol=1e-4)
        covariances = [np.cov(X.T, aweights=each, ddof=0) for each in gamma]
        np.testing.assert_allclose(new.covariances, covariances, atol=1e-3)


def test_the_scatters_follow_their_definitions_and_add_up_after_recentring():
    snapshots = steps("kmeans", init=np.array([[9, 9], [-9, 0], [9, -9]]))[1:]
    for each in snapshots:
        own, mean = each.prototypes[colours(each).argmax(axis=1)], X.mean(axis=0)
        within, between, total = (np.square(g).sum() for g in (X - own, own - mean, X - mean))
        expected = {"within": within, "between": between, "total": total}
        assert each.metrics == pytest.approx(expected, rel=1e-4)
        if each.phase == "recentre":
            assert within + between == pytest.approx(total, rel=1e-4)
    assert snapshots[0].metrics["within"] > snapshots[0].metrics["total"]


@pytest.mark.parametrize("criterion", ["davies-bouldin", "schwarz"])
def test_the_snapshot_names_the_criterion_that_chose_k(criterion):
    last = steps("kmeans", n_clusters=None, criterion=criterion)[-1]
    choice = last.part(ClusterCountChoice)
    values = choice.choice_schwarz if criterion == "schwarz" else choice.choice_davies_bouldin
    assert choice.choice_criterion == criterion
    assert choice.choice_k[np.nanargmin(values)] == len(last.prototypes)


def neighbourhood(radius):
    units = np.arange(12)
    return np.exp(-(Lattice((3, 4), "hex").distances(units[:, None], units) ** 2) / 2 / radius**2)


def test_a_batch_update_is_the_mean_weighted_by_the_neighbourhood():
    for before, after in moves(steps("som", radius=2), "update"):
        weights = neighbourhood(after.part(Neighbourhood).radius) @ colours(before)[:, :12].T
        np.testing.assert_allclose(
            after.prototypes, weights @ X / weights.sum(1)[:, None], atol=1e-4
        )


def test_an_online_map_steps_one_sample_at_a_time_and_ends_as_it_would_unwatched():
    snapshots = steps("som", mode="online", n_steps=40, radius=2)
    assert [each.step for each in snapshots] == list(range(41))
    for before, after in pairwise(snapshots):
        numbers, update = after.part(Neighbourhood), after.part(SampleUpdate)
        gaps = update.sample - before.prototypes
        assert numbers.winner == np.square(gaps).sum(axis=1).argmin()
        np.testing.assert_allclose(
            numbers.pulls, neighbourhood(numbers.radius)[numbers.winner], atol=1e-4
        )
        expected = before.prototypes + numbers.rate * numbers.pulls[:, None] * gaps
        np.testing.assert_allclose(after.prototypes, expected, atol=1e-5)
        np.testing.assert_equal(update.moved_from, before.prototypes[update.moved])
    unwatched = steps("som", mode="online", n_steps=40, radius=2, report_every=None)
    np.testing.assert_equal(unwatched[-1].prototypes, snapshots[-1].prototypes)
