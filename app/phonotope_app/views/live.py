"""The Live tab: speech through a model, as it is spoken."""

import time
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import soxr
from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QCheckBox, QSlider, QWidget

from phonotope.charts import palette
from phonotope.charts.chart_input import ViewState
from phonotope.charts.plots import probability_bars
from phonotope.charts.run_data import RunContext, run_of_model
from phonotope.charts.scene import Scene
from phonotope.data.sources import EXAMPLE, open_model
from phonotope.plugin import Example, registry
from phonotope.plugin.stage import UNSURE
from phonotope.store.run import Run
from phonotope_app.scenes import speech
from phonotope_app.state.listening import KEPT_SECONDS, Listening, Tape
from phonotope_app.state.workspace import Workspace
from phonotope_app.views.chart import ChartView, trail
from phonotope_app.widgets.basic import (
    boxed,
    button,
    column,
    combo,
    emphasised,
    given,
    label,
    offer,
    row,
)
from phonotope_app.widgets.canvas import Canvas
from phonotope_app.widgets.plot import Plot

_SECONDS_SHOWN, _COLUMNS, _TRAIL_FRAMES = 4.0, 400, 20
_SECONDS_REPLAYED = 20
_SCROLL_SECONDS = 0.06


@cache
def _bundled(name: str) -> Run:
    run = run_of_model(open_model(EXAMPLE + name), name)
    run.spec = replace(run.spec, paths=())
    return run


def _recent(tape: Tape, end: float, rate: int) -> tuple[tuple[float, float], speech.Sound | None]:
    """With the band of sound at that `rate`."""
    # Whole columns, or the picture would shimmer as it scrolls.
    end = max(_SECONDS_SHOWN, end - end % (_SECONDS_SHOWN / _COLUMNS))
    span = end - _SECONDS_SHOWN, end
    samples, first = tape.since(span[0] - 0.05)
    if not tape.count:
        return span, None
    samples = samples if rate == tape.rate else soxr.resample(samples, tape.rate, rate, "LQ")
    return span, speech.Sound.of(samples, rate, first, span, _COLUMNS)


class _Chart(ChartView):
    run: Run | None = None

    def _subscribe(self) -> None:
        self.plot.canvas.stroked = lambda points, ended: None

    def subject(self) -> tuple[RunContext | None, ViewState]:
        if self.run is None:
            return None, ViewState()
        return RunContext.of(self.run), ViewState(self.run.history[-1], final=True)


