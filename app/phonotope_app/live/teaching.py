"""Teaching a language identifier one more language, from takes recorded in the window.

Only the new takes are analysed. The identifier keeps all that it knew.
"""

import wave
from pathlib import Path

from phonotope.audio.capture import Capture
from phonotope.data.corpus.take_labels import TakeLabels, read_take_labels
from phonotope.model.stage import UNSURE
from phonotope.phonetics.languages import language_name
from phonotope.spec import RunSpec
from phonotope.store.export import export_model
from phonotope.store.run import Run
from phonotope_app.state.workspace import Workspace

FOLDER = "languages"
"""In the project. It is apart from the other takes, whose classes need not be languages."""
MIN_SECONDS = 20
GOOD_SECONDS = 60
MAX_MINUTES = 2.0
"""Of the takes, repeated as other voices and rooms might give them."""

_STAGES = {
    "Analysing speech": ("Learning from the takes…", 0.1, 0.8),
    "Scoring": ("Checking what it has learned…", 0.8, 1.0),
}
"""For each phase of the job: its name for the user, and its part of the progress bar."""


class Teaching:
    """`name` and `speaker` are as the user typed them."""

    def __init__(self, workspace: Workspace, identifier: Run) -> None:
        self._workspace = workspace
        self.name, self.speaker = "", ""
        self.training: Run | None = None
        assert identifier.model is not None
        self._identifier = identifier.model
        self.known = identifier.model.classes
        self._recorded: dict[str, float] = {}
        self._take: Capture | None = None
        self._count_takes()

    @property
    def language(self) -> str:
        """The class of the takes. A known language keeps its class, however its name is typed."""
        typed = self.name.strip()
        for known_name in (*self.known, *self._recorded):
            if typed.casefold() in (known_name.casefold(), language_name(known_name).casefold()):
                return known_name
        return "" if typed == UNSURE else typed

    @property
    def recording(self) -> bool:
        return self._take is not None and self._take is self._workspace.recorder.capture

    @property
    def seconds(self) -> float:
        """Recorded of this language so far, with the take in progress."""
        take = self._take if self.recording else None
        growing = 0.0
        if take is not None and take.has_sound:
            growing = take.seconds
        return self._recorded.get(self.language, 0.0) + growing

    @property
    def busy(self) -> bool:
        workspace = self._workspace
        return bool(workspace.data.job or workspace.runs.job_of(self.training))

    @property
    def can_train(self) -> bool:
        return bool(self.language) and self.seconds >= MIN_SECONDS and not self.busy

    def progress(self) -> tuple[str, float]:
        """What is happening, and the fraction that is done: of recording, and then of learning."""
        job = self._workspace.runs.job_of(self.training)
        if job is not None and job.text in _STAGES:
            text, first, last = _STAGES[job.text]
            return text, first + job.fraction * (last - first)
        if job is not None and job.snapshot is not None:
            return _STAGES["Scoring"][:2]
        if self.busy:
            return "Reading the takes…", 0.0
        recorded = min(1.0, self.seconds / GOOD_SECONDS)
        if self.training is not None and self.training.error:
            return self.training.error, recorded
        if self.can_train:
            return f"That is enough to train on, though {GOOD_SECONDS} s or more is best.", recorded
        return f"It needs at least {MIN_SECONDS} s of speech.", recorded

    def toggle_recording(self) -> None:
        workspace = self._workspace
        if self.recording:
            workspace.recorder.stop()
            return
        workspace.output.stop()
        workspace.recorder.finish()
        labels = TakeLabels(self.language, self.speaker.strip())
        workspace.recorder.start(workspace.project, labels, FOLDER, self._take_kept)
        self._take = workspace.recorder.capture

    def train(self) -> None:
        """Add a dataset of the takes, and continue the identifier on those of this language."""
        workspace = self._workspace
        workspace.recorder.finish()
        start_file = workspace.project.new_file("starts/start.npz")
        export_model(self._identifier, start_file)
        spec = RunSpec(
            method=self._identifier.origin.method,
            paths=(str(workspace.project.embedded_path(FOLDER)),),
            params={"minutes": MAX_MINUTES},
            classes=(self.language,),
            holdout=0,  # Or the only speaker of the language could be held out.
            start=str(start_file),
        )

        def start() -> None:
            workspace.runs.added.connect(self._run_added, unique=True)
            workspace.train(spec)

        workspace.data.open(spec.paths, None, None, start, name="Taught languages")

    def _run_added(self, run: Run) -> None:
        if run.spec.method == self._identifier.origin.method:
            self._workspace.runs.added.disconnect(self._run_added)
            self.training = run
            self._workspace.runs.rename(run, f"Identifier with {language_name(self.language)}")

    def _take_kept(self, path: Path) -> None:
        self._workspace.document.edited()
        self._count_takes()

    def _count_takes(self) -> None:
        self._recorded = {}
        for path in self._workspace.project.embedded_path(FOLDER).glob("*.wav"):
            labels = read_take_labels(path)
            if labels is not None:
                with wave.open(str(path)) as take:
                    seconds = take.getnframes() / take.getframerate()
                self._recorded[labels.label] = self._recorded.get(labels.label, 0.0) + seconds
