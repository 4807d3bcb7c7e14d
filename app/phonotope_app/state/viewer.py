"""Asks the view server for views. Of the requests on one topic, only the latest counts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from phonotope.jobs.job import Job
from phonotope.jobs.worker import Worker
from phonotope.store.run import Run, RunKey
from phonotope_app.scenes import view_server
from phonotope_app.state import tasks
from phonotope_app.state.messages import Message, Messages


@dataclass(frozen=True)
class _Request:
    shown_run: Run | None
    call: tuple[Any, ...]
    then: Callable[[Any], object]
    urgent: bool


class Viewer:
    """The window's end of the view server, which works on one request at a time.

    A topic names who is asking, such as a tab. Its new request replaces one that still waits, so a
    slow chart skips snapshots and never falls behind.
    """

    def __init__(self, messages: Messages, wake: Callable[[], None]) -> None:
        self.worker = Worker(wake=wake)
        self._messages = messages
        self._wake = wake
        self._waiting: dict[str, _Request] = {}
        self._wanted: dict[str, RunKey | None] = {}
        """For each topic, the key of the run that it asked about last."""
        self._sent: RunKey | None = None
        """The key of the run that the server has, which need not be sent again."""
        self._serving: RunKey | None = None
        """The key of the run that the server's current job is about."""
        self._must_reload = False
        self._loading_job: Job | None = None

    @property
    def loading(self) -> bool:
        """Whether the server is taking up a run, which may mean seconds without a picture."""
        return self._loading_job is not None and self._loading_job is self.worker.job

    @property
    def idle(self) -> bool:
        return self.worker.job is None and not self._waiting

    def ask(
        self,
        topic: str,
        shown_run: Run | None,
        then: Callable[[Any], object],
        *call: Any,
        urgent: bool = False,
    ) -> None:
        """Have the server call a function, and pass its result to `then`.

        `call` is the function and its arguments. Unless `shown_run` is None, the run's `RunData` is
        put before those. The result is dropped if the topic has meanwhile asked about another run.
        An `urgent` request goes ahead of all that are waiting.
        """
        self._waiting[topic] = _Request(shown_run, call, then, urgent)
        self._wanted[topic] = shown_run.key if shown_run else None
        job = self.worker.job
        if job is None:
            self._wake()
        elif self._serving is not None and self._serving not in self._wanted.values():
            job.command = replace(job.command, stop=True)

    def drop(self, topic: str) -> None:
        """Withdraw a topic's request."""
        self._waiting.pop(topic, None)
        self._wanted.pop(topic, None)

    def reload(self) -> None:
        """Have the server read the data again."""
        self._must_reload = True

    def poll(self, *, ask: bool = False) -> None:
        """Collect a result, and send the next request. With `ask`, also ask for progress."""
        self.worker.poll(ask=ask)
        if self.worker.job is not None:
            return
        if self._must_reload:
            self._must_reload = False
            self._sent = None
            self._serving = None
            self._loading_job = Job("", view_server.reload)
            self.worker.begin(self._loading_job)
        elif self._waiting:
            topic = max(self._waiting, key=lambda topic: self._waiting[topic].urgent)
            self._begin(topic, self._waiting.pop(topic))

    def _begin(self, topic: str, request: _Request) -> None:
        if not self.worker.alive:
            self._sent = None
        shown_run = request.shown_run
        if shown_run is None:
            key, job = None, Job("Drawing", tasks.plain, *request.call)
        else:
            key = shown_run.key
            new = None if shown_run.key == self._sent else shown_run
            self._sent = key
            job = Job("Preparing the view", view_server.serve, new, *request.call)
            self._loading_job = job if new is not None else None
        self._serving = key

        def ended() -> None:
            if job.state != "done":
                self._sent = None
            if job.state == "failed":
                self._messages.put("view", Message(job.error, error=True, report=job.trace))
            elif job.state == "done" and (topic, key) in self._wanted.items():
                request.then(job.result)

        job.on_end = ended
        self.worker.begin(job)