class LiveView(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self.listening = workspace, Listening(workspace)
        self._offered: dict[str, Run | str] = {}
        self._drawn_at, self._stale = 0.0, False
        self.models, self.status = combo("Live model", self._model_chosen), label(wrap=True)
        self.models.setMinimumContentsLength(20)
        self.listen = button("Listen", self.toggle, "The sound stays on this machine")
        self.keep = button(
            "Keep take", self.listening.keep, f"Add the last {KEPT_SECONDS} s to the project"
        )
        from_file = button(
            "From a file…", self._from_file, "A recording stands in for the microphone"
        )
        self.chart, self.odds, self.verdict = _Chart(workspace, "Live"), Plot(zooms=False), label()
        emphasised(self.verdict, points=26)
        self.verdict.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.original, self.decoded = Canvas(zooms=False), Canvas(zooms=False)
        self.quality = given(
            QSlider(Qt.Orientation.Horizontal), accessibleName="Quality", pageStep=1
        )
        self.quality.valueChanged.connect(self._quality_chosen)
        self.monitor, self.rate = QCheckBox("Hear it live (use headphones)"), label()
        self.monitor.clicked.connect(self.listening.monitor)
        self.replays = [
            button("Play original", lambda: self._replay(self.listening.tape)),
            button("Play decoded", lambda: self._replay(self.listening.decoded)),
        ]
        self._codec = boxed(
            column(
                row(label("Quality"), self.quality, self.rate),
                row(*self.replays, self.monitor, None),
            )
        )
        self._verdict = boxed(column(self.verdict, self.odds))
        upper, lower = row(self.chart, self._verdict), row(self.original, self.decoded)
        upper.setStretch(0, 3)
        upper.setStretch(1, 2)
        bar = row(self.models, self.listen, from_file, self.keep, self.status)
        bar.setStretch(4, 1)
        self._layout = column(bar, upper, self._codec, lower, into=self)
        self._layout.setStretch(3, 2)
        self.listening.heard.connect(self._heard)
        self.listening.changed.connect(self._changed)
        workspace.runs.changed.connect(self._offer)
        workspace.ticked.connect(self._tick)

    @property
    def scene(self) -> Scene:
        return self.chart.scene if self.chart.isVisible() else self.decoded.shown

    def showEvent(self, event: QShowEvent) -> None:
        self._offer()
        current = [
            name for name, run in self._offered.items() if run is self._workspace.runs.current
        ]
        if current and not self.listening.on:
            self.models.setCurrentText(current[0])
        if self._run() is not self.chart.run:
            self._model_chosen()

    def toggle(self) -> None:
        if self.listening.on:
            self.listening.stop()
        else:
            self.start(None)

    def start(self, file: Path | None) -> None:
        if (model := self._run().model) is not None:
            self._workspace.with_weights(model.features, lambda: self.listening.start(model, file))

    def _from_file(self) -> None:
        if path := self._workspace.choose_path(False):
            self.start(Path(path))

    def _run(self) -> Run:
        chosen = self._offered[self.models.currentText()]
        return _bundled(chosen) if isinstance(chosen, str) else chosen

    def _offer(self) -> None:
        examples = (each for each in registry.every(Example) if each.holds == "model")
        self._offered = {f"{each.title} (bundled)": each.name for each in examples}
        for place, run in enumerate(self._workspace.runs.every):
            if (
                run.model
                and run.model.features
                and run.model.answer != "rows"
                and not run.missing_plugin()
            ):
                self._offered[run.name + f" ({place + 1})" * (run.name in self._offered)] = run
        offer(self.models, list(self._offered))
        if self.isVisible() and self._run() is not self.chart.run:
            self._model_chosen()

    def _model_chosen(self) -> None:
        self.listening.reset()
        run = self.chart.run = self._run()
        assert run.model is not None
        settings = run.model.stages[-1].settings
        self._rates = settings.get("bit_rates", [])
        for widget in (self._codec, self.decoded):
            widget.setVisible(bool(self._rates))
        self.chart.setVisible(not self._rates)
        self._layout.setStretch(1, 0 if self._rates else 4)
        self._verdict.setVisible(run.model.answer == "verdict")
        if self._rates:
            self.quality.setRange(1, len(self._rates))
            self.quality.setValue(settings["quality"])
            self._quality_chosen(self.quality.value())
        self.chart.refresh()
        self._heard()

    def _quality_chosen(self, quality: int) -> None:
        self.listening.set_quality(quality)
        self._show_rate()

    def _show_rate(self) -> None:
        distortion = self.listening.last.distortion
        measured = f", spectral distortion {distortion:.1f} dB" * bool(np.isfinite(distortion))
        self.rate.setText(f"{self._rates[self.quality.value() - 1]:,.0f} bit/s{measured}")

    def _replay(self, tape: Tape) -> None:
        self.listening.stop()  # Or the loudspeaker would feed the microphone.
        if tape.count:
            self._workspace.output.play(
                [tape.since(tape.seconds - _SECONDS_REPLAYED)[0]], tape.rate
            )

    def _changed(self) -> None:
        listening = self.listening
        self.listen.setText("Stop" if listening.on else "Listen")
        self.monitor.setChecked(listening.monitoring)
        self.monitor.setEnabled(listening.capture is not None)
        for each in (self.keep, *self.replays):
            each.setEnabled(listening.on or listening.tape.count > 0)
        lost = f" The device dropped sound {listening.lost} times." * bool(listening.lost)
        state = "The microphone is off."
        if listening.on:
            state = (
                "Getting ready…" if listening.preparing else f"● Listening to {listening.source}."
            )
        self.status.setText(f" {state}{lost}")
        self.status.setStyleSheet(
            f"color: {palette.MARK}; font-weight: bold" * bool(listening.capture)
        )

    def _heard(self) -> None:
        listening, found = self.listening, self.listening.analysis
        if not self.isVisible():
            return
        if found is not None and found.verdict is not None:
            self.verdict.setText(found.verdict)
            self.odds.show_scene(probability_bars(found.classes, found.extra["probabilities"]))
            points = np.array(listening.path)
            self.chart.plot.canvas.show_overlay(trail(points) if len(points) else [])
        else:
            self.verdict.setText(UNSURE)
            self.odds.show_scene(Scene(message="Speak for a few seconds."))
            self.chart.show_trail(
                None if found is None or found.units is None else found.units[-_TRAIL_FRAMES:]
            )
        self._stale = True

    def _tick(self) -> None:
        """Apart from `_heard`, so that the trail never waits for the spectrogram."""
        if self._stale and time.monotonic() - self._drawn_at > _SCROLL_SECONDS:
            self._stale, self._drawn_at = False, time.monotonic()
            self._scroll()

    def _scroll(self) -> None:
        listening, found = self.listening, self.listening.analysis
        rate = (listening.decoded if listening.decoded.count else listening.tape).rate
        span, sound = _recent(listening.tape, listening.tape.seconds, rate)
        tiers = speech.reading_of(replace(found, verdict=None)).tiers if found else {}
        scene = speech.strip(span, sound, speech.rows_for(tiers))
        idle = Scene(message="Press Listen, and speak.")
        self.original.show_scene(
            replace(scene, x_label="original" * bool(self._rates)) if sound else idle
        )
        if self._rates:
            scene = speech.strip(*_recent(listening.decoded, listening.tape.seconds, rate), [])
            self.decoded.show_scene(replace(scene, x_label="decoded") if sound else Scene())
            self._show_rate()
