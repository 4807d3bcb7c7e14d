"""The charts of each tab. Which of them are offered follows from what a snapshot holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from phonotope_app.scenes import codebook, components, dimension, documents, maps, scores, sizes
from phonotope_app.scenes.scene import Scene
from phonotope_app.scenes.source import Source
from phonotope_app.scenes.subject import Chart, Choice, Moment, Subject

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
    source: Source, moment: Moment, tab: str, title: str, wishes: Mapping[str, str | int]
) -> Drawn:
    """The chart of that title, or else the first that applies."""
    subject = Subject(source, moment, wishes)
    offered = {chart.title: chart for chart in TABS[tab] if chart.applies(subject)}
    if not offered:
        return Drawn(Scene(message=_EMPTY.get(tab, source.problem)))
    chart = offered.get(title) or next(iter(offered.values()))
    return Drawn(chart.draw(subject), chart.title, tuple(offered), subject.choices)


def by_name(source: Source, moment: Moment) -> dict[str, tuple[str, str]]:
    """The tab and title of each chart that applies."""
    subject, tabs = Subject(source, moment), ("Map", "Codebook", "Scores")
    return {c.name: (tab, c.title) for tab in tabs for c in TABS[tab] if c.applies(subject)}
