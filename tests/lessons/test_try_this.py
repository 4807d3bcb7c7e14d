"""A student who does what a lesson says sees what it promises. Each test is named after one."""

import sys

import numpy as np
import pytest

from phonotope.charts.chart_input import Selection
from phonotope.charts.scene import Picture, Shapes
from phonotope_app.lessons import lessons
from phonotope_app.scenes import inspection
from tests.lessons.student import Student


def test_every_lesson_is_tried_here():
    tests = [name for name in vars(sys.modules[__name__]) if name.startswith("test_")]
    assert {f"test_{each.name.replace('-', '_')}" for each in lessons.in_order()} <= {*tests}


def moved(student, index):
    before, after = (student.history[at].prototypes for at in (index - 1, index))
    return int((before != after).any(axis=1).sum())


def hears_a_cell(student):
    view_state = student.step(selection=Selection(units=(3,))).view_state
    return bool(inspection.examples(student.data, view_state))


def test_map_sample():
    assert all(moved(Student("map-sample"), index) > 3 for index in range(1, 6))
    alone = Student("map-sample", {"Radius": "Winner only"})
    assert {moved(alone, index) for index in range(1, 100)} == {1}


def test_map_unfolding():
    sheet, line = Student("map-unfolding"), Student("map-unfolding", {"Lattice": "Line of 100"})
    assert sheet.reads("not neighbours", 0) > 80 and sheet.reads("not neighbours") < 1
    assert line.reads("not neighbours") > sheet.reads("not neighbours")


def test_map_words():
    def dutch(letter):
        student = Student("map-words", {"Picture": "One letter", "Letter": letter})
        return int(student.formula().splitlines()[-1].partition("%")[0])

    assert dutch("k") > 70 and dutch("y") < 30


def test_map_speech():
    student = Student("map-speech")
    assert hears_a_cell(student)
    assert student.reads("of one colour") > max(50, 2 * student.reads("Any two"))


def test_latent_variables():
    def sorting(colour, axes="PC 1 and PC 2"):
        student = Student("latent-variables", {"Colour": colour, "Axes": axes})
        return np.linalg.norm([line[-1] for line in student.lines("correlation")])

    assert min(sorting("shift right"), sorting("shift down")) > 0.8
    for cause in ("rotation", "scale"):
        assert sorting(cause) < 0.4 and sorting(cause, "PC 3 and PC 4") > 0.8


def test_dimensionality():
    student = Student("dimensionality", {"Dimensions": "10"})
    assert student.reads("= 0.1^") == 0.79 and student.reads("Γ") == pytest.approx(0.25, abs=0.002)


def test_principal_axes():
    def turned(data):
        angles = map(str, range(0, 180, 15))
        return [Student("principal-axes", {"Angle of u (°)": a, "Data": data}) for a in angles]

    kept, lost = (np.array([each.reads(s) for each in turned("Tilted")]) for s in ("Kept", "Lost"))
    assert kept.argmax() == lost.argmin() == 2
    assert kept[2] == pytest.approx(turned("Tilted")[2].lines("Eigenvalues")[0][0], abs=0.02)
    kept = [each.reads("Kept") for each in turned("Round")]
    assert max(kept) < 1.1 * min(kept)


def test_reconstruction():
    layers = Student("reconstruction", {"K": "0"}).frame().picture.layers
    rebuilt = [each.pixels for each in layers if isinstance(each, Picture)][4:8]
    assert all((each == rebuilt[0]).all() for each in rebuilt)
    assert round(Student("reconstruction", {"K": "20"}).lines("  = ")[0][-1]) == 90


def test_kmeans():
    good, poor = Student("kmeans"), Student("kmeans", {"Start": "B"})
    within = [good.reads("W =", index) for index in range(1, len(good.history))]
    assert within == sorted(within, reverse=True) and poor.reads("W =") > 1.5 * within[-1]


