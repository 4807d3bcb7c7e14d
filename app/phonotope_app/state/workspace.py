"""One window's project, with its data, runs, workers and sound."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from phonotope import registry
from phonotope.data.frontend import Features
from phonotope.data.sources import EXAMPLE, kind_of, open_model, resolve
from phonotope.errors import InputError
from phonotope.jobs.job import Job
from phonotope.jobs.queue import Queue
from phonotope.jobs.training import warm_up
from phonotope.plugin import Example
from phonotope.spec import RunSpec
from phonotope.store import links, recovery
from phonotope.store.project import SUFFIX, Project, open_project, save_project
from phonotope.store.run import Run
from phonotope_app.scenes.source import Context, run_of_model
from phonotope_app.state import tasks
from phonotope_app.state.data import Data
from phonotope_app.state.events import Event, Message, Messages
from phonotope_app.state.keeper import Keeper
from phonotope_app.state.recent import remember_project
from phonotope_app.state.runs import Runs
from phonotope_app.state.sound import Recorder, Speaker
from phonotope_app.state.viewer import Viewer


class Workspace:
    """Call `tick` at the screen's pace, and `poll` whenever `wake` has been called."""

    def __init__(self, wake: Callable[[], None]) -> None:
        self.wake, self.messages, self.queue = wake, Messages(), Queue(wake)
        self.viewer, self.keeper = Viewer(self.messages, wake), Keeper(self.messages, wake)
        self.data, self.runs = Data(self.queue, self.messages), Runs(self.queue, self.messages)
        self.speaker, self.recorder = Speaker(self.messages), Recorder(self.messages, self.add_take)
        self.project = Project()
        self.runs.every = self.project.runs
        self.settings: dict[str, Any] = {}
        """The form's fields of a RunSpec, as they were typed."""
        self.read_settings: Callable[..., dict[str, Any]] = lambda checked: self.settings
        self.edits = self._saved_edits = 0
        self._data_count = 0
        self.choose_path: Callable[[bool], str] = lambda folder: ""
        """Asks the user for a folder or a file."""
        self.project_changed, self.project_replaced, self.before_save = Event(), Event(), Event()
        self.settings_replaced, self.settings_edited, self.ticked = Event(), Event(), Event()
        self.runs.edited.connect(self._edited)
        self.data.changed.connect(self._data_changed)

    def start(self) -> None:
        """Warm the workers up, once the window is on screen."""
        self.viewer.forget()
        self.queue.add(Job("", warm_up, self.settings["method"]))
        self.keeper.do(recovery.abandoned, self._offer_recovery)
        self.recorder.scan()
        for name, why in registry.failures().items():
            self.messages.fail(name, f"The plugin {name} failed to load: {why}")

    def tick(self) -> None:
        self.runs.timeline.tick()
        self.speaker.tick()
        self.recorder.tick()
        self.queue.poll()
        self.viewer.poll(ask=True)
        self.ticked()
        self.poll()

    def poll(self) -> None:
        self.keeper.poll()
        self.queue.poll(ask=False)
        self.viewer.poll()

    def close(self) -> None:
        self.recorder.close()
        self.speaker.player.close()
        self.queue.close()
        self.viewer.worker.close()
        self.keeper.close()
        self.project.close()

    @property
    def unsaved(self) -> bool:
        worth = self.project.runs or self.project.path or self.project.own_files()
        return bool(self.edits != self._saved_edits and worth) or self.recorder.capture is not None

    def spec(self) -> RunSpec:
        """What Train would run."""
        data, fields = self.data, self.read_settings(checked=True)
        if data.corpus is None:
            fields |= {"features": None, "feature_settings": {}}
        where = {"paths": data.paths, "options": data.options, "label": data.label}
        return RunSpec.from_json(fields | where | data.filters())

    def context(self) -> Context | None:
        """The current run, or else the bare data."""
        if (run := self.runs.current) is not None:
            return Context.of(run) if run.history and not run.missing_plugin() else None
        if self.data.opened.table is None or self.data.opened.fault:
            return None
        where = {"paths": self.data.paths, "options": self.data.options, "label": self.data.label}
        return Context(f"data-{self._data_count}", RunSpec.from_json({"method": "", **where}))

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
        """Data or models. A project is opened by `open_project`."""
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
        self._edited()

    def new_project(self) -> None:
        self._adopt(Project())

    def open_project(self, path: Path) -> None:
        if self.project.path is not None and self.project.path.resolve() == path.resolve():
            self.new_project()
        self.keeper.do(partial(open_project, path), self._adopt)

    def save(self, path: Path, then: Callable[[], object] = lambda: None) -> None:
        path = path if path.suffix.lower() == SUFFIX else path.with_name(path.name + SUFFIX)
        self.recorder.finish()
        self._note_state()
        project, edits = self.project, self.edits

        def saved(_: None) -> None:
            self._saved_edits = edits if project is self.project else self._saved_edits
            remember_project(path)
            self.messages.clear("project")
            self.project_changed()
            then()

        self.keeper.do(partial(save_project, project, path), saved)

    def _note_state(self) -> None:
        current, recording = self.runs.current, self.data.recording
        self.project.view |= {
            "run": current and current.id,
            "label": self.data.label,
            "settings": {name: value for name, value in self.settings.items() if name != "start"},
            "recording": recording and recording.name,
        }
        self.before_save()

    def _edited(self) -> None:
        self.edits += 1
        self._note_state()
        self.keeper.do(partial(recovery.keep, self.project))
        self.project_changed()

    def _data_changed(self) -> None:
        self._data_count += 1
        self.viewer.forget()
        known = self.project.paths, self.project.options
        if self.data.paths and (self.data.paths, self.data.options) != known:
            self.project.paths, self.project.options = self.data.paths, self.data.options
            self._edited()

    def _adopt(self, project: Project, *, unsaved: bool = False) -> None:
        self.recorder.finish()
        self.speaker.stop()
        old, self.project, view = self.project, project, project.view
        self.keeper.do(old.close)
        self.edits, self._saved_edits = int(unsaved), 0
        for topic in [each for each in self.messages.shown if not each.startswith("recover")]:
            self.messages.clear(topic)
        self.data.close()
        current = next((run for run in project.runs if run.id == view.get("run")), None)
        self.runs.reset(project.runs, current or (project.runs[-1] if project.runs else None))
        self.project_replaced()
        self.project_changed()
        if project.path is not None:
            remember_project(project.path)
        if project.notes:
            self.messages.say("project", " ".join(project.notes))
        self.keeper.do(partial(links.broken_links, project), partial(self._reopen, project))
        if isinstance(view.get("settings"), dict) and "method" in view["settings"]:
            self.set_settings(view["settings"])

    def _reopen(self, project: Project, broken: list[links.BrokenLink]) -> None:
        def show_recording() -> None:
            recordings = self.data.corpus.recordings if self.data.corpus else ()
            for each in recordings:
                if each.name == project.view.get("recording"):
                    self.data.show(each)

        if project is not self.project:
            return
        missing = {link.path for link in broken if not link.changed}
        if project.paths and not missing.intersection(project.paths):
            self.data.open(
                project.paths, project.options, project.view.get("label"), show_recording
            )
        if broken:
            text = f"{broken[0].message} The models are whole; to hear them, show where it is now."
            self.messages.say("links", text, **{"Relink…": partial(self._relink, broken[0].path)})

    def _relink(self, old: str) -> None:
        project = self.project

        def linked(same: bool) -> None:
            if not same:
                self.messages.say(
                    "project", "That data differs from what the runs were trained on."
                )
            self._edited()
            self.runs.choose(self.runs.current)
            self.keeper.do(partial(links.broken_links, project), partial(self._reopen, project))

        if new := self.choose_path(not Path(old).suffix):
            self.keeper.do(partial(links.relink, project, old, new), linked)

    def _offer_recovery(self, found: list[recovery.Abandoned]) -> None:
        def recover(work: recovery.Abandoned) -> None:
            if self.unsaved:
                self._offer_recovery([work])
                raise InputError("Save this window's work first, or start a new project.")
            self.keeper.do(partial(recovery.recover, work), partial(self._adopt, unsaved=True))

        for work in found[:3]:
            self.messages.say(
                f"recover {work.folder}",
                f"Phonotope ended without saving {work.description}.",
                Recover=partial(recover, work),
                Discard=partial(self.keeper.do, partial(recovery.discard, work)),
            )
