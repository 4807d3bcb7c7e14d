"""The charts of each tab. Which of them are offered follows from what a snapshot holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from phonotope.charts.chart_input import Chart, ChartInput, Choice, ViewState
from phonotope.charts.run_data import RunData
from phonotope.charts.scene import Scene
from phonotope_plugins.charts import codebook, components, dimension, documents, maps, scores, sizes

TABS: dict[str, tuple[Chart, ...]] = {
    "Map": maps.CHARTS,
    "Codebook": (*documents.CHARTS, *components.CHARTS, *codebook.CHARTS, *sizes.CHARTS),
    "Scores": scores.CHARTS,
    "Dimensions": dimension.CHARTS,
    "Live": (documents.CHARTS[0], maps.CHARTS[2], maps.CHARTS[0], *codebook.CHARTS),
}
_EMPTY = {
    "Map": "No map here. Choose a method that makes one, and press Train.",
    "Scores": "Train on labelled data to see a model's mistakes.",
}


@dataclass(frozen=True)
class Drawn:
    scene: Scene
    title: str = ""
    offered: tuple[str, ...] = ()
    choices: list[Choice] = field(default_factory=list)


def draw(
    source: RunData,
    view_state: ViewState,
    tab: str,
    title: str,
    chart_options: Mapping[str, str | int],
) -> Drawn:
    """The chart of that title, or else the first that applies."""
    subject = ChartInput(source, view_state, chart_options)
    offered = {chart.title: chart for chart in TABS[tab] if chart.applies(subject)}
    if not offered:
        return Drawn(Scene(message=_EMPTY.get(tab, source.problem)))
    chart = offered.get(title) or next(iter(offered.values()))
    return Drawn(chart.draw(subject), chart.title, tuple(offered), subject.choices)


def by_name(source: RunData, view_state: ViewState) -> dict[str, tuple[str, str]]:
    """The tab and title of each chart that applies."""
    subject, tabs = ChartInput(source, view_state), ("Map", "Codebook", "Scores")
    return {c.name: (tab, c.title) for tab in tabs for c in TABS[tab] if c.applies(subject)}
