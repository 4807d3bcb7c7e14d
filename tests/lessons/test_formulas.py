"""The numbers that a lesson displays, worked through by hand, give the move that it draws."""

import numpy as np
import pytest

from phonotope.charts.scene import Texts
from phonotope.model import stages
from phonotope_app import precompile
from phonotope_app.lessons import lessons
from phonotope_app.lessons.lessons import in_order
from tests.lessons.student import Student, numbers

ROUNDING = 0.016
"""Of a coordinate that is worked out from several numbers with two decimals."""


def replayed_moves(student, index):
    """The (before, after) of each update in the formula, as its own numbers give them."""
    lines, sample = student.formula(index).splitlines(), student.lines("x = ", index)[0][:2]
    for at, line in enumerate(lines):
        if "← (" in line:
            *before, factor = numbers(line.partition("←")[2])
            factor *= -1 if ") − " in line else 1
            after = before + factor * (sample - before)
            assert after == pytest.approx(numbers(lines[at + 1]), abs=ROUNDING)
            yield np.array(before), after


def changed_units(student, index):
    before, after = (student.history[at].prototypes for at in (index - 1, index))
    return before, after, np.flatnonzero((before != after).any(axis=1))


def quotients(student, name, index):
    """The centres that the lines "name = (sums) / count = (centre)" work out."""
    lines = [each for each in student.formula(index).splitlines() if ") / " in each]
    values = np.array([numbers(each.partition("=")[2]) for each in lines if each.startswith(name)])
    assert values[:, :2] / values[:, 2:3] == pytest.approx(values[:, 3:], rel=2e-3, abs=0.01)
    return values[:, 3:]


