"""Finds the installed charts that apply to a run, and draws one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from phonotope.base import registry
from phonotope.base.arrays import Floats
from phonotope.charts.chart import Chart
from phonotope.charts.chart_input import ChartInput, Choice, Selection, ViewState
from phonotope.charts.picking import inside
from phonotope.charts.run_data import RunData
from phonotope.charts.scene import Filter, Scene
from phonotope.errors import InputError
from phonotope.model.snapshot import Snapshot

_TABS_OF_A_RUN = ("Map", "Codebook", "Scores")
_BLOCK_VALUES = 1 << 21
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
    filters: tuple[Filter, ...] = ()
    """The (column, value) pairs to which the user has restricted the chart's rows."""
    tab_title: str = ""
    """What the Codebook tab is called while it shows this chart."""


def usual_tab_title(snapshot: Snapshot | None) -> str:
    """What the Codebook tab is called, unless its chart has a `subject` of its own."""
    if snapshot is not None and snapshot.prototypes is not None:
        return "Codebook"
    if snapshot is not None and "components" in snapshot.arrays:
        return "Components"
    return "Data"


def applicable(chart_input: ChartInput, tab: str, name: str | None = None) -> dict[str, Chart]:
    """The tab's charts that can be drawn from this input, by title, highest priority first."""
    ranked = []
    for chart in registry.every(Chart):
        priority = chart.priority if chart.tab == tab else None
        if tab == "Live":
            priority = chart.live_priority
        if name not in (None, chart.name):
            continue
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
    """Draw the tab's chart of that title, or else the first that applies to the run."""
    chart_input = ChartInput(run, view_state, chart_options)
    offered = applicable(chart_input, tab)
    if not offered:
        unscored = tab == "Scores" and run.problem and run.context.spec.paths
        return Drawn(Scene(message=run.problem if unscored else _EMPTY.get(tab, run.problem)))
    title = title if title in offered else next(iter(offered))
    scene = offered[title].draw(chart_input)
    filters = chart_input.filters or ()
    for name, value in filters:
        scene.caption += f" Only {run.noun}s whose {name} is {value} are counted."
    if tab == "Scores" and run.scores is not None and run.scores.split.model_labelled:
        scene.mark_model_labelled()
    # The Scores tab needs no such note: it was computed in training, from every recording.
    if tab in ("Map", "Codebook") and run.omission:
        scene.caption = f"{run.omission} {scene.caption}"
    tab_title = offered[title].subject or usual_tab_title(view_state.snapshot)
    return Drawn(scene, title, tuple(offered), chart_input.choices, filters, tab_title)


def lassoed(
    run: RunData,
    view_state: ViewState,
    tab: str,
    title: str,
    chart_options: Mapping[str, str | int],
    outline: Floats,
) -> Selection:
    """All rows of a scatter plot inside an (n, 2) outline, including those that are not drawn."""
    chart_input = ChartInput(run, view_state, chart_options)
    applicable(chart_input, tab)[title].draw(chart_input)
    assert chart_input.locate is not None and run.data is not None
    rows = chart_input.subset.rows
    blocks = np.array_split(rows, 1 + len(rows) * run.data.X.shape[1] // _BLOCK_VALUES)
    kept = [block[inside(chart_input.locate(block), outline)] for block in blocks]
    return Selection.of_rows(np.concatenate(kept))


def by_name(
    run: RunData, view_state: ViewState, name: str | None = None
) -> dict[str, tuple[str, str]]:
    """The tab and title of each chart that applies, under the name that `figure` takes.

    With a `name` only that chart is tried, which saves scoring data that it does not need.
    """
    chart_input = ChartInput(run, view_state)
    return {
        chart.name: (tab, title)
        for tab in _TABS_OF_A_RUN
        for title, chart in applicable(chart_input, tab, name).items()
    }


class TypedChoices(Mapping[str, str]):
    """Values of a chart's controls as a user types them: `colour_by` stands for "Colour by"."""

    def __init__(self, values: Mapping[str, object]) -> None:
        self._texts = {}
        for name, value in values.items():
            parts = value if isinstance(value, list | tuple) else [value]
            self._texts[self.key(name)] = ",".join(map(str, parts))

    @staticmethod
    def key(name: str) -> str:
        return name.casefold().replace(" ", "_")

    def __getitem__(self, name: str) -> str:
        return self._texts[self.key(name)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._texts)

    def __len__(self) -> int:
        return len(self._texts)


@dataclass(frozen=True)
class NamedChart:
    """A chart that a command or a script has asked for by name."""

    name: str
    tab: str
    title: str
    choices: TypedChoices
    scene: Scene

    @classmethod
    def find(
        cls,
        run: RunData,
        view_state: ViewState,
        name: str | None,
        choices: Mapping[str, object],
        other_views: Sequence[str] = (),
    ) -> "NamedChart":
        """Draw the chart of that name, or with no name the first that applies.

        The window falls back on defaults, but here a wrong name or choice is an error.
        `other_views` are further names for that error to offer.
        """
        charts = by_name(run, view_state, name)
        if not charts:
            names = ", ".join([*by_name(run, view_state), *other_views]) or "none"
            offer = f"There are: {names}. {run.problem}".strip()
            raise InputError(f"There is no view {name or ''!r} here. {offer}")
        name, (tab, title) = next(iter(charts.items()))
        typed = TypedChoices(choices)
        drawn = draw(run, view_state, tab, title, typed)
        controls = {typed.key(control.name): control for control in drawn.choices}
        for key in choices:
            if typed.key(key) not in controls:
                offer = ", ".join(control.name for control in drawn.choices) or "none"
                raise InputError(f"The view has no control {key!r}. It has: {offer}.")
            _require_taken(controls[typed.key(key)], typed[key])
        return cls(name, tab, title, typed, drawn.scene)


def _require_taken(control: Choice, value: str) -> None:
    """Refuse a value that the control did not accept, and say which it would."""
    if str(control.value) == value:
        return
    if control.kind == "limits":
        raise InputError(f"{control.name} must be two different numbers, as in 200,900.")
    offer = ", ".join(map(str, control.options))
    raise InputError(f"{control.name} must be one of {offer}, not {value!r}.")
