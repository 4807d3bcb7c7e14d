"""Charts that help to choose a codebook's size."""

import numpy as np

from phonotope.plugin import (
    FAINT,
    ChartInput,
    ClusterCountChoice,
    Scene,
    add_rule,
    line_plot,
    palette,
)


def has_choice(chart: ChartInput) -> bool:
    return chart.snapshot.part(ClusterCountChoice) is not None


def choice_of_k(chart: ChartInput) -> Scene:
    """A criterion for each number of clusters tried. It opens on the one that the run used."""
    choice = chart.snapshot.part(ClusterCountChoice)
    assert choice is not None
    criteria = {
        "Davies–Bouldin index": choice.choice_davies_bouldin,
        "Schwarz criterion": choice.choice_schwarz,
    }
    used = int(choice.choice_criterion == "schwarz")
    shown = chart.choose("Criterion", list(criteria), used, help="The measure of each K")
    name, values = list(criteria.items())[shown]
    scene = line_plot({name: (choice.choice_k, values)}, "number of clusters, K", name)
    scene.x_ticks = [(k, str(k)) for k in choice.choice_k.tolist()]
    best = choice.choice_k[np.nan_to_num(values, nan=np.inf).argmin()]
    colour = palette.MARK if shown == used else FAINT
    add_rule(scene, best, colour)
    scene.legend = [(f"lowest at K = {best}", colour)]
    scene.caption = "Lower is better. The run chooses K by " + (
        "this criterion." if shown == used else f"the {list(criteria)[used]}, not by this one."
    )
    return scene


def distortion_by_bits(chart: ChartInput) -> Scene:
    """The rate–distortion curve of a growing codebook."""
    series = {"": (chart.arrays["bits"], chart.arrays["distortions"])}
    scene = line_plot(series, f"bits for each {chart.run.noun}", "mean distortion")
    scene.caption = "Each split doubles the codebook, and so adds one bit."
    return scene
