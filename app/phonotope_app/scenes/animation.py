"""A training run as an animation."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from phonotope.base.arrays import Report
from phonotope.charts.catalogue import draw
from phonotope.charts.chart_input import ViewState
from phonotope.charts.figure import MILLIMETRES_PER_INCH, Style, save_animation
from phonotope.charts.run_data import RunData
from phonotope.charts.scene import Scene
from phonotope.store.run import Run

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
    """Save the training as a GIF, in the chart that `view` names by its tab, title and options.

    Each frame's caption says which step it shows.
    """
    run_data, last = RunData(run.for_views(), report), len(run.history) - 1
    indices = np.unique(np.linspace(0, last, _MAX_FRAMES).round().astype(int)).tolist()

    def scenes() -> Iterator[Scene]:
        for index in indices:
            report(index / (last + 1), "Drawing frames")
            snapshot = run.history[index]
            drawn = draw(run_data, ViewState(snapshot, index == last), *view)
            if drawn.title == view[1] or index == last:
                step = f"Step {snapshot.step:,}: {snapshot.phase}"
                if style.caption:
                    caption = f"{step}\n{drawn.scene.caption}"
                else:
                    caption = step
                yield replace(drawn.scene, caption=caption)

    dpi = min(style.dpi, int(_MAX_PIXELS_WIDE * MILLIMETRES_PER_INCH / style.width))
    save_animation(scenes(), replace(style, dpi=dpi, caption=True), path, overwrite)
