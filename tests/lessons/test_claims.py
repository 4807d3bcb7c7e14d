"""Each lesson's claim, and what its "Try this" promises. Each test is named after a lesson.

A claim about learning is tested against shuffled labels, or on data that the lesson never saw.
"""

import sys

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal

from phonotope.charts.chart_input import Selection
from phonotope.model.parts import UnitClusters
from phonotope_app.lessons import lessons
from phonotope_app.scenes import inspection
from phonotope_plugins.learners.moe.experts import Experts
from phonotope_plugins.lessons import errata, summary
from tests.lessons import test_lvq_claims, test_speech_claims
from tests.lessons.student import Student, fraction_right, purity, shuffled_scores, winners


def test_every_lesson_s_claim_has_a_test():
    modules = sys.modules[__name__], test_lvq_claims, test_speech_claims
    tests = {name for module in modules for name in vars(module)}
    assert {f"test_{lesson.name.replace('-', '_')}" for lesson in lessons.in_order()} <= tests


def folded_fraction(snapshot, rows):
    """Of the rows, those whose two nearest prototypes do not touch on the rectangular lattice."""
    best_two = cdist(rows, snapshot.prototypes).argsort(axis=1)[:, :2]
    first, second = snapshot.lattice.positions[best_two.T]
    return (np.abs(first - second).max(axis=1) > 1.01).mean()


def test_map_sample():
    student = Student("map-sample")
    for before, after in zip(student.history, student.history[1:], strict=False):
        gaps = [cdist([after.arrays["sample"]], step.prototypes)[0] for step in (before, after)]
        pulls, positions = 1 - gaps[1] / gaps[0], after.lattice.positions
        apart = np.linalg.norm(positions - positions[gaps[0].argmin()], axis=1)
        assert pulls[apart == 0] > pulls[apart == 1].max()
        assert pulls[apart == 1].min() > 2 * pulls[apart >= 2].max() > 0
    before, after = Student("map-sample", {"Radius σ": "Winner only"}).history[:2]
    assert (before.prototypes != after.prototypes).any(axis=1).sum() == 1


@pytest.mark.parametrize("start", "01234")
def test_map_unfolding(start):
    student = Student("map-unfolding", {"Start": start})
    fresh = np.random.default_rng(1).uniform((0, 0), (8, 11), (2000, 2))
    assert folded_fraction(student.history[0], fresh) > 0.8
    assert folded_fraction(student.history[-1], fresh) < 0.01
    assert student.reads("Narrow") > 30
    # A net with one twist has few such errors, but some of its meshes are turned over.
    net = student.history[-1].prototypes.reshape(*student.history[-1].lattice.shape, 2)
    sides = np.stack([np.diff(net, axis=0)[:, :-1], np.diff(net, axis=1)[:-1]], axis=2)
    assert len(np.unique(np.sign(np.linalg.det(sides)))) == 1


def test_map_cube():
    student, fresh = Student("map-cube"), np.random.default_rng(1).random((2000, 3))
    cube = student.history[-1]
    assert folded_fraction(cube, fresh) < 0.005 and np.ptp(cube.prototypes, axis=0).min() > 0.65
    assert min(student.reads("Line"), student.reads("Square")) > 3


def test_map_words():
    student = Student("map-words")
    last = student.history[-1]
    units = winners(last.prototypes, student.rows)
    chance = shuffled_scores(lambda languages: purity(units, languages), student.truth)
    assert purity(units, student.truth) > max(chance.max(), chance.mean() + 0.2)

    def neighbours_alike(languages):
        leads = np.sign(np.bincount(units, 2 * languages - 1, len(last.prototypes)))
        return (leads[last.lattice.edges].prod(axis=1) > 0).mean()

    # Regions, where salt and pepper would be just as pure.
    assert neighbours_alike(student.truth) > shuffled_scores(neighbours_alike, student.truth).max()


def test_map_speech():
    student = Student("map-speech")
    shown = student.input()
    kinds = np.array([*shown.class_style.broad_classes, ""])[shown.labels]
    first, second = shown.snapshot.lattice.edges.T

    def neighbours_alike(kinds):
        return (kinds[first] == kinds[second]).mean()

    assert neighbours_alike(kinds) > 1.5 * shuffled_scores(neighbours_alike, kinds).max()
    clicked = student.step(selection=Selection(units=(3,))).view_state
    assert inspection.examples(student.data, clicked)


