"""The Live tab's chart, with the speaker's trail on it."""

from collections import deque

import numpy as np

from phonotope.base.arrays import Floats
from phonotope.charts import formants
from phonotope.charts.catalogue import Drawn
from phonotope.charts.chart_input import ViewState
from phonotope.charts.scene import Scene
from phonotope.model.listener import LiveResult
from phonotope.store.run import Run
from phonotope_app.charts.views.chart import ChartView, trail
from phonotope_app.datasets.vowels import VOWEL_CHART
from phonotope_app.live.listening import Listening
from phonotope_app.state.workspace import Workspace

_TRAIL_ROWS = 20
_SMOOTHED_ROWS = 5
_MAX_VOICE_ROWS = 3000


class LiveChart(ChartView):
    def __init__(self, workspace: Workspace, listening: Listening) -> None:
        self._listening = listening
        self._run: Run | None = None
        self._followed: LiveResult | None = None
        self._vowels: deque[Floats] = deque(maxlen=_TRAIL_ROWS + _SMOOTHED_ROWS)
        """The latest (F2, F1) of the vowel that is being spoken."""
        self._voice: deque[Floats] = deque(maxlen=_MAX_VOICE_ROWS)
        """The same of all the speaker's vowels."""
        self._uses_model_scale = False
        """Whether `_vowels` are normalised as the model does it, and so are not in hertz."""
        super().__init__(workspace, "Live")

    def _subscribe(self) -> None:
        """It follows the microphone, and neither the window's run nor its selection."""
        self.plot.canvas.stroked = None

    def run_and_view_state(self) -> tuple[Run | None, ViewState]:
        if (run := self._run) is None:
            return None, ViewState()
        if not run.history:
            return Run(spec=run.spec, name="", id="live-vowels"), ViewState()
        return run.for_views(), ViewState(run.history[-1], final=True)

    def show_run(self, run: Run) -> None:
        self._run = run
        self._voice.clear()
        self.title = VOWEL_CHART if self._formant_columns() else ""
        self.refresh()

    def clear(self) -> None:
        """Take away the last model's picture while the present one's is drawn."""
        self._show(None, Drawn(Scene(message="Preparing the picture…")))
        self.refresh()

    def follow(self) -> None:
        """Move the trail to the latest answer."""
        listening, analysis = self._listening, self._listening.analysis
        if self.drawn.title == VOWEL_CHART:
            self._show_points(self._vowel_trail(listening.last))
        elif analysis is not None and analysis.verdict is not None:
            self._show_points(np.array(listening.path))
        elif (
            analysis is not None
            and analysis.labels is not None
            and "class_distances" in analysis.extra
        ):
            self._mark_word(int(analysis.labels[-1]))
        elif analysis is not None and analysis.units is not None:
            self.show_trail(
                analysis.units[-1 if analysis.durations is not None else -_TRAIL_ROWS :]
            )
        else:
            self.show_trail(None)

    def _mark_word(self, label: int) -> None:
        """A dot on the word's templates; none for a sound that was rejected."""
        points: Floats = np.empty((0, 2))
        if self.scene.targets is not None and self.scene.targets.kind is None and label >= 0:
            points = self.scene.targets.points[label : label + 1]
        self._show_points(points)

    def _show_points(self, points: Floats) -> None:
        self.plot.canvas.show_overlay(trail(points) if len(points) else [])

    def _formant_columns(self) -> list[int] | None:
        model = self._run.model if self._run else None
        return formants.formant_columns(model.feature_names) if model else None

    def _vowel_trail(self, result: LiveResult) -> Floats:
        """(n, 2) points on the chart's scale. Through a pause, the last vowel stays in view."""
        model, columns = self._run.model if self._run else None, self._formant_columns()
        if result.analysis is None or model is None or columns is None:
            self._vowels.clear()
            return np.empty((0, 2))
        scale = next((each.value for each in self.drawn.choices if each.name == "Scale"), "")
        uses_model_scale = scale == "normalised" and model.normaliser is not None
        if uses_model_scale != self._uses_model_scale:
            self._uses_model_scale = uses_model_scale
            self._vowels.clear()
        rows = result.rows if uses_model_scale else result.measured
        if result is not self._followed and rows is not None:
            pitch = [at for at, name in enumerate(model.feature_names) if name.startswith("f0")]
            voiced = rows[np.isfinite(rows[:, columns + pitch]).all(axis=1)]
            self._vowels.extend(voiced[:, columns[::-1]])
            self._voice.extend(voiced[:, columns[::-1]])
        self._followed = result
        if len(self._vowels) < _SMOOTHED_ROWS:
            return np.empty((0, 2))
        # A running median, since a tracker now and then takes one formant for another.
        windows = np.lib.stride_tricks.sliding_window_view(
            np.array(self._vowels), _SMOOTHED_ROWS, 0
        )
        points: Floats = np.median(windows, axis=-1)
        if scale == "normalised" and not uses_model_scale:
            voice = np.array(self._voice)
            points = (points - voice.mean(axis=0)) / voice.std(axis=0).clip(50)
        elif scale == "Bark":
            points = formants.bark(points)
        # A voice unlike the chart's stays in sight, at its edge.
        return points.clip(self.scene.bounds[:2], self.scene.bounds[2:])
