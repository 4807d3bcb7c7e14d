"""The texts and controls of the lessons on the paper's mixture of experts."""

from functools import partial

from phonotope.plugin import Control, Lesson, Rule, Setup

_CODE = "phonotope_plugins.learners.moe.lesson_views"
_lesson = partial(Lesson, chapter="Experts", stepwise=False, metrics=())
_PAPER = {"shape": (10, 10), "epochs": 8, "n_experts": 39, "basis": "clusters", "n_components": 0}

LESSONS = (
    _lesson(
        name="experts",
        position=80,
        title="Experts and a gate",
        claim="A gate sends each kind of vowel to the expert for its part of the map.",
        see=(
            "Right: a map of vowel formants, cut by k-means into one cluster for each expert. "
            "Left: how much the gate trusts each expert for each vowel."
        ),
        try_this="Compare i with ɑ: they go to different experts. With one expert, every g is 1.",
        setup=Setup(
            run={
                "method": "moe",
                "paths": ["example:vowels"],
                "params": {"shape": (10, 7), "n_centres": 12},
            },
            picture=f"{_CODE}:gate_bars",
            beside=f"{_CODE}:numbered_clusters",
            rule=Rule.of(
                {
                    r"P(C|x) = \sum_k g_k(x)\,P_k(C|x)": "",
                    r"E = -\sum_x \ln P(C_x|x)": "training lowers it",
                },
                *("x", "C", "g_k", ("P_k", "that expert's answer")),
                *(("C_x", "the true class"), ("E", "the error")),
            ),
        ),
        controls=(
            Control.of_param("Experts", "The number of clusters", "n_experts", range(1, 6), 4),
            Control.of_option(
                "Vowel x",
                "The vowel whose mean formants are worked out",
                "vowel",
                {"i": "iy", "ɑ": "aa", "ɛ": "eh", "u": "uw"},
            ),
        ),
        target=f"{_CODE}:mixture_numbers",
    ),
    _lesson(
        name="basis-width",
        position=81,
        title="The paper's widths",
        claim="With the published unit variance, the experts respond to almost no frame of speech.",
        see=(
            "The published mixture has 39 basis functions on 351 inputs. In so many dimensions, "
            "a frame lies far from even the nearest of their centres."
        ),
        try_this="Step until the variance comes from the data. The experts then see every frame.",
        setup=Setup(
            run={
                "method": "moe",
                "paths": ["example:english"],
                "params": _PAPER | {"max_iter": 4},
                "max_rows": 2000,
            },
            picture=f"{_CODE}:responses",
            recording="all-circuits-busy-now",
            rule=Rule.of(
                {r"\varphi_k(x) = \exp(-\Vert x - m_k \Vert^2 \,/\, 2\sigma^2)": ""},
                *("x", "m_k", r"\sigma", (r"\varphi_k", "response of basis function k")),
            ),
        ),
        steps=Control.of_param(
            "σ²",
            "The variance of the basis functions",
            "width",
            {"1, as published": 1, "16": 16, "from the data": None},
        ),
        listens=True,
        target=f"{_CODE}:width_numbers",
    ),
)
