"""The texts and controls of the lessons on the paper's mixture of experts."""

from functools import partial

from phonotope.plugin import Control, Lesson, Setup

_CODE = "phonotope_plugins.learners.moe.lesson_views"
_lesson = partial(Lesson, chapter="Experts", stepwise=False, metrics=("accuracy",))
_PAPER = {"shape": (10, 10), "epochs": 8, "n_experts": 39, "basis": "clusters", "n_components": 0}

LESSONS = (
    _lesson(
        name="experts",
        position=70,
        title="Experts and a gate",
        see=(
            "A map of vowel formants is cut into clusters by k-means (right), and each cluster "
            "gets a radial-basis expert. Left: how much the gate trusts each expert for each vowel."
        ),
        try_this=(
            "Compare i with ɑ: the gate sends these far-apart vowels to different experts. With "
            "one expert, every weight is 1."
        ),
        setup=Setup(
            run={
                "method": "moe",
                "paths": ["example:vowels"],
                "params": {"shape": (10, 7), "n_centres": 12},
            },
            picture="gate",
            beside=f"{_CODE}:numbered_clusters",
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
        target=f"{_CODE}:mixture_formula",
    ),
    _lesson(
        name="basis-width",
        position=71,
        title="The paper's widths",
        see=(
            "The published mixture gives its 39 basis functions unit variance, on 351 inputs. Each "
            "frame of speech is counted here by the strongest response that any of them gives it. "
            "The report in the Compare tab measures what this costs against an MLP."
        ),
        try_this=(
            "As published, nearly all responses are as good as zero, so the experts see nothing "
            "and only the gate can learn. Take the variance from the data, and every frame is "
            "seen."
        ),
        setup=Setup(
            run={
                "method": "moe",
                "paths": ["example:english"],
                "params": _PAPER | {"max_iter": 4},
                "max_rows": 2000,
            },
            picture=f"{_CODE}:responses",
            recording="all-circuits-busy-now",
        ),
        controls=(
            Control.of_param(
                "Variance",
                "σ² of the basis functions",
                "width",
                {"1, as published": 1, "10": 10, "From the data": None},
            ),
            Control.of_param("Centres", "The map's clusters", "n_experts", {"39": 39, "10": 10}),
        ),
        metrics=(),
        target=f"{_CODE}:width_formula",
    ),
)
