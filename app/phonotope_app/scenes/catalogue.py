"""Finds the installed charts that apply to a run, and draws one."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from phonotope.charts.chart_input import ChartInput, Choice, ViewState
from phonotope.charts.run_data import RunData
from phonotope.charts.scene import Scene
from phonotope.plugin import Chart, registry

_TABS_OF_A_RUN = ("Map", "Codebook", "Scores")
_EMPTY = {
    "Map": "No map here. Choose a method that makes one, and press Train.",
    "Scores": "Train on labelled data to see a model's mistakes.",
}


@dataclass(frozen=True)
class Drawn:
    """A chart's scene and controls, with the titles of the charts that its tab offers."""

    scene: Scene
    title: str = ""
    offered: tuple[str, ...] = ()
    choices: list[Choice] = field(default_factory=list)


def applicable(chart_input: ChartInput, tab: str) -> dict[str, Chart]:
    """The tab's charts that can be drawn from this input, by title, highest priority first."""
    ranked = []
    for chart in registry.every(Chart):
        priority = chart.priority if chart.tab == tab else None
        if tab == "Live":
            priority = chart.live_priority
        if priority is None or not all(map(chart_input.has, chart.needs)):
            continue
        if chart.applies is None or chart.resolve(chart.applies)(chart_input):
            ranked.append((priority, chart))
    ranked.sort(key=lambda pair: -pair[0])
    return {chart.title or chart.name: chart for _, chart in ranked}


def draw(
    run: RunData,
    view_state: ViewState,
    tab: str,
    title: str,
    chart_options: Mapping[str, str | int],
) -> Drawn:
    """The chart of that title, or else the first that applies."""
    chart_input = ChartInput(run, view_state, chart_options)
    offered = applicable(chart_input, tab)
    if not offered:
        return Drawn(Scene(message=_EMPTY.get(tab, run.problem)))
    title = title if title in offered else next(iter(offered))
    scene = offered[title].load()(chart_input)
    return Drawn(scene, title, tuple(offered), chart_input.choices)


def by_name(run: RunData, view_state: ViewState) -> dict[str, tuple[str, str]]:
    """The tab and title of each chart that applies, under the name that `figure` takes."""
    chart_input = ChartInput(run, view_state)
    return {
        chart.name: (tab, title)
        for tab in _TABS_OF_A_RUN
        for title, chart in applicable(chart_input, tab).items()
    }
