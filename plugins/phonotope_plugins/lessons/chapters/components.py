"""Principal components, and why fewer dimensions are wanted."""

from functools import partial

from phonotope.plugin import Control, Lesson, Rule, Setup
from phonotope_plugins.lessons.chapters import table_run

_CODE = "phonotope_plugins.lessons.components"
_lesson = partial(Lesson, chapter="PCA", metrics=())
_IMAGES = table_run("pca", "images", n_components=20)
_FIRST_AXIS_OF_A_CAUSE = {"shift right": 1, "shift down": 1, "scale": 3, "rotation": 3}
_PROJECTION = r"y = U^{\mathrm{T}} (x - \bar{x})"
_COVARIANCE = r"S = \frac{1}{N} \sum_x (x - \bar{x})(x - \bar{x})^{\mathrm{T}}"

_CURSES = {
    "Edge length": Setup(
        picture="edge-length",
        options={"curse": "edge"},
        rule=Rule.of(
            {r"\ell = q^{1/d}": ""},
            *(("q", "fraction of the data in a small cube"), (r"\ell", "its edge"), "d"),
        ),
        see="Samples fill a unit cube evenly. How long is the edge of a cube around some of them?",
    ),
    "Sphere and cube": Setup(
        picture="sphere-and-cube",
        options={"curse": "sphere"},
        rule=Rule.of(
            {
                r"\dfrac{V_\mathrm{sphere}}{V_\mathrm{cube}} = "
                r"\dfrac{\pi^{d/2}}{d\,2^{d-1}\,\Gamma(d/2)} \rightarrow 0": ""
            },
            *(("V", "volume"), "d", (r"\Gamma", "the gamma function")),
        ),
        see="The sphere that just fits into a cube holds ever less of it. The rest is corners.",
    ),
    "Distances": Setup(
        picture="curse-of-dimensionality",
        options={"curse": "distances"},
        rule=Rule.of(
            {
                r"\lim_{d \rightarrow \infty} "
                r"\dfrac{\ell_\max - \ell_\min}{\ell_\min} = 0": ""
            },
            *((r"\ell", "distance from one sample to another"), "d"),
        ),
        see="The distances from one sample to 4,000 others in a unit cube grow alike.",
    ),
}

LESSONS = (
    _lesson(
        name="latent-variables",
        position=20,
        title="Hidden causes",
        claim="PCA finds the few causes behind images of 10,000 pixels, without being told them.",
        see=(
            "Right: images that differ only in shift, scale and rotation. Left: each of 500 such "
            "images as one point, along two principal components, and coloured by one cause."
        ),
        try_this="Step through the four causes. Each runs smoothly across two of the components.",
        setup=Setup(
            run=_IMAGES,
            picture="projection",
            beside=f"{_CODE}:some_images",
            beside_width=0.3,
            rule=Rule.of(
                {_PROJECTION: "", r"U^{\mathrm{T}} U = I": "unit axes at right angles"},
                *("x", r"\bar{x}", "U", "L", "y", ("I", "identity matrix")),
            ),
        ),
        steps=Control(
            "Cause",
            "What colours the points",
            {
                cause: Setup(options={"Colour": cause, "x": f"PC {axis}", "y": f"PC {axis + 1}"})
                for cause, axis in _FIRST_AXIS_OF_A_CAUSE.items()
            },
        ),
        target=f"{_CODE}:cause_numbers",
    ),
    _lesson(
        name="dimensionality",
        position=21,
        title="Many dimensions",
        claim="In many dimensions nothing is near: even a few neighbours span most of every axis.",
        try_this="Step to 10 dimensions, where 10% of the data spans 79% of every axis.",
        setup=Setup(),
        steps=Control.of_option(
            "Dimensions", "The number d", "Dimensions", (1, 2, 3, 5, 10, 20), 2
        ),
        controls=(Control("Picture", "One of three views of the curse", _CURSES),),
        target=f"{_CODE}:dimension_numbers",
    ),
    _lesson(
        name="principal-axes",
        position=22,
        title="Principal axes",
        claim="Of all directions, the first eigenvector of the covariance keeps the most variance.",
        see=(
            "Left: the eigenvectors as arrows, and the samples projected on a direction u, in red. "
            "Right: the variance along u at every angle."
        ),
        try_this="Step until u lies along PC 1. In the round cloud, no direction is much better.",
        setup=Setup(
            run=table_run("pca", "tilted"),
            picture=f"{_CODE}:projected_on_line",
            beside=f"{_CODE}:variance_by_angle",
            beside_width=0.36,
            rule=Rule.of(
                {
                    _COVARIANCE: "",
                    r"\sigma^2 = u^{\mathrm{T}} S\,u": "the variance along u",
                    r"S\,u_i = \lambda_i\,u_i": "largest at the first",
                    r"H = -\int p\,\ln p = \frac{1}{2} \ln (2 \pi e\,\sigma^2)": "if Gaussian",
                },
                *("x", r"\bar{x}", "N", "S", "u", r"\sigma", r"\lambda_i", ("H", "entropy")),
                ("p", "density along u"),
            ),
        ),
        steps=Control.of_option("Angle of u", "In degrees", "angle", range(-60, 121, 15)),
        controls=(
            Control(
                "Data",
                "The shape of the cloud",
                {"Tilted": Setup(), "Round": Setup(run={"paths": ["example:disc"]})},
            ),
        ),
        target=f"{_CODE}:variance_numbers",
    ),
    _lesson(
        name="reconstruction",
        position=23,
        title="Fewer dimensions",
        claim="A few components rebuild each image, and no other directions lose less.",
        see="Each image is stored as L numbers, and rebuilt as the mean image plus L components.",
        try_this="With L = 0 every image is one blur. Step to 20, which keep 90% of the variance.",
        setup=Setup(
            run=_IMAGES,
            rule=Rule.of(
                {
                    r"\hat{x} = \bar{x} + U U^{\mathrm{T}} (x - \bar{x})": "",
                    r"\frac{1}{N} \sum_x \Vert x - \hat{x} \Vert^2 = \sum_{i > L} \lambda_i": "",
                    r"\mathrm{tr}(U^{\mathrm{T}} S\,U) = \sum_{i \leq L} \lambda_i": "is kept",
                },
                *("x", (r"\hat{x}", "rebuilt"), r"\bar{x}", "U", "L", "N", "S", r"\lambda_i"),
            ),
        ),
        steps=Control.of_option("L", "Components", "Components", (0, 1, 2, 3, 5, 10, 20), 2),
        controls=(
            Control.of_pictures(
                {
                    "Rebuilt images": f"{_CODE}:rebuilt_images",
                    "Components": f"{_CODE}:component_images",
                    "Variances": "scree",
                }
            ),
        ),
        target=f"{_CODE}:reconstruction_numbers",
    ),
)
