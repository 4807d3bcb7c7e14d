"""Asks the reserved worker for views. Of the requests on one topic, only the latest counts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from phonotope.charts.run_data import RunContext
from phonotope.jobs.job import Job
from phonotope.jobs.worker import Worker
from phonotope_app.scenes import view_server
from phonotope_app.state.events import Message, Messages


@dataclass(frozen=True)
class _Request:
    context: RunContext
    call: tuple[Any, ...]
    then: Callable[[Any], object]


class Viewer:
    def __init__(self, messages: Messages, wake: Callable[[], None]) -> None:
        self.worker, self._messages = Worker(wake=wake), messages
        self._waiting: dict[str, _Request] = {}
        self._latest: dict[str, str] = {}
        self._sent = ""
        self._stale = False

    @property
    def idle(self) -> bool:
        return self.worker.job is None and not self._waiting

    def ask(
        self, topic: str, context: RunContext, then: Callable[[Any], object], *call: Any
    ) -> None:
        """`then` gets `function(source, *arguments)`, unless the topic has left that run."""
        self._waiting[topic], self._latest[topic] = _Request(context, call, then), context.key
        job = self.worker.job
        if job is not None and job.title and self._sent not in self._latest.values():
            job.command = replace(job.command, stop=True)

    def drop(self, topic: str) -> None:
        self._waiting.pop(topic, None)
        self._latest.pop(topic, None)

    def forget(self) -> None:
        self._stale = True

    def poll(self, *, ask: bool = False) -> None:
        self.worker.poll(ask=ask)
        if self.worker.job is not None:
            return
        if self._stale:
            self._stale, self._sent = False, ""
            self.worker.begin(Job("", view_server.forget))
        elif self._waiting:
            topic = next(iter(self._waiting))
            self._begin(topic, self._waiting.pop(topic))

    def _begin(self, topic: str, request: _Request) -> None:
        key = request.context.key
        self._sent = self._sent if self.worker.alive else ""
        job = Job(
            "A view",
            view_server.serve,
            None if key == self._sent else request.context,
            *request.call,
        )
        self._sent = key

        def ended() -> None:
            if job.state == "failed":
                self._sent = ""
                self._messages.put("view", Message(job.error, error=True, report=job.trace))
            elif job.state == "done" and self._latest.get(topic) == key:
                request.then(job.result)

        job.on_end = ended
        self.worker.begin(job)
