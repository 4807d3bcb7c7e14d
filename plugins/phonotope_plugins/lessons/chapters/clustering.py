"""k-means, and its soft relatives."""

from functools import partial

from phonotope.plugin import Control, Lesson, Rule, Setup
from phonotope_plugins.lessons.chapters import WINNER, table_run

_CODE = "phonotope_plugins.lessons.clustering"
_lesson = partial(Lesson, chapter="Clustering", metrics=(), first_step=0, draggable=True)
_NUMBERED = {"Labels": "numbers"}
_KMEANS = table_run("kmeans", "clusters", init="random", tol=0)
_START = Control.of_param(
    "Start", "Which random samples are the first means", "random_state", {"A": 9, "B": 12, "C": 11}
)
_WITHIN = r"W = \sum_x \Vert x - m_c \Vert^2"
_CRITERIA = {
    "Schwarz": Setup(
        run={"params": {"criterion": "schwarz"}},
        beside=f"{_CODE}:schwarz_bars",
        rule=Rule.of(
            {r"W + \lambda\,v\,d\,K\,\ln N": "the lowest wins"},
            *("W", r"\lambda", "v", "d", "K", "N"),
        ),
    ),
    "Davies–Bouldin": Setup(
        run={"params": {"criterion": "davies-bouldin"}},
        rule=Rule.of(
            {
                r"\frac{1}{K} \sum_k \max_{j \neq k} "
                r"\dfrac{\sigma_k + \sigma_j}{\Vert m_k - m_j \Vert}": "the lowest wins"
            },
            *("K", "m_k", (r"\sigma_k", "width of cluster k")),
        ),
    ),
}


def _clusters(default: int) -> Control:
    return Control.of_param("K", "The number of clusters", "n_clusters", range(2, 6), default)


