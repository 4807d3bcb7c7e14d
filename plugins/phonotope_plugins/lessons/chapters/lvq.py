"""Learning vector quantization."""

from functools import partial
from typing import Any

from phonotope.plugin import Control, Lesson, Setup
from phonotope_plugins.lessons.chapters import table_run

_CODE = "phonotope_plugins.lessons.lvq"
_lesson = partial(Lesson, chapter="LVQ", metrics=("accuracy",))


def _run(rule: str, **params: Any) -> dict[str, Any]:
    """The chosen rule alone, with no warm-up before it and no early stop."""
    plain = {"rule": rule, "n_prototypes": 6, "warm_up": 0, "early_stopping": False}
    return table_run("lvq", "gaussians", **plain | {"balance": False} | params) | {"holdout": 0.25}


def _stepped(rule: str, picture: str = "cells", **params: Any) -> Setup:
    run = _run(rule, report_every=1, n_steps=300, **params)
    return Setup(run=run, picture=picture, options={"Labels": "numbers"})


def _rate(values: tuple[float, ...], default: float) -> Control:
    return Control.of_param("First rate", "α(0)", "learning_rate", values, default)


def _rules(*names: str) -> Control:
    return Control.of_param("Rule", "The update rule", "rule", {n.upper(): n for n in names})


LESSONS = (
    _lesson(
        name="bayes",
        position=50,
        title="The best border",
        see=(
            "Three known Gaussians overlap. The purple Bayes border makes the fewest mistakes that "
            "any rule can. LVQ's border is straight pieces between prototypes of different classes."
        ),
        try_this=(
            "Raise the prototypes from 3 to 24. The pieces bend along the curve, and LVQ agrees "
            "with Bayes on more points. It never needs the densities."
        ),
        setup=Setup(
            run=_run("lvq1", n_steps=20_000, learning_rate=0.02), picture=f"{_CODE}:with_example"
        ),
        controls=(
            Control.of_param("Prototypes", "Of all classes", "n_prototypes", (3, 6, 12, 24)),
            Control.of_option("Point x", "Which point is worked out", "example", range(1, 10)),
        ),
        target=f"{_CODE}:bayes_formula",
    ),
    _lesson(
        name="lvq1",
        position=51,
        title="LVQ1",
        see=(
            "Only the prototype nearest to the sample moves: towards it if their classes agree, "
            "and away if not. The rate α(t) falls to zero. Arrows show the direction."
        ),
        try_this=(
            "Step until a prototype is repelled: the sample lay across the black border. If only "
            "the runner-up class may repel, some wrong winners stay put."
        ),
        setup=_stepped("lvq1"),
        controls=(
            _rate((0.03, 0.1, 0.2, 0.5), 0.2),
            Control.of_param(
                "Repelled by",
                "Which samples of another class push the winner away",
                "runner_up_only",
                {"Any other class": False, "The runner-up class": True},
            ),
        ),
        first_step=1,
        target=f"{_CODE}:update_formula",
    ),
    _lesson(
        name="olvq1",
        position=52,
        title="OLVQ1",
        see=(
            "Each prototype has a rate of its own, written beside it. The rate is set so that all "
            "the samples that a prototype has won count alike, however long ago."
        ),
        try_this=(
            "Step, and watch the winner's rate. It falls when the winner is right, and rises when "
            "it is wrong, though never above the first rate."
        ),
        setup=_stepped("olvq1", f"{_CODE}:with_rates"),
        controls=(
            _rate((0.1, 0.3, 0.5), 0.3),
            Control.of_param("Prototypes", "Of all classes", "n_prototypes", (3, 6, 9), 6),
        ),
        first_step=1,
        target=f"{_CODE}:update_formula",
    ),
    _lesson(
        name="window",
        position=53,
        title="LVQ2 and LVQ3",
        see=(
            "Two nearest prototypes of different classes move if the sample is in the window "
            "around their border, outside both circles."
        ),
        try_this=(
            "Set Step to Every sample: most move nothing, and the text says why. A wider window "
            "takes in more of them, and so does LVQ3."
        ),
        setup=_stepped("lvq2.1", learning_rate=0.1),
        controls=(
            _rules("lvq2.1", "lvq2", "lvq3"),
            Control.of_param("Window w", "Its relative width", "window", (0.1, 0.2, 0.3, 0.5), 0.3),
            Control.of_param(
                "Step to",
                "Whether Step passes over samples that move nothing",
                "only_updates",
                {"The next update": True, "Every sample": False},
            ),
        ),
        first_step=1,
        target=f"{_CODE}:update_formula",
    ),
    _lesson(
        name="divergence",
        position=54,
        title="When LVQ2 diverges",
        see=(
            "LVQ2.1 tunes only the borders. Over a long run, repulsion drives its prototypes out "
            "of the data: the borders may still be good, but the prototypes describe nothing. So "
            "it is run briefly, at a low rate."
        ),
        try_this=(
            "Play, and watch the prototypes drift out of the data. Then choose LVQ3 or LVQ1: "
            "their attraction keeps the prototypes inside."
        ),
        setup=Setup(
            run=_run("lvq2.1", n_steps=20_000, report_every=250),
            picture=f"{_CODE}:all_prototypes",
        ),
        controls=(_rules("lvq2.1", "lvq3", "lvq1"), _rate((0.01, 0.03, 0.1), 0.1)),
        first_step=0,
        target=f"{_CODE}:divergence_formula",
    ),
    _lesson(
        name="stopping",
        position=55,
        title="Starting, stopping",
        see=(
            "120 prototypes learn from only 300 of these points, which is too few. Right: accuracy "
            "in training, and on the few points set aside for validation, where one point is a "
            "jump of 2%."
        ),
        try_this=(
            "Validation peaks early and then falls, so that codebook is kept. Start on points that "
            "pass k-NN: fewer prototypes are stranded among another class."
        ),
        setup=Setup(
            run=_run(
                "lvq2",
                n_prototypes=120,
                n_steps=10_000,
                learning_rate=0.1,
                early_stopping=True,
                patience=40,
            )
            | {"max_rows": 300},
            picture="cells",
            beside=f"{_CODE}:accuracy_curves",
        ),
        controls=(
            Control.of_param(
                "Start on",
                "Which training points become the first prototypes",
                "init",
                {"Any points": "random", "Points that pass k-NN": "knn"},
            ),
            Control.of_param(
                "Warm-up", "A quick phase before LVQ2", "warm_up", {"None": 0, "OLVQ1": 40}
            ),
        ),
        target=f"{_CODE}:stopping_formula",
    ),
)
