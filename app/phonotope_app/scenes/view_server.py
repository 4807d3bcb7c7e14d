"""The service that holds the data and works out every view, so that the window never waits."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from phonotope.base.arrays import Ints
from phonotope.charts import palette
from phonotope.charts.run_data import RunData
from phonotope.data.rows.dataset import Dataset
from phonotope.jobs.control import JobControl
from phonotope.store.run import Run, RunKey

_MAX_RUNS = 5


class ViewServer:
    """Keeps one dataset open, with what has been worked out for the last few runs on it."""

    def __init__(self) -> None:
        self._runs: dict[RunKey, RunData] = {}
        """By the key of their context, the most recently used last."""
        self._opened: dict[str, tuple[Dataset, Ints]] = {}

    def run_data(self, context: Run | None, control: JobControl) -> RunData:
        """With no context, that of the last call."""
        if context is None:
            return next(reversed(self._runs.values()))
        run = self._runs.pop(context.key, None) or RunData(context, control.report, self._opened)
        others = [item for item in self._runs.items() if not item[1].holds_other_data]
        self._runs = dict(others[1 - _MAX_RUNS :]) | {context.key: run}
        return run

    def clear(self) -> None:
        self._runs.clear()
        self._opened.clear()


def serve(
    control: JobControl, context: Run | None, work: Callable[..., Any], *arguments: Any
) -> Any:
    """The job that returns `work(run_data, *arguments)`."""
    return work(control.service(ViewServer).run_data(context, control), *arguments)


def forget(control: JobControl) -> None:
    """The job for when files may have changed. It also loads what the first view would wait for."""
    control.service(ViewServer).clear()
    import_module("phonotope.numerics.search.nearest")
    palette.ramp("viridis")
