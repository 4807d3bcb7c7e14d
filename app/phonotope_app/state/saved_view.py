"""Keeps the user's place in a project: the current run, dataset, recording and settings."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from phonotope.store.project import Project
from phonotope_app.state.data import Data
from phonotope_app.state.runs import Runs
from phonotope_app.state.settings import Settings


class SavedView:
    """Writes these choices into `Project.view`, and makes them again from it."""

    def __init__(self, data: Data, runs: Runs, settings: Settings) -> None:
        self._data = data
        self._runs = runs
        self._settings = settings

    def store(self, project: Project) -> None:
        run, dataset, recording = self._runs.current, self._data.current, self._data.recording
        project.view |= {
            "run": run and run.id,
            "dataset": dataset and dataset.id,
            "settings": self._settings.as_fields(),
            "measuring": self._settings.measuring,
            **self._data.filters.stored_view(),
        }
        if recording is not None:  # Otherwise keep the saved name, as its file may be relinked.
            project.view["recording"] = recording.name

    def restore(self, project: Project) -> None:
        """Choose the saved run and dataset, or else the latest ones."""
        view = dict(project.view)
        run = project.run(view.get("run")) or next(reversed(project.runs), None)
        dataset = project.dataset(view.get("dataset")) or project.dataset(
            run.dataset if run else None
        )
        self._data.choose(dataset or next(reversed(project.datasets), None))
        self._runs.choose(run)
        if self._data.job is not None:
            # Show the settings now as well, because the reading fails if the data has moved.
            self._restore_recording_and_settings(view)
        self.restore_when_open(view)

    def restore_when_open(self, view: Mapping[str, Any]) -> None:
        """Bring back the recording and the settings, once the dataset has been read."""
        self._data.when_open(partial(self._restore_recording_and_settings, view))

    def _restore_recording_and_settings(self, view: Mapping[str, Any]) -> None:
        for recording in self._data.corpus.recordings if self._data.corpus else ():
            if recording.name == view.get("recording"):
                self._data.show(recording)
        if isinstance(view.get("settings"), dict):
            self._settings.show(view["settings"])
            self._settings.measuring = view.get("measuring") is True
            self._settings.changed.emit()
