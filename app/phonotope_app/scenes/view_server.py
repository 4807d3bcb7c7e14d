"""The worker that holds the data and works out every view, so that the window never waits."""

from collections.abc import Callable
from typing import Any

from phonotope.charts.run_data import RunContext, RunData
from phonotope.data.dataset import Dataset
from phonotope.jobs.control import Control

_MAX_SOURCES = 5
_sources: dict[str, RunData] = {}
_opened: dict[str, Dataset] = {}
_last: list[RunContext] = []


def serve(
    control: Control, context: RunContext | None, work: Callable[..., Any], *arguments: Any
) -> Any:
    """`work(source, *arguments)`. With no context, that of the last call."""
    _last[:] = [context or _last[0]]
    source = _sources.pop(_last[0].key, None) or RunData(_last[0], control.report, _opened)
    _sources[source.context.key] = source
    for key, other in list(_sources.items()):
        # A source would keep its data in memory after another's was opened.
        held = vars(other).get("data")
        stale = held is not None and all(held is not data for data in _opened.values())
        if other is not source and (stale or len(_sources) > _MAX_SOURCES):
            del _sources[key]
    return work(source, *arguments)


def forget(control: Control) -> None:
    """Files may have changed. Also loads what the first view would wait for."""
    import phonotope.kernels.search  # noqa: F401
    from phonotope.charts import palette

    palette.ramp("viridis")
    _sources.clear()
    _opened.clear()
