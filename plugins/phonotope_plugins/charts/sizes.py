"""Charts that help to choose a codebook's size."""

import numpy as np

from phonotope.charts import palette
from phonotope.charts.chart_input import ChartInput
from phonotope.charts.plots import add_rule, line_plot
from phonotope.charts.scene import Scene

_CRITERIA = {"Davies–Bouldin index": "choice_davies_bouldin", "Schwarz criterion": "choice_schwarz"}


def choice_of_k(chart: ChartInput) -> Scene:
    name = list(_CRITERIA)[chart.choose("Criterion", list(_CRITERIA))]
    ks, values = chart.arrays["choice_k"], chart.arrays[_CRITERIA[name]]
    scene = line_plot({name: (ks, values)}, "K", name)
    best = ks[np.nan_to_num(values, nan=np.inf).argmin()]
    add_rule(scene, best, palette.MARK)
    scene.caption = f"Lower is better: by this criterion, K = {best}."
    return scene


def distortion_by_bits(chart: ChartInput) -> Scene:
    series = {"": (chart.arrays["bits"], chart.arrays["distortions"])}
    scene = line_plot(series, "bits for each row", "mean distortion")
    scene.caption = "Each split adds a bit."
    return scene
