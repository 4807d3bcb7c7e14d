"""Teaching a language identifier one more language, from takes recorded in the window.

The identifier is trained again on its own recordings together with the takes, so that it keeps the
languages that it knew.
"""

import wave
from dataclasses import replace
from pathlib import Path

from phonotope.audio.capture import Capture
from phonotope.data.corpus.take_labels import TakeLabels, read_take_labels
from phonotope.data.sources import EXAMPLE
from phonotope.model.stage import UNSURE
from phonotope.phonetics.languages import language_name
from phonotope.spec import RunSpec
from phonotope.store.run import Run
from phonotope_app.state.workspace import Workspace

FOLDER = "languages"
"""In the project. It is apart from the other takes, whose classes need not be languages."""
MIN_SECONDS, GOOD_SECONDS = 20, 60
MAX_MINUTES = 5.0
"""Of varied speech for each language. A minute of takes gives little more than that."""

BUNDLED = RunSpec(method="language-id", paths=(EXAMPLE + "languages", EXAMPLE + "czech-dutch"))
_BUNDLED_LANGUAGES = "cs", "en", "es", "fr", "it", "nl", "ru"


class Teaching:
    """`name` and `speaker` are as the user typed them."""

    def __init__(self, workspace: Workspace, identifier: Run) -> None:
        self._workspace = workspace
        self.name, self.speaker = "", ""
        self.training: Run | None = None
        self._base, self.known = BUNDLED, tuple[str, ...](_BUNDLED_LANGUAGES)
        """The languages that the new identifier will know besides the new one."""
        if identifier.spec.paths and identifier.model and identifier.spec.inventory is not None:
            self._base, self.known = identifier.spec, identifier.model.classes
        self._recorded: dict[str, float] = {}
        self._take: Capture | None = None
        self._count_takes()

    @property
    def language(self) -> str:
        """The class of the takes. A known language keeps its class, however its name is typed."""
        typed = self.name.strip()
        for each in (*self.known, *self._recorded):
            if typed.casefold() in (each.casefold(), language_name(each).casefold()):
                return each
        return "" if typed == UNSURE else typed

    @property
    def recording(self) -> bool:
        return self._take is not None and self._take is self._workspace.recorder.capture

    @property
    def seconds(self) -> float:
        """Recorded of this language so far, with the take in progress."""
        take = self._take if self.recording else None
        growing = take.seconds if take is not None and take.has_sound else 0.0
        return self._recorded.get(self.language, 0.0) + growing

    @property
    def busy(self) -> bool:
        workspace = self._workspace
        return bool(workspace.data.job or workspace.runs.job_of(self.training))

    @property
    def can_train(self) -> bool:
        return bool(self.language) and self.seconds >= MIN_SECONDS and not self.busy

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
        """Add a dataset of the old recordings and the takes, and train on it."""
        workspace, base = self._workspace, self._base
        workspace.recorder.finish()
        minutes = min(MAX_MINUTES, base.params.get("minutes", MAX_MINUTES))
        spec = replace(
            base,
            paths=tuple(dict.fromkeys([*base.paths, str(workspace.project.embedded_path(FOLDER))])),
            params={**base.params, "minutes": minutes},
            classes=tuple(dict.fromkeys([*self.known, self.language])),
            speakers=None,
            holdout=0,  # Or the only speaker of a language could be held out.
            fold=None,
            inventory=None,
        )

        def start() -> None:
            workspace.runs.added.connect(self._run_added, unique=True)
            workspace.train(spec)

        workspace.data.open(
            spec.paths, base.options or None, base.label, start, name="Taught languages"
        )

    def _run_added(self, run: Run) -> None:
        if run.spec.method == self._base.method:
            self._workspace.runs.added.disconnect(self._run_added)
            self.training = run
            self._workspace.runs.rename(run, f"Identifier with {language_name(self.language)}")

    def _take_kept(self, path: Path) -> None:
        self._workspace.document.edited()
        self._count_takes()

    def _count_takes(self) -> None:
        self._recorded = {}
        for path in self._workspace.project.embedded_path(FOLDER).glob("*.wav"):
            if (labels := read_take_labels(path)) is not None:
                with wave.open(str(path)) as take:
                    seconds = take.getnframes() / take.getframerate()
                self._recorded[labels.label] = self._recorded.get(labels.label, 0.0) + seconds
