"""One window's state: its project, and the objects that look after each part of it.

The parts do not know the workspace. It connects them, and holds the rules that involve several.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from psygnal import Signal

from phonotope.base import registry
from phonotope.data.frontend import Features
from phonotope.errors import InputError
from phonotope.jobs import training
from phonotope.jobs.job import Job
from phonotope.jobs.queue import Queue
from phonotope.model.model import Model
from phonotope.results import Scores
from phonotope.spec import RunSpec
from phonotope.store.export import export_model
from phonotope.store.project import Project
from phonotope.store.records import ProjectDataset
from phonotope.store.run import Run, RunKey
from phonotope_app.scenes import inspection
from phonotope_app.state import tasks
from phonotope_app.state.actions import Actions
from phonotope_app.state.background import Background, ChoosePath
from phonotope_app.state.data import Data
from phonotope_app.state.document import Document
from phonotope_app.state.layout import Layout
from phonotope_app.state.links import Links
from phonotope_app.state.messages import Messages
from phonotope_app.state.results import Results
from phonotope_app.state.runs import Runs
from phonotope_app.state.saved_view import SavedView
from phonotope_app.state.saver import ProjectSaver
from phonotope_app.state.settings import Settings
from phonotope_app.state.shown_data import can_read, preview_run
from phonotope_app.state.sound import AudioOutput, Recorder
from phonotope_app.state.stale_edits import StaleEdits
from phonotope_app.state.transport import Transport
from phonotope_app.state.undo import UndoStack
from phonotope_app.state.viewer import Viewer

_STEPWISE = "report_every"
"""A method with this parameter can show single samples."""


class Workspace:
    """Call `tick` at the screen's pace, and `poll` whenever `wake` has been called.

    The views show the current run on the current dataset. Selecting a run selects its own dataset;
    selecting another dataset then shows the run on that, if the model can read it.
    """

    ticked = Signal()
    polled = Signal()

    def __init__(
        self, wake: Callable[[], None], choose_path: ChoosePath, host: "Workspace | None" = None
    ) -> None:
        """`wake` is called, from any thread, when a worker has a result for `poll` to collect.

        With a `host`, this workspace borrows that one's workers and messages; see `scratch`.
        """
        self.wake, self.choose_path = wake, choose_path
        self._scratches: list[Workspace] = []
        self.actions, self.undo, self.layout = Actions(), UndoStack(), Layout()
        messages = host.messages if host else Messages()
        self.messages: Messages = messages
        self.queue: Queue = host.queue if host else Queue(wake)
        self.viewer: Viewer = host.viewer if host else Viewer(messages, wake)
        self.saver: ProjectSaver = host.saver if host else ProjectSaver(messages, wake)
        self._background = Background(self.queue, messages, choose_path)
        self.document = Document(self.saver, messages)
        self.links = Links(self.saver, messages, choose_path)
        self.data = Data(self.project, self.queue, messages, self.undo)
        self.stale_edits = StaleEdits(self.data, messages)
        self.settings = Settings(messages, self.undo)
        self.runs = Runs(self.queue, messages, self.undo)
        self.runs.reset(self.project.runs)
        self.transport = Transport(self.runs, self._train_stepwise)
        self.results = Results(self.project, self._background, self.undo)
        self.output, self.recorder = AudioOutput(messages), Recorder(messages, self.add_take)
        self._saved_view = SavedView(self.data, self.runs, self.settings)
        self._shown: tuple[ProjectDataset | None, int] = None, 0
        """The dataset and its revision when it was last read."""
        self._preview_key: RunKey | None = None
        for signal in (self.undo.changed, self.runs.finished, self.results.progressed):
            signal.connect(self.document.edited)
        self.data.changed.connect(self._data_changed)
        self.data.annotations_changed.connect(self._data_changed)
        for signal in (self.data.changed, self.data.filters.changed, self.settings.changed):
            signal.connect(self._follow_settings)
        self.runs.chosen.connect(self._follow_run)
        self.results.evaluations_changed.connect(self._redraw_run)
        self.data.reloading.connect(self._accept_files)
        self.runs.finished.connect(self._look_for_moved_data)
        self.runs.finished.connect(self._after_first_run)
        self.links.mended.connect(self._links_mended)
        self.document.about_to_save.connect(lambda: self._saved_view.store(self.project))
        self.document.about_to_replace.connect(self.recorder.finish)
        self.document.replaced.connect(self._project_replaced)

    def start(self) -> None:
        """Once the window is on screen: start the workers, and compile what a first run needs."""
        self.viewer.reload()
        self.queue.add(Job("", tasks.warm_up, self.settings.method_name))
        self.document.look_for_unsaved_work()
        self.recorder.scan()
        for name, why in registry.failures().items():
            self.messages.fail(name, f"The plugin {name} failed to load: {why}")

    def _after_first_run(self) -> None:
        """Compile what the first run went without, now that nobody waits for the processor."""
        self.runs.finished.disconnect(self._after_first_run)
        self.queue.add(Job("", training.compile_optional_kernels))

    def scratch(self) -> "Workspace":
        """A workspace beside this one, whose project is never saved or offered for recovery."""
        self._scratches.append(scratch := Workspace(self.wake, self.choose_path, self))
        return scratch

    def tick(self) -> None:
        """Advance replays and sound, ask the workers for progress, and keep unsaved work safe."""
        for scratch in self._scratches:
            scratch.runs.timeline.tick()
            scratch.output.tick()
            scratch.ticked.emit()
            scratch.actions.refresh()
        self.runs.tick(can_be_drawn=not self.viewer.loading)
        self.output.tick()
        self.recorder.tick()
        self.queue.poll()
        self.viewer.poll(ask=True)
        self.document.keep_for_recovery()
        self.ticked.emit()
        self.poll()
        self.actions.refresh()

    def poll(self) -> None:
        """Collect the results that have arrived from the workers and the saving thread."""
        self.saver.poll()
        self.queue.poll(ask=False)
        self.viewer.poll()
        self.polled.emit()

    def close(self) -> None:
        for scratch in self._scratches:
            scratch.recorder.close()
            scratch.output.player.close()
            scratch.project.close()
        self.recorder.close()
        self.output.player.close()
        self.queue.close()
        self.viewer.worker.close()
        self.saver.close()
        self.project.close()

    @property
    def project(self) -> Project:
        return self.document.project

    @property
    def unsaved(self) -> bool:
        return self.document.unsaved or self.recorder.capture is not None

    @property
    def model(self) -> Model | None:
        """The current run's model, once it has one that this installation can use."""
        run = self.runs.current
        return run.model if run is not None and run.model and not run.missing_plugin() else None

    @property
    def can_continue(self) -> bool:
        takes_start = any(param.name == "init" for param in self.settings.method.params)
        return takes_start and self.model is not None

    @property
    def other_dataset(self) -> ProjectDataset | None:
        """The current dataset, if the current run is shown on it and was not trained on it."""
        run, dataset = self.runs.current, self.data.current
        if run is None or dataset is None or run.dataset == dataset.id:
            return None
        return dataset if can_read(run.model, self.data.opened) else None

    def label(self) -> str | None:
        """The tier or tag that the next run on speech will learn."""
        corpus, usual = self.data.corpus, self.settings.method.label
        by_model = corpus.model_labels if corpus else ()
        usual = usual if usual in self.data.opened.label_choices and usual not in by_model else None
        return self.data.label or usual or (corpus.label if corpus else None)

    def scores(self) -> Scores | None:
        """The current run's scores on the data that the views show."""
        run, other = self.runs.current, self.other_dataset
        if run is None or run.model is None:
            return None
        return self.results.scores(run, other) if other else run.model.scores

    def shown_run(self) -> Run | None:
        """The run that the views draw, in the light form that is sent to the view server.

        It is the current run on the current dataset, or without a run a preview of the next one's
        rows.
        """
        run, data = self.runs.current, self.data
        if run is None:
            return preview_run(self.data, self.settings, self.where())
        if not run.history or run.missing_plugin():
            return None
        shown_run = run.for_views()
        if self.other_dataset is None:
            return shown_run
        return shown_run.on_other_data(
            data.paths, data.options, data.label, self.scores(), data.revision, data.annotations
        )

    def where(self) -> dict[str, tuple[str, ...]]:
        """The settings' filter of rows by column, without values that the current dataset lacks."""
        groups = {} if self.settings.method.pipeline else self.data.opened.groups
        wanted = self.settings.where.items()
        return {
            name: tuple(values) for name, values in wanted if {*values} <= {*groups.get(name, ())}
        }

    def select_run(self, run: Run) -> None:
        """Show a run with its own data, settings and results."""
        if run.dataset is not None:
            self.runs.choose(None)
            self.data.choose(self.project.dataset(run.dataset))
        self.runs.choose(run)
        # A model from a file says nothing of how the project's own data should be split.
        split_fields = {} if run.dataset is not None else {"holdout": None}
        self.settings.show(run.spec.to_json() | split_fields)
        if run.dataset is not None:
            self.data.when_open(partial(self.data.filters.show_spec_fields, run.spec.to_json()))

    def delete_run(self, run: Run) -> None:
        """The settings become those of the run that is shown instead, or else the defaults."""
        settings = self.settings

        def show_other_settings() -> None:
            if self.runs.current is None:
                settings.show({"method": settings.method_name})
            else:
                settings.show(self.runs.current.spec.to_json())

        self.runs.delete(run, show_other_settings, partial(settings.show, settings.as_fields()))

    def jobs(self) -> list[Job]:
        """The jobs that the status bar lists, with working ones before paused ones."""
        jobs, view = self.queue.jobs, self.viewer.worker.job
        if view is not None and (view.text or view.compiling):
            jobs.append(view)
        return sorted(jobs, key=lambda job: job.command.paused)

    def stop(self) -> None:
        """Stop the current run or its replay, or else the first of the other jobs."""
        if self.runs.job is not None or self.runs.timeline.playing:
            self.transport.stop()
        elif jobs := self.jobs():
            jobs[0].stop()

    def choose_method(self, name: str) -> None:
        self.settings.choose_method(name)
        self.layout.show_side_page("Settings")

    def score_on(self, dataset: ProjectDataset) -> None:
        """Show the current run on a dataset, and score it there."""
        run = self.runs.current
        assert run is not None
        if dataset.id == run.dataset:
            self.select_run(run)
            return
        self.results.score(run, dataset)
        self.data.choose(dataset)

    def spec(self) -> RunSpec:
        """The settings with the current data, as one run on all rows from the beginning."""
        data = self.data
        source = {"paths": data.paths, "options": data.options, "label": data.label}
        fields = self.settings.checked(data.opened)
        spec = RunSpec.from_json(
            fields | source | data.filters.spec_fields() | {"where": self.where()}
        )
        return replace(spec, annotations=data.annotations)

    def train(self, spec: RunSpec | None = None, *, paused: bool = False) -> None:
        """Queue a run: `spec`, or else what the settings say."""
        if spec is None:
            self.data.when_open(partial(self._train_as_set, paused=paused))
            return
        if not spec.paths:
            raise InputError("Open recordings, a table or an example first.")
        self.messages.clear("error")
        current = spec.paths == self.data.paths
        dataset = self.data.current if current else self.data.with_paths(spec.paths)
        opened = self.data.opened_of(dataset) if dataset else None
        speech = opened is None or opened.table is None
        start = partial(
            self.runs.train, spec, dataset.id if dataset else None, speech, paused=paused
        )
        self.with_weights(spec.chosen_features() if speech else None, start)

    def with_weights(self, features: Features | None, then: Callable[[], object]) -> None:
        self._background.with_weights(features, then)

    def run_job(self, job: Job, then: Callable[[Any], object] = lambda _: None) -> Job:
        return self._background.run(job, then)

    def add_take(self, path: Path) -> None:
        """Put a recording into the dataset of takes, and offer to add it to the previous one."""
        data, takes = self.data, (str(self.project.takes_folder),)
        previous = data.current if data.corpus is not None else None

        def opened() -> None:
            data.show(data.find(path))
            if previous is not None and previous in data.every and previous is not data.current:
                join = partial(data.add_folder, takes[0], previous)
                actions = {f"Add to {previous.name}": join}
                self.messages.confirm(f"The take is in the dataset {data.name}.", **actions)

        joined = takes[0] in data.paths
        data.open(data.paths if joined else takes, then=opened, name="Takes")
        self.document.edited()

    def _follow_settings(self) -> None:
        """Without a run, the views show what the settings describe."""
        preview = preview_run(self.data, self.settings, self.where())
        previous_key = self._preview_key
        self._preview_key = preview.key if preview else None
        if self.runs.current is None and previous_key != self._preview_key:
            self.runs.redraw_on_other_data()

    def _train_as_set(self, *, paused: bool, **more_params: Any) -> None:
        """Train by the settings, which may continue the current model or use only the selection."""
        spec, settings, shown_run = self.spec(), self.settings, self.shown_run()
        spec = replace(spec, params={**more_params, **spec.params})
        if settings.continues and self.can_continue and self.model is not None:
            export_model(self.model, path := self.project.new_file("starts/start.npz"))
            spec = replace(spec, start=str(path))
        if not (settings.on_selection and self.runs.selection and shown_run):
            self.train(spec, paused=paused)
            return
        sheets = spec.options.get("sheet"), shown_run.spec.options.get("sheet")
        if spec.paths != shown_run.spec.paths or sheets[0] != sheets[1]:
            raise InputError("The selection was made in other data than the current dataset.")

        def train_on(fields: dict[str, Any]) -> None:
            self.train(replace(spec, **fields), paused=paused)

        call = inspection.selected_fields, self.runs.view_state
        self.viewer.ask("selected rows", shown_run, train_on, *call)

    def _train_stepwise(self) -> None:
        stepwise = any(param.name == _STEPWISE for param in self.settings.method.params)
        params = {_STEPWISE: 1} if stepwise else {}
        self.data.when_open(partial(self._train_as_set, paused=True, **params))

    def _data_changed(self) -> None:
        """Keep the current run if it can be shown on the current dataset, or choose another."""
        data, run = self.data, self.runs.current
        if data.job is not None:
            return
        dataset, revision = self._shown
        self._shown = data.current, data.revision
        if (
            data.current is not None
            and data.opened.digest
            and data.opened_of(data.current) is data.opened
        ):
            self.results.check_files(data.current, data.opened.digest)
        if data.opened.fault:
            self._look_for_moved_data()
        if data.revision != revision:
            self.viewer.reload()
        if data.current is not dataset:
            self.settings.forget_given_start()
            if data.opened.table is not None:
                self.settings.leave_speech_system()
        if run is None or data.current is None or run.dataset == data.current.id:
            if data.current is not dataset and run is not None:
                self._redraw_run()
        elif can_read(run.model, self.data.opened):
            self._redraw_run()
        elif data.current is not dataset:
            runs = [other for other in self.runs.every if other.dataset == data.current.id]
            self.runs.choose(runs[-1] if runs else None)

    def _follow_run(self) -> None:
        """A run that cannot be shown on the current dataset brings its own to the front."""
        run, data = self.runs.current, self.data
        if run is not None and data.job is None and not can_read(run.model, self.data.opened):
            dataset = self.project.dataset(run.dataset)
            if dataset is not None and dataset is not data.current:
                data.choose(dataset)

    def _redraw_run(self) -> None:
        if self.runs.current is not None:
            self.runs.redraw_on_other_data()

    def _accept_files(self, dataset: ProjectDataset) -> None:
        self.links.accept_as_they_are(self.project, dataset)

    def _look_for_moved_data(self) -> None:
        if self.data.current is not None:
            self.links.offer_if_missing(self.project, self.data.current)

    def _links_mended(self) -> None:
        self.document.edited()
        if self.data.current is not None:
            was_missing = self.data.recording is None
            self.data.read_again(self.data.current)
            if was_missing:
                self._saved_view.restore_when_open(dict(self.project.view))
        self._redraw_run()

    def _project_replaced(self) -> None:
        project = self.project
        self.output.stop()
        self.undo.clear()
        self.runs.reset(project.runs)
        self.results.reset(project)
        self.data.reset(project)
        self._saved_view.restore(project)
        self.links.check(project)
