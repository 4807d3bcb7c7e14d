"""`Model.plot` and `Model.hear`: a model's charts on matplotlib axes, and its units as sound."""

import base64
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from phonotope.base.arrays import Floats
from phonotope.base.params import checked, declared
from phonotope.base.progress import progress
from phonotope.charts import catalogue
from phonotope.charts.chart_input import ChartInput, ViewState
from phonotope.charts.figure import Style, drawn_figure
from phonotope.charts.run_data import RunData
from phonotope.data.rows import excerpts
from phonotope.errors import InputError
from phonotope.model.model import Model
from phonotope.scripting.in_memory import as_paths
from phonotope.store.run import run_of_model

_SCREEN_STYLE = {"width": 150.0, "font": 9.0, "dpi": 110}


@dataclass(frozen=True, eq=False)
class Sound:
    """Mono sound, which a notebook shows as a player."""

    samples: Floats = field(repr=False)
    """(samples,) float32, from -1 to 1."""
    rate: int
    """In Hz."""

    def _repr_html_(self) -> str:
        import soundfile

        wav = io.BytesIO()
        soundfile.write(wav, self.samples.clip(-1, 1), self.rate, "PCM_16", format="WAV")
        content = base64.b64encode(wav.getvalue()).decode()
        return f'<audio controls src="data:audio/wav;base64,{content}"></audio>'


def plot(
    model: Model,
    view: str | None,
    data: Any,
    *,
    ax: Any,
    rate: float | None,
    label: Any,
    choices: dict[str, Any],
) -> Any:
    """See `Model.plot`."""
    style_names = {setting.name for setting in fields(Style)}
    style_values = {name: value for name, value in choices.items() if name in style_names}
    style = Style(**checked(declared(Style), _SCREEN_STYLE | style_values, "A figure"))
    controls = {name: value for name, value in choices.items() if name not in style_names}
    with _shown_on(model, data, rate, label) as (run, view_state):
        named = catalogue.NamedChart.find(run, view_state, view, controls)
    return drawn_figure(named.scene, style, ax)


def hear(model: Model, unit: int, data: Any, *, rate: float | None) -> Sound:
    """See `Model.hear`."""
    if model.prototypes is None:
        raise InputError("The model has no prototypes, so it has no units to hear.")
    last = len(model.prototypes) - 1
    if not isinstance(unit, int | np.integer) or not 0 <= unit <= last:
        raise InputError(f"The unit must be a whole number from 0 to {last}, not {unit!r}.")
    with _shown_on(model, data, rate, None) as (run, view_state):
        if run.data is None:
            raise InputError("Give the speech in which to find the unit, as in hear(unit, data).")
        winners = ChartInput(run, view_state, filters=()).winners
        if winners is None:
            raise InputError("The model does not assign single rows to its units.")
        rows = winners.rows_of_units([int(unit)])
        if not len(rows):
            raise InputError(f"No {run.noun} of this data falls in unit {unit}.")
        chosen = excerpts.examples(run.data, rows)
        if not chosen:
            raise InputError("The rows of this table have no sound.")
        return Sound(np.concatenate(list(excerpts.example_blocks(chosen))), excerpts.EXAMPLE_RATE)


@contextmanager
def _shown_on(
    model: Model, data: Any, rate: float | None, label: Any
) -> Iterator[tuple[RunData, ViewState]]:
    """The finished model as charts see it: on the `data`, or else on the example it learned."""
    run = run_of_model(model, "The model")
    view_state = ViewState(run.history[-1], final=True)
    with progress() as report:
        if data is None:
            yield RunData(run.for_views(), report), view_state
            return
        with as_paths([data], rate, label) as files:
            shown = RunData(run.for_views().on_other_data(files.paths, label=files.label), report)
            if shown.data is None:
                raise InputError(shown.problem)
            yield shown, view_state
