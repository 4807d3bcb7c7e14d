"""The speakers and classes that the user has unticked, which the next run leaves out."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from psygnal import Signal

from phonotope.store.records import ProjectDataset
from phonotope_app.state.tasks import DataSummary
from phonotope_app.state.undo import UndoStack

Filter = Literal["speakers", "classes"]
FILTERS: tuple[Filter, ...] = ("speakers", "classes")

_VIEW_KEY = "left_out"


class Filters:
    """Each dataset has its own. The methods read and change those of the current one."""

    changed = Signal()

    def __init__(
        self,
        undo: UndoStack,
        current_dataset: Callable[[], ProjectDataset | None],
        current_summary: Callable[[], DataSummary],
    ) -> None:
        self._undo = undo
        self._current_dataset = current_dataset
        self._current_summary = current_summary
        self._left_out: dict[tuple[str, Filter], frozenset[str]] = {}
        """By the dataset's id and the kind of filter."""

    def left_out(self, kind: Filter) -> frozenset[str]:
        """The speakers or classes that the next run is not to use."""
        dataset = self._current_dataset()
        if dataset is None:
            return frozenset()
        return self._left_out.get((dataset.id, kind), frozenset()).intersection(self._names(kind))

    def leave_out(self, kind: Filter, names: frozenset[str]) -> None:
        """Leave out these and no others, as one step to undo."""
        dataset = self._current_dataset()
        assert dataset is not None
        values = {"_left_out": self._left_out | {(dataset.id, kind): names}}
        self._undo.assign(f"choice of {kind}", self, values, self.changed.emit)

    def spec_fields(self) -> dict[str, Any]:
        """The `speakers` and `classes` of a RunSpec, where the user has left some out."""
        fields: dict[str, Any] = {}
        for kind in FILTERS:
            unwanted = self.left_out(kind)
            if unwanted:
                fields[kind] = tuple(name for name in self._names(kind) if name not in unwanted)
        return fields

    def show_spec_fields(self, kept: Mapping[str, Sequence[str] | None]) -> None:
        """The inverse of `spec_fields`. It shows an earlier run's choices, so it has no undo."""
        dataset = self._current_dataset()
        if dataset is not None:
            for kind in FILTERS:
                all_names = frozenset(self._names(kind))
                unwanted = all_names - set(kept.get(kind) or all_names)
                self._left_out = self._left_out | {(dataset.id, kind): unwanted}
        self.changed.emit()

    def stored_view(self) -> dict[str, Any]:
        """The filters of all datasets, as `Project.view` keeps them."""
        entries = [[*key, sorted(names)] for key, names in self._left_out.items() if names]
        return {_VIEW_KEY: entries}

    def reset(self, view: Mapping[str, Any]) -> None:
        """Take the filters of all datasets from a project's view."""
        entries = view.get(_VIEW_KEY, ())
        self._left_out = {(dataset, kind): frozenset(names) for dataset, kind, names in entries}

    def _names(self, kind: Filter) -> Sequence[str]:
        """All speakers or all classes of the current dataset."""
        names: Sequence[str] = getattr(self._current_summary(), kind)
        return names
