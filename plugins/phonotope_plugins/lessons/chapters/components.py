"""Principal components, and why fewer dimensions are wanted."""

from functools import partial

from phonotope.plugin import Control, Lesson, Setup
from phonotope_plugins.lessons.chapters import table_run

_CODE = "phonotope_plugins.lessons.components"
_lesson = partial(Lesson, chapter="Principal components", metrics=())
_IMAGES = table_run("pca", "images", n_components=20)
_CAUSES = "shift right", "shift down", "scale", "rotation"

LESSONS = (
    _lesson(
        name="latent-variables",
        position=20,
        title="Hidden causes",
        see=(
            "Right: images of 10,000 pixels that differ in only four ways. Left: each of 500 such "
            "images as one point, along two principal components."
        ),
        try_this=(
            "Colour by each shift: the colour runs along an axis. Colour by rotation: it is noise "
            "here, and is sorted only by later components."
        ),
        setup=Setup(run=_IMAGES, picture="projection", beside=f"{_CODE}:some_images"),
        controls=(
            Control.of_option(
                "Colour", "A cause that PCA was not told", "Colour", {c: c for c in _CAUSES}
            ),
            Control(
                "Axes",
                "The components on the two axes",
                {
                    f"PC {n} and PC {n + 1}": Setup(options={"x": f"PC {n}", "y": f"PC {n + 1}"})
                    for n in (1, 3, 5, 7)
                },
            ),
        ),
        target=f"{_CODE}:cause_formula",
    ),
    _lesson(
        name="dimensionality",
        position=21,
        title="Many dimensions",
        see=(
            "Three views of the curse of dimensionality, for points spread evenly in a unit cube: "
            "neighbourhoods stop being small, the volume moves to the corners, and all distances "
            "grow alike."
        ),
        try_this=(
            "Slide to 10 dimensions. A cube around 10% of the data now spans 79% of every axis, "
            "and the sphere fills a quarter of one per cent of its cube."
        ),
        setup=Setup(picture="edge-length"),
        controls=(
            Control.of_pictures(
                {
                    "Edge length": "edge-length",
                    "Sphere and cube": "sphere-and-cube",
                    "Distances": "curse-of-dimensionality",
                }
            ),
            Control.of_option("Dimensions", "The number p", "Dimensions", range(1, 21), 2),
        ),
        target=f"{_CODE}:dimension_formula",
    ),
    _lesson(
        name="principal-axes",
        position=22,
        title="Principal axes",
        see=(
            "The arrows are the eigenvectors of the covariance S, two standard deviations long. "
            "The red line is a direction u of your choice, with the points projected on it."
        ),
        try_this=(
            "Turn u to 30°, along PC 1. The variance kept reaches the largest eigenvalue, and "
            "what is lost is at its least. In the round cloud, no direction is much better."
        ),
        setup=Setup(run=table_run("pca", "tilted"), picture=f"{_CODE}:projected_on_line"),
        controls=(
            Control.of_option("Angle of u (°)", "From the x axis", "angle", range(0, 180, 15), 90),
            Control(
                "Data",
                "The shape of the cloud",
                {"Tilted": Setup(), "Round": Setup(run={"paths": ["example:disc"]})},
            ),
        ),
        target=f"{_CODE}:variance_formula",
    ),
    _lesson(
        name="reconstruction",
        position=23,
        title="Fewer dimensions",
        see=(
            "Each image is stored as its first K coordinates, and rebuilt as the mean image plus "
            "K components. No other K directions lose less."
        ),
        try_this=(
            "With K = 0 every image is the same blur. Slide to 20: the figures are sharp, and over "
            "90% of the variance is kept by 20 numbers in place of 10,000."
        ),
        setup=Setup(run=_IMAGES, picture="reconstruction"),
        controls=(
            Control.of_option("K", "The number of components", "Components", range(21), 3),
            Control.of_pictures(
                {"Rebuilt images": "reconstruction", "Components": "loadings", "Variances": "scree"}
            ),
        ),
        target=f"{_CODE}:reconstruction_formula",
    ),
)
