"""Principal components, and why fewer dimensions are wanted."""

from functools import partial

from phonotope.plugin import Control, Lesson, Setup
from phonotope_plugins.lessons.chapters import table_run

_CODE = "phonotope_plugins.lessons.components"
_lesson = partial(Lesson, chapter="PCA", metrics=())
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
            "Colour by a shift, and the colours run across the cloud. Rotation and scale are "
            "jumbled, until you set Axes to PC 3 and PC 4."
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
                    for n in (1, 3, 5)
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
            "With K = 0 every image is the same blur. Slide to 20: the figures are back, and 20 "
            "numbers in place of 10,000 keep 90% of the variance."
        ),
        setup=Setup(run=_IMAGES, picture=f"{_CODE}:rebuilt_images"),
        controls=(
            Control.of_option("K", "The number of components", "Components", range(21), 3),
            Control.of_pictures(
                {
                    "Rebuilt images": f"{_CODE}:rebuilt_images",
                    "Components": f"{_CODE}:component_images",
                    "Variances": "scree",
                }
            ),
        ),
        target=f"{_CODE}:reconstruction_formula",
    ),
)
