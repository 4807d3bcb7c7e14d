"""Learning vector quantization."""

from functools import partial
from typing import Any

from phonotope.plugin import Control, Lesson, Rule, Setup
from phonotope_plugins.lessons.chapters import WINNER, table_run

_CODE = "phonotope_plugins.lessons.lvq"
_BORDERS = "phonotope_plugins.lessons.borders"
_lesson = partial(Lesson, chapter="LVQ", metrics=())

_THREE_PROTOTYPES = {"init": [[-3, 2], [0, -2.6], [3.2, 1.4]], "init_labels": [0, 1, 2]}
_FOUR_PROTOTYPES = {
    "init": [[-1.2, 1.6], [-1.2, -1.6], [2.6, 1.6], [2.6, -1.6]],
    "init_labels": [0, 0, 1, 1],
}
_ON_A_LINE = {
    "init": [[-6.0], [-5.2], [-1.8], [-1.0], [0.4], [1.0]],
    "init_labels": [0, 0, 1, 1, 2, 2],
}
_IN_A_ROW = {
    "init": [[0, y / 6.5 - 3] for y in range(40)],
    "init_labels": [0, 1] * 20,
}
"""The classes take turns, so this start is right on half of the samples."""

_ATTRACT = r"m_+ \leftarrow m_+ + \alpha\,(x - m_+)"
_REPEL = r"m_- \leftarrow m_- - \alpha\,(x - m_-)"
_BOTH_RIGHT = r"m_+ \leftarrow m_+ + \epsilon\alpha\,(x - m_+)"
_WINDOW = r"\min\left(\dfrac{d_+}{d_-}, \dfrac{d_-}{d_+}\right) > s = \dfrac{1 - w}{1 + w}"
_WINDOW_SYMBOLS = "x", r"\alpha", "m_+", "m_-", "d_+, d_-", "w", "s"
_DISCRIMINANT = r"\delta_C(x) = p(x|C)\,P(C)"
_CLASS_SYMBOLS = "x", "C", "p(x|C)", "P(C)", r"\delta_C"


def _run(rule: str, example: str, **params: Any) -> dict[str, Any]:
    """The chosen rule alone, with no warm-up before it and no early stop."""
    plain = {"rule": rule, "warm_up": 0, "early_stopping": False, "balance": False}
    return table_run("lvq", example, **plain | params)


def _stepped(rule: str, example: str, **params: Any) -> dict[str, Any]:
    return _run(rule, example, report_every=1, **{"n_steps": 200} | params)


def _with_rule(name: str, formulas: dict[str, str], *symbols: str) -> Setup:
    return Setup(run={"params": {"rule": name}}, rule=Rule.of(formulas, *symbols))


def _rate(values: tuple[float, ...], default: float) -> Control:
    return Control.of_param("First α", "The rate at step 0", "learning_rate", values, default)


