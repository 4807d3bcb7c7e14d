"""The numbers that a lesson displays, worked through by hand, give the move that it draws."""

from pathlib import Path

import numpy as np
import pytest

from phonotope.charts.notation import SYMBOLS, Rule
from phonotope.charts.scene import Lines, Scene
from phonotope.errors import InputError
from phonotope.model import stages
from phonotope_app import precompile
from phonotope_app.lessons import lessons
from phonotope_app.lessons.lessons import in_order
from phonotope_app.lessons.typesetting import typeset
from phonotope_plugins.lessons import errata
from tests.lessons.student import Student, numbers

ROUNDING = 0.016
"""Of a coordinate that is worked out from several numbers with two decimals."""


def replayed_moves(student, index):
    """The (before, after) of each update in the formula, as its own numbers give them."""
    sample = student.lines("x = ", index)[0][:2]
    for line in student.text(index).splitlines():
        if "← (" in line:
            values = numbers(line.partition("←")[2])
            before, factor, shown = values[:2], values[2], values[3:]
            if ") − " in line:
                factor = -factor
            after = before + factor * (sample - before)
            assert after == pytest.approx(shown, abs=ROUNDING)
            yield before, after


def changed_units(student, index):
    before, after = (student.history[at].prototypes for at in (index - 1, index))
    return before, after, np.flatnonzero((before != after).any(axis=1))


def quotients(student, index):
    """The centres that the lines "name = (sums) / count = (centre)" work out."""
    lines = [line for line in student.text(index).splitlines() if ") / " in line]
    values = np.array([numbers(line.partition("=")[2]) for line in lines])
    assert values[:, :2] / values[:, 2:3] == pytest.approx(values[:, 3:], rel=2e-3, abs=0.01)
    return values[:, 3:]


def choices_to_try(lesson):
    """The defaults, every step that has its own rule or picture, and each control's extremes."""
    yield {}
    for control in lesson.all_controls:
        names = list(control.choices)
        for name, setup in control.choices.items():
            if setup.rule or setup.picture or name in (names[0], names[-1]):
                yield {control.title: name}


@pytest.mark.parametrize("lesson", in_order(), ids=lambda lesson: lesson.name)
def test_every_choice_and_step_can_be_shown_offline(lesson):
    assert lesson.claim and lesson.try_this
    for choices in choices_to_try(lesson):
        student = Student(lesson.name, choices)
        count, model = len(student.history), student.run and student.run.model
        assert count <= 400, "a longer history is thinned, and would skip steps"
        assert not (model and model.features and "whisper" in model.features.name)
        assert lesson.listens == bool(model and model.features)
        assert student.setup.see or lesson.see
        stepped = lesson.stepwise and lesson.steps is None
        for index in {0, 1, 2, count - 1} if stepped else {-1}:
            frame = student.frame(index)
            assert frame.picture.layers and frame.rule.formulas and frame.rule.symbols
            assert frame.numbers and "nan" not in frame.numbers


def test_the_manual_defines_the_lessons_symbols():
    manual = (Path(__file__).parents[2] / "docs" / "teaching.md").read_text(encoding="utf-8")
    in_a_table = [symbol.replace("|", r" \vert ") for symbol in SYMBOLS]
    assert [symbol for symbol in in_a_table if f"${symbol}$" not in manual] == []


def test_a_faulty_formula_or_picture_is_named(monkeypatch):
    with pytest.raises(InputError, match="cannot be typeset"):
        typeset(Rule({r"\frac{1": ""}))
    monkeypatch.setattr(errata, "weighted_scatter", lambda lesson: Scene(layers=[Lines([1, 2])]))
    with pytest.raises(InputError, match=r"weighted_scatter.*Lines\.points"):
        Student("errata").frame()


def test_the_set_up_draws_lessons_with_a_run_with_a_model_and_with_neither(monkeypatch):
    chosen = [Student(name).lesson for name in ("kmeans", "new-voice", "errata")]
    drawn, draw = {}, lessons.draw
    monkeypatch.setattr(lessons, "in_order", lambda: chosen)
    monkeypatch.setattr(
        lessons, "draw", lambda run, step: drawn.update({step.lesson: draw(run, step)})
    )
    precompile.main()
    assert [*drawn] == [lesson.name for lesson in chosen]
    assert all(frame.numbers for frame in drawn.values())


