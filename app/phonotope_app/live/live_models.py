"""The models that the Live tab offers, and the one that is chosen."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

from psygnal import Signal

from phonotope.base import registry
from phonotope.base.descriptors import Example
from phonotope.charts.formants import formant_columns
from phonotope.data.frontend import Features
from phonotope.data.sources import EXAMPLE
from phonotope.model.loading import open_model
from phonotope.model.model import Model
from phonotope.spec import RunSpec
from phonotope.store.run import Run, run_of_model
from phonotope_app.state.workspace import Workspace
from phonotope_app.strip.state import FORMANTS

VOWEL_CHART = "Vowel chart (bundled)"
PHONE_MAP = "Phone map (bundled)"
ENCODER_MAP = "Phone map on Whisper (bundled)"


@cache
def _bundled_run(name: str) -> Run:
    run = run_of_model(open_model(EXAMPLE + name), name)
    run.spec = replace(run.spec, paths=())
    return run


@cache
def _vowel_chart_run() -> Run:
    """Nothing is trained: the speaker's formants are shown among the bundled vowels."""
    features = Features(FORMANTS)
    model = Model(stages=(), answer="rows", feature_names=features.build().names, features=features)
    return Run(spec=RunSpec(method="", paths=(EXAMPLE + "vowels",)), name="vowels", model=model)


def _can_listen(run: Run) -> bool:
    if run.model is None or run.model.features is None or run.missing_plugin():
        return False
    return run.model.answer != "rows" or formant_columns(run.model.feature_names) is not None


class LiveModels:
    changed = Signal()
    """The titles on offer, or the chosen one."""
    chosen = Signal()
    """Another run was chosen."""

    def __init__(self, workspace: Workspace) -> None:
        self._runs = workspace.runs
        self.run: Run | None = None
        """None until the tab is first shown, so that no model is loaded before."""
        self.title = ""
        self._bundled: dict[str, Callable[[], Run]] = {
            f"{example.title} (bundled)": partial(_bundled_run, example.name)
            for example in registry.every(Example)
            if example.holds == "model" and not example.demo
        } | {VOWEL_CHART: _vowel_chart_run}
        self._project_runs: dict[str, Run] = {}
        self._followed: Run | None = None
        self._runs.changed.connect(self._list_runs)
        self._list_runs()

    @property
    def titles(self) -> list[str]:
        return [*self._bundled, *self._project_runs]

    @property
    def answer(self) -> str:
        """The kind of answer that the chosen model gives."""
        if self.run and self.run.model:
            return self.run.model.answer
        return ""

    def choose(self, title: str) -> None:
        if title in self._project_runs:
            run = self._project_runs[title]
        else:
            run = self._bundled[title]()
        self.title, is_new, self.run = title, run is not self.run, run
        self.changed.emit()
        if is_new:
            self.chosen.emit()

    def offer(self, run: Run, title: str) -> None:
        """Add a run that is not in the project, such as a lesson's, and choose it."""
        self._bundled[title] = lambda: run
        self._followed = self._runs.current
        self.choose(title)

    def choose_run(self, run: Run | None) -> None:
        """If that run is not on offer, choose the best phone map that needs no download."""
        for title, offered in self._project_runs.items():
            if offered is run:
                self.choose(title)
                return
        if self.encoder_to_download() is None:
            self.choose(ENCODER_MAP)
        else:
            self.choose(PHONE_MAP)

    def encoder_to_download(self) -> Features | None:
        """The front end of the better phone map, if its weights are not on this machine."""
        model = self._bundled[ENCODER_MAP]().model
        assert model is not None and model.features is not None
        if model.features.missing_weights() is None:
            return None
        return model.features

    def follow_current_run(self, *, keep_choice: bool) -> None:
        """Choose the window's current run, if it can listen and is new since the last call."""
        current = None
        if self._runs.current in self._project_runs.values():
            current = self._runs.current
        if self.run is None or (current not in (None, self._followed) and not keep_choice):
            self._followed = current
            self.choose_run(current)

    def _list_runs(self) -> None:
        was_project_run = self.title in self._project_runs
        self._project_runs = {}
        for number, run in enumerate(self._runs.every, 1):
            if _can_listen(run):
                taken = run.name in self._project_runs or run.name in self._bundled
                self._project_runs[f"{run.name} ({number})" if taken else run.name] = run
        if was_project_run:  # It may have been renamed or deleted.
            self.choose_run(self.run)
        self.changed.emit()
