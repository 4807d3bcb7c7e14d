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
        """The most recently used comes last."""
        self._opened: dict[str, tuple[Dataset, Ints]] = {}

    def run_data(self, shown_run: Run | None, control: JobControl) -> RunData:
        """The data of a run. None means the run of the last call, which saves sending it again."""
        if shown_run is None:
            return next(reversed(self._runs.values()))
        run = self._runs.pop(shown_run.key, None) or RunData(
            shown_run, control.report, self._opened
        )
        others = [item for item in self._runs.items() if not item[1].holds_other_data]
        self._runs = dict(others[1 - _MAX_RUNS :]) | {shown_run.key: run}
        return run

    def clear(self) -> None:
        self._runs.clear()
        self._opened.clear()


def serve(
    control: JobControl, shown_run: Run | None, work: Callable[..., Any], *arguments: Any
) -> Any:
    """The job that returns `work(run_data, *arguments)`."""
    from phonotope.numerics.kernels.threads import single_blas

    # Views are drawn beside training, and BLAS threads that wait for a core spin on another.
    with single_blas():
        return work(control.service(ViewServer).run_data(shown_run, control), *arguments)


def reload(control: JobControl) -> None:
    """The job that drops all data, since files may have changed.

    It also imports what the first view would otherwise wait for.
    """
    control.service(ViewServer).clear()
    import_module("phonotope.numerics.search.nearest")
    palette.ramp("viridis")