LESSONS = (
    _lesson(
        name="kmeans",
        position=30,
        title="k-means",
        claim="Assigning and recentring take turns, and neither ever raises the scatter W.",
        see="Left: each sample in the colour of its prototype. Right: W after each step.",
        try_this="Step to the end. Start B ends in a local optimum: drag a prototype to help it.",
        setup=Setup(
            run=_KMEANS,
            picture=f"{_CODE}:cells_with_example",
            beside=f"{_CODE}:within_curve",
            beside_width=0.3,
            options=_NUMBERED,
            rule=Rule.of(
                {WINNER: "assign", r"m_k = \frac{1}{N_k} \sum_{c = k} x": "recentre", _WITHIN: ""},
                *("x", "m_k", "m_c", "N_k", "W"),
            ),
        ),
        controls=(_clusters(4), _START),
        tracks=("within",),
        target=f"{_CODE}:kmeans_numbers",
    ),
    _lesson(
        name="scatter",
        position=31,
        title="T = W + B",
        claim="The total scatter is fixed, so whatever W loses, B gains.",
        see=(
            "Left: the clusters that k-means finds. Right: the scatter within and between them, "
            "for each number of clusters."
        ),
        try_this="Step through K. The clusters grow tighter, and every bar still ends at T.",
        setup=Setup(
            run=table_run("kmeans", "clusters", tol=0),
            picture=f"{_CODE}:spokes",
            beside=f"{_CODE}:scatter_bars",
            rule=Rule.of(
                {
                    _WITHIN: "",
                    r"B = \sum_k N_k \Vert m_k - \bar{x} \Vert^2": "",
                    r"T = \sum_x \Vert x - \bar{x} \Vert^2 = W + B": "",
                },
                *("x", r"\bar{x}", "m_k", "m_c", "N_k", "W", "B", "T"),
            ),
        ),
        steps=Control.of_param("K", "The number of clusters", "n_clusters", range(1, 6), 2),
        first_step=-1,
        draggable=False,
        target=f"{_CODE}:scatter_numbers",
    ),
    _lesson(
        name="choice-of-k",
        position=32,
        title="How many clusters?",
        claim="W always falls as K grows. With a penalty per prototype, the right K is lowest.",
        see="Left: the clusters at the chosen K. Right: the criterion at each K.",
        try_this="Raise λ to 5, and it takes the two pairs. So does the Davies–Bouldin index.",
        setup=Setup(
            run=table_run("kmeans", "clusters", n_clusters=None, max_clusters=8),
            picture="cells",
            beside="choice-of-k",
            beside_width=0.42,
        ),
        controls=(
            Control("Criterion", "What chooses K", _CRITERIA),
            Control.of_param("λ", "The Schwarz criterion's penalty", "penalty", (0.1, 1, 5), 1),
        ),
        first_step=-1,
        stepwise=False,
        draggable=False,
        target=f"{_CODE}:choice_numbers",
    ),
    _lesson(
        name="fuzzy-kmeans",
        position=33,
        title="Fuzzy k-means",
        claim="Each sample belongs to every cluster by a degree, and most to the nearest.",
        see=(
            "Each sample's colour is the mixture of its memberships. The lines show those of one "
            "sample, x."
        ),
        try_this="Go to the end, and lower b to 1.1: that is nearly k-means. Then raise it to 4.",
        setup=Setup(
            run=table_run("fuzzy-kmeans", "clusters", init="random", random_state=9, tol=1e-4),
            picture=f"{_CODE}:shared_example",
            options=_NUMBERED,
            rule=Rule.of(
                {
                    r"\gamma_k \propto \Vert x - m_k \Vert^{-2/(b - 1)}": "they add up to 1",
                    r"m_k = \sum_x \gamma_k^b\,x \;/\; \sum_x \gamma_k^b": "recentre",
                    r"J = \sum_x \sum_k \gamma_k^b\,\Vert x - m_k \Vert^2": "falls",
                },
                *("x", "m_k", r"\gamma_k", "b", ("J", "fuzzy scatter")),
            ),
        ),
        controls=(
            Control.of_param("b", "The fuzziness; the parameter m", "m", (1.1, 1.5, 2, 3, 4), 2),
            Control.of_param("K", "The number of clusters", "n_clusters", range(2, 5), 4),
        ),
        first_step=1,
        target=f"{_CODE}:fuzzy_numbers",
    ),
    _lesson(
        name="em",
        position=34,
        title="Gaussians and EM",
        claim="EM fits Gaussians to the data, and no step ever lowers their likelihood.",
        see="Eruptions of the Old Faithful geyser, coloured by membership, and the likelihood.",
        try_this="Play. Then allow only circles, as k-means assumes: the likelihood ends lower.",
        setup=Setup(
            run=table_run("gmm", "faithful-gmm", tol=1e-5) | {"scaling": "standard"},
            picture=f"{_CODE}:cells_with_example",
            beside=f"{_CODE}:likelihood_curve",
            beside_width=0.34,
            options=_NUMBERED,
            rule=Rule.of(
                {
                    r"\gamma_k \propto \pi_k\,\mathcal{G}(x;\, m_k, S_k)": "E step",
                    r"m_k = \frac{1}{N_k} \Sigma\,\gamma_k\,x, \quad \pi_k = N_k / N": "M step",
                    r"S_k = \frac{1}{N_k} \Sigma\,\gamma_k (x - m_k)(x - m_k)^{\mathrm{T}}": "",
                },
                *("x", r"\gamma_k", r"\pi_k", (r"\mathcal{G}", "Gaussian density"), "m_k", "S"),
                *("N", ("N_k", "sum of the memberships")),
            ),
        ),
        controls=(
            Control.of_param(
                "Shape",
                "The form of the covariance matrices",
                "covariance_type",
                {"Tilted ellipses": "full", "Upright ellipses": "diag", "Circles": "spherical"},
            ),
            Control(
                "Start",
                "Where the two means begin",
                {
                    "Poor": Setup(run={"params": {"init": [[-0.4, 0.3], [0.5, -0.1]]}}),
                    "By k-means": Setup(run={"params": {"n_components": 2}}),
                },
            ),
        ),
        tracks=("prototypes", "weights", "covariances"),
        target=f"{_CODE}:em_numbers",
    ),
)
