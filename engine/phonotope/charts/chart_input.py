"""One moment of a run, with the user's selection and choices: all that a chart is drawn from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from phonotope.algorithms import metrics
from phonotope.arrays import Array, Floats, Ints
from phonotope.charts.palette import ClassStyle, class_style
from phonotope.charts.run_data import RunData
from phonotope.plugin.snapshot import Snapshot

NO_SNAPSHOT = Snapshot(step=0, progress=0, phase="")


@dataclass(frozen=True)
class Selection:
    """The selection that all views share."""

    units: tuple[int, ...] = ()
    confusions: tuple[int, ...] = ()
    """Cells of the confusion matrix, as true class × classes + answer."""

    def __bool__(self) -> bool:
        return bool(self.units or self.confusions)


@dataclass(frozen=True)
class ViewState:
    snapshot: Snapshot = NO_SNAPSHOT
    final: bool = False
    """The snapshot shows the finished model."""
    selection: Selection = Selection()


@dataclass(frozen=True)
class Choice:
    """A control that a chart asks for: a list, or with a range a slider."""

    name: str
    options: tuple[str, ...] | range
    value: str | int


class Winners(NamedTuple):
    rows: Ints
    units: Ints
    distances: Floats | None
    truth: Ints


@dataclass(eq=False)
class ChartInput:
    run: RunData
    view_state: ViewState
    chart_options: Mapping[str, str | int] = field(default_factory=dict)
    choices: list[Choice] = field(default_factory=list)
    """Filled in as the chart asks."""

    @property
    def snapshot(self) -> Snapshot:
        return self.view_state.snapshot

    @property
    def arrays(self) -> Mapping[str, Array]:
        return self.snapshot.arrays

    @property
    def prototypes(self) -> Floats:
        assert self.snapshot.prototypes is not None
        return self.snapshot.prototypes

    @property
    def class_style(self) -> ClassStyle:
        return class_style(self.run.classes)

    @property
    def selected(self) -> Ints:
        return np.array(
            [unit for unit in self.view_state.selection.units if unit < len(self.prototypes)], int
        )

    def has(self, name: str) -> bool:
        """Whether there is "prototypes", "lattice", "data", "classes", or an array of that name."""
        if name in ("prototypes", "lattice"):
            return getattr(self.snapshot, name) is not None
        if name == "data":
            return self.run.data is not None
        return bool(self.run.classes) if name == "classes" else name in self.arrays

    def choose(self, name: str, options: Sequence[str], usual: int = 0) -> int:
        """The place of the user's choice among `options`."""
        wish = str(self.chart_options.get(name))
        place = options.index(wish) if wish in options else min(usual, len(options) - 1)
        self.choices.append(Choice(name, tuple(options), options[place]))
        return place

    def slide(self, name: str, options: range, usual: int) -> int:
        wish = str(self.chart_options.get(name, usual))
        value = min(max(int(wish) if wish.isdecimal() else usual, options[0]), options[-1])
        self.choices.append(Choice(name, options, value))
        return value

    @cached_property
    def winners(self) -> Winners | None:
        """Of all rows under the finished model; of a sample during training."""
        from phonotope.kernels.search import nearest

        run = self.run
        if run.data is None or self.snapshot.prototypes is None:
            return None
        if self.view_state.final and run.context.model and run.answers.units is not None:
            found = run.answers
            return Winners(run.rows, run.answers.units, found.distances, found.truth.clip(-1))
        near = nearest(run.sample_rows, self.prototypes)
        return Winners(run.sample, near.units, near.distances, run.truth(run.sample))

    @property
    def counted(self) -> str:
        """Names the rows behind `winners`."""
        count = len(self.winners.rows) if self.winners else 0
        return f"{'a sample of ' * (count < len(self.run.rows))}{count:,} rows"

    @cached_property
    def hits(self) -> Ints:
        units = self.winners.units if self.winners else np.empty(0, int)
        return np.bincount(units, minlength=len(self.prototypes))

    @cached_property
    def labels(self) -> Ints:
        """Each prototype's own class, or else the commonest among its rows; -1 for none."""
        model, size = self.run.context.model, len(self.prototypes)
        if "prototype_labels" in self.arrays:
            return self.arrays["prototype_labels"]
        if (winners := self.winners) is not None and winners.truth.max(initial=-1) >= 0:
            return metrics.majority(winners.units, winners.truth, size)
        saved = model.prototype_labels if model and self.view_state.final else None
        return saved if saved is not None and len(saved) == size else np.full(size, -1)

    def tips(self) -> list[str]:
        if not self.view_state.final:
            return []
        texts = [self.class_style.texts[label] for label in self.labels.tolist()]
        rows = [f", {hits:,} rows" * bool(self.winners) for hits in self.hits.tolist()]
        return [f"{text} unit {at}{rows[at]}".strip() for at, text in enumerate(texts)]