LESSONS = (
    _lesson(
        name="bayes",
        position=50,
        title="The best border",
        claim="With more prototypes, LVQ's border comes close to the best one, the Bayes border.",
        see=(
            "Three known Gaussians overlap. Each shaded region is where LVQ gives that class. No "
            "classifier makes fewer mistakes than the purple Bayes border."
        ),
        try_this="Step from 3 prototypes to 12, and the red area shrinks.",
        setup=Setup(
            run=_run("lvq1", "gaussians", n_steps=100_000, learning_rate=0.02),
            picture=f"{_BORDERS}:with_example",
            rule=Rule.of(
                {_DISCRIMINANT: "", r"\arg\max_C\, \delta_C(x)": "Bayes", WINNER: "LVQ"},
                *_CLASS_SYMBOLS,
                "m_k",
                "m_c",
            ),
        ),
        steps=Control.of_param("Prototypes", "Of all classes", "n_prototypes", (3, 6, 12)),
        controls=(
            Control.of_option("Point x", "Which point is worked out", "example", range(1, 10)),
        ),
        target=f"{_BORDERS}:bayes_numbers",
    ),
    _lesson(
        name="densities",
        position=51,
        title="Why LVQ1 works",
        claim=(
            "LVQ1 quantizes f, the lead of the likeliest class. As f is zero at the Bayes borders, "
            "LVQ's borders settle near them."
        ),
        see=(
            "Above: three classes on a line, with f shaded. Below: the paths of six prototypes "
            "during training, from the top down, and the regions that they give each class."
        ),
        try_this="Play. The prototypes move under the humps of f, and avoid the borders.",
        setup=Setup(
            run=_run(
                "lvq1",
                "line",
                n_steps=12_000,
                report_every=200,
                learning_rate=0.02,
                runner_up_only=True,
                **_ON_A_LINE,
            ),
            picture=f"{_BORDERS}:densities",
            rule=Rule.of(
                {
                    _DISCRIMINANT: "",
                    r"f(x) = \delta_1(x) - \delta_2(x)": "best − runner-up",
                    r"\nabla_{m_c} D = -2 \int (x - m_c)\,f(x)\,\mathrm{d}x": "",
                },
                *_CLASS_SYMBOLS,
                ("f", "the lead"),
                "m_c",
                "D",
            ),
        ),
        controls=(_rate((0.008, 0.02, 0.05), 0.02),),
        first_step=0,
        tracks=("prototypes",),
        target=f"{_BORDERS}:density_numbers",
    ),
    _lesson(
        name="lvq1",
        position=52,
        title="LVQ1",
        claim=(
            "The nearest prototype moves towards a sample of its own class, and away from a sample "
            "of another."
        ),
        see=(
            "Each shaded region belongs to the prototype in it. The hollow ring is where the "
            "winner was, and the arrow is its move, to scale."
        ),
        try_this="Step until a prototype is repelled: the sample lay in another class's region.",
        setup=Setup(
            run=_stepped("lvq1", "three-classes", **_THREE_PROTOTYPES),
            last_step=24,
            picture=f"{_CODE}:one_step",
        ),
        controls=(
            _rate((0.03, 0.1, 0.3), 0.3),
            Control(
                "Repelled by",
                "Which samples of another class push the winner away",
                {
                    title: Setup(
                        run={"params": {"runner_up_only": runner_up_only}},
                        rule=Rule.of(
                            {
                                WINNER: "",
                                r"m_c \leftarrow m_c + \alpha\,(x - m_c)": "same class",
                                r"m_c \leftarrow m_c - \alpha\,(x - m_c)": condition,
                            },
                            *("x", "m_k", "m_c", r"\alpha"),
                        ),
                    )
                    for title, runner_up_only, condition in (
                        ("Any other class", False, "other class"),
                        ("The runner-up class", True, "runner-up's"),
                    )
                },
            ),
        ),
        first_step=1,
        target=f"{_CODE}:update_numbers",
    ),
    _lesson(
        name="olvq1",
        position=53,
        title="OLVQ1",
        claim=(
            "Each prototype has its own rate, which falls when it is right and rises when it is "
            "wrong. All its samples then count alike."
        ),
        see="Left: one step, with the move to scale. Right: the rate of each prototype.",
        try_this="Step, and watch the winner's rate. It never rises above the first rate.",
        setup=Setup(
            run=_stepped("olvq1", "three-classes", **_THREE_PROTOTYPES),
            last_step=24,
            picture=f"{_CODE}:one_step",
            beside=f"{_CODE}:rate_curves",
            rule=Rule.of(
                {
                    r"m_c \leftarrow m_c \pm \alpha_c\,(x - m_c)": "+ if right, − if wrong",
                    r"\alpha_c(t + 1) = \dfrac{\alpha_c(t)}{1 \pm \alpha_c(t)}": "the same sign",
                    r"\alpha_c(t) \leq \alpha_c(0)": "",
                },
                *("x", "m_c", r"\alpha_c", "t"),
            ),
        ),
        controls=(_rate((0.1, 0.3, 0.5), 0.3),),
        first_step=1,
        tracks=("prototype_rates", "moved", "signs"),
        target=f"{_CODE}:update_numbers",
    ),
    _lesson(
        name="window",
        position=54,
        title="LVQ2 and LVQ2.1",
        claim=(
            "A sample in the window along the border moves its two nearest prototypes: its own "
            "class's closer, and the other away."
        ),
        see=(
            "The grey window is where a sample of this class moves the border. Hollow rings are "
            "where the two prototypes were, and the arrows are to scale."
        ),
        try_this=(
            "Choose LVQ2. Half of the window goes, since LVQ2 acts only on a sample that lies on "
            "the wrong side."
        ),
        setup=Setup(
            run=_stepped(
                "lvq2.1",
                "two-classes",
                n_steps=1500,
                learning_rate=0.2,
                only_updates=True,
                **_FOUR_PROTOTYPES,
            ),
            last_step=12,
            picture=f"{_CODE}:one_step",
        ),
        controls=(
            Control(
                "Rule",
                "The update rule",
                {
                    "LVQ2.1": _with_rule(
                        "lvq2.1",
                        {_WINDOW: "", _ATTRACT: "attracted", _REPEL: "repelled"},
                        *_WINDOW_SYMBOLS,
                    ),
                    "LVQ2": _with_rule(
                        "lvq2",
                        {
                            _WINDOW: "",
                            "d_- < d_+": "LVQ2 also needs this",
                            _ATTRACT: "attracted",
                            _REPEL: "repelled",
                        },
                        *_WINDOW_SYMBOLS,
                    ),
                },
            ),
            Control.of_param("w", "The window's width", "window", (0.1, 0.2, 0.3, 0.5), 0.2),
        ),
        first_step=1,
        target=f"{_CODE}:update_numbers",
    ),
    _lesson(
        name="divergence",
        position=55,
        title="LVQ3",
        claim=(
            "Over a long run, LVQ2.1 drives its prototypes out of the data. LVQ3 adds an "
            "attraction that keeps them inside."
        ),
        see="Both rules get the same start and samples. Lines are the prototypes' paths.",
        try_this="Play. Then lower the rate: this is why LVQ2.1 is run briefly and gently.",
        setup=Setup(
            run=_run("lvq2.1", "two-classes", n_steps=14_000, report_every=200, **_FOUR_PROTOTYPES),
            picture=f"{_CODE}:paths",
            rule=Rule.of(
                {
                    _ATTRACT: "as in LVQ2.1",
                    _REPEL: "as in LVQ2.1",
                    _BOTH_RIGHT: "LVQ3 adds this, if both nearest have x's class",
                },
                *("x", r"\alpha", "m_+", "m_-", r"\epsilon"),
            ),
        ),
        controls=(_rate((0.003, 0.01, 0.04), 0.04),),
        first_step=0,
        tracks=("prototypes",),
        target=f"{_CODE}:divergence_numbers",
    ),
    _lesson(
        name="starting",
        position=56,
        title="Starting",
        claim=(
            "Prototypes should start on samples that their neighbours agree with. Others are "
            "stranded among another class."
        ),
        see=(
            "A fifth of the labels are wrong. On the right, a sample is used only if most of its "
            "five nearest neighbours have its class: the k-NN test."
        ),
        try_this="Step through other draws. The start on the right is nearly always better.",
        setup=Setup(
            run=_run("olvq1", "noisy-labels", n_steps=0),
            picture=f"{_BORDERS}:two_starts",
            rule=Rule.of(
                {
                    r"m_k(0) = x": "if k-NN gives x its own class",
                    r"\mathrm{median}\,\Vert m_k - m_j \Vert < \sigma_C": "enough of them",
                    r"30K \leq t \leq 50K": "then run OLVQ1 this long",
                },
                *("x", "m_k", ("m_j", "its nearest of that class")),
                *((r"\sigma_C", "spread of the class"), "K", "t"),
            ),
        ),
        steps=Control.of_param("Draw", "Which samples are drawn", "random_state", range(1, 6)),
        controls=(Control.of_param("K", "Of both classes", "n_prototypes", (8, 16, 32), 16),),
        target=f"{_BORDERS}:starting_numbers",
    ),
    _lesson(
        name="stopping",
        position=57,
        title="Stopping",
        claim=(
            "Trained too long on few samples, LVQ learns their noise: it gets better on them and "
            "worse on new ones."
        ),
        see=(
            "A is on the left and B on the right, but a fifth of all labels are wrong. 40 "
            "prototypes learn from the 40 samples shown, and 2,000 others validate."
        ),
        try_this="Step, and the border straightens. Play, and it bends around the wrong labels.",
        setup=Setup(
            run=_run("lvq1", "noisy-labels", n_steps=3000, report_every=20, **_IN_A_ROW)
            | {"where": {"part": ["training"]}},
            picture=f"{_BORDERS}:few_samples",
            beside=f"{_BORDERS}:accuracy_curves",
            beside_width=0.5,
            rule=Rule.of(
                {r"t_\mathrm{stop} = \arg\max_t\, A(t)": "keep that codebook"},
                *("t", ("A", "accuracy on validation samples")),
            ),
        ),
        controls=(_rate((0.01, 0.03, 0.1), 0.1),),
        first_step=0,
        tracks=("prototypes", "step"),
        target=f"{_BORDERS}:stopping_numbers",
    ),
)