def test_scatter():
    student = Student("scatter")
    for index in student.steps("recentre"):
        within, between, total = (student.lines(f"{s} = Σ", index)[0][-1] for s in "WBT")
        assert within + between == pytest.approx(total, abs=0.15) and between > 0
        assert "W + B = T" in student.formula(index)
    assert "not T" in student.formula(1)
    ends = [Student("scatter", {"K": k}) for k in "2345"]
    within, between, total = (np.array([e.reads(f"{s} = Σ") for e in ends]) for s in "WBT")
    assert (np.diff(within) < 0).all() and np.ptp(total) == 0
    assert np.diff(between) == pytest.approx(-np.diff(within), abs=0.25)


def test_choice_of_k():
    for choices, count, criterion in (
        ({}, 4, "Schwarz"),
        ({"Criterion": "Davies–Bouldin"}, 2, "Davies"),
        ({"λ": "5"}, 2, "Schwarz"),
    ):
        student = Student("choice-of-k", choices)
        frame, lowest = student.frame(), f"K = {count}"
        assert len(student.history[-1].prototypes) == count
        assert frame.beside.y_label.startswith(criterion) and lowest in frame.beside.legend[0][0]
        assert any(e.startswith(lowest) and "lowest" in e for e in frame.formula.splitlines())


def test_fuzzy_kmeans():
    hard, soft = (Student("fuzzy-kmeans", {"m": m}).reads("largest u") for m in ("1.1", "4"))
    assert hard > 0.98 and soft < 0.7


def test_em():
    ellipses, circles = Student("em"), Student("em", {"Shape": "Circles"})
    curve = [ellipses.reads("likelihood", index) for index in range(len(ellipses.history))]
    assert curve == sorted(curve) and circles.reads("likelihood") < curve[-1] - 0.1


def test_tokens():
    small, large = (Student("tokens", {"Codewords": size}) for size in ("8", "16"))
    assert hears_a_cell(small)
    assert "“All circuits busy now” begins" in small.formula()
    assert large.lines("Bits")[0][1] == small.lines("Bits")[0][1] + 1
    assert large.reads("D =") < small.reads("D =")


def test_lbg():
    distortions = Student("lbg", {"Picture": "Distortion"}).frame().picture.targets.points[:, 1]
    assert distortions[1:] / distortions[:-1] == pytest.approx([0.5] * 4, abs=0.07)


def test_supervised_map():
    blind, told = (Student("supervised-map", {"Class weight": w}) for w in ("0.01", "0.5"))
    assert blind.reads("alone") < 65 and told.reads("alone") > 88
    heights = (np.abs(each.history[-1].prototypes[:, 1]).mean() for each in (blind, told))
    assert 2 * next(heights) < next(heights)


def test_bayes():
    few, many = (Student("bayes", {"Prototypes": count}) for count in ("3", "24"))
    assert many.reads("They agree") > few.reads("They agree") + 2


def test_lvq1():
    def told(student):
        return [student.formula(index) for index in range(1, len(student.history))]

    student = Student("lvq1")
    index = 1 + ["repelled" in each for each in told(student)].index(True)
    update, before = student.history[index].arrays, student.history[index - 1]
    winner = before.stage().assign(update["sample"][None]).units[0]
    assert index < 20 and before.arrays["prototype_labels"][winner] != update["sample_label"]
    choosy = Student("lvq1", {"Repelled by": "The runner-up class"})
    assert any("Nothing moved: the winner is wrong" in each for each in told(choosy))


def test_olvq1():
    student, seen = Student("olvq1"), set()
    for before, after in zip(student.history[1:], student.history[2:], strict=False):
        unit, sign = after.arrays["moved"][0], after.arrays["signs"][0]
        rates = before.arrays["prototype_rates"][unit], after.arrays["prototype_rates"][unit]
        assert rates[1] <= 0.3 + 1e-6 and sign * (rates[0] - rates[1]) >= 0
        seen.add(int(np.sign(rates[1] - rates[0])))
    assert {-1, 1} <= seen