@pytest.mark.parametrize(
    ("name", "choices"),
    [
        ("lvq1", {}),
        ("lvq1", {"Repelled by": "The runner-up class"}),
        ("olvq1", {}),
        ("window", {"Rule": "LVQ2"}),
        ("window", {"Rule": "LVQ2.1"}),
    ],
)
def test_an_lvq_formula_gives_exactly_the_moves_made(name, choices):
    student, signs = Student(name, choices), set()
    for index in range(1, len(student.history)):
        before, after, units = changed_units(student, index)
        moves = sorted(map(np.concatenate, replayed_moves(student, index)), key=tuple)
        drawn = sorted(np.hstack([before, after])[units], key=lambda move: tuple(move.round(2)))
        assert np.ravel(moves) == pytest.approx(np.ravel(drawn), abs=ROUNDING)
        assert ("Nothing moved" in student.text(index)) == (not len(units))
        signs.update(student.history[index].arrays["signs"].tolist())
    assert signs == {-1, 1}


def test_olvq1_s_next_rate_is_the_displayed_one():
    student = Student("olvq1")
    for index in range(1, len(student.history)):
        arrays, (rate, _, _, result) = student.history[index].arrays, *student.lines("α ←", index)
        sign = 1 if "(1 + " in student.text(index) else -1
        assert result == pytest.approx(rate / (1 + sign * rate), abs=0.002)
        assert arrays["prototype_rates"][arrays["moved"][0]] == pytest.approx(
            min(result, 0.3), abs=0.001
        )


def test_the_online_map_s_formula_gives_the_pulls():
    student = Student("map-sample")
    for index in range(1, len(student.history)):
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


@pytest.mark.parametrize(
    ("name", "phase"), [("kmeans", "recentre"), ("fuzzy-kmeans", "recentre"), ("em", "M")]
)
def test_the_displayed_sums_give_the_new_centres(name, phase):
    student = Student(name)
    assert len(student.steps(phase)) >= 3
    for index in student.steps(phase):
        centres = stages.undo(student.run.preprocessing, student.history[index].prototypes)
        assert quotients(student, index) == pytest.approx(centres, abs=0.006)


def test_the_displayed_distances_give_the_assignment():
    hard, soft = Student("kmeans"), Student("fuzzy-kmeans")
    for index in hard.steps("assign"):
        x, centres = hard.lines("For x =", index)[0][:2], hard.history[index].prototypes
        distances = hard.lines("‖x − mₖ‖² =", index)[0]
        assert distances == pytest.approx(np.square(centres - x).sum(axis=1), abs=0.06)
        assert hard.reads("so c", index) == distances.argmin()
    for index in soft.steps("assign"):
        squares = soft.lines("‖x − mₖ‖² =", index)[0]
        memberships = 1 / (squares[:, None] / squares).sum(axis=1)
        assert soft.lines("γ =", index)[0] == pytest.approx(memberships, abs=0.01)


def test_the_displayed_densities_give_the_responsibilities():
    student = Student("em")
    for index in student.steps("E"):
        snapshot, x = student.history[index], student.lines("For x =", index)[0][:2]
        weights, densities, shown = (student.lines(s, index)[0] for s in ("π =", "G =", "γ ="))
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
        parent, shift = student.lines("m =", index)[0].reshape(2, 2)
        assert among(parent, index - 1) and among(parent + shift, index)
        assert among(parent - shift, index)
    for index in student.steps("recentre"):
        assert among(quotients(student, index)[0], index)


def test_the_mixture_s_terms_add_up_to_its_answer():
    student = Student("experts", {"Vowel x": "u"})
    gates, opinions, _ = np.array([line[1:] for line in student.lines("Expert")]).T
    assert gates.sum() == pytest.approx(1, abs=0.02)
    assert gates @ opinions == pytest.approx(student.reads("Sum"), abs=0.02)