@pytest.mark.parametrize("lesson", in_order(), ids=lambda each: each.name)
def test_every_choice_and_step_can_be_shown(lesson):
    assert 2 <= len(lesson.controls) <= 3 and lesson.see and lesson.try_this
    for control in lesson.controls:
        first, *_, last = control.choices
        shown = set()
        for choice in (first, last):
            student = Student(lesson.name, {control.title: choice})
            count = len(student.history)
            assert count <= 400, "a longer history is thinned, and would skip steps"
            for index in {0, 1, 2, 3, count // 2, -2, -1} if lesson.stepwise else {-1}:
                frame = student.frame(index % count)
                assert frame.picture.layers or frame.picture.message
                assert frame.formula and "nan" not in frame.formula
            shown.add(repr(student.setup))
        assert len(shown) == 2, control.title


def test_the_set_up_draws_lessons_with_a_run_with_a_model_and_with_neither(monkeypatch):
    setups = ((each, each.setup_for({})) for each in reversed(in_order()))
    kinds = {(bool(setup.model), bool(setup.run)): each for each, setup in setups}
    drawn, draw = {}, lessons.draw
    monkeypatch.setattr(lessons, "in_order", kinds.values)
    monkeypatch.setattr(
        lessons, "draw", lambda run, step: drawn.update({step.lesson: draw(run, step)})
    )
    precompile.main()
    assert len(kinds) >= 3 and [*drawn] == [each.name for each in kinds.values()]
    assert all(frame.formula for frame in drawn.values())


def test_olvq1_writes_the_sample_and_the_winner_s_rate_on_opposite_sides():
    student, sides = Student("olvq1"), set()
    for index in range(1, 8):  # In each of them, the winner is attracted.
        (winner,) = student.history[index].arrays["moved"]
        prototype = student.history[index].prototypes[winner]
        texts = [each for each in student.frame(index).picture.layers if isinstance(each, Texts)]
        sample = next(each for each in texts if [*each.texts] == ["sample"])
        rate = next(each for each in texts[-2:] if (each.points == prototype).all(axis=1).any())
        side = np.sign(sample.points[0, 1] - prototype[1])
        assert np.sign(sample.lift) == side == -np.sign(rate.lift)
        sides.add(side)
    assert sides == {-1, 1}


@pytest.mark.parametrize(
    ("name", "choices"),
    [
        ("lvq1", {}),
        ("lvq1", {"Repelled by": "The runner-up class"}),
        ("olvq1", {}),
        *(("window", {"Rule": rule, "Step to": "Every sample"}) for rule in ("LVQ2", "LVQ2.1")),
        ("window", {"Rule": "LVQ3"}),
    ],
)
def test_an_lvq_formula_gives_exactly_the_moves_made(name, choices):
    student, signs = Student(name, choices), set()
    for index in range(1, len(student.history)):
        before, after, units = changed_units(student, index)
        moves = sorted(map(np.concatenate, replayed_moves(student, index)), key=tuple)
        made = sorted(np.hstack([before, after])[units], key=lambda each: tuple(each.round(2)))
        assert np.ravel(moves) == pytest.approx(np.ravel(made), abs=ROUNDING)
        assert ("Nothing moved" in student.formula(index)) == (not len(units))
        signs.update(student.history[index].arrays["signs"].tolist())
    assert signs == {-1, 1}


def test_olvq1_s_next_rate_is_the_displayed_one():
    student = Student("olvq1")
    for index in range(1, len(student.history)):
        arrays, (rate, _, _, result) = student.history[index].arrays, *student.lines("α ←", index)
        sign = 1 if "(1 + " in student.formula(index) else -1
        assert result == pytest.approx(rate / (1 + sign * rate), abs=0.002)
        assert arrays["prototype_rates"][arrays["moved"][0]] == pytest.approx(
            min(result, 0.3), abs=0.001
        )


def test_the_online_map_s_formula_gives_the_pulls():
    student = Student("map-sample")
    for index in range(1, len(student.history), 7):
        before, after, _ = changed_units(student, index)
        (*_, rate, radius), winner = *student.lines("x = ", index), student.history[index].arrays
        pulls = student.lines(": r =", index)
        factors = [line[2] for line in student.lines("m ← (", index)]
        for (apart, weight), factor in zip(pulls, factors, strict=True):
            assert weight == pytest.approx(np.exp(-(apart**2) / 2 / radius**2), abs=0.006)
            assert factor == pytest.approx(rate * weight, abs=0.002)
        moves = list(replayed_moves(student, index))
        assert moves[0][0] == pytest.approx(before[winner["winner"]], abs=0.006)
        for start, end in moves:
            unit = np.abs(before - start).sum(axis=1).argmin()
            assert end == pytest.approx(after[unit], abs=ROUNDING)


def test_the_batch_map_s_formula_gives_the_prototype():
    student = Student("map-words", {"Letter": "e"})
    for index in range(1, len(student.history)):
        total, weight, result = student.lines("m = ", index)[-1]
        assert total / weight == pytest.approx(result, abs=0.02)
        assert result == pytest.approx(student.history[index].prototypes[:, 4].max(), abs=0.006)


@pytest.mark.parametrize(
    ("name", "phase"), [("kmeans", "recentre"), ("fuzzy-kmeans", "recentre"), ("em", "M")]
)
def test_the_displayed_sums_give_the_new_centres(name, phase):
    student = Student(name)
    assert len(student.steps(phase)) >= 3
    for index in student.steps(phase):
        centres = stages.undo(student.run.preprocessing, student.history[index].prototypes)
        assert quotients(student, "μ", index) == pytest.approx(centres, abs=0.006)


def test_the_displayed_distances_give_the_assignment():
    hard, soft = Student("kmeans"), Student("fuzzy-kmeans")
    for index in hard.steps("assign"):
        x, centres = hard.lines("For x =", index)[0][:2], hard.history[index].prototypes
        distances = hard.lines("‖x − μₖ‖² =", index)[0]
        assert distances == pytest.approx(np.square(centres - x).sum(axis=1), abs=0.06)
        assert hard.reads("so C(x)", index) == distances.argmin()
    for index in soft.steps("assign"):
        squares = soft.lines("d² =", index)[0]
        memberships = 1 / (squares[:, None] / squares).sum(axis=1)
        assert soft.lines("u =", index)[0] == pytest.approx(memberships, abs=0.01)


def test_the_displayed_densities_give_the_responsibilities():
    student = Student("em")
    for index in student.steps("E"):
        snapshot, x = student.history[index], student.lines("For x =", index)[0][:2]
        weights, densities, shown = (student.lines(s, index)[0] for s in ("π =", "g =", "r ="))
        assert shown == pytest.approx(weights * densities / (weights @ densities), abs=0.01)
        covariances = snapshot.arrays["covariances"]
        gaps = student.data.scaled(x[None]) - snapshot.prototypes
        squares = np.einsum("ki,kij,kj->k", gaps, np.linalg.inv(covariances), gaps)
        true = np.exp(-squares / 2) / (2 * np.pi * np.sqrt(np.linalg.det(covariances)))
        assert densities == pytest.approx(true, rel=0.1)


def test_lbg_s_splits_and_means_are_the_displayed_ones():
    student = Student("lbg")

    def among(point, index):
        return np.abs(student.history[index].prototypes - point).max(axis=1).min() < ROUNDING

    assert len(student.steps("split")) == 4
    for index in student.steps("split"):
        parent, shift = student.lines("u =", index)[0].reshape(2, 2)
        assert among(parent, index - 1) and among(parent + shift, index)
        assert among(parent - shift, index)
    for index in student.steps("recentre"):
        assert among(quotients(student, "u", index)[0], index)


def test_the_mixture_s_terms_add_up_to_its_answer():
    student = Student("experts", {"Vowel x": "u"})
    gates, opinions, _ = np.array([line[1:] for line in student.lines("Expert")]).T
    assert gates.sum() == pytest.approx(1, abs=0.02)
    assert gates @ opinions == pytest.approx(student.reads("Sum"), abs=0.02)
