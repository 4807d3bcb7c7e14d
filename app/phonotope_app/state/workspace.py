"""One window's project, with its data, runs, workers and sound."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from phonotope.charts.run_data import RunContext, run_of_model
from phonotope.data.frontend import Features
from phonotope.data.sources import EXAMPLE, kind_of, open_model, resolve
from phonotope.errors import InputError
from phonotope.jobs.job import Job
from phonotope.jobs.queue import Queue
from phonotope.jobs.training import warm_up
from phonotope.plugin import Example, registry
from phonotope.spec import RunSpec
from phonotope.store.project import Project
from phonotope.store.run import Run
from phonotope_app.state import tasks
from phonotope_app.state.actions import Actions
from phonotope_app.state.data import Data
from phonotope_app.state.document import Document
from phonotope_app.state.events import Event, Message, Messages
from phonotope_app.state.runs import Runs
from phonotope_app.state.saver import ProjectSaver
from phonotope_app.state.sound import AudioOutput, Recorder
from phonotope_app.state.undo import UndoStack
from phonotope_app.state.viewer import Viewer


class Workspace:
    """Call `tick` at the screen's pace, and `poll` whenever `wake` has been called."""

    def __init__(self, wake: Callable[[], None]) -> None:
        self.actions, self.undo = Actions(), UndoStack()
        self.wake, self.messages, self.queue = wake, Messages(), Queue(wake)
        self.viewer, self.saver = Viewer(self.messages, wake), ProjectSaver(self.messages, wake)
        self.data, self.runs = Data(self.queue, self.messages), Runs(self.queue, self.messages)
        self.output, self.recorder = (
            AudioOutput(self.messages),
            Recorder(self.messages, self.add_take),
        )
        self.document = Document(self)
        self.settings: dict[str, Any] = {}
        """The form's fields of a RunSpec, as they were typed."""
        self.read_settings: Callable[..., dict[str, Any]] = lambda checked: self.settings
        self._data_count = 0
        self.choose_path: Callable[[bool], str] = lambda folder: ""
        """Asks the user for a folder or a file."""
        self.settings_replaced, self.settings_edited, self.ticked = Event(), Event(), Event()
        self.undo.changed.connect(self.document.edited)
        self.data.changed.connect(self._data_changed)

    def start(self) -> None:
        """Warm the workers up, once the window is on screen."""
        self.viewer.forget()
        self.queue.add(Job("", warm_up, self.settings["method"]))
        self.document.look_for_unsaved_work()
        self.recorder.scan()
        for name, why in registry.failures().items():
            self.messages.fail(name, f"The plugin {name} failed to load: {why}")

    def tick(self) -> None:
        self.runs.timeline.tick()
        self.output.tick()
        self.recorder.tick()
        self.queue.poll()
        self.viewer.poll(ask=True)
        self.ticked()
        self.actions.refresh()
        self.poll()

    def poll(self) -> None:
        self.saver.poll()
        self.queue.poll(ask=False)
        self.viewer.poll()

    def close(self) -> None:
        self.recorder.close()
        self.output.player.close()
        self.queue.close()
        self.viewer.worker.close()
        self.saver.close()
        self.project.close()

    @property
    def project(self) -> Project:
        return self.document.project

    def spec(self) -> RunSpec:
        """What Train would run."""
        data, fields = self.data, self.read_settings(checked=True)
        if data.corpus is None:
            fields |= {"features": None, "feature_settings": {}}
        where = {"paths": data.paths, "options": data.options, "label": data.label}
        return RunSpec.from_json(fields | where | data.filters())

    def context(self) -> RunContext | None:
        """The current run, or else the bare data."""
        if (run := self.runs.current) is not None:
            return RunContext.of(run) if run.history and not run.missing_plugin() else None
        if self.data.opened.table is None or self.data.opened.fault:
            return None
        where = {"paths": self.data.paths, "options": self.data.options, "label": self.data.label}
        return RunContext(f"data-{self._data_count}", RunSpec.from_json({"method": "", **where}))

    def train(self, spec: RunSpec | None = None, *, paused: bool = False) -> None:
        if self.data.job is not None and spec is None:
            self.data.when_open(partial(self.train, paused=paused))
            return
        spec = spec or self.spec()
        if not spec.paths:
            raise InputError("Open recordings, a table or an example first.")
        for topic in ("error", "clone"):
            self.messages.clear(topic)
        self.with_weights(spec, partial(self.runs.train, spec, paused=paused))

    def with_weights(self, user: RunSpec | Features | None, then: Callable[[], object]) -> None:
        """Call `then`, once any download that the front end needs is agreed to and done."""
        if isinstance(user, RunSpec):
            user = user.chosen_features() if self.data.corpus else None
        if user is None or (weights := user.missing_weights()) is None:
            then()
            return

        def fetch(from_folder: bool) -> None:
            folder = self.choose_path(True) if from_folder else None
            if folder != "":
                call = tasks.fetch_weights, user, folder and Path(folder)
                self.run_job(Job("Fetching the weights", *call), lambda _: then())

        actions = {"Download": partial(fetch, False), "Use a folder…": partial(fetch, True)}
        text = f"The front end {user.name} needs {weights.description}. It is fetched only once."
        self.messages.put("weights", Message(text, actions=actions))

    def run_job(self, job: Job, then: Callable[[Any], object] = lambda _: None) -> Job:
        def ended() -> None:
            self.messages.job_failed("job", job)
            if job.state == "done":
                then(job.result)

        job.on_end = ended
        self.messages.clear("job")
        return self.queue.add(job)

    def open(self, paths: Sequence[str]) -> None:
        """Data or models. A project is opened by `document`."""
        paths = [path if path.startswith(EXAMPLE) else str(resolve(path)) for path in paths]
        models = [
            path for path in paths if path.lower().endswith((".npz", ".cod")) or ":" in path[2:]
        ]
        models = [path for path in models if kind_of(path) == "model"]

        def add_models() -> None:
            self.runs.choose(None)
            for path in models:
                self.add_model(path)

        if data := [path for path in paths if path not in models]:
            self.data.open(data, then=add_models)
        else:
            add_models()

    def add_model(self, path: str) -> None:
        model = open_model(path)
        fits = (model.features is None) == (self.data.corpus is None)
        name = Path(path).stem.removeprefix(EXAMPLE)
        run = run_of_model(model, name, self.data.paths if fits else ())
        if fits and self.data.paths:
            run.spec = replace(run.spec, options=self.data.options, label=self.data.label)
        elif run.spec.paths and not self.data.paths:
            self.data.open(run.spec.paths)
        self.runs.add(run)

    def open_example(self, example: Example) -> None:
        """A demonstration also starts its run."""

        def ready() -> None:
            self.runs.choose(None)
            self.set_settings(example.run)
            if example.demo:
                self.train()

        if example.holds == "model":
            self.add_model(EXAMPLE + example.name)
        else:
            self.data.open([EXAMPLE + example.name], then=ready)

    def set_settings(self, fields: Mapping[str, Any]) -> None:
        of_data = ("paths", "options", "label", "speakers", "classes")
        self.settings = {name: value for name, value in fields.items() if name not in of_data}
        self.settings_replaced()

    def clone(self, run: Run) -> None:
        """Put a run's data and settings back, to be changed and trained again."""
        spec = run.spec

        def ready() -> None:
            self.data.keep_only(speakers=spec.speakers, classes=spec.classes)
            self.set_settings(spec.to_json())
            self.messages.say(
                "clone", f"These are the settings of {run.name}. Change some, and press Train."
            )

        if spec.paths:
            self.data.open(spec.paths, spec.options, spec.label, ready)
        else:
            ready()

    def add_take(self, path: Path) -> None:
        """Recording makes the project's takes the data."""
        takes = (str(self.project.takes_folder),)
        options = self.data.options if self.data.paths == takes else {}
        self.data.open(takes, options, then=lambda: self.data.show(self.data.find(path)))
        self.document.edited()

    def _data_changed(self) -> None:
        self._data_count += 1
        self.viewer.forget()
        self.document.follow_data()
