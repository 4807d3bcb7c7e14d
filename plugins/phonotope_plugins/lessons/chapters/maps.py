"""Kohonen maps."""

from functools import partial

from phonotope.plugin import Control, Lesson, Setup
from phonotope_plugins.lessons.chapters import speech_run, table_run

_CODE = "phonotope_plugins.lessons.maps"
_lesson = partial(Lesson, chapter="Maps")
_ONLINE = {"mode": "online", "lattice": "rect"}
_UPRIGHT_NET = [[1 + 2 * column, 10 - 1.8 * row] for row in range(6) for column in range(4)]
"""With its first row on top, as the lattice beside it is drawn."""


def _radius(values: dict[str, tuple[float, float]]) -> Control:
    choices = {
        text: Setup(run={"params": {"radius": first, "final_radius": last}})
        for text, (first, last) in values.items()
    }
    return Control("Radius", "How far along the lattice the winner's pull reaches", choices)


LESSONS = (
    _lesson(
        name="map-sample",
        position=10,
        title="One sample's pull",
        see=(
            "Left: 24 prototypes among the data, linked as on their lattice. The one nearest to "
            "the sample wins. Right: the lattice, with the weight h by which each unit follows the "
            "winner."
        ),
        try_this=(
            "Step a few times: the winner's neighbours move too. Set Radius to Winner only, and "
            "just one prototype moves."
        ),
        setup=Setup(
            run=table_run(
                "som",
                "upright",
                shape=(6, 4),
                init=_UPRIGHT_NET,
                n_steps=300,
                report_every=1,
                **_ONLINE,
            ),
            picture="cells",
            beside=f"{_CODE}:lattice",
            options={"Colour": "none"},
        ),
        controls=(
            _radius({"Wide, shrinking": (1.2, 0.5), "Winner only": (0.1, 0.1)}),
            Control.of_param(
                "First rate", "α(0), which falls to zero", "learning_rate", (0.1, 0.3, 0.5, 1), 0.5
            ),
        ),
        first_step=1,
        metrics=(),
        target=f"{_CODE}:sample_formula",
    ),
    _lesson(
        name="map-unfolding",
        position=11,
        title="A map unfolds",
        see=(
            "The prototypes start on random points, so their net is a knot. A wide neighbourhood "
            "first puts them in order, and as it narrows they spread over the data."
        ),
        try_this=(
            "Step a few times, and the knot opens; then play. Choose the line: to fill a plane it "
            "must fold, so more points have their two best units far apart on it."
        ),
        setup=Setup(
            run=table_run(
                "som",
                "rectangle",
                init="random",
                learning_rate=0.15,
                n_steps=7500,
                report_every=25,
                **_ONLINE,
            ),
            picture="cells",
        ),
        controls=(
            Control(
                "Lattice",
                "How the units are linked",
                {
                    "Sheet, 10 × 10": Setup(
                        run={"params": {"shape": (10, 10), "radius": 4, "final_radius": 0.5}}
                    ),
                    "Line of 100": Setup(
                        run={"params": {"shape": (100,), "radius": 12, "final_radius": 0.5}}
                    ),
                },
            ),
            Control(
                "Data",
                "The points that the map learns",
                {
                    "A rectangle": Setup(),
                    "Four clusters": Setup(run={"paths": ["example:clusters"]}),
                },
            ),
        ),
        first_step=0,
        metrics=(),
        target=f"{_CODE}:unfolding_formula",
    ),
    _lesson(
        name="map-words",
        position=12,
        title="A map of words",
        see=(
            "Each of 300 words is 26 numbers: how often it uses each letter. The map is never told "
            "the language, yet a unit's words mostly share one. Zoom in to read more."
        ),
        try_this=(
            "Set Picture to One letter, and compare k with y. The unit richest in k is Dutch, and "
            "the one richest in y is English."
        ),
        setup=Setup(
            run=table_run("som", "words", shape=(8, 11), subsample=False, final_radius=0.5),
            picture="names",
        ),
        controls=(
            Control.of_pictures({"Words": "names", "One letter": "component-planes"}),
            Control.of_option(
                "Letter", "One of the 26 features", "Feature", {each: each for each in "kyejz"}
            ),
        ),
        metrics=("accuracy",),
        target=f"{_CODE}:batch_formula",
    ),
    _lesson(
        name="map-speech",
        position=13,
        title="A map of speech",
        see=(
            "Every 10 ms of speech is 39 numbers. The map learned from those alone; each unit is "
            "named afterwards, by its commonest phone."
        ),
        try_this=(
            "Click a cell to hear it, then its neighbour: they mostly share a kind of sound. Press "
            "Space, and the sentence draws its path across the map."
        ),
        setup=Setup(
            run=speech_run("som", epochs=12), picture="classes", recording="all-circuits-busy-now"
        ),
        controls=(
            Control.of_pictures({"Phones": "classes", "U-matrix": "u-matrix"}),
            Control.of_param(
                "Map size", "Rows × columns", "shape", {"12 × 18": (12, 18), "6 × 9": (6, 9)}
            ),
        ),
        metrics=("accuracy",),
        target=f"{_CODE}:speech_formula",
    ),
)
