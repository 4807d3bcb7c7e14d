"""Events, and messages for the user."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from phonotope.jobs.job import Job


class Event:
    """Says that something changed; listeners read the new state for themselves."""

    def __init__(self) -> None:
        self._listeners: list[Callable[[], object]] = []

    def connect(self, listener: Callable[[], object]) -> None:
        self._listeners.append(listener)

    def __call__(self) -> None:
        for listener in self._listeners:
            listener()


@dataclass(frozen=True, eq=False)
class Message:
    text: str
    error: bool = False
    actions: Mapping[str, Callable[[], object]] = field(default_factory=dict)
    """Buttons; pressing one also dismisses the message."""
    report: str = ""
    """For a fault of the program: what to send to its maintainers."""


class Messages:
    """By topic, so that a new message takes the place of an older one on the same thing."""

    def __init__(self) -> None:
        self.shown: dict[str, Message] = {}
        self.changed = Event()

    def say(self, topic: str, text: str, **actions: Callable[[], object]) -> None:
        self.put(topic, Message(text, actions=actions))

    def fail(self, topic: str, text: str) -> None:
        self.put(topic, Message(text, error=True))

    def job_failed(self, topic: str, job: Job) -> None:
        if job.state == "failed":
            text = f"{job.title or 'Starting a worker'} failed. {job.error}"
            self.put(topic, Message(text, error=True, report=job.trace))

    def put(self, topic: str, message: Message) -> None:
        self.shown[topic] = message
        self.changed()

    def clear(self, topic: str) -> None:
        if self.shown.pop(topic, None):
            self.changed()
