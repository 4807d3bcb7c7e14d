"""Kohonen maps."""

from functools import partial

from phonotope.plugin import Control, Lesson, Rule, Setup
from phonotope_plugins.lessons.chapters import WINNER, speech_run, table_run

_CODE = "phonotope_plugins.lessons.maps"
_lesson = partial(Lesson, chapter="Maps", metrics=())
_ONLINE = {"mode": "online", "lattice": "rect"}
_UPRIGHT_NET = [[1 + 2 * column, 10 - 1.8 * row] for row in range(6) for column in range(4)]
"""With its first row on top, as the lattice beside it is drawn."""
_PULL = r"m_k \leftarrow m_k + \alpha\,h_{ck}\,(x - m_k)"
_WEIGHT = r"h_{ck} = \exp(-r_{ck}^2 \,/\, 2\sigma^2)"
_BATCH = r"m_k = \sum_x h_{ck}\,x \;/\; \sum_x h_{ck}"
_ONLINE_RULE = Rule.of(
    {WINNER: "", _PULL: "", _WEIGHT: ""},
    *("x", "m_k", "m_c", r"\alpha", "h_{ck}", "r_{ck}", r"\sigma"),
)
_BATCH_RULE = Rule.of(
    {WINNER: "", _BATCH: "in each epoch", _WEIGHT: ""},
    *("x", "m_k", "m_c", "h_{ck}", "r_{ck}", r"\sigma"),
)


def _radius(radius: float) -> Setup:
    return Setup(run={"params": {"radius": radius, "final_radius": radius}})


LESSONS = (
    _lesson(
        name="map-sample",
        position=10,
        title="One sample's pull",
        claim="A sample pulls its nearest prototype, and less strongly that one's neighbours.",
        see=(
            "Left: 24 prototypes among the data, linked as on their lattice. Right: the lattice, "
            "with the weight h by which each unit follows the winner."
        ),
        try_this="Step a few times. Set Radius to Winner only, and just one prototype moves.",
        setup=Setup(
            run=table_run(
                "som",
                "upright",
                shape=(6, 4),
                init=_UPRIGHT_NET,
                n_steps=200,
                random_state=5,
                report_every=1,
                **_ONLINE,
            ),
            last_step=12,
            picture="cells",
            beside=f"{_CODE}:lattice",
            options={"Colour": "none"},
            rule=_ONLINE_RULE,
        ),
        controls=(
            Control(
                "Radius σ",
                "How far along the lattice the winner's pull reaches",
                {"Wide": _radius(1), "Winner only": _radius(0.1)},
            ),
            Control.of_param(
                "First α", "The rate at step 0", "learning_rate", (0.1, 0.3, 0.5, 1), 0.5
            ),
        ),
        first_step=1,
        target=f"{_CODE}:sample_numbers",
    ),
    _lesson(
        name="map-unfolding",
        position=11,
        title="A map unfolds",
        claim="A neighbourhood that starts wide and shrinks turns a knot into an ordered net.",
        see=(
            "Two maps start from the same random samples, and see the same data. Lines join the "
            "prototypes that are neighbours on the lattice."
        ),
        try_this="Step a few times, then play. Try other starts: the narrow map stays knotted.",
        setup=Setup(
            run=table_run(
                "som",
                "upright",
                shape=(11, 8),
                radius=6,
                final_radius=0.5,
                init="random",
                learning_rate=0.15,
                n_steps=7500,
                report_every=50,
                **_ONLINE,
            ),
            picture=f"{_CODE}:wide_net",
            beside=f"{_CODE}:narrow_net",
            beside_width=0.5,
            options={"Colour": "none"},
            rule=Rule.of(
                {
                    _PULL: "",
                    _WEIGHT: "",
                    r"\alpha(t) \rightarrow 0, \quad \sigma(t) \rightarrow 0.5": "linearly",
                },
                *("x", "m_k", "m_c", r"\alpha", "h_{ck}", "r_{ck}", r"\sigma", "t"),
            ),
        ),
        controls=(Control.of_param("Start", "Which samples are drawn", "random_state", range(5)),),
        first_step=0,
        target=f"{_CODE}:unfolding_numbers",
    ),
    _lesson(
        name="map-cube",
        position=12,
        title="Line, square or cube",
        claim=(
            "A line or a square must fold to fill three dimensions. A cube fills them, and keeps "
            "all neighbours together."
        ),
        see=(
            "Three maps of 64 units have learned the same colours, which fill a cube of red, "
            "green and blue. Each prototype is drawn in its colour."
        ),
        try_this="Play, and compare how the three lattices come to fill the cube.",
        setup=Setup(
            run=table_run(
                "som",
                "colours",
                shape=(4, 4, 4),
                radius=1.6,
                final_radius=0.4,
                init="random",
                learning_rate=0.1,
                n_steps=30_000,
                report_every=500,
                **_ONLINE,
            ),
            picture=f"{_CODE}:three_lattices",
            rule=_ONLINE_RULE,
        ),
        controls=(Control.of_option("Turn (°)", "The view", "turn", range(5, 90, 10), 25),),
        target=f"{_CODE}:cube_numbers",
    ),
    _lesson(
        name="map-words",
        position=13,
        title="A map of words",
        claim="From spelling alone, a map gives Dutch words one region and English words another.",
        see=(
            "300 common words, each as ten numbers that sum up its letter triples. Neither those "
            "numbers nor the map were told the language, which only colours the picture."
        ),
        try_this="Go to the start, and step. Then shuffle the colours to see what chance gives.",
        setup=Setup(
            run=table_run(
                "som", "words", shape=(6, 7), init="random", subsample=False, final_radius=1
            ),
            picture=f"{_CODE}:word_map",
            rule=_BATCH_RULE,
        ),
        controls=(
            Control.of_option(
                "Colours", "What colours a word", "shuffled", {"Its language": 0, "Shuffled": 1}
            ),
        ),
        target=f"{_CODE}:word_numbers",
    ),
    _lesson(
        name="map-speech",
        position=14,
        title="A map of speech",
        claim="With no labels, a map of speech puts sounds of one kind next to each other.",
        see=(
            "Every 10 ms of speech is 39 numbers. The map learned from those alone. Each unit is "
            "named afterwards, by its commonest phone."
        ),
        try_this="Click a cell to hear it. Press Space, and the sentence draws its path.",
        setup=Setup(
            run=speech_run("som", epochs=12, init="random"),
            recording="all-circuits-busy-now",
            rule=_BATCH_RULE,
        ),
        controls=(
            Control.of_pictures({"Phones": f"{_CODE}:speech_map", "U-matrix": "u-matrix"}),
            Control.of_param(
                "Map size", "Rows × columns", "shape", {"12 × 18": (12, 18), "6 × 9": (6, 9)}
            ),
        ),
        listens=True,
        target=f"{_CODE}:speech_numbers",
    ),
)
