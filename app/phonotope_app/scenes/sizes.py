"""Charts that help to choose a codebook's size."""

import numpy as np

from phonotope_app.scenes import palette
from phonotope_app.scenes.plots import add_rule, line_plot
from phonotope_app.scenes.scene import Scene
from phonotope_app.scenes.subject import Chart, Subject, holding

_CRITERIA = {"Davies–Bouldin index": "choice_davies_bouldin", "Schwarz criterion": "choice_schwarz"}


def choice_of_k(subject: Subject) -> Scene:
    name = list(_CRITERIA)[subject.choose("Criterion", list(_CRITERIA))]
    ks, values = subject.arrays["choice_k"], subject.arrays[_CRITERIA[name]]
    scene = line_plot({name: (ks, values)}, "K", name)
    best = ks[np.nan_to_num(values, nan=np.inf).argmin()]
    add_rule(scene, best, palette.MARK)
    scene.caption = f"Lower is better: by this criterion, K = {best}."
    return scene


def distortion_by_bits(subject: Subject) -> Scene:
    series = {"": (subject.arrays["bits"], subject.arrays["distortions"])}
    scene = line_plot(series, "bits for each row", "mean distortion")
    scene.caption = "Each split adds a bit."
    return scene


CHARTS = (
    Chart("Choice of K", holding("choice_k", *_CRITERIA.values()), choice_of_k),
    Chart("Distortion by bits", holding("bits", "distortions"), distortion_by_bits),
)