@pytest.mark.parametrize("cause", ["shift right", "shift down", "scale", "rotation"])
def test_latent_variables(cause):
    correlations = Student("latent-variables", {"Cause": cause}).lines("correlation")
    # With 500 images, unrelated values correlate by about 0.05.
    assert np.linalg.norm([line[-1] for line in correlations]) > 0.8


def test_dimensionality():
    rows = np.random.default_rng(0).random((20_000, 10))
    for dimensions in (2, 10):
        edge = Student("dimensionality", {"Dimensions": str(dimensions)}).reads("q = 0.1,")
        assert (rows[:, :dimensions] < edge).all(axis=1).mean() == pytest.approx(0.1, abs=0.01)
    assert edge == 0.79
    sphere = Student("dimensionality", {"Dimensions": "5", "Picture": "Sphere and cube"})
    inside = np.linalg.norm(rows[:, :5], axis=1) < 1
    assert sphere.reads("fills") == pytest.approx(100 * inside.mean(), abs=1)


def test_principal_axes():
    angles = np.radians(np.arange(180))
    directions = np.array([np.cos(angles), np.sin(angles)])
    student = Student("principal-axes", {"Angle of u": "30"})
    variances = (student.rows @ directions).var(axis=0)
    first_axis = student.history[-1].arrays["components"][0]
    assert (student.rows @ first_axis).var() >= variances.max() - 1e-4
    assert student.reads("Kept") == pytest.approx(variances.max(), abs=0.03)
    round_cloud = Student("principal-axes", {"Data": "Round"}).rows @ directions
    assert round_cloud.var(axis=0).max() < 1.15 * round_cloud.var(axis=0).min()


def test_reconstruction():
    student = Student("reconstruction", {"L": "20"})
    centred, axes = (
        student.rows - student.rows.mean(axis=0),
        student.history[-1].arrays["components"],
    )

    def kept(directions):
        basis = np.linalg.qr(directions.T)[0]
        return np.square(centred @ basis).sum() / np.square(centred).sum()

    assert 100 * kept(axes) == pytest.approx(student.reads("Kept"), abs=0.2) and kept(axes) > 0.9
    nudged = axes + 0.001 * np.random.default_rng(0).normal(size=axes.shape)
    assert kept(axes) > max(kept(nudged), kept(centred[:20]))


def test_kmeans():
    ends = {}
    for start in "ABC":
        student, scatters = Student("kmeans", {"Start": start}), []
        for index, snapshot in enumerate(student.history[1:], 1):
            if snapshot.phase == "assign":
                clusters = winners(snapshot.prototypes, student.rows)
            scatters.append(np.square(student.rows - snapshot.prototypes[clusters]).sum())
            assert student.reads("W =", index) == pytest.approx(scatters[-1], abs=0.1)
        assert np.diff(scatters).max() < 1e-3 and scatters[-1] < scatters[0]
        ends[start] = scatters[-1]
    assert ends["B"] > 1.5 * ends["A"]


def test_scatter():
    students = [Student("scatter", {"K": count}) for count in "12345"]
    within, between, _ = np.array([student.lines("W + B =")[0] for student in students]).T
    rows = students[0].rows
    assert within + between == pytest.approx(np.square(rows - rows.mean(axis=0)).sum(), abs=0.2)
    assert (np.diff(within) < 0).all()


def test_choice_of_k():
    student = Student("choice-of-k")
    assert (np.diff([line[1] for line in student.lines("K =")]) < 0).all()
    assert student.lines("K =")[2][0] == len(student.history[-1].prototypes) == 4
    assert "lowest" in student.text().splitlines()[3]
    for choices in ({"Criterion": "Davies–Bouldin"}, {"λ": "5"}):
        assert len(Student("choice-of-k", choices).history[-1].prototypes) == 2
    corners = np.array([[0, 0], [6, 0], [3, 5]]).repeat(80, axis=0)
    three_clusters = np.random.default_rng(1).normal(corners, 0.6)
    assert len(student.learner().fit(three_clusters).prototypes_) == 3


def test_fuzzy_kmeans():
    student = Student("fuzzy-kmeans")
    last = student.history[-1]
    memberships = last.stage().assign(student.rows, memberships=True).memberships
    assert memberships.min() > 0 and memberships.sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert (memberships.argmax(axis=1) == winners(last.prototypes, student.rows)).all()
    hard, soft = (Student("fuzzy-kmeans", {"b": b}).reads("largest γ") for b in ("1.1", "4"))
    assert hard > 0.98 and soft < 0.7


