"""k-means, and its soft relatives."""

from functools import partial

from phonotope.plugin import Control, Lesson, Setup
from phonotope_plugins.lessons.chapters import table_run

_CODE = "phonotope_plugins.lessons.clustering"
_lesson = partial(Lesson, chapter="Clustering", metrics=(), first_step=0, draggable=True)
_NUMBERED = {"Labels": "numbers"}
_KMEANS = table_run("kmeans", "clusters", init="random", tol=0)
_START = Control.of_param(
    "Start", "Which random points are the first centres", "random_state", {"A": 9, "B": 12, "C": 11}
)


def _clusters(default: int) -> Control:
    return Control.of_param("K", "The number of clusters", "n_clusters", range(2, 6), default)


LESSONS = (
    _lesson(
        name="kmeans",
        position=30,
        title="k-means",
        see=(
            "Two steps take turns. Assign gives each point its nearest centre's colour, and "
            "recentre moves each centre to the mean of its points. The borders are bisectors."
        ),
        try_this=(
            "Step to the end: W never rises. Then choose start B, which ends with a higher W, in "
            "a local optimum. Drag a centre to help it out."
        ),
        setup=Setup(run=_KMEANS, picture=f"{_CODE}:cells_with_example", options=_NUMBERED),
        controls=(_clusters(4), _START),
        target=f"{_CODE}:kmeans_formula",
    ),
    _lesson(
        name="scatter",
        position=31,
        title="T = W + B",
        see=(
            "W sums the squared distances from the points to their centres, and B those from the "
            "centres to the mean of all, once for each point. The total T belongs to the data."
        ),
        try_this=(
            "Step: after each recentring, W + B meets T exactly. Go to the end and raise K. T "
            "stays, so B gains all that W loses."
        ),
        setup=Setup(run=_KMEANS, picture="cells", beside=f"{_CODE}:scatter_bars"),
        controls=(_clusters(3), _START),
        first_step=2,
        target=f"{_CODE}:scatter_formula",
    ),
    _lesson(
        name="choice-of-k",
        position=32,
        title="How many clusters?",
        see=(
            "W always falls as K grows, so it cannot choose K. The Schwarz criterion adds a price "
            "for each centre. The Davies–Bouldin index sets their spread against their gaps."
        ),
        try_this=(
            "Schwarz finds four clusters, and Davies–Bouldin the two pairs. Back at Schwarz, raise "
            "λ to 5: centres are now so dear that it takes two as well."
        ),
        setup=Setup(
            run=table_run("kmeans", "clusters", n_clusters=None, max_clusters=8),
            picture="cells",
            beside="choice-of-k",
        ),
        controls=(
            Control.of_param(
                "Criterion",
                "What chooses K",
                "criterion",
                {"Schwarz": "schwarz", "Davies–Bouldin": "davies-bouldin"},
            ),
            Control.of_param("λ", "The Schwarz criterion's penalty", "penalty", (0.1, 1, 5), 1),
        ),
        first_step=-1,
        stepwise=False,
        draggable=False,
        target=f"{_CODE}:choice_formula",
    ),
    _lesson(
        name="fuzzy-kmeans",
        position=33,
        title="Fuzzy k-means",
        see=(
            "Each point belongs to every cluster by a degree u, and its colour is that mixture. "
            "Each centre is the mean of all points, weighted by u to the power m."
        ),
        try_this=(
            "Go to the end, and lower m to 1.1. The memberships turn to nearly 0 or 1, which is "
            "k-means. At m = 4, even clear points are shared."
        ),
        setup=Setup(
            run=table_run("fuzzy-kmeans", "clusters", init="random", random_state=9, tol=1e-4),
            picture=f"{_CODE}:cells_with_example",
            options=_NUMBERED,
        ),
        controls=(
            Control.of_param("m", "The fuzziness", "m", (1.1, 1.5, 2, 3, 4), 2),
            Control.of_param("K", "The number of clusters", "n_clusters", range(2, 5), 4),
        ),
        target=f"{_CODE}:fuzzy_formula",
    ),
    _lesson(
        name="em",
        position=34,
        title="Gaussians and EM",
        see=(
            "Eruptions of the Old Faithful geyser. The E step colours each by how likely each "
            "Gaussian is to have made it, and the M step fits the Gaussians to those weights."
        ),
        try_this=(
            "Play: the likelihood never falls. Then allow only circles, as k-means assumes. They "
            "end with a lower likelihood than tilted ellipses do."
        ),
        setup=Setup(
            run=table_run("gmm", "faithful-gmm", tol=1e-5) | {"scaling": "standard"},
            picture=f"{_CODE}:cells_with_example",
            options=_NUMBERED,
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
        target=f"{_CODE}:em_formula",
    ),
)
