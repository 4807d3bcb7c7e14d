"""Messages for the user."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from psygnal import Signal

from phonotope.jobs.job import Job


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

    changed = Signal()
    confirmed = Signal(Message)

    def __init__(self) -> None:
        self.shown: dict[str, Message] = {}

    def say(self, topic: str, text: str, **actions: Callable[[], object]) -> None:
        self.put(topic, Message(text, actions=actions))

    def confirm(self, text: str, **actions: Callable[[], object]) -> None:
        """Say that something was done. It floats over the view, and fades by itself."""
        self.confirmed.emit(Message(text, actions=actions))

    def fail(self, topic: str, text: str) -> None:
        self.put(topic, Message(text, error=True))

    def job_failed(self, topic: str, job: Job) -> None:
        if job.state == "failed":
            text = f"{job.title or 'Starting a worker'} failed. {job.error}"
            self.put(topic, Message(text, error=True, report=job.trace))

    def put(self, topic: str, message: Message) -> None:
        self.shown[topic] = message
        self.changed.emit()

    def clear(self, topic: str) -> None:
        if self.shown.pop(topic, None):
            self.changed.emit()
