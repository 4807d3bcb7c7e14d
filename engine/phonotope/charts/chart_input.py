"""All that a chart is drawn from: a run's snapshot, the selection and the user's options."""

import csv
import io
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from phonotope.base.arrays import Array, Floats, Ints
from phonotope.charts import palette
from phonotope.charts.labels import number_text
from phonotope.charts.run_data import RunData, Subset
from phonotope.charts.scene import Filter
from phonotope.model.snapshot import Snapshot
from phonotope.numerics import metrics
from phonotope.results import counted

NO_SNAPSHOT = Snapshot(step=0, progress=0, phase="")
NONE = "none"
"""The option that turns a control off."""


@dataclass(frozen=True)
class Selection:
    """The selection that all views of a run share: units, confusions or rows."""

    units: tuple[int, ...] = ()
    confusions: tuple[int, ...] = ()
    """Cells of the confusion matrix, as true class × number of classes + answer."""
    row_bits: bytes = b""
    """One bit for each row of the dataset, since a lasso can hold millions."""
    filters: tuple[Filter, ...] = ()
    """Of the units' rows, only those that pass these are selected."""

    def __bool__(self) -> bool:
        return bool(self.units or self.confusions or self.row_bits)

    @classmethod
    def of_rows(cls, rows: Ints) -> "Selection":
        return cls(row_bits=np.packbits(np.bincount(rows) > 0).tobytes())

    @property
    def rows(self) -> Ints:
        """The sorted indices of the rows that were picked directly."""
        return np.flatnonzero(np.unpackbits(np.frombuffer(self.row_bits, np.uint8)))

    def toggled(self, other: "Selection") -> "Selection":
        """With the other's items added, or removed if all of them are selected already."""
        if other.row_bits:
            known = np.isin(other.rows, self.rows).all()
            return self.of_rows((np.setdiff1d if known else np.union1d)(self.rows, other.rows))

        def toggle(current: tuple[int, ...], new: tuple[int, ...]) -> tuple[int, ...]:
            return tuple(sorted({*current} - {*new} if {*new} <= {*current} else {*current, *new}))

        if other.confusions:
            return Selection(confusions=toggle(self.confusions, other.confusions))
        if other.units:
            return Selection(units=toggle(self.units, other.units), filters=other.filters)
        return self


@dataclass(frozen=True)
class ViewState:
    """What changes while one run is looked at: the moment in its training, and the selection."""

    snapshot: Snapshot = NO_SNAPSHOT
    final: bool = False
    """The snapshot shows the finished model."""
    selection: Selection = Selection()


@dataclass(frozen=True)
class Choice:
    """A control that a chart asks for: a list, a slider, tick boxes, or the ends of an axis."""

    name: str
    options: tuple[str, ...] | range
    value: str | int
    help: str = ""
    advanced: bool = False
    """It is kept under Options, and not beside the chart's name."""
    kind: Literal["list", "slider", "ticks", "limits"] = "list"
    """The `options` of limits are the two ends that the chart would choose by itself."""
    ticked: tuple[str, ...] = ()


def listed(items: Iterable[object]) -> str:
    """The value of tick boxes or of limits: the items, with commas between them."""
    text = io.StringIO()
    csv.writer(text, lineterminator="").writerow(items)
    return text.getvalue()


def items_of(value: object) -> list[str]:
    """The inverse of `listed`. A script may give a list instead."""
    if isinstance(value, list | tuple):
        return ["" if item is None else str(item) for item in value]
    return [item.strip() for item in next(csv.reader(str(value).splitlines()), [])]


class Winners(NamedTuple):
    """Rows of the dataset, each with its unit, its distance from it, and its class or -1."""

    rows: Ints
    units: Ints
    distances: Floats | None
    truth: Ints

    def take(self, index: Array) -> "Winners":
        if self.distances is None:
            distances = None
        else:
            distances = self.distances[index]
        return Winners(self.rows[index], self.units[index], distances, self.truth[index])

    def rows_of_units(self, units: Sequence[int]) -> Ints:
        """The rows that these units win: in order, or for a single unit, the nearest first."""
        won = self.take(np.isin(self.units, units))
        if len(units) == 1 and won.distances is not None:
            return won.rows[np.argsort(won.distances, kind="stable")]
        return won.rows