def test_window():
    def updates(**choices):
        student = Student("window", {"Step to": "Every sample", **choices})
        return sum(moved(student, index) > 0 for index in range(1, len(student.history)))

    assert 0 < updates() < 150 and updates(Rule="LVQ3") > updates()
    assert updates(**{"Window w": "0.5"}) > updates()
    skipping = Student("window")
    assert all(moved(skipping, index) for index in range(1, len(skipping.history) - 1))


def test_divergence():
    for rule, leaves in (("LVQ2.1", True), ("LVQ3", False), ("LVQ1", False)):
        student = Student("divergence", {"Rule": rule})
        assert (student.reads("Farthest prototype") > student.reads("Farthest point")) == leaves


def test_stopping():
    student = Student("stopping")
    kept, latest = student.lines("Kept")[0], student.lines("Latest")[0]
    assert kept[0] < latest[0] / 2 and kept[2] > latest[2]
    careful = Student("stopping", {"Start on": "Points that pass k-NN"})
    for index in (0, -1):
        assert careful.reads("Bayes border", index) < student.reads("Bayes border", index)


def test_transcriber():
    for count, stage in enumerate(("LVQ", "DFC", "HMM", "DEC"), 1):
        student = Student("transcriber", {"Up to": stage})
        layers = student.frame().picture.layers
        boxes = [len(each.outlines) for each in layers if isinstance(each, Shapes)]
        assert len(boxes) == 1 + count
    errors = [student.lines(f"{stage}:")[0] for stage in ("LVQ", "DFC", "HMM", "DEC")]
    for here_or_overall in (2, 3):
        lvq, dfc, hmm, dec = (each[here_or_overall] for each in errors)
        assert lvq > dfc >= hmm and abs(dec - hmm) <= 5
    assert boxes[1] > 1.5 * boxes[3]
    heard = {each.recording for each in student.lesson.controls[1].choices.values()}
    assert {f"allison/{name}" for name in heard} <= {*student.run.model.scores.split.names}


def test_compression():
    low, high = (Student("compression", {"Codebooks": count}) for count in ("1", "12"))
    assert (low.lines("/s =")[0][0], high.lines("/s =")[0][0]) == (450, 2650)
    assert high.reads("distortion") < low.reads("distortion") / 2
    (original, rate), *coded = (
        lessons.sound(each.data, each.step(), title)
        for each, title in ((low, "Original"), (low, "Coded"), (high, "Coded"))
    )
    assert [(len(samples), own) for samples, own in coded] == [(len(original), rate)] * 2
    assert coded[0][0].std() > 0.01 and not np.allclose(coded[0][0], coded[1][0])


def test_the_total_keeps_its_height_as_k_changes():
    assert len({round(Student("scatter", {"K": k}).frame().beside.bounds[3]) for k in "2345"}) == 1


def test_language_id():
    model = (student := Student("language-id")).run.model
    assert student.reads("frame tokens") == model.stages[-1].arrays["loadings"].shape[1]
    assert model.scores.description.endswith("3 voices not heard in training")

    def busiest(language):
        student = Student("language-id", {"Picture": "Token pairs", "Language": language})
        darkness = 765 - student.frame().picture.layers[0].pixels[..., :3].sum(axis=2, dtype=int)
        return {*np.argsort(darkness.sum(axis=1))[-15:].tolist()}

    blocks = [busiest(each) for each in ("English", "Spanish", "French", "Italian", "Russian")]
    assert len(set().union(*blocks)) > 0.9 * sum(map(len, blocks))


def test_experts():
    def gates(**choices):
        return np.array([line[1] for line in Student("experts", choices).lines("Expert")])

    assert gates().argmax() != gates(**{"Vowel x": "ɑ"}).argmax() and gates().max() > 0.9
    assert gates(Experts="1").tolist() == [1]


def test_basis_width():
    assert Student("basis-width").reads("no usable") > 90
    assert Student("basis-width", {"Variance": "From the data"}).reads("no usable") == 0
