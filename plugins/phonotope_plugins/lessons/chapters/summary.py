"""The summary of the methods, and the errors in the lecture's slides."""

from functools import partial

from phonotope.plugin import Control, Lesson, Rule, Setup
from phonotope_plugins.lessons.chapters import table_run

_lesson = partial(Lesson, chapter="Summary", metrics=(), stepwise=False)
_SLIDE = "the slide"
_CORRECT = "correct"


def _error(name: str, formulas: dict[str, str], *symbols: str | tuple[str, str], see: str) -> Setup:
    picture = f"phonotope_plugins.lessons.errata:{name}"
    return Setup(
        picture=picture, options={"error": name}, rule=Rule.of(formulas, *symbols), see=see
    )


_ERRORS = {
    "k-means": _error(
        "weighted_scatter",
        {
            r"W = \sum_k N_k \sum_{c = k} \Vert x - m_k \Vert^2": _SLIDE,
            r"W = \sum_k \sum_{c = k} \Vert x - m_k \Vert^2": _CORRECT,
        },
        *("W", "x", "m_k", "m_c", "N_k"),
        see="The slides prove that k-means never raises W. That holds only without the weights.",
    ),
    "Fuzzy k-means": _error(
        "fuzzy_exponent",
        {
            r"\gamma_k \propto (\Vert x - m_k \Vert^2)^{-2/(b - 1)}": _SLIDE,
            r"\gamma_k \propto (\Vert x - m_k \Vert^2)^{-1/(b - 1)}": _CORRECT,
        },
        *(r"\gamma_k", "x", "m_k", "b"),
        see="The slide squares the distance twice, so its memberships are too sharp.",
    ),
    "Splitting": _error(
        "split_at_zero",
        {r"m_k\,(1 \pm \epsilon)": _SLIDE, r"m_k \pm \Delta": _CORRECT},
        *("m_k", r"\epsilon", (r"\Delta", "a step along the cell's spread")),
        see="The mean of standardised data is zero, and no factor can split a prototype at zero.",
    ),
    "OLVQ1": _error(
        "uncapped_rate",
        {
            r"\alpha_c \leftarrow \dfrac{\alpha_c}{1 \pm \alpha_c}": _SLIDE,
            r"\alpha_c \leftarrow \min\left(\alpha_c(0),\, "
            r"\dfrac{\alpha_c}{1 \pm \alpha_c}\right)": _CORRECT,
        },
        r"\alpha_c",
        see="Without a cap, three mistakes in a row take a prototype's rate past 1.",
    ),
    "LVQ2.1, LVQ3": _error(
        "swapped_roles",
        {
            r"m_+ \leftarrow m_+ - \alpha\,(x - m_+)": _SLIDE,
            r"m_+ \leftarrow m_+ + \alpha\,(x - m_+)": _CORRECT,
        },
        *("x", "m_+", r"\alpha"),
        see=(
            "The slides say that the repelled prototype has the sample's class, and also that it "
            "has not. It is the other one that is repelled."
        ),
    ),
}

LESSONS = (
    _lesson(
        name="summary",
        position=60,
        title="Summary",
        claim=(
            "Every method sums the data up in a few vectors. Those that see the labels also find "
            "the border between the classes."
        ),
        see=(
            "The same samples under six methods. The upper four never see the colours; their "
            "prototypes are given a class afterwards."
        ),
        try_this="Compare each region's colour with that of the samples in it.",
        setup=Setup(
            run=table_run("pca", "waves"),
            picture="phonotope_plugins.lessons.summary:six_methods",
            rule=Rule.of(
                {
                    r"y = U^{\mathrm{T}} (x - \bar{x})": "PCA",
                    r"m_k = \Sigma\,\gamma_k\,x \;/\; \Sigma\,\gamma_k": "k-means, VQ, EM",
                    r"m_k \leftarrow m_k + \alpha\,h_{ck}\,(x - m_k)": "maps",
                    r"m_c \leftarrow m_c \pm \alpha\,(x - m_c)": "LVQ",
                },
                *("x", r"\bar{x}", "U", "y", "m_k", "m_c", r"\gamma_k", r"\alpha", "h_{ck}"),
            ),
        ),
        target="phonotope_plugins.lessons.summary:summary_numbers",
    ),
    _lesson(
        name="errata",
        position=61,
        title="Errors in the slides",
        claim="Five of the lecture's formulas go wrong if they are followed as printed.",
        try_this="Step through the five. The manual's page Teach also lists the smaller misprints.",
        setup=Setup(),
        steps=Control("Slide", "Which error is shown", _ERRORS),
        target="phonotope_plugins.lessons.errata:error_numbers",
    ),
)
