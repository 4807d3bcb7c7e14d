"""The Live tab: speech through a model, as it is spoken."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QCheckBox, QSlider, QWidget

from phonotope.audio.ring_buffer import RingBuffer
from phonotope.audio.spectrogram import SpectrogramSettings
from phonotope.charts.scene import Scene
from phonotope.data.corpus.recordings import Tier
from phonotope.model.stage import UNSURE
from phonotope.phonetics.languages import language_name
from phonotope.store.run import Run
from phonotope_app.live.listening import REPLAYED_SECONDS, Listening
from phonotope_app.live.live_models import ENCODER_MAP, PHONE_MAP, LiveModels
from phonotope_app.live.teaching import Teaching
from phonotope_app.live.views.live_answer import AnswerPanel, Typewriter
from phonotope_app.live.views.live_chart import LiveChart
from phonotope_app.live.views.teach_dialog import TeachDialog
from phonotope_app.scenes.speech import (
    UNITS,
    Lanes,
    SoundPicture,
    TierRow,
    answers_of,
    speech_scene,
)
from phonotope_app.state.sound import KEPT_SECONDS
from phonotope_app.state.workspace import Workspace
from phonotope_app.strip.views.speech_canvas import SpeechCanvas
from phonotope_app.widgets.actions import ActionButton
from phonotope_app.widgets.basic import (
    ElidedLabel,
    button,
    column,
    combo,
    given,
    label,
    offer,
    row,
    tip,
)
from phonotope_app.widgets.microphone import LevelMeter, MicrophoneChooser
from phonotope_app.widgets.theme import theme

_SECONDS_SHOWN = 4.0
_COLUMNS = 400
_SCROLL_SECONDS = 0.06
"""Between two pictures of the sound, which must leave the time for the trail."""


class CodecControls(QWidget):
    def __init__(self, listening: Listening) -> None:
        super().__init__()
        self._listening = listening
        self._bit_rates = list[float]()
        self.quality = given(
            QSlider(Qt.Orientation.Horizontal),
            accessibleName="Quality",
            toolTip=tip("More bits give better sound"),
            pageStep=1,
        )
        self.rate = ElidedLabel()
        self.monitor = QCheckBox("Hear it live (use headphones)")
        self.monitor.setToolTip(tip("Through a loudspeaker, the sound would feed back"))
        help = f"The last {REPLAYED_SECONDS} seconds"
        self._replays = [
            button("Play original", lambda: listening.replay(listening.tape), help),
            button("Play decoded", lambda: listening.replay(listening.decoded), help),
        ]
        slider = row(label("Quality"), self.quality, self.rate)
        slider.setStretch(1, 2)
        slider.setStretch(2, 3)
        column(slider, row(*self._replays, self.monitor, None), into=self)
        self.quality.valueChanged.connect(listening.set_quality)
        self.monitor.clicked.connect(listening.monitor)

    def show_codec(self, bit_rates: list[float], quality: int) -> None:
        self._bit_rates = bit_rates
        self.quality.setRange(1, len(bit_rates))
        self.quality.setValue(quality)
        self._listening.set_quality(quality)

    def refresh(self) -> None:
        listening = self._listening
        text = f"{self._bit_rates[self.quality.value() - 1]:,.0f} bit/s"
        if listening.last.distortion >= 0:
            text += f" · spectral distortion {listening.last.distortion:.1f} dB"
        self.rate.setText(text)
        self.monitor.setChecked(listening.monitoring)
        self.monitor.setEnabled(listening.capture is not None)
        for replay in self._replays:
            replay.setEnabled(listening.decoded is not None)


class LiveView(QWidget):
    _answered = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.choices = LiveModels(workspace)
        listening = self.listening = Listening(workspace, self._answered.emit)
        self.teach_dialog: TeachDialog | None = None
        self._drawn_at, self._stale = 0.0, False
        self._add_actions()
        self.models = combo(
            "Live model", self._choose_model, help="A bundled model, or any of your runs on speech"
        )
        self.microphones = MicrophoneChooser(workspace.recorder)
        self.meter = LevelMeter()
        self.status = ElidedLabel(role="muted")
        self.chart = LiveChart(workspace, listening)
        self.download = button(
            "Get a better map…",
            self._download_encoder,
            "The map on Whisper's encoder names far more phones rightly. It needs one download.",
        )
        teach = ActionButton(workspace.actions["live.teach"], True)
        self.answer = AnswerPanel(listening, teach, self.download)
        self.typewriter = Typewriter()
        self.options = self.chart.options
        """The window shows these beside the tabs."""
        self.codec = CodecControls(listening)
        self.original = SpeechCanvas("What is heard")
        self.decoded = SpeechCanvas("Decoded sound")
        self._captions = label("Original", role="heading"), label("Decoded", role="heading")
        self._lay_out()
        # The worker's answer is shown at once, and not at the window's next tick.
        self._answered.connect(self._poll, Qt.ConnectionType.QueuedConnection)
        listening.heard.connect(self._show_answer)
        listening.changed.connect(self._show_answer)
        for canvas in (self.original, self.decoded):
            canvas.reshaped.connect(self._show_answer)
        self.choices.changed.connect(self._show_choices)
        self.choices.chosen.connect(self._show_model)
        workspace.runs.finished.connect(self._run_finished)
        workspace.ticked.connect(self._tick)
        self._show_choices()

    @property
    def scene(self) -> Scene:
        """For a figure."""
        if self.chart.isVisible():
            return self.chart.scene
        return self._sound_scene(self.decoded, self.listening.decoded, [], dark=False)

    def showEvent(self, event: QShowEvent) -> None:
        self.choices.follow_current_run(keep_choice=self.listening.on)

    def start(self, file: Path | None) -> None:
        run = self.choices.run
        if run is not None and (model := run.model) is not None:
            self._workspace.with_weights(model.features, lambda: self.listening.start(model, file))

    def listen_with(self, run: Run, title: str) -> None:
        """Start the microphone with a run that is not in the project, such as a lesson's."""
        self.choices.offer(run, title)
        self.chart.clear()
        self.start(None)

    def _add_actions(self) -> None:
        listening = self.listening
        add = self._workspace.actions.section("Sound/Live", "live", enabled=self.isVisible)
        add(
            "live.listen",
            lambda: "Stop listening" if listening.on else "Listen",
            lambda: listening.stop() if listening.on else self.start(None),
            "Run the model on the microphone. The sound stays on this machine.",
            shortcut="Ctrl+L",
            icon=lambda: "stop" if listening.on else "microphone",
            enabled=lambda: listening.on or self.isVisible(),
        )
        add(
            "live.file",
            "Listen to a file…",
            self._listen_to_file,
            "A recording stands in for the microphone",
            icon="file-music-outline",
        )
        add(
            "live.keep",
            "Keep take",
            listening.keep,
            f"Add the last {KEPT_SECONDS // 60} minutes that Live heard to the project",
            icon="content-save-plus-outline",
            enabled=lambda: listening.tape is not None,
        )
        add(
            "live.teach",
            "Teach a language…",
            self._teach,
            "Record another language, and add it to those that the identifier knows",
            icon="school-outline",
            enabled=lambda: self.isVisible() and self.choices.answer == "verdict",
        )

    def _lay_out(self) -> None:
        actions = self._workspace.actions
        listen = ActionButton(actions["live.listen"], True, primary=True)
        listen.setMinimumWidth(listen.fontMetrics().horizontalAdvance("Stop listening") + 72)
        self.models.setMinimumContentsLength(18)
        file = ActionButton(actions["live.file"], "From a file…")
        keep = ActionButton(actions["live.keep"], True)
        top = row(listen, self.models, file, keep)
        second = row(self.microphones, self.meter, self.status)
        top.setStretch(1, 1)
        second.setStretch(2, 1)
        self.chart.plot.side.insertWidget(0, self.answer, 1)
        sounds = self._captions[0], self.original, self._captions[1], self.decoded
        layout = column(top, second, self.chart, self.typewriter, self.codec, *sounds, into=self)
        layout.setStretchFactor(self.typewriter, 2)
        for widget, stretch in ((self.chart, 3), (self.original, 1), (self.decoded, 1)):
            layout.setStretchFactor(widget, stretch)

    def _choose_model(self) -> None:
        """If it was listening, it goes on with the new model."""
        listening, was_on = self.listening, self.listening.on
        self.choices.choose(self.models.currentText())
        if was_on and not listening.on:
            self.start(listening.file)

    def _download_encoder(self) -> None:
        def choose_encoder_map() -> None:
            self.models.setCurrentText(ENCODER_MAP)
            self._choose_model()

        self._workspace.with_weights(self.choices.encoder_to_download(), choose_encoder_map)

    def _listen_to_file(self) -> None:
        path = self._workspace.choose_path(False)
        if path:
            self.start(Path(path))

    def _teach(self) -> None:
        assert self.choices.run is not None
        self.listening.stop()
        if self.teach_dialog is None or self.teach_dialog.isHidden():
            if self.teach_dialog is not None:
                self.teach_dialog.deleteLater()
            teaching = Teaching(self._workspace, self.choices.run)
            self.teach_dialog = TeachDialog(self._workspace, teaching, self)
        self.teach_dialog.show()
        self.teach_dialog.activateWindow()

    def _run_finished(self, run: Run) -> None:
        dialog = self.teach_dialog
        if dialog is not None and run is dialog.teaching.training and run.model is not None:
            if dialog.isVisible():
                self._workspace.layout.show_tab("Live")
            dialog.accept()
            self.choices.choose_run(run)
            name = language_name(dialog.teaching.language)
            self._workspace.messages.confirm(
                f"It has learned {name}. Press Listen in Live to try it."
            )

    def _poll(self) -> None:
        self.listening.poll()

    def _show_choices(self) -> None:
        offer(self.models, self.choices.titles, self.choices.title)

    def _show_model(self) -> None:
        run = self.choices.run
        assert run is not None and run.model is not None
        self.listening.reset()
        settings = run.model.stages[-1].settings if run.model.stages else {}
        is_codec = "bit_rates" in settings
        if is_codec:
            self.codec.show_codec(settings["bit_rates"], settings["quality"])
        for widget in (self.codec, self.decoded, *self._captions):
            widget.setVisible(is_codec)
        types_phones = run.model.answer == "segments"
        self.typewriter.setVisible(types_phones)
        has_chart = not is_codec and not (types_phones and run.model.prototypes is None)
        self.chart.setVisible(has_chart)
        self.options.setVisible(has_chart)
        self.download.setVisible(
            self.choices.title == PHONE_MAP and self.choices.encoder_to_download() is not None
        )
        self.answer.show_model(run.model)
        self.chart.show_run(run)
        self._show_answer()

    def _show_answer(self) -> None:
        self._stale = True
        if self.chart.isVisible():
            self.chart.follow()
            self.answer.refresh()
        if self.typewriter.isVisible():
            self.typewriter.show_phones(self.listening.analysis)

    def _tick(self) -> None:
        if not self.isVisible():
            return
        listening = self.listening
        self.meter.show_level(listening.input.level if listening.input and listening.on else 0.0)
        self.microphones.setEnabled(not listening.on)
        self.status.setText(self._status())
        if self.codec.isVisible():
            self.codec.refresh()
        if self._stale and time.monotonic() - self._drawn_at > _SCROLL_SECONDS:
            self._stale = False
            self._drawn_at = time.monotonic()
            self._show_sound()

    def _status(self) -> str:
        listening, capture = self.listening, self.listening.capture
        text = "The microphone is off."
        if listening.preparing:
            text = "Getting ready…"
        if capture is not None:
            text = f"● Listening to {listening.file.name if listening.file else 'the microphone'}"
            text += ", which is silent." if capture.muted else "."
            run = self.choices.run
            if run and run.model and run.model.normaliser:
                text += " It adapts to your voice and microphone as you speak."
        if listening.input is not None and (lost := listening.input.capture.source.lost):
            text += f" The device dropped sound {'once' if lost == 1 else f'{lost} times'}."
        analysis = listening.analysis
        if analysis is not None and analysis.notes and analysis.verdict != UNSURE:
            text += f" {analysis.notes[-1]}"
        return text

    def _show_sound(self) -> None:
        listening = self.listening
        analysis = self.listening.analysis
        rows = []
        if analysis is not None and analysis.verdict is None:
            tiers = answers_of(analysis).tiers
            rows = [
                TierRow(name, tier, () if name == UNITS else analysis.classes, of_run=True)
                for name, tier in tiers.items()
            ]
        elif listening.languages and analysis is not None:
            starts, ends, languages = zip(*listening.languages, strict=True)
            tier = Tier(np.array(starts), np.array(ends), languages)
            rows = [TierRow("language", tier, analysis.classes, of_run=True)]
        scene = self._sound_scene(self.original, listening.tape, rows, dark=theme.dark)
        self.original.show_scene(scene)
        if self.decoded.isVisible():
            scene = self._sound_scene(self.decoded, listening.decoded, [], dark=theme.dark)
            self.decoded.show_scene(scene)

    def _sound_scene(
        self, canvas: SpeechCanvas, buffer: RingBuffer | None, rows: list[TierRow], *, dark: bool
    ) -> Scene:
        input_buffer = self.listening.tape
        settings = SpectrogramSettings()
        if buffer is None or input_buffer is None:
            is_input = canvas is self.original
            return Scene(
                message="Press Listen, and speak." if is_input else "Nothing is decoded yet."
            )
        if (decoded := self.listening.decoded) is not None:  # The two are compared on one scale.
            settings = replace(settings, max_hertz=decoded.rate / 2)
        sound = SoundPicture.of_ring_buffer(
            buffer, input_buffer.seconds, _SECONDS_SHOWN, _COLUMNS, settings
        )
        lanes = Lanes.fit(canvas.area.height(), len(rows), canvas.line_height)
        return speech_scene(sound.span, lanes, sound, rows[: lanes.tier_count], dark=dark)