def test_em():
    student, likelihoods = Student("em"), []
    for snapshot in student.history:
        weights, covariances = snapshot.arrays["weights"], snapshot.arrays["covariances"]
        densities = [
            multivariate_normal(mean, covariance).pdf(student.rows)
            for mean, covariance in zip(snapshot.prototypes, covariances, strict=True)
        ]
        likelihoods.append(np.log(weights @ densities).mean())
    assert np.diff(likelihoods).min() > -1e-6 and likelihoods[-1] > likelihoods[0] + 1
    assert student.reads("likelihood") == pytest.approx(likelihoods[-1], abs=0.001)
    assert Student("em", {"Shape": "Circles"}).reads("likelihood") < likelihoods[-1] - 0.1


def test_lbg():
    student, fresh = Student("lbg"), np.random.default_rng(1).uniform((0, 0), (8, 11), (5000, 2))
    last_of_size = {len(snapshot.prototypes): snapshot for snapshot in student.history}
    distortions = [
        cdist(fresh, snapshot.prototypes, "sqeuclidean").min(axis=1).mean()
        for snapshot in last_of_size.values()
    ]
    assert np.divide(distortions[1:], distortions[:-1]) == pytest.approx([0.5] * 4, abs=0.07)


def test_supervised_map():
    rng, truth = np.random.default_rng(1), np.arange(2000) % 2
    fresh = np.column_stack([rng.uniform(-6, 6, 2000), rng.normal(0.9 * truth - 0.45, 0.2)])
    told, blind = (Student("supervised-map", {"Class weight": a}) for a in ("0.5", "0.01"))
    assert fraction_right(told.history[-1], fresh, truth) > 0.88
    assert fraction_right(blind.history[-1], fresh, truth) < 0.65


def test_summary():
    rng, truth = np.random.default_rng(1), np.arange(2000) % 2
    x = rng.uniform(-6, 6, 2000)
    fresh = np.column_stack([x, rng.normal(1.2 * truth - 0.6, 0.25) + 1.2 * np.sin(x / 2)])
    snapshots = summary.last_snapshots(Student("summary").input())
    right = {name: fraction_right(snapshot, fresh, truth) for name, snapshot in snapshots.items()}
    assert min(right.pop("LVQ"), right.pop("Supervised map")) > 0.88
    assert max(right.values()) < 0.78


def test_errata():
    on_slide, correct = errata.scatters()
    assert np.diff(on_slide).max() > 1 and np.diff(correct).max() <= 0

    # The right memberships minimise J = γ²·d₀² + (1 − γ)²·d₁², here with distances 1 and 2.
    candidates = np.linspace(0, 1, 101)
    best = candidates[(candidates**2 + 4 * (1 - candidates) ** 2).argmin()]
    on_slide, correct = Student("errata", {"Slide": "Fuzzy k-means"}).lines("γ =")[0]
    assert correct == pytest.approx(best) and on_slide > best + 0.1

    _, on_slide, correct = errata.splits()
    assert np.ptp(on_slide, axis=0).max() < 1e-5 and np.ptp(correct, axis=0).max() > 1

    assert errata.rates(np.inf)[-1] > 1 and errata.rates(0.3).max() == 0.3

    swapped = Student("errata", {"Slide": "LVQ2.1, LVQ3"})
    assert swapped.reads("correct") < swapped.reads("before") < swapped.reads("slide")


def test_experts():
    def gates(**choices):
        return np.array([line[1] for line in Student("experts", choices).lines("Expert")])

    assert gates().argmax() != gates(**{"Vowel x": "ɑ"}).argmax() and gates().max() > 0.9
    assert gates(Experts="1").tolist() == [1]

    student = Student("experts")
    last = student.history[-1]
    chosen = Experts.from_arrays(student.run.model.stages[-1].arrays).gates(student.rows).argmax(1)
    parts = last.part(UnitClusters).unit_clusters[winners(last.prototypes, student.rows)]
    chance = shuffled_scores(lambda parts: (chosen == parts).mean(), parts)
    assert (chosen == parts).mean() > max(0.7, 2 * chance.max())
