"""Vector quantization, and the first use of labels."""

from functools import partial

from phonotope.plugin import Control, Lesson, Rule, Setup
from phonotope_plugins.lessons.chapters import WINNER, speech_run, table_run

_CODE = "phonotope_plugins.lessons.codebooks"
_lesson = partial(Lesson, chapter="Codebooks", metrics=())
_DISTORTION = r"D = \frac{1}{N} \sum_x \Vert x - m_c \Vert^2"
_IN_A_PLANE = {"components": 2, "scaling": "none", "feature_settings": {"deltas": 0}}
_SQUARED = Rule.of(
    {WINNER: "the token", _DISTORTION: "", r"\log_2 K": "bits for each frame"},
    *("x", "m_k", "m_c", "D", "N", "K"),
)
_ITAKURA_SAITO = Rule.of(
    {
        r"c = \arg\min_k\,(x - m_k)^{\mathrm{T}} R\,(x - m_k)": "",
        r"\log_2 K": "bits for each frame",
    },
    *(("x", "a frame's predictor coefficients"), ("R", "its autocorrelation matrix")),
    *("m_k", "m_c", "K"),
)

LESSONS = (
    _lesson(
        name="tokens",
        position=40,
        title="Speech as tokens",
        claim=(
            "A codebook turns speech into a string of numbers, and sounds that are alike get the "
            "same number."
        ),
        see=(
            "Left: each 10 ms of speech gets a token, the number of its nearest prototype. Right: "
            "many such frames as points, coloured by the Voronoi cell that they fall in."
        ),
        try_this="Click a cell to hear it. Each step doubles the codebook, and costs one more bit.",
        setup=Setup(
            run=speech_run("lbg", tol=0.01),
            picture=f"{_CODE}:tokens_under_speech",
            beside=f"{_CODE}:token_cells",
            beside_width=0.38,
            options={"Labels": "numbers", "Colour": "winner"},
            recording="all-circuits-busy-now",
        ),
        steps=Control.of_param("K", "The codebook's size", "n_clusters", (2, 4, 8, 16), 8),
        controls=(
            Control(
                "Distortion",
                "What is compared, and how",
                {
                    "Squared, in this plane": Setup(run=_IN_A_PLANE, rule=_SQUARED),
                    "Squared, 39 MFCCs": Setup(rule=_SQUARED),
                    "Itakura–Saito, LPC": Setup(
                        run={"preset": "itakura-saito"}, rule=_ITAKURA_SAITO
                    ),
                },
            ),
        ),
        sounds={"Sentence": "phonotope_plugins.lessons.drawing:sentence"},
        listens=True,
        target=f"{_CODE}:token_numbers",
    ),
    _lesson(
        name="lbg",
        position=41,
        title="Growing by splits",
        claim="For data in a plane, each split of all prototypes in two halves the distortion.",
        see=(
            "The Linde–Buzo–Gray algorithm starts from the mean, and refines each split by "
            "k-means. Right: the distortion of each finished codebook."
        ),
        try_this="Step through a split and the k-means steps after it, then play.",
        setup=Setup(
            run=table_run("lbg", "upright", tol=0.02),
            picture=f"{_CODE}:split_cells",
            beside=f"{_CODE}:distortion_bars",
            beside_width=0.34,
            rule=Rule.of(
                {
                    r"m_1 = \bar{x}": "start",
                    r"m_k \rightarrow m_k + \Delta,\;\; m_k - \Delta": "split",
                    _DISTORTION: "k-means lowers it",
                },
                *("x", r"\bar{x}", "m_k", "m_c", (r"\Delta", "a step along the cell's spread")),
                *("D", "N"),
            ),
        ),
        controls=(Control.of_param("K", "The final size", "n_clusters", (4, 8, 16, 32), 16),),
        first_step=0,
        tracks=("distortions", "prototypes"),
        target=f"{_CODE}:lbg_numbers",
    ),
    _lesson(
        name="supervised-map",
        position=42,
        title="Supervised map",
        claim="With the class as part of its input, a map gives each class units of its own.",
        see=(
            "Two classes lie in long, close bands. Each unit, and the region that it wins, has the "
            "colour of its class. The class is an input in training only."
        ),
        try_this="Step to a higher weight of the class, until the lower map's two rows part.",
        setup=Setup(
            run=table_run(
                "supervised-som", "bands", shape=(2, 4), lattice="rect", radius=3, final_radius=0.5
            ),
            picture=f"{_CODE}:plain_and_supervised",
            rule=Rule.of(
                {
                    r"x = (x_\mathrm{data},\; a\,x_\mathrm{class})": "in training",
                    r"c = \arg\min_k\,\Vert x_\mathrm{data} - m_{k,\mathrm{data}} \Vert": "in use",
                },
                *("x", (r"x_\mathrm{class}", "1 for its class, 0 for others")),
                *(("a", "its weight"), "m_k", "m_c"),
            ),
        ),
        steps=Control.of_param(
            "Class weight",
            "The weight a, as a fraction of the data's spread",
            "code_weight",
            (0.01, 0.2, 0.5),
        ),
        target=f"{_CODE}:supervised_numbers",
    ),
)