@dataclass(eq=False)
class ChartInput:
    """What a chart's function is given. It asks for its controls with `choose` and `slide`."""

    run: RunData
    view_state: ViewState
    chart_options: Mapping[str, str | int] = field(default_factory=dict)
    """The values of the controls that the user has set, by name."""
    choices: list[Choice] = field(default_factory=list)
    """The controls that the chart has asked for so far."""
    filters: tuple[Filter, ...] | None = None
    """Which rows are shown. If None, reading `subset` asks the user."""
    locate: Callable[[Ints], Floats] | None = None
    """Set by a scatter plot: the (n, 2) points of any rows, so that a lasso finds undrawn ones."""

    @property
    def snapshot(self) -> Snapshot:
        return self.view_state.snapshot

    @property
    def arrays(self) -> Mapping[str, Array]:
        return self.snapshot.arrays

    @property
    def prototypes(self) -> Floats:
        """(units, d), in the space of `subset.sample_rows`."""
        assert self.snapshot.prototypes is not None
        return self.snapshot.prototypes

    @property
    def class_style(self) -> palette.ClassStyle:
        return palette.class_style(self.run.classes)

    @property
    def selected(self) -> Ints:
        """The selected units."""
        units = np.array(self.view_state.selection.units, int)
        return units[units < len(self.prototypes)]

    def has(self, name: str) -> bool:
        """Whether there is "prototypes", "lattice", "data", "classes", or an array of that name."""
        if name in ("prototypes", "lattice"):
            return getattr(self.snapshot, name) is not None
        if name == "data":
            return self.run.data is not None
        if name == "classes":
            return bool(self.run.classes)
        return name in self.arrays

    def choose(
        self,
        name: str,
        options: Sequence[str],
        default: int = 0,
        *,
        help: str = "",
        advanced: bool = False,
    ) -> int:
        """Offer a list, and return the index of the user's choice."""
        chosen = str(self.chart_options.get(name))
        if chosen in options:
            index = options.index(chosen)
        else:
            index = min(default, len(options) - 1)
        self.choices.append(Choice(name, tuple(options), options[index], help, advanced))
        return index

    def slide(self, name: str, options: range, default: int, *, help: str = "") -> int:
        """Offer a slider, and return its value."""
        chosen = str(self.chart_options.get(name, default))
        value = min(max(int(chosen) if chosen.isdecimal() else default, options[0]), options[-1])
        self.choices.append(Choice(name, options, value, help, kind="slider"))
        return value

    def tick(
        self,
        name: str,
        options: Sequence[str],
        default: Sequence[str] | None = None,
        *,
        other_names: Mapping[str, str] | None = None,
        help: str = "",
    ) -> list[int]:
        """Offer tick boxes, all ticked unless there is a `default`. Returns the ticked indices.

        `other_names` gives options by other spellings, such as a phone's in ARPAbet.
        """
        ticked = set(options if default is None else default)
        value: str | int = listed(option for option in options if option in ticked)
        if name in self.chart_options:
            wanted = {
                item if item in options else (other_names or {}).get(item, item)
                for item in items_of(self.chart_options[name])
            }
            if not wanted or wanted & set(options):  # Or else they were ticked for other data.
                ticked = wanted
            if wanted <= set(options):
                value = self.chart_options[name]
        shown = tuple(option for option in options if option in ticked)
        self.choices.append(Choice(name, tuple(options), value, help, True, "ticks", shown))
        return [index for index, option in enumerate(options) if option in ticked]

    def limits(self, name: str, low: float, high: float) -> tuple[float, float]:
        """Offer to set the ends of an axis, in either order. A blank end stays as it is given."""
        usual = tuple(number_text(end, (high - low) / 20) for end in (low, high))
        value = self.chart_options.get(name, "")
        try:
            first, second = (item.replace("−", "-") for item in items_of(value))
            ends = sorted([float(first or low), float(second or high)])
        except ValueError:
            ends = [np.nan, np.nan]
        if 1e-6 < ends[1] - ends[0] < 1e9:
            low, high = ends
        else:
            value = ""
        help = "The two ends of this axis. Leave one empty to fit it to the data."
        self.choices.append(Choice(name, usual, value, help, True, "limits"))
        return low, high

    def choose_column(self, name: str, help: str, *, advanced: bool = False) -> str | None:
        """Offer the data's named columns, if it has any, and return the one that is chosen."""
        columns = list(self.run.columns)
        if not columns:
            return None
        index = self.choose(name, [NONE, *columns], help=help, advanced=advanced)
        return columns[index - 1] if index else None

    @cached_property
    def subset(self) -> Subset:
        """The rows to show. The user can keep them to one value of any column."""
        if self.filters is None:
            self.filters = ()
            help = "Show only the rows that have one value in this column"
            name = self.choose_column("Filter", help, advanced=True)
            if name is not None and (values := self.run.values(name)):
                index = self.choose("Value", values, help="The value to keep", advanced=True)
                self.filters = ((name, values[index]),)
        return self.run.subset(self.filters)

    @cached_property
    def winners(self) -> Winners | None:
        """Of the whole subset under the finished model, and of its sample during training."""
        run = self.run
        if run.data is None or (stage := self.snapshot.stage()) is None:
            return None
        subset = self.subset
        if self.view_state.final and run.context.model and run.answers.units is not None:
            every = Winners(run.rows, run.answers.units, run.answers.distances, run.row_classes)
            if subset.mask is None:
                return every
            return every.take(subset.mask)
        assignment = stage.assign(subset.sample_rows)
        assert assignment.units is not None
        return Winners(
            subset.sample, assignment.units, assignment.distances, run.truth(subset.sample)
        )

    @property
    def counted(self) -> str:
        """Names the rows behind `winners`, such as "a sample of 12,000 frames"."""
        count = len(self.winners.rows) if self.winners else 0
        text = counted(count, self.run.noun)
        if self.winners and count < len(self.subset.rows):
            return f"a sample of {text}"
        return text

    @cached_property
    def hits(self) -> Ints:
        """(units,): how many of `winners` each has."""
        units = self.winners.units if self.winners else np.empty(0, int)
        return np.bincount(units, minlength=len(self.prototypes))

    @cached_property
    def model_labels(self) -> Ints | None:
        """(units,): the class that the model gives each prototype, or -1; None if it gives none."""
        if "prototype_labels" in self.arrays:
            return self.arrays["prototype_labels"]
        model = self.run.context.model
        saved = None
        if model and self.view_state.final:
            saved = model.prototype_labels
        if saved is not None and len(saved) == len(self.prototypes):
            return saved
        return None

    @cached_property
    def labels(self) -> Ints:
        """`model_labels`, or until there are any, the commonest class among each unit's rows."""
        if self.model_labels is not None:
            return self.model_labels
        winners = self.winners
        if winners is not None and winners.truth.max(initial=-1) >= 0:
            return metrics.majority(winners.units, winners.truth, len(self.prototypes))
        return np.full(len(self.prototypes), -1)

    def tips(self, hits: Ints | None = None) -> list[str]:
        """The readout of each unit: its number, its class, and how many rows it wins."""
        tips = [f"Unit {unit}" for unit in range(len(self.prototypes))]
        if not self.view_state.final:  # The next snapshot comes before anyone could read more.
            return tips
        texts = self.class_style.texts
        for unit, label in enumerate(self.labels.tolist()):
            if label >= 0:
                tips[unit] += f" · {texts[label]}"
        if self.winners is None:
            return tips
        counts = (self.hits if hits is None else hits).tolist()
        return [f"{tip} · {counted(n, self.run.noun)}" for tip, n in zip(tips, counts, strict=True)]
