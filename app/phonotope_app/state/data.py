"""The data that the next run will learn from."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from phonotope.data.corpus import Corpus, Recording
from phonotope.jobs.job import Job
from phonotope.jobs.queue import Queue
from phonotope_app.state import tasks
from phonotope_app.state.events import Event, Messages
from phonotope_app.state.tasks import Opened


class Data:
    def __init__(self, queue: Queue, messages: Messages) -> None:
        self._queue, self._messages = queue, messages
        self.paths: tuple[str, ...] = ()
        self.options: dict[str, Any] = {}
        self.label: str | None = None
        self.opened = Opened()
        self.recording: Recording | None = None
        """The one in the strip."""
        self.left_out: dict[str, set[str]] = {"speakers": set(), "classes": set()}
        self.job: Job | None = None
        self._waiting: list[Callable[[], object]] = []
        self.changed, self.recording_changed = Event(), Event()

    @property
    def corpus(self) -> Corpus | None:
        return self.opened.corpus

    @property
    def name(self) -> str:
        more = f" and {len(self.paths) - 1} more" * (len(self.paths) > 1)
        return Path(self.paths[0]).name.removeprefix("example:") + more if self.paths else ""

    def filters(self) -> dict[str, Any]:
        """Fields of a RunSpec."""
        return {
            name: tuple(each for each in getattr(self.opened, name) if each not in unwanted)
            for name, unwanted in self.left_out.items()
            if unwanted
        }

    def keep_only(self, **kept: Sequence[str] | None) -> None:
        for name, names in kept.items():
            every = set(getattr(self.opened, name))
            self.left_out[name] = set() if names is None else every - set(names)
        self.changed()

    def open(
        self,
        paths: Sequence[str],
        options: Mapping[str, Any] | None = None,
        label: str | None = None,
        then: Callable[[], object] = lambda: None,
    ) -> None:
        """The present data stays until the new has opened. A later call disconnects this one."""
        self._abandon()
        chosen, self._waiting = dict(options or {}), [then]
        job = self.job = Job("Opening the data", tasks.open_data, tuple(paths), chosen, label)

        def ended() -> None:
            self.job = None
            self._messages.job_failed("data", job)
            if job.state == "done":
                self._take(tuple(paths), chosen, label, job.result)
                for each in self._waiting:
                    each()
            else:
                self.changed()

        job.on_end = ended
        self._messages.clear("data")
        self._queue.add(job)

    def when_open(self, then: Callable[[], object]) -> None:
        self._waiting.append(then)

    def correct(self, **options: Any) -> None:
        self.open(self.paths, self.options | options, self.label)

    def close(self) -> None:
        self._abandon()
        self._take((), {}, None, Opened())

    def show(self, recording: Recording | None) -> None:
        if recording is not self.recording:
            self.recording = recording
            self.recording_changed()

    def find(self, path: Path) -> Recording | None:
        recordings = self.corpus.recordings if self.corpus else ()
        return next((each for each in recordings if each.path == path), None)

    def _abandon(self) -> None:
        if self.job is not None:
            self.job.on_end = lambda: None
            self.job.stop()
        self.job = None

    def _take(
        self, paths: tuple[str, ...], options: dict[str, Any], label: str | None, opened: Opened
    ) -> None:
        for name, unwanted in self.left_out.items():
            unwanted.intersection_update(getattr(opened, name) if paths == self.paths else ())
        self.paths, self.options, self.label, self.opened = paths, options, label, opened
        problems = opened.corpus.problems if opened.corpus else ()
        if opened.fault:
            self._messages.fail("data", opened.fault)
        elif problems:
            more = f" The list on the left has all {len(problems)}." * (len(problems) > 1)
            self._messages.say("data", f"A file was left out. {problems[0].cause}{more}")
        self.changed()
        same = self.find(self.recording.path) if self.recording else None
        self.show(same or (opened.corpus.recordings[0] if opened.corpus else None))
