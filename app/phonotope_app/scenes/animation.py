"""A training run as an animation."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from phonotope.arrays import Report
from phonotope.charts.chart_input import ViewState
from phonotope.charts.run_data import RunContext, RunData
from phonotope.charts.scene import Scene
from phonotope.store.run import Run
from phonotope_app.scenes.catalogue import draw
from phonotope_app.scenes.figure import Style, save_animation

_MAX_FRAMES = 40
_MAX_PIXELS_WIDE = 1200


def animate(
    run: Run,
    view: tuple[str, str, Mapping[str, str | int]],
    style: Style,
    path: Path,
    overwrite: bool,
    report: Report,
) -> None:
    """The training, in the chart that `view` names by its tab, title and choices."""
    run_data, last = RunData(RunContext.of(run), report), len(run.history) - 1
    places = np.unique(np.linspace(0, last, _MAX_FRAMES).round().astype(int)).tolist()

    def scenes() -> Iterator[Scene]:
        for place in places:
            report(place / (last + 1), "Drawing frames")
            drawn = draw(run_data, ViewState(run.history[place], place == last), *view)
            if drawn.title == view[1] or place == last:
                yield drawn.scene

    dpi = min(style.dpi, int(_MAX_PIXELS_WIDE * 25.4 / style.width))
    save_animation(scenes(), replace(style, dpi=dpi), path, overwrite)
