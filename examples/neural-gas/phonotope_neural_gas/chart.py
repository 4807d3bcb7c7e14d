"""The plugin's own chart, and the part of a snapshot that it draws."""

from dataclasses import dataclass

import numpy as np

from phonotope.plugin import ChartInput, Part, Scene, line_plot


@dataclass(frozen=True)
class Reach(Part):
    rank_reach: float
    """The pull on a prototype falls by a factor of e over this many ranks."""


def pull_by_rank(chart: ChartInput) -> Scene:
    reach, ranks = chart.snapshot.part(Reach).rank_reach, np.arange(len(chart.prototypes))
    scene = line_plot({"pull": (ranks, np.exp(-ranks / reach))}, "rank by distance", "pull")
    scene.caption = f"The reach is {reach:.2f} ranks."
    return scene
